//! Overlapping ranges, added up to disjoint ones.

use std::ops::Range;

use perf_input::unsymbolized::Counted;

/// The count of each address that some range covers, even with a count of 0.
pub(crate) struct Coverage(Vec<(Range<u64>, u64)>);

impl Coverage {
    /// Adds up ranges that are given by their first and last address.
    pub(crate) fn new(ranges: impl IntoIterator<Item = Counted>) -> Coverage {
        let edges = |((first, last), count): Counted| {
            [(first, false, count), (last.saturating_add(1), true, count)]
        };
        let mut edges: Vec<_> = ranges.into_iter().flat_map(edges).collect();
        edges.sort_unstable_by_key(|&(address, is_end, _)| (address, is_end));
        let (mut pieces, mut start, mut open, mut sum) = (Vec::new(), 0, 0usize, 0u128);
        for (address, is_end, count) in edges {
            if open > 0 && address > start {
                pieces.push((start..address, u64::try_from(sum).unwrap_or(u64::MAX)));
            }
            start = address;
            (open, sum) = match is_end {
                false => (open + 1, sum + u128::from(count)),
                true => (open - 1, sum - u128::from(count)),
            };
        }
        Coverage(pieces)
    }

    /// All pieces, in order.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        self.0.iter().cloned()
    }

    /// The pieces, cut to `addresses`.
    pub(crate) fn within(&self, addresses: Range<u64>) -> impl Iterator<Item = (Range<u64>, u64)> {
        let Range { start, end } = addresses;
        let from = &self.0[self.0.partition_point(|(piece, _)| piece.end <= start)..];
        let overlapping = from.iter().take_while(move |(piece, _)| piece.start < end);
        overlapping.map(move |(piece, count)| (piece.start.max(start)..piece.end.min(end), *count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_add_up_and_gaps_stay() {
        let coverage =
            Coverage::new([((1, 5), 10), ((5, 8), u64::MAX), ((0, 3), 0), ((20, 20), 0)]);
        let expected = [(0..1, 0), (1..4, 10), (4..5, 10), (5..6, u64::MAX), (6..9, u64::MAX)];
        assert!(coverage.pieces().eq(expected.into_iter().chain([(20..21, 0)])));
        assert!(coverage.within(7..21).eq([(7..9, u64::MAX), (20..21, 0)]));
    }
}
