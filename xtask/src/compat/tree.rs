//! The commands of docs/merging-in-a-tree.md, which need make and GNU parallel.

use std::fs;

use anyhow::{Result, ensure};

use super::Check;
use crate::shell::{Shell, project_root};

pub(super) const CHECKS: &[Check] = &[
    ("tree-fdata", |shell| {
        check(shell, "merge-fdata", r#"sed "s/ 0 0 / 0 0 $1/" run$(($1 % 2 + 1)).fdata"#)
    }),
    ("tree-yaml", |shell| {
        check(shell, "merge-fdata", r#"sed "s/cnt: /cnt: $1/" run$(($1 % 2 + 1)).yaml"#)
    }),
    ("tree-samples", |shell| {
        let profile =
            r"printf 'main:%d:1\n %d: f%d:%d\n  1: 7 g:7\n' $1 $(($1 % 5)) $(($1 % 7)) $1";
        check(shell, "sampleprof merge --extbinary", profile)
    }),
];

/// `profile` prints the profile of run `$1`.
fn check(shell: &Shell<'_>, merge: &str, profile: &str) -> Result<()> {
    let docs = project_root().join("docs");
    shell.run(&format!(
        r#"cp "$PROGRAMS"/../../docs/examples/{{run?.*,tree.mk}} .
        profile() {{ {profile}; }}
        mkdir -p runs/host{{0,1,2,3}}
        profile 251 >runs/loose
        for run in $(seq 250); do profile $run >runs/host$((run % 3))/$run; done
        {merge} runs -o single"#
    ))?;
    let page = fs::read_to_string(docs.join("merging-in-a-tree.md"))?;
    let mut totals = 0;
    for block in page.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0)) {
        shell.run(&format!("export PARALLEL_HOME=$PWD; merge='{merge}'\n{block}"))?;
        if block.contains("$merge") {
            shell.run("cmp total single; rm total")?;
            totals += 1;
        }
    }
    ensure!(totals > 0, "the page has no merge");
    Ok(())
}
