use std::collections::BTreeMap;

use bolt_profile::yaml::*;
use fdata_merge::yaml::{OnConflict, merge};
use harness::seeded;
use profile_core::Guid;
use proptest::collection::vec;
use proptest::prelude::*;

use super::with_threads;

/// How the runs of a program may disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Disagreement {
    None,
    Blocks,
    Everything,
}

const FUNCTIONS: u32 = 4;
const BLOCKS: u32 = 6;

/// A block that ran: its calls as offset and callee, its successors, and a count for all of them.
type Trace = (Vec<(u32, u32)>, Vec<u32>, u64);

/// `skipped` is a block that this run does not tell from the one before it.
fn function(id: u32, traces: Vec<Option<Trace>>, skipped: Option<u32>) -> Function {
    let number = |block: u32| BlockId(block - u32::from(skipped.is_some_and(|gap| block >= gap)));
    let mut function = Function {
        name: format!("f{id}/1").into(),
        id: FunctionId(id),
        hash: id.into(),
        block_count: number(BLOCKS).0,
        ..Function::default()
    };
    for (place, trace) in (0..).zip(traces).filter(|&(place, _)| Some(place) != skipped) {
        let Some((calls, targets, count)) = trace else { continue };
        let (block, hash) = (number(place), u64::from(place + 1) << 16 | u64::from(16 * place));
        function.executions += count;
        function.blocks.push(Block {
            id: block,
            instructions: 2,
            hash,
            executions: count,
            events: 0,
        });
        function.calls.extend(calls.into_iter().map(|(offset, callee)| Call {
            block,
            offset,
            callee: FunctionId(callee),
            count,
            ..Call::default()
        }));
        function.successors.extend(targets.into_iter().map(|target| Successor {
            block,
            target: number(target),
            count,
            mispredicts: count / 2,
        }));
    }
    function
}

/// Gives `profile` the probes of its program, with a descriptor table in an order of its own.
fn add_probes(profile: &mut Profile, turn: u32) {
    let count = FUNCTIONS + 1;
    let guids = (0..count).map(|place| u64::from((place + count - turn) % count));
    profile.descriptors =
        Some(guids.map(|guid| Descriptor { guid: Guid(guid), checksum: guid % 2 }).collect());
    for function in &mut profile.functions {
        let node = |guid, call_site| InlineNode {
            descriptor: (guid + turn) % count,
            parent: 0,
            call_site,
        };
        function.inline_tree = vec![node(function.id.0, 0), node(0, 2)];
        let group = |block: &Block| ProbeGroup {
            block: block.id,
            indices: [block.hash >> 15].into_iter().collect(),
            ..ProbeGroup::default()
        };
        function.probes = function.blocks.iter().map(group).collect();
    }
}

pub(super) fn run(disagreement: Disagreement) -> impl Strategy<Value = Profile> {
    let trace = (vec((0..3u32, 0..FUNCTIONS + 2), 0..3), vec(0..BLOCKS, 0..3), 1..1000u64);
    let traces = vec(prop::option::weighted(0.7, trace), BLOCKS as usize);
    let one = (traces, prop::option::of(1..BLOCKS), any::<bool>());
    let functions = vec(prop::option::weighted(0.8, one), FUNCTIONS as usize);
    (functions, prop::option::of(0..FUNCTIONS), 0..2u32).prop_map(
        move |(functions, turn, shift)| {
            let mut profile = Profile::default();
            (profile.header.flags.lbr, profile.header.block_order) = (true, BlockOrder::Address);
            for (id, (traces, skipped, is_changed)) in
                (1..).zip(functions).filter_map(|(id, f)| Some((id, f?)))
            {
                let skipped = skipped.filter(|_| disagreement != Disagreement::None);
                profile.functions.push(function(id, traces, skipped));
                let last = profile.functions.last_mut().unwrap();
                last.hash += u64::from(is_changed && disagreement == Disagreement::Everything) << 8;
            }
            turn.into_iter().for_each(|turn| add_probes(&mut profile, turn));
            if disagreement == Disagreement::Everything {
                profile.functions.iter_mut().for_each(|function| function.id.0 += shift);
            }
            profile
        },
    )
}

/// Some runs, and the same in another order.
fn runs(disagreement: Disagreement) -> impl Strategy<Value = (Vec<Profile>, Vec<Profile>)> {
    vec(run(disagreement), 2..6)
        .prop_flat_map(|runs| (Just(runs.clone()), Just(runs).prop_shuffle()))
}

fn text(profile: &Profile) -> Vec<u8> {
    let mut text = Vec::new();
    profile.write(&mut text).unwrap();
    text
}

