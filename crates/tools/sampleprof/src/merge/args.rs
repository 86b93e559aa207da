//! The options of `merge`.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::ValueHint::FilePath;
use sample_cli::FormatArgs;
use sample_profile::Summary;
use tool_cli::InputArgs;

use super::pattern::Pattern;
use crate::args::{CommonArgs, cutoff};

/// Add profiles up; also convert, trim and edit them
///
/// The result does not depend on the order of the inputs, and the output may be one of them. It has
/// MD5 names, FS discriminators or vtable counts if any input has, and is partial if all inputs
/// are. Edits apply to the sum, in the order in which they are listed here.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(super) inputs: InputArgs,

    #[command(flatten)]
    pub(super) common: CommonArgs,

    /// What a damaged input does
    #[arg(long, value_name = "MODE", default_value = "any")]
    pub(super) failure_mode: FailureMode,

    /// Print each input as W,FILE, and stop
    #[arg(long)]
    pub(super) dump_input_file_list: bool,

    /// llvm-profdata takes this, and does nothing with it for sample profiles.
    #[arg(long, hide = true)]
    sparse: bool,

    #[command(flatten)]
    pub(super) symbols: SymbolArgs,

    #[command(flatten)]
    pub(super) edits: EditArgs,

    #[command(flatten)]
    pub(super) format: FormatArgs,
}

const EXAMPLES: &str = "\
Examples:
  sampleprof merge runs/ -o app.afdo
  sampleprof merge --weighted-input=3,today.afdo total.afdo -o total.afdo
  sampleprof merge --text app.afdo | less
  sampleprof merge --gcc --keep-hottest=20000 app.afdo -o app.gcov";

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(super) enum FailureMode {
    /// It ends the merge
    Any,
    /// It is skipped with a warning and adds nothing; the merge fails only if all are damaged
    All,
    /// The same as all
    Warn,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Symbol list", about = None, long_about = None)]
pub(super) struct SymbolArgs {
    /// Add the names in LIST, one a line
    #[arg(long, value_name = "LIST", value_hint = FilePath)]
    pub(super) prof_sym_list: Vec<OsString>,

    /// Leave out the symbol lists of the inputs
    #[arg(long)]
    pub(super) drop_profile_symbol_list: bool,

    /// Read only the first N names of each input's list
    #[arg(long, value_name = "N")]
    pub(super) profile_symbol_list_cutoff: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Edits", about = None, long_about = None)]
pub(super) struct EditArgs {
    /// Rename functions everywhere; each line of FILE is OLD NEW
    #[arg(short, long, value_name = "FILE", value_hint = FilePath)]
    pub(super) remapping_file: Option<OsString>,

    /// Cut cold contexts to their innermost frames, and add them up
    #[arg(long)]
    pub(super) sample_merge_cold_context: bool,

    /// How many frames a cold context keeps
    #[arg(long, value_name = "K", default_value = "1")]
    pub(super) sample_frame_depth_for_cold_context: NonZeroUsize,

    /// Drop cold contexts, or the cold functions of a profile without contexts
    #[arg(long)]
    pub(super) sample_trim_cold_context: bool,

    /// A total below N is cold [default: the count at the cold cutoff]
    #[arg(long, value_name = "N")]
    pub(super) profile_summary_cold_count: Option<u64>,

    /// The cold cutoff: the share of all counts that is not cold, in millionths
    #[arg(long, value_name = "N", default_value_t = Summary::COLD_CUTOFF, value_parser = cutoff())]
    pub(super) profile_summary_cutoff_cold: u32,

    /// Change how callees are held
    #[arg(long, value_name = "LAYOUT")]
    pub(super) convert_sample_profile_layout: Option<Layout>,

    /// With nest: add each context to the top-level record of its function as well
    #[arg(long)]
    pub(super) generate_merged_base_profiles: bool,

    /// Keep only the top-level records whose name or context matches REGEX
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    pub(super) function: Option<Pattern>,

    /// Drop the top-level records whose name or context matches REGEX
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    pub(super) no_function: Option<Pattern>,

    /// Drop the functions in LIST, one name or GUID a line: as records, inlinees and call targets
    #[arg(long, value_name = "LIST", value_hint = FilePath)]
    pub(super) drop_functions_from: Vec<OsString>,

    /// Drop all call targets
    #[arg(long)]
    pub(super) drop_call_targets: bool,

    /// Keep only the N top-level records with the most samples
    #[arg(long, value_name = "N")]
    pub(super) keep_hottest: Option<NonZeroUsize>,

    /// Drop the coldest records until the output has at most BYTES; 0 is no limit
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub(super) output_size_limit: u64,
}

#[derive(clap::ValueEnum, Clone, Copy)]
pub(super) enum Layout {
    /// Contexts become inlinees of their callers
    Nest,
    /// Contexts and inlinees become top-level records; head counts are then estimates
    Flat,
}
