//! The subcommands, and the options that they share.

use clap::builder::RangedI64ValueParser;
use sample_profile::{ReadOptions, Summary};
use tool_cli::{Output, OutputArgs, UsageError};

use crate::{merge, overlap, show};

/// Merge, show and compare sample profiles
///
/// sampleprof replaces `llvm-profdata merge|show|overlap --sample`. It reads LLVM's text, raw
/// binary and extensible binary profiles and GCC's AutoFDO files, plain or compressed, from files
/// and pipes. LLVM's spellings of options work, with one dash or two.
#[derive(clap::Parser)]
#[command(name = "sampleprof", version, after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
}

const EXAMPLES: &str = "\
Examples:
  sampleprof merge runs/ -o app.afdo
  sampleprof show --function=main app.afdo
  sampleprof overlap old.afdo app.afdo";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Merge(Box<merge::Args>),
    Show(show::Args),
    Overlap(overlap::Args),
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct CommonArgs {
    #[command(flatten)]
    output: OutputArgs,

    /// Does nothing: every profile is a sample profile
    #[arg(long)]
    sample: bool,

    /// llvm-profdata's other kinds of profile, which are refused.
    #[arg(long, hide = true, alias = "memory")]
    instr: bool,

    /// Take text, raw binary and GCC inputs to have flow-sensitive (FS) discriminators
    #[arg(long)]
    profile_isfs: bool,

    /// Keep only the bits of FS discriminators that are set up to this pass
    #[arg(long, value_name = "PASS", ignore_case = true, default_value = "PassLast")]
    fs_discriminator_pass: Pass,

    /// Where a summary is computed, add up the contexts of each function first
    #[arg(long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    pub(crate) profile_summary_contextless: bool,
}

/// Each is the number of bits that it keeps.
#[derive(clap::ValueEnum, Clone, Copy)]
#[value(rename_all = "verbatim")]
enum Pass {
    Base = 8,
    Pass1 = 14,
    Pass2 = 20,
    Pass3 = 26,
    #[value(name = "PassLast")]
    Last = 32,
}

impl CommonArgs {
    /// Refuses what cannot be done, and returns the output.
    pub(crate) fn check(&self) -> anyhow::Result<Output> {
        if self.instr {
            let why = "--instr and --memory are for llvm-profdata; this tool takes sample profiles";
            return Err(UsageError(why.into()).into());
        }
        self.output.open()
    }

    /// Symbol lists are left unread.
    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions {
            flow_sensitive: self.profile_isfs,
            discriminator_mask: u32::MAX >> (u32::BITS - self.fs_discriminator_pass as u32),
            symbol_limit: 0,
            gcov_origins: false,
        }
    }
}

/// Parses a share in millionths, up to the last that a summary has.
pub(crate) fn cutoff() -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(..=i64::from(Summary::COLD_CUTOFF))
}
