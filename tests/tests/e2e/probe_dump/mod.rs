//! `probe-dump`, on the binaries in `tests/fixtures/probes` and on sections that are spelled out.

mod binaries;
mod damage;
pub(crate) mod encode;
mod formats;
mod placement;
mod properties;
mod selection;

use harness::Sandbox;

/// A sandbox with a copy of the fixtures.
pub(crate) fn fixtures() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(r#"cp "$ROOT"/tests/fixtures/probes/* ."#).succeeds();
    sandbox
}

/// The value of `key` in the output of `--summary`.
fn count(summary: &str, key: &str) -> usize {
    let value = summary.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('\t'));
    value.unwrap().parse().unwrap()
}

/// Field `index` of each line, without repeats next to each other.
fn column(tsv: &str, index: usize) -> Vec<&str> {
    let mut fields: Vec<_> = tsv.lines().map(|line| line.split('\t').nth(index).unwrap()).collect();
    fields.dedup();
    fields
}

const SYMBOL: usize = 4;
const FUNCTION: usize = 5;
