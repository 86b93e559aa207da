//! Records whose probes lie in several functions.
//!
//! llvm-bolt moves cold blocks to `f.cold.0` and leaves their probes in `f`'s record, and clang 14
//! keeps one record for all the copies of a function in a section.

use std::ops::Range;

use elf_image::FunctionId;

use crate::ancestry::Ancestry;
use crate::layout::Layout;
use crate::parts::Trees;
use crate::record::{Anchor, RawNode, RawProbe, Visitor};
use crate::scan::Record;
use crate::{Damage, Error, Node, NodeId, Probe};

/// The part of `record` in each `wanted` function, or `None` if some probe is in no function.
pub(crate) fn split(
    record: &Record<'_>,
    start: u64,
    layout: &Layout<'_>,
    wanted: &(dyn Fn(FunctionId) -> bool + Sync),
) -> Result<Option<Vec<(FunctionId, Trees)>>, Error> {
    let mut open = Vec::new();
    let mut reader = Reader {
        record,
        layout,
        wanted,
        position: start,
        recent: Default::default(),
        ancestry: Ancestry::new(&mut open, record.nodes as usize),
        nodes: Vec::with_capacity(record.nodes as usize),
        probes: Vec::new(),
        is_lost: false,
    };
    record.walk(&mut reader)?;
    let Reader { nodes, mut probes, is_lost: false, .. } = reader else { return Ok(None) };
    probes.sort_by_key(|&(function, _)| function);
    let mut copies = vec![None; nodes.len()];
    let parts = probes.chunk_by(|a, b| a.0 == b.0);
    Ok(Some(parts.map(|probes| (probes[0].0, prune(&nodes, probes, &mut copies))).collect()))
}

struct Reader<'a> {
    record: &'a Record<'a>,
    layout: &'a Layout<'a>,
    wanted: &'a (dyn Fn(FunctionId) -> bool + Sync),
    position: u64,
    /// The positions of the last two functions, each with its id if it is wanted. Probes go back
    /// and forth between a hot and a cold part.
    recent: [(Range<u64>, Option<FunctionId>); 2],
    ancestry: Ancestry<'a>,
    nodes: Vec<Node>,
    probes: Vec<(FunctionId, Probe)>,
    is_lost: bool,
}

impl Visitor for Reader<'_> {
    #[inline(always)]
    fn node(&mut self, node: RawNode) -> Result<(), Damage> {
        self.nodes.push(self.ancestry.enter(NodeId(self.nodes.len() as u32), node)?);
        Ok(())
    }

    fn anchor(&mut self, anchor: Anchor) {
        self.position = self.layout.resolve(self.record.section.id, anchor);
    }

    #[inline(always)]
    fn probe(&mut self, probe: RawProbe) {
        self.position = self.position.wrapping_add_signed(probe.delta);
        if !self.recent[0].0.contains(&self.position) {
            self.change_function();
        }
        if let (Range { start, .. }, Some(function)) = self.recent[0] {
            let node = NodeId(self.nodes.len() as u32 - 1);
            let offset = self.position.wrapping_sub(start) as u32;
            self.probes.push((function, Probe::new(offset, probe, node)));
        }
    }
}

impl Reader<'_> {
    fn change_function(&mut self) {
        self.recent.swap(0, 1);
        if self.recent[0].0.contains(&self.position) {
            return;
        }
        match self.layout.function_at(self.position) {
            Some(id) => {
                self.recent[0] = (self.layout.reach_of(id), (self.wanted)(id).then_some(id));
            }
            None => self.is_lost = true,
        }
    }
}

/// One function's `probes`, which are in section order, with just the nodes on their inline paths.
///
/// `copies` has, for each node, the function that last took it and its number there.
fn prune(
    nodes: &[Node],
    probes: &[(FunctionId, Probe)],
    copies: &mut [Option<(FunctionId, NodeId)>],
) -> Trees {
    let mut trees = Trees { nodes: Vec::new(), probes: Vec::with_capacity(probes.len()) };
    let mut missing = Vec::new();
    for &(function, probe) in probes {
        let mut copy = None;
        for id in std::iter::successors(Some(probe.node()), |id| nodes[id.index()].parent()) {
            copy = copies[id.index()].filter(|&(taker, _)| taker == function).map(|(_, id)| id);
            if copy.is_some() {
                break;
            }
            missing.push(id);
        }
        while let Some(id) = missing.pop() {
            let (node, new) = (&nodes[id.index()], NodeId(trees.nodes.len() as u32));
            trees.nodes.push(Node::new(node.guid(), copy.replace(new), node.call_site()));
            copies[id.index()] = Some((function, new));
        }
        trees.probes.extend(copy.map(|node| probe.in_node(node)));
    }
    trees
}