pub(super) fn written(profile: &Profile) -> String {
    String::from_utf8(text(profile)).unwrap()
}

fn try_merge(texts: &[Vec<u8>], on_conflict: OnConflict) -> Option<fdata_merge::yaml::Merged> {
    merge(&texts.iter().map(Vec::as_slice).collect::<Vec<_>>()[..], on_conflict).ok()
}

fn merged(profiles: &[Profile], on_conflict: OnConflict) -> Profile {
    try_merge(&profiles.iter().map(text).collect::<Vec<_>>(), on_conflict).unwrap().profile
}

/// Every count, by its function, its kind and the numbers that `place` makes of where it is.
fn sums<P: Ord>(profiles: &[Profile], place: fn([u32; 3]) -> P) -> BTreeMap<(u32, &str, P), u64> {
    let mut sums = BTreeMap::new();
    for f in profiles.iter().flat_map(|profile| &profile.functions) {
        let mut add =
            |kind, at, count| *sums.entry((f.id.0, kind, place(at))).or_default() += count;
        add("function", [0; 3], f.executions);
        f.blocks.iter().for_each(|b| add("block", [b.id.0, 0, 0], b.executions));
        f.calls.iter().for_each(|c| add("call", [c.block.0, c.offset, c.callee.0], c.count));
        f.successors.iter().for_each(|s| add("edge", [s.block.0, s.target.0, 0], s.count));
    }
    sums
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn profiles_round_trip(profile in run(Disagreement::None), name in any::<Vec<u8>>(), origin in ".*") {
        let header = Header { binary_name: name, origin: origin.into(), ..profile.header };
        let profile = Profile { header, ..profile };
        prop_assert_eq!(read("text", &text(&profile)[..]).unwrap().profile, profile);
    }

    #[test]
    fn counts_are_conserved((runs, _) in runs(Disagreement::None)) {
        let merged = [merged(&runs, OnConflict::Error)];
        prop_assert_eq!(sums(&merged, |at| at), sums(&runs, |at| at));
    }

    #[test]
    fn order_threads_and_grouping_do_not_show(
        (runs, shuffled) in runs(Disagreement::None),
        threads in 2..5usize,
        group in 1..4usize,
    ) {
        let merged = |runs: &[Profile]| merged(runs, OnConflict::Error);
        let expected = with_threads(1, || merged(&runs));
        prop_assert_eq!(&with_threads(threads, || merged(&shuffled)), &expected);
        prop_assert_eq!(&merged(&shuffled.chunks(group).map(merged).collect::<Vec<_>>()), &expected);
    }

    #[test]
    fn profiles_of_one_binary_merge_and_lose_only_what_is_reported((runs, shuffled) in runs(Disagreement::Blocks)) {
        let result = try_merge(&runs.iter().map(text).collect::<Vec<_>>(), OnConflict::Error).unwrap();
        let reported = result.warnings.iter().map(|warning| match warning {
            fdata_merge::yaml::Warning::Unplaced { count, .. } => *count,
            _ => 0,
        });
        let total = |profiles: &[Profile]| sums(profiles, |_| ()).values().sum::<u64>();
        prop_assert_eq!(total(std::slice::from_ref(&result.profile)) + reported.sum::<u64>(), total(&runs));
        prop_assert_eq!(&read("text", &text(&result.profile)[..]).unwrap().profile, &result.profile);
        prop_assert_eq!(written(&merged(&shuffled, OnConflict::Error)), written(&result.profile));
    }

    #[test]
    fn order_does_not_show_in_conflicts((runs, shuffled) in runs(Disagreement::Everything)) {
        for on_conflict in [OnConflict::Heaviest, OnConflict::Drop] {
            prop_assert_eq!(written(&merged(&runs, on_conflict)), written(&merged(&shuffled, on_conflict)));
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    /// Whatever is accepted is written as a valid profile.
    #[test]
    fn no_bytes_cause_a_panic(
        profile in run(Disagreement::None),
        changes in vec((any::<usize>(), prop_oneof![any::<u8>(), prop::sample::select(&b" \n019:-#,'\"[]{}"[..])]), 1..3),
    ) {
        let mut bytes = text(&profile);
        let len = bytes.len();
        changes.iter().for_each(|&(at, byte)| bytes[at % len] = byte);
        if let Some(result) = try_merge(&[bytes, text(&profile)], OnConflict::Heaviest) {
            prop_assert_eq!(read("text", &text(&result.profile)[..]).unwrap().profile, result.profile);
        }
    }
}
