//! A function under construction.

use std::cmp::Reverse;
use std::mem::take;
use std::num::NonZeroU64;

use profile_core::count::{Adder, Weight};
use profile_core::names::NameId;
use smallvec::SmallVec;

use super::{Counted, Frame, Function, Instance, Line, Location, Node, Target};

/// A node of a [`Draft`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// The function itself.
    pub const ROOT: NodeId = NodeId(0);
}

/// The parts of one [`Function`], taken in any order. Whatever is given twice adds up: lines,
/// targets, and inlinees with all that is under them.
///
/// A draft is meant to be used again and again, and then allocates nothing.
#[derive(Debug, Default)]
pub struct Draft {
    /// The context's frames from the outermost caller on, without the leaf.
    pub callers: Vec<Frame>,
    /// How often the function was entered.
    pub head: u64,
    pub(crate) timestamp: Option<NonZeroU64>,
    nodes: Vec<DraftNode>,
    lines: Vec<Linked<Line>>,
    targets: Vec<Linked<Target>>,
    /// The nodes that `finish` has yet to visit, the next one last.
    pending: Vec<u32>,
    /// The equal siblings that `finish` is joining.
    twins: Vec<u32>,
}

/// A node with the ends of its lists, which are chained from the last item back.
#[derive(Debug)]
struct DraftNode {
    node: Node,
    previous_sibling: u32,
    last_inlinee: u32,
    last_line: u32,
    last_target: u32,
}

#[derive(Debug)]
struct Linked<T> {
    item: T,
    previous: u32,
}

/// The end of a chain. No array is this long.
const END: u32 = u32::MAX;

impl Draft {
    /// Forgets what was here, and starts on the function `name`.
    #[inline]
    pub fn start(&mut self, name: NameId) {
        self.callers.clear();
        (self.head, self.timestamp) = (0, None);
        self.nodes.clear();
        self.lines.clear();
        self.targets.clear();
        self.push_node(Node { name, ..Node::default() }, END);
    }

    /// Adds a copy of `name` that was inlined into `parent` at `location`.
    #[inline]
    pub fn add_inlinee(&mut self, parent: NodeId, location: Location, name: NameId) -> NodeId {
        let index = next_index(&self.nodes);
        let parent = &mut self.nodes[parent.0 as usize];
        let node = Node { name, location, depth: parent.node.depth + 1, ..Node::default() };
        let previous_sibling = std::mem::replace(&mut parent.last_inlinee, index);
        self.push_node(node, previous_sibling);
        NodeId(index)
    }

