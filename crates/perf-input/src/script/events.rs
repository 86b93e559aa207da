//! The `PERF_RECORD_` lines of a script.

use bstr::ByteSlice;
use memchr::{memchr, memmem, memrchr};
use profile_core::digits;

use crate::event::{BuildId, Event, Mapping, Pid};
use crate::recording::Placed;

pub(super) const MARK: &[u8] = b"PERF_RECORD_";

/// The events of `text`. Each one's place leaves out its newline, so that the line still counts.
pub(crate) fn events(text: &[u8]) -> Vec<Placed<'_>> {
    let (mut events, mut end) = (Vec::new(), 0);
    for mark in memmem::find_iter(text, MARK) {
        if mark < end {
            continue;
        }
        let start = memrchr(b'\n', &text[..mark]).map_or(0, |newline| newline + 1);
        end = memchr(b'\n', &text[mark..]).map_or(text.len(), |len| mark + len);
        if let Some(Some(event)) = parse(text[mark + MARK.len()..end].trim_ascii_end()) {
            events.push((start..end, event));
        }
    }
    events
}

/// Whether an event's line has columns before the event.
pub(crate) fn has_pid_column(line: &[u8]) -> bool {
    !line.trim_ascii_start().starts_with(MARK)
}

/// Parses what follows [`MARK`]: `None` if it is malformed, `Some(None)` if it is of no interest.
pub(super) fn parse(text: &[u8]) -> Option<Option<Event<'_>>> {
    if let Some(rest) = text.strip_prefix(b"MMAP2 ").or_else(|| text.strip_prefix(b"MMAP ")) {
        let (mapping, is_executable) = mapping(rest)?;
        Some(is_executable.then_some(Event::Map(mapping)))
    } else if let Some(rest) = text.strip_prefix(b"FORK(") {
        let (child, rest) = pid(rest)?;
        let (parent, _) = pid(rest.split_once_str("):(")?.1)?;
        Some((child != parent).then_some(Event::Fork { child, parent }))
    } else if let Some(rest) = text.strip_prefix(b"COMM exec:") {
        Some(Some(Event::Exec(pid(rest.rsplit_once_str(":")?.1)?.0)))
    } else if let Some(rest) = text.strip_prefix(b"LOST lost ") {
        Some(Some(Event::Lost(digits::decimal(rest)?.0)))
    } else {
        (!text.starts_with(b"MMAP")).then_some(None)
    }
}

/// `PID/TID: [START(LEN) @ OFFSET <BUILD ID> or DEVICE AND INODE]: PROTECTION PATH`
fn mapping(text: &[u8]) -> Option<(Mapping<'_>, bool)> {
    let (pid, rest) = pid(text.trim_ascii_start())?;
    let (start, rest) = hex(rest.split_once_str("[")?.1)?;
    let (len, rest) = hex(rest.strip_prefix(b"(")?)?;
    let (file_offset, rest) = hex(rest.strip_prefix(b") @ ")?)?;
    let (file, rest) = rest.split_once_str("]:")?;
    let (protection, path) = rest.trim_ascii_start().split_once_str(" ").unwrap_or((rest, b""));
    let build_id = match file.trim_ascii().strip_prefix(b"<") {
        Some(id) => BuildId::new(&hex_bytes(id.strip_suffix(b">")?)?),
        None => None,
    };
    let mapping = Mapping { pid, start, len, file_offset, build_id, path: path.trim_ascii_start() };
    Some((mapping, protection.contains(&b'x')))
}

pub(super) fn pid(text: &[u8]) -> Option<(Pid, &[u8])> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let (value, rest) = digits::decimal(text)?;
    Some((Pid(sign * i32::try_from(value).ok()?), rest))
}

fn hex(text: &[u8]) -> Option<(u64, &[u8])> {
    digits::hex(text.strip_prefix(b"0x").unwrap_or(text))
}

fn hex_bytes(text: &[u8]) -> Option<Vec<u8>> {
    let byte = |pair| digits::hex(pair).filter(|(_, rest)| rest.is_empty());
    text.chunks(2).map(|pair| Some(byte(pair)?.0 as u8)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_found_among_samples() {
        let text = b"  400 0x1/0x2\n\
            app 7 PERF_RECORD_MMAP2 7/8: [0x1000(0x2000) @ 0 <0aff>]: r-xp /my dir/app \r\n\
            PERF_RECORD_MMAP2 7/8: [0x5000(0x2000) @ 0x1000 08:04 12 34]: r--p /app\n\
            PERF_RECORD_FORK(7:9):(7:7)\nPERF_RECORD_FORK(10:10):(7:7)\n\
            PERF_RECORD_COMM exec: a:b:10/10\nPERF_RECORD_EXIT(7:7):(1:1)\nPERF_RECORD_LOST lost 3";
        let mapping = Mapping {
            pid: Pid(7),
            start: 0x1000,
            len: 0x2000,
            file_offset: 0,
            build_id: BuildId::new(&[0x0a, 0xff]),
            path: b"/my dir/app",
        };
        let fork = Event::Fork { child: Pid(10), parent: Pid(7) };
        let found: Vec<_> = events(text).into_iter().map(|(_, event)| event).collect();
        assert_eq!(found, [Event::Map(mapping), fork, Event::Exec(Pid(10)), Event::Lost(3)]);
    }
}
