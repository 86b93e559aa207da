//! Names as the output spells them.

use std::borrow::Cow;

use probe_decode::{Descriptors, Probes};
use profile_core::Guid;
use profile_core::text::{Printable, needs_escaping, push_escaped};
use rayon::prelude::*;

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
            let text = str::from_utf8(&name).ok().filter(|_| !needs_escaping(&name));
            let text = text.map_or_else(|| Printable(&name).to_string(), str::to_owned);
            return Cow::Owned(serde_json::Value::String(text).to_string().into_bytes());
        }
        if !needs_escaping(&name) {
            return name;
        }
        let mut escaped = Vec::new();
        push_escaped(&mut escaped, &name);
        Cow::Owned(escaped)
    }
}

/// The source function of every node.
pub(crate) struct Sources<'a> {
    descriptors: &'a Descriptors<'a>,
    /// For each of [`Probes::nodes`], the place of its descriptor.
    places: Vec<Option<u32>>,
    /// For each descriptor, whether a node has it.
    is_mentioned: Vec<bool>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(probes: &Probes, descriptors: &'a Descriptors<'a>) -> Self {
        let nodes = probes.nodes().par_iter().with_min_len(1 << 12);
        let mut places = profile_core::large_vec(nodes.len());
        places.par_extend(nodes.map(|node| descriptors.place_of(node.guid())));
        let mut is_mentioned = vec![false; descriptors.iter().len()];
        places.iter().flatten().for_each(|&place| is_mentioned[place as usize] = true);
        Sources { descriptors, places, is_mentioned }
    }

    /// Whether `guid` has a descriptor, and some node is a copy of that function.
    pub(crate) fn mention(&self, guid: Guid) -> bool {
        self.descriptors.place_of(guid).is_some_and(|place| self.is_mentioned[place as usize])
    }

    /// Spells each name once.
    pub(crate) fn spell(self, spelling: Spelling) -> Names<'a> {
        let mut spelled = profile_core::large_vec(self.is_mentioned.len());
        spelled.extend(self.descriptors.iter().map(|descriptor| Cow::Borrowed(descriptor.name)));
        spelled.par_iter_mut().zip(self.is_mentioned).for_each(|(name, is_mentioned)| {
            if let (&mut Cow::Borrowed(plain), true) = (&mut *name, is_mentioned) {
                *name = spelling.apply(plain);
            }
        });
        Names { places: self.places, spelled }
    }
}

/// The names of the source functions, as the output spells them.
pub(crate) struct Names<'a> {
    places: Vec<Option<u32>>,
    spelled: Vec<Cow<'a, [u8]>>,
}

impl Names<'_> {
    /// The name of one of [`Probes::nodes`], if that has a descriptor.
    #[inline]
    pub(crate) fn of(&self, node: usize) -> Option<&[u8]> {
        self.places[node].map(|place| &*self.spelled[place as usize])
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
