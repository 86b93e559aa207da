//! What both kinds of section share.

use elf_image::Image;
use profile_core::{Cursor, CursorError, Located};

/// The byte order of fixed-size fields, which is the target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub(crate) fn of(image: &Image<'_>) -> ByteOrder {
        if image.is_little_endian() { ByteOrder::Little } else { ByteOrder::Big }
    }

    #[inline]
    pub(crate) fn u64(self, cursor: &mut Cursor<'_>) -> Result<u64, Located<CursorError>> {
        cursor.array().map(match self {
            ByteOrder::Little => u64::from_le_bytes,
            ByteOrder::Big => u64::from_be_bytes,
        })
    }
}
