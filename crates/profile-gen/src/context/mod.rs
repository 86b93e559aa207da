//! Stage two with contexts: a record for each function under each chain of callers.

mod batches;
mod by_lines;
mod by_probes;
mod convert;
mod preinliner;
mod record;
mod tail_calls;

pub(crate) use self::by_lines::{Inlined, by_frames, records_by_lines};
pub(crate) use self::by_probes::records_by_probes;
pub(crate) use self::convert::{from_profile, summary, to_profile};
pub use self::preinliner::Preinlining;
pub(crate) use self::preinliner::{Sizes, preinline};
use self::record::Record;
use crate::trie::{Contexts, Trie};

/// The contexts of a profile. One that only leads to others has no record.
pub(crate) type Records = Contexts<Option<Record>>;

/// [`Records`] while they are counted.
type GrowingRecords = Trie<Option<Record>>;
