//! The functions of an ELF file.

use anyhow::{Context, Result, ensure};
use elf_image::{FileType, Image, SymbolKind, Symbols};
use probe_decode::DescriptorSections;
use profile_core::text::counted;
use symbolize::{Function, Symbolizer, symbols_outside};
use symlist::SymbolList;
use tool_cli::{Binary, BinaryArgs, DebugFiles, DwarfArgs, warn};

const NO_DWARF: &str =
    "it has no DWARF; build it with -g, give --debug-binary, or use --from symtab";

/// How the functions of an ELF file are found.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "ELF files", about = None, long_about = None)]
pub struct ElfArgs {
    /// Where names come from [default: dwarf if there is DWARF, else symtab]
    #[arg(long, value_name = "SOURCE")]
    from: Option<NameSource>,

    #[command(flatten)]
    pub(crate) binary: BinaryArgs,

    #[command(flatten)]
    dwarf: DwarfArgs,
}

/// A table that names functions.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
enum NameSource {
    /// The function symbols of .symtab, or of .dynsym in a stripped file
    Symtab,
    /// The functions that have code, as llvm-profgen lists them
    Dwarf,
    /// The default, and all that has pseudo probes, such as functions that exist only inlined
    Probes,
}

pub(crate) fn functions(binary: &Binary, args: &ElfArgs) -> Result<SymbolList<'static>> {
    let image = binary.image()?;
    let has_dwarf = image.section(".debug_info").is_some();
    let reads_dwarf = match args.from {
        Some(NameSource::Symtab) => false,
        Some(NameSource::Dwarf) => true,
        // An object file's DWARF means nothing before it is linked.
        None | Some(NameSource::Probes) => has_dwarf && image.file_type() != FileType::Relocatable,
    };
    // Before its other files are looked for, since stripping leaves the links to them.
    ensure!(has_dwarf || !reads_dwarf, "{}: {NO_DWARF}", binary.name());
    let files =
        reads_dwarf.then(|| DebugFiles::new(binary, args.dwarf.dwp.as_deref())).transpose()?;
    let read = || {
        let probed =
            (args.from == Some(NameSource::Probes)).then(|| from_probes(&image)).transpose()?;
        let mut list = match &files {
            Some(files) => from_dwarf(&image, files, args.from.is_none().then_some(binary.name()))?,
            None => from_symtab(&image, binary.name(), args.from.is_none())?,
        };
        list.unite(probed.unwrap_or_default());
        anyhow::Ok(list)
    };
    read().with_context(|| binary.name().to_owned())
}

/// If this source `is_default`, the user is told when the exports are a small part of the file.
fn from_symtab(image: &Image<'_>, name: &str, is_default: bool) -> Result<SymbolList<'static>> {
    /// More than the start-up code and the stubs of a small library.
    const MUCH_CODE: u64 = 16 << 10;

    let symbols = image.symbols()?;
    let functions = symbols.all().iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let list = SymbolList::from_names(functions.clone().map(|symbol| symbol.name));
    if !image.has_symtab() {
        let code = image.sections().iter().filter(|section| section.is_code);
        let code = code.map(|section| section.size).fold(0, u64::saturating_add);
        let exported = functions.map(|symbol| symbol.size).fold(0, u64::saturating_add);
        let is_little = code.saturating_sub(exported) > exported.max(MUCH_CODE);
        if list.is_empty() || is_default && is_little {
            warn(format_args!(
                "{name}: it is stripped, and exports {} with under half of its code; \
                 give its debug file with --debug-binary",
                counted(list.len() as u64, "function")
            ));
        }
    }
    Ok(list)
}

/// With `warn_as`, the user did not choose DWARF, and is told if it makes a poor list.
fn from_dwarf(
    image: &Image<'_>,
    files: &DebugFiles<'_>,
    warn_as: Option<&str>,
) -> Result<SymbolList<'static>> {
    let symbolizer = Symbolizer::new(image, files)?.context(NO_DWARF)?;
    let (functions, symbols) = (symbolizer.functions()?, image.symbols()?);
    let mut others = symbols_outside(&functions, &symbols);
    // Probes need no DWARF, so with them llvm-profgen lists these too.
    if !probe_decode::has_probes(image) {
        if let Some(name) = warn_as
            && let Some(flaw) = flaw(&symbolizer, &functions, &symbols, others.len())
        {
            warn(format_args!("{name}: its DWARF {flaw} functions; --from symtab lists all"));
        }
        others.clear();
    }
    let described = functions.iter().map(|function| symbolizer.name(function.name));
    Ok(SymbolList::from_names(described.chain(others.iter().map(|symbol| symbol.name))))
}

/// What the DWARF lacks for most functions. With clang's `-gline-tables-only` it has only those
/// that hold inlined calls, and under their plain names.
fn flaw(
    symbolizer: &Symbolizer<'_>,
    functions: &[Function],
    symbols: &Symbols<'_>,
    undescribed: usize,
) -> Option<String> {
    /// More than the start-up code that every program has.
    const MANY: usize = 20;

    let listed = functions.len();
    if undescribed > if listed == 0 { 0 } else { listed.max(MANY) } {
        return Some(format!("describes only {listed} of {}", listed + undescribed));
    }
    let is_mangled = |name: &[u8]| name.starts_with(b"_Z");
    let lacks_linkage_name = |function: &&Function| {
        !is_mangled(symbolizer.name(function.name))
            && symbols
                .function_at(function.ranges[0].start)
                .is_some_and(|id| symbols.aliases(id).iter().all(|symbol| is_mangled(symbol.name)))
    };
    let plain = functions.iter().filter(lacks_linkage_name).count();
    (plain > listed / 2).then(|| format!("has no linkage name for {plain} of {listed}"))
}

fn from_probes(image: &Image<'_>) -> Result<SymbolList<'static>> {
    let descriptors = DescriptorSections::read(image)?;
    Ok(SymbolList::from_names(
        descriptors.select(|_| true)?.iter().map(|descriptor| descriptor.name),
    ))
}
