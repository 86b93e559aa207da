//! The pseudo probes of the functions that samples touch, in a profile's terms.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::BString;
use elf_image::SymbolKind;
use probe_decode::{DescriptorSections, FunctionProbes, Probe, ProbeKind, Probes};
use profile_core::Guid;
use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sample_profile::Location;
use symbolize::ScopeId;

use crate::functions::Functions;
use crate::scopes::{Place, Scope, canonical};
use crate::{Error, Program};

/// The hash of each function's control flow graph.
pub(crate) type Checksums = FxHashMap<NameId, u64>;

/// The probes of some functions.
pub(crate) struct ProbeMap<'a> {
    /// By address.
    pub(crate) hosts: Vec<Host<'a>>,
    pub(crate) checksums: Checksums,
}

/// The probes in the code of one symbol.
pub(crate) struct Host<'a> {
    pub(crate) probes: FunctionProbes<'a>,
    /// One for each node. Where a call site is unknown, the inlinee becomes a root.
    pub(crate) scopes: Vec<Scope>,
    /// Whether each node's probes count.
    is_used: Vec<bool>,
}

/// Decodes the probes of `functions`, if the program uses probes.
pub(crate) fn decode(
    program: &Program<'_>,
    functions: &Functions,
) -> Result<Option<Probes>, Error> {
    let symbols = &program.symbols;
    let is_wanted = |id| functions.part_at(symbols.function(id).address).is_some();
    let decode = || Probes::decode(program.image, symbols, is_wanted);
    Ok(program.uses_probes().then(|| timing::phase("decode probes", decode)).transpose()?)
}

impl<'a> ProbeMap<'a> {
    /// Also corrects the names under which `functions` are called.
    pub(crate) fn new(
        program: &Program<'_>,
        functions: &mut Functions,
        probes: &'a Probes,
    ) -> Result<ProbeMap<'a>, Error> {
        let sections = DescriptorSections::read(program.image)?;
        let (descriptors, roots) =
            rayon::join(|| sections.used_by(probes), || roots(program, functions));
        let descriptors = descriptors?;
        let ids = program.names.intern_all(&Vec::from_iter(descriptors.iter().map(|it| it.name)));
        let named = || descriptors.iter().zip(ids.iter().copied());
        let names = named().map(|(it, name)| (it.guid, name)).collect();
        let checksums = named().map(|(it, name)| (name, it.checksum)).collect();
        let hosts: Vec<_> = probes.functions().collect();
        let hosts = hosts.into_par_iter().map(|host| Host::new(host, &names, &roots)).collect();
        let map = ProbeMap { hosts, checksums };
        map.rename_callees(program, functions);
        Ok(map)
    }

    /// Where symbols and DWARF disagree, as for merged constructors, the compiler knows a function
    /// by the name of its probes.
    fn rename_callees(&self, program: &Program<'_>, functions: &mut Functions) {
        let parts = functions.parts().iter();
        let disputed = parts.filter(|part| {
            let name = program.names.name(part.function);
            symbol_names(program, part.addresses.clone()).any(|other| other != name)
        });
        let disputed: FxHashSet<_> = disputed.map(|part| part.function).collect();
        for part in functions.parts_mut() {
            if part.callee.is_some()
                && disputed.contains(&part.function)
                && let Some((host, probe)) = self.within(part.addresses.clone()).next()
            {
                let name = program.names.name(host.place(probe).scope().root);
                part.callee = Some(program.names.intern(canonical(name)));
            }
        }
    }

    /// The functions that have probes past the limit, sorted.
    pub(crate) fn oversized(&self, program: &Program<'_>) -> Vec<BString> {
        let past_limit = self.hosts.par_iter().flat_map_iter(|host| {
            let probes = host.probes.probes().iter().filter(|probe| is_past_limit(probe));
            probes.map(|probe| program.names.name(host.place(probe).scope().name))
        });
        past_limit.collect::<BTreeSet<_>>().into_iter().map(BString::from).collect()
    }

    /// The probes at `addresses`.
    pub(crate) fn within(
        &self,
        addresses: Range<u64>,
    ) -> impl Iterator<Item = (&Host<'a>, &'a Probe)> {
        // A probe without code may lie at the very end of the function before.
        let first = self.hosts.partition_point(|host| host.probes.address < addresses.start);
        let hosts = self.hosts[first.saturating_sub(1)..].iter();
        hosts
            .take_while(move |host| host.probes.address < addresses.end)
            .flat_map(move |host| host.within(addresses.clone()).map(move |probe| (host, probe)))
    }

    /// The probe of the call at `address`.
    pub(crate) fn call_at(&self, address: u64) -> Option<(&Host<'a>, &'a Probe)> {
        self.within(address..address.saturating_add(1))
            .find(|(_, it)| it.kind() != ProbeKind::Block)
    }
}

