use harness::Sandbox;

use super::merge;

#[track_caller]
fn check(inputs: &[&str], expected: &str) {
    assert_eq!(merge("", inputs).succeeds(), expected);
}

#[test]
fn equal_branches_add_up() {
    check(&["1 f 4 1 g 0 1 10\n", "1 f 4 1 g 0 2 5\n"], "1 f 4 1 g 0 3 15\n");
}

#[test]
fn offsets_are_numbers() {
    check(
        &["1 f 10 1 f 0 0 1\n1 f A 1 f 0 0 1\n", "1 f a 1 f 00 0 1\n1 f 0a 1 f 0 0 1\n"],
        "1 f a 1 f 0 0 3\n1 f 10 1 f 0 0 1\n",
    );
}

#[test]
fn kind_digits_and_escapes_stay_as_they_are() {
    let text = "0 [unknown] 0 1 a\\ b 0 0 1\n1 f 4 1 g\\\\ 0 0 1\n2 f 4 1 g\\\\ 0 0 1\n";
    check(&[text], text);
}

#[test]
fn memory_records_come_last() {
    check(
        &["4 a 8 3 [heap] 20 7\n1 z 4 1 a 0 0 1\n", "4 a 8 3 [heap] 20 1\n"],
        "1 z 4 1 a 0 0 1\n4 a 8 3 [heap] 20 8\n",
    );
}

#[test]
fn saved_files_equal_clean_ones() {
    check(&["\u{feff}no_lbr \r\n\r\n1 f 4 2  \r\n1 f 8 1"], "no_lbr\n1 f 4 2\n1 f 8 1\n");
}

#[test]
fn events_are_united() {
    check(
        &["no_lbr instructions cycles:u\n1 f 4 1\n", "no_lbr cycles:u\n1 f 4 2\nno_lbr bus\n"],
        "no_lbr bus cycles:u instructions\n1 f 4 3\n",
    );
}

#[test]
fn no_lbr_comes_first_only_if_all_inputs_or_the_user_say_so() {
    let (usual, swapped) = ("boltedcollection\nno_lbr\n", "no_lbr\nboltedcollection\n");
    check(&[swapped, swapped], swapped);
    assert_eq!(merge("", &[swapped, usual]).warns(&["llvm-bolt 22", "--no-lbr-first"]), usual);
    assert_eq!(merge("--no-lbr-first", &[usual]).succeeds(), swapped);
    check(&["boltedcollection\n1 f 4 1 g 0 0 1\n"], "boltedcollection\n1 f 4 1 g 0 0 1\n");
}

#[test]
fn mixed_modes_name_a_file_of_each() {
    let branches = "1 f 4 1 g 0 0 1\n";
    merge("", &[branches, branches, "no_lbr\n1 f 4 1\n"]).fails(1, &["c: ", "no_lbr", "but a is"]);
    merge("", &["boltedcollection\n", branches]).fails(1, &["b: ", "without bolted", "but a is"]);
}

#[test]
fn counts_saturate_where_llvm_bolt_stops_reading() {
    let (most, expected) = ("1 f 4 1 g 0 0 9223372036854775807\n", &["held at"]);
    check(&[most], most);
    assert_eq!(merge("", &[most, most, most]).warns(expected), most);
    assert_eq!(merge("--weighted-input=4,a", &[most]).warns(expected), most);
    assert_eq!(merge("", &["1 f 4 1 g 0 0 18446744073709551615\n"]).warns(expected), most);
}

#[test]
fn damage_is_an_error_or_is_counted_per_file() {
    let inputs = ["no_lbr\n1 f 4 1\n1 f 8\n\nx\n1 f 4 1\n", "no_lbr\n1 f 4 1\n1 g"];
    merge("", &inputs).fails(1, &["a:3: ", "count is missing", "--skip-damaged"]);
    let run = merge("--skip-damaged", &inputs);
    assert_eq!((run.status, &*run.stdout), (Some(0), "no_lbr\n1 f 4 3\n"));
    let warnings: Vec<_> = run.stderr.lines().collect();
    assert!(warnings[0].contains("a: skipped 2 damaged lines; the first is line 3"));
    assert!(warnings[1].contains("b: skipped 1 damaged line; the first is line 3"));
}

#[test]
fn a_file_without_header_or_record_has_no_mode() {
    let (samples, lost) = ("no_lbr\n1 f 4 1\n", "\0\0\0\0");
    merge("", &[samples, lost]).fails(1, &["b:1: ", "NUL"]);
    for inputs in [[samples, lost], [lost, samples]] {
        assert_eq!(merge("--skip-damaged", &inputs).warns(&["1 damaged line"]), samples);
    }
    merge("--skip-damaged", &[samples, "x\n1 f 4 1 g 0 0 1\n"]).fails(1, &["b: ", "but a is"]);
}

#[test]
fn skipping_must_leave_a_record() {
    merge("--skip-damaged", &["notes\n", "1 f\n"]).fails(1, &["a: no input has a valid record"]);
    merge("--skip-damaged", &["notes\n", "---\n"]).fails(1, &["but a is a file of an unknown"]);
}

#[test]
fn a_carriage_return_alone_ends_no_line() {
    for text in ["no_lbr cycles\r1 f 4 1\r", "1 f 4 1 g 0 0 1\r1 f 8 1 g 0 0 1\r"] {
        merge("", &[text]).fails(1, &["a:1: ", "carriage return"]);
    }
}

#[test]
fn line_numbers_hold_across_chunks() {
    let text = "1 f 4 1 g 0 0 1\n".repeat(100_000) + "1 f\n";
    merge("-j3", &[text]).fails(1, &["a:100001: "]);
}

#[test]
fn commas_part_inputs_unless_a_file_has_that_name() {
    let sandbox = Sandbox::with(&[("a", "no_lbr\n1 f 4 1\n"), ("x,y", "no_lbr\n1 f 4 10\n")]);
    assert_eq!(sandbox.run("merge-fdata -q a,a x,y").succeeds(), "no_lbr\n1 f 4 12\n");
    sandbox.run("merge-fdata a,").fails(1, &["'': No such file"]);
}

#[test]
fn functions_are_ranked() {
    let text = "1 f 4 1 a\\ b 0 0 3\n1 f 8 1 f 20 0 9\n0 [unknown] 0 1 f 0 0 1\n";
    let ranking = |option, text| merge(option, &[text]).stderr;
    assert_eq!(
        ranking("--print=exec", text),
        "Functions sorted by execution count:\na b : 3\nf : 1\n"
    );
    assert_eq!(
        ranking("-print branches", text),
        "Functions sorted by total branch count:\nf : 9\na b : 0\n"
    );
    assert_eq!(
        ranking("--print=exec", "no_lbr\n1 f 4 1\n1 f 8 2\n"),
        "Functions sorted by sample count:\nf : 3\n"
    );
}

/// Their names are looked up in batches once there are many.
#[test]
fn many_functions_add_up_like_few() {
    let line = |n: u32, count| format!("1 f{n:05} 4 1 f{:05} 0 0 {count}\n", n * 7 % 40_000);
    let once: String = (0..40_000).rev().map(|n| line(n, 1)).collect();
    let twice: String = (0..40_000).map(|n| line(n, 2)).collect();
    assert!(harness::Sandbox::with(&[("a", &once)]).run("merge-fdata a a").succeeds() == twice);
}
