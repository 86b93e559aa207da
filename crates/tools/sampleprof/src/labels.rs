//! Names as people see them.

use std::borrow::Cow;
use std::io;

use profile_core::names::without_suffixes;
use profile_core::text::{needs_escaping, push_escaped};
use rayon::prelude::*;
use sample_profile::{Excerpt, Function, Name, NameId, Names};
use tool_cli::Writer;

/// Every name of a profile, spelled once and ready to be copied into the output.
pub(crate) struct Labels<'a>(Vec<Cow<'a, [u8]>>);

/// Where a label goes, which decides what must not be in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// A line of text: no control characters.
    Line,
    /// A frame of a folded stack: no semicolons either.
    Frame,
    /// A JSON string, with its quotes.
    Json,
}

impl<'a> Labels<'a> {
    pub(crate) fn new(names: &'a Names, demangle: bool, quoting: Quoting) -> Labels<'a> {
        let label = |id| quote(spell(names.get(NameId(id)), demangle), quoting);
        Labels((0..names.len() as u32).into_par_iter().with_min_len(256).map(label).collect())
    }

    #[inline]
    fn get(&self, name: NameId) -> &[u8] {
        &self.0[name.index()]
    }

    #[inline]
    pub(crate) fn push(&self, out: &mut Vec<u8>, name: NameId) {
        out.extend_from_slice(self.get(name));
    }

    /// Has `push` print each excerpt of `functions`, on all cores.
    pub(crate) fn write_each(
        &self,
        out: &mut Writer<'_>,
        functions: &[&Function],
        push: impl Fn(Excerpt<'_>, &mut Vec<u8>) + Sync,
    ) -> io::Result<()> {
        sample_profile::write_each(out, functions, |name| self.get(name), push)
    }

    /// Appends a record's name or context.
    pub(crate) fn push_key(&self, out: &mut Vec<u8>, function: &Function) {
        function.push_key(out, |out, name| self.push(out, name));
    }
}

fn spell(name: Name<'_>, demangle: bool) -> Cow<'_, [u8]> {
    match name {
        Name::Guid(_) => name.to_string().into_bytes().into(),
        Name::Text(text) => match demangle.then(|| source_name(text)).flatten() {
            Some(demangled) => demangled.into_bytes().into(),
            None => text.into(),
        },
    }
}

/// The 39 digits that make a static function's name unique are not in its source.
fn source_name(name: &[u8]) -> Option<String> {
    tool_cli::demangle(without_suffixes(name, &[".__uniq."]))
}

fn quote(mut label: Cow<'_, [u8]>, quoting: Quoting) -> Cow<'_, [u8]> {
    if quoting == Quoting::Json {
        return serde_json::Value::from(String::from_utf8_lossy(&label))
            .to_string()
            .into_bytes()
            .into();
    }
    if quoting == Quoting::Frame && label.contains(&b';') {
        label = label.iter().map(|&byte| if byte == b';' { b':' } else { byte }).collect();
    }
    if needs_escaping(&label) {
        let mut escaped = Vec::new();
        push_escaped(&mut escaped, &label);
        return escaped.into();
    }
    label
}
