//! `merge-fdata`, and the crates behind it.

mod fdata;
mod fdata_properties;
mod yaml_blocks;
mod yaml_merge;
mod yaml_properties;
mod yaml_syntax;

use harness::{Run, Sandbox};

/// Runs `merge-fdata OPTIONS a b ...` on files that hold `inputs`.
fn merge(options: &str, inputs: &[impl AsRef<str>]) -> Run {
    let names = &["a", "b", "c", "d"][..inputs.len()];
    let files: Vec<_> = names.iter().copied().zip(inputs.iter().map(AsRef::as_ref)).collect();
    Sandbox::with(&files).run(&format!("merge-fdata {options} {}", names.join(" ")))
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

const HEADER: &str =
    "header: { profile-version: 1, binary-name: app, profile-flags: [ lbr ], dfs-order: false }";

/// A YAML profile of `functions`, each given as the inside of a flow map. `rest` follows them.
fn profile(functions: &[&str], rest: &str) -> String {
    let functions: String = functions.iter().map(|keys| format!("  - {{ {keys} }}\n")).collect();
    format!("---\n{HEADER}\nfunctions:\n{functions}{rest}\n...\n")
}

fn parse(text: &str) -> bolt_profile::yaml::Profile {
    bolt_profile::yaml::read("text", text.as_bytes()).unwrap().profile
}

/// Asserts that two texts hold the same profile.
#[track_caller]
fn assert_same(found: &str, expected: &str) {
    assert!(parse(found) == parse(expected), "found:\n{found}\nexpected:\n{expected}");
}
