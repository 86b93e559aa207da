//! One record for each function, with nothing inlined and no contexts.

use profile_core::count::Adder;
use rayon::prelude::*;

use crate::function::Sum;
use crate::profile::{build_each, settle};
use crate::{Draft, Function, Instance, Losses, NameId, Node, NodeId, Profile};

impl Profile {
    /// Adds up all contexts of each function. In a profile without contexts it turns each inlinee
    /// into a call and a top-level record, and replaces head counts by estimates, since an inlinee
    /// has none.
    pub fn flatten(&mut self) {
        let mut losses = std::mem::take(&mut self.losses);
        if std::mem::take(&mut self.kind.context_sensitive) {
            self.functions = self.without_contexts(&mut losses);
        } else {
            self.functions = self.without_inlinees(&mut losses);
            self.functions.par_iter_mut().for_each(|f| f.set_head(Inlined::of(f).estimate(0)));
        }
        self.losses = losses;
    }

    /// How often `function` was entered, judging by its first line or inlinee. A context's head
    /// count is trusted.
    pub fn entry_estimate(&self, function: &Function) -> u64 {
        match function.head() {
            head @ 1.. if self.kind.context_sensitive => head,
            _ => Inlined::of(function).estimate(0),
        }
    }

    pub(crate) fn without_contexts(&self, losses: &mut Losses) -> Vec<Function> {
        let leaves = self.functions.iter().map(|it| Copied::new(&it.nodes()[0], it));
        add_up_by_name(leaves.collect(), losses, |contexts, scratch, adder| {
            let (first, others) = (contexts[0].item, contexts[1..].iter().map(|it| it.item));
            let mut function = Sum::of(first.clone(), others, scratch, adder);
            function.keep_callers(0);
            function
        })
    }

    fn without_inlinees(&self, losses: &mut Losses) -> Vec<Function> {
        let all: Vec<_> = self.functions.par_iter().map(Inlined::of).collect();
        let copies = all.iter().flat_map(|inlined| {
            let nodes = inlined.function.nodes().iter().enumerate();
            nodes.map(move |(index, node)| Copied::new(node, (inlined, index)))
        });
        add_up_by_name(copies.collect(), losses, |copies, draft: &mut Draft, adder| {
            draft.start(copies[0].name);
            for &Copied { item: (inlined, index), .. } in copies {
                inlined.add_outlined(index, draft, adder);
            }
            draft.build(adder)
        })
    }
}

/// One copy of a function, as a context or a node.
struct Copied<T> {
    name: NameId,
    checksum: u64,
    item: T,
}

impl<T> Copied<T> {
    fn new(node: &Node, item: T) -> Self {
        Copied { name: node.name, checksum: node.checksum, item }
    }

    fn key(&self) -> (NameId, u64) {
        (self.name, self.checksum)
    }
}

/// Has `add_up` make a record of all the copies that have one name and checksum. `S` is its scratch
/// space.
fn add_up_by_name<T: Send + Sync, S: Default>(
    mut copies: Vec<Copied<T>>,
    losses: &mut Losses,
    add_up: impl Fn(&[Copied<T>], &mut S, &mut Adder) -> Function + Sync,
) -> Vec<Function> {
    copies.par_sort_unstable_by_key(Copied::key);
    let groups: Vec<_> = copies.chunk_by(|a, b| a.key() == b.key()).collect();
    let functions =
        build_each(&groups, losses, |group, scratch, adder| add_up(group, scratch, adder));
    settle(functions, losses)
}

/// What it takes to turn the inlinees of a function into calls.
struct Inlined<'a> {
    function: &'a Function,
    /// For each node. Both are empty if there is no inlinee.
    estimates: Vec<u64>,
    subtree_ends: Vec<usize>,
}

impl<'a> Inlined<'a> {
    fn of(function: &'a Function) -> Inlined<'a> {
        let subtree_ends =
            if function.has_inlinees() { function.subtree_ends() } else { Vec::new() };
        let mut inlined =
            Inlined { function, estimates: vec![0; subtree_ends.len()], subtree_ends };
        for index in (1..function.nodes().len()).rev() {
            inlined.estimates[index] = inlined.estimate(index);
        }
        inlined
    }

    /// The nodes directly under the one at `index`, each with how often it was entered.
    fn inlinees(&self, index: usize) -> impl Iterator<Item = (&'a Node, u64)> {
        let end = self.subtree_ends.get(index).copied().unwrap_or(0);
        let below = move |inlinee: usize| (inlinee < end).then_some(inlinee);
        std::iter::successors(below(index + 1), move |&inlinee| below(self.subtree_ends[inlinee]))
            .map(|inlinee| (&self.function.nodes()[inlinee], self.estimates[inlinee]))
    }

    /// The count of a node's first line, unless inlinees come first, and then the sum of their
    /// estimates. A node with samples was entered at least once.
    fn estimate(&self, index: usize) -> u64 {
        let Instance { node, lines, .. } = self.function.instance(index);
        let site = self.inlinees(index).next().map(|(first, _)| first.location);
        let count = match lines.first() {
            Some(line) if site.is_none_or(|site| line.location < site) => line.count,
            _ => (self.inlinees(index).take_while(|(inlinee, _)| Some(inlinee.location) == site))
                .fold(0, |sum: u64, (_, entries)| sum.saturating_add(entries)),
        };
        count.max(u64::from(node.total > 0))
    }

    /// Adds the node at `index` to the root of `draft`, with a call for each of its inlinees.
    fn add_outlined(&self, index: usize, draft: &mut Draft, adder: &mut Adder) {
        let instance = self.function.instance(index);
        if index == 0 {
            draft.timestamp = self.function.timestamp();
        }
        let before = *draft.node(NodeId::ROOT);
        draft.copy_counts(NodeId::ROOT, instance);
        let mut total = instance.node.total;
        for (node, entries) in self.inlinees(index) {
            draft.add_line(NodeId::ROOT, node.location, entries);
            draft.add_call(NodeId::ROOT, node.location, node.name, entries);
            total = total.saturating_sub(node.total);
            adder.add(&mut total, entries);
        }
        adder.add(&mut total, before.total);
        draft.node(NodeId::ROOT).total = total;
        draft.node(NodeId::ROOT).attributes |= before.attributes;
    }
}
