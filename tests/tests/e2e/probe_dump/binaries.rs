//! What real compilers, linkers and llvm-bolt produce.

use super::{FUNCTION, SYMBOL, column, count, fixtures};

/// `--format=llvm` in the shape of the `.probes` listings.
fn as_listing(output: &str) -> String {
    let (mut address, mut listing) = (0, String::new());
    for line in output.lines() {
        if let Some(decimal) = line.strip_prefix("Address:\t") {
            address = decimal.parse::<u64>().unwrap();
        } else if line.starts_with(" [Probe]") {
            listing += &format!("{address:x}:{line}\n");
        }
    }
    listing
}

#[test]
fn probes_equal_llvm_profgens() {
    let sandbox = fixtures();
    for binary in ["app", "aarch64", "folded", "clang14", "bolted"] {
        let ours = sandbox.run(&format!("probe-dump --format=llvm {binary}")).succeeds();
        assert_eq!(as_listing(&ours), sandbox.read(&format!("{binary}.probes")), "{binary}");
    }
}

#[test]
fn thumb_functions_start_at_even_addresses() {
    let sandbox = fixtures();
    let ours = sandbox.run("probe-dump --format=llvm thumb").succeeds();
    assert_eq!(as_listing(&ours), sandbox.read("thumb.probes"));
}

#[test]
fn compressed_sections_pipes_and_debug_files_change_nothing() {
    let sandbox = fixtures();
    let plain = sandbox.run("probe-dump app").succeeds();
    for script in [
        "probe-dump zlib",
        "probe-dump zstd",
        "gzip <app | probe-dump -",
        "probe-dump app.debug",
        "probe-dump stripped",
        "mv app.debug moved; probe-dump stripped --debug-binary=moved",
        "probe-dump -j1 app -o out; cat out",
    ] {
        assert_eq!(sandbox.run(script).succeeds(), plain, "{script}");
    }
    sandbox.run("probe-dump stripped --debug-binary=folded").fails(1, &["folded", "another build"]);
}

#[test]
fn a_big_endian_target_has_the_same_descriptors() {
    let sandbox = fixtures();
    let run = |arguments| sandbox.run(&format!("probe-dump {arguments}")).succeeds();
    assert_eq!(run("--descriptors --function=main mips"), run("--descriptors --function=main app"));
    assert_eq!(column(&run("--function=left mips"), FUNCTION), ["left"]);
    assert_eq!(count(&run("--summary mips"), "records-dropped"), 0);
}

#[test]
fn an_object_has_the_probes_of_its_functions_in_the_executable() {
    let sandbox = fixtures();
    for (object, linked) in [("main.o", "app"), ("main14.o", "clang14")] {
        for function in ["leaf", "complain", "unused", "main"] {
            let relative = |file| {
                let output =
                    sandbox.run(&format!("probe-dump --function={function} {file}")).succeeds();
                let lines = output.lines().map(|line| line[2..].split_once('\t').unwrap());
                let lines = lines
                    .map(|(hex, rest)| (u64::from_str_radix(hex, 16).unwrap(), rest.to_owned()));
                let lines: Vec<_> = lines.collect();
                lines
                    .iter()
                    .map(|(address, rest)| (address - lines[0].0, rest.clone()))
                    .collect::<Vec<_>>()
            };
            assert!(!relative(object).is_empty());
            assert_eq!(relative(object), relative(linked), "{object} {function}");
        }
    }
}

#[test]
fn each_static_of_one_name_keeps_its_own_probes() {
    let output = fixtures().run("probe-dump statics").succeeds();
    // Each `helper` lies next to the function of its own file, which was linked in reverse.
    let mut sides = column(&output, FUNCTION);
    sides.retain(|name| ["left", "middle", "right"].iter().any(|side| name.starts_with(side)));
    sides.dedup();
    assert_eq!(sides, ["right_step", "right", "middle_step", "middle", "left_step", "left"]);
}

#[test]
fn the_record_of_an_overridden_weak_function_lands_on_no_other() {
    let sandbox = fixtures();
    for binary in ["overridden", "overridden-first"] {
        let output = sandbox.run(&format!("probe-dump {binary}")).warns(&["dropped 2 probe"]);
        let probes_in = |name| output.matches(&format!("\t{name}\t{name}\t")).count();
        assert_eq!(probes_in("probes_in_weak"), 0, "{binary}");
        // Both have the same strong definition, and the weak one has a single probe.
        assert!(probes_in("probes_in_strong") > 1, "{binary}");
        assert_eq!(probes_in("probes_in_both"), probes_in("probes_in_strong"), "{binary}");
    }
}

#[test]
fn a_function_without_a_descriptor_is_shown_by_its_guid() {
    let sandbox = fixtures();
    let output = sandbox.run("probe-dump --function=main.cold.1 outlined").succeeds();
    let guid = profile_core::Guid::of(b"main.cold.1").to_string();
    assert!(column(&output, FUNCTION).contains(&&*guid), "{output}");
    let json = sandbox.run("probe-dump --format=json outlined").succeeds();
    assert!(json.contains(&format!(r#""guid":"{guid}","function":null"#)));
}

#[test]
fn records_that_block_sections_garble_are_dropped() {
    let output = fixtures().run("probe-dump split16").warns(&["split16", "dropped", "records"]);
    let symbols = column(&output, SYMBOL);
    assert!(symbols.contains(&"leaf") && !symbols.contains(&"main"), "{symbols:?}");
}

#[test]
fn a_stripped_library_has_the_probes_of_what_it_exports() {
    let output = fixtures().run("probe-dump dynsym-only").warns(&["dropped", "stripped"]);
    assert!(column(&output, SYMBOL).contains(&"shapes"));
}

#[test]
fn a_file_without_probes_gets_the_compiler_flag() {
    let sandbox = fixtures();
    let script = "echo 'int f(void) { return 0; }' >f.c; cc -c f.c; probe-dump f.o";
    sandbox.run(script).fails(1, &["f.o", "-fpseudo-probe-for-profiling"]);
    sandbox.run("rm app.debug; probe-dump stripped").fails(1, &["stripped: no pseudo probes"]);
    sandbox.run("probe-dump app.fdata").fails(1, &["app.fdata", "fdata profile, not an ELF file"]);
    sandbox.run("probe-dump missing").fails(1, &["missing", "No such file"]);
}
