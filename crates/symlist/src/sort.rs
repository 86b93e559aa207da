//! Sorts names that share long prefixes, as mangled names do.
//!
//! A comparison sort would read each prefix again for every comparison, from all over memory.
//! Here each name carries its next 15 bytes as an integer key. A group is sorted by these keys
//! alone, and each run of equal keys becomes a group that is sorted by the bytes after them.

use profile_core::prefetch;
use rayon::prelude::*;

use crate::names::{Blocks, Span};

/// The bytes of a name in one key. The key's last byte says how many bytes were left.
const KEY_BYTES: usize = size_of::<Key>() - 1;

/// Groups of this size are worth sharing among threads.
const PARALLEL_LEN: usize = 1 << 13;

/// About this many names are finished together, by one thread.
const CACHED_LEN: usize = 1 << 10;

type Key = u128;

/// Packed, since these are most of the memory that a list takes beside its names.
#[repr(C, packed(4))]
struct Item {
    key: Key,
    /// Emptied when the name turns out to be a duplicate.
    span: Span,
}

/// Sorts `spans` by their names, none of which is empty, and drops duplicates.
pub(crate) fn sort_distinct(blocks: &Blocks<'_>, spans: &mut Vec<Span>) {
    let mut items: Vec<_> = spans.par_iter().map(|&span| Item { key: 0, span }).collect();
    rayon::scope(|scope| sort_large(scope, blocks, &mut items, 0));
    spans.clear();
    spans.extend(items.iter().map(|item| item.span).filter(|span| !span.is_empty()));
}

/// Sorts a group whose names share their first `depth` bytes.
fn sort_large<'scope>(
    scope: &rayon::Scope<'scope>,
    blocks: &'scope Blocks<'_>,
    group: &'scope mut [Item],
    depth: usize,
) {
    group.par_chunks_mut(PARALLEL_LEN).for_each(|items| set_keys(blocks, items, depth));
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
            let groups = std::mem::take(&mut small);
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
        item.key = key(&blocks.name(item.span)[depth..]);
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

#[inline]
fn key(rest: &[u8]) -> Key {
    match rest.first_chunk() {
        Some(&bytes) => Key::from_be_bytes(bytes) | 0xff,
        None => {
            let mut bytes = [0; size_of::<Key>()];
            bytes[..rest.len()].copy_from_slice(rest);
            Key::from_be_bytes(bytes) | rest.len() as Key
        }
    }
}

/// How many bytes `a` and `b` share at their start, rounded down to whole words.
#[inline]
fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    8 * words.take_while(|(a, b)| a == b).count()
}
