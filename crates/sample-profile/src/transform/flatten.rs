//! One record for each function, with nothing inlined and no contexts.

use profile_core::count::Adder;
use rayon::prelude::*;

use crate::function::Sum;
use crate::profile::settle;
use crate::{Draft, Function, Instance, Losses, Node, NodeId, Profile};

impl Profile {
    /// Adds up all contexts of each function. In a profile without contexts it turns each inlinee
    /// into a call and a top-level record, and replaces head counts by estimates, since an inlinee
    /// has none.
    pub fn flatten(&mut self) {
        let mut losses = std::mem::take(&mut self.losses);
        if self.kind.context_sensitive {
            self.functions = self.without_contexts(&mut losses);
            self.kind.context_sensitive = false;
        } else {
            self.functions = self.without_inlinees(&mut losses);
            self.functions.par_iter_mut().for_each(|f| f.set_head(f.entry_estimates()[0]));
        }
        self.losses = losses;
    }

    /// How often `function` was entered, judging by its first line or inlinee. A context's head
    /// count is trusted.
    pub fn entry_estimate(&self, function: &Function) -> u64 {
        match function.head() {
            head @ 1.. if self.kind.context_sensitive => head,
            _ => function.entry_estimates()[0],
        }
    }

    pub(crate) fn without_contexts(&self, losses: &mut Losses) -> Vec<Function> {
        let leaves = self.functions.iter().map(|function| (&function.nodes()[0], function));
        add_up_by_name(leaves.collect(), losses, |contexts, adder| {
            let (mut sum, mut scratch) = (Sum::new(contexts[0].clone()), Function::default());
            contexts[1..].iter().for_each(|context| sum.add(context, &mut scratch, adder));
            let mut function = sum.finish(&mut scratch, adder);
            function.keep_callers(0);
            function
        })
    }

    fn without_inlinees(&self, losses: &mut Losses) -> Vec<Function> {
        let calls: Vec<Calls<'_>> = self.functions.par_iter().map(Calls::of).collect();
        let copies = calls.iter().flat_map(|calls| {
            calls
                .function
                .nodes()
                .iter()
                .enumerate()
                .map(move |(index, node)| (node, (calls, index)))
        });
        add_up_by_name(copies.collect(), losses, |copies, adder| {
            let mut draft = Draft::default();
            draft.start(copies[0].0.function.nodes()[copies[0].1].name);
            copies.iter().for_each(|&(calls, index)| calls.add_outlined(index, &mut draft, adder));
            draft.build(adder)
        })
    }
}

/// Has `add_up` make a record of all the items whose nodes have one name and checksum.
fn add_up_by_name<T: Copy + Send + Sync>(
    items: Vec<(&Node, T)>,
    losses: &mut Losses,
    add_up: impl Fn(&[T], &mut Adder) -> Function + Sync,
) -> Vec<Function> {
    let keyed = items.into_par_iter().map(|(node, item)| ((node.name, node.checksum), item));
    let mut keyed: Vec<_> = keyed.collect();
    keyed.par_sort_unstable_by_key(|&(key, _)| key);
    let sum = |group: &[(_, T)]| {
        let (items, mut adder): (Vec<T>, _) =
            (group.iter().map(|item| item.1).collect(), Adder::default());
        (add_up(&items, &mut adder), adder.saturated())
    };
    let (functions, saturated): (_, Vec<bool>) =
        keyed.par_chunk_by(|a, b| a.0 == b.0).map(sum).unzip();
    losses.saturated |= saturated.contains(&true);
    settle(functions, losses)
}

/// What it takes to turn the inlinees of a function into calls.
struct Calls<'a> {
    function: &'a Function,
    estimates: Vec<u64>,
    subtree_ends: Vec<usize>,
}

impl<'a> Calls<'a> {
    fn of(function: &'a Function) -> Calls<'a> {
        Calls {
            function,
            estimates: function.entry_estimates(),
            subtree_ends: function.subtree_ends(),
        }
    }

    /// Adds the node at `index` to the root of `draft`, with a call for each of its inlinees.
    fn add_outlined(&self, index: usize, draft: &mut Draft, adder: &mut Adder) {
        let instance: Instance<'_> = self.function.instance(index);
        if index == 0 {
            draft.timestamp = self.function.timestamp();
        }
        let before = *draft.node(NodeId::ROOT);
        draft.copy_counts(NodeId::ROOT, instance);
        let mut total = instance.node.total;
        let mut inlinee = index + 1;
        while inlinee < self.subtree_ends[index] {
            let (node, entries) = (&self.function.nodes()[inlinee], self.estimates[inlinee]);
            draft.add_line(NodeId::ROOT, node.location, entries);
            draft.add_call(NodeId::ROOT, node.location, node.name, entries);
            total = total.saturating_sub(node.total);
            adder.add(&mut total, entries);
            inlinee = self.subtree_ends[inlinee];
        }
        adder.add(&mut total, before.total);
        draft.node(NodeId::ROOT).total = total;
        draft.node(NodeId::ROOT).attributes |= before.attributes;
    }
}

impl Function {
    /// For each node: the count of its first line, unless inlinees come first, and then the sum of
    /// their estimates. A node with samples was entered at least once.
    fn entry_estimates(&self) -> Vec<u64> {
        let (nodes, ends) = (self.nodes(), self.subtree_ends());
        let mut estimates = vec![0u64; nodes.len()];
        for Instance { node, lines, index, .. } in self.instances().rev() {
            let site = (index + 1 < ends[index]).then(|| nodes[index + 1].location);
            let first_line =
                lines.first().filter(|line| site.is_none_or(|site| line.location < site));
            let count = first_line.map(|line| line.count).unwrap_or_else(|| {
                std::iter::successors(Some(index + 1), |&inlinee| ends.get(inlinee).copied())
                    .take_while(|&inlinee| {
                        inlinee < ends[index] && Some(nodes[inlinee].location) == site
                    })
                    .fold(0, |sum: u64, inlinee| sum.saturating_add(estimates[inlinee]))
            });
            estimates[index] = count.max(u64::from(node.total > 0));
        }
        estimates
    }
}
