//! The options that change the sum.

use super::{CONTEXTS, EXAMPLE, MAIN_GUID, flags, inputs, merge};

const LEAF: &str = "leaf:100:5\n 1: 100\n";

fn without_leaf() -> &'static str {
    EXAMPLE.strip_suffix(LEAF).unwrap()
}

#[test]
fn the_hottest_records_are_kept() {
    assert_eq!(merge("--keep-hottest=1", &[EXAMPLE]).succeeds(), without_leaf());
    assert_eq!(merge("--keep-hottest=3", &[EXAMPLE]).succeeds(), EXAMPLE);
}

#[test]
fn lines_outlive_their_call_targets() {
    let expected = EXAMPLE.replace(" leaf:200 bar:1", "");
    assert_eq!(merge("--drop-call-targets", &[EXAMPLE]).succeeds(), expected);
}

#[test]
fn listed_functions_go_at_any_depth() {
    let profile = "f:20:1\n 1: 5 x:3 g:2\n 2: g:15\n  1: 5\n  2: x:10\n   1: g:10\nx:7:7\n";
    let drop = "sampleprof merge --text --drop-functions-from=b a";
    let expected = "f:10:1\n 1: 5 g:2\n 2: g:5\n  1: 5\n";
    assert_eq!(inputs(&[profile, "x\n"]).run(drop).succeeds(), expected);
    let expected = "[main]:300:1\n 1: 100\n 2: 200 g:50\n[main:2 @ g]:50:50\n 1: 50\n";
    assert_eq!(inputs(&[CONTEXTS, "f\n"]).run(drop).succeeds(), expected);
    for main in [MAIN_GUID, "0xdb956436e78dd5fa"] {
        assert_eq!(inputs(&[EXAMPLE, main]).run(drop).succeeds(), LEAF);
    }
}

#[test]
fn patterns_pick_records_and_dropping_wins() {
    let sandbox = inputs(&[EXAMPLE]);
    let run = sandbox.run("sampleprof merge --text --function=a --no-function='^m.*n$' a");
    assert_eq!(run.succeeds(), LEAF);
    let run =
        sandbox.run("sampleprof merge --use-md5 a | sampleprof merge --text --function=main -");
    let text = run.succeeds();
    assert!(text.starts_with(MAIN_GUID) && !text.ends_with(" 1: 100\n"), "{text}");
    for pattern in ["(", r"(a)\1"] {
        sandbox
            .run(&format!("sampleprof merge --function='{pattern}' a"))
            .fails(2, &["--function"]);
    }
}

#[test]
fn renaming_keeps_all_else() {
    let profile =
        "[f:1 @ g]:2:0\n 1: 2 f:1 h:1\n 1: vtables V:2 \n !CFGChecksum: 7\n !Attributes: 1\n";
    let renamed = profile.replace("f:1 h:1", "h:2").replace("[f", "[h");
    let script = "sampleprof merge -r b a | sampleprof merge --text -";
    assert_eq!(inputs(&[profile, "f h\nf i\n"]).run(script).succeeds(), renamed);
    inputs(&[profile, "f\n"]).run("sampleprof merge -r b a").fails(1, &["b:1:", "OLD NEW"]);
    inputs(&[profile, "# no\rf h\r"])
        .run("sampleprof merge -r b a")
        .fails(1, &["b:1:", "carriage"]);
}

#[test]
fn the_size_limit_drops_the_coldest() {
    assert_eq!(merge("--output-size-limit=70", &[EXAMPLE]).succeeds(), without_leaf());
    merge("--output-size-limit=9", &[EXAMPLE]).fails(1, &["9 bytes"]);

    let sandbox = inputs(&[&format!("f:2:0\n{}.__uniq.1:1:0\n", "g".repeat(9000))]);
    sandbox.run("sampleprof merge --output-size-limit=500 a -o out").succeeds();
    assert_eq!(sandbox.run("sampleprof merge --text out").succeeds(), "f:2:0\n");
    assert_eq!(flags(&sandbox, "out", "NameTable"), "{}");
}

