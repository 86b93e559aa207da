//! What compilers pack into a DWARF discriminator.

use sample_profile::Location;

/// How a binary's discriminators are read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Discriminators {
    /// Then a discriminator is one plain number.
    pub(crate) is_flow_sensitive: bool,
}

/// In the discriminator of a call probe: a base discriminator takes the top of the probe's index.
const PROBE_HAS_BASE: u32 = 1 << 28;

impl Discriminators {
    /// `location` as a profile has it: with only the part that tells the blocks of a line apart.
    #[inline]
    pub(crate) fn base(self, location: Location) -> Location {
        let discriminator = match location.discriminator {
            raw if self.is_flow_sensitive => raw,
            raw if is_probe(raw) && raw & PROBE_HAS_BASE != 0 => (raw >> 16) & 7,
            raw if is_probe(raw) => probe_index(raw),
            raw => first_field(raw),
        };
        Location { discriminator, ..location }
    }

    /// For how many runs of the source one run of the code stands, after unrolling or vectorizing.
    #[inline]
    pub(crate) fn duplication_factor(self, location: Location) -> u64 {
        match location.discriminator {
            raw if self.is_flow_sensitive || is_probe(raw) => 1,
            raw => first_field(later_fields(raw)).max(1).into(),
        }
    }
}

/// The call probe that the discriminator of a call site holds.
pub(crate) fn probe_index(raw: u32) -> u32 {
    (raw >> 3) & if raw & PROBE_HAS_BASE != 0 { 0x1fff } else { 0xffff }
}

fn is_probe(raw: u32) -> bool {
    raw & 7 == 7 && raw > 7
}

/// A field is one set bit for 0, or 7 bits for up to 31, or else 14 bits.
fn first_field(fields: u32) -> u32 {
    match (fields & 1, fields & 0x40) {
        (1, _) => 0,
        (_, 0) => (fields >> 1) & 0x1f,
        _ => (fields >> 2) & 0xfe0 | (fields >> 1) & 0x1f,
    }
}

fn later_fields(fields: u32) -> u32 {
    match (fields & 1, fields & 0x40) {
        (1, _) => fields >> 1,
        (_, 0) => fields >> 7,
        _ => fields >> 14,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_unpacked() {
        let read = |is_flow_sensitive, raw| {
            let (reader, location) = (Discriminators { is_flow_sensitive }, Location::new(0, raw));
            (reader.base(location).discriminator, reader.duplication_factor(location))
        };
        assert_eq!(read(false, 0), (0, 1));
        assert_eq!(read(false, 6), (3, 1));
        assert_eq!(read(false, 8 << 1 << 1 | 1), (0, 8));
        assert_eq!(read(false, 4 << 8 | 2), (1, 4));
        assert_eq!(read(false, 0xc2), (33, 1));
        assert_eq!((read(false, 455_082_015), probe_index(455_082_015)), ((0, 1), 3));
        assert_eq!(read(true, 1026), (1026, 1));
    }
}
