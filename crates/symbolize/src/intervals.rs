//! Sets of addresses.

use std::collections::BinaryHeap;
use std::ops::Range;

/// The parts of `sorted` that lie in `range`.
pub(crate) fn addresses_in<'a>(sorted: &'a [u64], range: &Range<u64>) -> &'a [u64] {
    let rest = &sorted[sorted.partition_point(|&address| address < range.start)..];
    &rest[..rest.partition_point(|&address| address < range.end)]
}

/// Disjoint ranges in ascending order, each with a value.
pub(crate) struct IntervalMap<T>(Vec<(Range<u64>, T)>);

impl<T: Copy + Ord> IntervalMap<T> {
    /// Gives each address the greatest value among the `layers` that cover it.
    pub(crate) fn uppermost(mut layers: Vec<(Range<u64>, T)>) -> Self {
        layers.sort_unstable_by_key(|(range, _)| range.start);
        let mut visible: Vec<(Range<u64>, T)> = Vec::with_capacity(layers.len());
        let mut layers = layers.into_iter().peekable();
        let (mut open, mut address) = (BinaryHeap::new(), 0);
        loop {
            while let Some((range, value)) = layers.next_if(|(range, _)| range.start <= address) {
                open.push((value, range.end));
            }
            while open.peek().is_some_and(|&(_, end)| end <= address) {
                open.pop();
            }
            address = match (open.peek(), layers.peek()) {
                (None, None) => return IntervalMap(visible),
                (None, Some((next, _))) => next.start,
                (Some(&(value, end)), next) => {
                    let end = next.map_or(end, |(next, _)| end.min(next.start));
                    match visible.last_mut() {
                        Some((last, same)) if last.end == address && *same == value => {
                            last.end = end;
                        }
                        _ => visible.push((address..end, value)),
                    }
                    end
                }
            };
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Range<u64>, T)> {
        self.0.iter()
    }

    /// The mapped parts of `range`.
    pub(crate) fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, T)> {
        let first = self.0.partition_point(|(other, _)| other.end <= range.start);
        self.0[first..].iter().map_while(move |(other, value)| {
            let part = other.start.max(range.start)..other.end.min(range.end);
            (!part.is_empty()).then_some((part, *value))
        })
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        self.within(address..address.saturating_add(1)).next().is_some()
    }
}

impl FromIterator<Range<u64>> for IntervalMap<()> {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        IntervalMap::uppermost(ranges.into_iter().map(|range| (range, ())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greatest_value_shows() {
        let layers =
            vec![(0..10, 0), (2..6, 1), (3..4, 2), (5..8, 3), (6..7, 1), (12..12, 9), (14..15, 0)];
        let map = IntervalMap::uppermost(layers);
        let expected =
            [(0..2, 0), (2..3, 1), (3..4, 2), (4..5, 1), (5..8, 3), (8..10, 0), (14..15, 0)];
        assert_eq!(map.0, expected);
        assert!(map.within(7..14).eq([(7..8, 3), (8..10, 0)]));
        assert!(map.contains(9) && !map.contains(10));
    }
}
