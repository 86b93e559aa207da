//! LLVM's text format.
//!
//! ```text
//! main:1000:10                  name or [context], total, head
//!  3.1: 200 leaf:200 bar:1      line.discriminator, count, call targets
//!  3.1: vtables _ZTV1A:200
//!  2: foo:500                   an inlinee and its total; its lines are one space deeper
//!   1: 500
//!  !CFGChecksum: 77
//! ```

mod read;
mod write;

pub(crate) use self::read::read;
pub(crate) use self::write::{check_names, write};
