//! Flat profiles, their formats, and the reports.

use harness::Sandbox;

use super::{PROBE_FIXTURES, functions, sandbox, stat, times};

const LINES: &str = "--binary=lines --perfscript=lines.stacks.gz --ignore-stack-samples";

#[test]
fn text_is_llvms() {
    let sandbox = sandbox();
    for name in ["lines", "probes"] {
        let llvms_spelling = format!(
            "profgen -binary {name} -perfscript={name}.stacks.gz -ignore-stack-samples -format=text -o -"
        );
        assert_eq!(sandbox.run(&llvms_spelling).succeeds(), sandbox.read(&format!("{name}.flat")));
    }
}

#[test]
fn every_format_reads_back() {
    let sandbox = sandbox();
    for format in ["", "--format=binary", "--compress-all-sections"] {
        let script = format!("profgen {LINES} {format} | sampleprof merge --text -");
        assert_eq!(sandbox.run(&script).succeeds(), sandbox.read("lines.flat"));
    }
    let script = format!(
        "profgen {LINES} --gcc -o ours; sampleprof merge --gcc lines.flat -o theirs; cmp ours theirs"
    );
    assert_eq!(sandbox.run(&script).status, Some(0));
}

#[test]
fn the_symbol_list_has_functions_without_samples_but_no_inlinees() {
    let sandbox = sandbox();
    for form in ["", "--md5-prof-sym-list"] {
        sandbox
            .run(&format!("profgen {LINES} --populate-profile-symbol-list {form} -o out"))
            .succeeds();
        let has = |name| sandbox.run(&format!("profsym contains out {name}")).status;
        assert_eq!([has("main"), has("churn"), has("mix")], [Some(0), Some(0), Some(1)]);
    }
}

#[test]
fn inputs_of_all_kinds_add_up() {
    let sandbox = sandbox();
    let script = format!(
        "profgen {LINES} --skip-symbolization -o counts
         mkdir more; cp lines.stacks.gz more/a; cp lines.stacks.gz more/b
         cat lines.stacks.gz | profgen {LINES} --perfscript - more --up counts --text"
    );
    assert_eq!(sandbox.run(&script).succeeds(), times(&sandbox, 5, "lines.flat"));
}

#[test]
fn text_as_editors_save_it_gives_the_same_profile() {
    let sandbox = sandbox();
    sandbox.run(&format!("profgen {LINES} --skip-symbolization -o counts")).succeeds();
    for (option, name) in [("perfscript", "app.stacks"), ("fdata", "app.fdata"), ("up", "counts")] {
        let binary = if name == "counts" { "lines" } else { "app" };
        let run =
            |name| sandbox.run(&format!("profgen --binary={binary} --{option}={name} --text"));
        let messy =
            format!("\u{feff}\r\n{}", sandbox.read(name).trim_end().replace('\n', "  \r\n"));
        sandbox.write("messy", messy);
        assert_eq!(run("messy").succeeds(), run(name).succeeds());
    }
}

#[test]
fn a_call_from_outside_gives_a_head_count_and_no_caller() {
    let sandbox = sandbox();
    let counts = sandbox.run("profgen --binary=app --fdata=app.fdata --text").succeeds();
    assert!(counts.lines().any(|line| line.starts_with("main:") && line.ends_with(":1")));
    assert!(!counts.contains(" main:"), "{counts}");
}

#[test]
fn static_functions_of_one_name_each_have_their_probes() {
    let namesakes = functions("statics", "helper");
    assert_eq!(namesakes.len(), 3);
    for code in namesakes {
        // Each ends with a return, which is one byte.
        let profile = seven_runs("statics", code.start, code.end - 1);
        assert!(profile.starts_with("helper:") && profile.contains(":7\n 1: 7\n"), "{profile}");
    }
}

#[test]
fn a_stripped_binary_takes_the_symbols_of_its_debug_file() {
    let main = functions("app", "main")[0].start;
    assert!(seven_runs("app", main, main).starts_with("main:"));
    assert_eq!(seven_runs("stripped", main, main), seven_runs("app", main, main));
}

/// The profile of a probe fixture in which the code from `first` to `last` has run 7 times.
fn seven_runs(binary: &str, first: u64, last: u64) -> String {
    let sandbox = Sandbox::with(&[("counts", &format!("1\n{first:x}-{last:x}:7\n0\n"))]);
    let script =
        format!("profgen --binary={PROBE_FIXTURES}/{binary} --up=counts --use-offset=0 --text");
    sandbox.run(&script).succeeds()
}

#[test]
fn stats_account_for_every_sample() {
    let sandbox = sandbox();
    let extra = " 7f00\n 7f00 0x7f00/0x7f10/P\n";
    sandbox.write("more", sandbox.read("app.script") + extra);
    let figures = |script: &str| {
        let arguments = format!("--binary=app --perfscript={script}");
        ["  samples", "% used", "without branch records", "outside the binary's mappings"]
            .map(|what| stat(&sandbox, &arguments, what))
    };
    let [all, used, empty, elsewhere] = figures("app.script");
    assert_eq!((all, empty, used + elsewhere), (8, 0, 8));
    assert_eq!(figures("more"), [10, used, 1, elsewhere + 1]);
}

#[test]
fn a_sparse_profile_gets_a_warning_on_request() {
    let sandbox = sandbox();
    let run = |density| {
        sandbox.run(&format!("profgen {LINES} --profile-density-threshold={density} -o out"))
    };
    run(1).succeeds();
    run(100_000).warns(&["times as many samples"]);
    let shown = sandbox.run(&format!("profgen {LINES} --show-density -o out")).stdout;
    assert!(shown.starts_with("Functions with density >= ") && shown.contains("99.00%"), "{shown}");
}
