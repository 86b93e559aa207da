//! What can go wrong with a binary, or between it and a profile.

/// Why a binary cannot be given a profile.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The ELF file is damaged.
    #[error(transparent)]
    Elf(#[from] elf_image::Error),
    /// Its DWARF cannot be read.
    #[error(transparent)]
    Dwarf(#[from] symbolize::Error),
    /// Its probes cannot be read.
    #[error(transparent)]
    Probes(#[from] probe_decode::Error),
    /// Its instructions cannot be decoded.
    #[error("only x86-64 and AArch64 code can be profiled")]
    Machine,
    /// It is an object file.
    #[error("this is not a linked program; give the executable or shared object that was run")]
    NotLinked,
    /// It has no symbols to decode from.
    #[error(
        "it has no symbol table; give the binary as it was before stripping, or its debug file"
    )]
    NoSymbols,
    /// It is a debug file.
    #[error("it holds no code, as if it were a debug file; give the binary that was run")]
    NoCode,
    /// Nothing maps its code to source.
    #[error(
        "it has no debug information; build with -g or -gline-tables-only, or give its debug file"
    )]
    NoDebugInfo,
    /// The input, which is a profile or has contexts of names, needs [`Correlation::Lines`].
    ///
    /// [`Correlation::Lines`]: crate::Correlation::Lines
    #[error("the input counts DWARF lines, but this binary's probes are in use")]
    NeedsLines,
    /// A profile of probes has met a program without.
    #[error("the profile counts pseudo probes, but this binary's DWARF lines are in use")]
    NeedsProbes,
    /// A profile is of another program or build.
    #[error(
        "{percent:.0}% of the profile's samples are in functions that it lacks or has in another \
         version; give the binary that was profiled"
    )]
    OtherProgram {
        /// The share of such samples.
        percent: f64,
    },
    /// The pre-inliner cannot find the functions of a profile.
    #[error("the pre-inliner needs a profile with function names, not MD5 hashes")]
    HashedNames,
    /// The pre-inliner would lose part of a profile.
    #[error("the pre-inliner cannot keep the profile's vtable counts")]
    Vtables,
}
