//! `.pseudo_probe_desc`: the name and checksum of every function that was compiled with probes.

use std::borrow::Cow;

use elf_image::{Image, Pages};
use hashbrown::hash_table::{Entry, HashTable};
use profile_core::{Cursor, CursorError, Guid, Located, large_vec};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::chunks::{self, Records};
use crate::encoding::Encoding;
use crate::{Damage, Error, Probes};

pub(crate) const SECTION: &str = ".pseudo_probe_desc";

/// About how much of a C++ program's section goes to each function, with all its copies.
const BYTES_PER_GUID: usize = 256;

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
    pub fn select(
        &self,
        wanted: impl Fn(Guid) -> bool + Sync,
    ) -> Result<Vec<Descriptor<'_>>, Error> {
        let mut found = Vec::new();
        self.read_all(wanted, |chunk| found.extend_from_slice(chunk))?;
        Ok(found)
    }

    /// All descriptors.
    pub fn all(&self) -> Result<Descriptors<'_>, Error> {
        self.by_guid(|_| true, usize::MAX)
    }

    /// The descriptors of the functions that `probes` mention, and of few others.
    pub fn used_by(&self, probes: &Probes) -> Result<Descriptors<'_>, Error> {
        let mentioned = GuidFilter::of(probes);
        self.by_guid(|guid| mentioned.may_hold(guid), probes.nodes().len() / 4)
    }

    /// The tables start with room for about `expected` GUIDs, if the sections can have so many.
    fn by_guid(
        &self,
        wanted: impl Fn(Guid) -> bool + Sync,
        expected: usize,
    ) -> Result<Descriptors<'_>, Error> {
        let len: usize = self.sections.iter().map(|section| section.len()).sum();
        let mut tally = Tally::with_capacity(expected.min(len / BYTES_PER_GUID));
        self.read_all(wanted, |chunk| chunk.iter().for_each(|&each| tally.add(each)))?;
        Ok(tally.finish())
    }

    fn read_all<'a>(
        &'a self,
        wanted: impl Fn(Guid) -> bool + Sync,
        mut take: impl FnMut(&[Descriptor<'a>]) + Send,
    ) -> Result<(), Error> {
        let format = Wanted { wanted, encoding: self.encoding, pages: self.pages };
        let read = |section: &'a Cow<'_, [u8]>| chunks::read_all(&format, section, &mut take);
        let result = self.sections.iter().try_for_each(read);
        result.map_err(|damage| Error::Damaged { section: SECTION, damage })
    }
}

/// One descriptor for each GUID.
///
/// Functions of one name can differ, as the `__cxx_global_var_init` of each object do, and nothing
/// says which copy a probe belongs to. This has the commonest checksum, and of equals the first.
#[derive(Debug)]
pub struct Descriptors<'data> {
    distinct: Vec<Descriptor<'data>>,
    /// Places in `distinct`, found by the GUID, which is a hash already.
    places: HashTable<u32>,
}

impl<'data> Descriptors<'data> {
    /// The descriptor of `guid`. Compilers leave some out, such as those of outlined functions.
    #[inline]
    pub fn get(&self, guid: Guid) -> Option<&Descriptor<'data>> {
        self.place_of(guid).map(|place| &self.distinct[place as usize])
    }

    /// Where that is among [`Descriptors::iter`].
    #[inline]
    pub fn place_of(&self, guid: Guid) -> Option<u32> {
        self.places.find(guid.0, |&place| self.distinct[place as usize].guid == guid).copied()
    }

    /// All of them, in the file's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Descriptor<'data>> {
        self.distinct.iter()
    }
}

/// [`Descriptors`] while they are read.
struct Tally<'data> {
    firsts: Descriptors<'data>,
    /// For each place, how many descriptors have the first one's checksum.
    copies: Vec<u32>,
    /// For a place and another checksum: how many have it, and how early it came.
    rivals: FxHashMap<(u32, u64), (u32, usize)>,
}

impl<'data> Tally<'data> {
    fn with_capacity(len: usize) -> Self {
        let (distinct, places) = (large_vec(len), HashTable::with_capacity(len));
        let firsts = Descriptors { distinct, places };
        Tally { firsts, copies: Vec::with_capacity(len), rivals: FxHashMap::default() }
    }

    /// By itself the table would grow in small steps, and read the descriptors in a random order.
    #[cold]
    fn grow(&mut self) {
        let Descriptors { distinct, places } = &mut self.firsts;
        *places = HashTable::with_capacity(4 * distinct.len() + 4);
        for (place, descriptor) in (0..).zip(&*distinct) {
            places.insert_unique(descriptor.guid.0, place, |&at| distinct[at as usize].guid.0);
        }
    }

    #[inline]
    fn add(&mut self, descriptor: Descriptor<'data>) {
        if self.firsts.places.len() == self.firsts.places.capacity() {
            self.grow();
        }
        let (Descriptors { distinct, places }, hash) = (&mut self.firsts, descriptor.guid.0);
        let hash_at = |&place: &u32| distinct[place as usize].guid.0;
        let place = match places.entry(hash, |place| hash_at(place) == hash, hash_at) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                new.insert(distinct.len() as u32);
                distinct.push(descriptor);
                return self.copies.push(1);
            }
        };
        if distinct[place as usize].checksum == descriptor.checksum {
            self.copies[place as usize] += 1;
        } else {
            let new = (0, self.rivals.len());
            self.rivals.entry((place, descriptor.checksum)).or_insert(new).0 += 1;
        }
    }

    fn finish(mut self) -> Descriptors<'data> {
        let mut rivals: Vec<_> = self.rivals.into_iter().collect();
        rivals.sort_unstable_by_key(|&(_, (_, order))| order);
        for ((place, checksum), (copies, _)) in rivals {
            if copies > self.copies[place as usize] {
                self.copies[place as usize] = copies;
                self.firsts.distinct[place as usize].checksum = checksum;
            }
        }
        self.firsts
    }
}

/// A bit for each GUID, by its low bits. It fills several times faster than an exact set.
struct GuidFilter(Vec<u64>);

impl GuidFilter {
    fn of(probes: &Probes) -> GuidFilter {
        // Even for a few nodes it must turn away nearly all of a million descriptors.
        let words = (probes.nodes().len() / 16).max(8 << 10).next_power_of_two();
        let share = probes.nodes().len().div_ceil(rayon::current_num_threads().min(4)).max(1);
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

    fn synchronize(&self, cursor: &mut Cursor<'data>) -> Result<(), u64> {
        let start = cursor.offset();
        let is_real = read_descriptor(cursor, self.encoding).is_ok_and(|descriptor| {
            descriptor.name.iter().all(u8::is_ascii_graphic)
                && Guid::of(descriptor.name) == descriptor.guid
        });
        if is_real { Ok(()) } else { Err(start) }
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
