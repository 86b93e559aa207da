//! What the code says of each distinct branch record, looked up once per thread.

use perf_input::{Branch, EXTERNAL};
use rustc_hash::FxHashMap;

use crate::code::{Code, Kind};

/// An edge's place in its [`Edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EdgeId(u32);

impl EdgeId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A branch record. An end that is no instruction has become [`EXTERNAL`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub(super) from: u64,
    pub(super) to: u64,
    /// The last address that `to` leads to without another branch; 0 if `to` is external.
    straight_until: u64,
    /// How often the record was seen.
    pub(super) seen: u64,
    /// The kind of the instruction at `from`.
    pub(super) kind: Option<Kind>,
    /// How many of its ends lie within the code but start no instruction.
    pub(super) misaligned: u8,
}

impl Edge {
    pub(super) fn is_external(&self) -> bool {
        self.from == EXTERNAL && self.to == EXTERNAL
    }

    /// Whether the code from the target up to the instruction at `last` can have run in one go.
    #[inline]
    pub(super) fn runs_to(&self, last: u64) -> bool {
        self.to <= last && last <= self.straight_until
    }
}

#[derive(Default)]
pub(super) struct Edges {
    ids: FxHashMap<Branch, EdgeId>,
    all: Vec<Edge>,
    /// The misaligned ends of all records seen so far, whatever their counts.
    pub(super) misses: u64,
}

impl Edges {
    /// Counts `branch` as seen.
    #[inline]
    pub(super) fn see(&mut self, branch: Branch, count: u64, code: &Code<'_>) -> (EdgeId, &Edge) {
        let id = match self.ids.get(&branch) {
            Some(&id) => id,
            None => self.add(branch, code),
        };
        let edge = &mut self.all[id.index()];
        edge.seen = edge.seen.saturating_add(count);
        self.misses += u64::from(edge.misaligned);
        (id, edge)
    }

    #[cold]
    fn add(&mut self, branch: Branch, code: &Code<'_>) -> EdgeId {
        let [source, target] = [branch.from, branch.to].map(|address| code.at(address));
        let misses = |found: bool, address| u8::from(!found && code.stretch_at(address).is_some());
        let id = EdgeId(u32::try_from(self.all.len()).expect("2^32 edges do not fit in memory"));
        self.all.push(Edge {
            from: source.map_or(EXTERNAL, |source| source.address),
            to: target.map_or(EXTERNAL, |target| target.address),
            straight_until: target.map_or(0, |target| code.straight_until(target.address)),
            seen: 0,
            kind: source.map(|source| source.kind),
            misaligned: misses(source.is_some(), branch.from) + misses(target.is_some(), branch.to),
        });
        self.ids.insert(branch, id);
        id
    }

    #[inline]
    pub(super) fn get(&self, id: EdgeId) -> &Edge {
        &self.all[id.index()]
    }

    pub(super) fn all(&self) -> &[Edge] {
        &self.all
    }
}
