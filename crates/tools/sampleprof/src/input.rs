//! One profile that is looked at, not merged.

use std::path::Path;

use anyhow::Context;
use profile_core::{FileKind, Located};
use sample_profile::{Container, Error, Profile, ReadOptions, Summary};
use tool_cli::{Contents, Source};

use crate::args::CommonArgs;

/// An open profile.
pub(crate) struct Input {
    pub(crate) name: String,
    bytes: Bytes,
}

enum Bytes {
    /// Text is streamed.
    Text(Source),
    Binary(Contents),
}

/// A profile, with the summary that its file carries.
pub(crate) struct Loaded {
    pub(crate) profile: Profile,
    pub(crate) stored_summary: Option<Summary>,
}

impl Input {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Input> {
        let (name, source) = (Source::name(path), sample_cli::open(path)?);
        let bytes = match source.kind() {
            FileKind::BinarySampleProfile => {
                Bytes::Binary(source.into_contents().context(name.clone())?)
            }
            _ => Bytes::Text(source),
        };
        Ok(Input { name, bytes })
    }

    /// Has `read` look into an extensible binary file. `None` for any other format.
    pub(crate) fn with_container<T>(
        &self,
        read: impl FnOnce(Container<'_>) -> Result<T, Located<Error>>,
    ) -> anyhow::Result<Option<T>> {
        let Bytes::Binary(bytes) = &self.bytes else { return Ok(None) };
        let result = Container::new(bytes).and_then(|container| container.map(read).transpose());
        Ok(result.map_err(|error| error.in_input::<Error>(&self.name))?)
    }

    /// Reads all records, and the symbol list if it is wanted.
    pub(crate) fn load(self, args: &CommonArgs, with_symbols: bool) -> anyhow::Result<Loaded> {
        let symbol_limit = if with_symbols { usize::MAX } else { 0 };
        let options = ReadOptions { symbol_limit, ..args.read_options() };
        let (mut profile, stored_summary) = match self.bytes {
            Bytes::Text(source) => (sample_cli::read(source, &self.name, &options)?, None),
            Bytes::Binary(bytes) => {
                let profile = sample_cli::read(&bytes[..], &self.name, &options)?;
                let summary = sample_profile::stored_summary(&bytes);
                (profile, summary.map_err(|error| error.in_input::<Error>(&self.name))?)
            }
        };
        profile.summary_by_context = !args.profile_summary_contextless;
        sample_cli::warn_of_losses(&profile);
        Ok(Loaded { profile, stored_summary })
    }
}

impl Loaded {
    /// The summary that a compiler would go by.
    pub(crate) fn summary(&self) -> Summary {
        self.stored_summary.clone().unwrap_or_else(|| self.profile.summary())
    }
}
