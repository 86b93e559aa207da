use profile_core::text::Printable;

/// Why a profile cannot be annotated from a binary. Messages follow the binary's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The probes cannot be read.
    #[error(transparent)]
    Probes(#[from] probe_decode::Error),
    /// The instructions cannot be decoded.
    #[error("only x86-64 and AArch64 binaries can be annotated")]
    Machine,
    /// The file is an object or a core dump.
    #[error("this is no executable or shared object; give the binary that was profiled")]
    NotLinked,
    /// The file has symbols, but not their code.
    #[error("the file holds no code; give the binary itself, and this as its debug file")]
    NoCode,
    /// The build ids differ.
    #[error(
        "the profile is of another build: its build id is {}, and this binary has {}",
        Printable(profile),
        binary.as_deref().unwrap_or("none")
    )]
    OtherBuild {
        /// The profile's.
        profile: Vec<u8>,
        /// The binary's.
        binary: Option<String>,
    },
    /// The profile has no build id, and one of its functions is not that of the binary.
    #[error(
        "the profile, which has no build id, seems to be of another build: {}: {obstacle}",
        Printable(function)
    )]
    OtherCode {
        /// The function.
        function: Vec<u8>,
        /// How it differs.
        obstacle: Obstacle,
    },
    /// The profile came through BOLT's address translation, and the binary is the optimized one.
    #[error(
        "llvm-bolt wrote this binary, but the profile was translated back to its input; give that \
         original binary"
    )]
    Optimized,
    /// No block says where it starts.
    #[error(
        "the profile has no block hashes, which say where its blocks start; llvm-bolt 19 and later \
         write them"
    )]
    NoBlockHashes,
}

/// Why one function cannot be annotated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Obstacle {
    /// The binary has no symbol of its name.
    #[error("the binary has no such symbol")]
    NoSymbol,
    /// The blocks do not start and end where instructions do.
    #[error("the blocks do not fit the code")]
    Misfit,
    /// Some block has no hash.
    #[error("a block has no hash")]
    NoBlockHash,
    /// The code has bytes that are no known instruction.
    #[error("the code has an unknown instruction")]
    UnknownInstruction,
    /// The function is over 64 KiB, and its blocks fit in more than one place.
    #[error("over 64 KiB, the profile does not say for certain where blocks start")]
    Ambiguous,
}

/// What the user should know of a profile that was annotated. Lists name the first few.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// Functions were left as they were.
    #[error("did not annotate {functions}: {obstacle}")]
    Skipped {
        /// Which.
        functions: String,
        /// Why.
        obstacle: Obstacle,
    },
    /// Probe records could not be placed, and may be those of profiled functions.
    #[error("dropped {} without a certain symbol", profile_core::text::counted(*.0, "probe record"))]
    DroppedRecords(u64),
}
