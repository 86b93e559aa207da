//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use symlist_input::ElfArgs;
use tool_cli::OutputArgs;

const EXAMPLES: &str = "\
Examples:
  profsym attach app.afdo app -o app.afdo
  profsym list app | profsym attach --md5 app.afdo - -o out.afdo
  profsym list --profiled app.afdo | profsym subtract app -      # the cold functions
  profsym list md5.afdo | profsym resolve --names app | c++filt
  profsym contains app.afdo main || echo 'main counts as new'";

/// Work with the symbol lists of sample profiles, as plain text
///
/// A profile's symbol list tells the compiler which functions the profiled binary had, so that one
/// without samples counts as cold and a new one does not.
///
/// A LIST is text (a name or a 0x GUID on each line; - is standard input), a sample profile (its
/// symbol list) or an ELF file (its functions); a directory stands for its files. A name equals
/// its GUID. Text output is sorted bytewise, without duplicates.
#[derive(Debug, Parser)]
#[command(name = "profsym", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Print the functions of binaries, profiles or lists
    #[command(
        after_help = "Examples:\n  profsym list app\n  profsym list --profiled app.afdo perf.fdata"
    )]
    List {
        /// Take profiles (sample, fdata or YAML) or directories of them, and print the functions that ran
        #[arg(long, conflicts_with_all = ["from", "debug_binary", "dwp"])]
        profiled: bool,
        #[command(flatten)]
        operands: Operands,
    },
    /// Print the functions that are in any LIST
    #[command(after_help = "Examples:\n  profsym union app libplugin.so extra.txt")]
    Union(Operands),
    /// Print the functions that are in every LIST
    #[command(
        after_help = "Examples:\n  profsym intersect app.afdo app      # listed, and still there"
    )]
    Intersect(Operands),
    /// Print the functions of the first LIST that are in no other
    #[command(
        after_help = "Examples:\n  profsym subtract app app.afdo      # new since the profile"
    )]
    Subtract(Operands),
    /// Turn names into GUIDs
    #[command(after_help = "Examples:\n  echo main | profsym hash")]
    Hash(Filter),
    /// Turn GUIDs back into names, keeping those that are unknown
    #[command(after_help = "Examples:\n  profsym resolve --names app md5.afdo | c++filt")]
    Resolve {
        /// Where the names are; give it once for each LIST
        #[arg(long, value_name = "LIST", required = true)]
        names: Vec<PathBuf>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Exit with 0 if LIST has all the names, 1 if not, and 2 on error
    #[command(
        after_help = "Examples:\n  profsym contains app.afdo main\n  profsym list app | profsym contains app.afdo"
    )]
    Contains(Contains),
    /// Add functions to a profile's symbol list
    ///
    /// The other sections of an extensible binary profile are copied as they are. A profile in any
    /// other format becomes extensible binary, since only that holds a list.
    #[command(after_help = "Examples:\n  profsym attach app.afdo app -o app.afdo")]
    Attach(Attach),
    /// Remove a profile's symbol list
    #[command(after_help = "Examples:\n  profsym strip app.afdo -o small.afdo")]
    Strip(Rewrite),
}

/// Lists in, text out.
#[derive(Args, Debug)]
pub(crate) struct Operands {
    /// Text, a sample profile or an ELF file; - is standard input
    #[arg(value_name = "LIST", required = true)]
    pub(crate) lists: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) output: OutputArgs,

    #[command(flatten)]
    pub(crate) binaries: ElfArgs,
}

/// [`Operands`] that default to standard input.
#[derive(Args, Debug)]
#[command(mut_arg("lists", |lists| lists.required(false).default_value("-")))]
pub(crate) struct Filter {
    #[command(flatten)]
    pub(crate) operands: Operands,
}

#[derive(Args, Debug)]
pub(crate) struct Contains {
    /// Text, a sample profile or an ELF file; - is standard input
    pub(crate) list: PathBuf,

    /// Names or 0x GUIDs; - is a LIST on standard input [default: -]
    #[arg(value_name = "NAME")]
    pub(crate) names: Vec<OsString>,

    #[command(flatten)]
    pub(crate) binaries: ElfArgs,
}

#[derive(Args, Debug)]
pub(crate) struct Attach {
    #[command(flatten)]
    pub(crate) rewrite: Rewrite,

    /// Text, a sample profile or an ELF file; - is standard input
    #[arg(value_name = "LIST", required = true)]
    pub(crate) lists: Vec<PathBuf>,

    /// Store GUIDs, 8 bytes a function; no released compiler reads them (LLVM 23 and older do not)
    #[arg(long, alias = "md5-prof-sym-list")]
    pub(crate) md5: bool,

    /// Drop the list that the profile has, instead of adding to it
    #[arg(long)]
    pub(crate) replace: bool,

    #[command(flatten)]
    pub(crate) binaries: ElfArgs,
}

/// A profile in, a profile out.
#[derive(Args, Debug)]
pub(crate) struct Rewrite {
    /// A sample profile; - is standard input
    pub(crate) profile: PathBuf,

    #[command(flatten)]
    pub(crate) output: OutputArgs,
}
