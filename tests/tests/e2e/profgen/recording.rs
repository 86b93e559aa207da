//! Recordings made from a fixture's samples, as scripts and as `perf.data`.

use std::fmt::Write;
use std::io::Read;
use std::ops::Range;

use harness::project_root;

/// Where the fixtures' code was when it was traced, from file offset 0 on.
pub(super) const TRACED: Range<u64> = 0x109000..0x10b000;

#[derive(Clone, Debug)]
pub(super) struct Sample {
    pub(super) stack: Vec<u64>,
    pub(super) branches: Vec<[u64; 2]>,
}

#[derive(Clone, Debug)]
pub(super) enum Event {
    Map { pid: i32, start: u64, path: &'static str },
    Fork { pid: i32, parent: i32 },
    Sample { pid: i32, sample: Sample },
}

/// The samples of the fixture `probes`.
pub(super) fn samples() -> Vec<Sample> {
    let file = std::fs::File::open(project_root().join("tests/fixtures/profgen/probes.stacks.gz"));
    let mut text = String::new();
    flate2::read::GzDecoder::new(file.unwrap()).read_to_string(&mut text).unwrap();
    let hex = |text: &str| u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).unwrap();
    let (mut samples, mut stack) = (Vec::new(), Vec::new());
    for line in text.lines() {
        if line.starts_with('\t') {
            stack.push(hex(line));
        } else if line.starts_with(" 0x") {
            let ends = |record: &str| [0, 1].map(|end| hex(record.split('/').nth(end).unwrap()));
            let branches = line.split_whitespace().map(ends).collect();
            samples.push(Sample { stack: std::mem::take(&mut stack), branches });
        }
    }
    samples
}

/// A mapping of `probes` at `start`, and then its samples as they would be there.
pub(super) fn process(pid: i32, start: u64) -> Vec<Event> {
    let moved = |address: u64| match TRACED.contains(&address) {
        true => address - TRACED.start + start,
        false => address,
    };
    let samples = samples().into_iter().map(|Sample { stack, branches }| Event::Sample {
        pid,
        sample: Sample {
            stack: stack.into_iter().map(moved).collect(),
            branches: branches.into_iter().map(|ends| ends.map(moved)).collect(),
        },
    });
    [Event::Map { pid, start, path: "/bin/probes" }].into_iter().chain(samples).collect()
}

/// Three processes that run side by side, each at an address of its own.
pub(super) fn three_processes() -> Vec<Event> {
    let all = [7, 8, 123_456].map(|pid| process(pid, 0x5500_0000_0000 + ((pid as u64) << 20)));
    (0..all[0].len()).flat_map(|index| all.iter().map(move |it| it[index].clone())).collect()
}

/// What `perf script -F [pid,]ip,brstack --show-mmap-events --show-task-events` prints.
pub(super) fn script(events: &[Event], with_pids: bool) -> String {
    let mut text = String::new();
    for event in events {
        let (Event::Map { pid, .. } | Event::Fork { pid, .. } | Event::Sample { pid, .. }) = event;
        if with_pids {
            write!(text, "{pid:5} ").unwrap();
        }
        match event {
            Event::Map { start, path, .. } => {
                let range = format!("{start:#x}({:#x}) @ 0", TRACED.end - TRACED.start);
                write!(text, "PERF_RECORD_MMAP2 {pid}/{pid}: [{range} 08:04 1 2]: r-xp {path}")
                    .unwrap();
            }
            Event::Fork { parent, .. } => {
                write!(text, "PERF_RECORD_FORK({pid}:{pid}):({parent}:{parent})").unwrap();
            }
            Event::Sample { sample, .. } => {
                sample.stack.iter().for_each(|frame| write!(text, "\n\t{frame:16x}").unwrap());
                text.push('\n');
                for [from, to] in &sample.branches {
                    write!(text, " {from:#x}/{to:#x}/P/-/-/0 ").unwrap();
                }
            }
        }
        text.push('\n');
    }
    text
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(super) fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    let header = u64::from(kind) | (8 + body.len() as u64) << 48;
    [&header.to_le_bytes(), body].concat()
}

/// `PERF_SAMPLE_BRANCH_ANY`
pub(super) const ANY_BRANCH: u64 = 1 << 3;

/// A `perf_event_attr`.
fn attribute(branch_type: u64) -> Vec<u8> {
    let size = 80 << 32;
    let fields = 1 | 1 << 1 | 1 << 2 | 1 << 5 | 1 << 11; // ip, tid, time, call chain, branches
    let sample_id_all = 1 << 18;
    words(&[size, 0, 0, fields, 0, sample_id_all, 0, 0, 0, branch_type])
}

/// The record of each event, a nanosecond apart.
pub(super) fn records(events: &[Event]) -> Vec<Vec<u8>> {
    let both = |first: i32, second: i32| u64::from(first as u32) | u64::from(second as u32) << 32;
    let encode = |(event, time): (&Event, u64)| match *event {
        Event::Map { pid, start, path } => {
            let mut body = words(&[both(pid, pid), start, TRACED.end - TRACED.start, 0]);
            body.extend(words(&[0, 0, 0, 5])); // device, inode, generation; read and execute
            body.extend(path.bytes());
            body.resize((body.len() + 1).next_multiple_of(8), 0);
            record(10, &[body, words(&[both(pid, pid), time])].concat())
        }
        Event::Fork { pid, parent } => {
            let ids = both(pid, parent);
            record(7, &words(&[ids, ids, time, both(pid, pid), time]))
        }
        Event::Sample { pid, ref sample } => {
            let user_context = -512i64 as u64;
            let depth = sample.stack.len() as u64 + 1;
            let mut body = vec![sample.stack[0], both(pid, pid), time, depth, user_context];
            body.extend(&sample.stack);
            body.push(sample.branches.len() as u64);
            body.extend(sample.branches.iter().flat_map(|&[from, to]| [from, to, 0]));
            record(9, &words(&body))
        }
    };
    events.iter().zip(1..).map(encode).collect()
}

/// What `perf record -o -` writes.
pub(super) fn pipe(records: &[u8], branch_type: u64) -> Vec<u8> {
    [&b"PERFILE2"[..], &words(&[16]), &record(64, &attribute(branch_type)), records].concat()
}

/// What `perf record` writes, with the build id of /bin/probes.
pub(super) fn file(records: &[u8], build_id: &[u8]) -> Vec<u8> {
    let (header_len, attribute_len) = (104, 96);
    let (data, len) = (header_len + attribute_len, records.len() as u64);
    let sections = [header_len, attribute_len, data, len, 0, 0];
    let features = [1 << 2, 0, 0, 0];
    let mut identity = [&[0xff; 4], build_id].concat();
    identity.resize(28, 0);
    let identity = record(0, &[&identity[..], b"/bin/probes\0"].concat());
    [
        b"PERFILE2".to_vec(),
        words(&[header_len, attribute_len]),
        words(&sections),
        words(&features),
        attribute(ANY_BRANCH),
        words(&[0, 0]), // its ids
        records.to_vec(),
        words(&[data + len + 16, identity.len() as u64]),
        identity,
    ]
    .concat()
}
