//! The text files that options name: lists of functions, and renamings.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, bail};
use bstr::ByteSlice;
use profile_core::{FileKind, Guid, text};
use rustc_hash::FxHashMap;
use sample_profile::Name;
use symlist::{SymbolList, Union};
use tool_cli::{Contents, Source, wrong_kind};

/// The paths that name a file. As for LLVM, `--option=$UNSET` names none.
pub(super) fn given<'a>(
    paths: impl IntoIterator<Item = &'a OsString>,
) -> impl Iterator<Item = &'a Path> {
    paths.into_iter().filter(|path| !path.is_empty()).map(Path::new)
}

/// The union of the lists at `paths`.
pub(super) fn read_symbols(paths: &[OsString]) -> anyhow::Result<SymbolList<'static>> {
    let mut union = Union::default();
    for path in given(paths) {
        let source = open_list(path).with_context(|| Source::name(path))?;
        union.read_text(source).map_err(|error| error.in_input(Source::name(path)))?;
    }
    Ok(union.finish())
}

fn open_list(path: &Path) -> anyhow::Result<Source> {
    let source = Source::open(path)?;
    match source.kind() {
        FileKind::Unknown => symlist::check_text(source.head())?,
        kind @ (FileKind::Elf | FileKind::BinarySampleProfile | FileKind::TextSampleProfile) => {
            bail!("this is {kind}, not a list of names; profsym list makes one of it")
        }
        other => bail!(wrong_kind(other, "a list of names")),
    }
    Ok(source)
}

/// The new name for each old one's GUID, so that MD5 names are found too. The first entry wins.
pub(super) fn read_renamings(path: &Path) -> anyhow::Result<FxHashMap<Guid, Box<[u8]>>> {
    let mut renamings = FxHashMap::default();
    for (number, line) in text::lines(&read_remapping_file(path)?) {
        let fields: Vec<_> = line.fields_with(|c| c == ' ' || c == '\t').collect();
        match fields[..] {
            _ if line.contains(&b'\r') => bail!(
                "{}:{number}: a carriage return inside a line; end lines with LF or CRLF",
                Source::name(path)
            ),
            [[b'#', ..], ..] => {}
            [old, new] if !line.contains(&0) => {
                renamings.entry(Name::parse(old).guid()).or_insert_with(|| new.into());
            }
            _ => bail!(
                "{}:{number}: expected 'OLD NEW', found '{}'",
                Source::name(path),
                text::excerpt(line)
            ),
        }
    }
    Ok(renamings)
}

fn read_remapping_file(path: &Path) -> anyhow::Result<Contents> {
    use FileKind::{BinarySampleProfile, Elf, TextSampleProfile, Utf16Text};
    let contents = Source::open(path).and_then(|source| match source.kind() {
        kind @ (Utf16Text | Elf | BinarySampleProfile | TextSampleProfile) => {
            Err(wrong_kind(kind, "a remapping file"))
        }
        _ => source.into_contents(),
    });
    contents.with_context(|| Source::name(path))
}
