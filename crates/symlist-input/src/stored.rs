//! The symbol list in a sample profile.

use std::borrow::Cow;

use anyhow::{Context, Result};
use sample_profile::Container;
use symlist::{Form, SymbolList};
use tool_cli::Contents;

/// A binary sample profile.
pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) contents: Contents,
}

impl Profile {
    pub(crate) fn list(&self) -> Result<SymbolList<'_>> {
        stored_list(&self.container()?, &self.name)?.ok_or_else(|| no_list(&self.name))
    }

    /// The payload of its symbol list, if that is in [`Form::Md5`].
    pub(crate) fn md5_section(&self) -> Result<Option<Cow<'_, [u8]>>> {
        let container = self.container()?;
        if container.symbol_list_form() != Some(Form::Md5) {
            return Ok(None);
        }
        let section = container.symbol_list();
        let section = section.map_err(|error| error.in_input::<sample_profile::Error>(&self.name));
        Ok(section?.map(|(payload, _)| payload))
    }

    fn container(&self) -> Result<Container<'_>> {
        Container::new(&self.contents)
            .map_err(|error| error.in_input::<sample_profile::Error>(&self.name))?
            .ok_or_else(|| no_list(&self.name))
    }
}

/// The symbol list of the profile called `name`, if it has one.
pub fn stored_list<'data>(
    profile: &Container<'data>,
    name: &str,
) -> Result<Option<SymbolList<'data>>> {
    let Some(form) = profile.symbol_list_form() else { return Ok(None) };
    let section =
        profile.symbol_list().map_err(|error| error.in_input::<sample_profile::Error>(name))?;
    let list = match section {
        None => Ok(SymbolList::default()),
        Some((Cow::Borrowed(payload), _)) => SymbolList::from_section(payload, form),
        Some((Cow::Owned(payload), _)) => {
            SymbolList::from_section(&payload, form).map(SymbolList::into_owned)
        }
    };
    list.map(Some).map_err(|error| error.error).with_context(|| name.to_owned())
}

pub(crate) fn no_list(name: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{name}: this profile has no symbol list; profsym list --profiled gives the functions that ran"
    )
}
