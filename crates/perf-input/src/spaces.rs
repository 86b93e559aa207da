//! Where the target's code lies in each process, at one moment of a recording.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::EXTERNAL;
use crate::event::Pid;
use crate::target::{Placement, Target};

/// A stretch of run-time addresses that shows the target's code.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    start: u64,
    end: u64,
    /// A run-time address less its link-time address.
    bias: u64,
}

impl Window {
    pub(crate) fn new(start: u64, len: u64, linked_start: u64) -> Window {
        Window { start, end: start.saturating_add(len), bias: start.wrapping_sub(linked_start) }
    }

    #[inline]
    fn contains(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }
}

/// What an event does to the address spaces.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    MapTarget { pid: Pid, windows: Box<[Window]> },
    MapKernel(Box<[Window]>),
    MapOther { pid: Pid, range: Range<u64>, is_anonymous: bool },
    Fork { child: Pid, parent: Pid },
    Exec(Pid),
}

/// Windows that do not overlap, by their start. Each of very many processes may add one.
#[derive(Clone, Debug, Default)]
struct Windows(BTreeMap<u64, Window>);

impl Windows {
    fn insert(&mut self, window: Window) {
        if window.start < window.end {
            self.remove(window.start..window.end);
            self.0.insert(window.start, window);
        }
    }

    /// Clears `range`, and returns the parts of it that were in windows.
    fn remove(&mut self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut cleared = Vec::new();
        while !range.is_empty()
            && let Some((_, &window)) = self.0.range(..range.end).next_back()
            && window.end > range.start
        {
            self.0.remove(&window.start);
            let rests =
                [Window { end: range.start, ..window }, Window { start: range.end, ..window }];
            self.0
                .extend(rests.into_iter().filter(|it| it.start < it.end).map(|it| (it.start, it)));
            cleared.push(window.start.max(range.start)..window.end.min(range.end));
        }
        cleared
    }

    fn at(&self, address: u64) -> Option<Window> {
        let (_, &window) = self.0.range(..=address).next_back()?;
        window.contains(address).then_some(window)
    }
}

/// A set of addresses, as the end of each run by its start. A JIT compiler maps very many.
#[derive(Clone, Debug, Default)]
struct Runs(BTreeMap<u64, u64>);

impl Runs {
    fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&first, &last)) =
            self.0.range(..=end).next_back().filter(|run| *run.1 >= start)
        {
            self.0.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        self.0.insert(start, end);
    }

    fn contains(&self, address: u64) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

#[derive(Clone, Debug, Default)]
struct Process {
    target: Windows,
    /// The other code that it has mapped while it had none of the target's. Forks share it.
    other: Arc<Runs>,
}

/// The address spaces of all processes.
pub(crate) struct Spaces {
    processes: FxHashMap<Pid, Process>,
    /// The target's mappings in any process, the later over the earlier.
    anywhere: Windows,
    only: Option<Pid>,
    is_kernel: bool,
}

impl Spaces {
    pub(crate) fn new(target: &Target) -> Spaces {
        let mut anywhere = Windows::default();
        if target.placement == Placement::Fixed {
            target.windows_moved_by(0).iter().for_each(|&window| anywhere.insert(window));
        }
        let is_kernel = matches!(target.placement, Placement::Kernel { .. });
        Spaces { processes: FxHashMap::default(), anywhere, only: target.pid, is_kernel }
    }

    pub(crate) fn apply(&mut self, change: &Change) {
        match change {
            Change::MapTarget { pid, windows } => {
                let process = self.processes.entry(*pid).or_default();
                for &window in windows {
                    process.target.insert(window);
                    if self.only.is_none_or(|only| only == *pid) {
                        self.anywhere.insert(window);
                    }
                }
            }
            Change::MapKernel(windows) => {
                self.anywhere = Windows::default();
                windows.iter().for_each(|&window| self.anywhere.insert(window));
            }
            Change::MapOther { pid, range, is_anonymous } => {
                let process = self.processes.entry(*pid).or_default();
                if !is_anonymous {
                    for lost in process.target.remove(range.clone()) {
                        self.anywhere.remove(lost);
                    }
                }
                if process.target.0.is_empty() {
                    Arc::make_mut(&mut process.other).insert(range.clone());
                }
            }
            Change::Fork { child, parent } => {
                let copy = self.processes.get(parent).cloned().unwrap_or_default();
                self.processes.insert(*child, copy);
            }
            Change::Exec(pid) => drop(self.processes.insert(*pid, Process::default())),
        }
    }

