//! Laying out the flat arrays, and sharing out the functions among threads.

use elf_image::FunctionId;
use profile_core::large_vec;
use rayon::prelude::*;

use crate::fill::Worker;
use crate::layout::Layout;
use crate::parts::{Part, select};
use crate::place::Placement;
use crate::probes::Extent;
use crate::scan::Record;
use crate::zeroed::Zeroed;
use crate::{Error, MAX_PER_FUNCTION, Node, Probe, Probes};

/// About how many probes a thread decodes at a time. Giving back their pages interrupts all cores.
const BATCH_PROBES: usize = 48 << 10;

pub(crate) fn build(
    records: &[Record<'_>],
    placements: Vec<Placement>,
    layout: &Layout<'_>,
    wanted: &(dyn Fn(FunctionId) -> bool + Sync),
) -> Result<Probes, Error> {
    let (mut parts, records) = select(records, &placements, layout, wanted)?;
    drop(placements);
    parts.sort_by_key(|&(function, _)| function);
    let by_function = || parts.chunk_by(|a, b| a.0 == b.0);

    let mut functions = large_vec(parts.len());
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
    let mut jobs = large_vec(functions.len());
    jobs.extend(by_function().zip(&functions).filter_map(|(parts, extent)| {
        let nodes = free_nodes.split_off_mut(..extent.nodes.len())?;
        Some((parts, nodes, free_probes.split_off_mut(..extent.probes.len())?))
    }));
    // In section order, a batch reads one stretch of the file, and no other batch needs that.
    let offset = |job: &Job<'_>| first_record(job).map(|record| record.offset);
    if !jobs.is_sorted_by_key(offset) {
        jobs.sort_by_cached_key(offset);
    }
    // One at a time, so that a thread that comes late from other work still finds some.
    let results: Vec<_> = (batches(&mut jobs).into_par_iter().with_max_len(1))
        .map(|batch| timing::task("build tables", || decode_batch(batch)))
        .collect();
    // The first error in order, so that the message does not depend on the threads.
    results.into_iter().collect::<Result<(), Error>>()?;
    Ok(Probes { functions, nodes, probes, records })
}

/// Cuts `jobs` into batches of about [`BATCH_PROBES`].
fn batches<'a, 'job>(mut jobs: &'a mut [Job<'job>]) -> Vec<&'a mut [Job<'job>]> {
    let mut batches = Vec::new();
    while !jobs.is_empty() {
        let mut probes = 0;
        let last = jobs.iter().position(|job| {
            probes += job.2.len() + 1;
            probes >= BATCH_PROBES
        });
        batches.extend(jobs.split_off_mut(..last.map_or(jobs.len(), |last| last + 1)));
    }
    batches
}

/// A function's parts, and its places in the arrays.
type Job<'a> = (&'a [(FunctionId, Part<'a>)], &'a mut [Node], &'a mut [Probe]);

fn first_record<'a>((parts, ..): &Job<'a>) -> Option<&'a Record<'a>> {
    match parts[0].1 {
        Part::Whole(record, _) => Some(record),
        Part::Split(_) => None,
    }
}

fn decode_batch(batch: &mut [Job<'_>]) -> Result<(), Error> {
    let mut worker = Worker::default();
    batch.iter_mut().try_for_each(|(parts, nodes, probes)| worker.decode(parts, nodes, probes))?;
    let mut records = batch.iter().filter_map(first_record);
    if let (Some(first), Some(last)) = (records.next(), records.next_back()) {
        first.release_up_to(last);
    }
    Ok(())
}
