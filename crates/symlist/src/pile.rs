//! Names in any order, kept as spans of large blocks of bytes.

use std::borrow::Cow;

use bytemuck::Zeroable;
use profile_core::{Guid, large_vec, prefetch, wish_for_huge_pages};

/// Where a name lies in [`Blocks`].
#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct Span {
    block: u32,
    start: u32,
    len: u32,
}

impl Span {
    pub(crate) fn len(self) -> usize {
        self.len as usize
    }

    /// The same name, once `blocks` more have been put before its block.
    #[inline]
    pub(crate) fn after(self, blocks: usize) -> Span {
        Span { block: blocks as u32 + self.block, ..self }
    }
}

/// The bytes behind some names.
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
        const LEAD: usize = 12;
        spans.iter().enumerate().map(move |(index, &span)| {
            if let Some(&later) = spans.get(index + LEAD) {
                prefetch(self.name(later));
            }
            self.name(span)
        })
    }
}

/// Names in any order, with duplicates. None is empty.
#[derive(Clone, Default)]
pub(crate) struct Pile<'data> {
    pub(crate) blocks: Blocks<'data>,
    pub(crate) spans: Vec<Span>,
    /// False saves a look at every name before they are written as text.
    pub(crate) may_need_escaping: bool,
}

impl<'data> Pile<'data> {
    /// The first block of copies grows up to this size.
    const SMALL_BLOCK: usize = 256 << 10;
    /// The later ones have room for huge pages, and take memory only as they are filled.
    const LARGE_BLOCK: usize = 64 << 20;

    /// An empty pile whose names may be added by [`Pile::push_part`].
    pub(crate) fn over(block: &'data [u8]) -> Self {
        let blocks = Blocks(vec![Cow::Borrowed(block)]);
        Pile { blocks, spans: Vec::new(), may_need_escaping: true }
    }

    /// Adds a name that is a part of the bytes given to [`Pile::over`].
    #[inline]
    pub(crate) fn push_part(&mut self, name: &'data [u8]) {
        self.push_span(0, name.as_ptr().addr() - self.blocks.0[0].as_ptr().addr(), name.len());
    }

    /// Adds a copy of `name`. The caller sees to `may_need_escaping`.
    #[inline]
    pub(crate) fn push_copy(&mut self, name: &[u8]) {
        let blocks = &mut self.blocks.0;
        let start = match blocks.last_mut() {
            Some(Cow::Owned(block))
                if block.len() + name.len() <= block.capacity().max(Self::SMALL_BLOCK) =>
            {
                block.extend_from_slice(name);
                block.len() - name.len()
            }
            last => {
                let room = if matches!(last, Some(Cow::Owned(_))) { Self::LARGE_BLOCK } else { 0 };
                let mut block = large_vec(room.max(name.len()));
                block.extend_from_slice(name);
                blocks.push(Cow::Owned(block));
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

    /// Copies of the names of `spans`, in blocks of just their size.
    pub(crate) fn copy_of(&self, spans: &[Span]) -> Pile<'static> {
        let len = spans.iter().map(|span| span.len()).sum::<usize>();
        let block = (len > 0).then(|| Cow::Owned(Vec::with_capacity(len.min(Self::LARGE_BLOCK))));
        let mut pile = Pile {
            blocks: Blocks(Vec::from_iter(block)),
            spans: Vec::with_capacity(spans.len()),
            may_need_escaping: self.may_need_escaping,
        };
        self.blocks.names(spans).for_each(|name| pile.push_copy(name));
        pile
    }

    /// The names of all `piles`, in that order.
    pub(crate) fn join(piles: Vec<Pile<'data>>) -> Self {
        let mut all = Pile::default();
        all.append_all(piles);
        all
    }

    pub(crate) fn append_all(&mut self, piles: Vec<Pile<'data>>) {
        self.spans.reserve(piles.iter().map(Pile::len).sum());
        wish_for_huge_pages(self.spans.spare_capacity_mut());
        for pile in piles {
            let (before, spans) = self.take_blocks(pile);
            self.spans.extend(spans.iter().map(|span| span.after(before)));
        }
    }

    /// Takes all of `other` but its spans. Gives how many blocks lie before its own, and those.
    pub(crate) fn take_blocks(&mut self, other: Pile<'data>) -> (usize, Vec<Span>) {
        let before = self.blocks.0.len();
        self.blocks.0.extend(other.blocks.0);
        self.may_need_escaping |= other.may_need_escaping;
        (before, other.spans)
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        self.blocks.name(self.spans[index])
    }

    pub(crate) fn last(&self) -> Option<&[u8]> {
        self.spans.last().map(|&span| self.blocks.name(span))
    }

    /// The GUID of each name, in order.
    pub(crate) fn guids(&self) -> Vec<Guid> {
        Guid::of_all(&self.spans, |&span| self.blocks.name(span))
    }

    /// Whether the names are distinct and in order.
    pub(crate) fn ascends(&self) -> bool {
        self.spans.iter().map(|&span| self.blocks.name(span)).is_sorted_by(|a, b| a < b)
    }
}

/// Cuts `bytes` after a `separator` into blocks that threads can take apart.
pub(crate) fn cut_into_blocks(mut bytes: &[u8], separator: u8) -> Vec<&[u8]> {
    const BLOCK_LEN: usize = 256 << 10;
    let mut blocks = Vec::new();
    while !bytes.is_empty() {
        let least = bytes.len().min(BLOCK_LEN);
        let end = memchr::memchr(separator, &bytes[least..]);
        blocks.extend(bytes.split_off(..end.map_or(bytes.len(), |at| least + at + 1)));
    }
    blocks
}
