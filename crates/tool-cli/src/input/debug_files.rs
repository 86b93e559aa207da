//! The files, other than its debug file, that hold a binary's DWARF.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use symbolize::{File, Files};

use super::binary::{Binary, ElfFile, path_by_build_id};
use crate::display_path;

/// The option that goes with [`DebugFiles`].
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct DwarfArgs {
    /// Take split DWARF from FILE [default: BINARY.dwp, else the .dwo files]
    #[arg(long, value_name = "FILE")]
    pub dwp: Option<PathBuf>,
}

/// Finds split DWARF, and what `dwz` moved out, for a [`symbolize::Symbolizer`].
pub struct DebugFiles<'binary> {
    binary: &'binary Binary,
    package: Option<ElfFile>,
    supplement: Option<ElfFile>,
}

impl<'binary> DebugFiles<'binary> {
    /// Without `package`, split units are looked for in `BINARY.dwp`, then in their `.dwo` files.
    pub fn new(binary: &'binary Binary, package: Option<&Path>) -> Result<Self> {
        let found = binary.files().flat_map(|file| [file.path.clone(), file.real_path()]).map(
            |mut path| {
                path.as_mut_os_string().push(".dwp");
                path
            },
        );
        let package = package.map(Path::to_owned).or_else(|| first_file(found));
        Ok(DebugFiles {
            binary,
            package: package.as_deref().map(ElfFile::open).transpose()?,
            supplement: find_supplement(binary)?,
        })
    }
}

fn find_supplement(binary: &Binary) -> Result<Option<ElfFile>> {
    for file in binary.files() {
        let Some((name, build_id)) = file.parse()?.supplement_link() else { continue };
        let named = file.real_path().with_file_name("").join(as_path(name));
        let candidates = [Some(named.clone()), path_by_build_id(build_id)].into_iter().flatten();
        let mut opened =
            candidates.filter(|path| path.is_file()).filter_map(|path| ElfFile::open(&path).ok());
        let found =
            opened.find(|file| file.parse().is_ok_and(|image| image.build_id() == Some(build_id)));
        return found.map(Some).with_context(|| {
            format!(
                "{}: part of its DWARF is in {}, which is missing or of another build",
                file.name,
                display_path(&named)
            )
        });
    }
    Ok(None)
}

impl Files for DebugFiles<'_> {
    fn package(&self) -> Option<&dyn File> {
        self.package.as_ref().map(|file| file as _)
    }

    fn supplement(&self) -> Option<&dyn File> {
        self.supplement.as_ref().map(|file| file as _)
    }

    fn open_split_unit(&self, directory: &[u8], name: &[u8]) -> io::Result<Box<dyn File>> {
        let (directory, name) = (as_path(directory), as_path(name));
        let as_compiled = Path::new(".").join(directory).join(name);
        // The build tree may have moved, or the files may have been gathered beside the binary.
        let beside = self.binary.files().flat_map(|file| {
            let home = file.real_path().with_file_name("");
            [&as_compiled, name, Path::new(name.file_name().unwrap_or_default())]
                .map(|path| home.join(path))
        });
        let Some(path) = first_file(std::iter::once(as_compiled.clone()).chain(beside)) else {
            let remedy = match &self.package {
                Some(package) => format!("{} does not hold it either", package.name),
                None => {
                    format!("put it beside the binary, or pack all into {}.dwp", self.binary.name())
                }
            };
            let message =
                format!("the split DWARF file {} is missing; {remedy}", display_path(&as_compiled));
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        };
        Ok(Box::new(ElfFile::open(&path).map_err(|error| io::Error::other(format!("{error:#}")))?))
    }

    fn release_pages(&self) {
        for file in self.binary.files().chain(&self.package).chain(&self.supplement) {
            file.contents.release_pages_of(&file.contents);
        }
    }
}

impl File for ElfFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn bytes(&self) -> &[u8] {
        &self.contents
    }
}

fn first_file(paths: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    paths.into_iter().find(|path| path.is_file())
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
