//! The text of `perf script -F [pid,]ip,brstack --show-mmap-events`.
//!
//! ```text
//! 55 PERF_RECORD_MMAP2 55/55: [0x5629ec742000(0x1000) @ 0 08:04 12 34]: r-xp /usr/bin/app
//! 7                                       how often the next sample was taken; optional
//! 55  4078cb 0x4078ce/0x4078b0/P/-/-/0/   pid and ip, both optional, then the branches
//! 55                                      with a call stack: the pid, or a blank line,
//! <tab>  20166d                           a frame a line, the leaf first,
//!  0x20169f/0x201660/P/-/-/0              and the branches alone
//! ```

mod branches;
mod events;
mod samples;

use bstr::ByteSlice;
use memchr::{memchr, memmem, memrchr};

pub(crate) use self::events::{events, has_pid_column};
pub use self::samples::Malformed;
pub(crate) use self::samples::{Clues, samples};

pub(crate) fn is_likely(head: &[u8]) -> bool {
    !head.contains(&0) && (head.contains_str(events::MARK) || head.contains_str("/0x"))
}

/// The last place in `text` that lies between two samples.
pub(crate) fn last_boundary(text: &[u8]) -> Option<usize> {
    let lines = &text[..=memrchr(b'\n', text)?];
    // A sample ends with its branches. Where a whole chunk has none, only the last sample can still
    // get some, and a blank line or else a line without a tab starts it.
    let end = match memmem::rfind(lines, b"/0x") {
        Some(branch) => branch + memchr(b'\n', &lines[branch..])? + 1,
        None => {
            let frames = lines.lines_with_terminator().rev().take_while(|line| line[0] == b'\t');
            let before = &lines[..lines.len() - frames.map(<[u8]>::len).sum::<usize>()];
            before.len() - before.lines_with_terminator().next_back()?.len()
        }
    };
    (end > 0).then_some(end)
}
