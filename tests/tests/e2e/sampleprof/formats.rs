//! The bytes of the binary formats, spelled out for the forms that no released LLVM can confirm.

use std::fs;

use harness::Sandbox;
use sample_profile::{Container, SectionType};

use super::{CONTEXTS, EXAMPLE, inputs};

fn written(options: &str) -> (Sandbox, Vec<u8>) {
    let sandbox = inputs(&[EXAMPLE]);
    sandbox.run(&format!("sampleprof merge {options} a -o out")).succeeds();
    let bytes = fs::read(sandbox.path("out")).unwrap();
    (sandbox, bytes)
}

/// The bytes of each section of a type, in hex.
fn payloads(file: &[u8], wanted: SectionType) -> Vec<String> {
    let container = Container::new(file).unwrap().unwrap();
    let sections = container.sections().iter().filter(|section| section.section_type == wanted);
    sections.map(|at| hex(&file[at.offset as usize..][..at.size as usize])).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[track_caller]
fn check_section(file: &[u8], section_type: SectionType, fields: &[&str]) {
    assert_eq!(payloads(file, section_type), [fields.concat().replace(' ', "")]);
}

const GUIDS: &str = "fad58de7366495db bab4ff04cc14af66 37b51d194a7513e4 acbd18db4cc2f85c";

#[test]
fn the_default_is_what_released_compilers_read() {
    let (_, file) = written("");
    assert_eq!(hex(&file[..10]), "84e4d0b1f4c994a85367");
    check_section(&file, SectionType::NAMES, &["04", &hex(b"bar\0foo\0leaf\0main\0")]);
    let records = [
        "0a 03 e807 02",                      // head, main, total, two lines
        "0100 ac02 00",                       // 1: 300
        "0300 c801 02 02c801 0001",           // 3: 200 leaf:200 bar:1
        "01 0200 01 f403 01 0100 f403 00 00", // one inlinee, 2: foo:500
        "05 02 64 01 0100 64 00 00",          // leaf
    ];
    check_section(&file, SectionType::RECORDS, &records);
    check_section(&file, SectionType::OFFSETS, &["02 0300 0221"]);
}

#[test]
fn indexed_tables_are_in_eytzinger_order() {
    // The names are main, leaf; then bar, foo.
    let (_, file) = written("--use-md5 --md5-indexed-tables");
    check_section(&file, SectionType::NAMES, &["02 00 02", GUIDS]);
    check_section(&file, SectionType::OFFSETS, &["00000000 21000000"]);
    let (_, file) = written("--use-md5 --md5-indexed-tables --split-layout");
    check_section(&file, SectionType::NAMES, &["01 01 02", GUIDS]);
    assert_eq!(payloads(&file, SectionType::OFFSETS), ["00000000"; 2]);
}

#[test]
fn composite_records_are_made_of_blocks() {
    let (sandbox, file) = written("--extbinary-composite-prof");
    assert_eq!(file[9], 105);
    let records = [
        "03 01 00 13 0a e807 02 0100ac0200 0300c801 02 02c801 0001", // main: one block of 0x13
        "01 0200 01 01 00 08 f403 01 0100f40300 00",                 // its inlinee
        "02 01 00 07 05 64 01 01006400 00",                          // leaf
    ];
    check_section(&file, SectionType::COMPOSITE_RECORDS, &records);
    check_section(&file, SectionType::COMPOSITE_OFFSETS, &["02 0300 0227"]);
    let blocks = sandbox.run("sampleprof show --show-composite-info-only out").succeeds();
    assert!(blocks.ends_with("Function: leaf\n  Type: 0, Size: 7\n"), "{blocks}");
}

#[test]
fn versions_103_to_105_are_known() {
    let (sandbox, mut file) = written("--sample-profile-format-version=104");
    assert_eq!(file[9], 104);
    assert_eq!(sandbox.run("sampleprof merge --text out").succeeds(), EXAMPLE);
    file[9] = 106;
    sandbox.write("out", file);
    sandbox.run("sampleprof show out").fails(1, &["out", "version 106"]);
}

#[test]
fn an_unknown_section_is_reported() {
    const THIRD_TYPE: usize = 10 + 8 + 2 * 32;
    let (sandbox, mut file) = written("");
    file[THIRD_TYPE] = 99;
    sandbox.write("out", file);
    assert_eq!(sandbox.run("sampleprof merge --text out").warns(&["out", "type 99"]), EXAMPLE);
}

#[test]
fn an_unknown_block_is_reported() {
    let (sandbox, mut file) = written("--extbinary-composite-prof");
    let leaf = file.windows(4).position(|bytes| bytes == [2, 1, 0, 7]).unwrap();
    file[leaf + 2] = 9;
    sandbox.write("out", file);
    let text =
        sandbox.run("sampleprof merge --text out").warns(&["out", "blocks of unknown type 9"]);
    assert!(text.ends_with("leaf:0:0\n"), "{text}");
}

#[test]
fn md5_names_of_variable_length_are_read() {
    const NAME_FLAGS: usize = 10 + 8 + 32 + 8;
    // The string and its NUL are also the number 0x41 | 0x42 << 7, in three bytes.
    let sandbox = inputs(&[]);
    sandbox.write("a", b"\xc1\xc2:1:0\n");
    sandbox.run("sampleprof merge a -o out").succeeds();
    let mut file = fs::read(sandbox.path("out")).unwrap();
    file[NAME_FLAGS + 4] = 1;
    sandbox.write("out", file);
    assert_eq!(sandbox.run("sampleprof merge --text out").succeeds(), "8513:1:0\n");
}

#[test]
fn many_records_are_read_by_many_threads() {
    let profile: String =
        (1..3000).rev().map(|n| format!("function{n}:{n}:0\n 1: {n}\n")).collect();
    let sandbox = inputs(&[&profile]);
    for format in ["--binary", "--gcc", "--extbinary", "--compress-all-sections"] {
        let script = format!("sampleprof merge {format} a | sampleprof merge -j4 --text -");
        assert!(sandbox.run(&script).succeeds() == profile, "{format}");
    }
}

#[test]
fn options_that_contradict_are_refused() {
    let sandbox = inputs(&[EXAMPLE, CONTEXTS]);
    sandbox.run("sampleprof merge --md5-indexed-tables a").fails(1, &["--use-md5"]);
    sandbox.run("sampleprof merge --md5-indexed-tables --use-md5 b").fails(1, &["contexts"]);
    sandbox.run("sampleprof merge --gcov-version=3 a").fails(2, &["--gcc"]);
}

#[test]
fn each_gcov_version_has_its_strings() {
    let words = "03000000 01000000 00000000 01000000 66000000 02000000 6d61696e00000000";
    let bytes = "03000000 01000000 00 02000000 6600 05000000 6d61696e00";
    let with_files = "00000000 03000000 01000000 00 ffffffff 02000000 6600 ffffffff 05000000 6d61696e00 ffffffff";
    let node = concat!(
        "02000000 01000000 00000000",         // main, one line, no inlinee
        "02000100 01000000 0500000000000000", // 1.2, one target, 5
        "07000000 0100000000000000 0400000000000000", // f:4
        "000000ae 00000000 00000000 000000af 80010000", // no modules; the working set
    );
    let sandbox = inputs(&["main:5:1\n 1.2: 5 f:4\n"]);
    for (option, version, names) in [
        ("--gcov-version=704", "2a373034", words),
        ("--gcov-version=1", "01000000", words),
        ("", "02000000", bytes),
        ("--gcov-version=3", "03000000", with_files),
    ] {
        sandbox.run(&format!("sampleprof merge --gcc {option} a -o out")).succeeds();
        let file = hex(&fs::read(sandbox.path("out")).unwrap());
        assert!(file.starts_with(&format!("61646367{version}00000000")), "{file}");
        for part in [&format!("{names} 000000ac"), node] {
            assert!(file.contains(&part.replace(' ', "")), "{option}: {file}");
        }
    }
}

/// A version 3 file with one function `f`, in the source file `file`.
fn gcov_3(file: u8, timestamp: u64, head: u64) -> Vec<u8> {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let fields: [&[u8]; 12] = [
        b"adcg",
        &words(&[3, 0, 0xa800_0000]),
        &[0; 6 * 8],                     // an empty summary
        &words(&[0xaa00_0000, 0, 1, 2]), // one file
        &[file, 0],
        &words(&[1, 2]), // one name
        b"f\0",
        &words(&[0]),                 // its file
        &words(&[0xac00_0000, 0, 1]), // one function
        &head.to_le_bytes(),
        &timestamp.to_le_bytes(),
        &words(&[0, 0, 0]), // its name, no lines, no inlinees
    ];
    fields.concat()
}

#[test]
fn gcov_3_keeps_source_files_apart_and_the_first_timestamp() {
    let sandbox = inputs(&["f:0:8\n"]);
    sandbox.write("x1", gcov_3(b'x', 0x99, 1));
    sandbox.write("x2", gcov_3(b'x', 0x77, 2));
    sandbox.write("y", gcov_3(b'y', 0x55, 4));
    sandbox.run("sampleprof merge --gcc --gcov-version=3 y x1 x2 a -o out").succeeds();
    let file = hex(&fs::read(sandbox.path("out")).unwrap());
    for part in [
        "02000000 02000000 7800 02000000 7900", // the files x and y
        "02000000 6600 00000000 02000000 6600 01000000", // f in each
        "0b00000000000000 7700000000000000 01000000", // x's, and the f that has no file
        "0400000000000000 5500000000000000 02000000", // y's
    ] {
        assert!(file.contains(&part.replace(' ', "")), "{part}: {file}");
    }
    assert_eq!(sandbox.run("sampleprof merge --text out").warns(&["source files"]), "f:0:15\n");
}

#[test]
fn nothing_after_the_end_is_lost_in_silence() {
    let sandbox = inputs(&[EXAMPLE]);
    for format in ["--binary", "--extbinary", "--gcc"] {
        sandbox.run(&format!("sampleprof merge {format} a -o out")).succeeds();
        sandbox.run("cat out out | sampleprof merge --text -").fails(1, &["a second profile"]);
        if format != "--binary" {
            sandbox.run("cat out a | sampleprof merge --text -").fails(1, &["a second profile"]);
            sandbox.run("(cat out; echo x) | sampleprof merge --text -").warns(&["after the end"]);
            sandbox.run("(cat out; echo) | sampleprof merge --text -").succeeds();
        }
    }
}

#[test]
fn a_total_that_saturates_in_a_gcov_file_gets_a_warning() {
    let sandbox = inputs(&["f:1:0\n 1: 18446744073709551615\n 2: 1\n"]);
    sandbox.run("sampleprof merge --gcc a | sampleprof merge --text -").warns(&["overflow"]);
}
