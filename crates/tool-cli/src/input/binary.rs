//! An ELF file, and the separate debug file that belongs to it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use elf_image::{BuildId, Image, Pages};
use profile_core::FileKind;

use super::{Contents, Source, wrong_kind};

/// Where distributions install debug files.
const DEBUG_ROOT: &str = "/usr/lib/debug";

/// The option that goes with a [`Binary`].
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct BinaryArgs {
    /// Take what a stripped binary lacks from FILE [default: found by build id or .gnu_debuglink]
    #[arg(long, value_name = "FILE")]
    pub debug_binary: Option<PathBuf>,
}

/// An ELF file in memory, with its debug file if it has one.
pub struct Binary {
    main: ElfFile,
    debug: Option<ElfFile>,
}

impl Binary {
    /// Opens the ELF file at `path`.
    ///
    /// Without `debug_file`, a stripped file's debug file is looked for as GDB does: by build id
    /// and by `.gnu_debuglink`. A debug file of another build is an error only if it was asked for.
    pub fn open(path: &Path, debug_file: Option<&Path>) -> Result<Binary> {
        let source = Source::open(path).with_context(|| Source::name(path))?;
        Binary::from_source(source, path, debug_file)
    }

    /// Like [`Binary::open`], for a `source` that was opened from `path` and not read from.
    pub fn from_source(source: Source, path: &Path, debug_file: Option<&Path>) -> Result<Binary> {
        let main = ElfFile::read(source, path)?;
        let image = main.parse()?;
        let debug = match debug_file {
            Some(debug_file) => {
                let debug = ElfFile::open(debug_file)?;
                ensure!(
                    image.owns_debug_file(&debug.parse()?),
                    "{}: this debug file belongs to another build than {}",
                    debug.name,
                    main.name
                );
                Some(debug)
            }
            None if image.is_stripped() => find_debug_file(&image, &main.real_path()),
            None => None,
        };
        Ok(Binary { main, debug })
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.main.name
    }

    /// The bytes of the file and its debug file.
    pub fn size(&self) -> usize {
        self.files().map(|file| file.contents.len()).sum()
    }

    /// The file, and then its debug file.
    pub(super) fn files(&self) -> impl Iterator<Item = &ElfFile> {
        std::iter::once(&self.main).chain(&self.debug)
    }

    /// The file, with the sections and symbols that were moved to its debug file put back.
    pub fn image(&self) -> Result<Image<'_>> {
        let image = self.main.parse()?.with_pages(self);
        Ok(match &self.debug {
            Some(debug) => image.with_debug_file(debug.parse()?),
            None => image,
        })
    }
}

impl Pages for Binary {
    fn release(&self, bytes: &[u8]) {
        self.files().for_each(|file| file.contents.release_pages_of(bytes));
    }
}

pub(super) struct ElfFile {
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) contents: Contents,
}

impl ElfFile {
    pub(super) fn open(path: &Path) -> Result<ElfFile> {
        ElfFile::read(Source::open(path).with_context(|| Source::name(path))?, path)
    }

    fn read(source: Source, path: &Path) -> Result<ElfFile> {
        let name = Source::name(path);
        let contents = match source.kind() {
            FileKind::Elf => source.into_contents(),
            kind => Err(wrong_kind(kind, "an ELF file")),
        };
        Ok(ElfFile { contents: contents.with_context(|| name.clone())?, name, path: path.into() })
    }

    /// Its path without symbolic links, which is where related files lie.
    pub(super) fn real_path(&self) -> PathBuf {
        fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }

    pub(super) fn parse(&self) -> Result<Image<'_>> {
        Image::parse(&self.contents).with_context(|| self.name.clone())
    }
}

pub(super) fn path_by_build_id(id: BuildId<'_>) -> Option<PathBuf> {
    let id = id.to_string();
    let (first, rest) = id.split_at_checked(2)?;
    Some(Path::new(DEBUG_ROOT).join(format!(".build-id/{first}/{rest}.debug")))
}

fn find_debug_file(image: &Image<'_>, real_path: &Path) -> Option<ElfFile> {
    use std::os::unix::ffi::OsStrExt;

    let root = Path::new(DEBUG_ROOT);
    let mut candidates = Vec::from_iter(image.build_id().and_then(path_by_build_id));
    if let Some(link) = image.debug_link()
        && let Some(name) = Path::new(std::ffi::OsStr::from_bytes(link.file_name)).file_name()
        && let Some(directory) = real_path.parent()
    {
        let mirrored = root.join(directory.strip_prefix("/").unwrap_or(directory));
        let directories = [directory, &directory.join(".debug"), &mirrored];
        candidates.extend(directories.map(|directory| directory.join(name)));
    }
    let files = candidates.iter().filter(|path| path.is_file());
    files.filter_map(|path| ElfFile::open(path).ok()).find(|file| {
        // A link may name the binary itself, when its debug file has the same name elsewhere.
        file.parse()
            .is_ok_and(|debug| debug.debug_link().is_none() && image.owns_debug_file(&debug))
    })
}
