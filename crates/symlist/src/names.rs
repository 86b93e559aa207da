//! Sorted sets of names, kept as spans of the bytes that they were read from.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::mem;
use std::ops::Range;

use profile_core::text::needs_escaping;
use profile_core::{Guid, prefetch};
use rayon::prelude::*;

use crate::sort::{Part, sort_distinct};

/// How many names a thread takes at a time.
const BATCH: usize = 4096;

/// Where a name lies in [`Blocks`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    block: u32,
    start: u32,
    len: u32,
}

impl Span {
    pub(crate) fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The same name, once `blocks` more have been put before its block.
    #[inline]
    pub(crate) fn after(self, blocks: usize) -> Span {
        Span { block: blocks as u32 + self.block, ..self }
    }
}

/// The bytes behind a set of names.
#[derive(Clone, Default)]
pub(crate) struct Blocks<'data>(Vec<Cow<'data, [u8]>>);

impl Blocks<'_> {
    #[inline]
    pub(crate) fn name(&self, span: Span) -> &[u8] {
        &self.0[span.block as usize][span.start as usize..][..span.len as usize]
    }

    /// The names of `spans`. Sorting scatters them over memory, so each is asked for early.
    #[inline]
    pub(crate) fn names(&self, spans: &[Span]) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        const LEAD: usize = 8;
        spans.iter().enumerate().map(move |(index, &span)| {
            if let Some(&later) = spans.get(index + LEAD) {
                prefetch(self.name(later));
            }
            self.name(span)
        })
    }
}

/// Names in any order, with duplicates.
#[derive(Clone, Default)]
pub(crate) struct Pile<'data> {
    blocks: Blocks<'data>,
    spans: Vec<Span>,
    /// False saves a look at every name before they are written as text.
    may_need_escaping: bool,
}

impl<'data> Pile<'data> {
    /// The size at which a block is full. Only a single name can make one much larger.
    pub(crate) const BLOCK_LEN: usize = 1 << 20;

    /// An empty pile whose names may be added by [`Pile::push_part`].
    pub(crate) fn over(block: &'data [u8], may_need_escaping: bool) -> Self {
        Pile { blocks: Blocks(vec![Cow::Borrowed(block)]), spans: Vec::new(), may_need_escaping }
    }

    /// Adds a name that is a part of the bytes given to [`Pile::over`].
    #[inline]
    pub(crate) fn push_part(&mut self, name: &'data [u8]) {
        self.push_span(0, name.as_ptr().addr() - self.blocks.0[0].as_ptr().addr(), name.len());
    }

    /// Adds a copy of `name`.
    #[inline]
    pub(crate) fn push_copy(&mut self, name: &[u8]) {
        self.may_need_escaping = true;
        let blocks = &mut self.blocks.0;
        let start = match blocks.last_mut() {
            Some(Cow::Owned(block)) if block.len() < Self::BLOCK_LEN => {
                block.extend_from_slice(name);
                block.len() - name.len()
            }
            _ => {
                blocks.push(Cow::Owned(name.to_vec()));
                0
            }
        };
        self.push_span(self.blocks.0.len() - 1, start, name.len());
    }

    #[inline]
    fn push_span(&mut self, block: usize, start: usize, len: usize) {
        if len > 0 {
            self.spans.push(Span { block: block as u32, start: start as u32, len: len as u32 });
        }
    }

    /// Copies of `names`, in one block of just their size.
    fn copy_of<'a>(names: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let len = names.clone().map(<[u8]>::len).sum();
        let blocks = if len == 0 { Vec::new() } else { vec![Cow::Owned(Vec::with_capacity(len))] };
        let mut pile = Pile { blocks: Blocks(blocks), ..Pile::default() };
        names.for_each(|name| pile.push_copy(name));
        pile
    }

    /// The names of all `piles`, in that order.
    pub(crate) fn join(piles: Vec<Pile<'data>>) -> Self {
        let mut all = Pile::default();
        all.append_all(piles);
        all
    }

    fn append_all(&mut self, piles: Vec<Pile<'data>>) {
        self.spans.reserve(piles.iter().map(Pile::len).sum());
        piles.into_iter().for_each(|pile| self.append(pile));
    }

    pub(crate) fn append(&mut self, other: Pile<'data>) {
        self.may_need_escaping |= other.may_need_escaping;
        self.spans.extend(other.spans.iter().map(|span| span.after(self.blocks.0.len())));
        self.blocks.0.extend(other.blocks.0);
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// The GUID of each name, in order.
    pub(crate) fn guids(&self) -> Vec<Guid> {
        Guid::of_all(&self.spans, |&span| self.blocks.name(span))
    }

    /// Whether the names of `piles`, one after another, are distinct and in order.
    fn ascend(piles: &[Pile<'_>]) -> bool {
        let ends = piles.iter().filter_map(|pile| {
            Some([pile.spans.first()?, pile.spans.last()?].map(|&span| pile.blocks.name(span)))
        });
        let ascends = |pile: &Pile<'_>| {
            pile.spans.iter().map(|&span| pile.blocks.name(span)).is_sorted_by(|a, b| a < b)
        };
        ends.is_sorted_by(|[_, last], [first, _]| last < first) && piles.par_iter().all(ascends)
    }

    pub(crate) fn sort(self) -> Names<'data> {
        Names::of(vec![self])
    }
}