    /// Whether any event was about `pid`.
    pub(crate) fn knows(&self, pid: Pid) -> bool {
        self.processes.contains_key(&pid)
    }

    /// How to read a sample of process `pid`, or of an unknown one.
    ///
    /// A process that was not seen to map the target may still have it from a fork that the
    /// recording does not show. It gets the mappings of the others, except where it has its own.
    pub(crate) fn view(&self, pid: Option<Pid>) -> View<'_> {
        let own = pid.filter(|_| !self.is_kernel).and_then(|pid| self.processes.get(&pid));
        let (windows, hidden) = match own {
            None => (&self.anywhere, None),
            Some(own) if own.target.0.is_empty() => (&self.anywhere, Some(&*own.other)),
            Some(own) => (&own.target, None),
        };
        View { windows, hidden, recent: windows.0.values().next().copied().unwrap_or_default() }
    }
}

/// One process's address space.
pub(crate) struct View<'a> {
    windows: &'a Windows,
    hidden: Option<&'a Runs>,
    /// The window of the last address, which mostly holds the next one too.
    recent: Window,
}

impl View<'_> {
    /// The link-time address in the target, or [`EXTERNAL`].
    #[inline]
    pub(crate) fn translate(&mut self, address: u64) -> u64 {
        if !self.recent.contains(address) {
            let has_others = self.windows.0.len() > 1;
            match has_others.then(|| self.windows.at(address)).flatten() {
                Some(window) => self.recent = window,
                None => return EXTERNAL,
            }
        }
        if self.hidden.is_some_and(|hidden| hidden.contains(address)) {
            return EXTERNAL;
        }
        address.wrapping_sub(self.recent.bias)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_touch_become_one() {
        let mut runs = Runs::default();
        [10..20, 40..50, 60..70, 20..25, 45..65, 0..5].into_iter().for_each(|it| runs.insert(it));
        assert_eq!(runs.0, BTreeMap::from([(0, 5), (10, 25), (40, 70)]));
        assert_eq!([9, 10, 24, 25].map(|it| runs.contains(it)), [false, true, true, false]);
    }

    #[test]
    fn a_fork_copies_no_mappings_of_other_files() {
        let mut spaces = Spaces {
            processes: FxHashMap::default(),
            anywhere: Windows::default(),
            only: None,
            is_kernel: false,
        };
        spaces.apply(&Change::MapOther { pid: Pid(1), range: 10..20, is_anonymous: false });
        spaces.apply(&Change::Fork { child: Pid(2), parent: Pid(1) });
        assert!(Arc::ptr_eq(&spaces.processes[&Pid(1)].other, &spaces.processes[&Pid(2)].other));
    }

    #[test]
    fn a_later_window_cuts_into_earlier_ones() {
        let mut windows = Windows::default();
        for (start, len) in [(10, 30), (50, 10), (20, 5), (35, 20), (0, 10)] {
            windows.insert(Window::new(start, len, 0));
        }
        let found: Vec<_> = windows.0.values().map(|w| (w.start, w.end, w.bias)).collect();
        let expected =
            [(0, 10, 0), (10, 20, 10), (20, 25, 20), (25, 35, 10), (35, 55, 35), (55, 60, 50)];
        assert_eq!(found, expected);
        assert_eq!(windows.remove(22..22), []);
        assert_eq!(windows.remove(22..30), [25..30, 22..25]);
        let biases = [21, 22, 29, 30, 60].map(|address| windows.at(address).map(|it| it.bias));
        assert_eq!(biases, [Some(20), None, None, Some(10), None]);
    }
}
