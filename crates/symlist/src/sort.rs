//! Sorts names that share long prefixes, as mangled names do.
//!
//! A comparison sort would read each prefix again for every comparison, from all over memory.
//! Here each name carries its next 15 bytes as an integer key. A group is sorted by these keys
//! alone, and each run of equal keys becomes a group that is sorted by the bytes after them.

use std::cmp::Ordering;
use std::mem;

use bytemuck::Zeroable;
use profile_core::{prefetch, prefetch_one, wish_for_huge_pages};
use rayon::prelude::*;

use crate::pile::{Blocks, Pile, Span};

/// The bytes of a name in one key. The key's last byte says how many bytes were left.
const KEY_BYTES: usize = size_of::<Key>() - 1;

/// Groups of this size are worth sharing among threads.
const PARALLEL_LEN: usize = 1 << 12;

/// About this many names are finished together, by one thread.
const CACHED_LEN: usize = 1 << 9;

/// So many names are asked for at once.
const FETCHED_LEN: usize = 64;

type Key = u128;

/// Packed, since these are most of the memory that a list takes beside its names.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, packed(4))]
struct Item {
    key: Key,
    /// Emptied when the name turns out to be a duplicate.
    span: Span,
}

/// The names of all `piles`, sorted and without duplicates.
pub(crate) fn sort_distinct(piles: Vec<Pile<'_>>) -> Pile<'_> {
    let mut items: Vec<Item> = bytemuck::zeroed_vec(piles.iter().map(Pile::len).sum());
    // Faulting them in, a small page at a time, takes a fifth as long as sorting them.
    wish_for_huge_pages(&mut items);
    let (mut all, mut free) = (Pile::default(), &mut items[..]);
    let parts: Vec<_> = (piles.into_iter())
        .filter_map(|pile| Some((free.split_off_mut(..pile.len())?, all.take_blocks(pile))))
        .collect();
    parts.into_par_iter().for_each(|(items, (before, spans))| {
        items.par_iter_mut().zip(spans).with_min_len(PARALLEL_LEN).for_each(|(item, span)| {
            let span = span.after(before);
            *item = Item { key: key(all.blocks.name(span), 0), span };
        });
    });

    rayon::scope(|scope| sort_large(scope, &all.blocks, &mut items, 0));
    // This reuses the memory of the items.
    all.spans = items.into_iter().map(|item| item.span).filter(|span| span.len() > 0).collect();
    all.spans.shrink_to_fit();
    all
}

/// Sorts a group whose names share their first `depth` bytes.
fn sort_large<'scope>(
    scope: &rayon::Scope<'scope>,
    blocks: &'scope Blocks<'_>,
    group: &'scope mut [Item],
    mut depth: usize,
) {
    if depth > 0 {
        depth += shared_len(blocks, group, depth);
        let batches = group.par_chunks_mut(FETCHED_LEN).with_min_len(PARALLEL_LEN / FETCHED_LEN);
        batches.for_each(|items| {
            items.iter().for_each(|item| prefetch_one(blocks.name(item.span)[depth..].as_ptr()));
            set_keys(blocks, items, depth);
        });
    }
    group.par_sort_unstable_by_key(|item| item.key);

    let depth = depth + KEY_BYTES;
    let (mut small, mut small_len) = (Vec::new(), 0);
    for run in unsettled_runs(group) {
        if run.len() >= PARALLEL_LEN {
            scope.spawn(move |scope| sort_large(scope, blocks, run, depth));
            continue;
        }
        small_len += run.len();
        small.push((run, depth));
        if small_len >= CACHED_LEN {
            let groups = mem::take(&mut small);
            scope.spawn(move |_| sort_small(blocks, groups));
            small_len = 0;
        }
    }
    sort_small(blocks, small);
}

fn sort_small(blocks: &Blocks<'_>, mut groups: Vec<(&mut [Item], usize)>) {
    // The names are read again and again from here on, and together they fit a core's cache.
    for (group, depth) in &groups {
        group.iter().for_each(|item| prefetch(&blocks.name(item.span)[*depth..]));
    }
    while let Some((group, depth)) = groups.pop() {
        // Most groups are pairs.
        if let [a, b] = group {
            match blocks.name(a.span)[depth..].cmp(&blocks.name(b.span)[depth..]) {
                Ordering::Less => {}
                Ordering::Equal => b.span = Span::default(),
                Ordering::Greater => mem::swap(a, b),
            }
            continue;
        }
        let depth = depth + shared_len(blocks, group, depth);
        set_keys(blocks, group, depth);
        group.sort_unstable_by_key(|item| item.key);
        groups.extend(unsettled_runs(group).map(|run| (run, depth + KEY_BYTES)));
    }
}

#[inline]
fn set_keys(blocks: &Blocks<'_>, items: &mut [Item], depth: usize) {
    for item in items {
        item.key = key(blocks.name(item.span), depth);
    }
}

/// The runs of equal keys whose names go on. Names that end in an equal key are duplicates.
fn unsettled_runs(group: &mut [Item]) -> impl Iterator<Item = &mut [Item]> {
    group.chunk_by_mut(|a, b| a.key == b.key).filter(|run| run.len() > 1).filter_map(|run| {
        if usize::from(run[0].key as u8) > KEY_BYTES {
            return Some(run);
        }
        run[1..].iter_mut().for_each(|item| item.span = Span::default());
        None
    })
}

/// The key of what follows the first `depth` bytes of `name`.
#[inline]
fn key(name: &[u8], depth: usize) -> Key {
    let rest = &name[depth..];
    if let Some(&bytes) = rest.first_chunk() {
        return Key::from_be_bytes(bytes) | 0xff;
    }
    let end = match name.last_chunk() {
        Some(&bytes) => Key::from_be_bytes(bytes),
        None => rest.iter().fold(0, |end, &byte| end << 8 | Key::from(byte)),
    };
    end.unbounded_shl(Key::BITS - 8 * rest.len() as u32) | rest.len() as Key
}

/// How many more bytes than `depth` the names of `group` share, rounded down to whole words.
fn shared_len(blocks: &Blocks<'_>, group: &[Item], depth: usize) -> usize {
    let words = |item: &Item| blocks.name(item.span)[depth..].as_chunks::<8>().0;
    let mut shared = words(&group[0]);
    for item in &group[1..] {
        shared = &shared[..shared.iter().zip(words(item)).take_while(|(a, b)| a == b).count()];
        if shared.is_empty() {
            break;
        }
    }
    size_of_val(shared)
}
