//! How often each piece of a function ran, given its edges.
//!
//! The code is cut into pieces that end at a branch or call, or before a branch's target. A piece
//! has run as often as control came in: by the records that lead to it, and from a call just before
//! it. But a call may throw or never return, so after a call the records that lead out of the piece
//! are trusted, where it has any way out that fdata would show.

use elf_image::code::{Flow, Instruction};
use perf_input::unsymbolized::Counted;

use super::edges::{Edges, is_call, sum};

pub(super) struct Graph<'a> {
    pub(super) edges: &'a Edges,
    pub(super) has_exact_sources: bool,
    /// Not so after `--instrument-calls=0`.
    pub(super) has_calls: bool,
    /// Whether a call that ends a block has a record for going on to the next. Instrumentation
    /// writes these and perf2bolt does not.
    pub(super) has_continuations: bool,
}

impl Graph<'_> {
    /// The pieces of one function that have run.
    pub(super) fn ranges(&self, instructions: &[Instruction]) -> Vec<Counted> {
        let (Some(first), Some(last)) = (instructions.first(), instructions.last()) else {
            return Vec::new();
        };
        let starts_block = self.edges.block_starts(instructions);

        let mut ranges = Vec::new();
        let (mut block_start, mut before): (_, Option<(&Instruction, u64)>) = (first.address, None);
        for piece in instructions.chunk_by(|a, b| a.flow == Flow::Next && !starts_block(b.address))
        {
            let (start, end) = (piece[0].address, &piece[piece.len() - 1]);
            let entries = self.edges.entering(start);
            let (incoming, outgoing) = (sum(entries.iter()), self.outgoing(end, last.end()));
            let count = match before {
                Some((call, called)) if is_call(call.flow) => {
                    let is_from_block =
                        |&((_, from), _): &Counted| (block_start..start).contains(&from);
                    let is_recorded = (self.has_continuations && starts_block(start))
                        || entries.iter().any(is_from_block);
                    if is_recorded {
                        incoming
                    } else {
                        outgoing.unwrap_or(incoming.saturating_add(called))
                    }
                }
                // For BOLT, a conditional jump and the plain one after it end one block.
                Some((branch, _))
                    if incoming == 0
                        && piece.len() == 1
                        && matches!(
                            (branch.flow, end.flow),
                            (Flow::ConditionalJump(_), Flow::Jump(_))
                        ) =>
                {
                    self.second_jump(branch, end)
                }
                // No record leads to a landing pad.
                Some(_) if incoming == 0 => outgoing.unwrap_or(0),
                // Code that BOLT could not instrument leaves no record of its calls.
                None => incoming.max(outgoing.unwrap_or(0)),
                _ => incoming,
            };
            if count > 0 {
                ranges.push(((start, end.address), count));
            }
            block_start = if starts_block(start) { start } else { block_start };
            before = Some((end, count));
        }
        ranges
    }

    /// How often the piece that ends with `end` was left, if the records show that.
    fn outgoing(&self, end: &Instruction, function_end: u64) -> Option<u64> {
        let records = self.edges.leaving(end.address, end.address).iter();
        let goes_on = |&&((_, to), _): &&Counted| to == end.end() && to != function_end;
        match end.flow {
            _ if !self.has_exact_sources => None,
            Flow::Call(_) | Flow::IndirectCall if self.has_calls => {
                Some(sum(records.filter(|record| !goes_on(record))))
            }
            Flow::Next | Flow::ConditionalJump(_) => Some(sum(records)),
            // It may be a tail call.
            Flow::Jump(_) | Flow::IndirectJump if self.has_calls => Some(sum(records)),
            _ => None,
        }
    }

    /// How often `jump` ran, if it is a plain jump that follows the conditional jump `branch`.
    fn second_jump(&self, branch: &Instruction, jump: &Instruction) -> u64 {
        let (Flow::ConditionalJump(taken), Flow::Jump(target)) = (branch.flow, jump.flow) else {
            return 0;
        };
        let records = self.edges.leaving(branch.address, jump.address).iter();
        sum(records
            .filter(|&&((from, to), _)| to != taken && (to == target || from == jump.address)))
    }
}
