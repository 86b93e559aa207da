//! What holds for a profile as a whole, when inputs differ in it.

use super::{CONTEXTS, EXAMPLE, MAIN_GUID, flags, inputs, merge};

const PROBES: &str = "f:1:0\n 1: 1\n !CFGChecksum: 7\n";

#[test]
fn kinds_that_cannot_be_added_fail_in_any_order() {
    for (other, property) in [(PROBES, "probe-based"), (CONTEXTS, "context-sensitive")] {
        let sandbox = inputs(&[EXAMPLE, other]);
        sandbox.run("sampleprof merge a -o plain; sampleprof merge b -o other").succeeds();
        for order in ["plain other", "other plain"] {
            let run = sandbox.run(&format!("sampleprof merge {order}"));
            run.fails(1, &[&format!("other is {property} and plain")]);
        }
    }
}

#[test]
fn flow_sensitive_goes_with_others_and_stays() {
    let sandbox = inputs(&[EXAMPLE]);
    sandbox.run("sampleprof merge --profile-isfs a -o fs").succeeds();
    for order in ["fs a", "a fs"] {
        sandbox.run(&format!("sampleprof merge {order} -o sum")).warns(&["fs has", "a has not"]);
        assert_eq!(flags(&sandbox, "sum", "ProfileSummary"), "{fs-discriminator}");
    }
}

#[test]
fn a_pass_keeps_the_low_bits_of_flow_sensitive_discriminators_alone() {
    let (profile, pass) = ("f:3:0\n 1.2: 1\n 1.258: 2\n", "--fs-discriminator-pass=Base");
    assert_eq!(merge(pass, &[profile]).succeeds(), profile);
    let masked = merge(&format!("--profile-isfs {pass}"), &[profile]);
    assert_eq!(masked.warns(&["FS"]), "f:3:0\n 1.2: 3\n");
}

#[test]
fn pre_inlined_goes_with_flat_and_stays() {
    let sandbox = inputs(&["f:1:0\n 1: g:1\n  !Attributes: 2\n", "f:1:0\n"]);
    for order in ["a b", "b a"] {
        sandbox.run(&format!("sampleprof merge {order} -o sum")).warns(&["a is pre-inlined"]);
        assert_eq!(flags(&sandbox, "sum", "ProfileSummary"), "{preInlined}");
        let text = sandbox.run("sampleprof merge --text sum").succeeds();
        assert_eq!(text, "f:2:0\n 1: g:1\n  !Attributes: 2\n");
    }
}

#[test]
fn the_sum_is_partial_if_all_inputs_are() {
    let sandbox = inputs(&[EXAMPLE]);
    let script = "sampleprof merge --gen-partial-profile a -o p
                  sampleprof merge p p -o all; sampleprof merge p a -o some";
    sandbox.run(script).succeeds();
    assert_eq!(flags(&sandbox, "all", "ProfileSummary"), "{partial}");
    assert_eq!(flags(&sandbox, "some", "ProfileSummary"), "{}");
}

#[test]
fn md5_names_and_their_uniq_flag_stay() {
    let sandbox = inputs(&["f.__uniq.1:1:0\n", EXAMPLE]);
    sandbox.run("sampleprof merge --use-md5 a -o md5; sampleprof merge b md5 -o sum").succeeds();
    for file in ["md5", "sum"] {
        assert_eq!(flags(&sandbox, file, "NameTable"), "{fixlenmd5,uniq}");
    }
}

#[test]
fn a_name_and_its_guid_are_one_function() {
    let named = "main:2:1\n 1: 1 main:1\n 2: main:1\n";
    let hashed = named.replace("main", MAIN_GUID);
    assert_eq!(merge("", &[&hashed, named]).succeeds(), "main:4:2\n 1: 2 main:2\n 2: main:2\n");
    let script = "sampleprof merge --use-md5 a -o md5; sampleprof merge b | cmp - md5
                  sampleprof merge --text md5";
    assert_eq!(inputs(&[named, &hashed]).run(script).succeeds(), hashed);
}

#[test]
fn a_format_refuses_what_a_compiler_would_misread() {
    let hashed = format!("{MAIN_GUID}:1:0\n");
    for (profile, what) in [(PROBES, "probe"), (CONTEXTS, "contexts"), (&hashed, "MD5")] {
        for format in ["--binary", "--gcc"] {
            merge(format, &[profile]).fails(1, &["cannot hold", what]);
        }
    }
}

#[test]
fn a_format_says_what_it_drops() {
    let sandbox = inputs(&["f:1:0\n 1.65536: 1\n 1: vtables V:1\n", "g\n"]);
    let run = sandbox.run("sampleprof merge --gcc --prof-sym-list=b a -o out");
    run.warns(&["symbol list", "vtable counts", "discriminator bits"]);
}

#[test]
fn only_text_holds_the_metadata_of_inlinees_in_contexts() {
    let sandbox = inputs(&["[f]:1:0\n 1: g:1\n  !CFGChecksum: 7\n !CFGChecksum: 8\n"]);
    sandbox.run("sampleprof merge a -o out").warns(&["inlinees in contexts", "text has"]);
}
