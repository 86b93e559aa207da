//! Functions by heat, for `--print`.

use std::borrow::Cow;
use std::io::{self, Write};

use profile_core::text::Printable;
use rayon::prelude::*;

/// What functions are ranked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// How often they were entered.
    Executions,
    /// How many branches were taken inside them.
    Branches,
}

/// Functions with a count each, the largest first.
#[derive(Debug)]
pub struct Ranking<'a> {
    title: &'static str,
    functions: Vec<(Cow<'a, [u8]>, u64)>,
}

impl Measure {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Measure::Executions => "execution count",
            Measure::Branches => "total branch count",
        }
    }
}

impl<'a> Ranking<'a> {
    pub(crate) fn new(
        title: &'static str,
        functions: impl Iterator<Item = (Cow<'a, [u8]>, u64)>,
    ) -> Self {
        let mut functions: Vec<_> = functions.collect();
        functions.par_sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        Ranking { title, functions }
    }

    /// Writes the list as LLVM's merge-fdata prints it.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "Functions sorted by {}:", self.title)?;
        self.functions
            .iter()
            .try_for_each(|(name, count)| writeln!(out, "{} : {count}", Printable(name)))?;
        out.flush()
    }
}
