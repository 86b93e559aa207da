//! Decoding the records of the wanted functions into their places in the flat arrays.

use bytemuck::Zeroable;
use elf_image::FunctionId;
use rayon::prelude::*;

use crate::ancestry::{Ancestry, Open};
use crate::layout::Layout;
use crate::place::Placement;
use crate::probes::Extent;
use crate::record::{Anchor, RawNode, RawProbe, Visitor};
use crate::scan::Record;
use crate::split::split;
use crate::zeroed::Zeroed;
use crate::{Damage, Error, MAX_PER_FUNCTION, Node, NodeId, Probe, Probes, RecordCounts};

/// About how many probes a thread decodes at a time. Giving back their pages interrupts all cores.
const BATCH_PROBES: usize = 48 << 10;

/// Nodes, and their probes in section order.
pub(crate) struct Trees {
    pub(crate) nodes: Vec<Node>,
    pub(crate) probes: Vec<Probe>,
}

/// What one record gives to one function.
enum Part<'a> {
    /// All of it. Its first delta counts from this offset in the function.
    Whole(&'a Record<'a>, u32),
    Split(Box<Trees>),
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

    let mut functions = Vec::with_capacity(parts.len());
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
    // In section order, a batch reads one stretch of the file, and no other batch needs that.
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_cached_key(|job| first_record(job).map(|record| record.offset));
    let batches = profile_core::batches(jobs.into_iter(), BATCH_PROBES, |job| job.2.len() + 1);
    let batches: Vec<_> = batches.collect();
    // One at a time, so that a thread that comes late from other work still finds some.
    let results: Vec<_> = (batches.into_par_iter().with_max_len(1))
        .map(|batch| timing::task("build tables", || Worker::default().decode_batch(batch)))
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
        .map(|(record, start)| split(record, start, layout, wanted))
        .collect();
    let mut split_records = split_records.into_iter();

    let (mut parts, mut counts) = (Vec::with_capacity(records.len()), RecordCounts::default());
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
                    found
                        .into_iter()
                        .flatten()
                        .map(|(id, trees)| (id, Part::Split(Box::new(trees)))),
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

    /// The offset of its last probe by address, if it has any.
    fn highest_offset(&self) -> u32 {
        match self {
            Part::Whole(record, _) if record.summary.probes == 0 => 0,
            Part::Whole(record, offset) => offset.wrapping_add(record.summary.high as u32),
            Part::Split(trees) => trees.probes.iter().map(Probe::offset).max().unwrap_or(0),
        }
    }
}

/// Decodes one function after another, in buffers that stay in the cache.
#[derive(Default)]
struct Worker {
    open: Vec<Open>,
    unsorted: Vec<Probe>,
    counts: Vec<u32>,
}

/// A function's parts, and its places in the arrays.
type Job<'a> = (&'a [(FunctionId, Part<'a>)], &'a mut [Node], &'a mut [Probe]);

fn first_record<'a>((parts, ..): &Job<'a>) -> Option<&'a Record<'a>> {
    match parts[0].1 {
        Part::Whole(record, _) => Some(record),
        Part::Split(_) => None,
    }
}

impl Worker {
    fn decode_batch(&mut self, mut batch: Vec<Job<'_>>) -> Result<(), Error> {
        batch
            .iter_mut()
            .try_for_each(|(parts, nodes, probes)| self.decode(parts, nodes, probes))?;
        let mut records = batch.iter().filter_map(first_record);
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
        self.unsorted.resize(probes.len().max(self.unsorted.len()), Probe::zeroed());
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

/// A stable sort. There is a probe for every few bytes of code, so counting usually beats comparing.
#[inline(never)]
fn sort_by_offset(probes: &[Probe], highest: usize, sorted: &mut [Probe], counts: &mut Vec<u32>) {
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