#[test]
fn cold_contexts_are_merged_and_trimmed() {
    let warm = CONTEXTS.split_once("[main:2 @ g]").unwrap().0;
    let cold = |options: &str, count: u32| {
        merge(&format!("{options} --profile-summary-cold-count={count}"), &[CONTEXTS]).succeeds()
    };
    let both = "--sample-merge-cold-context --sample-trim-cold-context";
    assert_eq!(cold("--sample-trim-cold-context", 51), warm);
    assert_eq!(cold(both, 60), format!("{warm}[g]:60:60\n 1: 60\n"));
    assert_eq!(cold(both, 61), warm);
}

#[test]
fn trimming_also_drops_cold_functions_without_contexts() {
    let cold = |option| merge(&format!("{option} --profile-summary-cold-count=101"), &[EXAMPLE]);
    assert_eq!(cold("--sample-trim-cold-context").succeeds(), without_leaf());
    assert_eq!(cold("--sample-merge-cold-context").succeeds(), EXAMPLE);
}

#[test]
fn flat_turns_inlinees_into_calls_and_estimates_heads() {
    let flat = "main:1000:300\n 1: 300\n 2: 500 foo:500\n 3: 200 leaf:200 bar:1\n\
                foo:500:500\n 1: 500\nleaf:100:100\n 1: 100\n";
    assert_eq!(merge("--convert-sample-profile-layout=flat", &[EXAMPLE]).succeeds(), flat);
}

#[test]
fn flat_adds_up_the_vtables_of_all_copies() {
    let profile = "f:0:0\n 1: vtables V:1\n 2: f:0\n  1: vtables V:2\n";
    let flat = merge("--convert-sample-profile-layout=flat", &[profile]).succeeds();
    assert!(flat.contains(" 1: vtables V:3 \n"), "{flat}");
}

#[test]
fn nest_turns_contexts_into_inlinees() {
    let nested =
        "main:310:1\n 1: 100\n 2: f:160\n  1: 150\n  2: g:10\n   1: 10\n 2: g:50\n  1: 50\n";
    assert_eq!(merge("--convert-sample-profile-layout=nest", &[CONTEXTS]).succeeds(), nested);
}

#[test]
fn an_empty_value_is_no_option() {
    let options = "--function= --no-function= --remapping-file= --prof-sym-list=";
    assert_eq!(merge(options, &[EXAMPLE]).succeeds(), EXAMPLE);
}

#[test]
fn a_pattern_that_is_blind_to_md5_names_gets_a_warning() {
    let sandbox = inputs(&["f.cold:1:0\n"]);
    let filter = |pattern: &str| {
        let hashed = "sampleprof merge --use-md5 a";
        sandbox.run(&format!("{hashed} | sampleprof merge --text --function='{pattern}' -")).stderr
    };
    for pattern in ["f.*", "f.colds?", "f{1}"] {
        assert!(filter(pattern).contains("only the digits"), "{pattern}");
    }
    assert_eq!(filter(r"^f\.cold$"), "");
}

#[test]
fn what_is_no_list_of_names_is_refused() {
    for (text, word) in [
        ("0000000000201550 T leaf\n", "output of nm"),
        ("1 main 4 1 leaf 0 0 1\n", "fdata"),
        (EXAMPLE, "profsym list"),
    ] {
        for option in ["--prof-sym-list", "--drop-functions-from"] {
            let run = inputs(&[EXAMPLE, text]).run(&format!("sampleprof merge {option}=b a"));
            run.fails(1, &["b: ", word]);
        }
    }
}

#[test]
fn a_list_and_a_profile_cannot_share_standard_input() {
    for option in ["--prof-sym-list", "--remapping-file", "--drop-functions-from"] {
        let run = inputs(&[EXAMPLE]).run(&format!("sampleprof merge {option}=- - a </dev/null"));
        run.fails(2, &["only once"]);
    }
}
