use std::os::unix::fs::PermissionsExt;

use harness::Sandbox;

use super::{sandbox, times};

/// A sandbox with `large`, whose merge fills a pipe many times over, and an earlier result `out`.
fn large() -> Sandbox {
    let text: String = (0..50_000).map(|offset| format!("1 f {offset:x} 1 g 0 0 1\n")).collect();
    Sandbox::with(&[("large", &text), ("out", "earlier")])
}

#[test]
fn the_output_may_be_an_input() {
    assert_eq!(sandbox().run("cp a t; merge-fdata t a -o t; cat t").succeeds(), times(2));
}

#[test]
fn a_directory_that_holds_the_output_needs_a_decision() {
    let sandbox = sandbox();
    sandbox.run("cp a t; merge-fdata . -o t").fails(1, &["holds the output"]);
    sandbox.run("merge-fdata . >> t").fails(1, &["holds the output"]);
    assert_eq!(sandbox.run("merge-fdata . t -o t; cat t").succeeds(), times(2));
}

#[test]
fn a_directory_is_no_output() {
    for name in [".", "new/"] {
        sandbox().run(&format!("merge-fdata a -o {name}")).fails(1, &["must be a file"]);
    }
}

#[test]
fn modes_are_those_of_an_ordinary_file() {
    let sandbox = sandbox();
    let script = "umask 027; merge-fdata a -o new; cp a old; chmod 604 old; merge-fdata a -o old";
    sandbox.run(script).succeeds();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("new"), mode("old")), (0o640, 0o604));
}

#[test]
fn links_stay_and_their_targets_are_replaced() {
    let script = "mkdir d; ln -s ../t d/link; merge-fdata a -o d/link; merge-fdata a t -o d/link
        test -L d/link; cat t";
    assert_eq!(sandbox().run(script).succeeds(), times(2));
}

#[test]
fn fifos_and_descriptors_are_written_directly() {
    let script = "mkfifo p; cat p & merge-fdata a -o p; wait; test -p p
        { echo first; merge-fdata a a -o /dev/stdout; } > log; cat log";
    assert_eq!(sandbox().run(script).succeeds(), format!("{}first\n{}", times(1), times(2)));
}

#[test]
fn an_impossible_output_fails_before_any_input_is_read() {
    sandbox().run("mkfifo never; merge-fdata never -o no/such").fails(1, &["no/such"]);
    sandbox().run("mkfifo never; merge-fdata never -o .").fails(1, &["directory"]);
}

#[test]
fn the_earlier_output_survives_bad_input() {
    let sandbox = large();
    sandbox.run("echo 1 f | merge-fdata large - -o out").fails(1, &["<stdin>:1"]);
    assert_eq!(sandbox.run("cat out; echo; ls -A").succeeds(), "earlier\nlarge\nout\n");
}

#[test]
fn the_trace_may_not_take_the_place_of_the_result() {
    let sandbox = sandbox();
    for result in ["-o out", "-o ./link", ">> out"] {
        let script =
            format!("cp a out; ln -sf out link; merge-fdata a a --time-trace=out {result}");
        sandbox.run(&script).fails(2, &["two outputs"]);
        assert_eq!(sandbox.read("out"), times(1));
    }
    sandbox.run("merge-fdata a --time-trace=new -o ./new").fails(2, &["two outputs"]);
    sandbox.run("merge-fdata a --time-trace=-").fails(2, &["two outputs"]);
}

#[test]
fn the_trace_may_not_take_the_place_of_an_input() {
    let sandbox = sandbox();
    sandbox.run("merge-fdata --time-trace a a").fails(2, &["equal sign"]);
    sandbox.run("merge-fdata --time-trace=a ./a").fails(1, &["a: --time-trace would replace"]);
    assert_eq!(sandbox.read("a"), times(1));
}

#[test]
fn no_result_replaces_a_program_or_a_recording() {
    for (magic, kind) in [(r"\177ELF\2\1\1\0", "an ELF file"), ("PERFILE2", "a perf.data")] {
        sandbox().run(&format!("printf '{magic}' > b; merge-fdata a -o b")).fails(1, &["b:", kind]);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let script = "{ merge-fdata large; echo $? > status; } | head -n 1; cat status";
    assert_eq!(large().run(script).succeeds(), "1 f 0 1 g 0 0 1\n0\n");
}
