//! From BOLT's names and offsets to addresses.

use std::collections::BTreeSet;

use bolt_profile::fdata::{Location, Record, unescape};
use bstr::{BString, ByteSlice};
use elf_image::BoltNames;
use perf_input::EXTERNAL;
use perf_input::unsymbolized::Counted;
use profile_core::count::bump;

use super::edges::jump_target;
use crate::code::Kind;
use crate::{Fit, Program};

/// What became of a BOLT profile. Each figure is a sum of the records' counts.
#[derive(Clone, Debug, Default)]
pub struct FdataStats {
    /// The records that were used.
    pub used: u64,
    /// The records between functions of other files.
    pub outside_code: u64,
    /// The records that name a symbol which the binary lacks.
    pub unknown_symbol: u64,
    /// Those symbols.
    pub unknown_names: BTreeSet<BString>,
    /// The records with an end at which no instruction starts.
    pub misaligned: u64,
    /// What was added to the edges that instrumentation had counted too low.
    pub restored: u64,
    /// How well the ends of the records fit.
    pub fit: Fit,
}

/// The records as pairs of addresses, without returns.
pub(super) fn resolve<'a>(
    program: &Program<'_>,
    records: impl Iterator<Item = Record<'a>>,
) -> (Vec<Counted>, FdataStats) {
    let (code, names) = (&program.code, BoltNames::new(&program.symbols));
    let (mut edges, mut stats) = (Vec::new(), FdataStats::default());
    // Consecutive records mostly share their function.
    let mut last: (&[u8], Option<u64>) = (b"", None);
    for record in records {
        let Record::Branch { from, to, count: count @ 1.., .. } = record else { continue };
        let [source, target] = [from, to].map(|location: Location<'a>| {
            if !location.is_symbol() || is_stub(location.name) {
                return Some(EXTERNAL);
            }
            if last.0 != location.name {
                last = (location.name, names.find(&unescape(location.name)).map(|it| it.address));
            }
            if last.1.is_none() && !stats.unknown_names.contains(location.name.as_bstr()) {
                stats.unknown_names.insert(location.name.into());
            }
            last.1.map(|start| start.saturating_add(location.offset))
        });
        let Some((source, target)) = source.zip(target) else {
            bump(&mut stats.unknown_symbol, count);
            continue;
        };
        let inside = [source, target].into_iter().filter(|&address| address != EXTERNAL);
        let aligned = inside.clone().filter(|&address| code.at(address).is_some()).count() as u64;
        let misaligned = inside.count() as u64 - aligned;
        stats.fit.add(aligned, misaligned, count);
        if misaligned > 0 {
            bump(&mut stats.misaligned, count);
            continue;
        }
        if aligned == 0 {
            bump(&mut stats.outside_code, count);
            continue;
        }
        bump(&mut stats.used, count);
        // perf2bolt keeps the returns from other files, but the call has been counted already.
        let may_be_return = source == EXTERNAL || code.kind_at(source) == Some(Kind::Return);
        if !(may_be_return && to.offset > 0 && code.call_before(target).is_some()) {
            let target = if to.offset == 0 { true_target(program, source, target) } else { target };
            edges.push(((source, target), count));
        }
    }
    (edges, stats)
}

/// Instrumentation records a jump into the middle of another function, as between the parts of a
/// split one, as going to its `start`.
fn true_target(program: &Program<'_>, source: u64, start: u64) -> u64 {
    let is_within = |address| program.code.stretch_at(address).is_some_and(|it| it.0 == start);
    let target = program.code.decode_at(source).and_then(|it| jump_target(it.flow));
    let is_inside = |&target: &u64| is_within(target) && program.code.at(target).is_some();
    target.filter(is_inside).filter(|_| !is_within(source)).unwrap_or(start)
}

/// Whether BOLT has made `name` up, for code that has no symbol.
fn is_stub(name: &[u8]) -> bool {
    name.contains_str("@PLT") || name.starts_with(b"__BOLT_")
}
