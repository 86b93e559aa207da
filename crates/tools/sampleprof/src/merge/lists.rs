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
        let contents = read_text(path, "a list of names")?;
        let list = SymbolList::from_text(&contents);
        union.add(&list.map_err(|error| error.in_input::<symlist::Error>(Source::name(path)))?);
    }
    Ok(union.finish())
}

/// The new name for each old one's GUID, so that MD5 names are found too. The first entry wins.
pub(super) fn read_renamings(path: &Path) -> anyhow::Result<FxHashMap<Guid, Box<[u8]>>> {
    let mut renamings = FxHashMap::default();
    for (number, line) in text::lines(&read_text(path, "a remapping file")?) {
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

fn read_text(path: &Path, expected: &str) -> anyhow::Result<Contents> {
    use FileKind::{BinarySampleProfile, Elf, TextSampleProfile, Utf16Text};
    let contents = Source::open(path).and_then(|source| match source.kind() {
        kind @ (Utf16Text | Elf | BinarySampleProfile | TextSampleProfile) => {
            Err(wrong_kind(kind, expected))
        }
        _ => source.into_contents(),
    });
    contents.with_context(|| Source::name(path))
}
