//! `profsym attach` and `profsym strip`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use profile_core::text::counted;
use sample_profile::{Container, Profile, ReadOptions, WriteOptions};
use symlist::{Form, SymbolList};
use symlist_input::{Lists, stored_list};
use timing::phase;
use tool_cli::{Contents, Output, Source, warn};

use crate::args::{Attach, Rewrite};

pub(crate) fn attach(args: &Attach) -> Result<()> {
    let (input, output) = prepare(&args.rewrite, &args.lists)?;
    let container = input.container()?;
    let (mut old, mut as_guids) = (SymbolList::default(), args.md5);
    if let Some(container) = container.as_ref().filter(|_| !args.replace) {
        old = phase("read", || stored_list(container, &input.name))?.unwrap_or_default();
        as_guids |= !old.is_empty() && container.symbol_list_form() == Some(Form::Md5);
    }

    let mut lists;
    let mut list = if as_guids {
        phase("hash", || Lists::guids(&args.lists, &args.binaries, &output))?
    } else {
        lists = phase("read", || Lists::read(&args.lists, &args.binaries, &output))?;
        phase("sort", || lists.take())?
    };
    phase("sort", || list.unite(old));
    // The other form would hold them, but no released compiler reads it: it must be asked for.
    ensure!(
        as_guids || list.unnamed().is_empty(),
        "the list has {} with no name, such as {}; name them with profsym resolve, or give --md5",
        counted(list.unnamed().len() as u64, "GUID"),
        list.unnamed()[0]
    );

    match container {
        Some(container) => phase("write", || {
            output.write(|out| container.write_with_symbols(out, &list, as_guids))
        }),
        None => convert(&input, list, as_guids, output),
    }
}

/// Writes a profile of another format as extensible binary, with `list`.
fn convert(input: &Input, list: SymbolList<'_>, as_guids: bool, output: Output) -> Result<()> {
    let mut profile = input.read()?;
    if sample_profile::is_gcov(&input.contents) {
        warn(format_args!(
            "{}: GCC's format holds no symbol list, so the result is in LLVM's, which GCC cannot read",
            input.name
        ));
    }
    profile.symbols = list.into_owned();
    let options = WriteOptions { md5_symbols: as_guids, ..WriteOptions::default() };
    sample_cli::write(&profile, &options, output)
}

pub(crate) fn strip(args: &Rewrite) -> Result<()> {
    let (input, output) = prepare(args, &[])?;
    let container = input.container()?;
    if container.is_none() {
        // No other format holds a list, but a damaged file must not pass for a stripped profile.
        input.read()?;
    }
    phase("write", || {
        output.write(|out| match container {
            Some(container) => container.write_with_symbols(out, &SymbolList::default(), false),
            None => out.write_all(&input.contents),
        })
    })
}

fn prepare(args: &Rewrite, lists: &[PathBuf]) -> Result<(Input, Output)> {
    Source::check_stdin_once(lists.iter().chain([&args.profile]))?;
    let output = args.output.open()?;
    output.refuse_terminal("or a pipe")?;
    let name = Source::name(&args.profile);
    let contents =
        sample_cli::open(&args.profile)?.into_contents().with_context(|| name.clone())?;
    Ok((Input { name, contents }, output))
}

/// The profile that is rewritten.
struct Input {
    name: String,
    contents: Contents,
}

impl Input {
    /// `None` unless it is extensible binary.
    fn container(&self) -> Result<Option<Container<'_>>> {
        let container = Container::new(&self.contents)
            .map_err(|error| error.in_input::<sample_profile::Error>(&self.name))?;
        if let Some(trailer) = container.as_ref().and_then(Container::trailer) {
            warn(format_args!("{}: dropped {trailer}", self.name));
        }
        Ok(container)
    }

    fn read(&self) -> Result<Profile> {
        phase("read profile", || {
            sample_cli::read(&self.contents[..], &self.name, &ReadOptions::default())
        })
    }
}
