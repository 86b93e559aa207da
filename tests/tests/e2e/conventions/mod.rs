//! What all tools share. `merge-fdata` stands in for them where one is enough.

mod arguments;
mod input;
mod output;
mod writers;

use std::fs;

use harness::{Sandbox, project_root};

const ONCE: &str = "1 f 4 1 g 0 0 1\n";

fn tools() -> impl Iterator<Item = String> {
    let packages = fs::read_dir(project_root().join("crates/tools")).unwrap();
    packages.map(|package| package.unwrap().file_name().into_string().unwrap())
}

/// A sandbox with the profile `a`.
fn sandbox() -> Sandbox {
    Sandbox::with(&[("a", ONCE)])
}

/// What merging `a` so many times gives.
fn times(count: u32) -> String {
    format!("1 f 4 1 g 0 0 {count}\n")
}
