//! The summary, and the tables of contexts, metadata and offsets.

use profile_core::Cursor;

use super::names::TopLevel;
use super::section::{Payload, flag};
use super::{entry, push_number};
use crate::error::Result;
use crate::{Error, MAX_DEPTH, Summary, SummaryEntry};

/// Where each context starts in the table of contexts. They are decoded when a record needs them.
pub(super) fn index_contexts(table: &Payload<'_>) -> Result<Vec<usize>> {
    table.read(|cursor| {
        let mut starts = Vec::new();
        for _ in 0..cursor.uleb128()? {
            starts.push(table.position(cursor));
            match cursor.uleb128()? {
                0 => return Err(cursor.error(Error::Malformed("a context has no frame")).into()),
                frames if frames > MAX_DEPTH as u64 + 1 => {
                    return Err(cursor.error(Error::TooDeep).into());
                }
                frames => skip_numbers(cursor, 3 * frames)?,
            }
        }
        Ok(starts)
    })
}

/// Where each of `key_count` keys has its entry in the metadata, just after the key. Entries lie in
/// no order and have no table of their own. The search ends early at `wanted`.
pub(super) fn index_metadata(
    metadata: &Payload<'_>,
    key_count: usize,
    has_inlinees: bool,
    wanted: Option<usize>,
) -> Result<Vec<usize>> {
    let values = u64::from(metadata.section.has(flag::CHECKSUMS))
        + u64::from(metadata.section.has(flag::ATTRIBUTES));
    let mut starts = vec![NO_METADATA; key_count];
    metadata.read_part(0..metadata.bytes.len(), |cursor| {
        while !cursor.is_empty() {
            let (offset, key) = (cursor.offset(), cursor.uleb128()?);
            entry(&starts, "key", key, offset)?;
            starts[key as usize] = metadata.position(cursor);
            if wanted == Some(key as usize) {
                break;
            }
            skip_numbers(cursor, values)?;
            let mut inlinees = if has_inlinees { cursor.uleb128()? } else { 0 };
            while inlinees > 0 {
                // A location, a name, and the values.
                skip_numbers(cursor, 3 + values)?;
                inlinees = (inlinees - 1).saturating_add(cursor.uleb128()?);
            }
        }
        Ok(())
    })?;
    Ok(starts)
}

/// No entry starts here, since its key comes first.
pub(super) const NO_METADATA: usize = 0;

/// Calls `visit` with the key and offset of each record in an offset table. `top_level` is the
/// name table's.
pub(super) fn read_offsets(
    table: &Payload<'_>,
    top_level: &TopLevel,
    mut visit: impl FnMut(u64, u64),
) -> Result<()> {
    table.read(|cursor| {
        if table.section.has(flag::INDEXED_OFFSETS) {
            let is_flat = table.section.has(flag::FLAT);
            for key in (if is_flat { &top_level.flat } else { &top_level.first }).clone() {
                visit(key, cursor.u32_le()?.into());
            }
        } else {
            for _ in 0..cursor.uleb128()? {
                visit(cursor.uleb128()?, cursor.uleb128()?);
            }
        }
        Ok(())
    })
}

pub(super) fn read_summary(cursor: &mut Cursor<'_>) -> Result<Summary> {
    let mut summary = Summary {
        total_count: cursor.uleb128()?,
        max_count: cursor.uleb128()?,
        max_head: cursor.uleb128()?,
        count_of_lines: cursor.uleb128()?,
        count_of_functions: cursor.uleb128()?,
        entries: Vec::new(),
    };
    for _ in 0..cursor.uleb128()? {
        let cutoff = cursor.uleb128_u32()?;
        let (min_count, count_of_lines) = (cursor.uleb128()?, cursor.uleb128()?);
        summary.entries.push(SummaryEntry { cutoff, min_count, count_of_lines });
    }
    Ok(summary)
}

pub(super) fn push_summary(out: &mut Vec<u8>, summary: &Summary) {
    summary.fields().into_iter().for_each(|field| push_number(out, field));
    for entry in &summary.entries {
        [entry.cutoff.into(), entry.min_count, entry.count_of_lines]
            .into_iter()
            .for_each(|field| push_number(out, field));
    }
}

/// Passes over `count` numbers by counting their last bytes, eight bytes at a time.
#[inline]
pub(super) fn skip_numbers(cursor: &mut Cursor<'_>, mut count: u64) -> Result<()> {
    const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    while count > 0 {
        let Some(&word) = cursor.rest().first_chunk() else {
            count -= u64::from(cursor.u8()? < 0x80);
            continue;
        };
        // Each byte of `ends` counts the numbers that end at or before it.
        let ends = ((!u64::from_le_bytes(word) & HIGH_BITS) >> 7).wrapping_mul(LOW_BITS);
        if ends >> 56 < count {
            count -= ends >> 56;
            cursor.bytes(8)?;
        } else {
            let reached = ((ends | HIGH_BITS) - count * LOW_BITS) & HIGH_BITS;
            cursor.bytes(u64::from(reached.trailing_zeros() / 8 + 1))?;
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_ends_where_reading_does() {
        let mut bytes = Vec::new();
        (0..200u64).for_each(|n| {
            push_number(&mut bytes, if n % 3 == 0 { 1 << (n % 64) } else { n % 150 });
        });
        let mut read = Cursor::new(&bytes);
        for count in 0..200 {
            let mut skipped = Cursor::new(&bytes);
            skip_numbers(&mut skipped, count).unwrap();
            assert_eq!(skipped.offset(), read.offset());
            read.uleb128().unwrap();
        }
        assert!(skip_numbers(&mut Cursor::new(&bytes), 201).is_err());
    }
}
