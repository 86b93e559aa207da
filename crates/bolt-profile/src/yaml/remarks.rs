//! What is odd about a file that could be read.

use std::collections::BTreeMap;

use profile_core::text;

/// What was odd about one file.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    /// The keys that were passed over, each with its first line.
    pub unknown_keys: BTreeMap<Vec<u8>, u64>,
    /// Whether it lacks the closing `...`. A file that was cut between two lines shows no other sign.
    pub may_be_cut: bool,
}

/// The [`Remarks`] of any number of files, said once. Lists name the first few.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// Keys were passed over.
    #[error("dropped unknown keys: {0}")]
    UnknownKeys(String),
    /// Files lack the closing `...`.
    #[error("{0}: there is no closing '...', so the profile may be cut short")]
    MayBeCut(String),
}

impl Remarks {
    /// The warnings for `files`, each given with its name.
    pub fn warnings<'a>(
        files: impl IntoIterator<Item = (String, &'a Remarks)>,
    ) -> impl Iterator<Item = Warning> {
        let (mut keys, mut cut) = (BTreeMap::new(), Vec::new());
        for (name, remarks) in files {
            for (key, line) in &remarks.unknown_keys {
                keys.entry(key)
                    .or_insert_with(|| format!("'{}' ({name}:{line})", text::excerpt(key)));
            }
            cut.extend(remarks.may_be_cut.then_some(name));
        }
        let keys = (!keys.is_empty()).then(|| Warning::UnknownKeys(text::first_few(keys.values())));
        keys.into_iter().chain((!cut.is_empty()).then(|| Warning::MayBeCut(text::first_few(cut))))
    }
}
