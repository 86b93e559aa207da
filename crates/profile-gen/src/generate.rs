//! Stage two: from counters to a finished profile.

use profile_core::count::bump;
use profile_core::names::NameId;
use rustc_hash::FxHashSet;
use sample_profile::{ColdContexts, Kind, Name, Profile, Summary};

use crate::context::{self, Preinlining, Records, Sizes};
use crate::functions::{Detail, Functions};
use crate::probes::{self, Checksums, ProbeMap};
use crate::{Counters, Error, Program, Shortening, flat};

/// How a profile is made.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Give every function a record, not only those that ran.
    pub zero_fill_all: bool,
    /// Make each total the sum of the lines.
    pub totals_from_lines: bool,
    /// Drop the records that are cold.
    pub trim_cold: bool,
    /// Without contexts: have the compiler inline just what the profile has inlined.
    pub mark_pre_inlined: bool,
    /// From which count on code is hot.
    pub hot: Threshold,
    /// Up to which count code is cold.
    pub cold: Threshold,
    /// What matters only if there are contexts.
    pub contexts: ContextOptions,
}

/// No record is dropped or merged.
impl Default for Options {
    fn default() -> Options {
        Options {
            zero_fill_all: false,
            totals_from_lines: false,
            trim_cold: false,
            mark_pre_inlined: false,
            hot: Threshold::Cutoff(Summary::HOT_CUTOFF),
            cold: Threshold::Cutoff(Summary::COLD_CUTOFF),
            contexts: ContextOptions::default(),
        }
    }
}

/// A count that divides a profile's lines.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    /// The smallest that is needed to cover this many millionths of all samples.
    Cutoff(u32),
    /// Just this one.
    Count(u64),
}

impl Threshold {
    fn of(self, summary: &Summary) -> u64 {
        match self {
            Threshold::Cutoff(cutoff) => summary.threshold(cutoff),
            Threshold::Count(count) => count,
        }
    }
}

/// How a context-sensitive profile is made.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextOptions {
    /// What is done to each context.
    pub shortening: Shortening,
    /// The most tail calls in a row that are put back into a context of probes, if any are.
    pub max_tail_calls: Option<usize>,
    /// Keep only the contexts that the compiler should inline.
    pub preinline: Option<Preinlining>,
    /// Cut cold contexts to this many frames, and add them up.
    pub merge_cold_to_depth: Option<usize>,
    /// Write contexts as inlinees of their callers.
    pub nest: bool,
    /// When nesting, also add each context to its function's own record.
    pub also_top_level: bool,
}

impl ContextOptions {
    fn needs_sizes(&self) -> bool {
        self.preinline.is_some_and(|preinlining| preinlining.sizes_from_code)
    }
}

/// A profile, and how much of its input it holds.
pub struct Generated {
    /// The profile.
    pub profile: Profile,
    /// The sum of the counts of all ranges.
    pub ranges: u64,
    /// The part of it that starts in code without lines or probes.
    pub ranges_without_source: u64,
}

