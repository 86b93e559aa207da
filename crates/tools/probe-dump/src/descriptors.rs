//! The list of descriptors.

use std::io;

use probe_decode::{Descriptor, DescriptorSections, Error};
use profile_core::{Guid, write_in_order};
use rayon::prelude::*;
use tool_cli::Writer;

use crate::args::Format;
use crate::lines::{Line, PIECE_LEN};
use crate::names::Spelling;

/// The descriptors that `is_listed` accepts, by GUID.
pub(crate) fn sorted<'a>(
    sections: &'a DescriptorSections<'_>,
    format: Format,
    is_listed: impl Fn(Guid) -> bool + Sync,
) -> Result<Vec<Descriptor<'a>>, Error> {
    let mut descriptors = sections.select(is_listed)?;
    descriptors.par_sort_unstable_by_key(|descriptor| (descriptor.guid, descriptor.checksum));
    // Each object that uses an inline function describes it. LLVM prints every copy.
    if format != Format::Llvm {
        descriptors.dedup();
    }
    Ok(descriptors)
}

pub(crate) fn write(
    descriptors: &[Descriptor<'_>],
    spelling: Spelling,
    out: &mut Writer<'_>,
) -> io::Result<()> {
    if spelling.format == Format::Llvm {
        out.write_all(b"Pseudo Probe Desc:\n")?;
    }
    let pieces = profile_core::batches(descriptors.iter(), PIECE_LEN, |each| each.name.len() + 64);
    write_in_order(out, pieces, |piece, buffer| {
        for (nth, &&Descriptor { guid, checksum, name }) in piece.iter().enumerate() {
            // Sorting has scattered the names over the file.
            if let Some(later) = piece.get(nth + 8) {
                profile_core::prefetch(later.name);
            }
            let (mut line, name) = (Line(buffer), spelling.apply(name));
            match spelling.format {
                Format::Tsv => line.hex64(guid.0).text("\t").hex64(checksum).text("\t").text(&name),
                Format::Json => {
                    line.text(r#"{"guid":""#)
                        .hex64(guid.0)
                        .text(r#"","checksum":""#)
                        .hex64(checksum);
                    line.text(r#"","function":"#).text(&name).text("}")
                }
                Format::Llvm => {
                    line.text("GUID: ").decimal(guid.0).text(" Name: ").text(&name);
                    line.text("\nHash: ").decimal(checksum)
                }
            }
            .text("\n");
        }
    })
}
