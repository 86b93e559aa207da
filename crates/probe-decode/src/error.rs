use profile_core::{CursorError, Located};

use crate::{MAX_INLINE_DEPTH, MAX_PER_FUNCTION};

/// Why probes cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file has no probe sections.
    #[error("no pseudo probes; compile with -fpseudo-probe-for-profiling, and do not strip them")]
    NoProbes,
    /// The file has no symbols, from which probes count their addresses.
    #[error(
        "no function symbols, which pseudo probes need for their addresses; use the unstripped file"
    )]
    NoSymbols,
    /// One function has more probes or inlinees than its tables can number.
    #[error("the function at {0:#x} has more than {MAX_PER_FUNCTION} probes or inlinees")]
    TooMany(u64),
    /// There is no memory for the tables.
    #[error("cannot allocate the probe tables: {0}")]
    Memory(std::io::Error),
    /// The ELF file around the sections is at fault.
    #[error(transparent)]
    Elf(#[from] elf_image::Error),
    /// A section does not follow its format. The offset counts from the start of the section,
    /// unpacked.
    #[error("{section}: {damage}")]
    Damaged {
        /// Which section.
        section: &'static str,
        /// Where in it, and what.
        damage: Located<Damage>,
    },
}

/// What is wrong inside a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    /// A value is cut off or too large.
    #[error(transparent)]
    Value(#[from] CursorError),
    /// A probe's type is none of the three.
    #[error("a probe has the unknown type {0}")]
    ProbeType(u8),
    /// A sentinel stands anywhere but first in a top-level record, or holds no GUID.
    #[error("a sentinel probe is out of place")]
    Sentinel,
    /// Inlining is deeper than the limit.
    #[error("functions are inlined more than {MAX_INLINE_DEPTH} deep")]
    TooDeep,
}
