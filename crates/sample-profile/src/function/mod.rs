//! One top-level record with everything inlined into it, as three flat sorted arrays.
//!
//! The inline tree lies in preorder, and each node points into the arrays of lines and targets.
//! So adding two functions is one merge of sorted sequences, writing is a scan, and no depth of
//! inlining needs a call stack.

mod draft;
mod edit;
mod listing;
mod parts;
mod sum;
mod versions;

use std::cmp::Ordering;
use std::num::NonZeroU64;
use std::ops::Range;

use profile_core::names::NameId;
use profile_core::prefetch;
use smallvec::SmallVec;

pub use self::draft::{Draft, NodeId};
pub use self::listing::{Excerpt, Item, write_each};
use self::parts::Counted;
pub use self::parts::{Attributes, Frame, Line, Location, Node, Target};
pub(crate) use self::sum::Sum;
pub(crate) use self::versions::settle_versions;

/// A top-level record: a function, or in a context-sensitive profile a function under its callers.
/// It is made from a [`Draft`].
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Function {
    callers: Vec<Frame>,
    head: u64,
    timestamp: Option<NonZeroU64>,
    /// In preorder, with siblings by [`Node::key`]. Profiles with millions of records, such as those
    /// with contexts, have one node in each.
    nodes: SmallVec<[Node; 1]>,
    /// Node by node, each node's by location.
    lines: Vec<Line>,
    /// Node by node, each node's calls and then its vtables, by location and name. Every call has a line.
    targets: Vec<Target>,
}

/// A derived one would copy the nodes one by one, and leave room to spare.
impl Clone for Function {
    fn clone(&self) -> Function {
        Function {
            callers: self.callers.clone(),
            nodes: SmallVec::from_slice(&self.nodes),
            lines: self.lines.clone(),
            targets: self.targets.clone(),
            ..*self
        }
    }
}

impl Function {
    /// The function's name; in a context, the leaf's.
    #[inline]
    pub fn name(&self) -> NameId {
        self.nodes[0].name
    }

    /// The context's frames from the outermost caller on, without the leaf.
    #[inline]
    pub fn callers(&self) -> &[Frame] {
        &self.callers
    }

    /// The context's frames from the outermost caller on, and then the leaf, at location 0.
    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let leaf = Frame { name: self.name(), location: Location::default() };
        self.callers.iter().copied().chain([leaf])
    }

    /// All its samples.
    #[inline]
    pub fn total(&self) -> u64 {
        self.nodes[0].total
    }

    /// How often it was entered.
    #[inline]
    pub fn head(&self) -> u64 {
        self.head
    }

    /// The function itself and then its inlinees, each before those that were inlined into it.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The lines of all nodes.
    #[inline]
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The call targets and vtables of all nodes.
    #[inline]
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The function's own node, with its counts.
    #[inline]
    pub fn root(&self) -> Instance<'_> {
        self.instance(0)
    }

    /// The node at `index` of [`Function::nodes`], with its counts.
    #[inline]
    pub(crate) fn instance(&self, index: usize) -> Instance<'_> {
        let node = &self.nodes[index];
        let (lines_end, targets_end) = match self.nodes.get(index + 1) {
            Some(next) => (next.first_line as usize, next.first_target as usize),
            None => (self.lines.len(), self.targets.len()),
        };
        Instance {
            node,
            lines: &self.lines[node.first_line as usize..lines_end],
            targets: &self.targets[node.first_target as usize..targets_end],
            index,
        }
    }

    /// Every node with its counts, in the order of [`Function::nodes`].
    #[inline]
    pub fn instances(&self) -> impl DoubleEndedIterator<Item = Instance<'_>> {
        (0..self.nodes.len()).map(|index| self.instance(index))
    }

    /// The node at `index` and all under it, as a part of [`Function::nodes`].
    pub(crate) fn subtree(&self, index: usize) -> Range<usize> {
        let below =
            self.nodes[index + 1..].iter().take_while(|node| node.depth > self.nodes[index].depth);
        index..index + 1 + below.count()
    }

    /// The samples of the node at `index`, less those of its inlinees.
    pub fn own_samples(&self, index: usize) -> u64 {
        let node = &self.nodes[index];
        let inlinees =
            self.nodes[self.subtree(index)].iter().filter(|it| it.depth == node.depth + 1);
        inlinees.fold(node.total, |own, inlinee| own.saturating_sub(inlinee.total))
    }

    /// The lines of a run of nodes.
    pub(crate) fn lines_of(&self, nodes: Range<usize>) -> &[Line] {
        let start = |index: usize| {
            self.nodes.get(index).map_or(self.lines.len(), |node| node.first_line as usize)
        };
        &self.lines[start(nodes.start)..start(nodes.end)]
    }

    /// Whether anything was inlined into the node at `index`.
    #[inline]
    pub fn has_inlinees_at(&self, index: usize) -> bool {
        self.nodes.get(index + 1).is_some_and(|next| next.depth > self.nodes[index].depth)
    }

    /// For each node, the index of the first node after it that is not under it.
    pub(crate) fn subtree_ends(&self) -> Vec<usize> {
        let mut ends = vec![0; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let mut end = index + 1;
            while self.nodes.get(end).is_some_and(|next| next.depth > node.depth) {
                end = ends[end];
            }
            ends[index] = end;
        }
        ends
    }

    /// The places of each two nodes that follow each other under one parent.
    #[inline]
    fn neighbours(&self) -> impl Iterator<Item = (usize, usize)> {
        // The last node so far at each depth from 1 on.
        let mut last = SmallVec::<[usize; 32]>::new();
        let inlinees = self.nodes.windows(2).zip(1..);
        inlinees.filter_map(move |(pair, index)| {
            if pair[1].depth() > last.len() {
                last.push(index);
                return None;
            }
            let before = std::mem::replace(&mut last[pair[1].depth() - 1], index);
            (pair[1].depth <= pair[0].depth).then_some((before, index))
        })
    }

    /// Sets `counts` to how many inlinees each node has directly under it.
    pub(crate) fn count_inlinees(&self, counts: &mut Vec<u32>) {
        counts.clear();
        counts.resize(self.nodes.len(), 0);
        if !self.has_inlinees() {
            return;
        }
        let mut path: Vec<usize> = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            path.truncate(node.depth());
            if let Some(&parent) = path.last() {
                counts[parent] += 1;
            }
            path.push(index);
        }
    }

    /// Whether anything was inlined into it.
    pub(crate) fn has_inlinees(&self) -> bool {
        self.nodes.len() > 1
    }

    /// Whether it has vtable counts, at any depth.
    pub fn has_vtables(&self) -> bool {
        self.targets.iter().any(|target| target.is_vtable)
    }

    /// Whether it has attributes, at any depth.
    pub(crate) fn has_attributes(&self) -> bool {
        self.nodes.iter().any(|node| node.attributes != Attributes::default())
    }

    /// The largest count of any line, at any depth.
    pub fn max_count(&self) -> u64 {
        self.lines.iter().map(|line| line.count).max().unwrap_or(0)
    }

    /// Calls `visit` with each use of a name.
    pub(crate) fn for_each_name(&self, mut visit: impl FnMut(NameId)) {
        self.callers.iter().for_each(|frame| visit(frame.name));
        self.nodes.iter().for_each(|node| visit(node.name));
        self.targets.iter().for_each(|target| visit(target.name));
    }

    /// Orders contexts frame by frame, with the leaf at location 0.
    pub(crate) fn compare_keys(&self, other: &Function) -> Ordering {
        compare_contexts((&self.callers, self.name()), (&other.callers, other.name()))
    }

    /// The number of entries, as a measure of the work that it takes.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.callers.len() + self.nodes.len() + self.lines.len() + self.targets.len()
    }

    /// Itself, with the start of each array on its way into the cache.
    #[inline]
    pub(crate) fn prefetched(&self) -> &Function {
        prefetch(&self.callers);
        prefetch(&self.nodes);
        prefetch(&self.lines);
        prefetch(&self.targets);
        self
    }

    /// When it was first sampled, which only version 3 of GCC's format records.
    pub(crate) fn timestamp(&self) -> Option<NonZeroU64> {
        self.timestamp
    }

    fn clear(&mut self) {
        self.callers.clear();
        self.nodes.clear();
        self.lines.clear();
        self.targets.clear();
    }

    /// Appends a node, to which the lines and targets that are appended next belong.
    #[inline]
    fn push_node(&mut self, node: Node) {
        let index = |len| u32::try_from(len).expect("2^32 lines do not fit in memory");
        let (first_line, first_target) = (index(self.lines.len()), index(self.targets.len()));
        self.nodes.push(Node { first_line, first_target, ..node });
    }
}

