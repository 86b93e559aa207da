//! What can be wrong with a YAML profile.

use profile_core::stream::ChunkError;
use profile_core::text::Printable;

/// Why a YAML profile could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The stream failed, or has no place to cut.
    #[error(transparent)]
    Read(#[from] ChunkError),
    /// The text is not what YAML or the profile has there.
    #[error("expected {expected}, found '{found}'")]
    Unexpected {
        /// What belongs there.
        expected: &'static str,
        /// The start of what is there.
        found: String,
    },
    /// The text stops in the middle of something.
    #[error("the file ends where {0} should be; it was cut short")]
    Cut(&'static str),
    /// Valid YAML that profiles have no use for.
    #[error("{0} are not supported")]
    Unsupported(&'static str),
    /// The file holds several profiles.
    #[error("a second YAML document starts here; give each profile as an input of its own")]
    SecondDocument,
    /// A required key is absent.
    #[error("the {record} that starts here has no '{key}'")]
    MissingKey {
        /// What lacks it.
        record: &'static str,
        /// The key.
        key: &'static str,
    },
    /// A key appears twice in one map.
    #[error("the key '{}' appears twice", Printable(.0))]
    RepeatedKey(Vec<u8>),
    /// `profile-version` is not 1.
    #[error("this profile has version {0}; only version 1 is known")]
    Version(u64),
    /// A function's blocks do not fit their numbers.
    #[error("function {}: block {block} {problem}", Printable(function))]
    BadBlock {
        /// The function's name.
        function: Vec<u8>,
        /// The block's `bid`.
        block: u32,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// `gs`, `gh` and `hs` do not fit together.
    #[error("pseudo_probe_desc is damaged: 'gh' must hold a place in 'hs' for each item of 'gs'")]
    BadDescriptors,
    /// An inline tree points outside `gs`.
    #[error("function {}: its inline_tree points past the end of pseudo_probe_desc", Printable(.0))]
    BadInlineTree(Vec<u8>),
}
