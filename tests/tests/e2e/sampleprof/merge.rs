//! Adding up: inputs, weights, checksums and damage.

use super::{EXAMPLE, inputs, merge};

#[test]
fn weights_multiply_every_count() {
    let sandbox =
        inputs(&["f:3:1\n 1: 2 g:2\n 1: vtables V:1 \n 2: g:1\n  1: 1\n", "2,a\n# no\na\n"]);
    let tenfold = "f:30:10\n 1: 20 g:20\n 1: vtables V:10 \n 2: g:10\n  1: 10\n";
    let arguments = "a -weighted-input 6,a -f b";
    let script = format!("sampleprof merge -sample -text {arguments} -output -");
    assert_eq!(sandbox.run(&script).succeeds(), tenfold);
    let listed = sandbox.run(&format!("sampleprof merge --dump-input-file-list {arguments}"));
    assert_eq!(listed.succeeds(), "1,a\n6,a\n2,a\n1,a\n");
}

#[test]
fn a_running_total_is_input_and_output() {
    let script = "sampleprof merge a -o total; sampleprof merge total a -o total
                  sampleprof merge a a | cmp - total";
    inputs(&[EXAMPLE]).run(script).succeeds();
}

#[test]
fn pipes_and_compressed_files_are_inputs() {
    let script = "mkfifo pipe; sampleprof merge a | gzip >pipe &
                  gzip <a | sampleprof merge pipe - -o got; sampleprof merge a a | cmp - got";
    inputs(&[EXAMPLE]).run(script).succeeds();
}

#[test]
fn counts_and_the_summary_saturate() {
    let large = "f:18446744073709551615:0\n 1: 18446744073709551615\n 2: 18446744073709551615\n";
    assert_eq!(merge("", &[large, large]).warns(&["overflow"]), large);
    let summary = inputs(&[large]).run("sampleprof show --detailed-summary a").succeeds();
    assert!(summary.contains("Total count: 18446744073709551615\n"), "{summary}");
}

#[test]
fn the_heavier_version_wins_in_any_order() {
    let version =
        |total, checksum| format!("f:{total}:0\n 1: {total}\n !CFGChecksum: {checksum}\n");
    let (old, new) = (version(3, 1), version(5, 2));
    for profiles in [[&old, &new, &old], [&new, &old, &old], [&old, &old, &new]] {
        let run = merge("", &profiles.map(String::as_str));
        assert_eq!(run.warns(&["1 function", "of f"]), version(6, 1));
    }
}

#[test]
fn a_lighter_inlinee_leaves_the_totals_above_it() {
    let version = |all, above, own, checksum| {
        format!(
            "f:{all}:0\n 1: g:{above}\n  1: h:{own}\n   !CFGChecksum: {checksum}\n  \
             !CFGChecksum: 8\n !CFGChecksum: 9\n"
        )
    };
    let run = merge("", &[&version(100, 10, 3, 1), &version(100, 10, 5, 2)]);
    assert_eq!(run.warns(&["of h"]), version(197, 17, 5, 2));
}

#[test]
fn one_warning_counts_all_conflicts() {
    let all = |sum: u32| (0..50).map(|n| format!("f{n}:1:0\n !CFGChecksum: {sum}\n")).collect();
    let [old, new]: [String; 2] = [all(1), all(2)];
    merge("", &[&old, &new]).warns(&["50 functions", "f0, f1"]);
}

#[test]
fn attributes_are_united() {
    let with = |total, bits| format!("[f]:{total}:0\n !Attributes: {bits}\n");
    assert_eq!(merge("", &[&with(1, 1), &with(1, 2)]).succeeds(), with(2, 3));
}

#[test]
fn a_damaged_input_adds_nothing() {
    let damaged = "main:1:1\n 1: 1\nother:1:1\n 1:\n";
    merge("", &[EXAMPLE, damaged]).fails(1, &["b:4:"]);
    for mode in ["--failure-mode=all", "--failure-mode=warn"] {
        assert_eq!(merge(mode, &[EXAMPLE, damaged]).warns(&["skipped b:4:"]), EXAMPLE);
        merge(mode, &[damaged, damaged]).fails(1, &["no usable input: all are damaged"]);
    }
}

#[test]
fn a_failed_merge_leaves_the_output_alone() {
    let sandbox = inputs(&["[f]:1:0\n"]);
    sandbox.run("sampleprof merge --gcc a -o a").fails(1, &["contexts"]);
    assert_eq!(sandbox.read("a"), "[f]:1:0\n");
}

#[test]
fn other_kinds_of_file_name_their_tool() {
    merge("", &["1 main 4 1 f 0 0 1\n"]).fails(1, &["a:", "merge-fdata"]);
    let sandbox = inputs(&[]);
    sandbox.write("a", b"\x81rforpl\xff");
    sandbox.run("sampleprof show a").fails(1, &["a:", "llvm-profdata"]);
    sandbox.run("sampleprof merge --instr a").fails(2, &["--instr", "llvm-profdata"]);
    sandbox.write("a", b"adcg*22B\x31\x07\xc4\x9e");
    sandbox.run("sampleprof show a").fails(1, &["a:", "gcov-tool"]);
}

#[test]
fn a_record_without_a_checksum_joins_the_one_with() {
    let other = "g:0:0\n !CFGChecksum: 8\n";
    let (with, without) = ("f:1:0\n !CFGChecksum: 7\n", format!("f:5:0\n{other}"));
    assert_eq!(
        merge("", &[with, &without]).succeeds(),
        format!("f:6:0\n !CFGChecksum: 7\n{other}")
    );
}
