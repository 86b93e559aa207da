//! merge-fdata between llvm-bolt's instrumentation and its optimiser.

use anyhow::{Result, ensure};

use super::Check;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[
    ("merge-fdata-instrumented-runs", instrumented_runs),
    ("merge-fdata-makefile", makefile),
    ("merge-fdata-header-order", header_order),
    ("merge-fdata-yaml-counts", yaml_counts),
    ("merge-fdata-yaml-probes", yaml_probes),
];

/// Builds `app`, and leaves a profile in `runs` for each of three runs that take different paths.
const PRELUDE: &str = r#"
    source "$PROGRAMS/probes/functions.sh"
    compile() {
        $LLVM/clang "$PROGRAMS/sorting.c" -fpseudo-probe-for-profiling -fuse-ld=lld -Wl,-q,-znow "$@"
    }
    compile -O2 -o app
    $LLVM/llvm-bolt app -instrument --instrumentation-file=run.fdata -o instrumented >&2
    mkdir runs
    for count in 50 101 202; do
        ./instrumented $count >&2
        mv run.fdata runs/$count
    done
"#;

fn run(shell: &Shell<'_>, script: &str) -> Result<String> {
    shell.run(&format!("{PRELUDE}{script}"))
}

/// llvm-bolt's log must show that it used the profile, and found no fault with it.
fn ensure_accepted(log: &str) -> Result<()> {
    let is_complaint = |line: &&str| {
        line.starts_with("BOLT-WARNING") && line.contains("profile") || line.contains("stale")
    };
    let complaint = log.lines().find(is_complaint);
    ensure!(complaint.is_none(), "llvm-bolt says: {}", complaint.unwrap_or_default());
    let usage = log.lines().find(|line| line.contains("have non-empty execution profile"));
    ensure!(usage.is_some_and(|line| !line.contains(": 0 out of")), "no profile was used:\n{log}");
    Ok(())
}

fn instrumented_runs(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        merge-fdata runs -o ours
        diff <(sort ours) <($LLVM/merge-fdata runs | sort) >&2
        optimize app ours optimized 2>&1
        cmp <(./optimized 202) <(./app 202)
    "#;
    ensure_accepted(&run(shell, script)?)
}

/// The manual's recipe.
fn makefile(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        cp "$PROGRAMS/../../docs/examples/bolt/Makefile" .
        cp "$PROGRAMS/sorting.c" app.c
        make -s -j2 CC=$LLVM/clang BOLT=$LLVM/llvm-bolt app.profile >&2
        make -s BOLT=$LLVM/llvm-bolt app.opt 2>&1
        cmp <(./app.opt 202) <(./app 202)
        # The three workloads sort once, three times and six times.
        merge-fdata --print=exec app.profile -o /dev/null 2>ranking
        grep -qx 'sort : 10' ranking
    "#;
    ensure_accepted(&shell.run(script)?)
}

/// Each of LLVM's two tools reads one order of the header lines.
fn header_order(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        printf 'boltedcollection\nno_lbr cycles:u\n1 sort 0 500\n' > samples
        merge-fdata samples samples -o usual
        $LLVM/merge-fdata usual | grep -qx '1 sort 0 1000'
        merge-fdata --no-lbr-first samples samples -o swapped
        $LLVM/llvm-bolt app -data swapped -o /dev/null 2>&1
    "#;
    ensure_accepted(&run(shell, script)?)
}

/// Converting and merging commute, also for the indirect call, whose targets differ between runs.
fn yaml_counts(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        merge-fdata runs/101 runs/202 -o both
        for profile in runs/101 runs/202 both; do
            $LLVM/llvm-bolt app -data $profile -w $profile.yaml -o /dev/null >&2
        done
        merge-fdata runs/*.yaml -o ours.yaml
        # Alone, a profile only has its lists sorted.
        merge-fdata both.yaml | diff - ours.yaml >&2
        grep -qE '(off: 0x[0-9A-F]+), .*\1, .*\1, ' ours.yaml
        $LLVM/merge-fdata -q ours.yaml
        optimize app ours.yaml optimized 2>&1
    "#;
    ensure_accepted(&run(shell, script)?)
}

fn yaml_probes(shell: &Shell<'_>) -> Result<()> {
    let script = r#"
        for profile in runs/*; do bolt_yaml app $profile $profile >&2; done
        merge-fdata runs/*.probes.yaml -o ours.yaml
        compile -O2 -fno-omit-frame-pointer -o changed
        timeout -s KILL 120 $LLVM/llvm-bolt changed -data ours.yaml -o /dev/null \
            --infer-stale-profile --stale-matching-with-pseudo-probes 2>&1
    "#;
    let log = run(shell, script)?;
    let matches = log.lines().find(|line| line.contains("exact pseudo probe match"));
    ensure!(matches.is_some_and(|line| !line.contains("(0 out of")), "no probe matched:\n{log}");
    Ok(())
}
