//! `sampleprof merge`.

mod args;
mod edits;
mod lists;
mod pattern;

use std::io::{self, Write};
use std::mem::{self, ManuallyDrop};

use anyhow::bail;
use profile_core::count::Weight;
use profile_core::text::first_few;
use profile_core::{InputId, Inputs};
use sample_profile::{Format, GcovVersion, MergeOptions, Profile, ReadOptions};
use symlist::{SymbolList, Union};
use tool_cli::{InputList, Output, Source, warn};

pub(crate) use self::args::Args;
use self::args::FailureMode;
use self::edits::Edits;

pub(crate) fn run(mut args: Args) -> anyhow::Result<()> {
    let output = args.common.check()?;
    let inputs =
        timing::phase("find inputs", || InputList::new(mem::take(&mut args.inputs), &output))?;
    if args.dump_input_file_list {
        return Output::stdout().write(|out| list_inputs(&inputs, out));
    }
    // Whatever can fail without the profiles fails before they are read.
    let list_files = args.edits.remapping_file.iter().chain(&args.edits.drop_functions_from);
    inputs.check_stdin_once(lists::given(list_files.chain(&args.symbols.prof_sym_list)))?;
    let write_options = args.format.check(&output)?;
    let edits = Edits::load(&args.edits)?;
    let extra_symbols = lists::read_symbols(&args.symbols.prof_sym_list)?;

    let symbol_limit = match args.symbols.drop_profile_symbol_list {
        true => 0,
        false => args.symbols.profile_symbol_list_cutoff.unwrap_or(usize::MAX),
    };
    let gcov_origins = write_options.format == Format::Gcov(GcovVersion::V3);
    let options = MergeOptions {
        read: ReadOptions { symbol_limit, gcov_origins, ..args.common.read_options() },
        skip_damaged: args.failure_mode != FailureMode::Any,
        hash_symbols: write_options.md5_symbols,
    };
    // The process is about to end, and freeing a large result would keep the user waiting.
    let mut profile = ManuallyDrop::new(timing::phase("merge", || merge(inputs, &options))?);
    profile.summary_by_context = !args.common.profile_summary_contextless;
    add_symbols(&mut profile, extra_symbols);
    timing::phase("edit", || edits.apply(&mut profile, &write_options))?;
    sample_cli::write(&profile, &write_options, output)
}

fn merge(inputs: InputList, options: &MergeOptions) -> anyhow::Result<Profile> {
    let merged = sample_profile::merge(&Profiles(&inputs), options)?;
    inputs.finish()?;
    let damaged = first_few(&merged.damaged);
    match (merged.added, merged.damaged.len()) {
        (_, 0) => {}
        (0, _) => bail!("no usable input: all are damaged ({damaged})"),
        // Each is named, since each is a run that someone may want to repeat.
        _ => merged.damaged.iter().for_each(|error| warn(format_args!("skipped {error}"))),
    }
    merged.notes.iter().for_each(warn);
    Ok(merged.profile)
}

fn add_symbols(profile: &mut Profile, extra: SymbolList<'static>) {
    if profile.symbols.is_empty() {
        profile.symbols = extra;
    } else if !extra.is_empty() {
        // An MD5 list stays one, even if the extra names happen to cover it.
        let is_md5 = !profile.symbols.unnamed().is_empty();
        let mut union = if is_md5 { Union::of_guids() } else { Union::default() };
        union.add(&mem::take(&mut profile.symbols));
        union.add(&extra);
        profile.symbols = union.finish();
    }
}

fn list_inputs(inputs: &InputList, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let mut ids = (0..inputs.count()).map(InputId);
    ids.try_for_each(|input| writeln!(out, "{},{}", inputs.weight(input), inputs.name(input)))
}

/// The inputs, of which those that are plainly no sample profile fail to open.
struct Profiles<'a>(&'a InputList);

impl Inputs for Profiles<'_> {
    type Reader = Source;

    fn count(&self) -> usize {
        self.0.count()
    }

    fn open(&self, input: InputId) -> io::Result<Option<Source>> {
        self.0.open(input)?.map(sample_cli::check_kind).transpose()
    }

    fn name(&self, input: InputId) -> String {
        self.0.name(input)
    }

    fn weight(&self, input: InputId) -> Weight {
        self.0.weight(input)
    }
}
