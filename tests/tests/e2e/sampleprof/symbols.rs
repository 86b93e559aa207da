//! Symbol lists, as strings and as MD5 hashes.

use std::fs;

use harness::Sandbox;

use super::{EXAMPLE, inputs, section};

/// Profiles with lists of five and four names: `five`, `four`, and with `.md5` in that form.
fn lists() -> Sandbox {
    let sandbox = inputs(&[EXAMPLE, "main\nleaf\nfoo\ncold\nbar\n", "w\r\n x\r\n\r\ny\r\nz"]);
    let script = "for form in '' .md5; do
        option=${form:+--md5-prof-sym-list}
        sampleprof merge $option a --prof-sym-list=b -o five$form
        sampleprof merge $option a --prof-sym-list=c -o four$form
        sampleprof merge $option a -o none$form
    done";
    sandbox.run(script).succeeds();
    sandbox
}

fn merged(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.run(&format!("sampleprof merge {arguments} -o sum")).succeeds();
    section(sandbox, "sum", "ProfileSymbolList")
}

#[test]
fn md5_lists_are_in_eytzinger_order() {
    let guids: [u64; 5] = [
        0xdb95_6436_e78d_d5fa, // main
        0x66af_14cc_04ff_b4ba, // leaf
        0xe413_754a_191d_b537, // bar
        0x5cf8_c24c_db18_bdac, // foo
        0xa1ed_afcf_0e2a_e575, // cold
    ];
    let file = fs::read(lists().path("five.md5")).unwrap();
    assert!(file.windows(40).any(|bytes| bytes == guids.map(u64::to_le_bytes).as_flattened()));
}

#[test]
fn md5_lists_merge_with_no_option() {
    let sandbox = lists();
    assert_eq!(section(&sandbox, "five.md5", "ProfileSymbolList"), "40, Flags: {md5}");
    assert_eq!(section(&sandbox, "four.md5", "ProfileSymbolList"), "32, Flags: {md5}");
    assert_eq!(merged(&sandbox, "five.md5 four.md5"), "72, Flags: {md5}");
    assert_eq!(merged(&sandbox, "sum sum five.md5"), "72, Flags: {md5}");
}

#[test]
fn strings_are_hashed_to_join_an_md5_list() {
    let sandbox = lists();
    for arguments in ["five four.md5", "four.md5 five", "four.md5 --prof-sym-list=b"] {
        assert_eq!(merged(&sandbox, arguments), "72, Flags: {md5}");
    }
    assert_eq!(merged(&sandbox, "five.md5 --prof-sym-list=b"), "40, Flags: {md5}");
}

#[test]
fn empty_lists_go_with_either_form() {
    let sandbox = lists();
    assert_eq!(merged(&sandbox, "none four.md5"), "32, Flags: {md5}");
    assert_eq!(merged(&sandbox, "none.md5 four"), "8, Flags: {}");
}

#[test]
fn string_lists_are_united() {
    let script = "sampleprof merge five four | sampleprof show --show-prof-sym-list - | tail -n 9";
    assert_eq!(lists().run(script).succeeds(), "bar\ncold\nfoo\nleaf\nmain\nw\nx\ny\nz\n");
}

#[test]
fn the_lists_of_inputs_can_be_cut_or_dropped() {
    let sandbox = lists();
    assert_eq!(merged(&sandbox, "--profile-symbol-list-cutoff=1 five four"), "6, Flags: {}");
    let replaced = merged(&sandbox, "--drop-profile-symbol-list five.md5 --prof-sym-list=c");
    assert_eq!(replaced, "8, Flags: {}");
}

#[test]
fn a_profile_without_a_list_shows_none() {
    let shown = lists().run("sampleprof show --show-prof-sym-list none").succeeds();
    assert!(shown.ends_with("symbol list ========\n"), "{shown}");
}
