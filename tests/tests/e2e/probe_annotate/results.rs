//! What is written, for profiles that LLVM made.

use super::{fixtures, functions};

#[test]
fn annotations_equal_llvm_bolts() {
    let sandbox = fixtures();
    for binary in ["app", "aarch64"] {
        let ours = sandbox.run(&format!("probe-annotate {binary} {binary}.yaml")).succeeds();
        let theirs = sandbox.read(&format!("{binary}.probes.yaml"));
        assert_eq!(functions(&ours), functions(&theirs), "{binary}");
    }
}

#[test]
fn a_translated_profile_is_annotated_from_the_original_binary() {
    let sandbox = fixtures();
    let mut ours = functions(&sandbox.run("probe-annotate app bolted.yaml").succeeds());
    let mut theirs = functions(&sandbox.read("bolted.probes.yaml"));
    // llvm-bolt has moved the probes of this coroutine to its `.destroy` part.
    assert!(theirs.remove("_Z8count_upRii").unwrap().descriptors.is_empty());
    assert!(!ours.remove("_Z8count_upRii").unwrap().function.probes.is_empty());
    assert_eq!(ours, theirs);
}

#[test]
fn a_second_run_changes_nothing() {
    let sandbox = fixtures();
    for (binary, profile) in [("app", "app"), ("app", "bolted"), ("aarch64", "aarch64.probes")] {
        let script = format!(
            "probe-annotate {binary} {profile}.yaml -o once; cp once twice
             probe-annotate {binary} twice -o twice; cmp once twice"
        );
        sandbox.run(&script).succeeds();
    }
}

#[test]
fn the_way_in_changes_nothing() {
    let sandbox = fixtures();
    let plain = sandbox.run("probe-annotate app app.yaml").succeeds();
    for script in [
        "probe-annotate -j1 app app.yaml",
        "probe-annotate -j7 stripped app.yaml",
        "gzip <app.yaml | probe-annotate app -",
        "cat app | probe-annotate - app.yaml",
        r"(printf '\357\273\277'; sed 's/$/\r/' app.yaml) | probe-annotate app -",
        "mv app.debug moved; probe-annotate stripped app.yaml -debug-binary moved",
    ] {
        assert_eq!(sandbox.run(script).succeeds(), plain, "{script}");
    }
}

#[test]
fn probes_that_were_there_are_replaced() {
    let sandbox = fixtures();
    let expected = functions(&sandbox.read("app.probes.yaml"));
    for edit in [
        // As LLVM's merge-fdata leaves a profile.
        "/^pseudo_probe_desc/,/hs:/d",
        r"s/pp: [0-9]*/pp: 77/; s/blk: \[/& 99,/; s/cs: [0-9]*/cs: 9/",
        r"s/calls: *\[/& { off: 0x7FF, fid: 0, cnt: 0, pp: 1 },/",
        r"s/probes: .*/pseudo_probes: [ { guid: 0x1, id: 1, type: 0 } ]/; s/inline_tree:.*/guid: 0x1/",
    ] {
        let script = format!("sed '{edit}' app.probes.yaml | probe-annotate app -");
        assert_eq!(functions(&sandbox.run(&script).succeeds()), expected, "{edit}");
    }
}

#[test]
fn annotating_and_merging_commute() {
    let sandbox = fixtures();
    let script = "probe-annotate app app.yaml -o a; merge-fdata a a";
    let annotated_first = sandbox.run(script).succeeds();
    let merged_first =
        sandbox.run("merge-fdata app.yaml app.yaml | probe-annotate app -").succeeds();
    assert_eq!(functions(&annotated_first), functions(&merged_first));
}

#[test]
fn a_profile_without_branches_gets_only_trees() {
    let script = r"sed 's/\[ lbr \]/[ sample ]/' app.yaml | probe-annotate app -";
    let main = &functions(&fixtures().run(script).succeeds())["main"].function;
    assert!(main.inline_tree.len() > 1 && main.probes.is_empty());
}

#[test]
fn the_report_has_bolts_metadata_phases() {
    let sandbox = fixtures();
    for option in ["--time", "-time-rewrite"] {
        let report = sandbox.run(&format!("probe-annotate {option} app app.yaml -o out 2>&1"));
        let report = report.succeeds();
        let rows = report.split("%)  Total").next().unwrap().lines();
        let mut phases: Vec<_> = rows.filter_map(|row| Some(row.rsplit_once("%)  ")?.1)).collect();
        // What is left of the row of totals.
        phases.retain(|phase| phase.starts_with(char::is_alphabetic));
        phases.sort_unstable();
        let expected = [
            "finalize metadata pre-emit",
            "process metadata post-CFG",
            "process metadata pre-CFG",
            "process section metadata",
            "read profile",
            "update metadata post-emit",
            "write profile",
        ];
        assert_eq!(phases, expected);
    }
}
