//! Stage two without contexts: a record for each function, with what was inlined into it.

mod outline;

use perf_input::unsymbolized::Counts;
use probe_decode::Probe;
use profile_core::count::bump;
use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sample_profile::{Builder, Profile};

use self::outline::{Outline, Repeats};
use crate::coverage::Coverage;
use crate::drafter::Drafter;
use crate::functions::Functions;
use crate::probes::{ENTRY_PROBE, Host, ProbeMap, location_of};
use crate::scopes::{Lines, Place};
use crate::{Options, Program};

/// All that goes into one top-level record.
#[derive(Default)]
struct Ingredients<'a> {
    lines: Vec<&'a Lines>,
    probes: Vec<CountedProbes<'a>>,
    calls: Vec<(Place<'a>, NameId, u64)>,
    head: u64,
}

impl Ingredients<'_> {
    /// Where some of the record's code lies.
    fn address(&self) -> Option<u64> {
        let of_lines = self.lines.first().and_then(|lines| lines.spans.first());
        let of_probes = self.probes.first().map(|(host, _)| host.probes.address);
        of_lines.map(|span| span.addresses.start).or(of_probes)
    }
}

/// Probes of one host, each with its count.
type CountedProbes<'a> = (&'a Host<'a>, Vec<(&'a Probe, u64)>);

/// The profile of `counts`, by `probes` if there are any and else by lines.
pub(crate) fn generate(
    program: &Program<'_>,
    functions: &Functions,
    probes: Option<&ProbeMap<'_>>,
    counts: &Counts,
    options: &Options,
) -> Profile {
    let (coverage, mut records) = rayon::join(
        || cover(functions, counts, options.zero_fill_all),
        || group_by_record(functions, probes, counts),
    );
    let hosts = probes.map_or(&[][..], |probes| &probes.hosts).par_iter();
    let counted: Vec<_> = hosts.flat_map_iter(|host| count_probes(host, &coverage)).collect();
    for (name, probes) in counted {
        records.entry(name).or_default().probes.push(probes);
    }
    // In address order, the tables of code and counts are read from front to back.
    let mut records = Vec::from_iter(records);
    records.par_sort_by_cached_key(|(_, ingredients)| ingredients.address());

    let builder = Builder::default();
    let checksums = probes.map(|probes| &probes.checksums);
    let repeats = if probes.is_some() { Repeats::AddUp } else { Repeats::LargestWins };
    let batch = records.len().div_ceil(16 * rayon::current_num_threads()).max(1);
    records.into_par_iter().chunks(batch).for_each(|records| {
        let mut outline = Outline::new(program.discriminators);
        let mut drafter = Drafter::new(program, &builder, checksums);
        for (name, Ingredients { lines, probes, calls, head }) in records {
            outline.start(name, head);
            lines.iter().for_each(|lines| add_lines(program, lines, &coverage, &mut outline));
            probes.iter().for_each(|probes| add_probes(probes, &mut outline));
            calls.iter().for_each(|&(site, callee, count)| outline.add_call(site, callee, count));
            outline.finish(repeats, options.totals_from_lines, &mut drafter);
        }
    });
    builder.finish(program.profile_kind())
}

/// The count of each address. A function in which a range starts is covered whole, since to the
/// compiler a count of 0 means cold, and none means unknown.
fn cover(functions: &Functions, counts: &Counts, zero_fill_all: bool) -> Coverage {
    let starts = counts.ranges.iter().filter_map(|&((first, _), _)| functions.part_at(first));
    let entered: FxHashSet<_> = starts.map(|part| part.function).collect();
    let filled =
        functions.parts().iter().filter(|it| zero_fill_all || entered.contains(&it.function));
    let zeros = filled.map(|part| ((part.addresses.start, part.addresses.end - 1), 0));
    Coverage::new(counts.ranges.iter().copied().chain(zeros))
}

/// The lines and calls of each record.
fn group_by_record<'a>(
    functions: &'a Functions,
    probes: Option<&'a ProbeMap<'a>>,
    counts: &Counts,
) -> FxHashMap<NameId, Ingredients<'a>> {
    let mut records: FxHashMap<NameId, Ingredients<'a>> = FxHashMap::default();
    for lines in functions.all_lines() {
        records.entry(lines.scopes[0].name).or_default().lines.push(lines);
    }
    for &((from, to), count) in &counts.branches {
        let Some(callee) = functions.callee_at(to) else { continue };
        let site = match probes {
            Some(probes) => probes.call_at(from).map(|(host, probe)| host.place(probe)),
            None => {
                bump(&mut records.entry(callee).or_default().head, count);
                functions.place_at(from)
            }
        };
        if let Some(site) = site {
            records.entry(site.scope().root).or_default().calls.push((site, callee, count));
        }
    }
    records
}

/// Totals count each byte of code, and a line has the count of its most frequent instruction.
fn add_lines(program: &Program<'_>, lines: &Lines, coverage: &Coverage, outline: &mut Outline) {
    for spans in lines.spans.chunk_by(|a, b| a.addresses.end == b.addresses.start) {
        let addresses = spans[0].addresses.start..spans[spans.len() - 1].addresses.end;
        let mut next_span = 0;
        for (piece, count) in coverage.within(addresses) {
            let mut instructions = program.code.within(piece).peekable();
            while let Some(first) = instructions.next() {
                while spans[next_span].addresses.end <= first.address {
                    next_span += 1;
                }
                let (span, mut bytes) = (&spans[next_span], u64::from(first.len));
                while let Some(next) =
                    instructions.next_if(|next| next.address < span.addresses.end)
                {
                    bytes += u64::from(next.len);
                }
                let place = lines.place(span);
                let runs =
                    count.saturating_mul(program.discriminators.duplication_factor(place.location));
                let location = program.discriminators.base(place.location);
                outline.add_line(place, location, runs, count.saturating_mul(bytes));
            }
        }
    }
}

/// The covered probes of `host`, by record. Inlined code that has lost its call site has its own.
fn count_probes<'a>(
    host: &'a Host<'a>,
    coverage: &Coverage,
) -> impl Iterator<Item = (NameId, CountedProbes<'a>)> + use<'a> {
    let mut by_record: FxHashMap<NameId, Vec<_>> = FxHashMap::default();
    for (piece, count) in coverage.within(host.addresses()) {
        for probe in host.within(piece) {
            by_record.entry(host.place(probe).scope().root).or_default().push((probe, count));
        }
    }
    by_record.into_iter().map(move |(name, probes)| (name, (host, probes)))
}

fn add_probes((host, probes): &CountedProbes<'_>, outline: &mut Outline) {
    for &(probe, count) in probes {
        let place = host.place(probe);
        outline.add_line(place, location_of(probe), count, count);
        if probe.index() == ENTRY_PROBE && place.caller().is_none() {
            outline.add_head(count);
        }
    }
}
