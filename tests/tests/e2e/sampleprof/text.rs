//! The text format: its order, what it forgives and what it refuses.

use super::{EXAMPLE, inputs, merge};

#[track_caller]
fn check_same(profile: &str) {
    assert_eq!(merge("", &[profile]).succeeds(), profile);
    let binary = inputs(&[profile]).run("sampleprof merge a | sampleprof merge --text -");
    assert_eq!(binary.succeeds(), profile);
}

#[test]
fn locations_are_sorted_numerically_at_every_depth() {
    let given =
        "f:9:0\n 10: g:1\n 9.10: g:2\n  10: 1\n  2.10: 1\n  2.9: 1\n 9.2: g:3\n 10: 1\n 9: 1\n";
    let sorted =
        "f:9:0\n 9: 1\n 10: 1\n 9.2: g:3\n 9.10: g:2\n  2.9: 1\n  2.10: 1\n  10: 1\n 10: g:1\n";
    assert_eq!(merge("", &[given]).succeeds(), sorted);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let saved = format!("\u{feff}# run 1\r\n\r\n{}", EXAMPLE.replace('\n', " \r\n").trim_end());
    assert_eq!(merge("", &[&saved]).succeeds(), EXAMPLE);
}

#[test]
fn whatever_is_repeated_adds_up() {
    let given = "f:1:1\n 1: 1 g:1 g:2\n 2: h:1\n  1: 1\n 1: 1\n 2: h:1\n  1: 1\nf:1:1\n";
    assert_eq!(merge("", &[given]).succeeds(), "f:2:2\n 1: 2 g:3\n 2: h:2\n  1: 2\n");
}

#[test]
fn names_may_hold_colons_and_spaces() {
    check_same("a::b<c, d>:9:1\n 1: 3 std::v<a, b>::f:2 x y:1\n 2: e::f g:4\n");
    check_same("[a::b:1 @ c::d]:1:0\n 1: 1\n");
}

#[test]
fn an_inlinee_may_start_with_a_digit() {
    check_same("f:1:0\n 1: 3d:1\n");
}

#[test]
fn an_inlinee_may_lie_past_the_limit_of_lines() {
    check_same("f:1:0\n 70000: g:1\n");
}

#[test]
fn vtables_are_written_once_wherever_they_are() {
    check_same(
        "f:9:0\n 1: 1\n 1: vtables A:1 \n 1: g:1\n 2: g:1\n 2: vtables B:2 \n 3: vtables C:3 \n",
    );
}

#[test]
fn metadata_comes_in_any_order() {
    let given = "f:1:0\n !Attributes: 1\n !CFGChecksum: 7\n !Flat\n 1: 1\n";
    let sorted = "f:1:0\n 1: 1\n !CFGChecksum: 7\n !Attributes: 1\n";
    assert_eq!(merge("", &[given]).succeeds(), sorted);
    check_same(sorted);
}

#[test]
fn bad_lines_are_named() {
    for (text, words) in [
        ("f:1:0\n 1\n", ["a:2:", "found '1'"]),
        ("f:1:0\n\t1: 1\n", ["a:2:", "tabs"]),
        ("f:1:0\n 1: 1 g\n", ["a:2:", "NAME:COUNT"]),
        ("f:1:0\n 1: 18446744073709551616\n", ["a:2:", "18446744073709551616 is above"]),
        ("f:1:0\n 1: 18446744073709551616 g:1\n", ["a:2:", "2^64-1"]),
        ("f:1:0\n 1: 1 g:18446744073709551616 h:1\n", ["a:2:", "2^64-1"]),
        ("f:18446744073709551616:0\n", ["a:1:", "2^64-1"]),
        ("f:1:0\n 1: 1e6 g:1\n", ["a:2:", "1e6"]),
        ("f:1:0\n 1: 5\tg:1\n", ["a:2:", "COUNT"]),
        ("f:1:0\n 1: 5 g:1\th:1\n", ["a:2:", "NAME:COUNT"]),
        // Two files were joined, and the first had no last newline.
        ("f:1:0\n 1: 5g:1:0\n 1: 1\n", ["a:2:", "5g:1:0"]),
        ("f:1:0\n 70000.1: 1\n", ["a:2:", "65535"]),
        ("f:1:0\n !Checksum: 1\n", ["a:2:", "!CFGChecksum"]),
        ("f:1:0\n\ng:1\n", ["a:3:", "NAME:TOTAL:HEAD"]),
        ("f:1:0\n \0\0\0\n", ["a:2:", "NUL"]),
        ("[f:-1 @ g]:1:0\n", ["a:1:", "-1"]),
        ("f:1:0\n[f:1 @ g]:1:0\n", ["a:2:", "context"]),
        ("f:1:0\r 1: 1\rg:1:0\r", ["a:1:", "carriage return"]),
        ("# nothing\n", ["a:", "comments"]),
    ] {
        merge("", &[text]).fails(1, &words);
    }
}

#[test]
fn depth_has_a_limit_and_needs_no_stack() {
    let context = |depth: usize| format!("[{}f]:1:0\n 1: 1\n", "f:1 @ ".repeat(depth));
    check_same(&context(10_000));
    merge("", &[&context(10_001)]).fails(1, &["a:1:", "10000"]);

    let inlinees: String = (1..3000).map(|depth| " ".repeat(depth) + "1: f:1\n").collect();
    let sandbox = inputs(&[&format!("f:1:0\n{inlinees}")]);
    let script =
        "ulimit -s 256; sampleprof merge -j1 a a | sampleprof show -j1 --show-format=folded -";
    assert_eq!(sandbox.run(script).succeeds(), ["f"; 3000].join(";") + " 2\n");
}

#[test]
fn a_name_that_would_be_misread_is_refused() {
    // Each stands where it is harmless, and flattening or nesting moves it.
    for (profile, layout) in [
        ("f:1:0\n 1: #g:1\n", "flat"),
        ("f:1:0\n 1: g:1 h:1\n", "flat"),
        ("[f]:1:0\n[f:1 @ 2 g]:1:0\n", "nest"),
        ("[f]:1:0\n[f:1 @ 2d::g]:1:0\n", "nest"),
        ("f:1:0\n 1: g:1\th:1\n", "flat"),
    ] {
        merge("", &[profile]).succeeds();
        let run = merge(&format!("--convert-sample-profile-layout={layout}"), &[profile]);
        run.fails(1, &["text cannot hold the name"]);
    }
}

#[test]
fn a_name_that_would_pass_for_a_frame_is_refused() {
    merge("", &["[f:1 @ g:7:0]:1:0\n"]).fails(1, &["text cannot hold the name 'g:7'"]);
}

#[test]
fn an_inlinee_in_a_context_needs_no_brackets() {
    assert_eq!(merge("", &["[f]:2:0\n 1: [g]:1\n 1: g:1\n"]).succeeds(), "[f]:2:0\n 1: g:2\n");
}
