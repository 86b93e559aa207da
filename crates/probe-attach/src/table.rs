//! `pseudo_probe_desc`: the functions that inline trees point to.

use std::cmp::Reverse;

use bolt_profile::yaml::{Descriptor, InlineNode};
use probe_decode::Descriptors;
use profile_core::Guid;
use rustc_hash::FxHashMap;

pub(crate) struct Table {
    pub(crate) descriptors: Vec<Descriptor>,
    places: FxHashMap<Guid, u32>,
    /// The places of descriptors that did not come from the binary.
    kept: FxHashMap<Descriptor, u32>,
}

impl Table {
    /// The table for tree nodes with these `guids`. The commonest get the shortest numbers.
    pub(crate) fn new(guids: impl Iterator<Item = Guid>, known: &Descriptors<'_>) -> Table {
        let mut uses = FxHashMap::<Guid, u32>::default();
        guids.for_each(|guid| *uses.entry(guid).or_default() += 1);
        let mut ranked: Vec<_> = uses.iter().map(|(&guid, &uses)| Reverse((uses, guid))).collect();
        ranked.sort_unstable();

        let mut places = uses;
        places.extend(ranked.iter().map(|&Reverse((_, guid))| guid).zip(0..));
        // An outlined function has no descriptor, and 0 is the checksum of no control flow.
        let descriptors = ranked.iter().map(|&Reverse((_, guid))| Descriptor {
            guid,
            checksum: known.get(guid).map_or(0, |found| found.checksum),
        });
        Table { descriptors: descriptors.collect(), places, kept: FxHashMap::default() }
    }

    /// The place of one of the GUIDs that the table was made for.
    pub(crate) fn place_of(&self, guid: Guid) -> u32 {
        self.places[&guid]
    }

    /// Makes `tree`, which points into `old`, point into this table.
    pub(crate) fn adopt(&mut self, tree: &mut [InlineNode], old: &[Descriptor]) {
        for node in tree {
            let descriptor = old[node.descriptor as usize];
            let known = self.places.get(&descriptor.guid).copied();
            let known = known.filter(|&place| self.descriptors[place as usize] == descriptor);
            node.descriptor = known.unwrap_or_else(|| {
                *self.kept.entry(descriptor).or_insert_with(|| {
                    self.descriptors.push(descriptor);
                    self.descriptors.len() as u32 - 1
                })
            });
        }
    }
}
