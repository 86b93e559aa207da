//! What would give a wrong or empty profile is an error that names the remedy.

use super::{PROBE_FIXTURES, functions, sandbox};

#[track_caller]
fn check(script: &str, status: i32, words: &[&str]) {
    let sandbox = sandbox();
    sandbox.write("out", "earlier");
    sandbox.run(&format!("{script} -o out")).fails(status, words);
    assert_eq!(sandbox.read("out"), "earlier");
}

#[test]
fn a_pie_needs_a_mapping() {
    let script = "grep -v PERF_RECORD app.script | profgen --binary=app --ps=-";
    check(script, 1, &["no mapping of app", "--show-mmap-events"]);
    let script = "cp app renamed; profgen --binary=renamed --ps=app.script";
    check(script, 1, &["the name of renamed; it maps app"]);
    check("profgen --binary=app --kernel --ps=app.script", 1, &["no mapping of the kernel"]);
}

#[test]
fn samples_need_branch_records() {
    let script = "sed 's| 0x.*/.*/0 ||' app.script | profgen --binary=app --ps=-";
    check(script, 1, &["no branch records in 8 samples", "perf record -b", "--fdata"]);
}

#[test]
fn another_build_is_told_by_its_instructions() {
    let script = "sed 1s/0x109000/0x108fff/ app.script | profgen --binary=app --ps=-";
    check(script, 1, &["miss the instruction boundaries", "give the build"]);
}

/// There any multiple of 4 is an instruction.
#[test]
fn another_aarch64_build_is_told_by_its_branches() {
    let main = functions("aarch64", "main")[0].start;
    let sample = format!(" {main:x} {main:#x}/{:#x}/P", main + 4);
    let script = format!("echo '{sample}' | profgen --binary={PROBE_FIXTURES}/aarch64 --ps=-");
    check(&script, 1, &["100% of the branches start at no branch instruction"]);
}

#[test]
fn call_stacks_must_hold_addresses_and_not_file_offsets() {
    let script = r"sed '/0x/!s/ 109\(...\)$/ \1/' app.stacks | profgen --binary=app --ps=-";
    check(script, 1, &["call stacks do not start where the branches end", "--perfdata"]);
}

#[test]
fn the_binary_must_be_linked_and_have_symbols_and_sources() {
    let profgen = format!("profgen --fdata=app.fdata --binary={PROBE_FIXTURES}");
    check(&format!("{profgen}/main.o"), 1, &["not a linked program"]);
    check(&format!("{profgen}/dynsym-only"), 1, &["no symbol table"]);
    check(&format!("{profgen}/app.debug"), 1, &["holds no code"]);
    check(&format!("{profgen}/thumb"), 1, &["only x86-64 and AArch64"]);
    check(
        &format!("{profgen}/statics --use-dwarf-correlation"),
        1,
        &["no debug information", "-g"],
    );
}

#[test]
fn files_of_another_kind_are_named() {
    check(
        "profgen --binary=app --ps=app.fdata",
        1,
        &["app.fdata: this is", "not a perf recording"],
    );
    check("profgen --binary=app --fdata=app.script", 1, &["not a BOLT fdata profile"]);
    check("profgen --binary=app --ps=lines.flat", 1, &["sample profile"]);
    check("profgen --binary=app.script --ps=app.script", 1, &["app.script: this is"]);
    check(": >empty; profgen --binary=app --ps=empty", 1, &["empty"]);
}

#[test]
fn a_reversed_range_is_an_error() {
    let script = r"printf '1\n7c3-7a0:1\n0\n' | profgen --binary=app --up=-";
    check(script, 1, &["<stdin>:2: the range ends before it starts"]);
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    check("profgen --ps=app.script", 2, &["--binary"]);
    check("profgen --binary=app", 2, &["no input"]);
    check("profgen --binary=app --show-disassembly-only", 2, &["not implemented", "llvm-objdump"]);
    for option in ["sort-profiled-scc-member", "profile-symbol-list-cutoff"] {
        check(&format!("profgen -{option}=0"), 2, &[&format!("--{option} is not implemented")]);
    }
    check("profgen --binary=app --show-mmap-events=0 --show-source-locations", 2, &["no input"]);
}

