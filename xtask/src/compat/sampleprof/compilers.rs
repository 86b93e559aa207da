//! What compilers make of our files. Unlike llvm-profdata, they go through the offset table.

use anyhow::{Result, ensure};

use crate::shell::Shell;

/// `counts PROFILE [FLAG]...` prints the entry counts, branch weights and call targets of the IR.
const CLANG: &str = r#"
    compile() { $LLVM/clang -O2 -g -S -emit-llvm $PROGRAMS/sample/app.c -o - "$@"; }
    counts() { compile -fprofile-sample-use="$@" | grep -E '^define|!prof|_count|_weights|"VP"'; }
    probes="-fpseudo-probe-for-profiling -fno-unique-internal-linkage-names"
    compile $probes | sed -nE 's/.*!\{i64 -?[0-9]+, i64 ([0-9]+), !"(.*)"\}/s,<\2>,\1,/p' >checksums
    for kind in lines probes contexts; do sed -f checksums $PROGRAMS/sample/$kind.txt >$kind; done
    echo unsampled >symbols
"#;

pub(super) fn clang(shell: &Shell<'_>) -> Result<()> {
    let for_all = ["", "--use-md5", "--compress-all-sections", "--gen-partial-profile", "--text"];
    let kinds: [(_, _, &[&str]); 3] = [
        ("lines", "", &["--binary", "--split-layout", "--prof-sym-list=symbols"]),
        (
            "probes",
            "$probes",
            &["--split-layout --use-md5", "--convert-sample-profile-layout=flat"],
        ),
        ("contexts", "$probes", &["--convert-sample-profile-layout=nest"]),
    ];
    for (kind, flags, own) in kinds {
        let options = for_all.iter().chain(own).map(|options| format!("'{options}' "));
        shell.run(&format!(
            r#"{CLANG}
            for options in {}; do
                echo "{kind} $options"
                sampleprof merge $options {kind} {kind} -o ours
                $LLVM/llvm-profdata merge --sample $options {kind} {kind} -o theirs
                counts ours {flags} >ours.ll
                counts theirs {flags} | diff - ours.ll
                grep -q '"function_entry_count", i64 1400[0-9]' ours.ll
                grep -q branch_weights ours.ll
            done"#,
            options.collect::<String>()
        ))?;
    }
    Ok(())
}

/// Where LLVM's own file is of no use to clang, ours must give what the plain profile gives.
pub(super) fn clang_on_mended_files(shell: &Shell<'_>) -> Result<()> {
    shell.run(&format!(
        r#"{CLANG}
        same() {{ diff <(counts "$@" | grep '_count') <(counts ours "${{@:2}}" | grep '_count'); }}

        unique=-funique-internal-linkage-names
        suffix=$(compile $unique | grep -m 1 -oE '\.__uniq\.[0-9]+')
        sed -E "s/(clamp|parse)/_ZL5\1i$suffix/" lines >unique
        counts unique $unique | grep '"function_entry_count", i64 700[0-9]'
        sampleprof merge --use-md5 unique -o ours
        same unique $unique

        $LLVM/llvm-profdata merge --sample --use-md5 lines -o md5
        sampleprof merge md5 -o ours
        same md5

        sampleprof merge --split-layout contexts -o ours
        sampleprof merge contexts -o plain
        same plain $probes"#
    ))?;
    Ok(())
}

pub(super) fn gcc(shell: &Shell<'_>) -> Result<()> {
    let major: u32 = shell.run("gcc -dumpversion | cut -d. -f1")?.trim().parse()?;
    let version = match major {
        ..=11 => 1,
        12..=15 => 2,
        _ => 3,
    };
    for weight in [1, 3] {
        let dump = shell.run(&format!(
            "sampleprof merge --gcc --gcov-version={version} -o app.gcov \
                 --weighted-input={weight},$PROGRAMS/sample/lines.txt
             gcc -O2 -g -Werror -fauto-profile=app.gcov -fdump-ipa-afdo-details-blocks=dump \
                 -c $PROGRAMS/sample/app.c
             cat dump"
        ))?;
        // The two branches of `parse`, the branch of `visit`, and one of the inlined `clamp`.
        for count in [1234, 5767, 77, 300].map(|count| count * weight) {
            ensure!(dump.contains(&format!("count {count} ")), "no block has the count {count}");
        }
    }
    Ok(())
}
