use std::fmt;

use md5::{Digest, Md5};

/// LLVM's identity of a function: the first 8 bytes of the MD5 digest of its name, little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl Guid {
    /// The GUID of a linkage name.
    pub fn of(name: &[u8]) -> Guid {
        Guid(u128::from_le_bytes(Md5::digest(name).into()) as u64)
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
}
