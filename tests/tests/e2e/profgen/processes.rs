//! Which samples belong to the binary, and where it lay. llvm-profgen 22 loses most of these.

use super::recording::{Event, Sample, TRACED, process, script, three_processes};
use super::{ALL_CONTEXTS, sandbox, times};

/// Checks that `text` gives the fixture's profile, so many times over.
#[track_caller]
fn check(text: &str, options: &str, copies: u64) {
    let sandbox = sandbox();
    sandbox.write("script", text);
    let script = format!("profgen --binary=probes --ps=script --text {ALL_CONTEXTS} {options}");
    assert_eq!(sandbox.run(&script).succeeds(), times(&sandbox, copies, "probes.contexts"));
}

#[test]
fn three_live_processes_all_count() {
    check(&script(&three_processes(), true), "", 3);
    check(&script(&three_processes(), false), "", 3);
}

#[test]
fn pid_picks_one_process() {
    check(&script(&three_processes(), true), "--pid=8", 1);
    check(&script(&three_processes(), false), "--pid=8", 1);
}

#[test]
fn another_program_at_the_same_address_does_not_count() {
    let mut other = process(2, 0x5500_0000);
    other[0] = Event::Map { pid: 2, start: 0x5500_0000, path: "/bin/other" };
    check(&script(&[process(1, 0x5500_0000), other].concat(), true), "", 1);
}

#[test]
fn a_child_keeps_its_parents_mappings() {
    let mut child = process(2, 0x5500_0000);
    child[0] = Event::Fork { pid: 2, parent: 1 };
    check(&script(&[process(1, 0x5500_0000), child].concat(), true), "", 2);
}

#[test]
fn a_later_mapping_of_the_file_as_data_changes_nothing() {
    let text = script(&process(1, 0x5500_0000), false);
    let (mapping, samples) = text.split_once('\n').unwrap();
    let as_data = mapping.replace("0x55000000", "0x66000000").replace("r-xp", "r--p");
    check(&format!("{mapping}\n{as_data}\n{samples}"), "", 1);
}

#[test]
fn samples_without_branches_may_come_first() {
    let mut events = process(1, TRACED.start);
    let sample = Sample { stack: vec![TRACED.start], branches: Vec::new() };
    events.insert(1, Event::Sample { pid: 1, sample });
    check(&script(&events, false), "", 1);

    let sandbox = sandbox();
    sandbox.write("late", format!("     4012bc0\n     4012bc0\n{}", sandbox.read("app.script")));
    let profile =
        |name| sandbox.run(&format!("profgen --binary=app --ps={name} --text")).succeeds();
    assert_eq!(profile("late"), profile("app.script"));
}

#[test]
fn a_repeat_count_multiplies_its_sample() {
    check(&script(&process(1, TRACED.start), false).replace("\n\n\t", "\n4\n\t"), "", 4);
}

#[test]
fn a_kernel_lies_where_its_anchor_says() {
    let text = script(&process(1, 0xffff_ffff_a700_0000)[1..], true);
    let mapping = "    0 PERF_RECORD_MMAP -1/0: [0xffffffffa7000000(0x1000000) @ 0xffffffffa7000000]: \
        x [kernel.kallsyms]_text\n";
    check(&format!("{mapping}{text}"), "--kernel", 1);
}
