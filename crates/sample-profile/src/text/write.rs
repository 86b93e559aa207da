//! Writing text.

use std::io::{self, Write};

use bstr::ByteSlice;
use profile_core::digits::push_decimal;
use profile_core::text::{excerpt, push_spaces, strip_bom};
use profile_core::{Compression, FileKind};
use rayon::prelude::*;

use super::{is_damaged_count, starts_with_count};
use crate::{
    Excerpt, Function, Instance, Item, Location, Name, NameId, Names, Profile, Target, WriteError,
    by_frequency, write_each,
};

/// Writes `functions`. With `mark_flat`, those without inlinees say so.
pub(crate) fn write(
    out: &mut (impl Write + Send + ?Sized),
    profile: &Profile,
    functions: &[&Function],
    mark_flat: bool,
) -> io::Result<()> {
    let spelling = |name| profile.names().stored(name);
    write_each(out, functions, spelling, |excerpt, out| {
        let is_flat = !excerpt.function.has_inlinees();
        Printer { profile, out }.push_excerpt(excerpt);
        if mark_flat && is_flat {
            out.extend_from_slice(b" !Flat\n");
        }
    })
}

/// Fails for a name that would be read back as something else. `first` is the file's first record.
pub(crate) fn check_names(
    profile: &Profile,
    first: Option<&Function>,
    used: &[bool],
) -> Result<(), WriteError> {
    let names = profile.names();
    if let Some(first) = first.filter(|first| starts_another_format(profile, first)) {
        return Err(WriteError::NameInText(excerpt(&first.key_text(names))));
    }
    let is_odd = |text: &[u8]| {
        !matches!(text, [b'_' | b'a'..=b'z' | b'A'..=b'Z', ..])
            || text.iter().fold(false, |found, &byte| found | (byte <= b' ') | (byte == b':'))
    };
    let mut in_use =
        names.iter().zip(used).filter_map(|(name, &used)| name.text().filter(|_| used));
    if !in_use.any(is_odd) {
        return Ok(());
    }
    let key_role = if profile.kind.context_sensitive { Role::Frame } else { Role::Key };
    let first_misread = |function: &Function| {
        let keys = function.frames().map(|frame| frame.name);
        let inlinees = function.nodes()[1..].iter().map(|node| (node.name, Role::Inlinee));
        let targets = function.targets().iter().map(|target| (target.name, Role::Target));
        let mut uses = keys.map(|name| (name, key_role)).chain(inlinees).chain(targets);
        uses.find_map(|(name, role)| names.get(name).text().filter(|text| role.misreads(text)))
    };
    match profile.functions().par_iter().find_map_first(first_misread) {
        Some(name) => Err(WriteError::NameInText(excerpt(name))),
        None => Ok(()),
    }
}

/// Whether a file that starts with the header of `function` would not be taken for text.
fn starts_another_format(profile: &Profile, function: &Function) -> bool {
    let mut head = Vec::new();
    Printer { profile, out: &mut head }.push_header(function);
    head.truncate(FileKind::HEAD_LEN);
    Compression::of(&head).is_some()
        || !matches!(FileKind::of(&head), FileKind::TextSampleProfile | FileKind::Unknown)
}

/// Where a name stands. Text has no quoting, so each place rules out other names.
#[derive(Clone, Copy)]
enum Role {
    Key,
    Frame,
    Inlinee,
    Target,
}

impl Role {
    fn misreads(self, name: &[u8]) -> bool {
        let starts_with_space = name.first().is_some_and(u8::is_ascii_whitespace);
        memchr::memchr2(b'\n', b'\r', name).is_some()
            || match self {
                Role::Key => {
                    starts_with_space
                        || matches!(name, [b'#' | b'[', ..])
                        || strip_bom(name) != name
                }
                Role::Frame => {
                    name.contains_str(" @ ")
                        || matches!(name.rsplit_once_str(":"), Some((_, [b'0'..=b'9' | b'-', ..])))
                }
                Role::Inlinee => {
                    starts_with_space
                        || is_damaged_count(name)
                        || name.starts_with(b"vtables ")
                        || matches!(name, [b'[', .., b']'])
                }
                Role::Target => {
                    starts_with_space || name.split_str(":").skip(1).any(starts_with_count)
                }
            }
    }
}

impl Location {
    /// Appends `LINE` or `LINE.DISCRIMINATOR`.
    #[inline(always)]
    pub fn push_to(self, out: &mut Vec<u8>) {
        push_decimal(out, self.line.into());
        if self.discriminator != 0 {
            out.push(b'.');
            push_decimal(out, self.discriminator.into());
        }
    }
}

