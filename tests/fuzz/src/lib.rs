//! What must hold for any bytes, beyond the absence of panics, hangs and huge allocations.
//! There is one function for each fuzz target.

mod binaries;
mod bolt;
mod counters;
mod perf;
mod sample;

pub use binaries::{elf, probes};
pub use bolt::{bolt_yaml, fdata};
pub use counters::unsymbolized;
pub use perf::{perf_data, perf_script};
pub use sample::{sample_binary, sample_gcov, sample_text, symbol_list};

/// Keeps all work on the fuzzer's thread, so that coverage repeats.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// A binary whose DWARF is all in itself.
struct OneFile;

impl symbolize::Files for OneFile {}

/// What `write` produces.
fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

/// The parts of `data` before and after its first `0xff`, for targets that take two inputs.
fn pair(data: &[u8]) -> [&[u8]; 2] {
    let mut parts = data.splitn(2, |&byte| byte == 0xff);
    [parts.next().unwrap_or_default(), parts.next().unwrap_or(data)]
}

#[track_caller]
fn assert_same(a: &[u8], b: &[u8]) {
    assert!(a == b, "{}\n---- differs from ----\n{}", a.escape_ascii(), b.escape_ascii());
}
