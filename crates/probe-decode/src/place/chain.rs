//! Records that go on from an absolute address.

use super::{Placement, Placer};
use crate::Error;
use crate::hosts::Host;
use crate::scan::{Reach, Record};

impl Placer<'_> {
    /// How many records at the start of `stretch` are chained. Nothing marks the end of a chain,
    /// when objects of an old compiler are linked before those of a new one; but new records fit
    /// their symbols, which chained ones do only by chance.
    pub(super) fn chain_len(&self, stretch: &[Record<'_>]) -> usize {
        const BEYOND_CHANCE: usize = 3;
        if stretch[0].reach != Reach::Anchored {
            return 0;
        }
        let (mut len, mut evidence) = (stretch.len(), 0);
        for (index, record) in stretch.iter().enumerate().skip(1).rev() {
            let hosts = self.hosts.named(record.host);
            let fits = |host: &Host| record.fits(self.layout.last_offset(host.function));
            if record.host != record.guid {
                evidence += BEYOND_CHANCE;
            } else if hosts.iter().take(64).any(fits) {
                evidence += 1;
            } else if hosts.is_empty() {
                continue;
            } else {
                break;
            }
            if evidence >= BEYOND_CHANCE {
                len = index;
            }
        }
        len
    }

    pub(super) fn place_chain(&mut self, first: usize, chain: &[Record<'_>]) -> Result<(), Error> {
        let mut start: u64 = 0;
        for (nth, record) in chain.iter().enumerate() {
            if let Some(before) = chain[..nth].last() {
                let (anchor, last) = before.end()?;
                let anchor = anchor.map(|at| self.layout.resolve(before.section.id, at));
                start = anchor.unwrap_or(start).wrapping_add_signed(last);
            }
            let function_at =
                |delta: i32| self.layout.function_at(start.wrapping_add_signed(delta.into()));
            self.placements[first + nth] = if let Reach::Near { low, high, .. } = record.reach
                && record.probes > 0
                && let Some(function) = function_at(low)
                && function_at(high) == Some(function)
            {
                let offset = start.wrapping_sub(self.layout.start_of(function)) as u32;
                Placement::Within { function, offset }
            } else {
                Placement::Scattered { start }
            };
        }
        Ok(())
    }
}
