//! `sampleprof`, on profiles that are spelled out and on random ones.

mod edits;
mod formats;
mod kinds;
mod merge;
mod overlap;
mod properties;
mod show;
mod symbols;
mod text;

use harness::{Run, Sandbox};

/// The profile whose encodings `formats` spells out.
const EXAMPLE: &str = "\
main:1000:10
 1: 300
 3: 200 leaf:200 bar:1
 2: foo:500
  1: 500
leaf:100:5
 1: 100
";

const CONTEXTS: &str = "\
[main]:300:1
 1: 100
 2: 200 f:150 g:50
[main:2 @ f]:160:150
 1: 150
 2: 10 g:10
[main:2 @ g]:50:50
 1: 50
[main:2 @ f:2 @ g]:10:10
 1: 10
";

const MAIN_GUID: &str = "15822663052811949562";

/// A sandbox in which the files `a`, `b`, ... hold `profiles`.
fn inputs(profiles: &[&str]) -> Sandbox {
    let files: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(profiles.iter().copied()).collect();
    Sandbox::with(&files)
}

/// Merges `profiles` to text.
fn merge(options: &str, profiles: &[&str]) -> Run {
    let names = ["a", "b", "c", "d"][..profiles.len()].join(" ");
    inputs(profiles).run(&format!("sampleprof merge --text {options} {names}"))
}

/// What `--show-sec-info-only` says of a section, from its size on.
fn section(sandbox: &Sandbox, file: &str, name: &str) -> String {
    let table = sandbox.run(&format!("sampleprof show --show-sec-info-only {file}")).succeeds();
    let row = table.lines().find(|row| row.starts_with(name)).unwrap();
    row.split_once("Size: ").unwrap().1.to_owned()
}

/// The flags of a section.
fn flags(sandbox: &Sandbox, file: &str, name: &str) -> String {
    section(sandbox, file, name).split_once("Flags: ").unwrap().1.to_owned()
}
