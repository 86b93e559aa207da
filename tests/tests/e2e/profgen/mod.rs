//! profgen, on the programs of tests/fixtures/profgen and of the manual.

mod contexts;
mod fdata;
mod flat;
mod perf_data;
mod processes;
mod properties;
mod recording;
mod refusals;

use std::ops::Range;

use harness::{Sandbox, project_root};

/// Every context under its own name.
const ALL_CONTEXTS: &str =
    "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0";

const PROBE_FIXTURES: &str = r#""$ROOT"/tests/fixtures/probes"#;

/// The addresses of the functions `name` in one of those.
fn functions(binary: &str, name: &str) -> Vec<Range<u64>> {
    let bytes = std::fs::read(project_root().join("tests/fixtures/probes").join(binary)).unwrap();
    let image = elf_image::Image::parse(&bytes).unwrap();
    let symbols = image.symbols().unwrap();
    let named = symbols.all().iter().filter(|it| it.name == name.as_bytes());
    named.map(|it| it.address..it.address + it.size).collect()
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .run(r#"cp "$ROOT"/tests/fixtures/profgen/* "$ROOT"/docs/examples/profgen/* ."#)
        .succeeds();
    sandbox
}

/// What llvm-profgen's profile `name` would be for so many copies of its samples.
fn times(sandbox: &Sandbox, copies: u64, name: &str) -> String {
    sandbox.run(&format!("sampleprof merge --text --weighted-input={copies},{name}")).succeeds()
}

/// The figure that `--stats` gives for `what`.
#[track_caller]
fn stat(sandbox: &Sandbox, arguments: &str, what: &str) -> u64 {
    let stats = sandbox.run(&format!("profgen {arguments} --stats -o out 2>&1")).succeeds();
    let line = stats.lines().find(|line| line.ends_with(what)).expect(&stats);
    line.split_whitespace().next().unwrap().parse().unwrap()
}
