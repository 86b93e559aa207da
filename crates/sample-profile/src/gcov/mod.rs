//! GCC's AutoFDO files. All numbers are little-endian and of fixed width.
//!
//! ```text
//! file      = "adcg", version, 0, [v3: summary], names, functions, module groups, working set
//! functions = n × { head, [v3: timestamp], node }
//! node      = name, p, c, p × { position, t, count, t × { 7, name, count } }, c × { position, node }
//! ```
//!
//! No total is stored: a node's is the sum of its counts and those of its inlinees.

mod read;
mod write;

pub(crate) use self::read::read;
pub(crate) use self::write::{encode, has_wide_discriminators};

pub(crate) const MAGIC: &[u8] = b"adcg";

const SUMMARY_TAG: u32 = 0xa800_0000;
const NAMES_TAG: u32 = 0xaa00_0000;
const FUNCTIONS_TAG: u32 = 0xac00_0000;
const MODULES_TAG: u32 = 0xae00_0000;
const WORKING_SET_TAG: u32 = 0xaf00_0000;

/// The size of the working set, after its tag and length.
const WORKING_SET_WORDS: u32 = 128 * 3;

/// The kind of histogram that holds call targets.
const CALL_TARGETS: u32 = 7;

/// In version 3, the source file of a name that has none.
const NO_FILE: u32 = u32::MAX;

/// The versions of GCC's format. Each compiler reads exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum GcovVersion {
    /// `*704`: LLVM, and the autofdo tools by default.
    Legacy = 0x3430_372a,
    /// GCC 11.
    V1 = 1,
    /// GCC 12 to 15.
    #[default]
    V2 = 2,
    /// GCC 16.
    V3 = 3,
}

impl GcovVersion {
    /// Whether a string's length counts words, to which it is padded, and not bytes.
    fn pads_strings(self) -> bool {
        matches!(self, GcovVersion::Legacy | GcovVersion::V1)
    }
}
