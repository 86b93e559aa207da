//! `list --profiled`.

use harness::Sandbox;

use super::{LEAF, MAIN, check, sandbox};

#[track_caller]
fn check_profiled(profile: &str, expected: &[&str]) {
    check(&Sandbox::with(&[("p", profile)]), "profsym list --profiled - <p", expected);
}

const YAML_HEADER: &str = "---
header: { profile-version: 1, binary-name: app, profile-flags: [ lbr ] }
functions:
";

#[test]
fn sample_profiles_give_functions_inlinees_targets_and_callers() {
    check_profiled(
        "f:9:0\n 1: 4 called:4 never:0\n 2: inlined:5\n  1: 5\n 3: idle:0\n  1: 0\nzero:0:0\n 1: 0\n",
        &["called", "f", "inlined"],
    );
    check_profiled("[main:1 @ f]:5:1\n 1: 5\n[other:1 @ g]:0:0\n 1: 0\n", &["f", "main"]);
}

#[test]
fn md5_names_give_guids() {
    let script = "sampleprof merge --extbinary --use-md5 app.txt | profsym list --profiled - >ran
        echo inner | profsym subtract ran -";
    check(&sandbox(), script, &[LEAF, MAIN]);
}

#[test]
fn fdata_gives_symbols_without_bolts_suffixes() {
    check_profiled(
        "1 f/1 4 1 g/a.c/2 0 0 1\n0 [unknown] 0 1 a\\ b 0 0 1\n1 idle 0 1 idle 4 0 0\n4 h 0 4 data 0 1\n",
        &["a b", "f", "g", "h"],
    );
    check_profiled("no_lbr cycles\n1 f/1 4 2\n1 idle 0 0\n0 libc.so 10 5\n", &["f"]);
}

#[test]
fn yaml_gives_functions_with_counts_and_their_targets() {
    let functions = "\
  - { name: 'entered/1(*2)', fid: 1, hash: 0x1, exec: 1, nblocks: 1 }
  - { name: caller, fid: 2, hash: 0x1, exec: 0, nblocks: 1, blocks: [ { bid: 0, insns: 1,
      calls: [ { off: 0x0, fid: 3, cnt: 1 }, { off: 0x4, fid: 5, cnt: 0 } ] } ] }
  - { name: called, fid: 3, hash: 0x1, exec: 0, nblocks: 1 }
  - { name: looping, fid: 4, hash: 0x1, exec: 0, nblocks: 1, blocks: [ { bid: 0, insns: 1,
      succ: [ { bid: 0, cnt: 1 } ] } ] }
  - { name: idle, fid: 5, hash: 0x1, exec: 0, nblocks: 1 }
";
    let profile = format!("{YAML_HEADER}  {functions}...\n");
    check_profiled(&profile, &["called", "caller", "entered", "looping"]);
}

#[test]
fn the_formats_of_one_run_agree() {
    let script = "profsym list --profiled app.fdata >ran
        profsym list --profiled app.yaml | cmp - ran
        profsym list --profiled app.probes.yaml | cmp - ran
        profsym list --profiled app.fdata app.txt | profsym subtract - ran
        profsym subtract --from symtab app ran";
    check(&sandbox(), script, &["inner", "_Z8count_upRii", "_ZN6SquareC1Ei", "leaf_alias"]);
}

#[test]
fn the_cold_functions_are_those_that_did_not_run() {
    let sandbox = sandbox();
    let cold = sandbox.run("profsym list --profiled app.afdo | profsym subtract app -").succeeds();
    assert_eq!(cold, sandbox.run("profsym list app | grep -vx -e main -e leaf").succeeds());
    assert!(cold.contains("\nunused\n"));
}

#[test]
fn damage_is_reported_with_its_line() {
    let long = format!("no_lbr\n{}1 f 4\n", "1 f 4 1\n".repeat(100_000));
    let sandbox = Sandbox::with(&[
        ("fdata", &long),
        ("yaml", &format!("{YAML_HEADER}  - {{ name: f, fid: x }}\n...\n")),
        ("list", "main\n"),
        ("empty", ""),
    ]);
    sandbox.run("profsym list --profiled fdata").fails(1, &["fdata:100002:", "cut short"]);
    sandbox.run("profsym list --profiled yaml").fails(1, &["yaml:4:"]);
    sandbox.run("profsym list --profiled list").fails(1, &["list:", "profile"]);
    assert_eq!(sandbox.run("profsym list --profiled empty").warns(&["empty"]), "");
}

#[test]
fn a_directory_stands_for_its_profiles() {
    let sandbox = sandbox();
    sandbox.run("mkdir runs; profsym list --profiled runs").fails(1, &["no file"]);
    let script = "cp app.afdo app.fdata runs; profsym list --profiled runs >all
        profsym list --profiled app.afdo app.fdata | cmp - all; grep -x inner all";
    check(&sandbox, script, &["inner"]);
}
