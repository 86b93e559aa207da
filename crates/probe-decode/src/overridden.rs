//! Weak functions that lost their symbol to another definition, and whose code was linked anyway.
//!
//! The record of such a function names the other one. Only DWARF says whose the nameless code is,
//! and the unwind table says, at little cost, whether there is any.

use std::ops::Range;

use elf_image::{Image, Symbols};
use gimli::{BaseAddresses, EhFrameHdr, RunTimeEndian};
use profile_core::Guid;
use rustc_hash::FxHashMap;
use symbolize::{Files, Symbolizer};

/// The addresses of the code without a symbol, in order, by the hash of its name.
pub(crate) type Overridden = FxHashMap<Guid, Vec<Range<u64>>>;

struct NoOtherFiles;

impl Files for NoOtherFiles {}

/// Probes do not depend on these tables, so one that is missing or unreadable is just no evidence.
pub(crate) fn find(image: &Image<'_>, symbols: &Symbols<'_>) -> Option<Overridden> {
    // llvm-bolt leaves old code behind, and its records name no symbols.
    if image.section(".note.bolt_info").is_some() {
        return None;
    }
    let starts = nameless_starts(image, symbols).filter(|starts| !starts.is_empty())?;
    let symbolizer = Symbolizer::new(image, &NoOtherFiles).ok()??;
    let mut overridden = Overridden::default();
    for function in symbolizer.functions_at(&starts).ok()? {
        let code = function.ranges[0].clone();
        if starts.binary_search(&code.start).is_ok() {
            overridden.entry(Guid::of(symbolizer.name(function.name))).or_default().push(code);
        }
    }
    Some(overridden)
}

/// Where functions start, in order, that are in the unwind table and in no symbol.
fn nameless_starts(image: &Image<'_>, symbols: &Symbols<'_>) -> Option<Vec<u64>> {
    let section = image.section(".eh_frame_hdr")?;
    let endian = if image.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let bases = BaseAddresses::default().set_eh_frame_hdr(section.address);
    let address_size = if image.is_64_bit() { 8 } else { 4 };
    let header = EhFrameHdr::new(section.stored()?, endian).parse(&bases, address_size).ok()?;
    let table = header.table()?;

    let is_nameless = |start| {
        // A symbol without a size is taken to reach the next one, whatever lies between.
        let has_size = |id| symbols.aliases(id).iter().any(|symbol| symbol.size > 0);
        let mut text = image.sections().iter().filter(|section| section.name.starts_with(b".text"));
        !symbols.function_at(start).is_some_and(has_size)
            && text.any(|text| start.wrapping_sub(text.address) < text.size)
    };
    let mut named = symbols.functions().iter().map(|function| function.address).peekable();
    let (mut entries, mut starts) = (table.iter(&bases), Vec::new());
    while let Some((start, _)) = entries.next().ok()? {
        let start = start.direct().ok()?;
        while named.next_if(|&address| address < start).is_some() {}
        if named.peek() != Some(&start) && is_nameless(start) {
            starts.push(start);
        }
    }
    starts.is_sorted().then_some(starts)
}
