//! Stage one for each kind of input.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use perf_input::{Pid, Target};
use profile_core::{InputId, Inputs};
use profile_gen::{Counters, Program, TextError};
use rayon::prelude::*;
use tool_cli::Output;

use crate::args::Args;
use crate::inputs::{self, Files};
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

impl Job<'_> {
    /// The counts of all inputs.
    pub(crate) fn count(&self, stats: &mut Stats) -> Result<Counters> {
        let parts =
            [self.count_recordings(stats)?, self.count_fdata(stats)?, self.count_text(stats)?];
        let mut counters = parts.into_iter().flatten().reduce(Counters::plus).unwrap_or_default();
        if self.args.inputs.ignore_stack_samples && counters.has_contexts() {
            counters.drop_contexts();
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

    fn count_recordings(&self, stats: &mut Stats) -> Result<Option<Counters>> {
        let paths = [&self.args.inputs.perfdata[..], &self.args.inputs.perfscript].concat();
        let Some(files) = Files::find(paths, self.output, inputs::recording)? else {
            return Ok(None);
        };
        let target = self.target();
        let (counters, samples, reports) =
            profile_gen::count_samples(self.program, &target, &files, self.args.count_options())?;
        files.finish()?;
        stats.add_recordings(&reports, &samples);
        verdict::of_recordings(self, &target, &reports, &samples)?;
        Ok(Some(counters))
    }

    fn count_fdata(&self, stats: &mut Stats) -> Result<Option<Counters>> {
        let paths = self.args.inputs.fdata.clone();
        let Some(files) = Files::find(paths, self.output, inputs::fdata)? else { return Ok(None) };
        let merged = fdata_merge::fdata::merge(&files, fdata_merge::fdata::Options::default())?;
        let name = names_of(&files);
        files.finish()?;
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
        Ok(Some(counters))
    }

    fn count_text(&self, stats: &mut Stats) -> Result<Option<Counters>> {
        let paths = self.args.inputs.unsymbolized_profile.clone();
        let Some(files) = Files::find(paths, self.output, inputs::unsymbolized)? else {
            return Ok(None);
        };
        let (program, base) = (self.program, self.text_base());
        let parse = |input: InputId| -> Result<Counters> {
            let text = files
                .open(input)
                .and_then(|source| source.map(|it| it.into_contents()).transpose());
            let Some(text) = text.with_context(|| files.name(input))? else {
                return Ok(Counters::default());
            };
            Ok(Counters::parse(program, &text, base)
                .map_err(|it| it.in_input::<TextError>(files.name(input)))?)
        };
        // `reduce` keeps the order, so the error is that of the first bad file.
        let add = |a: Result<Counters>, b: Result<Counters>| Ok(a?.plus(b?));
        let all = (0..files.count()).into_par_iter().map(InputId).map(parse);
        let counters = timing::phase("read counts", || all.reduce_with(add)).transpose()?;
        let name = names_of(&files);
        files.finish()?;
        let fit = timing::phase("check addresses", || counters.as_ref().map(|it| it.fit(program)))
            .unwrap_or_default();
        stats.add_fit(fit);
        verdict::of_fit(
            self,
            &name,
            fit,
            ", and the --use-offset options that the text was written with",
        )?;
        Ok(counters)
    }
}

/// What a message about all of `inputs` calls them.
pub(crate) fn names_of(inputs: &impl Inputs) -> String {
    profile_core::text::first_few((0..inputs.count()).map(|input| inputs.name(InputId(input))))
}
