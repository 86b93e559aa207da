//! What is done to the sum before it is written.

use anyhow::bail;
use profile_core::Guid;
use profile_core::text::counted;
use rustc_hash::{FxHashMap, FxHashSet};
use sample_profile::{ColdContexts, Name, Profile, WriteOptions};
use tool_cli::warn;

use super::args::{EditArgs, Layout};
use super::lists;
use super::pattern::Pattern;

/// The edits that were asked for, with their files read.
pub(super) struct Edits<'a> {
    args: &'a EditArgs,
    renamings: FxHashMap<Guid, Box<[u8]>>,
    dropped: FxHashSet<Guid>,
}

impl<'a> Edits<'a> {
    pub(super) fn load(args: &'a EditArgs) -> anyhow::Result<Edits<'a>> {
        let renamings = lists::given(&args.remapping_file).next();
        let renamings = renamings.map(lists::read_renamings).transpose()?;
        let list = lists::read_symbols(&args.drop_functions_from)?;
        // The text of an MD5 profile has its GUIDs in decimal, and lists are cut from such text.
        let decimal = list.names().map(Name::parse).filter(|name| name.text().is_none());
        let dropped = list.to_guids().into_iter().chain(decimal.map(Name::guid)).collect();
        Ok(Edits { args, renamings: renamings.unwrap_or_default(), dropped })
    }

    pub(super) fn apply(
        &self,
        profile: &mut Profile,
        options: &WriteOptions,
    ) -> anyhow::Result<()> {
        let (args, had_records) = (self.args, !profile.functions().is_empty());
        if !self.renamings.is_empty() {
            let guids = profile.names().guids();
            profile.rename(|id| self.renamings.get(&guids[id.index()]).map(|new| Name::parse(new)));
        }
        self.reduce_cold(profile);
        match args.convert_sample_profile_layout {
            Some(Layout::Nest) => profile.nest(args.generate_merged_base_profiles),
            Some(Layout::Flat) => profile.flatten(),
            None => {}
        }
        self.filter(profile);
        if !self.dropped.is_empty() {
            let guids = profile.names().guids();
            let is_dropped: Vec<bool> =
                guids.iter().map(|guid| self.dropped.contains(guid)).collect();
            profile.drop_functions(|id| is_dropped[id.index()]);
        }
        if args.drop_call_targets {
            profile.drop_call_targets();
        }
        if let Some(count) = args.keep_hottest {
            profile.keep_hottest(count.get());
        }
        if had_records && profile.functions().is_empty() {
            warn("the options dropped every function; the result has none");
        }
        if args.output_size_limit > 0 {
            shrink(profile, args.output_size_limit, options)?;
        }
        Ok(())
    }

    fn reduce_cold(&self, profile: &mut Profile) {
        let args = self.args;
        if !args.sample_merge_cold_context && !args.sample_trim_cold_context {
            return;
        }
        let from_summary = || profile.summary().threshold(args.profile_summary_cutoff_cold);
        let threshold = args.profile_summary_cold_count.unwrap_or_else(from_summary);
        let depth = args.sample_frame_depth_for_cold_context.get();
        let merge_to_depth = args.sample_merge_cold_context.then_some(depth);
        profile.reduce_cold(ColdContexts {
            threshold,
            merge_to_depth,
            trim: args.sample_trim_cold_context,
        });
    }

    fn filter(&self, profile: &mut Profile) {
        let patterns @ [keep, drop] = [&self.args.function, &self.args.no_function]
            .map(|pattern| pattern.as_ref().filter(|pattern| pattern.is_given()));
        if keep.is_none() && drop.is_none() {
            return;
        }
        if patterns.into_iter().flatten().any(Pattern::needs_strings)
            && profile.functions().iter().any(|f| profile.names().get(f.name()).text().is_none())
        {
            warn("a regular expression sees only the digits of MD5 names; give one whole name");
        }
        profile.retain(|function, names| {
            let matches = |pattern: &Pattern| pattern.matches(function, names);
            keep.is_none_or(matches) && !drop.is_some_and(matches)
        });
    }
}

/// Drops the coldest records until the output fits. Hot records are the large ones, so the share
/// that is kept is the square of the share of bytes; this keeps the same ones as LLVM.
fn shrink(profile: &mut Profile, limit: u64, options: &WriteOptions) -> anyhow::Result<()> {
    loop {
        let size = sample_profile::encode(profile, options)?.size();
        if size <= limit {
            return Ok(());
        }
        let (count, share) = (profile.functions().len(), limit as f64 / size as f64);
        if count <= 1 {
            let what = counted(count as u64, "function");
            bail!("the output cannot fit in {limit} bytes: with {what} it has {size}");
        }
        profile.keep_hottest(((count as f64 * share * share).round() as usize).clamp(1, count - 1));
    }
}
