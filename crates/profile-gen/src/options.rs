//! The choices of stage two.

use sample_profile::Summary;

use crate::{Preinlining, Shortening};

/// How a profile is made.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Give every function a record, not only those that ran.
    pub zero_fill_all: bool,
    /// Make each total the sum of the lines.
    pub totals_from_lines: bool,
    /// Drop the records that are cold.
    pub trim_cold: bool,
    /// Without contexts: have the compiler inline just what the profile has inlined.
    pub mark_pre_inlined: bool,
    /// Store the names of all functions that have code.
    pub list_symbols: bool,
    /// From which count on code is hot.
    pub hot: Threshold,
    /// Up to which count code is cold.
    pub cold: Threshold,
    /// What matters only if there are contexts.
    pub contexts: ContextOptions,
}

/// No record is dropped or merged.
impl Default for Options {
    fn default() -> Options {
        Options {
            zero_fill_all: false,
            totals_from_lines: false,
            trim_cold: false,
            mark_pre_inlined: false,
            list_symbols: false,
            hot: Threshold::Cutoff(Summary::HOT_CUTOFF),
            cold: Threshold::Cutoff(Summary::COLD_CUTOFF),
            contexts: ContextOptions::default(),
        }
    }
}

/// A count that divides a profile's lines.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    /// The smallest that is needed to cover this many millionths of all samples.
    Cutoff(u32),
    /// Just this one.
    Count(u64),
}

impl Threshold {
    pub(crate) fn of(self, summary: &Summary) -> u64 {
        match self {
            Threshold::Cutoff(cutoff) => summary.threshold(cutoff),
            Threshold::Count(count) => count,
        }
    }
}

/// How a context-sensitive profile is made.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextOptions {
    /// What is done to each context.
    pub shortening: Shortening,
    /// The most tail calls in a row that are put back into a context of probes, if any are.
    pub max_tail_calls: Option<usize>,
    /// Keep only the contexts that the compiler should inline.
    pub preinline: Option<Preinlining>,
    /// Cut cold contexts to this many frames, and add them up.
    pub merge_cold_to_depth: Option<usize>,
    /// Write contexts as inlinees of their callers.
    pub nest: bool,
    /// When nesting, also add each context to its function's own record.
    pub also_top_level: bool,
}

impl ContextOptions {
    pub(crate) fn needs_sizes(&self) -> bool {
        self.preinline.is_some_and(|preinlining| preinlining.sizes_from_code)
    }
}