/// Distinct names in bytewise order.
#[derive(Clone, Default)]
pub(crate) struct Names<'data>(Pile<'data>);

impl<'data> Names<'data> {
    /// The names of all `piles`.
    pub(crate) fn of(piles: Vec<Pile<'data>>) -> Self {
        Names::of_ascending(piles).unwrap_or_else(|piles| {
            let (mut all, mut parts) = (Pile::default(), Vec::new());
            for mut pile in piles {
                parts.push(Part {
                    first_block: all.blocks.0.len(),
                    spans: mem::take(&mut pile.spans),
                });
                all.append(pile);
            }
            all.spans = sort_distinct(&all.blocks, parts);
            Names(all)
        })
    }

    /// The same, if they need no sorting.
    pub(crate) fn of_ascending(piles: Vec<Pile<'data>>) -> Result<Self, Vec<Pile<'data>>> {
        if Pile::ascend(&piles) { Ok(Names(Pile::join(piles))) } else { Err(piles) }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        self.0.blocks.name(self.0.spans[index])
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
            match self.get(probe).cmp(name) {
                Ordering::Less => (start, step) = (probe + 1, step + step / 2 + 1),
                Ordering::Equal => return Ok(probe),
                Ordering::Greater => break probe,
            }
        };
        let Pile { blocks, spans, .. } = &self.0;
        let found = spans[start..end].binary_search_by(|&span| blocks.name(span).cmp(name));
        found.map(|at| start + at).map_err(|at| start + at)
    }

    /// The names of each batch, each with the result of searching `other` for it.
    fn search_in<'a>(
        &'a self,
        other: &'a Names<'_>,
    ) -> impl IndexedParallelIterator<Item = impl Iterator<Item = (&'a [u8], Result<usize, usize>)>>
    {
        self.0.spans.par_chunks(BATCH).map(move |spans| {
            self.0.blocks.names(spans).scan(0, move |start, name| {
                let found = other.search_from(*start, name);
                *start = found.map_or_else(|at| at, |at| at + 1);
                Some((name, found))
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
        let batches = (0..self.len()).into_par_iter().step_by(BATCH).map(|start| {
            let indices = (start..self.len().min(start + BATCH)).filter(|&index| wanted(index));
            Pile::copy_of(indices.map(|index| self.get(index)))
        });
        Names(Pile::join(batches.collect()))
    }

    /// Adds copies of the names that only `other` has.
    pub(crate) fn add(&mut self, other: &Names<'_>) {
        let (piles, places): (Vec<_>, Vec<_>) = other
            .search_in(self)
            .map(|batch| {
                let (names, places): (Vec<_>, Vec<_>) =
                    batch.filter_map(|(name, found)| Some((name, found.err()?))).unzip();
                (Pile::copy_of(names.iter().copied()), places)
            })
            .unzip();
        self.insert(piles, &places);
    }

    /// Adds the names of `other` without copying them, so its blocks stay in memory.
    pub(crate) fn absorb(&mut self, mut other: Names<'data>) {
        if other.len() > self.len() {
            mem::swap(self, &mut other);
        }
        if other.len() == 0 {
            return;
        }
        let batches = other.search_in(self).zip(other.0.spans.par_chunks(BATCH));
        let (spans, places): (Vec<Vec<_>>, Vec<_>) = batches
            .map(|(batch, spans)| {
                batch
                    .zip(spans)
                    .filter_map(|((_, found), &span)| Some((span, found.err()?)))
                    .unzip()
            })
            .unzip();
        self.insert(vec![Pile { spans: spans.concat(), ..other.0 }], &places);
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

    pub(crate) fn copy(&self) -> Names<'static> {
        self.copy_where(|_| true)
    }

    pub(crate) fn borrowed(&self) -> Names<'_> {
        let blocks = self.0.blocks.0.iter().map(|block| Cow::Borrowed(&**block)).collect();
        Names(Pile { blocks: Blocks(blocks), spans: self.0.spans.clone(), ..self.0 })
    }

    pub(crate) fn into_pile(self) -> Pile<'data> {
        self.0
    }
}

/// Cuts `bytes` after a `separator` into blocks that threads can take apart.
pub(crate) fn cut_into_blocks(mut bytes: &[u8], separator: u8) -> Vec<&[u8]> {
    let mut blocks = Vec::new();
    while !bytes.is_empty() {
        let least = bytes.len().min(Pile::BLOCK_LEN / 4);
        let len =
            memchr::memchr(separator, &bytes[least..]).map_or(bytes.len(), |at| least + at + 1);
        blocks.push(&bytes[..len]);
        bytes = &bytes[len..];
    }
    blocks
}
