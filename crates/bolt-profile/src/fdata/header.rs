//! The lines `boltedcollection` and `no_lbr`.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;

use profile_core::stream::{ChunkError, Chunker};

use super::read::has_lone_return;

/// How a profile was taken. Profiles of different modes do not mix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// `no_lbr`: it holds samples instead of branches.
    pub no_lbr: bool,
    /// `boltedcollection`: it was taken on a binary that BOLT had optimised.
    pub bolted: bool,
}

/// Completes "this is ...".
impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.no_lbr { "a no_lbr profile" } else { "a branch profile" })?;
        f.write_str(if self.bolted {
            " with boltedcollection"
        } else {
            " without boltedcollection"
        })
    }
}

/// What the header lines say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Which lines there are.
    pub mode: Mode,
    /// The sampled events, from the `no_lbr` line.
    pub events: BTreeSet<Box<[u8]>>,
    /// Whether `no_lbr` comes before `boltedcollection`. llvm-bolt 22 reads only that order, and
    /// LLVM's merge-fdata only the other.
    pub no_lbr_first: bool,
}

impl Header {
    /// Takes the header off the front of a stream. Also returns the number of lines taken.
    pub fn read(stream: &mut Chunker<impl Read>) -> Result<(Header, u64), ChunkError> {
        let (mut header, mut lines) = (Header::default(), 0);
        loop {
            let line = stream.peek_line()?;
            if line.is_empty() || !(line.trim_ascii().is_empty() || header.add_line(line)) {
                return Ok((header, lines));
            }
            let len = line.len();
            stream.consume(len);
            lines += 1;
        }
    }

    /// Takes in `line` if it is a header line, and says whether it is.
    pub(super) fn add_line(&mut self, line: &[u8]) -> bool {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match words.next() {
            Some(b"boltedcollection") if words.next().is_none() => self.mode.bolted = true,
            Some(b"no_lbr") if !line.contains(&0) && !has_lone_return(line) => {
                self.no_lbr_first |= !self.mode.bolted;
                self.mode.no_lbr = true;
                self.events.extend(words.map(Box::from));
            }
            _ => return false,
        }
        true
    }

    /// Appends the header's lines.
    pub fn write(&self, out: &mut Vec<u8>) {
        let bolted: &[u8] = if self.mode.bolted { b"boltedcollection\n" } else { b"" };
        let mut no_lbr = Vec::new();
        if self.mode.no_lbr {
            no_lbr.extend_from_slice(b"no_lbr");
            self.events.iter().for_each(|event| no_lbr.extend([b" ", &**event].concat()));
            no_lbr.push(b'\n');
        }
        out.extend(if self.no_lbr_first { [&no_lbr, bolted] } else { [bolted, &no_lbr] }.concat());
    }
}
