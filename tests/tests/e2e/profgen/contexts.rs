//! Context-sensitive profiles.

use super::recording::{Event, TRACED, process, script};
use super::{ALL_CONTEXTS, sandbox, stat};

#[test]
fn each_stage_gives_llvms_text() {
    let sandbox = sandbox();
    let merged = "--csspgo-preinliner=0 --gen-cs-nested-profile=0";
    for name in ["lines", "probes"] {
        for (stage, options) in [("contexts", ALL_CONTEXTS), ("merged", merged), ("nested", "")] {
            let script = format!("profgen --binary={name} --ps={name}.stacks.gz --text {options}");
            assert_eq!(sandbox.run(&script).succeeds(), sandbox.read(&format!("{name}.{stage}")));
        }
    }
}

#[test]
fn unsymbolized_contexts_read_back() {
    let sandbox = sandbox();
    let through_text = |name: &str, options: &str| {
        let script = format!(
            "profgen --binary={name} --ps={name}.stacks.gz --skip-symbolization |
             profgen --binary={name} --up=- --text {options}"
        );
        sandbox.run(&script).succeeds()
    };
    assert_eq!(through_text("probes", ""), sandbox.read("probes.nested"));
    // Contexts of names do not say what was inlined.
    let expected = sandbox.read("lines.contexts").replace(" !Attributes: 1\n", "");
    assert_eq!(through_text("lines", ALL_CONTEXTS), expected);
}

#[test]
fn a_profile_of_all_contexts_can_be_pre_inlined_later() {
    let sandbox = sandbox();
    let script = "profgen --binary=probes --llvm-sample-profile=probes.contexts --text";
    assert_eq!(sandbox.run(script).succeeds(), sandbox.read("probes.nested"));
}

#[test]
fn a_profile_must_be_the_binarys_where_that_gives_sizes_or_symbols() {
    let sandbox = sandbox();
    let run = |binary: &str, profile: &str, options: &str| {
        sandbox.run(&format!(
            "profgen --binary={binary} --llvm-sample-profile={profile} {options} -o out"
        ))
    };
    let foreign = ["of the profile's samples are in functions that it lacks", "give the binary"];
    run("app", "lines.contexts", "").fails(1, &foreign);
    run("app", "lines.flat", "--populate-profile-symbol-list").fails(1, &foreign);
    sandbox.write("stale", sandbox.read("probes.contexts").replace("Checksum: ", "Checksum: 1"));
    run("probes", "stale", "").fails(1, &foreign);
    run("probes", "lines.contexts", "")
        .fails(1, &["counts DWARF lines", "--use-dwarf-correlation"]);
    run("lines", "probes.contexts", "").fails(1, &["counts pseudo probes"]);

    run("lines", "lines.contexts", "").succeeds();
    sandbox.run("sampleprof merge --use-md5 lines.flat -o hashed").succeeds();
    run("lines", "hashed", "--populate-profile-symbol-list").succeeds();
    run("app", "lines.flat", "--trim-cold-profile").succeeds();
}

#[test]
fn the_pre_inliner_refuses_to_drop_vtable_counts() {
    let script = r"printf '[main]:5:1\n 1: 5\n 1: vtables _ZTV1A:5\n' |
        profgen --binary=lines --llvm-sample-profile=- -o out";
    sandbox().run(script).fails(1, &["vtable counts"]);
}

#[test]
fn a_text_profile_can_be_marked_flow_sensitive() {
    let sandbox = sandbox();
    let script = "profgen --binary=lines --llvm-sample-profile=lines.flat --profile-isfs -o ours
        sampleprof merge --profile-isfs lines.flat -o theirs; cmp ours theirs";
    sandbox.run(script).succeeds();
}

#[test]
fn tail_calls_get_their_frames_back_if_there_is_one_way() {
    let sandbox = sandbox();
    let contexts = |options: &str| {
        let script = format!(
            "profgen --binary=probes --ps=probes.stacks.gz --text {ALL_CONTEXTS} {options} |
             sed -n 's/:[0-9]*//gp' | grep ' churn]'"
        );
        sandbox.run(&script).succeeds()
    };
    assert!(contexts("").contains("run_calls @ first @ second @ churn]"));
    assert!(!contexts("--infer-missing-frames=0").contains("second"));
    assert!(!contexts("--max-search-depth=1").contains("first"));
}

