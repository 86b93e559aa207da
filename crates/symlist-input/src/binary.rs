//! The functions of an ELF file.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use elf_image::{FileType, Image, SymbolKind};
use probe_decode::DescriptorSections;
use symbolize::{Symbolizer, symbols_outside};
use symlist::SymbolList;
use tool_cli::{Binary, DebugFiles, warn};

/// How the functions of an ELF file are found.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "ELF files", about = None, long_about = None)]
pub struct BinaryArgs {
    /// Where names come from [default: dwarf if there is DWARF, else symtab]
    #[arg(long, value_name = "SOURCE")]
    pub from: Option<NameSource>,

    /// The separate debug file [default: found by build id or .gnu_debuglink]
    #[arg(long, value_name = "FILE")]
    pub debug_binary: Option<PathBuf>,

    /// The package of split DWARF [default: BINARY.dwp, else the .dwo files]
    #[arg(long, value_name = "FILE")]
    pub dwp: Option<PathBuf>,
}

/// A table that names functions.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameSource {
    /// The function symbols of .symtab, or of .dynsym in a stripped file
    Symtab,
    /// The functions that have code, as llvm-profgen lists them
    Dwarf,
    /// The default, and all that has pseudo probes, such as functions that exist only inlined
    Probes,
}

pub(crate) fn functions(binary: &Binary, args: &BinaryArgs) -> Result<SymbolList<'static>> {
    let image = binary.image()?;
    // An object file's DWARF means nothing before it is linked.
    let has_dwarf =
        image.section(".debug_info").is_some() && image.file_type() != FileType::Relocatable;
    let files = match args.from {
        Some(NameSource::Dwarf) => Some(DebugFiles::new(binary, args.dwp.as_deref())?),
        None | Some(NameSource::Probes) if has_dwarf => {
            Some(DebugFiles::new(binary, args.dwp.as_deref())?)
        }
        _ => None,
    };
    let read = || {
        let probed =
            (args.from == Some(NameSource::Probes)).then(|| from_probes(&image)).transpose()?;
        let mut list = match &files {
            Some(files) => from_dwarf(&image, files, args.from.is_none().then_some(binary.name()))?,
            None => from_symtab(&image, binary.name())?,
        };
        list.unite(probed.unwrap_or_default());
        anyhow::Ok(list)
    };
    read().with_context(|| binary.name().to_owned())
}

fn from_symtab(image: &Image<'_>, name: &str) -> Result<SymbolList<'static>> {
    let symbols = image.symbols()?;
    let functions = symbols.all().iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let list = SymbolList::from_names(functions.map(|symbol| symbol.name));
    if list.is_empty() && !image.has_symtab() {
        warn(format_args!(
            "{name}: it is stripped and exports no function; give its debug file with --debug-binary"
        ));
    }
    Ok(list)
}

/// With `warn_as`, the user did not choose DWARF, and is told if it covers little of the file.
fn from_dwarf(
    image: &Image<'_>,
    files: &DebugFiles<'_>,
    warn_as: Option<&str>,
) -> Result<SymbolList<'static>> {
    /// More than the start-up code that every program has.
    const MANY: usize = 20;

    let Some(symbolizer) = Symbolizer::new(image, files)? else {
        bail!("it has no DWARF; build it with -g, give --debug-binary, or use --from symtab");
    };
    let functions = symbolizer.functions()?;
    let mut others = symbols_outside(&functions, &image.symbols()?);
    // Probes need no DWARF, so with them llvm-profgen lists these too.
    if !probe_decode::has_probes(image) {
        if let Some(name) = warn_as.filter(|_| others.len() > functions.len().max(MANY)) {
            let (listed, all) = (functions.len(), functions.len() + others.len());
            warn(format_args!(
                "{name}: its DWARF describes only {listed} of {all} functions; --from symtab lists all"
            ));
        }
        others.clear();
    }
    let described = functions.iter().map(|function| symbolizer.name(function.name));
    Ok(SymbolList::from_names(described.chain(others.iter().map(|symbol| symbol.name))))
}

fn from_probes(image: &Image<'_>) -> Result<SymbolList<'static>> {
    let descriptors = DescriptorSections::read(image)?;
    Ok(SymbolList::from_names(descriptors.select(|_| true)?.map(|descriptor| descriptor.name)))
}