/// The profile for the `counters` of `program`.
pub fn generate(
    program: &Program<'_>,
    mut counters: Counters,
    options: &Options,
) -> Result<Generated, Error> {
    program.check_debug_info()?;
    if program.uses_probes() && counters.by_frames.is_some() {
        return Err(Error::NamedContexts);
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
    let decoded = program.uses_probes().then(|| probes::decode(program, &functions)).transpose()?;
    let name =
        |decoded| timing::phase("name probes", || ProbeMap::new(program, &mut functions, decoded));
    let probes = decoded.as_ref().map(name).transpose()?;
    let (ranges, ranges_without_source) = count_ranges(&counters, &functions, probes.as_ref());

    let mut profile = if counters.has_contexts() {
        // A context that is read from text has no address, so with lines callers do not count.
        let sampled = (needs_sizes && probes.is_none()).then(|| sampled(&counters, &functions));
        let is_measured = |name| sampled.as_ref().is_none_or(|sampled| sampled.contains(&name));
        let measure = || Sizes::new(program, &functions, probes.as_ref(), is_measured);
        let count = || count_contexts(program, &functions, probes.as_ref(), counters, options);
        let (records, sizes) =
            timing::phase("count contexts", || rayon::join(count, || needs_sizes.then(measure)));
        let checksums = probes.map(|probes| probes.checksums).unwrap_or_default();
        drop((functions, decoded));
        finish_contexts(program, records, sizes, &checksums, program.profile_kind(), options)
    } else {
        let counts = counters.by_calls.pop().unwrap_or_default().1;
        let build = || flat::generate(program, &functions, probes.as_ref(), &counts, options);
        finish_flat(timing::phase("build records", build), options)
    };
    if profile.functions().iter().any(|it| it.total().max(it.head()) == u64::MAX) {
        profile.mark_saturated();
    }
    Ok(Generated { profile, ranges, ranges_without_source })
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

/// Does to an existing `profile` of `program` what [`generate`] does last: trimming, and with
/// contexts also pre-inlining, merging and nesting.
pub fn refine(
    program: &Program<'_>,
    mut profile: Profile,
    options: &Options,
) -> Result<Profile, Error> {
    if !profile.kind.context_sensitive {
        return Ok(finish_flat(profile, options));
    }
    if options.contexts.preinline.is_none() {
        let cold = cold_contexts(&profile.summary(), options);
        return Ok(reduce_contexts(profile, cold, options));
    }
    program.check_debug_info()?;
    let (records, checksums) = context::from_profile(program, &profile)?;
    let is_profiled =
        |name| profile.names().find(Name::Text(crate::scopes::canonical(name))).is_some();
    let symbols = program.symbols.all().iter().filter(|symbol| is_profiled(symbol.name));
    let mut functions =
        Functions::at(program, symbols.map(|it| it.address).collect(), Detail::Lines)?;
    let decoded = program.uses_probes().then(|| probes::decode(program, &functions)).transpose()?;
    let probes =
        decoded.as_ref().map(|it| ProbeMap::new(program, &mut functions, it)).transpose()?;
    let measure = || Sizes::new(program, &functions, probes.as_ref(), |_| true);
    let sizes = options.contexts.needs_sizes().then(measure);
    let mut refined = finish_contexts(program, records, sizes, &checksums, profile.kind, options);
    refined.symbols = std::mem::take(&mut profile.symbols);
    Ok(refined)
}

fn count_ranges(
    counters: &Counters,
    functions: &Functions,
    probes: Option<&ProbeMap<'_>>,
) -> (u64, u64) {
    let has_source = |part: &&crate::functions::Part| {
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

fn finish_flat(mut profile: Profile, options: &Options) -> Profile {
    if options.trim_cold {
        let threshold = options.cold.of(&profile.summary());
        profile.reduce_cold(ColdContexts { threshold, merge_to_depth: None, trim: true });
    }
    drop_ambiguous(&mut profile);
    if options.mark_pre_inlined {
        profile.mark_pre_inlined();
    }
    profile
}

fn finish_contexts(
    program: &Program<'_>,
    mut records: Records,
    sizes: Option<Sizes>,
    checksums: &Checksums,
    mut kind: Kind,
    options: &Options,
) -> Profile {
    let summary = timing::phase("find thresholds", || context::summary(program, &records));
    if let Some(preinlining) = options.contexts.preinline {
        let cold = options.cold.of(&summary);
        timing::phase("pre-inline", || {
            context::preinline(program, &mut records, sizes, &summary, cold, preinlining);
        });
        kind.pre_inlined = true;
    }
    let cold = cold_contexts(&summary, options);
    let build = || context::to_profile(program, &records, checksums, kind, cold);
    let profile = timing::phase("build records", build);
    let reduce = || reduce_contexts(profile, cold, options);
    timing::phase("merge and nest", || rayon::join(reduce, || drop(records)).0)
}

/// Here all that is not hot counts as cold.
fn cold_contexts(summary: &Summary, options: &Options) -> ColdContexts {
    let merge_to_depth = options.contexts.merge_cold_to_depth;
    ColdContexts { threshold: options.hot.of(summary), merge_to_depth, trim: options.trim_cold }
}

fn reduce_contexts(mut profile: Profile, cold: ColdContexts, options: &Options) -> Profile {
    let ContextOptions { preinline, nest, also_top_level, .. } = options.contexts;
    if cold.trim && preinline.is_some() && cold.merge_to_depth.is_none() {
        // The contexts that are left were chosen for inlining, however cold.
        profile.retain(|it, _| !it.callers().is_empty() || it.total() >= cold.threshold);
    } else {
        profile.reduce_cold(cold);
    }
    if nest {
        profile.nest(also_top_level);
    }
    drop_ambiguous(&mut profile);
    profile
}

/// Each unit numbers its initializers from the start, so one name stands for unrelated functions.
fn drop_ambiguous(profile: &mut Profile) {
    let is_ambiguous = |name: Name<'_>| {
        name.text().is_some_and(|it| {
            it.starts_with(b"__cxx_global_var_init") || it.starts_with(b"__tls_init")
        })
    };
    let ambiguous: Vec<bool> = profile.names().iter().map(is_ambiguous).collect();
    if ambiguous.contains(&true) {
        profile.drop_records(|name| ambiguous[name.index()]);
    }
}
