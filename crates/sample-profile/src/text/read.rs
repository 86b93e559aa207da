//! Reading text, in chunks of whole functions on all cores.

use std::io::Read;

use parking_lot::Mutex;
use profile_core::digits::decimal;
use profile_core::stream::{self, Chunk, ChunkError, Chunker, Cut, MAX_LINE_LEN};
use profile_core::text::{excerpt, strip_bom};
use profile_core::{Located, Position};

use super::{is_damaged_count, starts_with_count};
use crate::builder::Sink;
use crate::error::Fault;
use crate::read::Found;
use crate::{Attributes, Draft, Error, Frame, Kind, Location, MAX_DEPTH, Name, NodeId, Worker};

type Result<T> = std::result::Result<T, Error>;

pub(crate) fn read(input: impl Read + Send, sink: Sink<'_>) -> crate::error::Result<Found> {
    let (chunker, total) = (Mutex::new(Some(Chunker::new(input, AtFunctions)?)), Mutex::default());
    let new_reader = || Reader { worker: sink.worker(), draft: Draft::default(), open: Vec::new() };
    let open = |_| Ok(chunker.lock().take().map(|chunker| (chunker, Parser { total: &total })));
    stream::parse_all(1, new_reader, open)?;
    let Tally { kind, first_context, first_plain, .. } = total.into_inner();
    if first_context.or(first_plain).is_none() {
        return Err(Fault::new(None, Error::OnlyComments));
    }
    let kind = Kind { context_sensitive: first_context.is_some(), ..kind };
    Ok(Found { kind, has_records: true, ..Found::default() })
}

/// Cuts before a function's header.
struct AtFunctions;

impl Cut for AtFunctions {
    const MAX_LEN: usize = 1 << 30;

    fn last_boundary(&mut self, text: &[u8]) -> Option<usize> {
        let mut starts = memchr::memrchr_iter(b'\n', text).map(|newline| newline + 1).peekable();
        if text.len() - starts.peek().unwrap_or(&0) > MAX_LINE_LEN {
            // The parser refuses this line, so there is no need to wait for its end.
            return Some(text.len());
        }
        starts
            .find(|&start| text.get(start).is_some_and(|&c| !c.is_ascii_whitespace() && c != b'#'))
    }
}

struct Parser<'a> {
    total: &'a Mutex<Tally>,
}

/// What a run of lines holds. Line numbers count from its start.
#[derive(Default)]
struct Tally {
    lines: u64,
    kind: Kind,
    first_context: Option<u64>,
    first_plain: Option<u64>,
}

impl<'a> stream::Parser for Parser<'a> {
    type Worker = Reader<'a>;
    type Part = (Tally, Result<()>);
    type Tally = Tally;
    type Error = Fault;

    fn parse(&self, reader: &mut Reader<'a>, chunk: Chunk<'_>) -> Self::Part {
        let mut tally = Tally::default();
        let result = reader.read_chunk(chunk.text, &mut tally);
        (tally, result)
    }

    fn fold(
        &self,
        tally: &mut Tally,
        part: std::result::Result<Self::Part, ChunkError>,
    ) -> crate::error::Result<()> {
        let (part, result) = part.map_err(|error| {
            let is_long = matches!(error, ChunkError::TooLong { .. });
            Fault::new(is_long.then_some(Position::Line(tally.lines + 1)), error)
        })?;
        let in_input = |line: Option<u64>| line.map(|line| tally.lines + line);
        tally.first_context = tally.first_context.or(in_input(part.first_context));
        tally.first_plain = tally.first_plain.or(in_input(part.first_plain));
        if let (Some(a), Some(b)) = (tally.first_context, tally.first_plain) {
            return Err(Located::<Error>::at_line(a.max(b), Error::MixedKeys(a.min(b))).into());
        }
        tally.lines += part.lines;
        tally.kind.probe_based |= part.kind.probe_based;
        tally.kind.pre_inlined |= part.kind.pre_inlined;
        tally.kind.vtables |= part.kind.vtables;
        result.map_err(|error| Fault::new(Some(Position::Line(tally.lines)), error))
    }

    fn finish(&self, _: &mut Reader<'a>, tally: Tally) -> crate::error::Result<()> {
        *self.total.lock() = tally;
        Ok(())
    }
}

struct Reader<'a> {
    worker: Worker<'a>,
    draft: Draft,
    /// The records that an indent of 1, 2, ... addresses.
    open: Vec<NodeId>,
}

