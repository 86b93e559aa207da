//! Merges YAML profiles.
//!
//! Two kinds of number mean something only within one file: function ids, and places in the table
//! of probe descriptors. So each input is read whole, those numbers are replaced by what they stand
//! for, and its functions are added to the totals by name. Functions that do not agree are kept
//! apart until the end, where all choices are made by content and never by order of arrival.

mod align;
mod header;
mod layout;
mod merged;
mod numbering;
mod tables;
mod totals;
mod versions;

use bolt_profile::yaml;
use profile_core::{InputError, Inputs, text};

pub use self::merged::Merged;
use self::totals::Totals;

/// What to do with a function whose code differs between inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    /// Fail.
    #[default]
    Error,
    /// Keep the version with the largest sum of counts.
    Heaviest,
    /// Leave the function out.
    Drop,
}

/// Why an input could not be merged.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is not a valid profile.
    #[error(transparent)]
    Read(#[from] yaml::Error),
    /// Its header does not fit an earlier input's.
    #[error("this has {value}, but {other} has {other_value}; they cannot be merged")]
    Header {
        /// What this input has.
        value: &'static str,
        /// The earlier input.
        other: String,
        /// What that has.
        other_value: &'static str,
    },
    /// A function's code differs from that in an earlier input.
    #[error("function {function} has {difference} in {other} ({} in all)", text::counted(*count, "such function"))]
    Conflict {
        /// The function; the first, if there are several.
        function: String,
        /// What this input has, and what the earlier one has.
        difference: String,
        /// The earlier input.
        other: String,
        /// How many functions differ.
        count: u64,
    },
}

/// What the user should know about a merge that succeeded. Lists name the first few.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// What the reader noticed.
    #[error(transparent)]
    Read(#[from] yaml::Warning),
    /// A header field differs between inputs.
    #[error("the inputs differ in {key}: {values}")]
    HeadersDiffer {
        /// The field.
        key: &'static str,
        /// Its values, each with an input.
        values: String,
    },
    /// The inputs number their functions differently.
    #[error(
        "function ids differ between the inputs, as between builds; the functions were numbered anew"
    )]
    Renumbered,
    /// Conflicts were settled by [`OnConflict::Heaviest`].
    #[error(
        "kept only the heaviest version of functions whose code differs between the inputs: {0}"
    )]
    KeptHeaviest(String),
    /// Conflicts were settled by [`OnConflict::Drop`].
    #[error("left out the functions whose code differs between the inputs: {0}")]
    Dropped(String),
    /// Blocks were lined up without proof of their ids.
    #[error(
        "the inputs split the blocks of some functions differently; all counts are kept, but some block ids are best guesses in: {0}"
    )]
    GuessedBlocks(String),
    /// Edges have no place in the chosen numbering of blocks.
    #[error(
        "the inputs split the blocks of some functions differently, and counts of {count} in all could not be placed in: {functions}"
    )]
    Unplaced {
        /// The sum of their counts.
        count: u64,
        /// The functions.
        functions: String,
    },
    /// Inputs have inline trees but nothing for them to point into.
    #[error(
        "dropped the probes of inputs that have no pseudo_probe_desc, as LLVM's merge-fdata leaves them; probe-annotate restores probes: {0}"
    )]
    NoDescriptors(String),
    /// A function has different inline trees in different inputs.
    #[error(
        "kept the probes of one inline tree, its own or else the largest, for each function that has several: {0}"
    )]
    TreesDiffer(String),
    /// A count reached the limit.
    #[error("counter overflow: some counts are held at 2^64-1")]
    Saturated,
}

/// Adds up the profiles in `inputs`.
pub fn merge(
    inputs: &(impl Inputs + ?Sized),
    on_conflict: OnConflict,
) -> Result<Merged, InputError<Error>> {
    let totals = Totals::default();
    let add = |input, document| {
        timing::task("add up", || totals.add(input, inputs.weight(input), document));
    };
    timing::phase("read and add up", || yaml::read_each(inputs, add)).map_err(
        |InputError { input, position, error }| InputError { input, position, error: error.into() },
    )?;
    timing::phase("settle and sort", || Merged::new(totals, inputs, on_conflict))
}