/// Orders two contexts, each given as its callers and its leaf.
pub(crate) fn compare_contexts(a: (&[Frame], NameId), b: (&[Frame], NameId)) -> Ordering {
    let shared = a.0.iter().zip(b.0).take_while(|(a, b)| a == b).count();
    let next = |(callers, name): (&[Frame], NameId)| {
        callers.get(shared).copied().unwrap_or(Frame { name, location: Location::default() })
    };
    next(a).cmp(&next(b)).then(a.0.len().cmp(&b.0.len()))
}

/// A [`Node`] with its own counts.
#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    /// Which function it is, and where.
    pub node: &'a Node,
    /// Its lines, by location.
    pub lines: &'a [Line],
    /// Its place in [`Function::nodes`].
    pub index: usize,
    targets: &'a [Target],
}

impl<'a> Instance<'a> {
    /// Its call targets, by location and name.
    #[inline]
    pub fn calls(&self) -> &'a [Target] {
        &self.targets[..self.call_count()]
    }

    /// Its vtable counts, by location and name.
    #[inline]
    pub(crate) fn vtables(&self) -> &'a [Target] {
        &self.targets[self.call_count()..]
    }

    /// Each line with its call targets, which are in the order of their names.
    #[inline]
    pub fn lines_with_calls(&self) -> impl Iterator<Item = (&'a Line, &'a [Target])> + use<'a> {
        let mut calls = self.calls();
        self.lines.iter().map(move |line| {
            let count = calls.iter().take_while(|call| call.location == line.location).count();
            let here;
            (here, calls) = calls.split_at(count);
            (line, here)
        })
    }

    #[inline]
    fn call_count(&self) -> usize {
        match self.targets.last() {
            Some(last) if last.is_vtable => self.targets.partition_point(|it| !it.is_vtable),
            _ => self.targets.len(),
        }
    }
}

/// Calls `visit` with the targets of one line as they are written: the most frequent first.
#[inline]
pub fn by_frequency(calls: &[Target], visit: impl FnMut(&Target)) {
    if calls.is_sorted_by(|a, b| a.count >= b.count) {
        calls.iter().for_each(visit);
    } else {
        let mut sorted = calls.to_vec();
        sorted.sort_by_key(|call| std::cmp::Reverse(call.count));
        sorted.iter().for_each(visit);
    }
}
