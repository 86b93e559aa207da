//! Cut and damaged files.

use super::encode::{Elf, app_with, guid};

/// `main` with one node whose counts and probes are `rest`.
fn main_record(rest: &[u8]) -> Vec<u8> {
    [&guid("main"), rest].concat()
}

#[test]
fn damage_is_reported_with_its_offset() {
    let cases: &[(&[u8], &str)] = &[
        (&[1, 0, 1, 0x80], "offset 12: the data ends too early"),
        (&[0, 1], "offset 10: the data ends too early"),
        (&[1, 0, 1, 0x83, 0], "offset 11: a probe has the unknown type 3"),
        (&[2, 0, 1, 0x80, 0, 0, 0x20], "offset 14: a sentinel probe is out of place"),
        (&[0xff, 0xff, 0xff, 0xff, 0x10], "offset 8: a number is too large"),
        (&[0xff, 0xff, 0xff, 0xff, 0x0f, 0], "offset 14: the data ends too early"),
    ];
    for (rest, message) in cases {
        let sandbox = app_with(&main_record(rest));
        sandbox.run("probe-dump app").fails(1, &["app: .pseudo_probe: ", message]);
        // Records that are skipped are checked too.
        sandbox.run("probe-dump --function=leaf app").fails(1, &[message]);
    }
}

#[test]
fn a_cut_descriptor_is_reported_with_its_offset() {
    let sandbox = super::fixtures();
    let descriptor = [&guid("main")[..], &[0; 8], b"\x04mai"].concat();
    sandbox.write("cut", Elf::fixture("app").with_section(".pseudo_probe_desc", &descriptor).0);
    for options in ["", "--descriptors", "--summary", "--function=main"] {
        let run = sandbox.run(&format!("probe-dump {options} cut"));
        run.fails(1, &["cut: .pseudo_probe_desc: offset 17: the data ends too early"]);
    }
}

#[test]
fn a_cut_file_is_refused_and_the_output_is_kept() {
    let sandbox = super::fixtures();
    let run = sandbox.run("echo old >out; head -c 9000 app >cut; probe-dump cut -o out");
    run.fails(1, &["cut: the file is cut short", "offset 9000"]);
    assert_eq!(sandbox.read("out"), "old\n");
}

#[test]
fn inlining_has_a_limit() {
    let nested =
        |depth| [main_record(&[0, 1, 1]).repeat(depth), main_record(&[1, 0, 1, 0x80, 0])].concat();
    let output = app_with(&nested(10_000)).run("probe-dump app").succeeds();
    assert_eq!(output.matches("main:1").count(), 10_000);
    app_with(&nested(10_001)).run("probe-dump app").fails(1, &["offset", "more than 10000 deep"]);
}
