//! `sampleprof show`.

use std::fs;

use sample_profile::{Container, SectionType};
use serde_json::{Value, json};

use super::{CONTEXTS, EXAMPLE, inputs};

fn show(options: &str, profile: &str) -> String {
    inputs(&[profile]).run(&format!("sampleprof show {options} a")).succeeds()
}

const MAIN: &str = "\
Function: main: 1000, 10, 2 sampled lines
Samples collected in the function's body {
  1: 300
  3: 200, calls: leaf:200 bar:1
}
Samples collected in inlined callsites {
  2: inlined callee: foo: 500, 0, 1 sampled lines
    Samples collected in the function's body {
      1: 500
    }
    No inlined callsites in this function
}
";

#[test]
fn one_function_is_found_in_every_layout() {
    let sandbox = inputs(&[EXAMPLE]);
    for layout in ["--text", "--binary", "", "--split-layout", "--extbinary-composite-prof"] {
        let script = format!("sampleprof merge {layout} a | sampleprof show --function=main -");
        assert_eq!(sandbox.run(&script).succeeds(), MAIN);
    }
    for layout in ["--compress-all-sections", "--md5-indexed-tables --split-layout"] {
        let script =
            format!("sampleprof merge --use-md5 {layout} a | sampleprof show --function=leaf -");
        assert!(sandbox.run(&script).succeeds().contains(": 100, 5, 1 sampled lines"));
    }
}

#[test]
fn one_function_is_all_that_is_decoded() {
    for (profile, function) in [(EXAMPLE, "main"), (CONTEXTS, "f")] {
        let sandbox = inputs(&[profile]);
        sandbox.run("sampleprof merge a -o out").succeeds();
        let mut file = fs::read(sandbox.path("out")).unwrap();
        let sections = Container::new(&file).unwrap().unwrap().sections().to_vec();
        let records = sections.iter().find(|at| at.section_type == SectionType::RECORDS).unwrap();
        file[(records.offset + records.size) as usize - 1] = 0xff;
        sandbox.write("out", file);
        sandbox.run("sampleprof show out").fails(1, &["out"]);
        let shown = sandbox.run(&format!("sampleprof show --function={function} out")).succeeds();
        assert_eq!(shown, show(&format!("--function={function}"), profile));
    }
}

