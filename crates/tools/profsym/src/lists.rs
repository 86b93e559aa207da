//! Reading the LISTs of a command.

use std::path::{Path, PathBuf};

use anyhow::Result;
use symlist::{SymbolList, Union};
use symlist_input::{BinaryArgs, ListFile};

/// Lends the LIST at `path` to `take`.
pub(crate) fn with_list<T>(
    path: &Path,
    binaries: &BinaryArgs,
    take: impl FnOnce(SymbolList<'_>) -> Result<T>,
) -> Result<T> {
    let file = timing::phase("open", || ListFile::open(path, binaries))?;
    take(timing::phase("read and sort", || file.list())?)
}

/// Lends the union of the LISTs at `paths` to `take`. A single list is not copied.
pub(crate) fn with_union(
    paths: &[PathBuf],
    binaries: &BinaryArgs,
    take: impl FnOnce(SymbolList<'_>) -> Result<()>,
) -> Result<()> {
    match paths {
        [path] => with_list(path, binaries, take),
        _ => take(add_up(Union::default(), paths, binaries)?),
    }
}

/// Adds the LISTs at `paths` to `union`, with one of them open at a time.
pub(crate) fn add_up(
    mut union: Union,
    paths: &[PathBuf],
    binaries: &BinaryArgs,
) -> Result<SymbolList<'static>> {
    for path in paths {
        with_list(path, binaries, |list| {
            timing::phase("unite", || union.add(&list));
            Ok(())
        })?;
    }
    Ok(timing::phase("unite", || union.finish()))
}
