//! Counts that stop at a limit instead of wrapping.

use std::num::NonZeroU64;

/// How many times an input counts in a merge.
pub type Weight = NonZeroU64;

/// The weight of an input that was given none.
pub const UNWEIGHTED: Weight = Weight::MIN;

/// Adds counts up to `LIMIT`, and remembers whether any sum would have passed it.
///
/// Sums that saturate are still commutative and associative, so the order of a merge cannot show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adder<const LIMIT: u64 = { u64::MAX }> {
    saturated: bool,
}

impl<const LIMIT: u64> Adder<LIMIT> {
    /// Adds `count` to `total`.
    #[inline]
    pub fn add(&mut self, total: &mut u64, count: u64) {
        *total = self.clamp(total.checked_add(count));
    }

    /// `count` times `weight`.
    #[inline]
    pub fn scale(&mut self, count: u64, weight: Weight) -> u64 {
        self.clamp(count.checked_mul(weight.get()))
    }

    /// Whether any result was held at the limit.
    pub fn saturated(&self) -> bool {
        self.saturated
    }

    #[inline]
    fn clamp(&mut self, exact: Option<u64>) -> u64 {
        match exact {
            Some(value) if value <= LIMIT => value,
            _ => self.saturate(),
        }
    }

    #[cold]
    fn saturate(&mut self) -> u64 {
        self.saturated = true;
        LIMIT
    }
}

/// Adds `count` to `total`, which stops at its largest value.
#[inline]
pub fn bump(total: &mut u64, count: u64) {
    *total = total.saturating_add(count);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reaching_the_limit_is_not_saturation() {
        let (mut adder, mut total) = (Adder::<10>::default(), 4);
        adder.add(&mut total, 6);
        assert_eq!((total, adder.saturated()), (10, false));
        adder.add(&mut total, 1);
        assert_eq!((total, adder.saturated()), (10, true));
    }

    #[test]
    fn products_saturate() {
        let mut adder: Adder = Adder::default();
        assert_eq!(adder.scale(2, Weight::MAX), u64::MAX);
        assert!(adder.saturated());
    }
}
