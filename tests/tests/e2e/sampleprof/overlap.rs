//! `sampleprof overlap`.

use super::{CONTEXTS, EXAMPLE, inputs};

#[track_caller]
fn check_program(report: &str, similarity: &str, overlap: &str) {
    let lines = format!("similarity: {similarity}%\n  Whole program sample overlap: {overlap}%\n");
    assert!(report.contains(&lines), "{report}");
}

#[test]
fn scale_changes_overlap_and_not_similarity() {
    let script = "sampleprof merge --weighted-input=4,a | sampleprof overlap a -";
    check_program(&inputs(&[EXAMPLE]).run(script).succeeds(), "100.000", "25.000");
}

#[test]
fn a_profile_equals_its_md5_form() {
    for profile in [EXAMPLE, CONTEXTS] {
        let script = "sampleprof merge --use-md5 a | sampleprof overlap - a";
        check_program(&inputs(&[profile]).run(script).succeeds(), "100.000", "100.000");
    }
}

#[test]
fn unlike_functions_are_listed() {
    let sandbox = inputs(&[
        "f:0:0\n 1: 30\n 2: 10\ng:0:0\n 1: 60\n",
        "f:0:0\n 1: 10\n 2: 30\ng:0:0\n 1: 60\n",
    ]);
    let report = sandbox.run("sampleprof overlap --similarity-cutoff=900000 a b").succeeds();
    check_program(&report, "80.000", "66.667");
    let row: Vec<_> = report.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["40.00%", "40.00%", "50.00%", "33.33%", "0.00%", "0.00%", "40", "40", "f"]);
}

#[test]
fn kinds_must_agree() {
    let run = inputs(&[EXAMPLE, CONTEXTS]).run("sampleprof overlap a b");
    run.fails(1, &["b is context-sensitive and a is not"]);
}

#[test]
fn options_say_what_is_hot() {
    for (option, hot_lines) in [
        ("", 4),
        ("--profile-summary-cutoff-hot=400000", 1),
        ("--profile-summary-hot-count=200", 3),
    ] {
        let report = inputs(&[EXAMPLE]).run(&format!("sampleprof overlap {option} a a")).succeeds();
        assert!(report.contains(&format!("overlap hot blocks: {hot_lines}\n")), "{report}");
    }
}

#[test]
fn an_empty_name_picks_nothing() {
    let report = inputs(&[EXAMPLE]).run("sampleprof overlap --function= a a").succeeds();
    assert!(!report.contains("Function-level"), "{report}");
}
