//! One top-level record while its counts come in.

use profile_core::count::bump;
use profile_core::names::NameId;
use rustc_hash::FxHashMap;
use sample_profile::{Location, NodeId};

use crate::discriminator::Discriminators;
use crate::drafter::Drafter;
use crate::scopes::{Place, ScopeKey};

/// What several counts for one location mean.
#[derive(Clone, Copy)]
pub(super) enum Repeats {
    /// They are copies of a probe.
    AddUp,
    /// They are instructions of a line.
    LargestWins,
}

/// It is used for one record after another, and keeps its memory.
pub(super) struct Outline {
    discriminators: Discriminators,
    head: u64,
    /// The root, and then inlinees after their parents.
    nodes: Vec<Node>,
    by_call: FxHashMap<(NodeIndex, Location, NameId), NodeIndex>,
    by_scope: FxHashMap<ScopeKey, NodeIndex>,
    lines: Vec<Line>,
    calls: Vec<(Line, NameId)>,
}

struct Node {
    parent: NodeIndex,
    location: Location,
    name: NameId,
    total: u64,
}

#[derive(Clone, Copy)]
struct Line {
    node: NodeIndex,
    location: Location,
    count: u64,
}

impl Line {
    /// Its node and location as one number, which sorts faster than three.
    fn key(&self) -> u128 {
        let Location { line, discriminator } = self.location;
        u128::from(self.node.0) << 64 | u128::from(line) << 32 | u128::from(discriminator)
    }
}

/// A place in [`Outline::nodes`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NodeIndex(u32);

impl NodeIndex {
    fn index(self) -> usize {
        self.0 as usize
    }
}

const ROOT: NodeIndex = NodeIndex(0);

impl Outline {
    pub(super) fn new(discriminators: Discriminators) -> Outline {
        let (nodes, by_call, by_scope, lines, calls) = Default::default();
        Outline { discriminators, head: 0, nodes, by_call, by_scope, lines, calls }
    }

    pub(super) fn start(&mut self, name: NameId, head: u64) {
        self.head = head;
        self.nodes.clear();
        self.nodes.push(Node { parent: ROOT, location: Location::default(), name, total: 0 });
        // Clearing a table takes as long as it is large, which one huge function must not decide.
        self.by_call.clear();
        self.by_call.shrink_to(1024);
        self.by_scope.clear();
        self.by_scope.shrink_to(1024);
        self.lines.clear();
        self.calls.clear();
    }

    pub(super) fn add_head(&mut self, count: u64) {
        bump(&mut self.head, count);
    }

    /// Gives `count` to `location` in the scope of `place`, and adds `weight` to the totals.
    #[inline]
    pub(super) fn add_line(
        &mut self,
        place: Place<'_>,
        location: Location,
        count: u64,
        weight: u64,
    ) {
        let node = self.node(place);
        bump(&mut self.nodes[node.index()].total, weight);
        self.lines.push(Line { node, location, count });
    }

    pub(super) fn add_call(&mut self, site: Place<'_>, callee: NameId, count: u64) {
        let (node, location) = (self.node(site), self.discriminators.base(site.location));
        self.calls.push((Line { node, location, count }, callee));
    }

    /// The node for the scope of `place`, which is added with its callers if need be.
    #[inline]
    fn node(&mut self, mut place: Place<'_>) -> NodeIndex {
        let mut unknown = Vec::new();
        let mut node = loop {
            let Some(site) = place.caller() else { break ROOT };
            if let Some(&node) = self.by_scope.get(&place.scope_key()) {
                break node;
            }
            unknown.push((site.location, std::mem::replace(&mut place, site)));
        };
        while let Some((site, inlinee)) = unknown.pop() {
            node = self.add_node(node, site, inlinee);
        }
        node
    }

    /// Scopes with equal call sites, as after unrolling, share a node.
    fn add_node(&mut self, parent: NodeIndex, site: Location, inlinee: Place<'_>) -> NodeIndex {
        let (location, name) = (self.discriminators.base(site), inlinee.scope().name);
        let node = *self.by_call.entry((parent, location, name)).or_insert_with(|| {
            self.nodes.push(Node { parent, location, name, total: 0 });
            NodeIndex(self.nodes.len() as u32 - 1)
        });
        self.by_scope.insert(inlinee.scope_key(), node);
        node
    }

    /// Adds the record to the profile, unless nothing has come in.
    pub(super) fn finish(
        &mut self,
        repeats: Repeats,
        totals_from_lines: bool,
        to: &mut Drafter<'_>,
    ) {
        if self.lines.is_empty() && self.calls.is_empty() && self.head == 0 {
            return;
        }
        combine(&mut self.lines, repeats);
        self.raise_own_lines_to_calls();
        if totals_from_lines {
            self.nodes.iter_mut().for_each(|node| node.total = 0);
            for line in &self.lines {
                bump(&mut self.nodes[line.node.index()].total, line.count);
            }
        }
        for index in (1..self.nodes.len()).rev() {
            let Node { parent, total, .. } = self.nodes[index];
            bump(&mut self.nodes[parent.index()].total, total);
        }

        let mut ids: Vec<NodeId> = Vec::with_capacity(self.nodes.len());
        for &Node { parent, location, name, total } in &self.nodes {
            ids.push(match ids.get(parent.index()) {
                Some(&parent) => to.add_inlinee(parent, location, name, total),
                None => to.start(name, total, self.head),
            });
        }
        for &Line { node, location, count } in &self.lines {
            to.draft.add_line(ids[node.index()], location, count);
        }
        for &(Line { node, location, count }, callee) in &self.calls {
            to.add_call(ids[node.index()], location, callee, count);
        }
        to.finish();
    }

    /// Makes each line's count at least that of its calls; llvm-profgen leaves inlinees as they are.
    fn raise_own_lines_to_calls(&mut self) {
        let mut called: Vec<_> =
            self.calls.iter().map(|call| call.0).filter(|it| it.node == ROOT).collect();
        combine(&mut called, Repeats::AddUp);
        let sorted = self.lines.len();
        for calls in called {
            match self.lines[..sorted].binary_search_by_key(&calls.key(), Line::key) {
                Ok(index) => self.lines[index].count = self.lines[index].count.max(calls.count),
                Err(_) => self.lines.push(calls),
            }
        }
    }
}

/// Sorts `lines`, and leaves one for each location.
fn combine(lines: &mut Vec<Line>, repeats: Repeats) {
    lines.sort_unstable_by_key(Line::key);
    lines.dedup_by(|next, kept| {
        let is_same = next.key() == kept.key();
        match repeats {
            Repeats::AddUp if is_same => bump(&mut kept.count, next.count),
            Repeats::LargestWins if is_same => kept.count = kept.count.max(next.count),
            _ => {}
        }
        is_same
    });
}