#[test]
fn recursion_is_compressed_and_depth_is_limited() {
    let sandbox = sandbox();
    let deepest = |options: &str| {
        let script = format!(
            "profgen --binary=probes --ps=probes.stacks.gz --text {ALL_CONTEXTS} {options}"
        );
        let text = sandbox.run(&script).succeeds();
        text.lines().map(|line| line.matches(" @ ").count()).max().unwrap()
    };
    assert!(deepest("--compress-recursion=0") > deepest("--compress-recursion=1"));
    assert!(deepest("--compress-recursion=1") > deepest(""));
    assert_eq!(deepest("--csprof-max-context-depth=2"), 2);
}

#[test]
fn a_context_of_any_depth_can_be_read_back() {
    let sandbox = sandbox();
    let mut events = process(1, TRACED.start);
    let depth = |event: &&mut Event| match event {
        Event::Sample { sample, .. } => {
            sample.stack.iter().take_while(|it| TRACED.contains(it)).count()
        }
        _ => 0,
    };
    let Some(Event::Sample { sample, .. }) = events.iter_mut().max_by_key(depth) else { panic!() };
    sample.stack.splice(2..2, vec![sample.stack[2]; 20_000]);
    sandbox.write("deep", script(&events, false));
    let script = format!(
        "profgen --binary=probes --ps=deep --compress-recursion=0 {ALL_CONTEXTS} | sampleprof merge --text -"
    );
    let text = sandbox.run(&script).succeeds();
    assert_eq!(text.lines().map(|line| line.matches(" @ ").count()).max(), Some(9_999));
}

#[test]
fn a_context_of_names_is_cut_to_that_depth_too() {
    let sandbox = sandbox();
    sandbox.write("deep", format!("[{}work]\n1\n7a0-7c8:2\n0\n", "main:1 @ ".repeat(20_000)));
    let text = sandbox.run("profgen --binary=app --up=deep --skip-symbolization").succeeds();
    assert_eq!(text.matches(" @ ").count(), 9_999);
}

/// llvm-profgen drops all that is counted under such a frame.
#[test]
fn a_caller_without_dwarf_only_shortens_the_context() {
    let sandbox = sandbox();
    let script = r"grep -B1 '^ 0x' app.stacks | tail -2 | head -1 | tr -d ' \t'";
    let in_start = sandbox.run(script).succeeds();
    let is_in_libc = |line: &&str| line.starts_with('\t') && line.trim().len() > 6;
    let stacks = sandbox.read("app.stacks");
    assert!(TRACED.contains(&u64::from_str_radix(in_start.trim(), 16).unwrap()));
    let as_if_static: Vec<_> = stacks.lines().filter(|line| !is_in_libc(line)).collect();
    sandbox.write("static.stacks", as_if_static.join("\n"));
    let hottest = |name: &str| {
        let script = format!("profgen --binary=app --ps={name} --text {ALL_CONTEXTS}");
        sandbox.run(&script).succeeds().lines().next().unwrap().to_owned()
    };
    assert!(hottest("app.stacks").starts_with("[main:3 @ work]:"));
    assert_eq!(hottest("static.stacks"), hottest("app.stacks"));
}

#[test]
fn damaged_stacks_and_gaps_are_counted() {
    let sandbox = sandbox();
    let figures = |damage: fn(&mut Vec<u64>, &mut Vec<[u64; 2]>)| {
        let mut events = process(1, TRACED.start);
        for event in &mut events {
            if let Event::Sample { sample, .. } = event
                && sample.stack.len() > 3
                && sample.stack[..3].iter().all(|frame| TRACED.contains(frame))
            {
                damage(&mut sample.stack, &mut sample.branches);
            }
        }
        sandbox.write("script", script(&events, false));
        ["follows no call", "frames missing from call stacks", "gap in the branch records"]
            .map(|what| stat(&sandbox, "--binary=probes --ps=script", what))
    };
    let [cut, missing, gaps] = figures(|_, _| {});
    assert_eq!(cut, 0);
    assert!(figures(|stack, branches| stack[2] = branches[0][0])[0] > 10);
    assert!(figures(|stack, _| drop(stack.drain(1..3)))[1] > missing);
    assert!(figures(|_, branches| drop(branches.drain(4..7)))[2] > gaps);
}
