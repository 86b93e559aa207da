//! The options that select functions and addresses.

use super::{SYMBOL, column, count, fixtures};

#[track_caller]
fn check_symbols(script: &str, expected: &[&str]) {
    let output = fixtures().run(script).succeeds();
    let mut symbols = column(&output, SYMBOL);
    symbols.sort_unstable();
    assert_eq!(symbols, expected);
}

#[test]
fn a_name_selects_every_symbol_that_holds_its_code() {
    let coroutine = ["_Z8count_upRii", "_Z8count_upRii.destroy", "_Z8count_upRii.resume"];
    check_symbols("probe-dump --function=_Z8count_upRii app", &coroutine);
    check_symbols("probe-dump --function=_Z8count_upRii.resume app", &coroutine[2..]);
    check_symbols("probe-dump --function=leaf_alias --function left app", &["leaf", "left"]);
    check_symbols("probe-dump --function=main bolted", &["main", "main.cold.0"]);
    check_symbols("probe-dump --function=0xdb956436e78dd5fa app", &["main"]);
}

#[test]
fn a_name_selects_the_symbol_that_thin_lto_renamed() {
    let script = "name=$(probe-dump --descriptors folded | cut -f3 | grep left_helper)
                  probe-dump --function=$name folded";
    assert!(column(&fixtures().run(script).succeeds(), SYMBOL)[0].contains(".llvm."));
}

#[test]
fn a_function_comes_with_its_orphans() {
    let sandbox = fixtures();
    let summary =
        sandbox.run("probe-dump --summary --function=_Z8count_upRii.resume app").succeeds();
    assert!(count(&summary, "records-decoded") > count(&summary, "functions"), "{summary}");
    let all = sandbox.run("probe-dump --summary app").succeeds();
    let seen = count(&summary, "records-decoded") + count(&summary, "records-skipped");
    assert_eq!(seen, count(&all, "records-decoded"));
}

#[test]
fn a_profile_selects_what_profsym_lists() {
    let sandbox = fixtures();
    sandbox.write("two.fdata", "1 main 10 1 leaf 0 0 3\n1 leaf 0 1 strlen@PLT 0 0 1\n");
    sandbox.write("two.txt", "main:9:1\n 1: 4 leaf:4\n");
    sandbox.run("sampleprof merge --extbinary --use-md5 two.txt -o two.md5").succeeds();
    for profile in ["app.fdata", "app.yaml", "two.fdata", "two.txt", "two.md5"] {
        let direct = sandbox.run(&format!("probe-dump --profile={profile} app")).succeeds();
        let piped =
            format!("profsym list --profiled {profile} | probe-dump --functions-from=- app");
        assert_eq!(sandbox.run(&piped).succeeds(), direct);
        match profile.starts_with("two") {
            true => assert_eq!(column(&direct, SYMBOL), ["leaf", "main"]),
            false => assert!(direct.contains("\t_ZL8dispatchi.__uniq."), "{profile}"),
        }
    }
}

#[test]
fn lists_may_be_untidy_or_empty() {
    let list = r"printf '\357\273\277main \r\n\r\n# hot\nstrlen\nleaf' | probe-dump --functions-from=- app";
    check_symbols(list, &["leaf", "main"]);
    check_symbols("probe-dump --functions-from=/dev/null app", &[]);
}

#[test]
fn mistakes_are_pointed_out() {
    let sandbox = fixtures();
    sandbox.run("probe-dump --function=left_step app").fails(1, &["app", "left_step", "inlined"]);
    sandbox.run("echo other | probe-dump --functions-from=- app").warns(&["none of the functions"]);
    sandbox.run("probe-dump --functions-from=app.fdata app").fails(1, &["app.fdata", "--profile"]);
    sandbox.run("probe-dump --profile=- --functions-from=- app").fails(2, &["only once"]);
    sandbox.run("probe-dump --address=main app").fails(2, &["hex address"]);
    sandbox.run("probe-dump --address=20-10 app").fails(2, &["empty"]);
}
