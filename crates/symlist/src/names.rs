//! Sorted sets of names.

use std::cmp::Ordering;
use std::mem;
use std::ops::Range;

use profile_core::Guid;
use profile_core::text::needs_escaping;
use rayon::prelude::*;

use crate::pile::{Pile, Span};
use crate::sort::sort_distinct;

/// How many names a thread takes at a time.
const BATCH: usize = 4096;

/// Distinct names in bytewise order.
#[derive(Clone, Default)]
pub(crate) struct Names<'data>(Pile<'data>);

/// The names of another set that one lacks, a batch at a time.
struct Missing {
    spans: Vec<Vec<Span>>,
    /// The index before which each belongs.
    places: Vec<Vec<usize>>,
}

impl<'data> Names<'data> {
    /// The names of all `piles`.
    pub(crate) fn of(piles: Vec<Pile<'data>>) -> Self {
        Names::of_ascending(piles).unwrap_or_else(|piles| Names(sort_distinct(piles)))
    }

    /// The same, if they need no sorting.
    pub(crate) fn of_ascending(piles: Vec<Pile<'data>>) -> Result<Self, Vec<Pile<'data>>> {
        let ends = piles.iter().filter_map(|pile| Some((pile.last()?, pile.get(0))));
        let ascend = ends.is_sorted_by(|(last, _), (_, first)| last < first)
            && piles.par_iter().all(Pile::ascends);
        if ascend { Ok(Names(Pile::join(piles))) } else { Err(piles) }
    }

    /// For a `run` that is known to ascend.
    pub(crate) fn of_run(run: Pile<'data>) -> Self {
        debug_assert!(run.ascends());
        Names(run)
    }

    pub(crate) fn as_pile(&self) -> &Pile<'data> {
        &self.0
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.range(0..self.len())
    }

    pub(crate) fn range(
        &self,
        indices: Range<usize>,
    ) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.0.blocks.names(&self.0.spans[indices])
    }

    /// Cuts `indices` into stretches whose names fit a core's cache.
    pub(crate) fn pieces(&self, mut indices: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        const PIECE_LEN: usize = 256 << 10;
        std::iter::from_fn(move || {
            let (start, mut len) = (indices.start, 0);
            while len < PIECE_LEN
                && let Some(index) = indices.next()
            {
                len += self.0.spans[index].len() + 1;
            }
            (len > 0).then_some(start..indices.start)
        })
    }

    /// Whether any name cannot be written to text as it is.
    pub(crate) fn need_escaping(&self) -> bool {
        let Pile { blocks, spans, may_need_escaping } = &self.0;
        *may_need_escaping
            && spans.par_chunks(BATCH).any(|spans| blocks.names(spans).any(needs_escaping))
    }

    /// The GUID of each name, in order.
    pub(crate) fn guids(&self) -> Vec<Guid> {
        self.0.guids()
    }

    /// As [`slice::binary_search`].
    pub(crate) fn search(&self, name: &[u8]) -> Result<usize, usize> {
        self.0.spans.binary_search_by(|&span| self.0.blocks.name(span).cmp(name))
    }

    /// Like [`Names::search`] for a name that is not before `start`, and quick if it is near.
    #[inline]
    fn search_from(&self, mut start: usize, name: &[u8]) -> Result<usize, usize> {
        let mut step = 1;
        let end = loop {
            let probe = start + step / 2;
            if probe >= self.len() {
                break self.len();
            }
            match self.0.get(probe).cmp(name) {
                Ordering::Less => (start, step) = (probe + 1, step + step / 2 + 1),
                Ordering::Equal => return Ok(probe),
                Ordering::Greater => break probe,
            }
        };
        let Pile { blocks, spans, .. } = &self.0;
        let found = spans[start..end].binary_search_by(|&span| blocks.name(span).cmp(name));
        found.map(|at| start + at).map_err(|at| start + at)
    }

    /// The spans of each batch, each with the result of searching `other` for its name.
    fn search_in<'a>(
        &'a self,
        other: &'a Names<'_>,
    ) -> impl IndexedParallelIterator<Item = impl Iterator<Item = (Span, Result<usize, usize>)>>
    {
        self.0.spans.par_chunks(BATCH).map(move |spans| {
            self.0.blocks.names(spans).zip(spans).scan(0, move |start, (name, &span)| {
                let found = other.search_from(*start, name);
                *start = found.map_or_else(|at| at, |at| at + 1);
                Some((span, found))
            })
        })
    }

    /// For each name, whether `other` has it.
    pub(crate) fn found_in(&self, other: &Names<'_>) -> Vec<bool> {
        self.search_in(other).flat_map_iter(|batch| batch.map(|(_, at)| at.is_ok())).collect()
    }

    /// Keeps the names whose entry in `marks` equals `keep`.
    pub(crate) fn retain(&mut self, marks: &[bool], keep: bool) {
        let mut marks = marks.iter();
        self.0.spans.retain(|_| marks.next() == Some(&keep));
    }

    /// Copies of the names whose index is `wanted`.
    pub(crate) fn copy_where(&self, wanted: impl Fn(usize) -> bool + Sync) -> Names<'static> {
        let batches = self.0.spans.par_chunks(BATCH).enumerate().map(|(nth, spans)| {
            let kept = (nth * BATCH..).zip(spans).filter(|&(index, _)| wanted(index));
            self.0.copy_of(&kept.map(|(_, &span)| span).collect::<Vec<_>>())
        });
        Names(Pile::join(batches.collect()))
    }

    /// Adds copies of the names that only `other` has.
    pub(crate) fn add(&mut self, other: &Names<'_>) {
        self.insert_copies(other, &self.missing(other));
    }

    /// Adds the names of `other`, and keeps its blocks unless much of them would go to waste.
    pub(crate) fn absorb(&mut self, mut other: Names<'data>) {
        if other.len() > self.len() {
            mem::swap(self, &mut other);
        }
        let missing = self.missing(&other);
        if missing.spans.iter().map(Vec::len).sum::<usize>() <= other.len() / 2 {
            return self.insert_copies(&other, &missing);
        }
        self.insert(vec![Pile { spans: missing.spans.concat(), ..other.0 }], &missing.places);
    }

    fn missing(&self, other: &Names<'_>) -> Missing {
        let (spans, places) = (other.search_in(self))
            .map(|batch| batch.filter_map(|(span, found)| Some((span, found.err()?))).unzip())
            .unzip();
        Missing { spans, places }
    }

    fn insert_copies(&mut self, other: &Names<'_>, missing: &Missing) {
        let piles = missing.spans.par_iter().map(|spans| other.0.copy_of(spans));
        self.insert(piles.collect(), &missing.places);
    }

    /// Puts each name of `piles` before the old name at its entry in `places`, which ascend.
    fn insert(&mut self, piles: Vec<Pile<'data>>, places: &[Vec<usize>]) {
        let mut old_end = self.len();
        self.0.append_all(piles);
        // From the back, so that each old span moves once.
        let spans = &mut self.0.spans;
        let new = spans[old_end..].to_vec();
        for ((before, span), &place) in
            new.into_iter().enumerate().rev().zip(places.iter().flatten().rev())
        {
            spans.copy_within(place..old_end, place + before + 1);
            spans[place + before] = span;
            old_end = place;
        }
    }
}
