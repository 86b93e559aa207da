//! Merging and trimming cold contexts.

use crate::Profile;
use crate::profile::settle;

/// What to do with the records whose total is below a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColdContexts {
    /// Totals below this are cold.
    pub threshold: u64,
    /// Cut them to this many innermost frames, at least 1, and add up those that become equal.
    pub merge_to_depth: Option<usize>,
    /// Drop those that are cold even then, unless they can join a warm record.
    pub trim: bool,
}

impl ColdContexts {
    /// How many callers a record with this total keeps, if it is to be merged. It also loses its
    /// attributes, which spoke of the longer context.
    pub fn callers_kept(&self, total: u64) -> Option<usize> {
        self.merge_to_depth.filter(|_| total < self.threshold).map(|it| it.saturating_sub(1))
    }
}

impl Profile {
    /// Merges or trims the cold records. Trimming also drops the cold functions of a profile that
    /// has no contexts.
    pub fn reduce_cold(&mut self, cold: ColdContexts) {
        let Some(callers) = cold.callers_kept(0).filter(|_| self.kind.context_sensitive) else {
            return self.functions.retain(|f| !cold.trim || f.total() >= cold.threshold);
        };
        let mut cut: Vec<_> =
            self.functions.extract_if(.., |f| f.total() < cold.threshold).collect();
        cut.iter_mut().for_each(|function| function.keep_callers(callers));
        let mut merged = settle(cut, &mut self.losses);
        if cold.trim {
            merged.retain(|f| {
                f.total() >= cold.threshold || self.position(f.callers(), f.name()).is_some()
            });
        }
        self.functions.append(&mut merged);
        self.settle();
    }
}