#[test]
fn a_dump_of_other_text_is_an_error() {
    let script = r"printf 'add a face\nwhat?\n' | profgen --dump-samples --ps=-";
    check(script, 1, &["<stdin>:2: no branch records: cannot read 'what?'"]);
    let script = "{ cat app.script; echo 'what?'; } | profgen --dump-samples --ps=- -o out";
    sandbox().run(script).warns(&["cannot read 'what?'"]);
}

#[test]
fn a_malformed_line_gets_a_warning_with_its_number() {
    let script = "sed '5s|/0x|/0xZ|3' app.script >bad; profgen --binary=app --ps=bad -o out";
    sandbox().run(script).warns(&["bad:5: cannot read", "1 such line"]);
}

#[test]
fn one_input_of_another_build_is_found_among_many() {
    let script = "sed 1s/0x109000/0x108fff/ app.script >other; \
        profgen --binary=app --ps other $(yes app.script | head -200)";
    check(script, 1, &["other: ", "miss the instruction boundaries"]);
    let script = r"printf '1\n770-77b:1000\n0\n' >right; printf '1\n7a1-7a1:1\n0\n' >other; \
        profgen --binary=app --up right other";
    check(script, 1, &["other: 100% of the addresses miss"]);
}

#[test]
fn a_stream_with_and_without_call_stacks_is_pointed_out() {
    let script = "cat app.script app.stacks | profgen --binary=app --ps - -o out";
    sandbox().run(script).warns(&["have no call stack", "--ignore-stack-samples"]);
}

#[test]
fn only_recordings_have_processes() {
    sandbox().run("profgen --binary=app --fdata=app.fdata --pid=5 -o out").warns(&["--pid"]);
}

#[test]
fn inputs_with_and_without_call_stacks_add_up_only_to_a_flat_profile() {
    let counts = "for kind in script stacks; do \
        profgen --binary=app --ps=app.$kind --skip-symbolization -o $kind.counts; done";
    for inputs in
        ["--ps app.stacks app.script", "--ps app.stacks --fdata app.fdata", "--up *.counts"]
    {
        let script = format!("{counts}; profgen --binary=app {inputs}");
        check(&script, 1, &["has no call stacks, but", "--ignore-stack-samples"]);
        let text = sandbox().run(&format!("{script} --ignore-stack-samples --text")).succeeds();
        assert!(text.starts_with("work:"), "{text}");
    }
}

#[test]
fn carriage_returns_alone_are_named() {
    let words = ["lines end in a carriage return alone"];
    check(r"tr '\n' '\r' <app.script | profgen --binary=app --ps=-", 1, &words);
    check(r"tr '\n' '\r' <app.script | profgen --dump-samples --ps=-", 1, &words);
    check(r"printf '1\r770-77b:1\r0\r' | profgen --binary=app --up=-", 1, &words);
}

#[test]
fn empty_inputs_of_one_kind_leave_those_of_another() {
    for inputs in
        ["--ps=none --fdata=app.fdata", "--ps=app.script --fdata=none", "--ps=app.script --up=none"]
    {
        let script = format!(": >none; profgen --binary=app {inputs} -o out");
        sandbox().run(&script).warns(&["skipped 1 empty input: none"]);
    }
    check(": >none; profgen --binary=app --ps=none", 1, &["no usable input: all are empty (none)"]);
}

#[test]
fn saturated_counts_get_a_warning() {
    let script =
        r"printf '1\n770-77b:18446744073709551615\n0\n' | profgen --binary=app --up=- -o out";
    sandbox().run(script).warns(&["counter overflow"]);
}
