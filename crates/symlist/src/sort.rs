//! Sorts names that share long prefixes, as mangled names do.
//!
//! A comparison sort would read each prefix again for every comparison, from all over memory.
//! Here each name carries its next few bytes as an integer key. A group is sorted by these keys
//! alone, and each run of equal keys becomes a group that is sorted by the bytes after them.

use rayon::prelude::*;

use crate::names::{Blocks, Span};

/// The bytes of a name in one key. The key's last byte says how many bytes were left.
const KEY_BYTES: usize = 7;

/// Groups of this size are worth sharing among threads.
const PARALLEL_LEN: usize = 1 << 13;

struct Item {
    key: u64,
    /// Emptied when the name turns out to be a duplicate.
    span: Span,
}

/// Sorts `spans` by their names, none of which is empty, and drops duplicates.
pub(crate) fn sort_distinct(blocks: &Blocks<'_>, spans: &mut Vec<Span>) {
    if spans.par_windows(2).all(|pair| blocks.name(pair[0]) < blocks.name(pair[1])) {
        return;
    }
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
    let items = group.par_iter_mut().with_min_len(PARALLEL_LEN);
    items.for_each(|item| item.key = key(&blocks.name(item.span)[depth..]));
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
        if small_len >= PARALLEL_LEN {
            let groups = std::mem::take(&mut small);
            scope.spawn(move |_| sort_small(blocks, groups));
            small_len = 0;
        }
    }
    sort_small(blocks, small);
}

fn sort_small(blocks: &Blocks<'_>, mut groups: Vec<(&mut [Item], usize)>) {
    while let Some((group, depth)) = groups.pop() {
        let first = &blocks.name(group[0].span)[depth..];
        let shared = group[1..].iter().fold(first.len(), |shared, item| {
            common_prefix_len(&first[..shared], &blocks.name(item.span)[depth..])
        });
        let depth = depth + shared;
        for item in &mut *group {
            item.key = key(&blocks.name(item.span)[depth..]);
        }
        group.sort_unstable_by_key(|item| item.key);
        groups.extend(unsettled_runs(group).map(|run| (run, depth + KEY_BYTES)));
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
fn key(rest: &[u8]) -> u64 {
    match rest.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes) | 0xff,
        None => {
            let bytes = rest.iter().zip((0..8).rev());
            bytes
                .fold(rest.len() as u64, |key, (&byte, place)| key | u64::from(byte) << (8 * place))
        }
    }
}

/// How many bytes `a` and `b` share at their start, rounded down to whole words.
#[inline]
fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    8 * words.take_while(|(a, b)| a == b).count()
}
