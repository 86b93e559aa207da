//! The options that choose an output format.

use sample_profile::{Format, GcovVersion, WriteOptions};
use tool_cli::{Output, UsageError, warn};

/// How a sample profile is written. Both llvm-profdata's and llvm-profgen's spellings work.
#[derive(clap::Args, Debug, Default)]
#[command(next_help_heading = "Output format", about = None, long_about = None)]
pub struct FormatArgs {
    /// Write this format [default: extbinary]
    #[arg(long, overrides_with_all = FORMATS)]
    format: Option<FormatName>,

    /// Write extensible binary, the only format with flags and a symbol list
    #[arg(long, overrides_with_all = FORMATS)]
    extbinary: bool,

    /// Write text
    #[arg(long, overrides_with_all = FORMATS)]
    text: bool,

    /// Write raw binary
    #[arg(long, overrides_with_all = FORMATS)]
    binary: bool,

    /// Write GCC's AutoFDO format
    #[arg(long, overrides_with_all = FORMATS)]
    gcc: bool,

    /// With --gcc: 1 for GCC 11, 2 for GCC 12 to 15, 3 for GCC 16, 704 for LLVM [default: 2]
    #[arg(long, value_name = "VERSION", value_parser = gcov_version)]
    gcov_version: Option<GcovVersion>,

    /// Write names as MD5 hashes
    #[arg(long)]
    use_md5: bool,

    /// Compress every section with zlib
    #[arg(long)]
    compress_all_sections: bool,

    /// Mark the profile as partial: a function without samples is not taken to be cold
    #[arg(long)]
    gen_partial_profile: bool,

    /// Keep the functions without inlinees in sections of their own, for ThinLTO
    #[arg(long)]
    split_layout: bool,

    /// Set the flag for vtable counts (LLVM 22 on). Counts that are there are always written
    #[arg(long)]
    extbinary_write_vtable_type_prof: bool,

    /// Write the symbol list as MD5 hashes. Strings are the default, since no released compiler
    /// (LLVM 23 or older) reads this form
    #[arg(long)]
    md5_prof_sym_list: bool,

    /// Write MD5 name and offset tables in Eytzinger order, which no released compiler reads
    #[arg(long)]
    md5_indexed_tables: bool,

    /// Write composite sections and version 105, which no released compiler reads
    #[arg(long)]
    extbinary_composite_prof: bool,

    /// Write version 103 (the default), 104 (LLVM 23 on) or 105
    #[arg(long, value_name = "V", value_parser = clap::value_parser!(u64).range(103..=105))]
    sample_profile_format_version: Option<u64>,
}

const FORMATS: [&str; 5] = ["format", "extbinary", "text", "binary", "gcc"];

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
enum FormatName {
    Extbinary,
    Text,
    Binary,
    Gcc,
}

impl FormatArgs {
    /// The settings. Binary output to a terminal is refused, and an option that does nothing in the
    /// chosen format gets a warning.
    pub fn check(&self, output: &Output) -> Result<WriteOptions, UsageError> {
        let switches = [
            (self.text, FormatName::Text),
            (self.binary, FormatName::Binary),
            (self.gcc, FormatName::Gcc),
        ];
        let switched = switches.into_iter().find_map(|(is_set, name)| is_set.then_some(name));
        let format = match switched.or(self.format).unwrap_or(FormatName::Extbinary) {
            FormatName::Gcc => Format::Gcov(self.gcov_version.unwrap_or_default()),
            _ if self.gcov_version.is_some() => {
                return Err(UsageError("--gcov-version needs --gcc".into()));
            }
            FormatName::Extbinary => Format::Extensible,
            FormatName::Text => Format::Text,
            FormatName::Binary => Format::RawBinary,
        };
        if format != Format::Text {
            output.refuse_terminal("or ask for --text")?;
        }
        if format != Format::Extensible {
            self.warn_of_idle_options(format);
        }
        Ok(WriteOptions {
            format,
            md5_names: self.use_md5,
            compress: self.compress_all_sections,
            partial: self.gen_partial_profile,
            vtables: self.extbinary_write_vtable_type_prof,
            split_layout: self.split_layout,
            md5_symbols: self.md5_prof_sym_list,
            indexed_tables: self.md5_indexed_tables,
            composite: self.extbinary_composite_prof,
            version: self.sample_profile_format_version,
        })
    }

    fn warn_of_idle_options(&self, format: Format) {
        let options = [
            (self.use_md5, "--use-md5"),
            (self.compress_all_sections, "--compress-all-sections"),
            (self.gen_partial_profile, "--gen-partial-profile"),
            (self.split_layout && format != Format::Text, "--split-layout"),
            (self.md5_prof_sym_list, "--md5-prof-sym-list"),
            (self.md5_indexed_tables, "--md5-indexed-tables"),
            (self.extbinary_composite_prof, "--extbinary-composite-prof"),
            (self.sample_profile_format_version.is_some(), "--sample-profile-format-version"),
        ];
        let idle: Vec<_> =
            options.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect();
        if !idle.is_empty() {
            warn(format_args!(
                "ignored {}, which {format} has no use for; write --extbinary",
                idle.join(", ")
            ));
        }
    }
}

fn gcov_version(text: &str) -> Result<GcovVersion, &'static str> {
    match text {
        "1" => Ok(GcovVersion::V1),
        "2" => Ok(GcovVersion::V2),
        "3" => Ok(GcovVersion::V3),
        "704" | "*704" | "0x3430372a" => Ok(GcovVersion::Legacy),
        _ => Err("the versions are 1, 2, 3 and 704"),
    }
}
