//! Every way to write a result, stopped in the middle: the earlier result survives, alone.

use std::collections::BTreeSet;

use harness::{Run, Sandbox};

/// Each writes more than one block of 512 bytes. `$P` and `$G` hold the fixtures.
const WRITERS: &[&str] = &[
    "merge-fdata $P/app.fdata",
    "merge-fdata $P/app.probes.yaml",
    "sampleprof merge --text $G/probes.contexts",
    "sampleprof merge --binary $G/lines.flat $G/lines.nested",
    "sampleprof merge --extbinary $G/probes.contexts",
    "sampleprof merge --gcc $G/lines.flat $G/lines.nested",
    "sampleprof show --all-functions $G/probes.contexts",
    "sampleprof show --json $G/probes.contexts",
    "sampleprof overlap $G/probes.flat $G/probes.flat",
    "profsym union names",
    "profsym hash names",
    "profsym attach $G/lines.flat $P/app",
    "probe-dump $P/app",
    "probe-annotate $P/app $P/app.yaml",
    "profgen --binary $G/probes --perfscript $G/probes.stacks.gz",
    "profgen --binary $G/probes --perfscript $G/probes.stacks.gz --skip-symbolization",
    "profgen --perfscript $G/probes.stacks.gz --dump-samples",
];

/// Runs `script` beside an earlier result `out`, and checks that no file came or changed.
#[track_caller]
fn run_beside_a_result(script: &str) -> Run {
    let names: String = (0..200).map(|number| format!("function{number}\n")).collect();
    let sandbox = Sandbox::with(&[("names", &names), ("out", "earlier")]);
    let fixtures = "P=$ROOT/tests/fixtures/probes G=$ROOT/tests/fixtures/profgen";
    let run = sandbox.run(&format!("{fixtures}; ulimit -c 0; {script}"));
    assert_eq!(sandbox.run("cat out; echo; ls -A").succeeds(), "earlier\nnames\nout\n", "{run:?}");
    run
}

#[track_caller]
fn assert_fails_with(run: &Run, cause: &str) {
    let last_line = run.stderr.lines().last().unwrap_or_default();
    assert!(run.status == Some(1) && last_line.contains(cause), "{run:#?}");
}

#[test]
fn no_tool_is_left_out() {
    let tested = WRITERS.iter().filter_map(|writer| writer.split(' ').next().map(String::from));
    assert_eq!(BTreeSet::from_iter(tested), BTreeSet::from_iter(super::tools()));
}

#[test]
fn a_failed_write_is_an_error() {
    for writer in WRITERS {
        let run = run_beside_a_result(&format!("trap '' XFSZ; ulimit -f 1; {writer} -o out"));
        assert_fails_with(&run, "out: File too large");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_under_standard_output_is_an_error() {
    for writer in WRITERS {
        let run = run_beside_a_result(&format!("{writer} > /dev/full"));
        assert_fails_with(&run, "<stdout>: No space left");
    }
}

/// The limit on file size sends a signal in mid-write, with no race.
#[test]
fn a_fatal_signal_leaves_no_temporary_file() {
    for writer in WRITERS {
        let run = run_beside_a_result(&format!("ulimit -f 1; exec {writer} -o out"));
        assert_eq!(run.status, None, "{run:?}");
    }
}

/// This writer streams, so it is in mid-write for as long as its input stays open. `INT` and
/// `HUP` take the same way, but are ignored in tests that run in the background or under `nohup`.
#[test]
fn an_interrupt_leaves_no_temporary_file() {
    for signal in ["TERM", "USR1", "ALRM"] {
        let run = run_beside_a_result(&format!(
            "mkfifo pipe
            {{
                rm pipe
                until test -s .pgokit-*; do cat $G/probes.stacks.gz; done
                kill -{signal} $$ $$
            }} > pipe 2> /dev/null &
            exec profgen --perfscript - --dump-samples -o out < pipe"
        ));
        assert_eq!(run.status, None, "{run:?}");
    }
}
