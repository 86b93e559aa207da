//! The LISTs of a command.

use std::path::{Path, PathBuf};
use std::{fs, mem};

use anyhow::{Context, Result};
use profile_core::{FileKind, InputId, Inputs};
use rayon::prelude::*;
use symlist::{Batch, Md5Table, SymbolList, Union};
use tool_cli::{Binary, Contents, InputArgs, InputList, Output, wrong_kind};

use crate::stored::{Profile, no_list};
use crate::{ElfArgs, binary};

/// Up to so many files, of so many bytes in all, text is read where it lies. See [`Batch`].
const BATCH_FILES: usize = 16;
const BATCH_BYTES: u64 = 64 << 20;

/// The union of some LISTs.
#[derive(Default)]
pub struct Lists {
    union: Union,
    /// Each with its name. `None` if text goes to `union`.
    texts: Option<Vec<(String, Contents)>>,
    /// The last profile is left where it lies, so that one alone is never copied.
    profile: Option<Profile>,
}

impl Lists {
    /// Reads the LISTs at `paths`. `binaries` apply to ELF files. A directory stands for its files,
    /// and must not hold `output`.
    pub fn read(paths: &[PathBuf], binaries: &ElfArgs, output: &Output) -> Result<Lists> {
        if paths.is_empty() {
            return Ok(Lists::default());
        }
        let inputs = open_all(paths, output)?;
        let size =
            |input| fs::metadata(inputs.path(InputId(input))).map_or(u64::MAX, |file| file.len());
        let is_batch = inputs.count() <= BATCH_FILES
            && (0..inputs.count()).map(size).fold(0, u64::saturating_add) <= BATCH_BYTES;
        Lists { texts: is_batch.then(Vec::new), ..Lists::default() }.add_all(&inputs, binaries)
    }

    /// Like [`Lists::read`], but keeps only the GUIDs, which take far less memory.
    pub fn guids(
        paths: &[PathBuf],
        binaries: &ElfArgs,
        output: &Output,
    ) -> Result<SymbolList<'static>> {
        let mut lists = Lists::of_guids();
        if !paths.is_empty() {
            lists = lists.add_all(&open_all(paths, output)?, binaries)?;
        }
        lists.add_profile()?;
        Ok(lists.union.finish())
    }

    /// Gives away their functions. Call it once.
    pub fn take(&mut self) -> Result<SymbolList<'_>> {
        let mut batch = Batch::default();
        for (name, contents) in self.texts.iter().flatten() {
            batch.add_text(contents).map_err(|error| error.in_input::<symlist::Error>(name))?;
        }
        let mut list = batch.finish();
        list.unite(self.profile.as_ref().map(Profile::list).transpose()?.unwrap_or_default());
        list.unite(mem::take(&mut self.union).finish());
        Ok(list)
    }

    /// Whether the LIST at `path` has all of `wanted`. An MD5 section is searched in place.
    pub fn contains(path: &Path, binaries: &ElfArgs, mut wanted: SymbolList<'_>) -> Result<bool> {
        let lists =
            Lists::of_guids().add_all(&open_all(&[path.into()], &Output::stdout())?, binaries)?;
        wanted.subtract(&lists.union.finish());
        if let Some(profile) = &lists.profile {
            if let Some(payload) = profile.md5_section()? {
                let table = Md5Table::new(&payload)?;
                return Ok(wanted.to_guids().par_iter().all(|&guid| table.contains(guid)));
            }
            wanted.subtract(&profile.list()?);
        }
        Ok(wanted.is_empty())
    }

    fn of_guids() -> Lists {
        Lists { union: Union::of_guids(), ..Lists::default() }
    }

    fn add_all(mut self, inputs: &InputList, binaries: &ElfArgs) -> Result<Lists> {
        (0..inputs.count()).try_for_each(|input| self.add(inputs, InputId(input), binaries))?;
        Ok(self)
    }

    fn add(&mut self, inputs: &InputList, input: InputId, binaries: &ElfArgs) -> Result<()> {
        let name = inputs.name(input);
        let Some(source) = inputs.open(input).with_context(|| name.clone())? else { return Ok(()) };
        match source.kind() {
            FileKind::Unknown => {
                symlist::check_text(source.head()).with_context(|| name.clone())?;
                match &mut self.texts {
                    Some(texts) if !source.is_stream() => {
                        texts.push((name.clone(), source.into_contents().context(name)?));
                    }
                    _ => self.union.read_text(source).map_err(|error| error.in_input(name))?,
                }
            }
            FileKind::Elf => {
                let debug_file = binaries.binary.debug_binary.as_deref();
                let binary = Binary::from_source(source, inputs.path(input), debug_file)?;
                self.union.absorb(binary::functions(&binary, binaries)?);
            }
            FileKind::BinarySampleProfile => {
                self.add_profile()?;
                let contents = source.into_contents().with_context(|| name.clone())?;
                self.profile = Some(Profile { name, contents });
            }
            FileKind::TextSampleProfile | FileKind::Fdata | FileKind::BoltYaml => {
                return Err(no_list(&name));
            }
            other => return Err(wrong_kind(other, "a symbol list")).context(name),
        }
        Ok(())
    }

    fn add_profile(&mut self) -> Result<()> {
        if let Some(profile) = self.profile.take() {
            self.union.add(&profile.list()?);
        }
        Ok(())
    }
}

/// The files at `paths`, with directories walked.
pub(crate) fn open_all(paths: &[PathBuf], output: &Output) -> Result<InputList> {
    let inputs =
        InputList::new(InputArgs { inputs: paths.into(), ..InputArgs::default() }, output)?;
    inputs.check_has_files()?;
    Ok(inputs)
}
