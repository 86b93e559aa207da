//! Reading the LISTs of a command.

use std::path::{Path, PathBuf};
use std::{mem, slice};

use anyhow::Result;
use symlist::{Batch, SymbolList, Union};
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

/// Lends the union of the LISTs at `paths` to `take`. Only a batch of them is open at a time,
/// and the last batch is not copied.
pub(crate) fn with_union(
    paths: &[PathBuf],
    binaries: &BinaryArgs,
    take: impl FnOnce(SymbolList<'_>) -> Result<()>,
) -> Result<()> {
    let (mut paths, mut earlier) = (paths.iter(), Union::default());
    loop {
        let files = timing::phase("open", || open_batch(&mut paths, binaries))?;
        let mut list = timing::phase("read and sort", || {
            let mut batch = Batch::default();
            files.iter().try_for_each(|file| file.add_to(&mut batch)).map(|()| batch.finish())
        })?;
        if paths.as_slice().is_empty() {
            timing::phase("unite", || list.unite(earlier.finish()));
            take(list)?;
            // The process is about to end, which unmaps them sooner.
            mem::forget(files);
            return Ok(());
        }
        timing::phase("unite", || earlier.add(&list));
    }
}

/// Opens the next few `paths`. Two are always worth it: a copy of the first would take as much
/// memory as the file.
fn open_batch(
    paths: &mut slice::Iter<'_, PathBuf>,
    binaries: &BinaryArgs,
) -> Result<Vec<ListFile>> {
    const MAX_FILES: usize = 64;
    const FULL_SIZE: usize = 128 << 20;

    let mut files = Vec::new();
    for path in paths.take(MAX_FILES) {
        files.push(ListFile::open(path, binaries)?);
        if files.len() > 1 && files.iter().map(ListFile::size).sum::<usize>() >= FULL_SIZE {
            break;
        }
    }
    Ok(files)
}

/// The GUIDs of `first` and of the LISTs at `paths`, of which one is open at a time.
pub(crate) fn guids_of(
    first: &SymbolList<'_>,
    paths: &[PathBuf],
    binaries: &BinaryArgs,
) -> Result<SymbolList<'static>> {
    let mut union = Union::of_guids();
    timing::phase("hash", || union.add(first));
    for path in paths {
        with_list(path, binaries, |list| {
            timing::phase("hash", || union.add(&list));
            Ok(())
        })?;
    }
    Ok(timing::phase("unite", || union.finish()))
}