    /// A node, to set its total, checksum and attributes.
    #[inline]
    pub fn node(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node.0 as usize].node
    }

    /// Adds `count` samples at `location`.
    #[inline]
    pub fn add_line(&mut self, node: NodeId, location: Location, count: u64) {
        link(&mut self.lines, &mut self.nodes[node.0 as usize].last_line, Line { location, count });
    }

    /// Adds `count` calls of `name` from `location`. This makes a line there, but adds no samples.
    #[inline]
    pub fn add_call(&mut self, node: NodeId, location: Location, name: NameId, count: u64) {
        let last_line = self.lines.get(self.nodes[node.0 as usize].last_line as usize);
        if last_line.is_none_or(|line| line.item.location != location) {
            self.add_line(node, location, 0);
        }
        self.add_target(node, Target { location, name, count, is_vtable: false });
    }

    /// Adds `count` calls through the vtable `name` from `location`.
    pub(crate) fn add_vtable(
        &mut self,
        node: NodeId,
        location: Location,
        name: NameId,
        count: u64,
    ) {
        self.add_target(node, Target { location, name, count, is_vtable: true });
    }

    /// Starts on a copy of `function`.
    pub(crate) fn start_copy(&mut self, function: &Function) {
        self.start_filtered(function, |_| true);
    }

    /// Starts on a copy of `function` with the inlinees that `keep` accepts.
    pub(crate) fn start_filtered(
        &mut self,
        function: &Function,
        keep: impl FnMut(Instance<'_>) -> bool,
    ) {
        self.start(function.name());
        self.callers.extend_from_slice(&function.callers);
        (self.head, self.timestamp) = (function.head, function.timestamp);
        self.copy_counts(NodeId::ROOT, function.root());
        self.copy_inlinees(NodeId::ROOT, function, keep);
    }

    /// Gives `node` the inlinees of `function`, at every depth. One that `keep` refuses is left out
    /// with all under it, and its samples leave the totals above it.
    pub(crate) fn copy_inlinees(
        &mut self,
        node: NodeId,
        function: &Function,
        mut keep: impl FnMut(Instance<'_>) -> bool,
    ) {
        if !function.has_inlinees() {
            return;
        }
        let mut path = vec![node];
        for instance in function.instances().skip(1) {
            let Node { location, name, total, .. } = *instance.node;
            let Some(&parent) = path.get(instance.node.depth() - 1) else { continue };
            path.truncate(instance.node.depth());
            if keep(instance) {
                let copy = self.add_inlinee(parent, location, name);
                self.copy_counts(copy, instance);
                path.push(copy);
            } else {
                for &above in &path {
                    self.node(above).total = self.node(above).total.saturating_sub(total);
                }
            }
        }
    }

    /// Gives `node` the total, checksum, attributes, lines and targets of `instance`.
    pub(crate) fn copy_counts(&mut self, node: NodeId, instance: Instance<'_>) {
        let Node { total, checksum, attributes, .. } = *instance.node;
        *self.node(node) = Node { total, checksum, attributes, ..*self.node(node) };
        instance.lines.iter().for_each(|line| self.add_line(node, line.location, line.count));
        instance.targets.iter().for_each(|&target| self.add_target(node, target));
    }

    /// The node that was added after `node`, if it is the inlinee `name` at `location` of a node
    /// at the depth of `parent`.
    #[inline]
    pub(crate) fn next_node_if(
        &self,
        node: NodeId,
        parent: NodeId,
        site: (Location, NameId),
    ) -> Option<NodeId> {
        let next = &self.nodes.get(node.0 as usize + 1)?.node;
        let is_below = next.depth == self.nodes[parent.0 as usize].node.depth + 1;
        (is_below && (next.location, next.name) == site).then_some(NodeId(node.0 + 1))
    }

    /// Each inlinee, after its parent, location and name.
    pub(crate) fn inlinees(&self) -> impl Iterator<Item = ((NodeId, Location, NameId), NodeId)> {
        (0..).zip(&self.nodes).flat_map(move |(parent, above)| {
            self.siblings(above.last_inlinee).map(move |index| {
                let node = &self.nodes[index as usize].node;
                ((NodeId(parent), node.location, node.name), NodeId(index))
            })
        })
    }

    /// Replaces each name.
    pub(crate) fn rename(&mut self, mut new_name: impl FnMut(NameId) -> NameId) {
        let callers = self.callers.iter_mut().map(|frame| &mut frame.name);
        let nodes = self.nodes.iter_mut().map(|entry| &mut entry.node.name);
        let targets = self.targets.iter_mut().map(|target| &mut target.item.name);
        callers.chain(nodes).chain(targets).for_each(|name| *name = new_name(*name));
    }

    /// Sets the total of each node, in the order in which they were added.
    pub(crate) fn set_totals(&mut self, totals: &[u64]) {
        self.nodes.iter_mut().zip(totals).for_each(|(entry, &total)| entry.node.total = total);
    }

    /// Multiplies every count by `weight`.
    pub(crate) fn scale(&mut self, weight: Weight, adder: &mut Adder) {
        let totals = self.nodes.iter_mut().map(|entry| &mut entry.node.total);
        let lines = self.lines.iter_mut().map(|line| &mut line.item.count);
        let targets = self.targets.iter_mut().map(|target| &mut target.item.count);
        let counts = totals.chain(lines).chain(targets).chain([&mut self.head]);
        counts.for_each(|count| *count = adder.scale(*count, weight));
    }

    /// Keeps only the bits of `mask` in the discriminators of lines, calls and inlinees.
    pub(crate) fn mask_discriminators(&mut self, mask: u32) {
        let sites = self.nodes.iter_mut().map(|entry| &mut entry.node.location);
        let lines = self.lines.iter_mut().map(|line| &mut line.item.location);
        let targets = self.targets.iter_mut().map(|target| &mut target.item.location);
        sites.chain(lines).chain(targets).for_each(|location| location.discriminator &= mask);
    }

    /// Sorts the parts and adds up the repeated ones, into `out`.
    pub(crate) fn finish(&mut self, out: &mut Function, adder: &mut Adder) {
        out.clear();
        out.callers.extend_from_slice(&self.callers);
        (out.head, out.timestamp) = (self.head, self.timestamp);
        let (mut pending, mut twins) = (take(&mut self.pending), take(&mut self.twins));
        pending.push(NodeId::ROOT.0);
        while let Some(first) = pending.pop() {
            let mut node = self.nodes[first as usize].node;
            twins.clear();
            twins.push(first);
            while let Some(&next) = pending.last()
                && let twin = &self.nodes[next as usize].node
                && (twin.depth, twin.key()) == (node.depth, node.key())
            {
                adder.add(&mut node.total, twin.total);
                node.attributes |= twin.attributes;
                twins.extend(pending.pop());
            }
            out.push_node(node);
            let (lines, targets, inlinees) = (out.lines.len(), out.targets.len(), pending.len());
            for &twin in &twins {
                let twin = &self.nodes[twin as usize];
                unchain(&self.lines, twin.last_line, &mut out.lines);
                unchain(&self.targets, twin.last_target, &mut out.targets);
                pending.extend(self.siblings(twin.last_inlinee));
            }
            sort_tail(&mut out.lines, lines, adder);
            sort_tail(&mut out.targets, targets, adder);
            let key = |&index: &u32| Reverse(self.nodes[index as usize].node.key());
            // Files are sorted by name, and ids follow that in long runs, which this sort uses.
            pending[inlinees..].sort_by_key(key);
        }
        (self.pending, self.twins) = (pending, twins);
    }

    /// The finished function, for where few are made.
    pub(crate) fn build(&mut self, adder: &mut Adder) -> Function {
        let mut function = Function {
            callers: Vec::with_capacity(self.callers.len()),
            nodes: SmallVec::with_capacity(self.nodes.len()),
            lines: Vec::with_capacity(self.lines.len()),
            targets: Vec::with_capacity(self.targets.len()),
            ..Function::default()
        };
        self.finish(&mut function, adder);
        function
    }

    #[inline]
    fn push_node(&mut self, node: Node, previous_sibling: u32) {
        let (last_inlinee, last_line, last_target) = (END, END, END);
        self.nodes.push(DraftNode { node, previous_sibling, last_inlinee, last_line, last_target });
    }

    #[inline]
    fn add_target(&mut self, node: NodeId, target: Target) {
        link(&mut self.targets, &mut self.nodes[node.0 as usize].last_target, target);
    }

    /// The node `last` and the siblings that were added before it.
    #[inline]
    fn siblings(&self, mut last: u32) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let previous = self.nodes.get(last as usize)?.previous_sibling;
            Some(std::mem::replace(&mut last, previous))
        })
    }
}

