//! The function ids and the descriptor table of a merged profile.

use std::cmp::Reverse;

use bolt_profile::yaml::{Descriptor, FunctionId, InlineNode};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::totals::{Callee, Entry};
use super::versions::Node;

/// The id of each of `entries`, and whether they had to be chosen anew.
///
/// Profiles of one binary agree on ids, and those are kept. Otherwise an id could name two
/// functions, and one that a file does not explain means nothing. New ids follow the names, since
/// an order taken from the old ids would depend on what was merged before.
pub(super) fn function_ids(entries: &[(Box<[u8]>, Entry)]) -> (Vec<FunctionId>, bool) {
    let mut listed: Vec<_> = entries
        .iter()
        .enumerate()
        .filter_map(|(place, (key, entry))| Some((entry.ids?, key, place)))
        .collect();
    listed.par_sort_unstable();
    let agree = listed.iter().all(|((least, greatest), ..)| least == greatest)
        && listed.is_sorted_by(|(a, ..), (b, ..)| a < b);
    if !agree {
        listed.par_sort_unstable_by_key(|&(_, key, _)| key);
    }

    let id_if_unlisted = |(key, _): &(Box<[u8]>, Entry)| match Callee::from_key(key) {
        Callee::Unlisted(id) if agree => id,
        _ => FunctionId::UNKNOWN,
    };
    let mut ids: Vec<_> = entries.iter().map(id_if_unlisted).collect();
    for (((own_id, _), _, place), new_id) in listed.into_iter().zip(1..) {
        ids[place] = if agree { own_id } else { FunctionId(new_id) };
    }
    (ids, !agree)
}

/// The descriptors of all inputs. As in llvm-bolt, the most used get the shortest numbers.
pub(super) struct DescriptorTable {
    pub(super) descriptors: Vec<Descriptor>,
    places: FxHashMap<Descriptor, u32>,
}

impl DescriptorTable {
    pub(super) fn new<'a>(
        all: FxHashSet<Descriptor>,
        nodes: impl Iterator<Item = &'a Node>,
    ) -> Self {
        let mut uses: FxHashMap<_, u32> =
            all.into_iter().map(|descriptor| (descriptor, 0)).collect();
        nodes.for_each(|node| *uses.entry(node.descriptor).or_default() += 1);
        let mut ranked: Vec<_> =
            uses.iter().map(|(&descriptor, &uses)| Reverse((uses, descriptor))).collect();
        ranked.par_sort_unstable();
        let descriptors: Vec<_> =
            ranked.into_iter().map(|Reverse((_, descriptor))| descriptor).collect();
        let mut places = uses;
        places.extend(descriptors.iter().copied().zip(0..));
        DescriptorTable { descriptors, places }
    }

    pub(super) fn index(&self, &Node { descriptor, parent, call_site }: &Node) -> InlineNode {
        InlineNode { descriptor: self.places[&descriptor], parent, call_site }
    }
}
