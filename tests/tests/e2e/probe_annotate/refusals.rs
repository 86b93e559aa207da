//! Profiles that do not belong to the binary, whole or in part.

use bolt_profile::yaml::{self, Profile};
use elf_image::Image;
use harness::seeded;
use probe_attach::Matched;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{fixtures, functions};
use crate::probe_dump::encode::Elf;

const NO_BUILD_ID: &str = "s/binary-build-id:.*/binary-build-id: <unknown>/";

#[test]
fn another_build_is_refused_and_the_output_is_kept() {
    let sandbox = fixtures();
    let run = sandbox.run("echo old >out; probe-annotate folded app.yaml -o out");
    run.fails(1, &["folded: the profile is of another build", "build id"]);
    assert_eq!(sandbox.read("out"), "old\n");
    sandbox.run("probe-annotate bolted app.yaml").fails(1, &["another build"]);
    sandbox.run("probe-annotate bolted bolted.yaml").fails(1, &["bolted", "original binary"]);
    // Without address translation, this would be a profile of the optimized code.
    let untranslated = r"sed 's/\(insns: *\)0/\11/' bolted.yaml | probe-annotate app -";
    sandbox.run(untranslated).fails(1, &["another build"]);
}

#[test]
fn without_a_build_id_the_code_must_fit() {
    let sandbox = fixtures();
    sandbox.run(&format!("sed '{NO_BUILD_ID}' app.yaml >anonymous")).succeeds();
    let ours = sandbox.run("probe-annotate app anonymous").succeeds();
    assert_eq!(functions(&ours), functions(&sandbox.read("app.probes.yaml")));
    for other in ["folded", "clang14", "aarch64"] {
        let run = sandbox.run(&format!("probe-annotate {other} anonymous"));
        run.fails(1, &[other, "no build id", "another build"]);
    }
}

#[test]
fn a_function_that_cannot_be_annotated_keeps_what_it_has() {
    let sandbox = fixtures();
    for (edit, words) in [
        ("s/name: *main$/name: gone/", ["annotate gone", "no such symbol"]),
        ("/name: *main$/,/inline_tree/s/insns: */&1/", ["annotate main", "do not fit"]),
        ("/name: *main$/,/inline_tree/{/^        hash/d}", ["annotate main", "no hash"]),
    ] {
        sandbox.run(&format!("sed '{edit}' app.probes.yaml >edited")).succeeds();
        let output = sandbox.run("probe-annotate app edited | tee once").warns(&words);
        assert_eq!(functions(&output), functions(&sandbox.read("edited")));
        assert_eq!(sandbox.run("probe-annotate app once").warns(&words), output);
    }
}

#[test]
fn imported_functions_need_no_symbol() {
    fixtures()
        .run("sed 's/name: *main$/name: puts@PLT/' app.yaml | probe-annotate app -")
        .succeeds();
}

#[test]
fn files_of_the_wrong_kind_are_explained() {
    let sandbox = fixtures();
    for (script, words) in [
        ("probe-annotate app app.fdata", ["app.fdata", "llvm-bolt -w"]),
        ("probe-annotate app.yaml app", ["app.yaml", "not an ELF file"]),
        ("probe-annotate app app", ["app", "not a BOLT YAML profile"]),
        ("probe-annotate app /dev/null", ["/dev/null", "empty"]),
        ("probe-annotate main.o app.yaml", ["main.o", "no executable"]),
        ("probe-annotate thumb app.yaml", ["thumb", "x86-64 and AArch64"]),
        ("probe-annotate app.debug app.yaml", ["app.debug", "no code"]),
        ("sed '/^        hash/d' app.yaml | probe-annotate app -", ["no block hashes", "19"]),
        ("head -n 14 app.yaml | probe-annotate app -", ["<stdin>:", "cut short"]),
        (
            "rm app.debug; probe-annotate stripped app.yaml",
            ["stripped", "-fpseudo-probe-for-profiling"],
        ),
    ] {
        sandbox.run(script).fails(1, &words);
    }
    sandbox.run("probe-annotate - -").fails(2, &["only once"]);
}

#[test]
fn a_cut_probe_section_is_reported_with_its_offset() {
    let (sandbox, app) = (fixtures(), Elf::fixture("app"));
    for name in [".pseudo_probe", ".pseudo_probe_desc"] {
        let section = app.section(name);
        sandbox.write("cut", app.with_section(name, &section[..section.len() - 1]).0);
        sandbox.run("probe-annotate cut app.yaml").fails(1, &[&format!("cut: {name}: offset ")]);
    }
}

fn annotate(image: &Image<'_>, profile: Profile) -> Result<Profile, probe_attach::Error> {
    Ok(Matched::new(image, profile)?.decode()?.attach()?.finish()?.profile)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_blocks_give_a_result_that_stays_and_keeps_its_counts(
        (binary, name) in select(&[("app", "app.probes"), ("app", "bolted"), ("aarch64", "aarch64")]),
        changes in vec((any::<[Index; 2]>(), 0..200_u64, prop_oneof![0..20_u32, any::<u32>()]), 1..8),
    ) {
        let (Elf(binary), Elf(text)) = (Elf::fixture(binary), Elf::fixture(&format!("{name}.yaml")));
        let image = Image::parse(&binary).unwrap();
        let mut profile = yaml::read(name, &text[..]).unwrap().profile;
        for ([function, block], offset, instructions) in changes {
            let block = block.get_mut(&mut function.get_mut(&mut profile.functions).blocks);
            (block.hash, block.instructions) = (offset, instructions);
        }
        let counts = |profile: &Profile| {
            let calls = profile.functions.iter().flat_map(|function| &function.calls);
            calls.map(|call| call.count).filter(|&count| count > 0).collect::<Vec<_>>()
        };
        let once = annotate(&image, profile.clone()).unwrap();
        prop_assert_eq!(counts(&once), counts(&profile));
        prop_assert_eq!(annotate(&image, once.clone()).unwrap(), once);
    }
}
