//! `.pseudo_probe_desc`: the name and checksum of every function that was compiled with probes.

use std::borrow::Cow;

use elf_image::Image;
use profile_core::{Cursor, CursorError, Guid, Located};
use rustc_hash::FxHashMap;

use crate::encoding::Encoding;
use crate::{Error, Probes};

pub(crate) const SECTION: &str = ".pseudo_probe_desc";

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
    encoding: Encoding,
}

impl<'data> DescriptorSections<'data> {
    /// Finds the sections. Having none is [`Error::NoProbes`].
    pub fn read(image: &Image<'data>) -> Result<Self, Error> {
        let sections = image.sections_named(SECTION).map(|section| section.data());
        let sections = sections.collect::<Result<Vec<_>, _>>()?;
        if sections.is_empty() {
            return Err(Error::NoProbes);
        }
        Ok(DescriptorSections { sections, encoding: Encoding::of(image) })
    }

    /// Calls `visit` with each descriptor, in the file's order.
    ///
    /// Functions that exist only inlined are there, and so are those that the linker dropped. A
    /// GUID can repeat, even with different checksums.
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(Descriptor<'a>)) -> Result<(), Error> {
        for section in &self.sections {
            let mut cursor = Cursor::new(section);
            while !cursor.is_empty() {
                let descriptor = read_descriptor(&mut cursor, self.encoding);
                visit(descriptor.map_err(|damage| Error::Damaged {
                    section: SECTION,
                    damage: damage.convert(),
                })?);
            }
        }
        Ok(())
    }

    /// The descriptors of the functions that `probes` mention, and no others.
    pub fn used_by(&self, probes: &Probes) -> Result<Descriptors<'_>, Error> {
        let mut by_guid = FxHashMap::default();
        for node in probes.functions().flat_map(|function| function.nodes()) {
            by_guid.entry(node.guid()).or_insert(None);
        }
        self.for_each(|descriptor| {
            if let Some(slot @ None) = by_guid.get_mut(&descriptor.guid) {
                *slot = Some(descriptor);
            }
        })?;
        Ok(Descriptors { by_guid })
    }
}

/// Descriptors by GUID. Of several with one GUID, this has the first.
#[derive(Debug)]
pub struct Descriptors<'data> {
    by_guid: FxHashMap<Guid, Option<Descriptor<'data>>>,
}

impl<'data> Descriptors<'data> {
    /// The descriptor of `guid`. Compilers leave some out, such as those of outlined functions.
    #[inline]
    pub fn get(&self, guid: Guid) -> Option<&Descriptor<'data>> {
        self.by_guid.get(&guid)?.as_ref()
    }

    /// Each GUID that the probes mention, with its descriptor, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (Guid, Option<&Descriptor<'data>>)> {
        self.by_guid.iter().map(|(&guid, descriptor)| (guid, descriptor.as_ref()))
    }
}

#[inline]
fn read_descriptor<'data>(
    cursor: &mut Cursor<'data>,
    encoding: Encoding,
) -> Result<Descriptor<'data>, Located<CursorError>> {
    let guid = Guid(encoding.u64(cursor)?);
    let checksum = encoding.u64(cursor)?;
    let name_len = cursor.uleb128()?;
    Ok(Descriptor { guid, checksum, name: cursor.bytes(name_len)? })
}
