//! `profsym`, on small texts and on the binaries in `tests/fixtures/probes`.

mod attach;
mod binaries;
mod profiled;
mod sets;

use harness::Sandbox;

/// `main` calls `leaf`, and has `inner` inlined.
const PROFILE: &str = "main:30:1\n 1: 10 leaf:10\n 2: inner:20\n  1: 20\nleaf:10:10\n 0: 10\n";

const MAIN: &str = "0xdb956436e78dd5fa";
const LEAF: &str = "0x66af14cc04ffb4ba";
const COLD: &str = "0xa1edafcf0e2ae575";

/// A sandbox with the fixtures, and with [`PROFILE`] as `app.txt` and `app.afdo`.
fn sandbox() -> Sandbox {
    let sandbox = crate::probe_dump::fixtures();
    sandbox.write("app.txt", PROFILE);
    sandbox.write("names", "main\nleaf\ncold\n");
    sandbox.run("sampleprof merge --extbinary app.txt -o app.afdo").succeeds();
    sandbox
}

/// Asserts that `script` prints just the `expected` lines.
#[track_caller]
fn check(sandbox: &Sandbox, script: &str, expected: &[&str]) {
    assert_eq!(sandbox.run(script).succeeds().lines().collect::<Vec<_>>(), expected, "{script}");
}
