//! `perf.data`, read without perf.

use harness::Sandbox;

use super::recording::{ANY_BRANCH, file, pipe, record, records, script, three_processes};
use super::{ALL_CONTEXTS, sandbox, times};

fn build_id(sandbox: &Sandbox) -> Vec<u8> {
    let bytes = std::fs::read(sandbox.path("probes")).unwrap();
    elf_image::Image::parse(&bytes).unwrap().build_id().unwrap().0.to_vec()
}

/// Checks that `data` gives the profile of three processes, from a file and from a pipe.
#[track_caller]
fn check(sandbox: &Sandbox, binary: &str, data: &[u8]) {
    sandbox.write("data", data);
    let profgen = format!("profgen --binary={binary} --text {ALL_CONTEXTS}");
    for script in [format!("{profgen} --perfdata=data"), format!("cat data | {profgen} --pd=-")] {
        assert_eq!(sandbox.run(&script).succeeds(), times(sandbox, 3, "probes.contexts"));
    }
}

#[test]
fn files_and_pipes_are_read() {
    let (sandbox, data) = (sandbox(), records(&three_processes()).concat());
    check(&sandbox, "probes", &file(&data, &build_id(&sandbox)));
    check(&sandbox, "probes", &pipe(&data, ANY_BRANCH));
    check(&sandbox, "probes", &zstd::encode_all(&file(&data, &[])[..], 1).unwrap());
}

#[test]
fn records_may_straddle_compressed_records() {
    let packed = zstd::encode_all(&records(&three_processes()).concat()[..], 1).unwrap();
    let old: Vec<_> = packed.chunks(999).flat_map(|piece| record(81, piece)).collect();
    check(&sandbox(), "probes", &file(&old, &[]));
    let padded = |piece: &[u8]| [&(piece.len() as u64).to_le_bytes(), piece, &[0]].concat();
    let new: Vec<_> = packed.chunks(999).flat_map(|piece| record(83, &padded(piece))).collect();
    check(&sandbox(), "probes", &pipe(&new, ANY_BRANCH));
}

#[test]
fn a_mapping_may_be_written_a_round_after_its_samples() {
    let mut records = records(&three_processes());
    let mappings: Vec<_> = records.drain(..3).collect();
    let end_of_round = record(68, &[]);
    records.splice(50..50, [end_of_round.clone(), mappings.concat(), end_of_round]);
    check(&sandbox(), "probes", &file(&records.concat(), &[]));
}

#[test]
fn the_build_id_counts_and_not_the_name() {
    let (sandbox, data) = (sandbox(), records(&three_processes()).concat());
    sandbox.run("cp probes renamed").succeeds();
    check(&sandbox, "renamed", &file(&data, &build_id(&sandbox)));
    sandbox.write("data", file(&data, &[0xab; 20]));
    sandbox
        .run("profgen --binary=probes --perfdata=data -o out")
        .fails(1, &["data: /bin/probes had build id abab", "give the build that was recorded"]);
}

#[test]
fn a_dump_is_a_script_with_the_same_samples() {
    let (sandbox, events) = (sandbox(), three_processes());
    sandbox.write("data", file(&records(&events).concat(), &build_id(&sandbox)));
    let dump = sandbox.run("profgen --perfdata=data --dump-samples").succeeds();
    let branches = |text: &str| {
        let records = text.split_whitespace().filter(|word| word.contains("/0x"));
        records.map(|it| it.split('/').take(2).collect::<String>()).collect::<Vec<_>>()
    };
    assert_eq!(branches(&dump), branches(&script(&events, true)));
    // The dump keeps the build id.
    sandbox.run("cp probes renamed").succeeds();
    check(&sandbox, "renamed", dump.as_bytes());
}

#[test]
fn recordings_that_would_mislead_are_refused() {
    let (sandbox, data) = (sandbox(), records(&three_processes()).concat());
    let (whole, only_calls) = (file(&data, &[]), 1 << 4);
    for (bytes, words) in [
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (pipe(&data[..data.len() - 9], ANY_BRANCH), "cut short"),
        (file(&[], &[]), "perf did not finish"),
        (pipe(&data, only_calls), "record with -b or -j any"),
    ] {
        sandbox.write("data", bytes);
        sandbox.run("profgen --binary=probes --perfdata=data -o out").fails(1, &["data", words]);
        assert!(!sandbox.path("out").exists());
    }
}
