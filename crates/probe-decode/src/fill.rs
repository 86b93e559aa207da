//! Decoding the records of one function into its places in the flat arrays.

use bytemuck::Zeroable;
use elf_image::FunctionId;
use profile_core::large_vec;

use crate::ancestry::{Ancestry, Open};
use crate::parts::{Part, Trees};
use crate::record::{Anchor, RawNode, RawProbe, Visitor};
use crate::{Damage, Error, Node, NodeId, Probe};

/// Decodes one function after another, in buffers that stay in the cache.
#[derive(Default)]
pub(crate) struct Worker {
    open: Vec<Open>,
    unsorted: Vec<Probe>,
    counts: Vec<u32>,
}

impl Worker {
    pub(crate) fn decode(
        &mut self,
        parts: &[(FunctionId, Part<'_>)],
        nodes: &mut [Node],
        probes: &mut [Probe],
    ) -> Result<(), Error> {
        grow(&mut self.unsorted, probes.len());
        let mut filler = Filler {
            ancestry: Ancestry::new(&mut self.open, nodes.len()),
            nodes,
            probes: &mut self.unsorted,
            node_count: 0,
            probe_count: 0,
            offset: 0,
        };
        let mut highest = 0;
        for (_, part) in parts {
            highest = highest.max(part.highest_offset());
            match part {
                &Part::Whole(record, offset) => {
                    filler.offset = offset;
                    record.walk(&mut filler)?;
                }
                Part::Split(trees) => filler.append(trees),
            }
        }
        sort_by_offset(&self.unsorted[..probes.len()], highest as usize, probes, &mut self.counts);
        Ok(())
    }
}

/// Writes one function's nodes and probes in section order. The scan has counted them.
struct Filler<'a> {
    ancestry: Ancestry<'a>,
    nodes: &'a mut [Node],
    probes: &'a mut [Probe],
    node_count: usize,
    probe_count: usize,
    offset: u32,
}

impl Visitor for Filler<'_> {
    #[inline(always)]
    fn node(&mut self, node: RawNode) -> Result<(), Damage> {
        self.nodes[self.node_count] = self.ancestry.enter(NodeId(self.node_count as u32), node)?;
        self.node_count += 1;
        Ok(())
    }

    /// A record with an anchor is split instead.
    fn anchor(&mut self, _: Anchor) {}

    #[inline(always)]
    fn probe(&mut self, probe: RawProbe) {
        self.offset = self.offset.wrapping_add(probe.delta as u32);
        let node = NodeId(self.node_count as u32 - 1);
        self.probes[self.probe_count] = Probe::new(self.offset, probe, node);
        self.probe_count += 1;
    }
}

impl Filler<'_> {
    #[inline(always)]
    fn append(&mut self, trees: &Trees) {
        let before = self.node_count as u32;
        for (place, probe) in self.probes[self.probe_count..].iter_mut().zip(&trees.probes) {
            *place = probe.in_node(NodeId(probe.node().0 + before));
        }
        for (place, node) in self.nodes[self.node_count..].iter_mut().zip(&trees.nodes) {
            let parent = node.parent().map(|parent| NodeId(parent.0 + before));
            *place = Node::new(node.guid(), parent, node.call_site());
        }
        self.node_count += trees.nodes.len();
        self.probe_count += trees.probes.len();
    }
}

/// Makes `buffer` at least `len` long. What it held may be lost; what is new is zero.
fn grow<T: Zeroable + Clone>(buffer: &mut Vec<T>, len: usize) {
    if buffer.capacity() < len {
        *buffer = large_vec(len.next_power_of_two());
    }
    buffer.resize(len.max(buffer.len()), T::zeroed());
}

/// A stable sort. There is a probe for every few bytes of code, so counting usually beats comparing.
#[inline(never)]
fn sort_by_offset(probes: &[Probe], highest: usize, sorted: &mut [Probe], counts: &mut Vec<u32>) {
    if highest / 16 >= probes.len() {
        sorted.copy_from_slice(probes);
        sorted.sort_by_key(|probe| probe.offset);
        return;
    }
    counts.clear();
    grow(counts, highest + 1);
    for probe in probes {
        counts[probe.offset as usize] += 1;
    }
    let mut before = 0;
    for count in counts.iter_mut() {
        (*count, before) = (before, before + *count);
    }
    for probe in probes {
        let place = &mut counts[probe.offset as usize];
        sorted[*place as usize] = *probe;
        *place += 1;
    }
}
