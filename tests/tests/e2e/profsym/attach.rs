//! `attach` and `strip`.

use std::fs;

use harness::Sandbox;

use super::{COLD, LEAF, MAIN, PROFILE, check, sandbox};

const SYMBOL_LIST: u64 = 3;

/// The type, flags and bytes of each section of an extensible binary profile.
fn sections(sandbox: &Sandbox, name: &str) -> Vec<(u64, u64, Vec<u8>)> {
    let file = fs::read(sandbox.path(name)).unwrap();
    let words: Vec<_> =
        file[10..].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let rows = words[1..].as_chunks().0.iter().take(words[0] as usize);
    let bytes = |offset: u64, size: u64| file[offset as usize..][..size as usize].to_vec();
    rows.map(|&[kind, flags, offset, size]| (kind, flags, bytes(offset, size))).collect()
}

#[test]
fn only_the_list_changes_and_strip_undoes_attach() {
    let sandbox = sandbox();
    for format in ["", "--compress-all-sections", "--use-md5", "--split-layout"] {
        for form in ["", "--md5"] {
            let script = format!(
                "sampleprof merge --extbinary {format} app.txt -o in
                profsym attach {form} in names -o out
                profsym strip out -o bare
                profsym resolve --names names out"
            );
            check(&sandbox, &script, &["cold", "leaf", "main"]);
            let [before, attached, bare] = ["in", "out", "bare"].map(|name| {
                let mut sections = sections(&sandbox, name);
                sections.retain(|&(kind, ..)| kind != SYMBOL_LIST);
                sections
            });
            assert!(before == attached && before == bare, "{script}");
            sandbox.run("profsym list bare").fails(1, &["no symbol list"]);
            assert_eq!(
                sandbox.run("sampleprof merge --text bare").succeeds(),
                sandbox.run("sampleprof merge --text in").succeeds()
            );
        }
    }
}

#[test]
fn an_md5_list_is_flagged_and_in_eytzinger_order() {
    let sandbox = sandbox();
    sandbox.run("profsym attach --md5 app.afdo names -o out").succeeds();
    let slots = [COLD, LEAF, MAIN].map(|guid| u64::from_str_radix(&guid[2..], 16).unwrap());
    let expected = (SYMBOL_LIST, 1 << 32, slots.map(u64::to_le_bytes).concat());
    assert!(sections(&sandbox, "out").contains(&expected));
}

#[test]
fn attach_adds_unless_told_to_replace() {
    let sandbox = sandbox();
    let attach = |name: &str, options: &str, expected: &[&str]| {
        let script = format!("echo {name} | profsym attach {options} app.afdo - -o app.afdo");
        check(&sandbox, &format!("{script}; profsym list app.afdo"), expected);
    };
    attach("main", "", &["main"]);
    attach("leaf", "", &["leaf", "main"]);
    attach("cold", "--md5", &[LEAF, COLD, MAIN]);
    attach("main", "--md5-prof-sym-list --replace", &[MAIN]);
    attach("leaf", "", &[LEAF, MAIN]);
    attach("cold", "--replace", &["cold"]);
}

#[test]
fn a_guid_goes_into_a_list_of_strings_only_with_its_name() {
    let sandbox = sandbox();
    sandbox.write("guid", MAIN);
    sandbox.run("profsym attach app.afdo guid -o out").fails(1, &[MAIN, "resolve", "--md5"]);
    assert!(!sandbox.path("out").exists());
    check(
        &sandbox,
        "profsym attach app.afdo guid names | profsym list -",
        &["cold", "leaf", "main"],
    );
}

#[test]
fn other_formats_become_extensible_binary_and_have_nothing_to_strip() {
    let sandbox = sandbox();
    let script = "profsym attach app.afdo names -o expected
        profsym attach - names <app.txt | cmp - expected
        sampleprof merge --binary app.txt | profsym attach - names | cmp - expected
        profsym strip app.txt";
    assert_eq!(sandbox.run(script).succeeds(), PROFILE);
}

#[test]
fn a_damaged_profile_is_not_rewritten() {
    let sandbox = sandbox();
    sandbox.run("head -c 300 app.afdo >cut; printf 'main:1:1\\n 1:\\n' >cut.txt").succeeds();
    for (profile, place) in [("cut", "cut:"), ("cut.txt", "cut.txt:2:"), ("app", "ELF")] {
        sandbox.run(&format!("profsym attach {profile} names -o out")).fails(1, &[place]);
        sandbox.run(&format!("profsym strip {profile} -o out")).fails(1, &[place]);
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_binarys_functions_go_through_an_md5_list_and_back() {
    let sandbox = sandbox();
    let script = "profsym list app | profsym attach --md5 app.afdo - -o out.afdo
        profsym list app >expected
        profsym list out.afdo | profsym resolve --names app | cmp - expected
        profsym list out.afdo | profsym resolve --names app | c++filt | grep twin";
    check(&sandbox, script, &["int twin<1>(int)", "int twin<2>(int)"]);
}

#[test]
fn nothing_after_the_end_of_a_profile_is_lost_in_silence() {
    let sandbox = sandbox();
    sandbox.run("profsym attach app.afdo names -o one; cat one one >two").succeeds();
    for command in ["list two", "attach two names", "strip two"] {
        sandbox.run(&format!("profsym {command}")).fails(1, &["two: offset", "second profile"]);
    }
    let script = "echo signature >>one; profsym strip one | cmp - app.afdo";
    sandbox.run(script).warns(&["one: dropped the bytes after the end"]);
}

#[test]
fn leaving_gccs_format_gets_a_warning() {
    let script = "sampleprof merge --gcc app.txt -o gcc.afdo; profsym attach gcc.afdo names -o out";
    sandbox().run(script).warns(&["gcc.afdo:", "GCC cannot read"]);
}
