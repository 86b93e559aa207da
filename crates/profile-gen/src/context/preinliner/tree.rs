//! The callees of each context, in LLVM's order.

use std::collections::VecDeque;

use profile_core::Guid;
use profile_core::names::NameId;
use rayon::prelude::*;
use sample_profile::Location;
use smallvec::SmallVec;

use crate::Program;
use crate::context::Records;
use crate::trie::{Call, ContextId};

/// The way down from each context. Unlike a table of all calls, it keeps a merge within the cache.
pub(super) struct Tree {
    /// By function: its context without callers.
    pub(super) bases: Vec<Option<ContextId>>,
    /// By context, in the order of their keys.
    pub(super) callees: Vec<SmallVec<[ContextId; 4]>>,
    /// By context: what tells it from its siblings.
    keys: Vec<(u64, Location)>,
}

impl Tree {
    pub(super) fn of(records: &Records, guids: &Guids) -> Tree {
        let key = |call: Call| (guids.rank(call), call.site);
        let mut keys = vec![Default::default()];
        keys.par_extend(records.par_ids().map(|context| key(records.call(context))));
        let (mut bases, mut callees) = (vec![None; guids.0.len()], Vec::new());
        callees.resize_with(keys.len(), SmallVec::new);
        for context in records.ids().skip(1) {
            let Call { caller, callee, .. } = records.call(context);
            callees[caller.index()].push(context);
            if caller == ContextId::ROOT {
                bases[callee.index()] = Some(context);
            }
        }
        let sort =
            |all: &mut SmallVec<[ContextId; 4]>| all.sort_unstable_by_key(|it| keys[it.index()]);
        callees.par_iter_mut().for_each(sort);
        Tree { bases, callees, keys }
    }

    /// The contexts of each function that have records, the shortest first.
    pub(super) fn contexts_by_function(&self, records: &Records) -> Vec<Vec<ContextId>> {
        let mut contexts = vec![Vec::new(); self.bases.len()];
        let mut queue = VecDeque::from([ContextId::ROOT]);
        while let Some(context) = queue.pop_front() {
            if records[context].is_some() {
                contexts[records.call(context).callee.index()].push(context);
            }
            queue.extend(&self.callees[context.index()]);
        }
        contexts
    }

    /// Where among the callees of `caller` the like of `callee` is, or would be.
    pub(super) fn search(&self, caller: ContextId, callee: ContextId) -> Result<usize, usize> {
        let key = |context: &ContextId| self.keys[context.index()];
        self.callees[caller.index()].binary_search_by_key(&key(&callee), key)
    }
}

/// The GUID of each of a program's names.
pub(super) struct Guids(Vec<Guid>);

impl Guids {
    pub(super) fn new(program: &Program<'_>) -> Guids {
        let names: Vec<_> = program.names.ids().collect();
        Guids(Guid::of_all(&names, |&name| program.names.name(name)))
    }

    pub(super) fn of(&self, name: NameId) -> Guid {
        self.0[name.index()]
    }

    /// The order in which LLVM keeps the callees of a context. It breaks ties.
    pub(super) fn rank(&self, call: Call) -> u64 {
        let site = u64::from(call.site.discriminator) << 32 | u64::from(call.site.line);
        self.of(call.callee).0.wrapping_add(site.wrapping_mul(33))
    }
}
