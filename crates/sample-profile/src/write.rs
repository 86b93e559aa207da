//! Writing a profile, whatever the format.

use std::fmt;
use std::io::{self, Write};

use crate::binary::{self, Image};
use crate::{Dropped, Function, GcovVersion, Location, Profile, fit, gcov, text};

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
    let (order, used) = rayon::join(|| profile.order_by_total(|_| true), || profile.used_names());
    let functions: Vec<_> = order.iter().map(|&index| &profile.functions()[index]).collect();
    fit::check(profile, functions.first().copied(), &used, options.format)?;
    let body = match options.format {
        Format::Text => Body::Text { profile, functions, mark_flat: options.split_layout },
        Format::RawBinary => Body::Binary(binary::encode_raw(profile, &functions, &used)),
        Format::Extensible => Body::Binary(binary::encode(profile, &order, &used, options)?),
        Format::Gcov(version) => Body::Binary(gcov::encode(profile, &functions, &used, version)),
    };
    Ok(Encoded { dropped: fit::dropped(profile, options.format), body })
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