impl<'a> Host<'a> {
    fn new(
        probes: FunctionProbes<'a>,
        names: &FxHashMap<Guid, NameId>,
        roots: &FxHashSet<Guid>,
    ) -> Host<'a> {
        let nodes = probes.nodes();
        let (mut scopes, mut is_used) =
            (Vec::with_capacity(nodes.len()), Vec::with_capacity(nodes.len()));
        let mut is_wanted_tree = false;
        for node in nodes {
            if node.parent().is_none() {
                is_wanted_tree = roots.contains(&node.guid());
            }
            let name = names.get(&node.guid()).copied();
            let parent =
                node.parent().filter(|parent| is_used[parent.index()] && node.call_site() != 0);
            let caller =
                parent.map(|parent| (ScopeId(parent.0), Location::new(node.call_site(), 0)));
            scopes.push(Scope::new(name.unwrap_or_default(), caller, &scopes));
            is_used.push(is_wanted_tree && name.is_some());
        }
        Host { probes, scopes, is_used }
    }

    /// Its probes that count, at `addresses`.
    pub(crate) fn within(&self, addresses: Range<u64>) -> impl Iterator<Item = &'a Probe> {
        let [start, end] =
            [addresses.start, addresses.end].map(|it| it.saturating_sub(self.probes.address));
        let counts = |probe: &&Probe| self.is_used[probe.node().index()] && !is_past_limit(probe);
        self.probes.probes_in(start..end).iter().filter(counts)
    }

    /// All its probes that count.
    pub(crate) fn all(&self) -> impl Iterator<Item = &'a Probe> {
        self.within(self.addresses())
    }

    /// The addresses that its probes lie in.
    pub(crate) fn addresses(&self) -> Range<u64> {
        let last = self.probes.probes().last().map_or(0, |last| u64::from(last.offset()));
        self.probes.address..self.probes.address.saturating_add(last + 1)
    }

    /// The place of `probe` as a call site, which has no discriminator.
    #[inline]
    pub(crate) fn place(&self, probe: &Probe) -> Place<'_> {
        let location = Location::new(probe.index(), 0);
        Place { scopes: &self.scopes, scope: ScopeId(probe.node().0), location }
    }
}

/// Clang numbers the blocks of a huge function beyond what its reader of profiles takes, and one
/// such number would make it refuse the whole profile.
fn is_past_limit(probe: &Probe) -> bool {
    probe.index() > Location::MAX_LINE
}

/// Where the count of `probe` goes.
#[inline]
pub(crate) fn location_of(probe: &Probe) -> Location {
    Location::new(probe.index(), probe.discriminator())
}

/// The probe that counts the entries of its function.
pub(crate) const ENTRY_PROBE: u32 = 1;

/// The functions whose trees count. Inlined code that has lost its call site is a tree of its own,
/// and as in llvm-profgen it counts only if its function was also sampled outside of any caller.
fn roots(program: &Program<'_>, functions: &Functions) -> FxHashSet<Guid> {
    let mut names: Vec<&[u8]> = Vec::new();
    for part in functions.parts() {
        let name = program.names.name(part.function);
        names.push(name);
        names.extend(symbol_names(program, part.addresses.clone()).filter(|&other| other != name));
    }
    Guid::of_all(&names, |name| name).into_iter().collect()
}

/// The source functions that the function symbols within `addresses` stand for.
fn symbol_names<'a>(
    program: &Program<'a>,
    addresses: Range<u64>,
) -> impl Iterator<Item = &'a [u8]> {
    let symbols = program.symbols_within(addresses);
    let functions = symbols.filter(|symbol| symbol.kind == SymbolKind::Function && symbol.size > 0);
    functions.map(|symbol| symbolize::source_name(symbol.name))
}
