//! The symbolize crate against llvm-symbolizer, address by address.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use symbolize::Symbolizer;
use tool_cli::{Binary, DebugFiles};

use super::Check;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] =
    &[("symbolize-inline-stacks", |shell| for_each_build(shell, compare))];

const PRELUDE: &str = r#"
    sources="$PROGRAMS/inlining/main.cpp $PROGRAMS/inlining/shapes.cpp"
    flags="-std=c++17 -O2 -g -w -fno-exceptions -ffunction-sections -Wl,--gc-sections"
    clang() { $LLVM/clang $flags -fdebug-info-for-profiling -fuse-ld=lld $sources -o app "$@"; }
    gcc() { command gcc $flags $sources -o app "$@"; }
    rustc() { command rustc -O -g $PROGRAMS/inlining/words.rs -o app "$@"; }
    bare="-nostdlib -static -Wl,-e,main"
"#;

/// Scripts that each make `app`, with its DWARF in another form.
const BUILDS: &[&str] = &[
    "clang",
    "clang -gdwarf-4 -gz=zlib",
    "clang -gdwarf64 -gz=zstd -fbasic-block-sections=all",
    "clang -gline-tables-only -mllvm -enable-fs-discriminator -funique-internal-linkage-names",
    "clang -fpseudo-probe-for-profiling",
    "clang -fpseudo-probe-for-profiling -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-1",
    "clang -flto",
    "clang -flto=thin -fdebug-types-section",
    "clang -gsplit-dwarf",
    "clang -gsplit-dwarf -gdwarf-4 -fsplit-dwarf-inlining",
    "clang -gsplit-dwarf -fdebug-types-section; $LLVM/llvm-dwp -e app -o app.dwp; rm *.dwo",
    "clang -gsplit-dwarf -gdwarf-4; $LLVM/llvm-dwp -e app -o app.dwp; rm *.dwo",
    "clang --target=aarch64-linux-gnu $bare",
    "gcc",
    "gcc -gdwarf-2",
    "gcc -gdwarf-4 -flto",
    "gcc -gsplit-dwarf -gdwarf-4",
    "gcc -gsplit-dwarf -fdebug-types-section",
    "rustc",
    "rustc -C split-debuginfo=packed",
];

/// Runs `check` on the path of each build of the sample programs.
pub(super) fn for_each_build(
    shell: &Shell<'_>,
    check: fn(&Shell<'_>, &str) -> Result<()>,
) -> Result<()> {
    BUILDS.iter().enumerate().try_for_each(|(number, build)| {
        shell.run(&format!("{PRELUDE} mkdir {number}; cd {number}; {build}"))?;
        check(shell, &format!("{number}/app")).with_context(|| format!("built with: {build}"))
    })
}

fn compare(shell: &Shell<'_>, app: &str) -> Result<()> {
    let ours = our_stacks(shell, app)?;
    ensure!(ours.iter().any(|(_, stack)| stack.matches('\n').count() > 2), "nothing is inlined");
    let addresses: String = ours.iter().map(|(address, _)| format!("{address:#x}\n")).collect();
    fs::write(shell.path("addresses"), addresses)?;
    let theirs = shell.run(&format!(
        "$LLVM/llvm-symbolizer -e {app} --no-demangle --output-style=JSON <addresses"
    ))?;
    ensure!(theirs.lines().count() == ours.len(), "llvm-symbolizer skipped an address");
    for ((address, ours), answer) in ours.iter().zip(theirs.lines()) {
        let theirs = their_stack(&serde_json::from_str(answer)?).context("unknown JSON")?;
        ensure!(
            *ours == theirs,
            "at {address:#x} we have\n{ours}and llvm-symbolizer has\n{theirs}"
        );
    }
    Ok(())
}

/// The stack at both ends of each span, or of every tenth in a large program.
fn our_stacks(shell: &Shell<'_>, app: &str) -> Result<Vec<(u64, String)>> {
    let binary = Binary::open(&shell.path(app), None)?;
    let files = DebugFiles::new(&binary, None)?;
    let symbolizer = Symbolizer::new(&binary.image()?, &files)?.context("no DWARF")?;
    let functions = symbolizer.functions()?;
    let starts: Vec<_> = functions.iter().map(|function| function.ranges[0].start).collect();
    let sources = symbolizer.sources_at(&starts)?;
    ensure!(
        sources.iter().map(|(function, _)| function).eq(&functions),
        "a function is not found by its address"
    );

    let mut stacks = Vec::new();
    for (function, source) in &sources {
        let covered = source.spans.iter().flat_map(|span| span.addresses.clone());
        ensure!(
            covered.eq(function.ranges.iter().cloned().flatten()),
            "spans do not tile {function:x?}"
        );
        for span in source.spans.iter().step_by(if sources.len() > 100 { 10 } else { 1 }) {
            let mut stack = String::new();
            for (scope, location) in source.frames(span) {
                let name =
                    scope.caller.map_or(&[][..], |_| symbolizer.name(scope.name)).escape_ascii();
                writeln!(
                    stack,
                    "{name} {} {}.{}",
                    scope.decl_line, location.line, location.discriminator
                )?;
            }
            stacks.extend([(span.addresses.start, stack.clone()), (span.addresses.end - 1, stack)]);
        }
    }
    Ok(stacks)
}

/// The outermost name is left out, since llvm-symbolizer takes it from the symbol table.
fn their_stack(answer: &Value) -> Option<String> {
    let frames = answer["Symbol"].as_array()?;
    let lines = frames.iter().enumerate().map(|(depth, frame)| {
        let name = if depth + 1 < frames.len() { frame["FunctionName"].as_str()? } else { "" };
        Some(format!(
            "{name} {} {}.{}\n",
            frame["StartLine"], frame["Line"], frame["Discriminator"]
        ))
    });
    lines.collect()
}
