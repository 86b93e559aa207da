//! The argument of `--function` and `--no-function`.

use profile_core::Guid;
use regex::bytes::{Regex, RegexBuilder};
use sample_profile::{Function, Name, Names};

/// A regular expression that picks top-level records.
#[derive(Clone)]
pub(super) struct Pattern {
    regex: Regex,
    /// What it is if it is a plain name, which is all that can match an MD5 name.
    guid: Option<Guid>,
}

impl Pattern {
    pub(super) fn new(text: &str) -> Result<Pattern, String> {
        let regex = RegexBuilder::new(text).unicode(false).build();
        // The last line of the error says what is wrong; the others draw the place.
        let last_line = |error: regex::Error| {
            error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
        };
        let name = text.trim_start_matches('^').trim_end_matches('$').replace(r"\.", ".");
        let guid = (!name.contains(['|', '*', '+', '?', '{', '[', '(', '\\']))
            .then(|| Guid::of(name.as_bytes()));
        Ok(Pattern { regex: regex.map_err(last_line)?, guid })
    }

    /// As for LLVM, an empty one is as good as none: `--no-function=$UNSET` drops nothing.
    pub(super) fn is_given(&self) -> bool {
        !self.regex.as_str().is_empty()
    }

    /// Whether it can tell one MD5 name from another only by its digits.
    pub(super) fn needs_strings(&self) -> bool {
        self.guid.is_none()
    }

    pub(super) fn matches(&self, function: &Function, names: &Names) -> bool {
        let has_guid = |guid| function.frames().any(|at| names.get(at.name) == Name::Guid(guid));
        self.regex.is_match(&function.key_text(names)) || self.guid.is_some_and(has_guid)
    }
}
