//! The command line.

mod contexts;
mod missing;

use std::path::PathBuf;

use clap::{ArgAction, ArgGroup, Parser, value_parser};
use profile_gen::{Correlation, CountOptions, Options, Threshold};
use sample_cli::FormatArgs;
use sample_profile::Summary;
use tool_cli::{BinaryArgs, DwarfArgs, OutputArgs, UsageError};

use self::contexts::ContextArgs;
use self::missing::MissingArgs;

const EXAMPLES: &str = "\
Examples:
  perf record -b -e br_inst_retired.near_taken:uppp ./app
  profgen --binary=app --perfdata=perf.data -o app.prof
  profgen --binary=app --perfdata hosts/*.data --stats -o app.prof
  profgen --binary=vmlinux --kernel --perfdata=perf.data -o kernel.prof
  merge-fdata prof.fdata.* | profgen --binary=app --fdata=- -o app.prof
  profgen --perfdata=perf.data --dump-samples | less";

/// Make a sample profile for the compiler from perf recordings or BOLT profiles
///
/// Locations are pseudo probes if the binary has them, and else DWARF lines. Recordings with call
/// stacks give a context-sensitive profile. Each input option takes any number of files,
/// directories or pipes, plain or compressed, and all inputs add up.
#[derive(Debug, Parser)]
#[command(name = "profgen", version, after_help = EXAMPLES)]
#[command(group(ArgGroup::new("input").multiple(true)))]
// Here `--binary` is the program, as in llvm-profgen; the format is `--format=binary`.
#[command(mut_arg("binary", |format| format.long("raw-binary").hide(true)))]
pub(crate) struct Args {
    /// The executable, shared object or vmlinux that was profiled
    #[arg(long = "binary", value_name = "FILE")]
    pub(crate) program: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    #[command(flatten)]
    pub(crate) inputs: InputArgs,

    #[command(flatten)]
    pub(crate) lookup: LookupArgs,

    #[command(flatten)]
    profile: ProfileArgs,

    #[command(flatten)]
    contexts: ContextArgs,

    #[command(flatten)]
    pub(crate) format: FormatArgs,

    #[command(flatten)]
    pub(crate) stages: StageArgs,

    #[command(flatten)]
    pub(crate) reports: ReportArgs,

    #[command(flatten)]
    missing: MissingArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Input", about = None, long_about = None)]
pub(crate) struct InputArgs {
    /// What perf record -b wrote, to a file or a pipe; perf is not needed
    #[arg(long, alias = "pd", value_name = "FILE", num_args = 1.., group = "input")]
    pub(crate) perfdata: Vec<PathBuf>,

    /// What perf script -F pid,ip,brstack --show-mmap-events wrote; the pid is optional
    #[arg(long, alias = "ps", value_name = "FILE", num_args = 1.., group = "input")]
    pub(crate) perfscript: Vec<PathBuf>,

    /// A BOLT branch profile, from instrumentation or perf2bolt
    #[arg(long, value_name = "FILE", num_args = 1.., group = "input")]
    pub(crate) fdata: Vec<PathBuf>,

    /// What --skip-symbolization wrote
    #[arg(long, alias = "up", value_name = "FILE", num_args = 1.., group = "input")]
    pub(crate) unsymbolized_profile: Vec<PathBuf>,

    /// A sample profile, which is only trimmed, pre-inlined, merged and nested
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "skip_symbolization"])]
    pub(crate) llvm_sample_profile: Option<PathBuf>,

    /// That profile has flow-sensitive discriminators, though its format cannot say so
    #[arg(long)]
    pub(crate) profile_isfs: bool,

    /// Count only the samples of this process
    #[arg(long, value_name = "PID", allow_negative_numbers = true)]
    pub(crate) pid: Option<i32>,

    /// Make a flat profile even if there are call stacks
    #[arg(long)]
    pub(crate) ignore_stack_samples: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Binary", about = None, long_about = None)]
pub(crate) struct LookupArgs {
    #[command(flatten)]
    pub(crate) binary: BinaryArgs,

    #[command(flatten)]
    pub(crate) dwarf: DwarfArgs,

    /// The binary is a Linux kernel
    #[arg(long)]
    pub(crate) kernel: bool,

    /// Use DWARF lines even if the binary has pseudo probes
    #[arg(long)]
    use_dwarf_correlation: bool,

    /// With probes, take the functions that have no DWARF from the symbol table
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    load_function_from_symbol: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Profile", about = None, long_about = None)]
struct ProfileArgs {
    /// Store the names of all functions, so that the compiler tells cold ones from new ones
    #[arg(long)]
    populate_profile_symbol_list: bool,

    /// Give every function a record, not only those that ran
    #[arg(long)]
    fill_zero_for_all_funcs: bool,

    /// Make each total the sum of the lines
    #[arg(long)]
    update_total_samples: bool,

    /// Drop the records that are cold
    #[arg(long)]
    trim_cold_profile: bool,

    /// In a flat profile, tell the compiler to inline just what the binary had inlined
    #[arg(long)]
    mark_all_context_preinlined: bool,

    /// Counts that make up the first N millionths of all samples are hot
    #[arg(long, value_name = "N", default_value_t = Summary::HOT_CUTOFF, value_parser = cutoff())]
    profile_summary_cutoff_hot: u32,

    /// Counts beyond the first N millionths of all samples are cold
    #[arg(long, value_name = "N", default_value_t = Summary::COLD_CUTOFF, value_parser = cutoff())]
    profile_summary_cutoff_cold: u32,

    /// Counts from N up are hot, whatever the cutoff
    #[arg(long, value_name = "N")]
    profile_summary_hot_count: Option<u64>,

    /// Counts up to N are cold, whatever the cutoff
    #[arg(long, value_name = "N")]
    profile_summary_cold_count: Option<u64>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Earlier stages", about = None, long_about = None)]
pub(crate) struct StageArgs {
    /// Print the mappings and samples of recordings, as text for --perfscript; needs no binary
    #[arg(long, conflicts_with_all = ["fdata", "unsymbolized_profile", "llvm_sample_profile", "skip_symbolization"])]
    pub(crate) dump_samples: bool,

    /// Write the counts of ranges and branches, as text for --unsymbolized-profile
    #[arg(long)]
    pub(crate) skip_symbolization: bool,

    /// In that text, addresses count from the first executable segment
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    pub(crate) use_offset: bool,

    /// They count from the first segment of any kind
    #[arg(long)]
    pub(crate) use_first_loadable_segment_as_base: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reports", about = None, long_about = None)]
pub(crate) struct ReportArgs {
    /// Say on stderr how many samples were used, and why the others were not
    #[arg(long, alias = "show-detailed-warning")]
    pub(crate) stats: bool,

    /// As --stats, and also say how many samples each line has
    #[arg(long)]
    pub(crate) show_density: bool,

    /// Warn if lines have fewer samples than this [default with --show-density: 50]
    #[arg(long, value_name = "DENSITY")]
    pub(crate) profile_density_threshold: Option<f64>,

    /// Judge by the functions that hold the first N millionths of all samples
    #[arg(long, value_name = "N", default_value_t = Summary::HOT_CUTOFF)]
    #[arg(value_parser = value_parser!(u32).range(..=i64::from(Summary::SCALE)))]
    pub(crate) profile_density_cutoff_hot: u32,
}

fn cutoff() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(..=i64::from(Summary::COLD_CUTOFF))
}

impl InputArgs {
    /// Both kinds of recording, which are told apart by their content.
    pub(crate) fn recordings(&self) -> Vec<PathBuf> {
        [&self.perfdata[..], &self.perfscript].concat()
    }
}

impl Args {
    /// Refuses what is not built, and a run without input.
    pub(crate) fn check(&self) -> Result<(), UsageError> {
        self.missing.check()?;
        let InputArgs { perfdata, perfscript, fdata, unsymbolized_profile, .. } = &self.inputs;
        let paths = [perfdata, perfscript, fdata, unsymbolized_profile].into_iter().flatten();
        let paths = paths.chain(&self.inputs.llvm_sample_profile);
        if paths.clone().next().is_none() {
            return Err(UsageError(
                "no input was given; use --perfdata, --perfscript, --fdata or --unsymbolized-profile".into(),
            ));
        }
        if self.inputs.pid.is_some() && self.inputs.recordings().is_empty() {
            tool_cli::warn("ignored --pid, since only recordings tell processes apart");
        }
        tool_cli::Source::check_stdin_once(paths.chain(&self.program))
    }

    pub(crate) fn correlation(&self) -> Correlation {
        match (self.lookup.use_dwarf_correlation, self.lookup.load_function_from_symbol) {
            (true, _) => Correlation::Lines,
            (false, true) => Correlation::Best,
            (false, false) => Correlation::BestWithinDwarf,
        }
    }

    pub(crate) fn count_options(&self) -> CountOptions {
        CountOptions {
            ignore_stacks: self.inputs.ignore_stack_samples,
            shortening: self.contexts.unsymbolized_shortening(),
        }
    }

    pub(crate) fn options(&self) -> Options {
        let profile = &self.profile;
        let threshold =
            |count: Option<u64>, cutoff| count.map_or(Threshold::Cutoff(cutoff), Threshold::Count);
        Options {
            zero_fill_all: profile.fill_zero_for_all_funcs,
            totals_from_lines: profile.update_total_samples,
            trim_cold: profile.trim_cold_profile,
            mark_pre_inlined: profile.mark_all_context_preinlined,
            list_symbols: profile.populate_profile_symbol_list,
            hot: threshold(profile.profile_summary_hot_count, profile.profile_summary_cutoff_hot),
            cold: threshold(
                profile.profile_summary_cold_count,
                profile.profile_summary_cutoff_cold,
            ),
            contexts: self.contexts.options(),
        }
    }
}
