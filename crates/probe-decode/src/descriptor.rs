//! `.pseudo_probe_desc`: the name and checksum of every function that was compiled with probes.

use std::borrow::Cow;

use elf_image::{Image, Pages};
use hashbrown::HashTable;
use profile_core::{Cursor, CursorError, Guid, Located};
use rayon::prelude::*;

use crate::chunks::{self, Records};
use crate::encoding::Encoding;
use crate::{Damage, Error, Probes};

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
    pages: &'data dyn Pages,
}

impl<'data> DescriptorSections<'data> {
    /// Finds the sections. Having none is [`Error::NoProbes`].
    pub fn read(image: &Image<'data>) -> Result<Self, Error> {
        let sections = image.sections_named(SECTION).map(|section| section.data());
        let sections = sections.collect::<Result<Vec<_>, _>>()?;
        if sections.is_empty() {
            return Err(Error::NoProbes);
        }
        Ok(DescriptorSections { sections, encoding: Encoding::of(image), pages: image.pages() })
    }

    /// The descriptors whose GUIDs are `wanted`, in the file's order, read on all cores.
    ///
    /// Functions that exist only inlined are there, and so are those that the linker dropped. A
    /// GUID can repeat, even with different checksums.
    pub fn select<F: Fn(Guid) -> bool + Sync>(
        &self,
        wanted: F,
    ) -> Result<impl Iterator<Item = Descriptor<'_>> + use<'_, F>, Error> {
        Ok(self.read_chunks(wanted)?.into_iter().flatten())
    }

    /// All descriptors.
    pub fn all(&self) -> Result<Descriptors<'_>, Error> {
        self.read_chunks(|_| true).map(Descriptors::new)
    }

    /// The descriptors of the functions that `probes` mention, and of few others.
    pub fn used_by(&self, probes: &Probes) -> Result<Descriptors<'_>, Error> {
        let mentioned = GuidFilter::of(probes);
        self.read_chunks(|guid| mentioned.may_hold(guid)).map(Descriptors::new)
    }

    fn read_chunks(
        &self,
        wanted: impl Fn(Guid) -> bool + Sync,
    ) -> Result<Vec<Vec<Descriptor<'_>>>, Error> {
        let format = Wanted { wanted, encoding: self.encoding, pages: self.pages };
        let mut chunks = Vec::new();
        for section in &self.sections {
            let read = chunks::read_all(&format, section);
            chunks.extend(read.map_err(|damage| Error::Damaged { section: SECTION, damage })?);
        }
        Ok(chunks)
    }
}

/// Descriptors by GUID. Of several with one GUID, this has the first.
#[derive(Debug)]
pub struct Descriptors<'data> {
    chunks: Vec<Vec<Descriptor<'data>>>,
    /// A chunk, and a place in it. Each descriptor is found by its GUID, which is a hash already.
    places: HashTable<(u32, u32)>,
}

impl<'data> Descriptors<'data> {
    fn new(chunks: Vec<Vec<Descriptor<'data>>>) -> Self {
        let mut places = HashTable::with_capacity(chunks.iter().map(Vec::len).sum::<usize>() / 2);
        let hash_at = |&(chunk, nth): &(u32, u32)| chunks[chunk as usize][nth as usize].guid.0;
        for (chunk, descriptors) in (0..).zip(&chunks) {
            for (nth, &Descriptor { guid: Guid(hash), .. }) in (0..).zip(descriptors) {
                places.entry(hash, |place| hash_at(place) == hash, hash_at).or_insert((chunk, nth));
            }
        }
        Descriptors { chunks, places }
    }

    /// The descriptor of `guid`. Compilers leave some out, such as those of outlined functions.
    #[inline]
    pub fn get(&self, guid: Guid) -> Option<&Descriptor<'data>> {
        self.places.find(guid.0, |place| self.at(place).guid == guid).map(|place| self.at(place))
    }

    /// All of them, in no order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Descriptor<'data>> {
        self.places.iter().map(|place| self.at(place))
    }

    #[inline]
    fn at(&self, &(chunk, nth): &(u32, u32)) -> &Descriptor<'data> {
        &self.chunks[chunk as usize][nth as usize]
    }
}

/// A bit for each GUID, by its low bits. It fills several times faster than an exact set.
struct GuidFilter(Vec<u64>);

impl GuidFilter {
    fn of(probes: &Probes) -> GuidFilter {
        // Even for a few nodes it must turn away nearly all of a million descriptors.
        let words = (probes.node_count() / 16).max(8 << 10).next_power_of_two();
        let share = probes.node_count().div_ceil(rayon::current_num_threads().min(4)).max(1);
        let filters = probes.nodes.par_chunks(share).map(|nodes| {
            let mut filter = GuidFilter(vec![0; words]);
            for node in nodes {
                let (word, bit) = filter.place(node.guid());
                filter.0[word] |= bit;
            }
            filter
        });
        let union = filters.reduce_with(|mut all, other| {
            all.0.iter_mut().zip(other.0).for_each(|(word, bits)| *word |= bits);
            all
        });
        union.unwrap_or_else(|| GuidFilter(vec![0]))
    }

    #[inline]
    fn may_hold(&self, guid: Guid) -> bool {
        let (word, bit) = self.place(guid);
        self.0[word] & bit != 0
    }

    #[inline]
    fn place(&self, guid: Guid) -> (usize, u64) {
        ((guid.0 / 64) as usize & (self.0.len() - 1), 1 << (guid.0 % 64))
    }
}

struct Wanted<'a, F> {
    wanted: F,
    encoding: Encoding,
    pages: &'a dyn Pages,
}

impl<'data, F: Fn(Guid) -> bool + Sync> Records<'data> for Wanted<'_, F> {
    const TASK: &'static str = "scan descriptors";
    type Item = Descriptor<'data>;

    #[inline]
    fn read(&self, cursor: &mut Cursor<'data>) -> Result<Option<Self::Item>, Located<Damage>> {
        // Each length says where the next one is, so the processor cannot run ahead by itself.
        if let Some(ahead) = cursor.rest().get(2048..2048 + 192) {
            profile_core::prefetch(ahead);
        }
        let descriptor = read_descriptor(cursor, self.encoding).map_err(Located::convert)?;
        Ok((self.wanted)(descriptor.guid).then_some(descriptor))
    }

    fn synchronize(&self, cursor: &mut Cursor<'data>) -> bool {
        read_descriptor(cursor, self.encoding).is_ok_and(|descriptor| {
            descriptor.name.iter().all(u8::is_ascii_graphic)
                && Guid::of(descriptor.name) == descriptor.guid
        })
    }

    fn done_with(&self, bytes: &[u8]) {
        self.pages.release(bytes);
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