impl Reader<'_> {
    /// On an error, `tally` counts the lines up to the bad one.
    fn read_chunk(&mut self, text: &[u8], tally: &mut Tally) -> Result<()> {
        self.open.clear();
        let (mut start, first_nul) = (0, memchr::memchr(0, text).unwrap_or(usize::MAX));
        let last_end = text.last().is_some_and(|&last| last != b'\n').then_some(text.len());
        for end in memchr::memchr_iter(b'\n', text).chain(last_end) {
            tally.lines += 1;
            if first_nul < end {
                return Err(Error::NulInText);
            }
            if end - start > MAX_LINE_LEN {
                return Err(ChunkError::TooLong { limit: MAX_LINE_LEN }.into());
            }
            self.read_line(text[start..end].trim_ascii_end(), tally)?;
            start = end + 1;
        }
        self.close_function();
        Ok(())
    }

    #[inline]
    fn read_line(&mut self, line: &[u8], tally: &mut Tally) -> Result<()> {
        let indent = line.iter().take_while(|&&byte| byte == b' ').count();
        let content = &line[indent..];
        match content {
            [] | [b'#', ..] => return Ok(()),
            [b'\t', ..] if content.trim_ascii_start().starts_with(b"#") => return Ok(()),
            [b'\t', ..] => return Err(syntax("spaces to indent, not tabs", line)),
            // Files that were joined with `cat` have their byte order marks inside.
            _ if indent == 0 => return self.read_header(strip_bom(line), tally),
            _ => self.open.truncate(indent),
        }
        let &node = self.open.last().ok_or(Error::NoFunction)?;
        if content[0] == b'!' {
            return self.read_metadata(node, content, &mut tally.kind);
        }
        let bad_line = || {
            syntax("'LINE[.DISCRIMINATOR]: COUNT [NAME:COUNT]...' or 'LINE: NAME:TOTAL'", content)
        };
        let Some((location, [b':', rest @ ..])) = location(content) else { return Err(bad_line()) };
        let rest = rest.trim_ascii_start();
        match decimal(rest) {
            Some((count, calls @ ([] | [b' ', ..]))) => {
                self.draft.add_line(node, location.checked()?, count);
                for_each_target(calls, |name, count| {
                    self.draft.add_call(node, location, self.worker.intern(name), count);
                })
            }
            _ if rest == b"vtables" || rest.starts_with(b"vtables ") => {
                let location = location.checked()?;
                tally.kind.vtables = true;
                for_each_target(&rest["vtables".len()..], |name, count| {
                    self.draft.add_vtable(node, location, self.worker.intern(name), count);
                })
            }
            _ => {
                let inlinee = split_count(rest).filter(|(name, _)| !is_damaged_count(name));
                let (name, total) = inlinee.ok_or_else(bad_line)?;
                self.open_inlinee(node, location, name, total)
            }
        }
    }

    #[inline]
    fn open_inlinee(
        &mut self,
        parent: NodeId,
        site: Location,
        name: &[u8],
        total: u64,
    ) -> Result<()> {
        if self.open.len() > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        // Under a context, LLVM writes an inlinee as if it were one too.
        let name = self.worker.intern(Name::parse(unbracket(name).unwrap_or(name)));
        let inlinee = self.draft.add_inlinee(parent, site, name);
        self.draft.node(inlinee).total = total;
        self.open.push(inlinee);
        Ok(())
    }

    fn read_header(&mut self, line: &[u8], tally: &mut Tally) -> Result<()> {
        // A file with old Macintosh line ends would be one header with a long name.
        if memchr::memchr(b'\r', line).is_some() {
            return Err(syntax("lines that end in LF or CRLF, not in a carriage return", line));
        }
        let bad_header = || syntax("a function's 'NAME:TOTAL:HEAD'", line);
        let (rest, head) = split_count(line).ok_or_else(bad_header)?;
        let (key, total) = split_count(rest).ok_or_else(bad_header)?;
        self.close_function();
        if key.starts_with(b"[") {
            self.start_context(unbracket(key).ok_or_else(|| syntax("']' after a context", key))?)?;
            tally.first_context.get_or_insert(tally.lines);
        } else {
            self.draft.start(self.worker.intern(Name::parse(key)));
            tally.first_plain.get_or_insert(tally.lines);
        }
        self.draft.head = head;
        self.draft.node(NodeId::ROOT).total = total;
        self.open.push(NodeId::ROOT);
        Ok(())
    }

    fn start_context(&mut self, context: &[u8]) -> Result<()> {
        self.draft.start(Default::default());
        let mut start = 0;
        for at in memchr::memchr_iter(b'@', context) {
            if at > start && context.get(at - 1..at + 2) == Some(b" @ ") {
                let frame = self.read_frame(&context[start..at - 1])?;
                self.draft.callers.push(frame);
                start = at + 2;
            }
        }
        if self.draft.callers.len() > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.draft.node(NodeId::ROOT).name = self.read_frame(&context[start..])?.name;
        Ok(())
    }

    /// Names may hold colons, so only a number after the last one is a location.
    fn read_frame(&mut self, frame: &[u8]) -> Result<Frame> {
        let (name, location) = match memchr::memrchr(b':', frame).map(|colon| frame.split_at(colon))
        {
            Some((name, [_, site @ ..])) if matches!(site, [b'0'..=b'9' | b'-', ..]) => {
                let Some((location, [])) = location(site) else {
                    return Err(syntax("a frame's 'LINE[.DISCRIMINATOR]'", site));
                };
                (name, location.checked()?)
            }
            _ => (frame, Location::default()),
        };
        Ok(Frame { name: self.worker.intern(Name::parse(name)), location })
    }

    fn read_metadata(&mut self, node: NodeId, line: &[u8], kind: &mut Kind) -> Result<()> {
        let value = |key: &[u8]| match decimal(line.strip_prefix(key)?.trim_ascii_start())? {
            (value, []) => Some(value),
            _ => None,
        };
        if let Some(checksum) = value(b"!CFGChecksum:") {
            self.draft.node(node).checksum = checksum;
            kind.probe_based |= checksum != 0;
        } else if let Some(bits) = value(b"!Attributes:").and_then(|bits| bits.try_into().ok()) {
            self.draft.node(node).attributes |= Attributes(bits);
            kind.pre_inlined |= Attributes(bits).contains(Attributes::SHOULD_BE_INLINED);
        } else if line != b"!Flat" {
            return Err(syntax("'!CFGChecksum: NUMBER', '!Attributes: NUMBER' or '!Flat'", line));
        }
        Ok(())
    }

    fn close_function(&mut self) {
        if !self.open.is_empty() {
            self.worker.add(&mut self.draft);
            self.open.clear();
        }
    }
}

