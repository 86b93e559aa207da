//! Prints a recording as a script.

use std::io::{self, Write};

use profile_core::digits::{push_decimal, push_hex};
use profile_core::stream::ChunkError;
use profile_core::text::Printable;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::event::{BuildId, Event, Mapping, Pid, RawSample};
use crate::recording::{Notes, Recording, stretches};
use crate::script::{Clues, Malformed};

/// Which side of a [`dump`] failed.
#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    /// The recording.
    #[error(transparent)]
    Read(#[from] ChunkError),
    /// The output.
    #[error(transparent)]
    Write(io::Error),
}

/// What a [`dump`] has met.
#[derive(Debug)]
pub struct Dumped {
    /// The lines that could not be read.
    pub malformed: Option<Malformed>,
    /// Whether there was any event or branch record. Any text may seem to hold samples without.
    pub has_records: bool,
}

/// Prints the mappings, forks and samples of `recording` as
/// `perf script -F pid,ip,brstack --show-mmap-events --show-task-events` lays them out. Mappings get
/// their build ids, and branches lose their flags.
pub fn dump(
    recording: Recording,
    only: Option<Pid>,
    out: &mut (impl Write + ?Sized),
) -> Result<Dumped, DumpError> {
    let (mut chunks, format) = recording.into_chunks().map_err(ChunkError::from)?;
    let (mut buffer, mut text) = (Vec::new(), Vec::new());
    let (mut sample, mut notes, mut has_pid_column) =
        (RawSample::default(), Notes::default(), None);
    let (mut printer, mut has_records) = (EventPrinter::default(), false);
    while !chunks.is_finished() {
        let chunk = chunks.next_chunk(&mut buffer)?;
        let events = format.events(chunk);
        for (index, stretch) in stretches(chunk, &events).enumerate() {
            let clues =
                Clues { has_pid_column, is_process: &|pid| printer.processes.contains(&pid) };
            format.samples(stretch, clues, &mut notes, &mut sample, |sample| {
                has_records |= !sample.branches.is_empty();
                if only.zip(sample.pid).is_none_or(|(only, pid)| only == pid) {
                    print_sample(sample, &mut text);
                }
            });
            if let Some((place, event)) = events.get(index) {
                has_records = true;
                has_pid_column =
                    has_pid_column.or_else(|| format.has_pid_column(&chunk[place.clone()]));
                printer.print(event, &mut text).map_err(DumpError::Write)?;
            }
        }
        out.write_all(&text).map_err(DumpError::Write)?;
        text.clear();
    }
    Ok(Dumped { malformed: notes.malformed, has_records })
}

#[derive(Default)]
struct EventPrinter {
    build_ids: FxHashMap<Vec<u8>, BuildId>,
    processes: FxHashSet<Pid>,
}

impl EventPrinter {
    fn print(&mut self, event: &Event<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        match *event {
            Event::Map(mapping) => self.print_mapping(&mapping, out),
            Event::Fork { child: Pid(child), parent: Pid(parent) } => {
                self.processes.insert(Pid(child));
                writeln!(out, "{parent:7} PERF_RECORD_FORK({child}:{child}):({parent}:{parent})")
            }
            Event::Exec(Pid(pid)) => {
                self.processes.insert(Pid(pid));
                writeln!(out, "{pid:7} PERF_RECORD_COMM exec: :{pid}/{pid}")
            }
            Event::Lost(count) => writeln!(out, "{:7} PERF_RECORD_LOST lost {count}", 0),
            Event::Identify { path, id } => {
                self.build_ids.insert(path.to_vec(), id);
                Ok(())
            }
        }
    }

    fn print_mapping(&mut self, mapping: &Mapping<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let Mapping { pid: Pid(pid), start, len, file_offset, build_id, path } = *mapping;
        self.processes.insert(mapping.pid);
        let build_id = build_id.or_else(|| self.build_ids.get(mapping.identified_path()).copied());
        let file = build_id.map_or_else(|| "00:00 0 0".into(), |id| format!("<{id}>"));
        let (thread, path) = (pid.max(0), Printable(path));
        write!(out, "{thread:7} PERF_RECORD_MMAP2 {pid}/{thread}: ")?;
        writeln!(out, "[{start:#x}({len:#x}) @ {file_offset:#x} {file}]: r-xp {path}")
    }
}

fn print_sample(sample: &RawSample, out: &mut Vec<u8>) {
    if sample.count != 1 {
        push_decimal(out, sample.count);
        out.push(b'\n');
    }
    if let Some(Pid(pid)) = sample.pid {
        // The space keeps even the longest pid from being taken for a repeat count.
        out.extend_from_slice(format!(" {pid:6} ").as_bytes());
    }
    if sample.stack.is_empty() {
        out.push(b' ');
        print_padded(sample.ip.unwrap_or(0), out);
    } else {
        for &frame in &sample.stack {
            out.extend_from_slice(b"\n\t");
            print_padded(frame, out);
        }
        out.push(b'\n');
    }
    for branch in &sample.branches {
        out.extend_from_slice(b" 0x");
        push_hex(out, branch.from);
        out.extend_from_slice(b"/0x");
        push_hex(out, branch.to);
        out.extend_from_slice(b"/-/-/-/0 ");
    }
    out.push(b'\n');
}

fn print_padded(address: u64, out: &mut Vec<u8>) {
    out.resize(out.len() + (address | 1).leading_zeros() as usize / 4, b' ');
    push_hex(out, address);
}
