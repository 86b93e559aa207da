//! How alike two profiles are, by llvm-profdata's measures.
//!
//! Only the counts of lines matter: not totals, heads or call targets. Records are paired by key and
//! lines by location, and an inlinee that one side lacks is one unit with the sum of its lines.

use std::cmp::{Ordering, Reverse};

use rayon::prelude::*;

use crate::{Function, Line, Location, Profile};

/// One thing of the base profile, and the same of the test profile.
pub type Pair<T> = [T; 2];

/// How many things each side has, and how many both have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shared {
    /// In both.
    pub both: u128,
    /// In one side alone.
    pub only: Pair<u128>,
}

impl Shared {
    /// The share of all things that is in both, from 0 to 1.
    pub fn ratio(&self) -> f64 {
        ratio(self.both, self.both + self.only[0] + self.only[1])
    }

    fn count(&mut self, is_in: Pair<bool>, count: u128) {
        match is_in {
            [true, true] => self.both += count,
            [true, false] => self.only[0] += count,
            [false, true] => self.only[1] += count,
            [false, false] => {}
        }
    }

    fn add(&mut self, other: Shared) {
        self.both += other.both;
        self.only = [0, 1].map(|side| self.only[side] + other.only[side]);
    }
}

/// The comparison of a function, or of a whole profile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measures {
    /// From 0 to 1: how alike the distributions are, whatever their scale.
    pub similarity: f64,
    /// The sum of all counts.
    pub samples: Pair<u128>,
    /// The samples at places that the other side lacks.
    pub unique_samples: Pair<u128>,
    /// Place by place, the smaller count is in both, and the rest of the larger in one.
    pub shared_samples: Shared,
    /// The lines whose count reaches the profile's hot threshold.
    pub hot_lines: Shared,
}

/// The comparison of two profiles.
pub struct Overlap<'a> {
    /// What was compared.
    pub profiles: Pair<&'a Profile>,
    /// Of the whole.
    pub program: Measures,
    /// The top-level records.
    pub functions: Shared,
    /// Those with a hot line.
    pub hot_functions: Shared,
    /// Of each key that either has, in key order.
    pub records: Vec<Record<'a>>,
}

/// The comparison of the records that have one key.
pub struct Record<'a> {
    /// At least one is there.
    pub functions: Pair<Option<&'a Function>>,
    /// How alike they are.
    pub measures: Measures,
}

/// `part / whole`, and 0 for no whole.
pub fn ratio(part: u128, whole: u128) -> f64 {
    // Converting 64 bits is one instruction, and 128 is a long call.
    let float = |n: u128| u64::try_from(n).map_or_else(|_| wide_float(n), |n| n as f64);
    if whole == 0 { 0.0 } else { float(part) / float(whole) }
}

#[cold]
#[inline(never)]
fn wide_float(number: u128) -> f64 {
    number as f64
}

/// Compares two profiles of one kind, each with its hot threshold. If only one has MD5 names, the
/// other's names are put in the same order.
pub fn overlap<'a>(mut profiles: Pair<&'a mut Profile>, thresholds: Pair<u64>) -> Overlap<'a> {
    if profiles.iter().any(|profile| profile.names().has_guids()) {
        profiles.iter_mut().for_each(|profile| profile.order_by_guid());
    }
    let profiles = profiles.map(|profile| &*profile);
    let comparer = Comparer { ranks: common_ranks(profiles), thresholds };
    let functions = profiles.map(Profile::functions);
    let by_key = |a: usize, b: usize| {
        comparer.key(0, &functions[0][a]).cmp(comparer.key(1, &functions[1][b]))
    };
    let pairs: Vec<_> = pair_up(functions.map(<[_]>::len), by_key).collect();
    let compare = |places: Pair<Option<usize>>| {
        let pair = [0, 1].map(|side| places[side].map(|index| &functions[side][index]));
        Record { functions: pair, measures: comparer.compare(pair) }
    };
    let records = pairs.into_par_iter().map(compare).collect();
    let (program, functions, hot_functions) = Default::default();
    let mut overlap = Overlap { profiles, program, functions, hot_functions, records };

    let program = &mut overlap.program;
    program.samples =
        [0, 1].map(|side| overlap.records.iter().map(|it| it.measures.samples[side]).sum());
    for Record { functions: pair, measures: record } in &mut overlap.records {
        let [base, test] = [0, 1].map(|side| ratio(record.samples[side], program.samples[side]));
        record.similarity *= 1.0 - (base - test).abs();
        program.similarity += record.similarity * (base + test) / 2.0;
        program.unique_samples =
            [0, 1].map(|side| program.unique_samples[side] + record.unique_samples[side]);
        program.shared_samples.add(record.shared_samples);
        program.hot_lines.add(record.hot_lines);
        overlap.functions.count(pair.map(|function| function.is_some()), 1);
        let is_hot = |side: usize| pair[side].is_some_and(|f| f.max_count() >= thresholds[side]);
        overlap.hot_functions.count([0, 1].map(is_hot), 1);
    }
    overlap
}

