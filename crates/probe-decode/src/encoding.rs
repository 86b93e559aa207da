//! Fixed-size fields, which compilers write in the target's way.

use elf_image::Image;
use profile_core::{Cursor, CursorError, Located};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    is_little_endian: bool,
    is_64_bit: bool,
}

impl Encoding {
    pub(crate) fn of(image: &Image<'_>) -> Encoding {
        Encoding { is_little_endian: image.is_little_endian(), is_64_bit: image.is_64_bit() }
    }

    #[inline(always)]
    pub(crate) fn u64(self, cursor: &mut Cursor<'_>) -> Result<u64, Located<CursorError>> {
        let value = cursor.u64_le()?;
        Ok(if self.is_little_endian { value } else { value.swap_bytes() })
    }

    #[inline(always)]
    pub(crate) fn address(self, cursor: &mut Cursor<'_>) -> Result<u64, Located<CursorError>> {
        if self.is_64_bit {
            return self.u64(cursor);
        }
        let value = cursor.u32_le()?;
        Ok(u64::from(if self.is_little_endian { value } else { value.swap_bytes() }))
    }
}
