//! ELF files as LISTs.

use harness::Sandbox;

use super::{check, sandbox};

/// Symbols that DWARF has under another name.
const ALIASES: &[&str] = &["_ZN6SquareC1Ei", "leaf_alias"];

/// A sandbox in which `cc` has built `app` from two files, with `flags`.
fn built_with(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("a.c", "int other(void);\nint main(void) { return other(); }\n"),
        ("b.c", "static int local(void) { return 0; }\nint other(void) { return local(); }\n"),
    ]);
    sandbox.run(&format!("cc {flags} -c a.c b.c; cc {flags} a.o b.o -o app")).succeeds();
    sandbox
}

const BUILT: &[&str] = &["local", "main", "other"];

#[test]
fn dwarf_is_the_default_where_there_is_any() {
    let sandbox = sandbox();
    let script = "profsym list --from dwarf app >dwarf; profsym list --from symtab app >symtab
        profsym list app | cmp - dwarf; profsym list zlib | cmp - symtab
        profsym subtract dwarf symtab; profsym subtract symtab dwarf; wc -l <symtab";
    check(&sandbox, script, &[ALIASES, &["20"]].concat());
    sandbox.run("profsym list --from dwarf zlib").fails(1, &["zlib:", "no DWARF", "symtab"]);
}

#[test]
fn every_class_and_byte_order_gives_the_same_symbols() {
    let script = "profsym list --from symtab app >expected
        for file in aarch64 thumb mips; do profsym list $file | cmp - expected; done
        gzip <mips | profsym list - | cmp - expected";
    check(&sandbox(), script, &[]);
}

#[test]
fn a_stripped_file_gives_its_debug_files_functions_or_its_exports() {
    let sandbox = sandbox();
    let script = "profsym list app >expected
        profsym list stripped | cmp - expected
        profsym list app.debug | cmp - expected
        mv app.debug moved; profsym list --debug-binary moved stripped | cmp - expected
        profsym list dynsym-only | profsym subtract - expected";
    check(&sandbox, script, ALIASES);
    assert_eq!(sandbox.run("profsym list stripped").warns(&["stripped", "--debug-binary"]), "");
    sandbox.run("profsym list --debug-binary mips stripped").fails(1, &["another build"]);
}

#[test]
fn probes_add_the_functions_that_exist_only_inlined() {
    let sandbox = sandbox();
    for file in ["app", "zlib", "zstd", "mips"] {
        let script = format!(
            "profsym list --from probes {file} >all; profsym subtract {file} all
            profsym subtract all {file} | grep -o '^_ZL5[a-z]*'"
        );
        check(&sandbox, &script, &["_ZL5inneri", "_ZL5outeri"]);
    }
    built_with("").run("profsym list --from probes app").fails(1, &["app:", "probe"]);
}

#[test]
fn every_form_of_dwarf_gives_the_same_functions() {
    for flags in ["-gdwarf-2", "-gdwarf-5", "-g -gz", "-gdwarf-4 -gsplit-dwarf", "-g -gsplit-dwarf"]
    {
        check(&built_with(flags), "profsym list app", BUILT);
    }
    check(&built_with("-g"), "profsym list a.o b.o", BUILT);
}

#[test]
fn split_dwarf_is_found_after_a_move_and_never_passed_over() {
    let sandbox = built_with("-g -gsplit-dwarf");
    check(&sandbox, "mkdir moved; mv app *.dwo moved; profsym list moved/app", BUILT);
    let stale = "cp moved/a.dwo moved/b.dwo; profsym list moved/app";
    sandbox.run(stale).fails(1, &["b.dwo", "another build"]);
    sandbox.run("rm moved/b.dwo; profsym list moved/app").fails(1, &["b.dwo", "missing"]);
}

#[test]
fn dwarf_that_covers_little_gets_a_warning() {
    let sandbox = built_with("-g");
    sandbox.write("c.c", (0..30).map(|n| format!("void f{n}(void) {{}}\n")).collect::<String>());
    let listed = sandbox.run("cc a.o b.o c.c -o app; profsym list app");
    assert!(listed.warns(&["only 3 of", "--from symtab"]).lines().eq(BUILT.iter().copied()));
}

#[test]
fn exports_that_cover_little_get_a_warning() {
    let source = r#"void api(void) {} __asm__(".text\n.fill 40000");"#;
    let sandbox = Sandbox::with(&[("a.c", source)]);
    let listed = sandbox.run("cc -shared -fPIC -s a.c -o lib; profsym list lib");
    assert!(listed.warns(&["lib: it is stripped", "under half"]).lines().any(|name| name == "api"));
    check(&sandbox, "profsym contains --from symtab lib api", &[]);
}

#[test]
fn a_link_to_shared_dwarf_is_no_dwarf() {
    let source = r#"void f(void) {} __asm__(".section .gnu_debugaltlink\n.asciz \"gone\"\n.fill 20\n.text");"#;
    let script = "cc -shared -fPIC a.c -o lib; profsym list --from dwarf lib";
    Sandbox::with(&[("a.c", source)]).run(script).fails(1, &["lib: it has no DWARF"]);
}

#[test]
fn dwarf_without_functions_or_their_linkage_names_gets_a_warning() {
    let sandbox = built_with("-g");
    sandbox.write("data.c", "int data = 1;\n");
    let script = "cc -g -c data.c; cc a.c b.c data.o -o app; profsym list app";
    assert_eq!(sandbox.run(script).warns(&["only 0 of", "--from symtab"]), "");

    let script = r#"cc -g -S b.c; sed '/"/!s/other/_Z5otherv/g; /"/!s/\([^.]\|^\)local/\1_ZL5localv/g' b.s >c.s
        cc -shared c.s -o lib; profsym list lib"#;
    sandbox.run(script).warns(&["no linkage name for 2 of 2", "--from symtab"]);
}
