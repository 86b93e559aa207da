use profile_core::{CursorError, Located};

/// Why probes cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file has no probe sections.
    #[error("no pseudo probes; compile with -fpseudo-probe-for-profiling, and do not strip them")]
    NoProbes,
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
}
