//! The running totals that all threads add whole inputs to.

use std::collections::BTreeSet;
use std::mem::take;

use bolt_profile::yaml::{Descriptor, Document, FunctionId, Header, Remarks};
use parking_lot::Mutex;
use profile_core::InputId;
use profile_core::count::{Adder, UNWEIGHTED, Weight};
use profile_core::names::{NameId, NameTable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables;
use super::versions::{Node, Versions};

#[derive(Default)]
pub(super) struct Totals {
    /// Keyed by [`Callee`]. In the totals, a call's `callee` is a [`NameId`] of this table.
    pub(super) functions: NameTable<Mutex<Entry>>,
    pub(super) findings: Mutex<Findings>,
}

#[derive(Default)]
pub(super) struct Entry {
    /// The least and the greatest id that any input gave the function.
    pub(super) ids: Option<(FunctionId, FunctionId)>,
    pub(super) versions: Versions,
}

/// What the inputs hold beside functions.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) headers: Vec<(InputId, Header)>,
    pub(super) remarks: Vec<(InputId, Remarks)>,
    pub(super) descriptors: Option<FxHashSet<Descriptor>>,
    pub(super) without_descriptors: BTreeSet<InputId>,
    pub(super) saturated: bool,
}

/// What a function id stands for, in terms that hold across files.
#[derive(Clone, Copy)]
pub(super) enum Callee<'a> {
    Named(&'a [u8]),
    /// The file has no function with this id, or more than one.
    Unlisted(FunctionId),
}

impl<'a> Callee<'a> {
    fn intern(self, names: &NameTable<Mutex<Entry>>) -> NameId {
        names.intern(&match self {
            Callee::Named(name) => [b"n", name].concat(),
            Callee::Unlisted(id) => [&b"#"[..], &id.0.to_le_bytes()].concat(),
        })
    }

    pub(super) fn from_key(key: &'a [u8]) -> Self {
        match *key {
            [b'#', a, b, c, d] => Callee::Unlisted(FunctionId(u32::from_le_bytes([a, b, c, d]))),
            _ => Callee::Named(&key[1..]),
        }
    }
}

impl Totals {
    pub(super) fn add(
        &self,
        input: InputId,
        weight: Weight,
        Document { profile, remarks }: Document,
    ) {
        let names = &self.functions;
        let own_names: Vec<_> = profile
            .functions
            .iter()
            .map(|function| Callee::Named(&function.name).intern(names))
            .collect();
        let mut callees = FxHashMap::with_capacity_and_hasher(own_names.len(), Default::default());
        for (function, &name) in profile.functions.iter().zip(&own_names) {
            let is_ambiguous = callees.insert(function.id, name).is_some_and(|other| other != name);
            if is_ambiguous || function.id == FunctionId::UNKNOWN {
                callees.insert(function.id, Callee::Unlisted(function.id).intern(names));
            }
        }

        let (mut adder, mut tree, mut lacks_descriptors) = (Adder::default(), Vec::new(), false);
        for (mut function, name) in profile.functions.into_iter().zip(own_names) {
            for call in &mut function.calls {
                let callee = callees
                    .entry(call.callee)
                    .or_insert_with(|| Callee::Unlisted(call.callee).intern(names));
                call.callee = FunctionId(callee.0);
            }
            tree.clear();
            match (take(&mut function.inline_tree), &profile.descriptors) {
                (nodes, Some(descriptors)) => tree.extend(nodes.iter().map(|node| Node {
                    descriptor: descriptors[node.descriptor as usize],
                    parent: node.parent,
                    call_site: node.call_site,
                })),
                (nodes, None) if nodes.is_empty() => {}
                (_, None) => {
                    tables::strip_probes(&mut function);
                    lacks_descriptors = true;
                }
            }
            if weight != UNWEIGHTED {
                tables::scale(&mut function, weight, &mut adder);
            }
            tables::normalize(&mut function, &mut adder);

            let mut entry = self.functions.value(name).lock();
            let (least, greatest) = entry.ids.unwrap_or((function.id, function.id));
            entry.ids = Some((least.min(function.id), greatest.max(function.id)));
            entry.versions.add(input, function, &tree, profile.header.block_order, &mut adder);
        }

        let mut findings = self.findings.lock();
        match findings.headers.iter_mut().rfind(|(_, header)| *header == profile.header) {
            Some((first, _)) => *first = input.min(*first),
            None => findings.headers.push((input, profile.header)),
        }
        if remarks != Remarks::default() {
            findings.remarks.push((input, remarks));
        }
        if let Some(descriptors) = profile.descriptors {
            findings.descriptors.get_or_insert_default().extend(descriptors);
        }
        findings.without_descriptors.extend(lacks_descriptors.then_some(input));
        findings.saturated |= adder.saturated();
    }
}
