//! Writing a profile, whatever the format.

use std::fmt;
use std::io::{self, Write};

use profile_core::{batches, write_in_order};
use rayon::prelude::*;

use crate::binary::{self, Image};
use crate::{Attributes, Function, GcovVersion, Location, Name, Profile, gcov, text};

/// A file format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// LLVM's text.
    Text,
    /// LLVM's raw binary.
    RawBinary,
    /// LLVM's extensible binary, the only one with flags and a symbol list.
    #[default]
    Extensible,
    /// GCC's AutoFDO file.
    Gcov(GcovVersion),
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Text => "text",
            Format::RawBinary => "raw binary",
            Format::Extensible => "extensible binary",
            Format::Gcov(_) => "GCC's format",
        })
    }
}

/// How a profile is written. The default is what released compilers read. Apart from the format and
/// the layout, these concern extensible binary alone, and add to what the profile's kind asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WriteOptions {
    /// The format.
    pub format: Format,
    /// Write GUIDs for names.
    pub md5_names: bool,
    /// Compress every section.
    pub compress: bool,
    /// Mark the profile as partial.
    pub partial: bool,
    /// Set the flag for vtable counts even if there is none.
    pub vtables: bool,
    /// Keep the functions without inlinees apart; in text, mark them.
    pub split_layout: bool,
    /// Write the symbol list as GUIDs even if all its names are known.
    pub md5_symbols: bool,
    /// Write the name and offset tables in Eytzinger order.
    pub indexed_tables: bool,
    /// Write records as composite blocks.
    pub composite: bool,
    /// The version number, if not the lowest that will do.
    pub version: Option<u64>,
}

/// Why a profile cannot be written as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The format has no place for something without which the rest would be misread.
    #[error("{0} cannot hold {1}, and a compiler would misread the rest; write extensible binary")]
    CannotHold(Format, &'static str),
    /// A name would not be read back from text.
    #[error("text cannot hold the name '{0}'; write extensible binary")]
    NameInText(String),
    /// No reader takes such a line.
    #[error("line offset {0} is above the limit of {max}", max = Location::MAX_LINE)]
    LineTooLarge(u32),
    /// The options contradict each other, or the profile.
    #[error("{0}")]
    Options(&'static str),
}

/// Something that the profile has and the output has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is described where it is displayed")]
pub enum Dropped {
    SymbolList,
    FlowSensitiveFlag,
    PartialFlag,
    UniqueSuffixFlag,
    Attributes,
    Vtables,
    HighDiscriminatorBits,
    MetadataUnderContexts,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Dropped::SymbolList => "the symbol list",
            Dropped::FlowSensitiveFlag => "the flag for FS discriminators",
            Dropped::PartialFlag => "the partial flag",
            Dropped::UniqueSuffixFlag => "the uniq flag of MD5 names",
            Dropped::Attributes => "the pre-inliner's attributes",
            Dropped::Vtables => "the vtable counts",
            Dropped::HighDiscriminatorBits => "discriminator bits above the 16th",
            Dropped::MetadataUnderContexts => {
                "the checksums and attributes of inlinees in contexts"
            }
        })
    }
}

/// A profile that can be written: only the output can fail now.
pub struct Encoded<'profile> {
    /// What the format has no place for.
    pub dropped: Vec<Dropped>,
    body: Body<'profile>,
}

enum Body<'profile> {
    /// Text is many times larger than the profile, so it is made while it is written.
    Text {
        profile: &'profile Profile,
        functions: Vec<&'profile Function>,
        mark_flat: bool,
    },
    Binary(Image<'profile>),
}

/// Checks that `profile` fits the format, and encodes it on all cores.
pub fn encode<'profile>(
    profile: &'profile Profile,
    options: &WriteOptions,
) -> Result<Encoded<'profile>, WriteError> {
    let (order, used) = rayon::join(|| profile.order_by_total(), || profile.used_names());
    let functions: Vec<_> = order.iter().map(|&index| &profile.functions()[index]).collect();
    check(profile, functions.first().copied(), &used, options.format)?;
    let body = match options.format {
        Format::Text => Body::Text { profile, functions, mark_flat: options.split_layout },
        Format::RawBinary => Body::Binary(binary::encode_raw(profile, &functions, &used)),
        Format::Extensible => Body::Binary(binary::encode(profile, &order, &used, options)?),
        Format::Gcov(version) => Body::Binary(gcov::encode(profile, &functions, &used, version)),
    };
    Ok(Encoded { dropped: dropped(profile, options.format), body })
}

