//! Eytzinger order: a sorted array laid out as a binary tree, level by level.
//!
//! Slot `i` has the children `2i + 1` and `2i + 2`, and an in-order walk meets the values in
//! ascending order. The last level fills from the left. A search touches few pages, so a mapped
//! table needs no loading.

use std::cmp::Ordering;

use rayon::prelude::*;

/// Lays out `sorted` in Eytzinger order.
pub fn arrange<T: Copy + Send + Sync>(sorted: &[T]) -> Vec<T> {
    let len = sorted.len();
    (0..len).into_par_iter().with_min_len(1 << 14).map(|slot| sorted[rank(slot, len)]).collect()
}

/// The place in sorted order of the value that is in `slot` of a table of `len` values.
#[inline]
fn rank(slot: usize, len: usize) -> usize {
    let (level, last_level) = ((slot + 1).ilog2(), len.ilog2());
    let place_in_level = slot + 1 - (1 << level);
    // Were the last level full, its leaves would have the even ranks.
    let full_rank = ((2 * place_in_level + 1) << (last_level - level)) - 1;
    let leaves = len + 1 - (1 << last_level);
    full_rank - full_rank.div_ceil(2).saturating_sub(leaves)
}

/// The inverse of [`rank`].
#[inline]
pub(crate) fn slot(rank: usize, len: usize) -> usize {
    let last_level = len.ilog2();
    let leaves = len + 1 - (1 << last_level);
    let position = rank + 1 + (rank + 1).saturating_sub(2 * leaves);
    let height = position.trailing_zeros();
    (1 << (last_level - height)) + (position >> height >> 1) - 1
}

/// The slot of the value for which `compare`, given a value, says `Equal`; as in
/// [`slice::binary_search_by`].
#[inline]
pub(crate) fn search_by<T>(table: &[T], compare: impl Fn(&T) -> Ordering) -> Option<usize> {
    let mut slot = 0;
    loop {
        match compare(table.get(slot)?) {
            Ordering::Equal => return Some(slot),
            order => slot = 2 * slot + 1 + usize::from(order.is_lt()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_order(table: &[usize], slot: usize) -> Vec<usize> {
        let Some(&value) = table.get(slot) else { return Vec::new() };
        [in_order(table, 2 * slot + 1), vec![value], in_order(table, 2 * slot + 2)].concat()
    }

    #[test]
    fn every_size_meets_the_definition() {
        for len in 0..=300 {
            let sorted: Vec<_> = (0..len).map(|rank| 2 * rank + 1).collect();
            let table = arrange(&sorted);
            assert_eq!(in_order(&table, 0), sorted);
            for key in 0..=2 * len {
                let expected = (key % 2 == 1).then(|| slot(key / 2, len));
                assert_eq!(search_by(&table, |value| value.cmp(&key)), expected, "{key} of {len}");
            }
        }
    }

    #[test]
    fn worked_examples() {
        let tables: [&[usize]; 6] = [
            &[2, 1],
            &[2, 1, 3],
            &[3, 2, 4, 1],
            &[4, 2, 5, 1, 3],
            &[4, 2, 6, 1, 3, 5],
            &[7, 4, 9, 2, 6, 8, 10, 1, 3, 5],
        ];
        for table in tables {
            assert_eq!(arrange(&Vec::from_iter(1..=table.len())), table);
        }
    }
}
