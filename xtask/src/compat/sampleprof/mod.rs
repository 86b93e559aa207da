//! `sampleprof` against llvm-profdata on random profiles, and its files in compilers.

mod compilers;

use std::fs;

use anyhow::{Context, Result, anyhow};
use harness::sample::Flavor;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::Check;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[
    ("sampleprof-formats", |shell| for_each_flavor(shell, formats)),
    ("sampleprof-options", |shell| for_each_flavor(shell, options)),
    ("sampleprof-reports", |shell| for_each_flavor(shell, reports)),
    ("sampleprof-clang", compilers::clang),
    ("sampleprof-clang-mended", compilers::clang_on_mended_files),
    ("sampleprof-gcc", compilers::gcc),
];

/// The inputs are `a`, `b` and `c`. A failure shows the last command that `say` named.
const PRELUDE: &str = r#"
    say() { echo "$*" >last; }
    trap 'test $? = 0 || cat last' EXIT
    ours() { sampleprof "$1" $flags "${@:2}" 2>ours.err || { cat ours.err >&2; false; }; }
    theirs() { $LLVM/llvm-profdata "$1" --sample $flags "${@:2}" 2>their.err; }
    # Both tools print the same.
    same() { say "$@"; theirs "$@" >their.out; ours "$@" | diff their.out -; }
    # The entries of the last section, the metadata, are in no order.
    before_metadata() {
        sampleprof show --show-sec-info-only $1 >$1.sections
        head -c $(sed -nE 's/FunctionMetadata - Offset: ([0-9]+),.*/\1/p' $1.sections) $1
    }
    printf '%s\n' main zeta alpha >symbols
    printf '%s\n' 'f g' 'leaf twig' 'f h' >renamings
"#;

/// Runs the script that `script_for` gives for each flavor, on several sets of random inputs.
fn for_each_flavor(shell: &Shell<'_>, script_for: fn(Flavor) -> String) -> Result<()> {
    let mut runner = TestRunner::new(harness::seeded(1));
    for flavor in Flavor::ALL {
        let flags = if flavor == Flavor::FlowSensitive { "--profile-isfs" } else { "" };
        for functions in [4, 60] {
            for name in ["a", "b", "c"] {
                let tree = flavor.profile(functions).new_tree(&mut runner);
                fs::write(shell.path(name), tree.map_err(|why| anyhow!("{why}"))?.current())?;
            }
            fs::write(shell.path("check"), format!("{PRELUDE}{}", script_for(flavor)))?;
            shell
                .run(&format!("flags={flags}; source check"))
                .with_context(|| format!("{flavor:?}"))?;
        }
    }
    Ok(())
}

/// Each tool writes the same bytes, and reads the other's as it reads its own.
fn formats(flavor: Flavor) -> String {
    let mut formats = vec!["", "--use-md5", "--gen-partial-profile --prof-sym-list=symbols"];
    if !flavor.has_contexts() {
        formats.push("--split-layout");
    }
    let vtables = if flavor == Flavor::Vtables { "--extbinary-write-vtable-type-prof" } else { "" };
    let mut script = format!(
        r#"
        same merge --text a b c
        cp their.out sum
        write() {{ say "$@"; ours merge {vtables} "$@" -o ours; theirs merge {vtables} "$@" -o theirs; }}
        cross() {{
            theirs merge --text theirs >want
            theirs merge --text ours | diff want -
            ours merge --text theirs | diff want -
        }}
        write --compress-all-sections a b c; cross
        "#
    );
    for format in formats {
        script += &format!(
            "write {format} a b c; cross; cmp <(before_metadata ours) <(before_metadata theirs)\n"
        );
    }
    if matches!(flavor, Flavor::Lines | Flavor::FlowSensitive) {
        script += "write --binary a b c; cross; cmp ours theirs\n";
    }
    if flavor == Flavor::Lines {
        script += "ours merge --gcc --gcov-version=704 a b c -o gcov; same merge --text gcov\n";
    }
    script
}

fn options(flavor: Flavor) -> String {
    let mut options = vec![
        "--weighted-input=3,a --weighted-input=1000,b",
        "--function='^_ZN2ns|f$'",
        "--function=a --no-function='main|Z'",
        "--sample-trim-cold-context --profile-summary-cold-count=200",
        "--sample-trim-cold-context --profile-summary-cutoff-cold=990000",
        "--output-size-limit=$(( $(ours merge --text a b c | wc -c) * 9 / 10 ))",
    ];
    // Of a function's many copies LLVM keeps the vtable counts of one.
    if flavor != Flavor::Vtables {
        options.push("--convert-sample-profile-layout=flat");
    }
    if flavor.has_contexts() {
        options.extend([
            "--convert-sample-profile-layout=nest",
            "--convert-sample-profile-layout=nest --generate-merged-base-profiles",
            "--sample-merge-cold-context --profile-summary-cold-count=300",
            "--sample-trim-cold-context --profile-summary-cutoff-cold=990000 \
             --profile-summary-contextless=false",
            "--sample-merge-cold-context --sample-trim-cold-context \
             --sample-frame-depth-for-cold-context=2 --profile-summary-cold-count=300",
        ]);
    } else {
        options.push("--split-layout");
    }
    // LLVM's renaming loses all that the other flavors add.
    if flavor == Flavor::Lines {
        options.push("--remapping-file=renamings");
    }
    if flavor == Flavor::FlowSensitive {
        options.extend([
            "--fs-discriminator-pass=Base",
            "--fs-discriminator-pass=Pass1",
            "--fs-discriminator-pass=Pass2",
            "--fs-discriminator-pass=Pass3",
        ]);
    }
    options.iter().map(|options| format!("same merge --text {options} a b c\n")).collect()
}

fn reports(flavor: Flavor) -> String {
    let vtables = if flavor == Flavor::Vtables { "--extbinary-write-vtable-type-prof" } else { "" };
    let mut script = format!(
        r#"
        theirs merge {vtables} --prof-sym-list=symbols a b -o base
        theirs merge {vtables} b c -o test
        same show --show-prof-sym-list --detailed-summary base
        same show --topn=1 a
        same show --detailed-summary --profile-summary-contextless=false a
        same show --json base
        same show --show-sec-info-only base
        same overlap base test
        same overlap a c
        # In tables, rows of equal weight come in no order.
        same_rows() {{ say "$@"; theirs "$@" | sort >their.out; ours "$@" | sort | diff their.out -; }}
        same_rows show --hot-func-list base
        same_rows overlap --similarity-cutoff=900000 --value-cutoff=100 base test
        "#
    );
    if !flavor.has_contexts() {
        script += "same show --function=$(head -n 1 a | cut -d: -f1) base\n";
    }
    script
}
