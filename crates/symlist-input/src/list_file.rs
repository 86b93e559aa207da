//! One LIST.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result};
use profile_core::{FileKind, InputError, Located};
use sample_profile::Container;
use symlist::{Batch, Form, SymbolList};
use tool_cli::{Binary, Contents, Source, wrong_kind};

use crate::text::Text;
use crate::{BinaryArgs, binary};

/// An open LIST. Its names stay in the file, which is mapped where that is possible.
pub struct ListFile {
    name: String,
    contents: Kind,
}

enum Kind {
    Text(Text),
    Profile(Contents),
    Binary(Binary, BinaryArgs),
}

impl ListFile {
    /// Opens `path`, which may be `-`. `args` apply if it is an ELF file.
    pub fn open(path: &Path, args: &BinaryArgs) -> Result<ListFile> {
        let name = Source::name(path);
        let source = Source::open(path).with_context(|| name.clone())?;
        let contents = match source.kind() {
            FileKind::Elf => {
                let binary = Binary::from_source(source, path, args.debug_binary.as_deref())?;
                Ok(Kind::Binary(binary, args.clone()))
            }
            FileKind::BinarySampleProfile => source.into_contents().map(Kind::Profile),
            FileKind::TextSampleProfile | FileKind::Fdata | FileKind::BoltYaml => {
                return Err(no_list(&name));
            }
            FileKind::Unknown => Ok(Kind::Text(Text::open(source, &name)?)),
            other => Err(wrong_kind(other, "a symbol list")),
        };
        Ok(ListFile { contents: contents.with_context(|| name.clone())?, name })
    }

    /// The functions in it.
    pub fn list(&self) -> Result<SymbolList<'_>> {
        match &self.contents {
            Kind::Text(Text::Gathered(list)) => Ok(list.borrowed()),
            Kind::Text(Text::Whole(text)) => {
                Ok(SymbolList::from_text(text).map_err(|error| self.locate(error))?)
            }
            Kind::Profile(profile) => {
                let list =
                    self.container(profile)?.map(|container| stored_list(&container, &self.name));
                list.transpose()?.flatten().ok_or_else(|| no_list(&self.name))
            }
            Kind::Binary(binary, args) => binary::functions(binary, args),
        }
    }

    /// Adds the functions in it to `batch`.
    pub fn add_to<'a>(&'a self, batch: &mut Batch<'a>) -> Result<()> {
        match &self.contents {
            Kind::Text(Text::Whole(text)) => {
                batch.add_text(text).map_err(|error| self.locate(error))?;
            }
            _ => batch.add(self.list()?),
        }
        Ok(())
    }

    /// How many bytes it may keep in memory while it is open.
    pub fn size(&self) -> usize {
        match &self.contents {
            Kind::Text(Text::Gathered(list)) => list.names().map(<[u8]>::len).sum(),
            Kind::Text(Text::Whole(contents)) | Kind::Profile(contents) => contents.len(),
            Kind::Binary(binary, _) => binary.size(),
        }
    }

    /// The payload of its symbol list, if it is a profile that has one in [`Form::Md5`].
    pub fn md5_section(&self) -> Result<Option<Cow<'_, [u8]>>> {
        let Kind::Profile(profile) = &self.contents else { return Ok(None) };
        match self.container(profile)? {
            Some(container) if container.symbol_list_form() == Some(Form::Md5) => {
                let section = container.symbol_list().map_err(|error| self.locate(error))?;
                Ok(section.map(|(payload, _)| payload))
            }
            _ => Ok(None),
        }
    }

    fn container<'a>(&self, profile: &'a [u8]) -> Result<Option<Container<'a>>> {
        Ok(Container::new(profile).map_err(|error| self.locate(error))?)
    }

    fn locate<E>(&self, error: Located<E>) -> InputError<E> {
        error.in_input(&self.name)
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

fn no_list(name: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{name}: this profile has no symbol list; profsym list --profiled gives the functions that ran"
    )
}
