//! Sorted sets of names, kept as spans of the bytes that they were read from.

use std::borrow::Cow;
use std::cmp::Ordering;

use profile_core::Guid;
use rayon::prelude::*;

use crate::sort::sort_distinct;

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
}

/// The bytes behind a set of names.
#[derive(Clone, Default)]
pub(crate) struct Blocks<'data>(Vec<Cow<'data, [u8]>>);

impl Blocks<'_> {
    #[inline]
    pub(crate) fn name(&self, span: Span) -> &[u8] {
        &self.0[span.block as usize][span.start as usize..][..span.len as usize]
    }
}

/// Names in any order, with duplicates.
#[derive(Clone, Default)]
pub(crate) struct Pile<'data> {
    blocks: Blocks<'data>,
    spans: Vec<Span>,
}

impl<'data> Pile<'data> {
    /// The size at which a block is full. Only a single name can make one much larger.
    pub(crate) const BLOCK_LEN: usize = 1 << 20;

    /// An empty pile whose names may be added by [`Pile::push_part`].
    pub(crate) fn over(block: &'data [u8]) -> Self {
        Pile { blocks: Blocks(vec![Cow::Borrowed(block)]), spans: Vec::new() }
    }

    /// Adds a name that is a part of the bytes given to [`Pile::over`].
    #[inline]
    pub(crate) fn push_part(&mut self, name: &'data [u8]) {
        self.push_span(0, name.as_ptr().addr() - self.blocks.0[0].as_ptr().addr(), name.len());
    }

    /// Adds a copy of `name`.
    #[inline]
    pub(crate) fn push_copy(&mut self, name: &[u8]) {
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
        let mut pile = Pile { blocks: Blocks(blocks), spans: Vec::new() };
        names.for_each(|name| pile.push_copy(name));
        pile
    }

    /// The names of all `piles`, in that order.
    pub(crate) fn join(piles: Vec<Pile<'data>>) -> Self {
        let spans = Vec::with_capacity(piles.iter().map(Pile::len).sum());
        let mut all = Pile { blocks: Blocks::default(), spans };
        piles.into_iter().for_each(|pile| all.append(pile));
        all
    }

    pub(crate) fn append(&mut self, other: Pile<'data>) {
        let first = self.blocks.0.len() as u32;
        self.spans
            .extend(other.spans.iter().map(|&span| Span { block: first + span.block, ..span }));
        self.blocks.0.extend(other.blocks.0);
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// The GUID of each name, in order.
    pub(crate) fn guids(&self) -> Vec<Guid> {
        Guid::of_all(&self.spans, |&span| self.blocks.name(span))
    }

    pub(crate) fn sort(mut self) -> Names<'data> {
        sort_distinct(&self.blocks, &mut self.spans);
        Names(self)
    }
}

/// Distinct names in bytewise order.
#[derive(Clone, Default)]
pub(crate) struct Names<'data>(Pile<'data>);

impl<'data> Names<'data> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        self.0.blocks.name(self.0.spans[index])
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.0.spans.iter().map(|&span| self.0.blocks.name(span))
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
        let Pile { blocks, spans } = &self.0;
        let found = spans[start..end].binary_search_by(|&span| blocks.name(span).cmp(name));
        found.map(|at| start + at).map_err(|at| start + at)
    }

    /// The names of each batch, each with the result of searching `other` for it.
    fn search_in<'a>(
        &'a self,
        other: &'a Names<'_>,
    ) -> impl ParallelIterator<Item = impl Iterator<Item = (&'a [u8], Result<usize, usize>)>> {
        self.0.spans.par_chunks(BATCH).map(move |spans| {
            spans.iter().scan(0, move |start, &span| {
                let name = self.0.blocks.name(span);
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
    pub(crate) fn copy_where(&self, wanted: impl Fn(usize) -> bool + Sync) -> Pile<'static> {
        let batches = (0..self.len()).into_par_iter().step_by(BATCH).map(|start| {
            let indices = (start..self.len().min(start + BATCH)).filter(|&index| wanted(index));
            Pile::copy_of(indices.map(|index| self.get(index)))
        });
        Pile::join(batches.collect())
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
        let mut old_end = self.len();
        piles.into_iter().for_each(|pile| self.0.append(pile));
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

    pub(crate) fn into_owned(self) -> Names<'static> {
        Names(self.copy_where(|_| true))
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
