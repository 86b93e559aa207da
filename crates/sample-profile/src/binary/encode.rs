//! Encoding records, in the grammar that [`decode`](super::decode) gives.

use profile_core::batches;
use rayon::prelude::*;

use super::{COUNTS_BLOCK, push_number};
use crate::{Frame, Function, Instance, Item, Location, NameId, Target, by_frequency};

/// Has `push` encode each item, on all cores. Returns the pieces, and where each item starts.
pub(crate) fn encode_all<T: Sync>(
    items: &[T],
    size_of: impl Fn(&T) -> usize + Sync,
    push: impl Fn(&T, &mut Vec<u8>, &mut Vec<u32>) + Sync,
) -> (Vec<Vec<u8>>, Vec<u64>) {
    const ENTRIES_IN_PIECE: usize = 16 << 10;
    let encode = |piece: Vec<&T>| {
        let (mut out, mut scratch) = (Vec::with_capacity(8 * ENTRIES_IN_PIECE), Vec::new());
        let mut push = |item| {
            let start = out.len() as u64;
            push(item, &mut out, &mut scratch);
            start
        };
        let starts: Vec<u64> = piece.into_iter().map(&mut push).collect();
        out.shrink_to_fit();
        (out, starts)
    };
    let pieces: Vec<_> = batches(items.iter(), ENTRIES_IN_PIECE, |item| size_of(item)).collect();
    let (pieces, starts): (Vec<_>, Vec<_>) = pieces.into_par_iter().map(encode).unzip();
    let (mut offsets, mut base) = (Vec::with_capacity(items.len()), 0);
    for (piece, starts) in pieces.iter().zip(starts) {
        offsets.extend(starts.into_iter().map(|start| base + start));
        base += piece.len() as u64;
    }
    (pieces, offsets)
}

/// How the records of one file are encoded.
#[derive(Clone, Copy, Default)]
pub(super) struct Encoder<'a> {
    /// Each name's place in the name table.
    pub(super) indices: &'a [u32],
    pub(super) is_composite: bool,
    pub(super) has_vtables: bool,
    pub(super) has_checksums: bool,
    pub(super) has_attributes: bool,
    pub(super) has_contexts: bool,
}

impl Encoder<'_> {
    /// `inlinees` is scratch space.
    pub(super) fn push_record(
        &self,
        out: &mut Vec<u8>,
        key: u64,
        function: &Function,
        inlinees: &mut Vec<u32>,
    ) {
        if !self.is_composite {
            push_number(out, function.head());
        }
        push_number(out, key);
        function.count_inlinees(inlinees);
        let enter = |out: &mut Vec<u8>, instance: Instance<'_>| {
            self.push_site(out, instance);
            if self.is_composite {
                self.push_blocks(out, instance, (instance.index == 0).then_some(function.head()));
            } else {
                self.push_counts(out, instance);
            }
            push_number(out, inlinees[instance.index].into());
        };
        if self.has_vtables {
            function.whole().list(|_, item| match item {
                Item::Enter(instance) => enter(out, instance),
                Item::Leave(instance) => self.push_vtables(out, instance.vtables()),
                _ => {}
            });
        } else {
            function.instances().for_each(|instance| enter(out, instance));
        }
    }

    pub(super) fn push_metadata(
        &self,
        out: &mut Vec<u8>,
        key: u64,
        function: &Function,
        inlinees: &mut Vec<u32>,
    ) {
        push_number(out, key);
        function.count_inlinees(inlinees);
        for instance in function.instances() {
            self.push_site(out, instance);
            if self.has_checksums {
                push_number(out, instance.node.checksum);
            }
            if self.has_attributes {
                push_number(out, instance.node.attributes.0.into());
            }
            if self.has_contexts {
                break;
            }
            push_number(out, inlinees[instance.index].into());
        }
    }

    pub(super) fn push_context(&self, out: &mut Vec<u8>, function: &Function) {
        push_number(out, function.callers().len() as u64 + 1);
        for Frame { name, location } in function.frames() {
            self.push_name(out, name);
            push_location(out, location);
        }
    }

    #[inline]
    fn push_site(&self, out: &mut Vec<u8>, instance: Instance<'_>) {
        if instance.index > 0 {
            push_location(out, instance.node.location);
            self.push_name(out, instance.node.name);
        }
    }

    #[inline]
    fn push_counts(&self, out: &mut Vec<u8>, instance: Instance<'_>) {
        push_number(out, instance.node.total);
        push_number(out, instance.lines.len() as u64);
        for (line, calls) in instance.lines_with_calls() {
            push_location(out, line.location);
            push_number(out, line.count);
            push_number(out, calls.len() as u64);
            by_frequency(calls, |call| self.push_target(out, call));
        }
    }

    fn push_blocks(&self, out: &mut Vec<u8>, instance: Instance<'_>, head: Option<u64>) {
        if instance.node.total == 0 && head.unwrap_or(0) == 0 && instance.lines.is_empty() {
            return push_number(out, 0);
        }
        push_number(out, 1);
        push_number(out, COUNTS_BLOCK);
        let start = out.len();
        head.into_iter().for_each(|head| push_number(out, head));
        self.push_counts(out, instance);
        // The size is known last and goes first.
        let end = out.len();
        push_number(out, (end - start) as u64);
        out[start..].rotate_left(end - start);
    }

    fn push_vtables(&self, out: &mut Vec<u8>, vtables: &[Target]) {
        let sites = vtables.chunk_by(|a, b| a.location == b.location);
        push_number(out, sites.clone().count() as u64);
        for site in sites {
            push_location(out, site[0].location);
            push_number(out, site.len() as u64);
            site.iter().for_each(|vtable| self.push_target(out, vtable));
        }
    }

    #[inline]
    fn push_target(&self, out: &mut Vec<u8>, target: &Target) {
        self.push_name(out, target.name);
        push_number(out, target.count);
    }

    #[inline]
    fn push_name(&self, out: &mut Vec<u8>, name: NameId) {
        push_number(out, self.indices[name.index()].into());
    }
}

#[inline]
fn push_location(out: &mut Vec<u8>, location: Location) {
    push_number(out, location.line.into());
    push_number(out, location.discriminator.into());
}
