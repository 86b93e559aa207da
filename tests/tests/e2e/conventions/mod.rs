//! What all tools share. `merge-fdata` stands in for them where one is enough.

mod arguments;
mod input;
mod output;

use harness::Sandbox;

const ONCE: &str = "1 f 4 1 g 0 0 1\n";

/// A sandbox with the profile `a`.
fn sandbox() -> Sandbox {
    Sandbox::with(&[("a", ONCE)])
}

/// What merging `a` so many times gives.
fn times(count: u32) -> String {
    format!("1 f 4 1 g 0 0 {count}\n")
}
