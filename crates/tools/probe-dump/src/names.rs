//! Names as the output spells them.

use std::borrow::Cow;

use probe_decode::Descriptors;
use profile_core::Guid;
use profile_core::text::{needs_escaping, push_escaped};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::args::Format;

/// How names are written.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    pub(crate) format: Format,
    pub(crate) demangle: bool,
}

impl Spelling {
    /// `name`, ready to be copied into the output; for JSON, with its quotes.
    pub(crate) fn apply(self, name: &[u8]) -> Cow<'_, [u8]> {
        let demangled = self.demangle.then(|| tool_cli::demangle(name)).flatten();
        let name = demangled.map_or(Cow::Borrowed(name), |name| Cow::Owned(name.into_bytes()));
        if self.format == Format::Json {
            let text = profile_core::text::Printable(&name).to_string();
            return Cow::Owned(serde_json::Value::String(text).to_string().into_bytes());
        }
        if !needs_escaping(&name) {
            return name;
        }
        let mut escaped = Vec::new();
        push_escaped(&mut escaped, &name);
        Cow::Owned(escaped)
    }

    /// What stands for the name of a function that has no descriptor.
    fn nameless(self, guid: Guid) -> Cow<'static, [u8]> {
        match self.format {
            Format::Json => Cow::Borrowed(b"null"),
            Format::Tsv | Format::Llvm => Cow::Owned(guid.to_string().into_bytes()),
        }
    }
}

/// The names of the source functions, each spelled once.
pub(crate) struct Names<'a>(FxHashMap<Guid, Cow<'a, [u8]>>);

impl<'a> Names<'a> {
    pub(crate) fn new(
        guids: &FxHashSet<Guid>,
        descriptors: &Descriptors<'a>,
        spelling: Spelling,
    ) -> Self {
        let spelled = guids.par_iter().map(|&guid| match descriptors.get(guid) {
            Some(descriptor) => (guid, spelling.apply(descriptor.name)),
            None => (guid, spelling.nameless(guid)),
        });
        Names(spelled.collect())
    }

    /// The name of one of the functions.
    #[inline]
    pub(crate) fn of(&self, guid: Guid) -> &[u8] {
        &self.0[&guid]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(format: Format, name: &[u8]) -> String {
        String::from_utf8(Spelling { format, demangle: true }.apply(name).into_owned()).unwrap()
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(spelled(Format::Tsv, b"f"), "f");
        assert_eq!(spelled(Format::Tsv, b"_Z"), "_Z");
        assert_eq!(spelled(Format::Tsv, b"_ZN1a1fEi"), "a::f(int)");
        assert_eq!(spelled(Format::Tsv, b"_ZL2sti.__uniq.12"), "st(int) [clone .__uniq.12]");
        assert_eq!(spelled(Format::Tsv, b"_ZN3app4main17h0123456789abcdefE"), "app::main");
        assert_eq!(spelled(Format::Tsv, b"_RNvC3app4main"), "app::main");
    }

    #[test]
    fn a_name_stays_one_field() {
        assert_eq!(spelled(Format::Tsv, b"a\tb\n\x1b"), r"a\x09b\x0a\x1b");
        assert_eq!(spelled(Format::Json, b"a\"\n\xff"), r#""a\"\\x0a\\xff""#);
    }
}
