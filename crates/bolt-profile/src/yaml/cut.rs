//! Where a YAML profile may be cut into chunks: before any item of `functions`.
//!
//! This looks only at how lines start. Where it does not recognise the layout, as in a file in flow
//! style, it cuts nowhere, and the file is parsed as one chunk.

use bstr::ByteSlice;
use profile_core::stream::Cut;

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum BetweenFunctions {
    #[default]
    Head,
    List {
        indent: usize,
    },
    Tail,
}

impl Cut for BetweenFunctions {
    const MAX_LEN: usize = 1 << 30;

    fn last_boundary(&mut self, text: &[u8]) -> Option<usize> {
        let (start, indent) = match *self {
            BetweenFunctions::Head => first_item(text)?,
            BetweenFunctions::List { indent } => (0, indent),
            BetweenFunctions::Tail => return None,
        };
        let list = &text[start..];
        let end = end_of_list(list, indent);
        let lines = &list[..end.unwrap_or(list.len())];
        let mut line_starts = memchr::memrchr_iter(b'\n', lines).map(|newline| newline + 1);
        let boundary = line_starts.find(|&line| item_indent(&lines[line..]) == Some(indent))?;
        *self =
            if end.is_some() { BetweenFunctions::Tail } else { BetweenFunctions::List { indent } };
        Some(start + boundary)
    }
}

/// The start and indentation of the line after `functions:`, if a list starts there.
fn first_item(text: &[u8]) -> Option<(usize, usize)> {
    let mut end = 0;
    let mut lines = text.lines_with_terminator().map(|line| {
        end += line.len();
        (end - line.len(), line)
    });
    let is_blank = |line: &[u8]| matches!(line.trim_ascii_start(), [] | [b'#', ..]);
    let keys = [&b"functions:"[..], b"'functions':", b"\"functions\":"];
    lines.find(|(_, line)| keys.iter().any(|key| line.strip_prefix(*key).is_some_and(is_blank)))?;
    let (start, line) = lines.find(|(_, line)| !is_blank(line))?;
    Some((start, item_indent(line)?))
}

fn item_indent(line: &[u8]) -> Option<usize> {
    let indent = line.iter().position(|&byte| byte != b' ')?;
    matches!(line[indent..], [b'-', ..=b' ', ..]).then_some(indent)
}

/// The start of the first line that belongs to the document's map and not to the list.
fn end_of_list(list: &[u8], indent: usize) -> Option<usize> {
    const BLOCK: usize = 64;
    let is_unindented = |(&before, &byte): (&u8, &u8)| (before == b'\n') & (byte > b' ');
    let blocks = list.chunks(BLOCK).zip(list.get(1..)?.chunks(BLOCK)).enumerate();
    // This test has no early exit, so it compiles to vector instructions.
    let suspects = blocks
        .filter(|(_, (a, b))| a.iter().zip(*b).fold(false, |any, pair| any | is_unindented(pair)));
    let mut unindented = suspects.flat_map(|(block, (a, b))| {
        (block * BLOCK + 1..)
            .zip(a.iter().zip(b))
            .filter(|&(_, pair)| is_unindented(pair))
            .map(|(start, _)| start)
    });
    unindented.find(|&start| match list[start..] {
        [b'#', ..] => false,
        // A lone dash at the end of the text may yet become an item.
        [b'-'] | [b'-', ..=b' ', ..] => indent != 0,
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `text` has a `^` where the cut belongs.
    fn check(cut: &mut BetweenFunctions, text: &str) {
        assert_eq!(cut.last_boundary(text.replace('^', "").as_bytes()), text.find('^'), "{text}");
    }

    #[test]
    fn cuts_fall_before_functions_only() {
        let cut = &mut BetweenFunctions::default();
        check(cut, "notes:\n  - a: 1\n  - a: 2\nfunctions:\n  - name: f\n");
        check(cut, "functions: # hot\n\n  - name: f\n^  - name: g\n    blocks:\n    - bid: 0\n  -");
        check(cut, "  - name: g\n# a comment\n^  - name: h\nnotes:\n  - a: 1\n");
        check(cut, "  - name: h\nnotes:\n  - a: 1\n  - a: 2\n");
    }

    #[test]
    fn a_list_may_be_unindented() {
        check(&mut BetweenFunctions::default(), "functions:\n- fid: 1\n^- fid: 2\nheader:\n- 3\n");
    }
}
