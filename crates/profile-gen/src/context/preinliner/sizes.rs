//! How many bytes of code a function had wherever it was inlined.

use profile_core::names::NameId;
use sample_profile::Location;
use symbolize::ScopeId;

use super::tree::Guids;
use crate::Program;
use crate::discriminator::probe_index;
use crate::functions::Functions;
use crate::probes::ProbeMap;
use crate::scopes::{Place, Scope};
use crate::trie::{Call, ContextId, Trie};

/// Sizes by inline context. The trie is upside down: under a function are its callers, each with
/// its call site, so that the longest match for a context lies on one path.
pub(crate) struct Sizes(Trie<Entry>);

#[derive(Clone, Copy, Default)]
struct Entry {
    bytes: Option<u32>,
    /// The caller to go on with when nothing matches.
    first_caller: Option<ContextId>,
}

impl Sizes {
    /// Measures the functions that `is_measured` picks.
    pub(crate) fn new(
        program: &Program<'_>,
        functions: &Functions,
        probes: Option<&ProbeMap<'_>>,
        is_measured: impl Fn(NameId) -> bool,
    ) -> Sizes {
        let mut sizes = Sizes(Trie::default());
        let site_of = |site: Location| match program.uses_probes() {
            true => Location::new(probe_index(site.discriminator), 0),
            false => site,
        };
        for lines in functions.all_lines().iter().filter(|it| is_measured(it.scopes[0].name)) {
            let mut bytes = vec![None; lines.scopes.len()];
            for span in &lines.spans {
                *bytes[lines.place(span).scope.index()].get_or_insert(0) +=
                    span.addresses.end - span.addresses.start;
            }
            sizes.add(&lines.scopes, bytes, site_of);
        }
        // A scope that has probes but no code was optimized away: inlining it costs nothing.
        for host in probes.iter().flat_map(|probes| &probes.hosts) {
            let function = functions.part_at(host.probes.address).map(|part| part.function);
            let mut bytes = vec![None; host.scopes.len()];
            for place in host.all().map(|probe| host.place(probe)) {
                bytes[place.scope.index()] = (Some(place.scope().root) == function).then_some(0);
            }
            sizes.add(&host.scopes, bytes, |site| site);
        }
        sizes
    }

    fn add(
        &mut self,
        scopes: &[Scope],
        bytes: Vec<Option<u64>>,
        site_of: impl Fn(Location) -> Location,
    ) {
        for (scope, bytes) in (0..).map(ScopeId).zip(bytes) {
            let Some(bytes) = bytes else { continue };
            let place = Place { scopes, scope, location: Location::default() };
            let entry = place.frames().fold(ContextId::ROOT, |inner, frame| {
                self.0.step(Call {
                    caller: inner,
                    site: site_of(frame.location),
                    callee: frame.name,
                })
            });
            let size = self.0[entry].bytes.get_or_insert(0);
            *size = size.saturating_add(bytes.try_into().unwrap_or(u32::MAX));
        }
    }

    /// Picks for each entry the caller that llvm-profgen would meet first.
    pub(super) fn rank_callers(&mut self, guids: &Guids) {
        for entry in self.0.ids().skip(1) {
            let call = self.0.call(entry);
            let first = self.0[call.caller].first_caller;
            if first.is_none_or(|first| guids.rank(call) < guids.rank(self.0.call(first))) {
                self.0[call.caller].first_caller = Some(entry);
            }
        }
    }

    /// The size of a function under the most of its callers that it was inlined into, or else
    /// under some others. `frames` are the function and then its callers with their call sites.
    pub(super) fn of(&self, frames: impl Iterator<Item = (NameId, Location)>) -> u64 {
        let (mut entry, mut size) = (ContextId::ROOT, None);
        for (callee, site) in frames {
            let Some(next) = self.0.find(Call { caller: entry, site, callee }) else { break };
            (entry, size) = (next, self.0[next].bytes.or(size));
        }
        let mut others = std::iter::successors(Some(entry), |&entry| self.0[entry].first_caller);
        size.or_else(|| others.find_map(|entry| self.0[entry].bytes)).unwrap_or(0).into()
    }
}