impl Encoded<'_> {
    /// Writes the file.
    pub fn write(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        match &self.body {
            Body::Text { profile, functions, mark_flat } => {
                text::write(out, profile, functions, *mark_flat)
            }
            Body::Binary(image) => image.write(out),
        }
    }

    /// How many bytes [`Encoded::write`] gives.
    pub fn size(&self) -> u64 {
        struct Counter(u64);
        impl Write for Counter {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0 += bytes.len() as u64;
                Ok(bytes.len())
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut counter = Counter(0);
        self.write(&mut counter).expect("counting cannot fail");
        counter.0
    }
}

/// Has `push` append text for each function, on all cores, and writes it in order.
pub fn write_each(
    out: &mut (impl Write + Send + ?Sized),
    functions: &[&Function],
    push: impl Fn(&Function, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    const ENTRIES_IN_PIECE: usize = 2048;
    let pieces = batches(functions.iter(), ENTRIES_IN_PIECE, |function| function.size());
    write_in_order(out, pieces, |piece, out| piece.iter().for_each(|function| push(function, out)))
}

fn check(
    profile: &Profile,
    first: Option<&Function>,
    used: &[bool],
    format: Format,
) -> Result<(), WriteError> {
    let refuse = |what| Err(WriteError::CannotHold(format, what));
    let is_gcov = matches!(format, Format::Gcov(_));
    let largest_line = |function: &Function| {
        let frames = function.callers().iter().map(|frame| frame.location);
        let lines = function.lines().iter().map(|line| line.location);
        let targets = function.targets().iter().map(|target| target.location);
        let sites = function.nodes().iter().filter(|_| is_gcov).map(|node| node.location);
        frames.chain(lines).chain(targets).chain(sites).map(|location| location.line).max()
    };
    let line = profile.functions().par_iter().filter_map(largest_line).max();
    if let Some(line) = line.filter(|&line| line > Location::MAX_LINE) {
        return Err(WriteError::LineTooLarge(line));
    }
    let is_bare_guid = |(name, &used): (Name<'_>, &bool)| used && name.text().is_none();
    match format {
        Format::Extensible => Ok(()),
        Format::Text => text::check_names(profile, first, used),
        _ if profile.kind.probe_based => refuse("a probe-based profile"),
        _ if profile.kind.context_sensitive => refuse("contexts"),
        _ if profile.names().iter().zip(used).any(is_bare_guid) => refuse("MD5 names"),
        _ => Ok(()),
    }
}

fn dropped(profile: &Profile, format: Format) -> Vec<Dropped> {
    let (kind, is_binary) = (profile.kind, format != Format::Text);
    let any = |has: fn(&Function) -> bool| profile.functions().par_iter().any(has);
    if format == Format::Extensible {
        let has_metadata = |f: &Function| {
            f.nodes()[1..].iter().any(|node| node.checksum != 0 || node.attributes != Attributes(0))
        };
        let is_dropped = kind.context_sensitive && any(has_metadata);
        return is_dropped.then_some(Dropped::MetadataUnderContexts).into_iter().collect();
    }
    let is_cut = matches!(format, Format::Gcov(_)) && any(gcov::has_wide_discriminators);
    let candidates = [
        (Dropped::SymbolList, !profile.symbols.is_empty()),
        (Dropped::FlowSensitiveFlag, kind.flow_sensitive),
        (Dropped::PartialFlag, kind.partial),
        (Dropped::UniqueSuffixFlag, kind.unique_suffixes),
        (Dropped::Attributes, is_binary && any(Function::has_attributes)),
        (Dropped::Vtables, is_binary && any(Function::has_vtables)),
        (Dropped::HighDiscriminatorBits, is_cut),
    ];
    candidates.into_iter().filter_map(|(what, is_dropped)| is_dropped.then_some(what)).collect()
}
