//! Stage one for each kind of input.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use perf_input::{Pid, Recording, Target};
use profile_core::{InputId, Inputs};
use profile_gen::{Counters, Program, TextError};
use rayon::prelude::*;
use tool_cli::{Output, Source};

use crate::args::Args;
use crate::inputs::{self, Files, Finder};
use crate::stats::Stats;
use crate::verdict;

/// What all steps of a run share.
pub(crate) struct Job<'a> {
    pub(crate) args: &'a Args,
    pub(crate) program: &'a Program<'a>,
    pub(crate) path: &'a Path,
    /// What messages call the binary.
    pub(crate) name: &'a str,
    pub(crate) output: &'a Output,
}

/// The counts of some inputs.
#[derive(Default)]
struct Part {
    /// What messages call one of them.
    name: String,
    counters: Counters,
}

impl Job<'_> {
    /// The counts of all inputs.
    pub(crate) fn count(&self, stats: &mut Stats) -> Result<Counters> {
        let inputs = &self.args.inputs;
        let recordings = inputs.recordings();
        let kinds = [&recordings, &inputs.fdata, &inputs.unsymbolized_profile];
        let is_only_kind = kinds.iter().filter(|paths| !paths.is_empty()).count() == 1;
        let find = Finder { output: self.output, is_only_kind };
        let (recordings, fdata, text) = (
            find.files(&recordings, inputs::recording)?,
            find.files(&inputs.fdata, inputs::fdata)?,
            find.files(&inputs.unsymbolized_profile, inputs::unsymbolized)?,
        );
        let parts = [
            recordings.map(|files| self.count_recordings(files, stats)).transpose()?,
            fdata.map(|files| self.count_fdata(files, stats)).transpose()?,
            text.map(|files| self.count_text(files, stats)).transpose()?,
        ];
        let mut parts = parts.into_iter().flatten();
        let first = parts.next().unwrap_or_default();
        let mut counters = parts.try_fold(first, |a, b| self.add(a, b))?.counters;
        if self.args.inputs.ignore_stack_samples && counters.has_contexts() {
            counters = counters.without_contexts();
        }
        ensure!(!counters.is_empty(), "{}: the input holds no count of its code", self.name);
        Ok(counters)
    }

    /// What the addresses of unsymbolized text count from.
    pub(crate) fn text_base(&self) -> u64 {
        match (self.args.stages.use_offset, self.args.stages.use_first_loadable_segment_as_base) {
            (false, _) => 0,
            (true, false) => self.program.code_base(),
            (true, true) => self.program.image_base(),
        }
    }

    /// perf records the real file, where the user may have named a link such as `libz.so.1`.
    fn target(&self) -> Target {
        let paths = [Some(self.path.to_owned()), self.path.canonicalize().ok()];
        let names =
            paths.iter().flatten().filter_map(|path| Some(path.file_name()?.as_bytes().to_vec()));
        let target = self.program.target(names.collect(), self.args.lookup.kernel);
        Target { pid: self.args.inputs.pid.map(Pid), ..target }
    }

    fn add(&self, first: Part, second: Part) -> Result<Part> {
        let used = [&first, &second].into_iter().filter(|part| !part.counters.is_empty());
        verdict::of_stacks(self, used.map(|it| (it.name.as_str(), it.counters.has_contexts())))?;
        let name = if first.counters.is_empty() { second.name } else { first.name };
        Ok(Part { name, counters: first.counters.plus(second.counters) })
    }

    fn count_recordings(&self, files: Files<Recording>, stats: &mut Stats) -> Result<Part> {
        let target = self.target();
        let (counters, samples, reports) =
            profile_gen::count_samples(self.program, &target, &files, self.args.count_options())?;
        let name = names_of(&files);
        if !files.finish()? {
            return Ok(Part::default());
        }
        stats.add_recordings(&reports, &samples);
        verdict::of_recordings(self, &target, &reports, &samples)?;
        Ok(Part { name, counters })
    }

    fn count_fdata(&self, files: Files<Source>, stats: &mut Stats) -> Result<Part> {
        let merged = fdata_merge::fdata::merge(&files, fdata_merge::fdata::Options::default())?;
        let name = names_of(&files);
        if !files.finish()? {
            return Ok(Part::default());
        }
        merged.warnings.iter().for_each(tool_cli::warn);
        if merged.header.mode.no_lbr {
            bail!(
                "{name}: a no_lbr profile has no branch records; instrument the binary with \
                 llvm-bolt -instrument, or record with perf record -b"
            );
        }
        let count =
            || profile_gen::count_fdata(self.program, merged.records(), merged.header.mode.bolted);
        let (counters, records) = timing::phase("follow edges", count);
        stats.add_fdata(&records);
        verdict::of_fdata(self, &name, &records)?;
        Ok(Part { name, counters })
    }

    fn count_text(&self, files: Files<Source>, stats: &mut Stats) -> Result<Part> {
        const ALSO: &str = ", and the --use-offset options that the text was written with";
        let parse = |input: InputId| -> Result<Part> {
            let name = files.name(input);
            let text = files
                .open(input)
                .and_then(|source| source.map(|it| it.into_contents()).transpose());
            let Some(text) = text.with_context(|| name.clone())? else {
                return Ok(Part::default());
            };
            let counters = Counters::parse(self.program, &text, self.text_base())
                .map_err(|it| it.in_input::<TextError>(name.clone()))?;
            // Among many, one file of another build would hardly show in the sum.
            if files.count() > 1 {
                verdict::of_misses(self, &name, counters.fit(self.program), ALSO)?;
            }
            Ok(Part { name, counters })
        };
        // `reduce` keeps the order, so the error is that of the first bad file. With one file to a
        // task it adds in a balanced tree, and not each small file to a large sum.
        let add = |a: Result<Part>, b: Result<Part>| self.add(a?, b?);
        let all = (0..files.count()).into_par_iter().with_max_len(1).map(InputId).map(parse);
        let sum = timing::phase("read counts", || all.reduce_with(add)).transpose()?;
        let (name, counters) = (names_of(&files), sum.unwrap_or_default().counters);
        files.finish()?;
        let fit = timing::phase("check addresses", || counters.fit(self.program));
        stats.add_fit(fit);
        verdict::of_fit(self, &name, fit, ALSO)?;
        Ok(Part { name, counters })
    }
}

/// What a message about all of `inputs` calls them.
fn names_of(inputs: &impl Inputs) -> String {
    profile_core::text::first_few((0..inputs.count()).map(|input| inputs.name(InputId(input))))
}
