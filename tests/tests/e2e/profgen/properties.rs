//! What holds for any recording.

use harness::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::recording::{Event, TRACED, file, process, records, script};
use super::{ALL_CONTEXTS, sandbox};

const MODES: [&str; 5] =
    ["", ALL_CONTEXTS, "--ignore-stack-samples", "--use-dwarf-correlation", "--skip-symbolization"];

/// The fixture's samples, so often that they fill several chunks, with some addresses swapped.
fn scrambled() -> impl Strategy<Value = Vec<Event>> {
    vec(any::<[Index; 4]>(), 0..200).prop_map(|swaps| {
        let once = process(1, TRACED.start);
        let mut events = [&once[..], &once[1..], &once[1..], &once[1..]].concat();
        for [sample, frame, branch, other] in swaps {
            if let Event::Sample { sample, .. } = sample.get_mut(&mut events) {
                let taken = other.get(&sample.branches)[1];
                *frame.get_mut(&mut sample.stack) = taken;
                branch.get_mut(&mut sample.branches).swap(0, 1);
            }
        }
        events
    })
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn order_grouping_format_and_threads_do_not_show(events in scrambled(), cut: Index) {
        let sandbox = sandbox();
        let (mapping, samples) = events.split_at(1);
        let (first, second) = samples.split_at(1 + cut.index(samples.len() - 1));
        let reversed: Vec<_> = mapping.iter().chain(second.iter().rev()).cloned().collect();
        sandbox.write("whole", script(&events, false));
        sandbox.write("first", file(&records(&[mapping, first].concat()).concat(), &[]));
        sandbox.write("second", script(&reversed, true));
        for mode in MODES {
            let profgen = format!("profgen --binary=probes {mode}");
            let script = format!(
                "{profgen} -j1 --ps whole -o a; {profgen} -j5 --ps second --pd first -o b; cmp a b"
            );
            prop_assert_eq!(sandbox.run(&script).status, Some(0), "{}", mode);
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn damage_to_any_input_ends_in_a_profile_or_one_error(
        damage in vec(any::<(Index, u8)>(), 1..12),
        mode in prop::sample::select(&MODES[..]),
    ) {
        let sandbox = sandbox();
        let events = &process(1, TRACED.start)[..12];
        sandbox.write("script", script(events, true));
        sandbox.write("data", file(&records(events).concat(), &[]));
        sandbox.run("profgen --binary=probes --ps=script --skip-symbolization -o counts").succeeds();
        for (name, arguments) in [
            ("script", "--binary=probes --ps=bad"),
            ("data", "--binary=probes --pd=bad"),
            ("counts", "--binary=probes --up=bad"),
            ("app.fdata", "--binary=app --fdata=bad"),
            ("probes", "--binary=bad --up=counts"),
        ] {
            let mut bytes = std::fs::read(sandbox.path(name)).unwrap();
            for &(place, value) in &damage {
                // Digits get further into text than other bytes do.
                let byte = place.get_mut(&mut bytes);
                *byte = if byte.is_ascii_hexdigit() { b'0' + value % 10 } else { value };
            }
            sandbox.write("bad", bytes);
            let run = sandbox.run(&format!("profgen {arguments} {mode} -o out"));
            let errors = run.stderr.lines().filter(|line| !line.contains(": warning: ")).count();
            prop_assert!([(Some(0), 0), (Some(1), 1)].contains(&(run.status, errors)), "{run:#?}");
        }
    }
}
