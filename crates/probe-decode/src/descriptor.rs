//! `.pseudo_probe_desc`: the name and checksum of every function that was compiled with probes.

use std::borrow::Cow;

use elf_image::Image;
use profile_core::{Cursor, CursorError, Guid, Located};

use crate::Error;
use crate::section::ByteOrder;

const SECTION: &str = ".pseudo_probe_desc";

/// What the compiler recorded about a source function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor<'data> {
    /// The hash of its name.
    pub guid: Guid,
    /// A hash of its control flow.
    pub checksum: u64,
    /// Its linkage name.
    pub name: &'data [u8],
}

/// The descriptor sections of a file, unpacked but not parsed.
#[derive(Debug)]
pub struct DescriptorSections<'data> {
    sections: Vec<Cow<'data, [u8]>>,
    byte_order: ByteOrder,
}

impl<'data> DescriptorSections<'data> {
    /// Finds the sections. Having none is [`Error::NoProbes`].
    pub fn read(image: &Image<'data>) -> Result<Self, Error> {
        let sections = image.sections_named(SECTION).map(|section| section.data());
        let sections = sections.collect::<Result<Vec<_>, _>>()?;
        if sections.is_empty() {
            return Err(Error::NoProbes);
        }
        Ok(DescriptorSections { sections, byte_order: ByteOrder::of(image) })
    }

    /// Calls `visit` with each descriptor, in the file's order.
    ///
    /// Functions that exist only inlined are there, and so are those that the linker dropped. A
    /// GUID can repeat, even with different checksums.
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(Descriptor<'a>)) -> Result<(), Error> {
        for section in &self.sections {
            let mut cursor = Cursor::new(section);
            while !cursor.is_empty() {
                let descriptor = read_descriptor(&mut cursor, self.byte_order);
                visit(descriptor.map_err(|damage| Error::Damaged {
                    section: SECTION,
                    damage: damage.convert(),
                })?);
            }
        }
        Ok(())
    }
}

#[inline]
fn read_descriptor<'data>(
    cursor: &mut Cursor<'data>,
    byte_order: ByteOrder,
) -> Result<Descriptor<'data>, Located<CursorError>> {
    let guid = Guid(byte_order.u64(cursor)?);
    let checksum = byte_order.u64(cursor)?;
    let name_len = cursor.uleb128()?;
    Ok(Descriptor { guid, checksum, name: cursor.bytes(name_len)? })
}
