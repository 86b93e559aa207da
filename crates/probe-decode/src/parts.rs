//! What the records give to the wanted functions.

use elf_image::FunctionId;
use profile_core::large_vec;
use rayon::prelude::*;

use crate::layout::Layout;
use crate::place::Placement;
use crate::scan::{Reach, Record};
use crate::split::split;
use crate::{Error, Node, Probe, RecordCounts};

/// Nodes, and their probes in section order.
pub(crate) struct Trees {
    pub(crate) nodes: Vec<Node>,
    pub(crate) probes: Vec<Probe>,
}

/// What one record gives to one function.
pub(crate) enum Part<'a> {
    /// All of it. Its first delta counts from this offset in the function.
    Whole(&'a Record<'a>, u32),
    Split(Box<Trees>),
}

/// The parts that belong to wanted functions, in section order.
pub(crate) fn select<'a>(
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

    let (mut parts, mut counts) = (large_vec(records.len()), RecordCounts::default());
    for (record, &placement) in records.iter().zip(placements) {
        let before = parts.len();
        let is_placed = match placement {
            Placement::Within { function, offset } => {
                if wanted(function) {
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
    pub(crate) fn size(&self) -> (usize, usize) {
        match self {
            Part::Whole(record, _) => (record.nodes as usize, record.probes as usize),
            Part::Split(trees) => (trees.nodes.len(), trees.probes.len()),
        }
    }

    /// The offset of its last probe by address, if it has any.
    pub(crate) fn highest_offset(&self) -> u32 {
        match self {
            Part::Whole(record, offset) => match record.reach {
                Reach::Near { high, .. } => offset.wrapping_add_signed(high),
                Reach::Far | Reach::Anchored => unreachable!("such a record is split"),
            },
            Part::Split(trees) => trees.probes.iter().map(Probe::offset).max().unwrap_or(0),
        }
    }
}