#[inline]
fn next_index<T>(items: &[T]) -> u32 {
    assert!(items.len() < END as usize, "2^32 lines do not fit in memory");
    items.len() as u32
}

#[inline]
fn link<T>(items: &mut Vec<Linked<T>>, last: &mut u32, item: T) {
    let previous = std::mem::replace(last, next_index(items));
    items.push(Linked { item, previous });
}

/// Appends the chain that ends at `last`, in the order in which it was made.
#[inline]
fn unchain<T: Copy>(items: &[Linked<T>], mut last: u32, out: &mut Vec<T>) {
    let start = out.len();
    while let Some(linked) = items.get(last as usize) {
        out.push(linked.item);
        last = linked.previous;
    }
    out[start..].reverse();
}

/// Sorts the items from `start` on, and adds up those with equal keys.
#[inline]
fn sort_tail<T: Counted>(items: &mut Vec<T>, start: usize, adder: &mut Adder) {
    if items[start..].is_sorted_by(|a, b| a.key() < b.key()) {
        return;
    }
    items[start..].sort_unstable_by_key(T::key);
    let mut last = start;
    for index in start + 1..items.len() {
        let mut item = items[index];
        if item.key() == items[last].key() {
            adder.add(items[last].count(), *item.count());
        } else {
            last += 1;
            items[last] = item;
        }
    }
    items.truncate(last + 1);
}
