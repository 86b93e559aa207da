//! Comparisons with the real LLVM 22. Each check runs in a directory of its own.

mod annotations;
mod install;
mod merge_fdata;
mod probes;
mod profgen;
mod profsym;
mod sampleprof;
mod symbolize;
mod tree;

use anyhow::{Result, ensure};

use crate::shell::{Shell, Toolchains};

type Check = (&'static str, fn(&Shell<'_>) -> Result<()>);

/// The checks of each tool.
const CHECKS: &[&[Check]] = &[
    install::CHECKS,
    merge_fdata::CHECKS,
    probes::CHECKS,
    profgen::CHECKS,
    profsym::CHECKS,
    sampleprof::CHECKS,
    symbolize::CHECKS,
    tree::CHECKS,
];

pub(crate) fn run(prefixes: &[String]) -> Result<()> {
    let is_wanted =
        |name: &str| prefixes.is_empty() || prefixes.iter().any(|prefix| name.starts_with(prefix));
    let checks: Vec<_> =
        CHECKS.iter().copied().flatten().filter(|(name, _)| is_wanted(name)).collect();
    ensure!(!checks.is_empty(), "no check has such a name");
    let toolchains = Toolchains::prepare()?;
    let mut failed = 0;
    for (name, check) in &checks {
        let shell = Shell::new(&toolchains)?;
        match check(&shell) {
            Ok(()) => println!("ok      {name}"),
            Err(error) => {
                failed += 1;
                println!("FAILED  {name}: {error:#}\nits files are in {}", shell.keep().display());
            }
        }
    }
    println!("{} passed, {failed} failed", checks.len() - failed);
    ensure!(failed == 0, "the tools disagree with LLVM");
    Ok(())
}
