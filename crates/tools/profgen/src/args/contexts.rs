//! The options for context-sensitive profiles.

use clap::ArgAction;
use profile_gen::{ContextOptions, Preinlining, Shortening};
use sample_profile::MAX_DEPTH;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Contexts", about = None, long_about = None)]
pub(super) struct ContextArgs {
    /// Write contexts as inlinees of their callers
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    gen_cs_nested_profile: bool,

    /// Then also add each context to its function's own record
    #[arg(long)]
    generate_merged_base_profiles: bool,

    /// Shorten the contexts that are not hot, and add them up [default: without the pre-inliner]
    #[arg(long, value_name = "BOOL")]
    csprof_merge_cold_context: Option<bool>,

    /// Shorten them to K frames; 1 leaves only the function
    #[arg(long, value_name = "K", default_value_t = 1)]
    csprof_max_cold_context_depth: usize,

    /// Keep the innermost K callers; -1 is no limit
    #[arg(long, value_name = "K", default_value_t = -1, allow_negative_numbers = true)]
    csprof_max_context_depth: i32,

    /// With probes, keep the innermost K calls that were not inlined; -1 is no limit
    #[arg(long, value_name = "K", default_value_t = -1, allow_negative_numbers = true)]
    csprof_max_unsymbolized_context_depth: i32,

    /// Drop runs of up to N calls that directly repeat; -1 is no limit
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true)]
    compress_recursion: i32,

    /// With probes, put back the frames that tail calls took off the stack
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    infer_missing_frames: bool,

    /// Put back at most N such frames in a row [default: no limit]
    #[arg(long, value_name = "N")]
    max_search_depth: Option<usize>,

    #[command(flatten)]
    preinliner: PreinlinerArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pre-inliner", about = None, long_about = None)]
struct PreinlinerArgs {
    /// Keep only the contexts that the compiler should inline
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    csspgo_preinliner: bool,

    /// Choose those that the binary had inlined
    #[arg(long)]
    csspgo_replay_preinline: bool,

    /// Sizes are bytes of code; if not, lines of the profile
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    use_context_cost_for_preinliner: bool,

    /// The hottest callee may have 100 times this size
    #[arg(long, value_name = "SIZE", default_value_t = 1500)]
    sample_profile_hot_inline_threshold: u32,

    /// A cold callee must be smaller than this
    #[arg(long, value_name = "SIZE", default_value_t = 0)]
    sample_profile_cold_inline_threshold: u32,

    /// A callee that the binary had inlined may be N times as large
    #[arg(long, value_name = "N", default_value_t = 100)]
    csspgo_preinliner_multiplier_for_previous_inlining: u32,

    /// A function may grow N times
    #[arg(long, value_name = "N", default_value_t = 12)]
    sample_profile_inline_growth_limit: u32,

    /// It may always grow to this size
    #[arg(long, value_name = "SIZE", default_value_t = 100)]
    sample_profile_inline_limit_min: u32,

    /// It stops growing at this size
    #[arg(long, value_name = "SIZE", default_value_t = 50_000)]
    sample_profile_inline_limit_max: u32,
}

impl PreinlinerArgs {
    fn options(&self) -> Option<Preinlining> {
        self.csspgo_preinliner.then_some(Preinlining {
            sizes_from_code: self.use_context_cost_for_preinliner,
            replay: self.csspgo_replay_preinline,
            cold_size: self.sample_profile_cold_inline_threshold,
            hot_size: self.sample_profile_hot_inline_threshold,
            was_inlined_bonus: self.csspgo_preinliner_multiplier_for_previous_inlining,
            growth: self.sample_profile_inline_growth_limit,
            min_grown_size: self.sample_profile_inline_limit_min,
            max_grown_size: self.sample_profile_inline_limit_max,
        })
    }
}

impl ContextArgs {
    pub(super) fn options(&self) -> ContextOptions {
        let preinline = self.preinliner.options();
        let merges_cold = self.csprof_merge_cold_context.unwrap_or(preinline.is_none());
        let max_tail_calls = self.max_search_depth.unwrap_or(usize::MAX);
        ContextOptions {
            shortening: self.shortening(),
            max_tail_calls: self.infer_missing_frames.then_some(max_tail_calls),
            preinline,
            merge_cold_to_depth: merges_cold.then_some(self.csprof_max_cold_context_depth),
            nest: self.gen_cs_nested_profile,
            also_top_level: self.generate_merged_base_profiles,
        }
    }

    /// What is done to contexts while they are still addresses.
    pub(super) fn unsymbolized_shortening(&self) -> Shortening {
        let shortening = self.shortening();
        let depths = [shortening.max_depth, limit(self.csprof_max_unsymbolized_context_depth)];
        Shortening { max_depth: depths.into_iter().flatten().min(), ..shortening }
    }

    fn shortening(&self) -> Shortening {
        Shortening {
            max_repeat: limit(self.compress_recursion),
            // No reader would take a deeper context.
            max_depth: Some(
                limit(self.csprof_max_context_depth).unwrap_or(MAX_DEPTH).min(MAX_DEPTH - 1),
            ),
        }
    }
}

/// A negative limit is none.
fn limit(value: i32) -> Option<usize> {
    usize::try_from(value).ok()
}
