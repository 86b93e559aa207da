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

use bstr::ByteSlice;

pub(crate) use self::read::read;
pub(crate) use self::write::{check_names, write};

/// Whether the first word of `text` is a number, and more words follow.
fn starts_with_count(text: &[u8]) -> bool {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && text.get(digits).is_some_and(u8::is_ascii_whitespace)
}

/// Whether `name`, in the place of an inlinee's, is rather a count that went wrong and what
/// followed it. LLVM refuses every such name that starts with a digit, but a GUID does.
#[inline]
fn is_damaged_count(name: &[u8]) -> bool {
    name.first().is_some_and(u8::is_ascii_digit) && name.find_byteset(b" \t\r:").is_some()
}
