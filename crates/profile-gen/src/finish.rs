//! What is done once all counts are in: trimming, and with contexts also pre-inlining, merging and
//! nesting.

use sample_profile::{ColdContexts, Kind, Name, Profile, Summary};

use crate::context::{self, Records, Sizes};
use crate::probes::Checksums;
use crate::{ContextOptions, Error, Options, Program};

pub(crate) fn flat(mut profile: Profile, options: &Options) -> Profile {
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

/// Pre-inlines `records` if that is asked for, and makes them a profile of this `kind`.
pub(crate) fn contexts(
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
    let reduce = || merge_and_nest(profile, cold, options);
    timing::phase("merge and nest", || rayon::join(reduce, || drop(records)).0)
}

/// As [`contexts`] without the pre-inliner, for those that are a profile already.
pub(crate) fn profile_of_contexts(profile: Profile, options: &Options) -> Profile {
    let cold = cold_contexts(&profile.summary(), options);
    merge_and_nest(profile, cold, options)
}

/// The last step for any profile.
pub(crate) fn whole(
    program: &Program<'_>,
    mut profile: Profile,
    options: &Options,
) -> Result<Profile, Error> {
    if profile.functions().iter().any(|it| it.total().max(it.head()) == u64::MAX) {
        profile.mark_saturated();
    }
    if options.list_symbols {
        profile.symbols.unite(timing::phase("list symbols", || program.symbol_list())?);
    }
    Ok(profile)
}

/// Here all that is not hot counts as cold.
fn cold_contexts(summary: &Summary, options: &Options) -> ColdContexts {
    let merge_to_depth = options.contexts.merge_cold_to_depth;
    ColdContexts { threshold: options.hot.of(summary), merge_to_depth, trim: options.trim_cold }
}

fn merge_and_nest(mut profile: Profile, cold: ColdContexts, options: &Options) -> Profile {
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