/// A name may hold colons and spaces. It ends at the first colon that has a whole number after it.
#[inline]
fn for_each_target(mut text: &[u8], mut visit: impl FnMut(Name<'_>, u64)) -> Result<()> {
    while !text.is_empty() {
        text = text.trim_ascii_start();
        let split = |colon: usize| match decimal(&text[colon + 1..]) {
            Some((count, rest @ ([] | [b' ', ..]))) => Some(Some((&text[..colon], count, rest))),
            // A count that is too large, or has a tab after it, must not join two names.
            _ => starts_with_count(&text[colon + 1..]).then_some(None),
        };
        let found = memchr::memchr_iter(b':', text).find_map(split).flatten();
        let (name, count, rest) = found.ok_or_else(|| syntax("a target's 'NAME:COUNT'", text))?;
        visit(Name::parse(name), count);
        text = rest;
    }
    Ok(())
}

/// `TEXT:COUNT`, split at the last colon.
#[inline]
fn split_count(text: &[u8]) -> Option<(&[u8], u64)> {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (before, count) = text.split_at(text.len() - digits);
    Some((before.strip_suffix(b":")?, decimal(count)?.0))
}

#[inline]
fn location(text: &[u8]) -> Option<(Location, &[u8])> {
    let (line, rest) = decimal(text)?;
    let (discriminator, rest) = rest.strip_prefix(b".").map_or(Some((0, rest)), decimal)?;
    Some((Location::new(line.try_into().ok()?, discriminator.try_into().ok()?), rest))
}

fn unbracket(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"[")?.strip_suffix(b"]")
}

/// The error for `found`, which may be well formed apart from the size of a number.
#[cold]
fn syntax(expected: &'static str, found: &[u8]) -> Error {
    let mut words = found.split(|&byte| byte == b':' || byte.is_ascii_whitespace()).skip(1);
    let is_number = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
    match words.find(|word| is_number(word) && decimal(word).is_none()) {
        Some(number) => Error::NumberTooLarge(excerpt(number)),
        None => Error::Syntax { expected, found: excerpt(found) },
    }
}
