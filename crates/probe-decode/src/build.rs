//! Decoding the records of the wanted functions into their places in the flat arrays.

use elf_image::FunctionId;
use rayon::prelude::*;

use crate::layout::Layout;
use crate::place::Placement;
use crate::probes::Extent;
use crate::record::{Anchor, RawNode, RawProbe, Visitor};
use crate::scan::Record;
use crate::split::split;
use crate::zeroed::Zeroed;
use crate::{
    Damage, Error, MAX_INLINE_DEPTH, MAX_PER_FUNCTION, Node, NodeId, Probe, Probes, RecordCounts,
};

/// Nodes, and their probes in section order.
#[derive(Default)]
pub(crate) struct Trees {
    pub(crate) nodes: Vec<Node>,
    pub(crate) probes: Vec<Probe>,
}

/// What one record gives to one function.
enum Part<'a> {
    /// All of it. Its first delta counts from this offset in the function.
    Whole(&'a Record<'a>, u32),
    Split(Trees),
}

pub(crate) fn build(
    records: &[Record<'_>],
    placements: &[Placement],
    layout: &Layout<'_>,
    wanted: &(dyn Fn(FunctionId) -> bool + Sync),
) -> Result<Probes, Error> {
    let (mut parts, records) = select(records, placements, layout, wanted)?;
    parts.sort_by_key(|&(function, _)| function);
    let by_function = || parts.chunk_by(|a, b| a.0 == b.0);

    let mut functions = Vec::new();
    let (mut node_count, mut probe_count) = (0, 0);
    for parts in by_function() {
        let (id, first_node, first_probe) = (parts[0].0, node_count, probe_count);
        for (nodes, probes) in parts.iter().map(|(_, part)| part.size()) {
            (node_count, probe_count) = (node_count + nodes, probe_count + probes);
        }
        let address = layout.symbols.function(id).address;
        let (nodes, probes) = (first_node..node_count, first_probe..probe_count);
        if nodes.len().max(probes.len()) > MAX_PER_FUNCTION {
            return Err(Error::TooMany(address));
        }
        functions.push(Extent { id, address, nodes, probes });
    }

    let mut nodes = Zeroed::new(node_count).map_err(Error::Memory)?;
    let mut probes = Zeroed::new(probe_count).map_err(Error::Memory)?;
    let (mut free_nodes, mut free_probes) = (&mut nodes[..], &mut probes[..]);
    let jobs = by_function().zip(&functions).filter_map(|(parts, extent)| {
        let nodes = free_nodes.split_off_mut(..extent.nodes.len())?;
        Some((parts, nodes, free_probes.split_off_mut(..extent.probes.len())?))
    });
    let batches: Vec<_> = profile_core::batches(jobs, 16 << 10, |job| job.2.len() + 1).collect();
    let results: Vec<_> = (batches.into_par_iter())
        .map_init(Worker::default, |worker, batch| {
            timing::task("build tables", || worker.decode_batch(batch))
        })
        .collect();
    // The first error in order, so that the message does not depend on the threads.
    results.into_iter().collect::<Result<(), Error>>()?;
    Ok(Probes { functions, nodes, probes, records })
}

/// The parts that belong to wanted functions, in section order.
fn select<'a>(
    records: &'a [Record<'a>],
    placements: &[Placement],
    layout: &Layout<'_>,
    wanted: &(dyn Fn(FunctionId) -> bool + Sync),
) -> Result<(Vec<(FunctionId, Part<'a>)>, RecordCounts), Error> {
    let scattered =
        records.iter().zip(placements).filter_map(|(record, placement)| match placement {
            &Placement::Scattered { start } => Some((record, start)),
            _ => None,
        });
    let split_records: Vec<_> = (scattered.collect::<Vec<_>>().into_par_iter())
        .map(|(record, start)| {
            let mut parts = split(record, start, layout)?;
            parts.iter_mut().for_each(|parts| parts.retain(|&(function, _)| wanted(function)));
            Ok::<_, Error>(parts)
        })
        .collect();
    let mut split_records = split_records.into_iter();

    let (mut parts, mut counts) = (Vec::new(), RecordCounts::default());
    for (record, &placement) in records.iter().zip(placements) {
        let before = parts.len();
        let is_placed = match placement {
            Placement::Within { function, start } => {
                if wanted(function) {
                    let offset = start.wrapping_sub(layout.start_of(function)) as u32;
                    parts.push((function, Part::Whole(record, offset)));
                }
                true
            }
            Placement::Scattered { .. } => {
                let found = split_records.next().transpose()?.flatten();
                let is_placed = found.is_some();
                parts.extend(
                    found.into_iter().flatten().map(|(id, trees)| (id, Part::Split(trees))),
                );
                is_placed
            }
            Placement::Dropped => false,
        };
        match (is_placed, parts.len() > before) {
            (false, _) => counts.dropped += 1,
            (true, false) => counts.skipped += 1,
            (true, true) => counts.decoded += 1,
        }
    }
    Ok((parts, counts))
}

impl Part<'_> {
    /// How many nodes and probes it has.
    fn size(&self) -> (usize, usize) {
        match self {
            Part::Whole(record, _) => (record.summary.nodes, record.summary.probes),
            Part::Split(trees) => (trees.nodes.len(), trees.probes.len()),
        }
    }
}

