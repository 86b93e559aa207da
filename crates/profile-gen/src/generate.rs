//! Stage two: from counters to a finished profile.

use bstr::BString;
use profile_core::count::bump;
use profile_core::names::NameId;
use rustc_hash::FxHashSet;
use sample_profile::Profile;

use crate::context::{self, Records, Sizes};
use crate::functions::{Detail, Functions, Part};
use crate::probes::{self, ProbeMap};
use crate::trie::ContextId;
use crate::{Counters, Error, Options, Program, finish, flat};

/// A profile, and how much of its input it holds.
pub struct Generated {
    /// The profile.
    pub profile: Profile,
    /// The sum of the counts of all ranges.
    pub ranges: u64,
    /// The part of it that starts in code without lines or probes.
    pub ranges_without_source: u64,
    /// The functions with more probes than a profile can number, sorted. The rest are left out.
    pub oversized: Vec<BString>,
}

/// The profile for the `counters` of `program`.
pub fn generate(
    program: &Program<'_>,
    counters: Counters,
    options: &Options,
) -> Result<Generated, Error> {
    program.check_debug_info()?;
    if program.uses_probes() && counters.by_frames.is_some() {
        return Err(Error::NeedsLines);
    }
    let needs_sizes = counters.has_contexts() && options.contexts.needs_sizes();
    let mut functions = timing::phase("read DWARF", || {
        let mut addresses = counters.addresses(program);
        if options.zero_fill_all && !program.uses_probes() && !counters.has_contexts() {
            addresses.extend(program.code.starts_within(0..u64::MAX));
        }
        let detail =
            if program.uses_probes() && !needs_sizes { Detail::Ranges } else { Detail::Lines };
        Functions::at(program, addresses, detail)
    })?;
    let decoded = probes::decode(program, &functions)?;
    let name =
        |decoded| timing::phase("name probes", || ProbeMap::new(program, &mut functions, decoded));
    let probes = decoded.as_ref().map(name).transpose()?;
    let (ranges, ranges_without_source) = count_ranges(&counters, &functions, probes.as_ref());
    let oversized = probes.as_ref().map_or(Vec::new(), |probes| probes.oversized(program));

    let profile = if counters.has_contexts() {
        // A context that is read from text has no address, so with lines callers do not count.
        let sampled = (needs_sizes && probes.is_none()).then(|| sampled(&counters, &functions));
        let is_measured = |name| sampled.as_ref().is_none_or(|sampled| sampled.contains(&name));
        let measure = || Sizes::new(program, &functions, probes.as_ref(), is_measured);
        let count = || count_contexts(program, &functions, probes.as_ref(), counters, options);
        let (records, sizes) =
            timing::phase("count contexts", || rayon::join(count, || needs_sizes.then(measure)));
        let checksums = probes.map(|probes| probes.checksums).unwrap_or_default();
        drop((functions, decoded));
        finish::contexts(program, records, sizes, &checksums, program.profile_kind(), options)
    } else {
        let counts = &counters.by_calls[ContextId::ROOT];
        let build = || flat::generate(program, &functions, probes.as_ref(), counts, options);
        finish::flat(timing::phase("build records", build), options)
    };
    let profile = finish::whole(program, profile, options)?;
    Ok(Generated { profile, ranges, ranges_without_source, oversized })
}

fn count_contexts(
    program: &Program<'_>,
    functions: &Functions,
    probes: Option<&ProbeMap<'_>>,
    mut counters: Counters,
    options: &Options,
) -> Records {
    if let Some(probes) = probes {
        return context::records_by_probes(program, functions, probes, counters, &options.contexts);
    }
    let trie = context::by_frames(program, functions, &mut counters, options.contexts.shortening);
    context::records_by_lines(program, functions, trie, options.totals_from_lines)
}

/// The functions in which a range starts, or a branch starts or ends.
fn sampled(counters: &Counters, functions: &Functions) -> FxHashSet<NameId> {
    let mut addresses = FxHashSet::default();
    for counts in counters.all_counts() {
        addresses.extend(counts.ranges.iter().map(|&((first, _), _)| first));
        addresses.extend(counts.branches.iter().flat_map(|&((from, to), _)| [from, to]));
    }
    let lines = addresses.into_iter().filter_map(|it| functions.lines_of(functions.part_at(it)?));
    lines.map(|lines| lines.scopes[0].name).collect()
}

/// The sum of the counts of all ranges, and of those that start in code without lines or probes.
fn count_ranges(
    counters: &Counters,
    functions: &Functions,
    probes: Option<&ProbeMap<'_>>,
) -> (u64, u64) {
    let has_source = |part: &&Part| {
        probes.is_none_or(|probes| probes.within(part.addresses.clone()).next().is_some())
    };
    let known: Vec<_> =
        functions.parts().iter().filter(has_source).map(|it| it.addresses.clone()).collect();
    let (mut all, mut without_source) = (0, 0);
    for &((first, _), count) in counters.all_counts().flat_map(|counts| &counts.ranges) {
        bump(&mut all, count);
        let started = &known[..known.partition_point(|range| range.start <= first)];
        if started.last().is_none_or(|range| range.end <= first) {
            bump(&mut without_source, count);
        }
    }
    (all, without_source)
}
