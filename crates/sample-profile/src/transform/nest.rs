//! Contexts as inlinees of their callers.

use profile_core::count::Adder;
use profile_core::names::NameId;
use rayon::prelude::*;

use crate::profile::build_each;
use crate::{Attributes, Draft, Function, Location, NodeId, Profile, Target};

impl Profile {
    /// Makes each context an inlinee of the context that is one frame shorter, in place of the
    /// call. A context whose caller has no record joins the top-level record of its function; with
    /// `also_top_level`, every context does that as well. A profile without contexts stays as it is.
    pub fn nest(&mut self, also_top_level: bool) {
        if !std::mem::take(&mut self.kind.context_sensitive) {
            return;
        }
        let (mut adder, mut losses) = (Adder::default(), std::mem::take(&mut self.losses));
        let tree = ContextTree::of(self, &mut adder);
        losses.saturated |= adder.saturated();
        let is_root = |&index: &usize| also_top_level || tree.callers[index].is_none();
        let roots: Vec<_> = (0..self.functions.len()).filter(is_root).collect();
        let functions = build_each(&roots, &mut losses, |&root, draft, adder| {
            tree.draft(root, also_top_level, draft);
            draft.build(adder)
        });
        (self.functions, self.losses) = (functions, losses);
        self.settle();
    }
}

/// A caller and its callee.
type Call = (usize, usize);

/// Which context calls which, by their places in the profile.
struct ContextTree<'a> {
    contexts: &'a [Function],
    callers: Vec<Option<usize>>,
    /// By caller, then by the callee's location and name.
    calls: Vec<Call>,
    /// The totals after nesting.
    totals: Vec<u64>,
}

impl<'a> ContextTree<'a> {
    fn of(profile: &'a Profile, adder: &mut Adder) -> ContextTree<'a> {
        let contexts = profile.functions();
        let caller_of = |context: &Function| {
            let (caller, outer) = context.callers().split_last()?;
            profile.position(outer, caller.name)
        };
        let callers: Vec<_> = contexts.par_iter().map(caller_of).collect();
        let pairs =
            callers.iter().enumerate().filter_map(|(callee, &caller)| Some((caller?, callee)));
        let mut calls: Vec<_> = pairs.collect();
        calls.par_sort_unstable_by_key(|&(caller, callee)| (caller, site(&contexts[callee])));
        let mut tree = ContextTree { contexts, callers, calls, totals: vec![0; contexts.len()] };
        // A context sorts before all that it calls.
        for index in (0..contexts.len()).rev() {
            let (mut total, callees) = (contexts[index].total(), tree.callees(index));
            callees.iter().for_each(|&(_, callee)| adder.add(&mut total, tree.totals[callee]));
            for (line, calls) in contexts[index].root().lines_with_calls() {
                let inlined = tree.callees_at(callees, line.location);
                total = total.saturating_sub(tree.count_of(inlined, calls).min(line.count));
            }
            tree.totals[index] = total;
        }
        tree
    }

    fn callees(&self, context: usize) -> &[Call] {
        let from = &self.calls[self.calls.partition_point(|&(caller, _)| caller < context)..];
        &from[..from.iter().take_while(|&&(caller, _)| caller == context).count()]
    }

    /// Drafts the context `root` with all that it calls.
    fn draft(&self, root: usize, mark_duplicates: bool, draft: &mut Draft) {
        draft.start(self.contexts[root].name());
        draft.head = self.contexts[root].head();
        let mut pending = vec![(root, NodeId::ROOT)];
        while let Some((index, node)) = pending.pop() {
            self.copy_context(index, node, draft);
            if mark_duplicates && index != root {
                draft.node(node).attributes |= Attributes::DUPLICATED_INTO_BASE;
            }
            for &(_, callee) in self.callees(index) {
                let (location, name) = site(&self.contexts[callee]);
                pending.push((callee, draft.add_inlinee(node, location, name)));
            }
        }
    }

    /// Copies a context's counts to `node`, less the calls that become inlinees.
    fn copy_context(&self, index: usize, node: NodeId, draft: &mut Draft) {
        let (context, callees) = (&self.contexts[index], self.callees(index));
        let root = context.root();
        let copy = draft.node(node);
        (copy.total, copy.checksum) = (self.totals[index], root.node.checksum);
        copy.attributes = root.node.attributes;
        for (line, calls) in root.lines_with_calls() {
            let inlined = self.callees_at(callees, line.location);
            let count = line.count.saturating_sub(self.count_of(inlined, calls));
            if count > 0 || inlined.is_empty() {
                draft.add_line(node, line.location, count);
                for call in calls.iter().filter(|call| !self.is_among(inlined, call)) {
                    draft.add_call(node, call.location, call.name, call.count);
                }
            }
        }
        for vtable in root.vtables() {
            draft.add_vtable(node, vtable.location, vtable.name, vtable.count);
        }
        draft.copy_inlinees(node, context, |_| true);
    }

    fn callees_at<'c>(&self, callees: &'c [Call], location: Location) -> &'c [Call] {
        let location_of = |&(_, callee): &Call| site(&self.contexts[callee]).0;
        let from = &callees[callees.partition_point(|call| location_of(call) < location)..];
        &from[..from.partition_point(|call| location_of(call) == location)]
    }

    fn is_among(&self, callees: &[Call], call: &Target) -> bool {
        callees
            .binary_search_by_key(&call.name, |&(_, callee)| self.contexts[callee].name())
            .is_ok()
    }

    /// How many of the `calls` of one line went to `callees`.
    fn count_of(&self, callees: &[Call], calls: &[Target]) -> u64 {
        let inlined = calls.iter().filter(|call| self.is_among(callees, call));
        inlined.fold(0, |sum, call| sum.saturating_add(call.count))
    }
}

/// Where a context was called, and its function.
fn site(context: &Function) -> (Location, NameId) {
    (
        context.callers().last().map_or_else(Location::default, |frame| frame.location),
        context.name(),
    )
}