/// Pairs the places of the equal items of two sorted sequences with these lengths.
fn pair_up(
    lens: Pair<usize>,
    compare: impl Fn(usize, usize) -> Ordering,
) -> impl Iterator<Item = Pair<Option<usize>>> {
    let (mut a, mut b) = (0, 0);
    std::iter::from_fn(move || {
        let order = match (a < lens[0], b < lens[1]) {
            (true, true) => compare(a, b),
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
            (false, false) => return None,
        };
        let pair = [order.is_le().then_some(a), order.is_ge().then_some(b)];
        (a, b) = (a + usize::from(order.is_le()), b + usize::from(order.is_ge()));
        Some(pair)
    })
}

/// For each name of each profile, its place among the names of both.
fn common_ranks(profiles: Pair<&Profile>) -> Pair<Vec<usize>> {
    let [base, test] = profiles.map(Profile::names);
    let mut ranks = [Vec::new(), Vec::new()];
    let pairs = pair_up([base.len(), test.len()], |a, b| base.compare(a, test, b));
    for (rank, pair) in pairs.enumerate() {
        ranks.iter_mut().zip(pair).for_each(|(ranks, place)| ranks.extend(place.map(|_| rank)));
    }
    ranks
}

struct Comparer {
    ranks: Pair<Vec<usize>>,
    thresholds: Pair<u64>,
}

impl Comparer {
    fn key(&self, side: usize, function: &Function) -> impl Iterator<Item = (usize, Location)> {
        function.frames().map(move |frame| (self.ranks[side][frame.name.index()], frame.location))
    }

    /// The similarity is as yet without regard to the function's weight in each profile.
    fn compare(&self, pair: Pair<Option<&Function>>) -> Measures {
        let samples = pair.map(|function| function.map_or(0, |function| sum(function.lines())));
        let mut tally = Tally {
            measures: Measures { samples, ..Measures::default() },
            distance: 0.0,
            thresholds: self.thresholds,
        };
        let [Some(base), Some(test)] = pair else {
            let side = usize::from(pair[0].is_none());
            tally.add_unit(side, pair[side].map_or(&[], Function::lines));
            return tally.measures;
        };
        let (functions, mut next) = ([base, test], [0, 0]);
        loop {
            // As in adding functions: the deeper node comes first, and at one depth they are siblings.
            let key = |side: usize| {
                let node = functions[side].nodes().get(next[side])?;
                let rank = self.ranks[side][node.name.index()];
                Some(Reverse((Reverse(node.depth()), node.location, rank)))
            };
            let side = match (key(0), key(1)) {
                (None, None) => break,
                (a, b) if a == b => {
                    tally.add_lines([0, 1].map(|side| functions[side].instance(next[side]).lines));
                    next = next.map(|index| index + 1);
                    continue;
                }
                (a, b) => usize::from(a < b),
            };
            let subtree = functions[side].subtree(next[side]);
            next[side] = subtree.end;
            tally.add_unit(side, functions[side].lines_of(subtree));
        }
        Measures { similarity: (1.0 - tally.distance / 2.0).max(0.0), ..tally.measures }
    }
}

struct Tally {
    measures: Measures,
    /// How far the two distributions are apart, from 0 to 2.
    distance: f64,
    thresholds: Pair<u64>,
}

impl Tally {
    fn add_lines(&mut self, lines: Pair<&[Line]>) {
        let by_location = |a: usize, b: usize| lines[0][a].location.cmp(&lines[1][b].location);
        for places in pair_up(lines.map(<[_]>::len), by_location) {
            let count = |side: usize| places[side].map(|index| lines[side][index].count.into());
            self.add([0, 1].map(count), 1);
        }
    }

    /// Adds, as one place, lines that only `side` has.
    fn add_unit(&mut self, side: usize, lines: &[Line]) {
        let hot_lines = lines.iter().filter(|line| line.count >= self.thresholds[side]).count();
        self.add([0, 1].map(|each| (each == side).then(|| sum(lines))), hot_lines as u128);
    }

    #[inline]
    fn add(&mut self, found: Pair<Option<u128>>, lines: u128) {
        let (measures, counts) = (&mut self.measures, found.map(|count| count.unwrap_or(0)));
        let both = counts[0].min(counts[1]);
        measures.shared_samples.add(Shared { both, only: counts.map(|count| count - both) });
        for side in [0, 1] {
            measures.unique_samples[side] +=
                if found[1 - side].is_none() { counts[side] } else { 0 };
        }
        let is_hot = [0, 1].map(|side| counts[side] >= self.thresholds[side].into());
        measures.hot_lines.count(is_hot, lines);
        self.distance +=
            (ratio(counts[0], measures.samples[0]) - ratio(counts[1], measures.samples[1])).abs();
    }
}

fn sum(lines: &[Line]) -> u128 {
    lines.iter().map(|line| u128::from(line.count)).sum()
}
