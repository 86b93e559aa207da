//! Sorts names that share long prefixes, as mangled names do.
//!
//! A comparison sort would read each prefix again for every comparison, from all over memory.
//! Here each name carries its next 15 bytes as an integer key. A group is sorted by these keys
//! alone, and each run of equal keys becomes a group that is sorted by the bytes after them.

use std::cmp::Ordering;
use std::mem;

use profile_core::{prefetch, wish_for_huge_pages};
use rayon::prelude::*;

use crate::names::{Blocks, Span};

/// The bytes of a name in one key. The key's last byte says how many bytes were left.
const KEY_BYTES: usize = size_of::<Key>() - 1;

/// Groups of this size are worth sharing among threads.
const PARALLEL_LEN: usize = 1 << 12;

/// About this many names are finished together, by one thread.
const CACHED_LEN: usize = 1 << 9;

type Key = u128;

/// Packed, since these are most of the memory that a list takes beside its names.
#[repr(C, packed(4))]
struct Item {
    key: Key,
    /// Emptied when the name turns out to be a duplicate.
    span: Span,
}

/// Spans whose blocks count from `first_block`.
pub(crate) struct Part {
    pub(crate) first_block: usize,
    pub(crate) spans: Vec<Span>,
}

/// The spans of all `parts`, none of which is empty, sorted by their names and without duplicates.
pub(crate) fn sort_distinct(blocks: &Blocks<'_>, parts: Vec<Part>) -> Vec<Span> {
    let mut starts = vec![0];
    parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.spans.len()));
    // Each task meets its indices in ascending order, so it remembers the part.
    let item = |at: &mut usize, index| {
        while starts[*at + 1] <= index {
            *at += 1;
        }
        let span = parts[*at].spans[index - starts[*at]].after(parts[*at].first_block);
        Item { key: key(blocks.name(span), 0), span }
    };
    let indices = (0..starts[parts.len()]).into_par_iter().with_min_len(PARALLEL_LEN);
    let mut items = Vec::with_capacity(indices.len());
    // Faulting them in, a small page at a time, takes a fifth as long as sorting them.
    wish_for_huge_pages(items.spare_capacity_mut());
    items.par_extend(indices.map_with(0, item));
    drop(parts);

    rayon::scope(|scope| sort_large(scope, blocks, &mut items, 0));
    // This reuses the memory of the items.
    let spans = items.into_iter().map(|item| item.span).filter(|span| !span.is_empty());
    let mut spans: Vec<_> = spans.collect();
    spans.shrink_to_fit();
    spans
}

/// Sorts a group whose names share their first `depth` bytes.
fn sort_large<'scope>(
    scope: &rayon::Scope<'scope>,
    blocks: &'scope Blocks<'_>,
    group: &'scope mut [Item],
    depth: usize,
) {
    if depth > 0 {
        group.par_chunks_mut(PARALLEL_LEN).for_each(|items| set_keys(blocks, items, depth));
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
        let first = &blocks.name(group[0].span)[depth..];
        // Most groups are pairs, since lists overlap.
        if let [a, b] = group {
            match first.cmp(&blocks.name(b.span)[depth..]) {
                Ordering::Less => {}
                Ordering::Equal => b.span = Span::default(),
                Ordering::Greater => mem::swap(a, b),
            }
            continue;
        }
        let shared = group[1..].iter().fold(first.len(), |shared, item| {
            common_prefix_len(&first[..shared], &blocks.name(item.span)[depth..])
        });
        let depth = depth + shared;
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

/// How many bytes `a` and `b` share at their start, rounded down to whole words.
#[inline]
fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    8 * words.take_while(|(a, b)| a == b).count()
}
