//! probe-dump against llvm-profgen and DWARF, and probe-annotate against llvm-bolt.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use profile_core::Guid;
use serde_json::Value;

use super::Check;
use super::annotations::{Annotated, annotations};
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[
    ("probes-inlining-and-exceptions", |shell| check_build(shell, "with_library app")),
    ("probes-thin-lto-and-icf", |shell| check_build(shell, "with_library app $folded")),
    ("probes-shared-object", |shell| check_build(shell, "with_library app -shared -fPIC")),
    ("probes-without-debug-info", |shell| check_build(shell, "build app -g0 $relocs")),
    ("probes-aarch64", |shell| check_build(shell, "build app $bare $aarch64 $relocs")),
    ("probes-statics-follow-dwarf", statics_follow_dwarf),
    ("probes-instrumented-and-translated", instrumented_and_translated),
    ("probes-long-function", long_function),
    ("probes-stale-matching", stale_matching),
];

const PRELUDE: &str = r#"
    . "$PROGRAMS/probes/functions.sh"
    relocs=-Wl,--emit-relocs
    aarch64="--target=aarch64-linux-gnu -mno-outline-atomics"
    folded="-flto=thin -ffunction-sections -Wl,--icf=all,--gc-sections"
    with_library() { EXTRA_SOURCE=library.cpp build "$@" $relocs; }
    # instrumented BINARY runs it, and writes what it did to BINARY.fdata.
    instrumented() {
        "$LLVM/llvm-bolt" $1 -instrument -instrumentation-file="$PWD/$1.fdata" -o $1.counting
        ./$1.counting
    }
"#;

fn run(shell: &Shell<'_>, script: &str) -> Result<String> {
    shell.run(&format!("{PRELUDE} {script}"))
}

/// `build` makes `app`.
fn check_build(shell: &Shell<'_>, build: &str) -> Result<()> {
    run(shell, &format!("{build}; trace_fdata app traced; bolt_yaml app traced.fdata traced"))?;
    same_probes(shell, "app")?;
    same_annotations(shell, "app", "traced")
}

fn same_probes(shell: &Shell<'_>, binary: &str) -> Result<()> {
    let script = r#"
        listed_by_llvm $binary >theirs
        probe-dump --format=llvm $binary 2>warnings |
            awk '/^Address:/ { address = $2 } /^ \[Probe\]/ { printf "%x:%s\n", address, $0 }' >ours
        test "$(wc -l <theirs)" -gt 100
        diff /dev/null warnings
        diff theirs ours"#;
    run(shell, &format!("binary={binary} {script}")).map(drop)
}

/// Compares our annotation of `NAME.yaml` with `NAME.probes.yaml`.
fn same_annotations(shell: &Shell<'_>, binary: &str, name: &str) -> Result<()> {
    let warnings = run(shell, &format!("probe-annotate {binary} {name}.yaml 2>&1 >ours.yaml"))?;
    ensure!(warnings.is_empty(), "{warnings}");
    let read = |file: &str| Ok::<_, anyhow::Error>(annotations(file, &shell.read(file)?)?);
    let (ours, theirs) = (read("ours.yaml")?, read(&format!("{name}.probes.yaml"))?);
    ensure!(ours.keys().eq(theirs.keys()), "{name}: the functions differ");
    ensure!(theirs.values().any(|each| !each.function.probes.is_empty()), "LLVM wrote no probes");

    // llvm-bolt knows one name for a function, and takes `f.resume` for `f`. The records of the
    // names that it misses so are lost, or land on some other function.
    let aliased = aliased_names(shell, binary)?;
    let is_aliased = |annotated: &Annotated| {
        annotated.descriptors.first().is_some_and(|root| aliased.contains(&root.guid))
    };
    for ((function, ours), theirs) in ours.iter().zip(theirs.values()) {
        let is_lost = theirs.descriptors.is_empty() && is_aliased(ours);
        let is_misplaced = is_aliased(theirs) && theirs.descriptors != ours.descriptors;
        ensure!(
            ours == theirs || is_lost || is_misplaced,
            "{function} differs between ours.yaml and {name}.probes.yaml"
        );
    }
    Ok(())
}

