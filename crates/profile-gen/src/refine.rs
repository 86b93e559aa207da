//! The last steps of stage two, for a profile that exists already.

use profile_core::Guid;
use rustc_hash::{FxHashMap, FxHashSet};
use sample_profile::{Function, Profile};

use crate::context::{self, Sizes};
use crate::functions::{Detail, Functions};
use crate::probes::{self, ProbeMap};
use crate::scopes::canonical;
use crate::{Error, Options, Program, finish};

/// Does to `profile` what [`generate`](crate::generate) does last: trimming, and with contexts also
/// pre-inlining, merging and nesting.
///
/// Only the sizes of functions and the symbol list come from `program`. Where one of these is
/// wanted, the profile must be that program's.
pub fn refine(
    program: &Program<'_>,
    mut profile: Profile,
    options: &Options,
) -> Result<Profile, Error> {
    let has_contexts = profile.kind.context_sensitive;
    let needs_sizes = has_contexts && options.contexts.needs_sizes();
    let mut sizes = None;
    if needs_sizes || options.list_symbols {
        sizes = timing::phase("read DWARF", || check_and_measure(program, &profile, needs_sizes))?;
    }
    let refined = if !has_contexts {
        finish::flat(profile, options)
    } else if options.contexts.preinline.is_none() {
        finish::profile_of_contexts(profile, options)
    } else {
        let (records, checksums) = context::from_profile(program, &profile)?;
        let mut new = finish::contexts(program, records, sizes, &checksums, profile.kind, options);
        new.symbols = std::mem::take(&mut profile.symbols);
        new
    };
    finish::whole(program, refined, options)
}

fn check_and_measure(
    program: &Program<'_>,
    profile: &Profile,
    needs_sizes: bool,
) -> Result<Option<Sizes>, Error> {
    program.check_debug_info()?;
    match (profile.kind.probe_based, program.uses_probes()) {
        (true, false) if needs_sizes => return Err(Error::NeedsProbes),
        (false, true) if needs_sizes => return Err(Error::NeedsLines),
        _ => {}
    }
    let guids = profile.names().guids();
    let mut functions = Functions::at(program, addresses_of(program, &guids), Detail::Lines)?;
    let decoded = probes::decode(program, &functions)?;
    let probes =
        decoded.as_ref().map(|it| ProbeMap::new(program, &mut functions, it)).transpose()?;

    let checksums = checksums_by_guid(program, &functions, probes.as_ref());
    let is_foreign = |function: &&Function| {
        let (own, profiled) = (checksums.get(&guids[function.name().index()]), function.root());
        let profiled = profiled.node.checksum;
        own.is_none_or(|&own| own != profiled && own != 0 && profiled != 0)
    };
    let (all, total) = (profile.functions().iter(), |it: &Function| it.total() as f64);
    let share =
        all.clone().filter(is_foreign).map(total).sum::<f64>() / all.map(total).sum::<f64>();
    if share > 0.5 {
        return Err(Error::OtherProgram { percent: 100.0 * share });
    }
    Ok(needs_sizes.then(|| Sizes::new(program, &functions, probes.as_ref(), |_| true)))
}

/// Where the symbols of the functions with these `guids` lie.
fn addresses_of(program: &Program<'_>, guids: &[Guid]) -> Vec<u64> {
    let (wanted, symbols) = (FxHashSet::from_iter(guids), program.symbols.all());
    let all = symbols.iter().zip(Guid::of_all(symbols, |symbol| canonical(symbol.name)));
    all.filter(|(_, guid)| wanted.contains(guid)).map(|(symbol, _)| symbol.address).collect()
}

/// `functions` and all that is inlined into them. Without probes, a checksum is 0.
fn checksums_by_guid(
    program: &Program<'_>,
    functions: &Functions,
    probes: Option<&ProbeMap<'_>>,
) -> FxHashMap<Guid, u64> {
    let scopes = functions.all_lines().iter().flat_map(|lines| &lines.scopes);
    let mut known: FxHashMap<_, _> = scopes.map(|scope| (scope.name, 0)).collect();
    known.extend(probes.iter().flat_map(|probes| &probes.checksums));
    let known = Vec::from_iter(known);
    let guids = Guid::of_all(&known, |&(name, _)| program.names.name(name));
    guids.into_iter().zip(known.iter().map(|&(_, checksum)| checksum)).collect()
}
