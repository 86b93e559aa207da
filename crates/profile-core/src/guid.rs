use std::fmt;

use md5::{Digest, Md5};
use md5_many::Md5Many;
use rayon::prelude::*;

/// LLVM's identity of a function: the first 8 bytes of the MD5 digest of its name, little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl Guid {
    /// The GUID of a linkage name.
    pub fn of(name: &[u8]) -> Guid {
        Guid::from_digest(Md5::digest(name).into())
    }

    /// The GUID of each item's `name`, in order. Names are hashed side by side in vector registers
    /// and on all cores, which is many times faster than [`Guid::of`] for each.
    pub fn of_all<'a, T: Sync>(
        items: &'a [T],
        name: impl Fn(&'a T) -> &'a [u8] + Sync,
    ) -> Vec<Guid> {
        const BATCH: usize = 2048;
        let hasher = Md5Many::new();
        let mut guids = vec![Guid::default(); items.len()];
        items.par_chunks(BATCH).zip(guids.par_chunks_mut(BATCH)).for_each(|(items, guids)| {
            // Lanes run in step, so neighbours should be equally long.
            let mut order: Vec<(u32, u32)> =
                items.iter().map(|item| name(item).len() as u32).zip(0..).collect();
            order.sort_unstable_by_key(|&(len, _)| len);
            let names: Vec<_> = order.iter().map(|&(_, at)| name(&items[at as usize])).collect();
            let mut digests = vec![[0; 16]; names.len()];
            hasher.hash_many(&names, &mut digests);
            for ((_, at), digest) in order.into_iter().zip(digests) {
                guids[at as usize] = Guid::from_digest(digest);
            }
        });
        guids
    }

    /// Appends the text that [`Display`](fmt::Display) gives.
    #[inline]
    pub fn push_text(self, out: &mut Vec<u8>) {
        let digit = |place: usize| b"0123456789abcdef"[(self.0 >> (60 - 4 * place)) as usize & 15];
        out.extend_from_slice(b"0x");
        out.extend_from_slice(&std::array::from_fn::<u8, 16, _>(digit));
    }

    fn from_digest(digest: [u8; 16]) -> Guid {
        Guid(u128::from_le_bytes(digest) as u64)
    }
}

/// `0x` and 16 hex digits, as in the texts that the tools exchange.
impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_llvms() {
        assert_eq!(Guid::of(b"main").to_string(), "0xdb956436e78dd5fa");
        assert_eq!(Guid::of(b"foo"), Guid(6699318081062747564));
    }

    #[test]
    fn a_batch_equals_its_names_hashed_one_by_one() {
        let bytes: Vec<u8> = (0..9000u32).map(|n| (n * n / 7) as u8).collect();
        let names: Vec<_> =
            (0..5000).map(|n| &bytes[n..][..n * n % 331 + n / 4990 * 3000]).collect();
        for count in (0..70).chain([names.len()]) {
            let expected: Vec<_> = names[..count].iter().map(|name| Guid::of(name)).collect();
            assert!(Guid::of_all(&names[..count], |name| name) == expected, "{count} names");
        }
    }

    #[test]
    fn text_keeps_leading_zeros() {
        let mut text = Vec::new();
        Guid(0x0023_4567_89ab_cdef).push_text(&mut text);
        assert_eq!(text, b"0x0023456789abcdef");
    }
}
