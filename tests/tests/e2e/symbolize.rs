//! The symbolize crate on `tests/fixtures/probes/app`. The stacks are llvm-symbolizer's.

use std::fs;

use ::symbolize::{Error, Files, Symbolizer, source_name};
use elf_image::Image;
use harness::project_root;
use proptest::prelude::*;

struct OneFile;

impl Files for OneFile {}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(project_root().join("tests/fixtures/probes").join(name)).unwrap()
}

fn symbolizer(file: &[u8]) -> Result<Option<Symbolizer<'_>>, Error> {
    Symbolizer::new(&Image::parse(file)?, &OneFile)
}

#[test]
fn an_address_has_its_inline_stack() {
    let file = fixture("app");
    let symbolizer = symbolizer(&file).unwrap().unwrap();
    let stack = |address: u64| {
        let [(_, source)] = &symbolizer.sources_at(&[address]).unwrap()[..] else { panic!() };
        let span = source.spans.iter().find(|span| span.addresses.contains(&address)).unwrap();
        let frames = source.frames(span).map(|(scope, location)| {
            let name = str::from_utf8(symbolizer.name(scope.name)).unwrap();
            format!("{}@{}:{}", name.split('.').next().unwrap(), scope.decl_line, location.line)
        });
        frames.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(stack(0x20_1670), "main@44:44");
    assert_eq!(stack(0x20_1680), "main@44:0");
    assert_eq!(stack(0x20_16b0), "_ZL5outeri@19:20 main@44:47");
    assert_eq!(stack(0x20_16c0), "_ZL5inneri@17:17 _ZL5outeri@19:21 main@44:47");
}

#[test]
fn functions_have_the_extents_of_their_symbols_and_spans_tile_them() {
    let file = fixture("app");
    let symbols = Image::parse(&file).unwrap().symbols().unwrap();
    let symbolizer = symbolizer(&file).unwrap().unwrap();
    let functions = symbolizer.functions().unwrap();
    let ranges = functions.iter().flat_map(|function| function.ranges.clone());
    assert!(ranges.eq(symbols.functions().iter().map(elf_image::Function::addresses)));

    let last_bytes: Vec<_> = functions.iter().map(|function| function.ranges[0].end - 1).collect();
    assert_eq!(symbolizer.functions_at(&last_bytes[3..4]).unwrap(), functions[3..4]);
    assert_eq!(symbolizer.functions_at(&[0, u64::MAX]).unwrap(), []);
    let sources = symbolizer.sources_at(&last_bytes).unwrap();
    assert!(sources.iter().map(|(function, _)| function).eq(&functions));
    for (function, source) in sources {
        let covered = source.spans.into_iter().flat_map(|span| span.addresses);
        assert!(covered.eq(function.ranges.into_iter().flatten()));
    }
}

#[test]
fn a_file_without_dwarf_has_no_symbolizer() {
    assert!(symbolizer(&fixture("mips")).unwrap().is_none());
}

#[test]
fn parts_and_copies_are_named_after_their_function() {
    for name in ["f.cold", "f.resume", "f.part.0.cold", "f.isra.0", "f.llvm.123"] {
        assert_eq!(source_name(name.as_bytes()), b"f", "{name}");
    }
    assert_eq!(source_name(b"f.__uniq.12"), b"f.__uniq.12");
}

/// Where the DWARF section `name` lies in `file`.
fn place_of(file: &[u8], name: &str) -> std::ops::Range<usize> {
    let data = Image::parse(file).unwrap().section(name).unwrap().data().unwrap();
    let start = data.as_ptr().addr() - file.as_ptr().addr();
    start..start + data.len()
}

#[test]
fn an_error_names_its_unit() {
    let mut file = fixture("app");
    let version = place_of(&file, ".debug_info").start + 4;
    file[version] = 9;
    let error = symbolizer(&file).unwrap().unwrap().functions().unwrap_err().to_string();
    assert!(error.starts_with("unit at offset 0x0 of .debug_info: damaged DWARF"), "{error}");
}

proptest! {
    #![proptest_config(harness::seeded(400))]

    #[test]
    fn damaged_dwarf_gives_an_error_or_spans_inside_their_functions(
        section in prop::sample::select(
            &[".debug_info", ".debug_abbrev", ".debug_line", ".debug_addr", ".debug_rnglists"][..]
        ),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut file = fixture("app");
        let place = place_of(&file, section);
        for (at, byte) in edits {
            file[place.start + at.index(place.len())] = byte;
        }
        let addresses: Vec<_> = (0x20_1550..0x20_1990).step_by(16).collect();
        let sources = symbolizer(&file).unwrap().unwrap().sources_at(&addresses);
        for (function, source) in sources.unwrap_or_default() {
            for span in &source.spans {
                let start = span.addresses.start;
                prop_assert!(function.ranges.iter().any(|range| range.contains(&start)));
                prop_assert!(source.frames(span).count() <= source.scopes.len());
            }
        }
    }
}
