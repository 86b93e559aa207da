use std::collections::BTreeMap;

use fdata_merge::fdata::{Options, merge};
use harness::seeded;
use proptest::collection::vec;
use proptest::prelude::*;

use super::with_threads;

/// A line up to its counts, and those.
type Line = (String, Vec<u64>);

/// Names that are prefixes of each other, or differ only at the end or only in the middle.
fn name() -> impl Strategy<Value = String> {
    let length = prop::sample::select(&[0, 1, 7, 15, 16, 31, 32, 63, 64, 130, 300][..]);
    (length, r"(f|g|\\ |\\\\)", any::<bool>()).prop_map(|(length, mark, in_middle)| {
        let padding = "x".repeat(length);
        format!("{padding}{mark}{}", if in_middle { &padding } else { "" })
    })
}

fn line(names: Vec<String>) -> impl Strategy<Value = Line> {
    let offset = prop::sample::select(&[0u64, 4, 0x1f, 0xffff_ffff, 1 << 32, u64::MAX][..]);
    let location = (0..3u8, prop::sample::select(names), offset);
    let count = prop_oneof![0..3u64, 0..1u64 << 50];
    (prop::bool::weighted(0.1), [location.clone(), location], vec(count, 2)).prop_map(
        |(is_memory, locations, mut counts)| {
            let first_digit = if is_memory { 3 } else { 0 };
            counts.truncate(if is_memory { 1 } else { 2 });
            let key =
                locations.map(|(kind, name, at)| format!("{} {name} {at:x} ", first_digit + kind));
            (key.concat(), counts)
        },
    )
}

/// Runs of one program: each has most of one list of records, in nearly the same order.
fn runs() -> impl Strategy<Value = Vec<Vec<Line>>> {
    let program = vec(name(), 1..6).prop_flat_map(|names| vec(line(names), 1..40));
    let choices = vec((vec(prop::bool::weighted(0.8), 40), any::<usize>()), 2..6);
    (program, choices).prop_map(|(mut program, choices)| {
        program.sort();
        let run = |(is_kept, turn): (Vec<bool>, usize)| {
            let kept = program.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
            let mut run: Vec<_> = kept.map(|(line, _)| line.clone()).collect();
            let turn = turn % (run.len() + 1);
            run.rotate_left(turn);
            run
        };
        choices.into_iter().map(run).collect()
    })
}

fn text<'a>(lines: impl IntoIterator<Item = (&'a String, &'a Vec<u64>)>) -> String {
    let join = |counts: &[u64]| counts.iter().map(u64::to_string).collect::<Vec<_>>().join(" ");
    lines.into_iter().map(|(key, counts)| format!("{key}{}\n", join(counts))).collect()
}

fn texts(runs: &[Vec<Line>]) -> Vec<Vec<u8>> {
    runs.iter().map(|run| text(run.iter().map(|(key, counts)| (key, counts))).into()).collect()
}

fn merged(inputs: &[Vec<u8>], options: Options) -> Option<Vec<u8>> {
    let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
    let mut out = Vec::new();
    merge(&inputs[..], options).ok()?.write(&mut out).unwrap();
    Some(out)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn counts_are_conserved(runs in runs()) {
        let mut sums = BTreeMap::<String, Vec<u64>>::new();
        for (key, counts) in runs.concat() {
            let sum = sums.entry(key).or_insert(vec![0; counts.len()]);
            sum.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        let found = String::from_utf8(merged(&texts(&runs), Options::default()).unwrap()).unwrap();
        let mut found: Vec<_> = found.split_inclusive('\n').collect();
        found.sort_unstable();
        prop_assert_eq!(found.concat(), text(&sums));
    }

    #[test]
    fn order_threads_and_grouping_do_not_show(
        (inputs, shuffled) in runs().prop_flat_map(|runs| (Just(texts(&runs)), Just(texts(&runs)).prop_shuffle())),
        threads in 2..6usize,
        group in 1..4usize,
    ) {
        let merged = |inputs: &[Vec<u8>]| merged(inputs, Options::default()).unwrap();
        let expected = with_threads(1, || merged(&inputs));
        prop_assert_eq!(&with_threads(threads, || merged(&shuffled)), &expected);
        prop_assert_eq!(&merged(&shuffled.chunks(group).map(merged).collect::<Vec<_>>()), &expected);
        prop_assert_eq!(&merged(&[inputs.concat()]), &expected);
    }

    /// Whatever is accepted is written as a valid profile, and damage spares the other lines.
    #[test]
    fn no_bytes_cause_a_panic(
        runs in runs(),
        changes in vec((any::<usize>(), prop_oneof![any::<u8>(), prop::sample::select(&b" \n\r\\\0"[..])]), 1..5),
    ) {
        let mut bytes = texts(&runs).concat();
        bytes.push(b'\n');
        let (lines, len) = (runs.concat().len(), bytes.len());
        for &(at, byte) in &changes {
            bytes[at % len] = byte;
        }
        let lenient = Options { skip_damaged: true, ..Options::default() };
        let out = merged(&[bytes.clone()], lenient).unwrap_or_default();
        prop_assert_eq!(merged(std::slice::from_ref(&out), Options::default()), Some(out.clone()));
        prop_assert!(lines <= 2 * changes.len() || !out.is_empty());
        prop_assert!(merged(&[bytes], Options::default()).is_none_or(|strict| strict == out));
    }
}

#[test]
fn inputs_of_many_chunks_add_up_on_any_number_of_threads() {
    let line =
        |n: u64, count| format!("1 f{:04} {:x} 1 f{:04} 0 0 {count}\n", n / 50, n, n * 7 % 3000);
    let input = |count| (0..60_000).map(|n| line(n, count)).collect::<String>().into_bytes();
    let inputs = [input(1), input(2), input(4)];
    for threads in [1, 2, 5] {
        assert!(with_threads(threads, || merged(&inputs, Options::default())) == Some(input(7)));
    }
}