/// Finds each node's parent while a record is read.
#[derive(Default)]
pub(crate) struct TreeBuilder {
    pub(crate) trees: Trees,
    /// The nodes that are still owed children, each with how many, and its depth.
    open: Vec<(NodeId, u32, usize)>,
}

impl TreeBuilder {
    #[inline(always)]
    pub(crate) fn add_node(&mut self, node: RawNode) -> Result<(), Damage> {
        let (mut parent, mut depth) = (None, 0);
        if let Some((id, owed, parent_depth)) = self.open.last_mut() {
            (parent, depth) = (Some(*id), *parent_depth + 1);
            *owed -= 1;
            if *owed == 0 {
                self.open.pop();
            }
        }
        if depth > MAX_INLINE_DEPTH {
            return Err(Damage::TooDeep);
        }
        self.trees.nodes.push(Node::new(node.guid, parent, node.call_site));
        if node.children > 0 {
            self.open.push((self.current_node(), node.children, depth));
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn current_node(&self) -> NodeId {
        NodeId(self.trees.nodes.len() as u32 - 1)
    }
}

/// Decodes one function after another, in buffers that stay in the cache.
#[derive(Default)]
struct Worker {
    tree: TreeBuilder,
    offset: u32,
    counts: Vec<u32>,
}

/// A function's parts, and its places in the arrays.
type Job<'a> = (&'a [(FunctionId, Part<'a>)], &'a mut [Node], &'a mut [Probe]);

impl Worker {
    fn decode_batch(&mut self, mut batch: Vec<Job<'_>>) -> Result<(), Error> {
        batch
            .iter_mut()
            .try_for_each(|(parts, nodes, probes)| self.decode(parts, nodes, probes))?;
        // Linkers keep records in nearly the order of their code.
        let mut records = batch.iter().flat_map(|job| job.0).filter_map(|(_, part)| match part {
            Part::Whole(record, _) => Some(record),
            Part::Split(_) => None,
        });
        if let (Some(first), Some(last)) = (records.next(), records.next_back()) {
            first.release_up_to(last);
        }
        Ok(())
    }

    fn decode(
        &mut self,
        parts: &[(FunctionId, Part<'_>)],
        nodes: &mut [Node],
        probes: &mut [Probe],
    ) -> Result<(), Error> {
        self.tree.trees.nodes.clear();
        self.tree.trees.probes.clear();
        self.tree.open.clear();
        for (_, part) in parts {
            match part {
                &Part::Whole(record, offset) => {
                    self.offset = offset;
                    record.walk(self)?;
                }
                Part::Split(trees) => self.tree.trees.append(trees),
            }
        }
        nodes.copy_from_slice(&self.tree.trees.nodes);
        sort_by_offset(&self.tree.trees.probes, probes, &mut self.counts);
        Ok(())
    }
}

impl Visitor for Worker {
    #[inline(always)]
    fn node(&mut self, node: RawNode) -> Result<(), Damage> {
        self.tree.add_node(node)
    }

    /// A record with an anchor is split instead.
    fn anchor(&mut self, _: Anchor) {}

    #[inline(always)]
    fn probe(&mut self, probe: RawProbe) {
        self.offset = self.offset.wrapping_add(probe.delta as u32);
        let node = self.tree.current_node();
        self.tree.trees.probes.push(Probe::new(self.offset, probe, node));
    }
}

impl Trees {
    fn append(&mut self, other: &Trees) {
        let before = self.nodes.len() as u32;
        self.probes.extend(other.probes.iter().map(|probe| probe.behind(before)));
        self.nodes.extend(other.nodes.iter().map(|node| {
            let parent = node.parent().map(|parent| NodeId(parent.0 + before));
            Node::new(node.guid(), parent, node.call_site())
        }));
    }
}

/// A stable sort. There is a probe for every few bytes of code, so counting usually beats comparing.
fn sort_by_offset(probes: &[Probe], sorted: &mut [Probe], counts: &mut Vec<u32>) {
    let highest = probes.iter().map(|probe| probe.offset as usize).max().unwrap_or(0);
    if highest / 16 >= probes.len() {
        sorted.copy_from_slice(probes);
        sorted.sort_by_key(|probe| probe.offset);
        return;
    }
    counts.clear();
    counts.resize(highest + 1, 0);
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
