//! `profsym` against llvm-profgen's lists, and its profiles in llvm-profdata and clang.

use anyhow::{Result, ensure};

use super::Check;
use super::symbolize::for_each_build;
use crate::shell::Shell;

pub(super) const CHECKS: &[Check] = &[
    ("profsym-dwarf-list", |shell| for_each_build(shell, lists_what_llvm_profgen_lists)),
    ("profsym-dwz", dwz_changes_no_list),
    ("profsym-attach", attaches_what_llvm_profdata_does),
    ("profsym-clang", clang_takes_a_listed_function_for_cold),
];

fn lists_what_llvm_profgen_lists(shell: &Shell<'_>, app: &str) -> Result<()> {
    // Any profile will do: one range, in main, and no branch.
    shell.run(&format!(
        r#"main=$($LLVM/llvm-nm {app} | awk '$3 == "main" {{ print $1 }}')
        printf '1\n%s-%s:1\n0\n' $main $main >trace
        $LLVM/llvm-profgen --binary={app} --unsymbolized-profile=trace --use-offset=0 \
            --populate-profile-symbol-list -o profile
        $LLVM/llvm-profdata show --sample --show-prof-sym-list --function=none profile |
            sed '1,/Dump profile symbol list/d' >theirs
        test -s theirs
        profsym list --from dwarf {app} | diff - theirs
        profsym list profile | diff - theirs"#
    ))?;
    Ok(())
}

/// LLVM does not read what dwz moves out, so the list from before is the reference.
fn dwz_changes_no_list(shell: &Shell<'_>) -> Result<()> {
    shell.run(
        r#"gcc -std=c++17 -O2 -g -w -fno-exceptions "$PROGRAMS"/inlining/*.cpp -o app
        profsym list app >before
        cp app twin
        dwz -m shared app twin
        profsym list app | diff - before
        rm shared
        if profsym list app 2>error; then exit 1; fi
        grep 'shared, which is missing' error"#,
    )?;
    Ok(())
}

fn attaches_what_llvm_profdata_does(shell: &Shell<'_>) -> Result<()> {
    shell.run(
        r#"printf 'main:30:1\n 1: 10 f:10\n 2: g:20\n  1: 20\nf:10:10\n 0: 10\n' >profile
        seq -f '_Z%gv' 3000 -1 1 >names
        merge() { $LLVM/llvm-profdata merge --sample --extbinary "$@"; }
        show() { $LLVM/llvm-profdata show --sample --all-functions "$@"; }
        for option in "" --use-md5 --split-layout --compress-all-sections; do
            merge $option profile -o bare
            merge $option profile --prof-sym-list=names -o theirs
            profsym attach bare names -o ours
            profsym strip theirs -o stripped
            for file in theirs ours; do show --show-prof-sym-list $file >$file.shown; done
            for file in bare stripped; do show $file >$file.shown; done
            diff ours.shown theirs.shown
            diff stripped.shown bare.shown
            # zlib-rs and zlib write different bytes.
            if [ "$option" != --compress-all-sections ]; then
                cmp ours theirs
                cmp stripped bare
            fi
        done"#,
    )?;
    Ok(())
}

fn clang_takes_a_listed_function_for_cold(shell: &Shell<'_>) -> Result<()> {
    let counts = shell.run(
        r#"printf 'int unsampled(void) { return 1; }\nint main(void) { return 0; }\n' >app.c
        $LLVM/clang -O2 -g app.c -o app
        echo 'int added(void) { return 2; }' >>app.c
        printf 'main:100:10\n 0: 100\n' >bare
        profsym attach bare app -o listed
        profsym attach --md5 bare app -o md5
        profsym resolve --names app md5 | profsym attach --replace md5 - -o resolved
        for profile in bare listed resolved; do
            $LLVM/clang -O2 -g -fprofile-sample-use=$profile -S -emit-llvm app.c -o app.ll
            for function in unsampled added; do
                node=$(sed -n "s/^define.*@$function(.*!prof \(![0-9]*\).*/\1/p" app.ll)
                sed -n "s/^$node = .*function_entry_count\", i64 \(-*[0-9]*\).*/\1/p" app.ll
            done
        done | xargs"#,
    )?;
    // -1 stands for an unknown count.
    ensure!(counts == "-1 -1 0 -1 0 -1\n", "the entry counts are {counts}");
    Ok(())
}