/// The hashes of the names that share their address with another, and of coroutines.
fn aliased_names(shell: &Shell<'_>, binary: &str) -> Result<BTreeSet<Guid>> {
    let script = r#"
        $LLVM/llvm-nm -n --defined-only $binary | grep ' [tTW] ' >functions
        { uniq -Dw16 functions; sed -n 's/[.]resume$//p' functions; } | cut -d' ' -f3"#;
    let names = shell.run(&format!("binary={binary} {script}"))?;
    Ok(names.lines().map(|name| Guid::of(name.as_bytes())).collect())
}

/// LLVM puts the probes of same-named statics on one of them, so here DWARF is the reference: a
/// call probe is on its instruction, and must have that instruction's inline stack.
fn statics_follow_dwarf(shell: &Shell<'_>) -> Result<()> {
    let layouts = ["", "-ffunction-sections '-Wl,--shuffle-sections=.text*=-1'", "-fuse-ld=bfd"];
    for (number, layout) in layouts.iter().enumerate() {
        let flags = format!("-DSAME_NAMES -fno-unique-internal-linkage-names {layout}");
        let lines =
            run(shell, &format!("build {number} {flags}; probe-dump --format=json {number}"))?;
        let mut calls = BTreeMap::new();
        for line in lines.lines() {
            let probe: Value = line.parse()?;
            if probe["symbol"] == "helper" && probe["kind"] != "block" {
                let address = probe["address"].as_str().context("no address")?;
                calls.insert(address.to_owned(), probe["function"].clone());
            }
        }
        let inlinees: BTreeSet<_> = calls.values().map(Value::to_string).collect();
        ensure!(
            inlinees.len() == 3,
            "{layout}: each helper has an inlinee, but found {inlinees:?}"
        );
        for (address, function) in calls {
            let symbolize = "$LLVM/llvm-symbolizer --functions=short --output-style=JSON";
            let frames: Value =
                shell.run(&format!("{symbolize} -e {number} {address}"))?.parse()?;
            let innermost = &frames[0]["Symbol"][0]["FunctionName"];
            ensure!(
                *innermost == function,
                "{layout}: {address} is in {innermost}, not {function}"
            );
        }
    }
    Ok(())
}

fn instrumented_and_translated(shell: &Shell<'_>) -> Result<()> {
    let script = "with_library app; instrumented app
        bolt_yaml app app.fdata counted
        bolt_yaml app app.fdata depth-first --profile-use-dfs
        optimize app app.fdata bolted
        trace_yaml bolted translated";
    run(shell, script)?;
    same_annotations(shell, "app", "counted")?;
    same_annotations(shell, "app", "depth-first")?;
    same_annotations(shell, "app", "translated")
}

fn long_function(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        bash "$PROGRAMS/probes/long.sh" >long.c
        compile() { "$LLVM/clang" -O1 -g -fpseudo-probe-for-profiling -fuse-ld=lld $relocs long.c "$@"; }
        compile -o long
        compile -o long-aarch64 $bare $aarch64
        for binary in long long-aarch64; do
            test "$("$LLVM/llvm-nm" -P -td $binary | awk '$1 == "main" { print $4 }')" -gt 131072
        done
        instrumented long
        bolt_yaml long long.fdata counted
        trace_fdata long-aarch64 traced
        bolt_yaml long-aarch64 traced.fdata traced"#;
    run(shell, script)?;
    same_annotations(shell, "long", "counted")?;
    same_annotations(shell, "long-aarch64", "traced")
}

fn stale_matching(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        build old $relocs; instrumented old; bolt_yaml old old.fdata old
        build new -Os -fno-omit-frame-pointer -march=x86-64-v3 $relocs
        probe-annotate old old.yaml -o ours.yaml
        for profile in old.probes.yaml ours.yaml; do
            timeout -s KILL 120 "$LLVM/llvm-bolt" new -data $profile -o /dev/null --infer-stale-profile \
                --stale-matching-with-pseudo-probes | grep 'inference found' >$profile.matched
        done
        grep 'exact pseudo probe match for [1-9]' ours.yaml.matched
        diff old.probes.yaml.matched ours.yaml.matched"#;
    run(shell, script).map(drop)
}
