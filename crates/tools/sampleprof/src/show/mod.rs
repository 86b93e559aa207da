//! `sampleprof show`.

mod folded;
mod json;
mod listing;
mod lookup;
mod reports;

use std::ffi::OsString;
use std::io;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use sample_profile::{Function, Name};
use tool_cli::{Output, Writer, warn};

use crate::args::CommonArgs;
use crate::input::{Input, Loaded};
use crate::labels::{Labels, Quoting};

/// Print a profile for people, or for other programs
///
/// Functions come with the most samples first. Their lines and inlined calls are by line and then
/// discriminator, at every depth.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The profile; - is standard input
    profile: PathBuf,

    /// Show every function, which is the default
    #[arg(long)]
    all_functions: bool,

    /// Show only this function, with all its contexts; or one context, as in 'main:3 @ f'
    #[arg(long, value_name = "NAME")]
    function: Option<OsString>,

    /// How functions are shown
    #[arg(long, visible_alias = "format", value_name = "FORMAT", default_value = "text")]
    show_format: Style,

    /// The same as --show-format=json
    #[arg(long)]
    json: bool,

    /// Show C++ and Rust names as their source spells them
    #[arg(short = 'C', long)]
    demangle: bool,

    /// Add the symbol list
    #[arg(long)]
    show_prof_sym_list: bool,

    /// Add the summary, from which the compiler takes its thresholds
    #[arg(long)]
    detailed_summary: bool,

    /// Add a table of the hot functions
    #[arg(long)]
    hot_func_list: bool,

    /// Add a table of the N hottest functions
    #[arg(long, value_name = "N")]
    topn: Option<usize>,

    /// Show only the sections of an extensible binary file
    #[arg(long)]
    show_sec_info_only: bool,

    /// Show only the type and size of each composite block
    #[arg(long, conflicts_with = "show_sec_info_only")]
    show_composite_info_only: bool,

    /// llvm-profdata takes these, and does nothing with them for sample profiles.
    #[arg(long, hide = true, aliases = [
        "binary-ids", "covered", "ic-targets", "list-below-cutoff", "memop-sizes", "profile-version",
        "show-vtables", "showcs", "temporal-profile-traces", "text",
    ])]
    counts: bool,

    /// Nor with these.
    #[arg(long, hide = true, alias = "detailed-summary-cutoffs")]
    value_cutoff: Option<String>,

    #[command(flatten)]
    common: CommonArgs,
}

const EXAMPLES: &str = "\
Examples:
  sampleprof show --function=main app.afdo
  sampleprof show --topn=20 --demangle app.afdo | tail -n 23
  sampleprof show --show-format=folded --demangle app.afdo | flamegraph.pl > app.svg";

#[derive(clap::ValueEnum, Clone, Copy)]
enum Style {
    /// llvm-profdata's listing
    Text,
    /// llvm-profdata's JSON
    Json,
    /// One inline stack and its samples a line, for flame graph tools
    Folded,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<()> {
    let (output, input) = (args.common.check()?, Input::open(&args.profile)?);
    if args.show_sec_info_only || args.show_composite_info_only {
        return show_layout(&input, args, output);
    }
    // As for LLVM, an empty name is none.
    let wanted = args.function.as_deref().map(OsStrExt::as_bytes).filter(|name| !name.is_empty());
    if args.all_functions && wanted.is_some() {
        warn("ignored --function, since --all-functions shows all");
    }
    let wanted = wanted.filter(|_| !args.all_functions);
    let name = input.name.clone();
    // The process is about to end, and freeing a large profile would keep the user waiting.
    let loaded = ManuallyDrop::new(timing::phase("read", || load(input, wanted, args))?);
    let functions = match wanted {
        Some(wanted) => {
            lookup::find(&loaded.profile, wanted).map_err(|error| error.context(name))?
        }
        None => loaded.profile.by_total(),
    };
    timing::phase("write", || output.write(|out| write(out, &loaded, &functions, args)))
}

fn show_layout(input: &Input, args: &Args, output: Output) -> anyhow::Result<()> {
    let report = input.with_container(|container| match args.show_sec_info_only {
        true => Ok(reports::sections(&container)),
        false => reports::composite_blocks(&container),
    })?;
    if report.is_none() {
        warn(format_args!(
            "{}: only extensible binary has sections, and this is another format",
            input.name
        ));
    }
    output.write(|out| out.write_all(report.unwrap_or_default().as_bytes()))
}

/// Reads only the function that is wanted, if nothing else is and the file can say where it lies.
fn load(input: Input, wanted: Option<&[u8]>, args: &Args) -> anyhow::Result<Loaded> {
    let options = args.common.read_options();
    if let Some(name) = wanted.map(Name::parse)
        && !(args.show_prof_sym_list || args.detailed_summary || args.hot_list_len().is_some())
        && let Some(profile) =
            input.with_container(|file| file.read_function(name, &options))?.flatten()
    {
        sample_cli::warn_of_losses(&profile);
        return Ok(Loaded { profile, stored_summary: None });
    }
    input.load(&args.common, args.show_prof_sym_list)
}

fn write(
    out: &mut Writer<'_>,
    loaded: &Loaded,
    functions: &[&Function],
    args: &Args,
) -> io::Result<()> {
    let labels = |quoting| Labels::new(loaded.profile.names(), args.demangle, quoting);
    match if args.json { Style::Json } else { args.show_format } {
        Style::Text => listing::write(out, functions, &labels(Quoting::Line))?,
        Style::Json => json::write(out, functions, &labels(Quoting::Json))?,
        Style::Folded => folded::write(out, functions, &labels(Quoting::Frame))?,
    }
    if args.show_prof_sym_list {
        writeln!(out, "======== Dump profile symbol list ========")?;
        loaded.profile.symbols.write_text(out)?;
    }
    if !args.detailed_summary && args.hot_list_len().is_none() {
        return Ok(());
    }
    let summary = loaded.summary();
    if args.detailed_summary {
        reports::write_summary(out, &summary)?;
    }
    args.hot_list_len().map_or(Ok(()), |len| {
        let (threshold, labels) = (summary.hot_threshold(), labels(Quoting::Line));
        reports::write_hot_list(out, &loaded.profile, threshold, len, &labels)
    })
}

impl Args {
    fn hot_list_len(&self) -> Option<usize> {
        self.topn.filter(|&len| len > 0).or(self.hot_func_list.then_some(usize::MAX))
    }
}