impl Function {
    /// Appends its name, after its callers if it has any: `main:3 @ f`.
    #[inline]
    pub fn push_key(&self, out: &mut Vec<u8>, push_name: impl Fn(&mut Vec<u8>, NameId)) {
        for frame in self.callers() {
            push_name(out, frame.name);
            out.push(b':');
            frame.location.push_to(out);
            out.extend_from_slice(b" @ ");
        }
        push_name(out, self.name());
    }

    /// Its name or context as text spells it, without brackets.
    pub fn key_text(&self, names: &Names) -> Vec<u8> {
        let mut key = Vec::new();
        self.push_key(&mut key, |out, name| names.get(name).push_to(out));
        key
    }
}

struct Printer<'a> {
    profile: &'a Profile,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn push_excerpt(&mut self, excerpt: Excerpt<'_>) {
        let function = excerpt.function;
        excerpt.list(|depth, item| match item {
            Item::Enter(_) if depth == 0 => self.push_header(function),
            Item::Enter(Instance { node, .. }) => {
                self.start_line(depth, node.location);
                self.push_counted(node.name, node.total);
                self.out.push(b'\n');
            }
            Item::Line(line, calls) => {
                self.start_line(depth + 1, line.location);
                push_decimal(self.out, line.count);
                by_frequency(calls, |call| {
                    self.out.push(b' ');
                    self.push_counted(call.name, call.count);
                });
                self.out.push(b'\n');
            }
            Item::Vtables(site) => self.push_vtables(depth + 1, site),
            Item::LinesEnd(_) => {}
            Item::Leave(instance) => self.push_metadata(instance),
        });
    }

    fn push_header(&mut self, function: &Function) {
        let is_context = self.profile.kind.context_sensitive;
        self.out.extend(is_context.then_some(b'['));
        function.push_key(self.out, |out, name| self.profile.names().get(name).push_to(out));
        self.out.extend(is_context.then_some(b']'));
        for count in [function.total(), function.head()] {
            self.out.push(b':');
            push_decimal(self.out, count);
        }
        self.out.push(b'\n');
    }

    fn push_vtables(&mut self, indent: usize, site: &[Target]) {
        self.start_line(indent, site[0].location);
        self.out.extend_from_slice(b"vtables ");
        for vtable in site {
            self.push_counted(vtable.name, vtable.count);
            self.out.push(b' ');
        }
        self.out.push(b'\n');
    }

    #[inline]
    fn push_metadata(&mut self, Instance { node, .. }: Instance<'_>) {
        let mut push = |key: &[u8], value: u64| {
            push_spaces(self.out, node.depth() + 1);
            self.out.extend_from_slice(key);
            push_decimal(self.out, value);
            self.out.push(b'\n');
        };
        if self.profile.kind.probe_based {
            push(b"!CFGChecksum: ", node.checksum);
        }
        if node.attributes.0 != 0 {
            push(b"!Attributes: ", node.attributes.0.into());
        }
    }

    #[inline]
    fn start_line(&mut self, indent: usize, location: Location) {
        push_spaces(self.out, indent);
        location.push_to(self.out);
        self.out.extend_from_slice(b": ");
    }

    #[inline]
    fn push_counted(&mut self, name: NameId, count: u64) {
        Name::push_to(self.profile.names().get(name), self.out);
        self.out.push(b':');
        push_decimal(self.out, count);
    }
}

#[cfg(test)]
mod tests {
    use crate::{Format, ReadOptions, WriteOptions, encode, read};

    /// Whether text can hold a profile whose hottest function is `name`.
    fn can_come_first(name: &[u8]) -> bool {
        let text = [b"f:1:0\n 1: ", name, b":9\n"].concat();
        let mut profile = read(&text[..], &ReadOptions::default()).unwrap().0;
        profile.flatten();
        encode(&profile, &WriteOptions { format: Format::Text, ..WriteOptions::default() }).is_ok()
    }

    #[test]
    fn text_never_starts_like_another_format() {
        let magics: [&[u8]; 6] = [
            b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67",
            b"\x1f\x8b\x08",
            b"BZh91AY&SY",
            b"PERFILE2",
            b"\xff\xfe",
            b"\xef\xbb\xbfg",
        ];
        for name in magics {
            assert!(!can_come_first(name), "{}", name.escape_ascii());
        }
        assert!(can_come_first(b"BZ2_compressBlock") && can_come_first(b"caf\xe9"));
    }
}
