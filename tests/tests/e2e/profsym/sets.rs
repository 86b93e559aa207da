//! Text in, text or a status out.

use harness::Sandbox;

use super::{COLD, LEAF, MAIN, check, sandbox};

#[test]
fn a_name_equals_its_guid_and_keeps_its_spelling() {
    let (a, b) = (format!("main\n{LEAF}\n{COLD}\nZ\n"), format!("leaf\n{MAIN}\nnew\n"));
    let sandbox = Sandbox::with(&[("a", &a), ("b", &b)]);
    check(&sandbox, "profsym union a b", &[COLD, "Z", "leaf", "main", "new"]);
    check(&sandbox, "profsym union b - <a", &[COLD, "Z", "leaf", "main", "new"]);
    check(&sandbox, "profsym intersect a b", &["leaf", "main"]);
    check(&sandbox, "echo leaf | profsym intersect a b -", &["leaf"]);
    check(&sandbox, "profsym subtract a", &[LEAF, COLD, "Z", "main"]);
    check(&sandbox, "profsym subtract a b", &[COLD, "Z"]);
    check(&sandbox, "echo cold | profsym subtract a b -", &["Z"]);
}

#[test]
fn resolve_undoes_hash_and_keeps_unknown_guids() {
    let sandbox = sandbox();
    check(&sandbox, "profsym hash names", &[LEAF, COLD, MAIN]);
    check(&sandbox, "profsym hash <names | profsym hash", &[LEAF, COLD, MAIN]);
    check(&sandbox, "profsym hash names | profsym resolve --names app", &[COLD, "leaf", "main"]);
    let two =
        "profsym hash names -o guids; echo cold | profsym resolve --names app --names - guids";
    check(&sandbox, two, &["cold", "leaf", "main"]);
}

#[test]
fn an_empty_list_is_the_empty_set() {
    let sandbox = Sandbox::with(&[("empty", ""), ("a", "f\n")]);
    check(&sandbox, "profsym list empty; profsym hash; profsym intersect a empty", &[]);
    check(&sandbox, "profsym subtract a -; profsym union empty a", &["f", "f"]);
    check(&sandbox, "profsym contains a; profsym contains empty f || echo $?", &["1"]);
}

#[test]
fn more_lists_than_open_files_add_up() {
    let script = "for n in $(seq 200); do seq -f f%g $n 7 300 >list$n; done
        sort -u list* >expected; ulimit -n 100
        profsym union list* | cmp - expected; wc -l <expected
        mkdir all; mv list* all; profsym union all | cmp - expected";
    check(&Sandbox::with(&[]), script, &["300"]);
}

#[test]
fn a_list_is_read_as_people_save_it() {
    let sandbox = Sandbox::with(&[("a", "\u{feff}# mine\r\n\r\n b \r\na\\x1b\r\nb")]);
    check(&sandbox, "profsym list a", &[r"a\x1b", "b"]);
    check(&sandbox, "gzip <a | profsym list -", &[r"a\x1b", "b"]);
    check(&sandbox, "profsym list a -o a; cat a", &[r"a\x1b", "b"]);
}

#[test]
fn what_is_no_list_is_refused_and_the_output_survives() {
    let sandbox = sandbox();
    sandbox.write("bad", "f\n0xg\n");
    sandbox.write("nm", "                 U puts\n0000000000401136 T main\n");
    sandbox.write("table", "# count\tname\n\t f\t\n12\tmain\n");
    sandbox.write("libc++.so", "INPUT(libc++.so.1 -lc++abi)\n");
    sandbox.write("utf16", b"\xff\xfef\0\n\0");
    for (list, words) in [
        ("bad", &["bad:2:", "'0xg'"]),
        ("nm", &["nm:", "output of nm"]),
        ("- <bad", &["<stdin>:2:", "'0xg'"]),
        ("table", &["table:3:", "a tab"]),
        ("libc++.so", &["libc++.so:", "linker script"]),
        ("utf16", &["utf16:", "UTF-16"]),
        ("missing", &["missing:", "No such file"]),
        ("app.afdo", &["app.afdo:", "--profiled"]),
        ("app.txt", &["app.txt:", "--profiled"]),
        ("app.fdata", &["app.fdata:", "--profiled"]),
        ("app.yaml", &["app.yaml:", "--profiled"]),
    ] {
        sandbox.run(&format!("profsym union names {list} -o names")).fails(1, words);
        sandbox.run(&format!("profsym contains {list} main")).fails(2, words);
    }
    assert_eq!(sandbox.read("names"), "main\nleaf\ncold\n");
    sandbox.run("profsym subtract - -").fails(2, &["only once"]);
    sandbox.run("profsym contains -").fails(2, &["only once"]);
    sandbox.run("profsym contains --time-trace=no/trace names main").fails(2, &["no/trace"]);
}

#[test]
fn contains_exits_as_grep_does_on_every_kind_of_list() {
    let sandbox = sandbox();
    let prepare = "profsym hash names -o guids
        profsym attach app.afdo names -o strings.afdo
        profsym attach --md5 app.afdo names -o md5.afdo";
    sandbox.run(prepare).succeeds();
    for list in ["names", "guids", "strings.afdo", "md5.afdo", "app"] {
        let script = format!(
            "profsym contains {list} main {LEAF}
            profsym contains {list} main new || echo $?
            echo leaf | profsym contains {list}
            echo new | profsym contains {list} || echo $?
            echo leaf | profsym contains {list} - main
            echo new | profsym contains {list} - main || echo $?
            echo leaf | profsym contains {list} - new || echo $?
            profsym contains {list} 'main\nleaf'"
        );
        check(&sandbox, &script, &["1"; 4]);
        sandbox.run(&format!("profsym contains {list} ''")).fails(2, &["not a name"]);
    }
}

#[test]
fn large_lists_equal_sort_and_comm_on_any_number_of_threads() {
    let names = |step: u64| -> String {
        let name = |n| format!("_ZN4llvm{}{}Ev\n", "6detail".repeat(n as usize % 3), n % 50_021);
        (0..30_000).map(|n| name(n * step)).collect()
    };
    let script = "sort -u a >a.sorted; sort -u b >b.sorted
        for j in 1 3; do
            profsym union -j$j a b >out; sort -u a b | cmp - out
            cat a a.sorted b.sorted a.sorted b | profsym list -j$j - | cmp - out
            profsym intersect -j$j a b >out; comm -12 a.sorted b.sorted | cmp - out
            profsym hash -j$j b | profsym subtract -j$j a - >out; comm -23 a.sorted b.sorted | cmp - out
        done
        profsym list a | head -n 1";
    let sandbox = Sandbox::with(&[("a", &names(7919)), ("b", &names(104_729))]);
    let first = sandbox.run(script).succeeds();
    assert_eq!(first.lines().next(), sandbox.read("a.sorted").lines().next());
}