#[test]
fn a_function_comes_with_all_its_contexts() {
    let keys = |wanted: &str| {
        let shown = show(&format!("--function='{wanted}'"), CONTEXTS);
        let headings = shown.lines().filter_map(|line| line.strip_prefix("Function: "));
        headings.map(|heading| heading.split_once(": ").unwrap().0.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(keys("g"), ["main:2 @ g", "main:2 @ f:2 @ g"]);
    assert_eq!(keys("[main:2 @ g]"), ["main:2 @ g"]);
}

#[test]
fn a_context_is_found_among_md5_names() {
    let script = "sampleprof merge --use-md5 a | sampleprof show --function='main:2 @ g' -";
    let shown = inputs(&[CONTEXTS]).run(script).succeeds();
    assert!(shown.contains(": 50, 50, ") && shown.matches("Function:").count() == 1, "{shown}");
}

#[test]
fn what_llvm_ignores_is_ignored() {
    let options = "--function= --counts --covered --value-cutoff=5 --detailed-summary-cutoffs=1,2";
    assert_eq!(show(options, EXAMPLE), show("", EXAMPLE));
}

#[test]
fn a_missing_function_fails_with_near_names() {
    let sandbox = inputs(&[&format!("{EXAMPLE}_ZN2ns4walkEv:1:0\n")]);
    sandbox.run("sampleprof merge a -o out").succeeds();
    for (wanted, hint) in [
        ("mian", "near names: main"),
        ("ns::walk", "near names: _ZN2ns4walkEv"),
        ("foo", "only inlined, into main"),
        ("bar", "only a call target"),
        ("nothing", "none with a name like it"),
    ] {
        sandbox.run(&format!("sampleprof show --function={wanted} out")).fails(1, &["out", hint]);
    }
}

#[test]
fn json_is_json() {
    let shown: Value =
        serde_json::from_str(&show("--json", "\"f\\:3:1\n 1.2: 2 g:2\n 2: h:1\n")).unwrap();
    let calls = [json!({"function": "g", "samples": 2})];
    let body = [json!({"line": 1, "discriminator": 2, "samples": 2, "calls": calls})];
    let sites = [json!({"line": 2, "samples": [{"name": "h", "total": 1}]})];
    assert_eq!(
        shown,
        json!([{"name": "\"f\\", "total": 3, "head": 1, "body": body, "callsites": sites}])
    );
}

#[test]
fn folded_stacks_hold_each_sample_once() {
    assert_eq!(show("--show-format=folded", EXAMPLE), "main;foo 500\nmain 500\nleaf 100\n");
    let contexts = "main 300\nmain;f 160\nmain;g 50\nmain;f;g 10\n";
    assert_eq!(show("--show-format=folded", CONTEXTS), contexts);
}

#[test]
fn names_are_demangled_on_request_and_stay_text() {
    let profile = "_ZN2ns4walkEi.__uniq.7:2:0\n 1: a;b\x1b[0m:1\n";
    let folded = show("--show-format=folded --demangle", profile);
    assert_eq!(folded, "ns::walk(int);a:b\\x1b[0m 1\nns::walk(int) 1\n");
    assert_eq!(show("--format=folded -C", profile), folded);
    assert!(show("", profile).starts_with("Function: _ZN2ns4walkEi.__uniq.7:"));
}

#[test]
fn the_hot_list_has_the_largest_count_and_the_entry_estimate() {
    let shown = show("--topn=1", EXAMPLE);
    let row: Vec<_> = shown.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["1000", "(90.91%)", "500", "300", "main"]);
}

/// One function of many pieces of output. Its inlinees are up to 6 deep, and have vtable counts
/// between them.
fn large_function() -> String {
    let mut text = "f:9000000:0\n".to_owned();
    for site in 1..1500 {
        for depth in 1..=1 + site % 6 {
            let (indent, total) = (" ".repeat(depth), 100 - 10 * depth);
            text += &format!("{indent}{site}: g{depth}:{total}\n{indent} 1: 10 h:1\n");
        }
        text += &format!(" {site}.1: vtables V:1 \n");
    }
    text
}

#[test]
fn a_large_function_shows_no_seams() {
    let profile = large_function();
    let sandbox = inputs(&[&profile]);
    let run = |command: &str| sandbox.run(&format!("sampleprof {command} a")).succeeds();
    assert!(run("merge --text") == profile);

    let nodes = 1 + profile.matches(": g").count();
    let listing = run("show");
    assert_eq!(listing.matches('{').count(), listing.matches('}').count());
    assert_eq!(listing.matches("sampled lines").count(), nodes);

    let json = run("show --json");
    let parsed: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(parsed[0]["callsites"].as_array().unwrap().len(), 1499);
    // The order of keys aside, that is the layout of any pretty printer.
    let lines = |text: &str| {
        let mut lines: Vec<_> =
            text.lines().map(|it| it.trim_end_matches(',').to_owned()).collect();
        lines.sort_unstable();
        lines
    };
    assert!(lines(&json) == lines(&format!("{parsed:#}")));

    let folded = run("show --show-format=folded");
    let stacks: Vec<_> = folded.lines().map(|line| line.split_once(' ').unwrap()).collect();
    assert!(stacks.iter().all(|(stack, _)| "f;g1;g2;g3;g4;g5;g6".starts_with(stack)));
    let samples = stacks.iter().map(|(_, samples)| samples.parse::<u64>().unwrap());
    assert_eq!((stacks.len(), samples.sum()), (nodes, 9_000_000));
}

#[test]
fn the_text_of_a_function_need_not_fit_in_memory() {
    let inlinees: String = (1..2500).map(|depth| " ".repeat(depth) + "1: f:1\n").collect();
    let script = "ulimit -v 200000; sampleprof show -j1 --json a | wc -c";
    let shown = inputs(&[&format!("f:1:0\n{inlinees}")]).run(script).succeeds();
    assert!(shown.trim().parse::<u64>().unwrap() > 250_000_000, "{shown}");
}

#[test]
fn the_summary_can_keep_contexts_apart() {
    let apart = "--profile-summary-contextless=0";
    assert!(show("--detailed-summary", CONTEXTS).contains("Total functions: 3\n"));
    let script = format!(
        "sampleprof show --detailed-summary {apart} a
         sampleprof merge {apart} a | sampleprof show --detailed-summary -"
    );
    let shown = inputs(&[CONTEXTS]).run(&script).succeeds();
    assert_eq!(shown.matches("Total functions: 4\n").count(), 2, "{shown}");
}
