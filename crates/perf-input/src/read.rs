//! Reads recordings on all cores.
//!
//! What an address means depends on all the events before it, yet chunks are parsed side by side.
//! So a thread first finds its chunk's events, which is quick, and adds them to the recording's
//! log in its turn. It then brings its own copy of the address spaces up to date from the log, and
//! parses the samples without waiting for anyone.

use std::io;

use parking_lot::{Condvar, Mutex};
use profile_core::count::bump;
use profile_core::stream::{self, Chunk, ChunkError, Parser};
use profile_core::{InputError, InputId, Inputs};

use crate::EXTERNAL;
use crate::event::{Branch, Event, RawSample};
use crate::recording::{Format, Notes, Placed, Recording, stretches};
use crate::script::{Clues, Malformed};
use crate::spaces::{Change, Spaces};
use crate::target::{Matcher, Matches, Target};

/// A sample at the target's link-time addresses; all others are [`EXTERNAL`].
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// How often it was taken.
    pub count: u64,
    /// The leaf and then return addresses; empty if no call stack was recorded.
    pub stack: &'a [u64],
    /// The branches that touch the target, the newest first. There is at least one.
    pub branches: &'a [Branch],
}

/// Takes one thread's share of the samples, in no particular order.
pub trait Sink: Send {
    /// Takes a sample, and says whether its addresses fit the target's code.
    fn add(&mut self, sample: Sample<'_>) -> bool;
}

/// What became of one recording. A repeated sample counts as often as it was taken.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What messages call it.
    pub name: String,
    /// The samples that went to a sink.
    pub in_target: u64,
    /// Those of them that have a call stack.
    pub with_stack: u64,
    /// Those of them that the sink found not to fit.
    pub misfits: u64,
    /// The samples that hold no branch records.
    pub without_branches: u64,
    /// The samples that [`Target::pid`] rules out.
    pub other_process: u64,
    /// The samples whose branches all lie outside the target's mappings.
    pub elsewhere: u64,
    /// The samples and events that the kernel could not record.
    pub lost: u64,
    /// The lines of a script that could not be read to their end.
    pub malformed: Option<Malformed>,
    /// How its mappings compared with the target.
    pub matches: Matches,
}

/// Why a recording cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It cannot be opened.
    #[error(transparent)]
    Open(#[from] io::Error),
    /// It cannot be read to its end.
    #[error(transparent)]
    Chunk(#[from] ChunkError),
    /// Its branch records leave out some kinds of branch, so the code between two did not run.
    #[error(
        "only some kinds of branch were recorded, as by --call-graph lbr or -j any_call; record \
         with -b or -j any"
    )]
    FilteredBranches,
}

/// Hands the samples of `inputs` that touch `target` to a sink for each thread. Returns the sinks,
/// and a report for each input that was not passed over, in order.
pub fn read_samples<S: Sink>(
    inputs: &impl Inputs<Reader = Recording>,
    target: &Target,
    new_sink: impl Fn() -> S,
) -> Result<(Vec<S>, Vec<Report>), InputError<ReadError>> {
    let mut sinks: Vec<_> = (0..rayon::current_num_threads()).map(|_| new_sink()).collect();
    let unclaimed = Mutex::new(sinks.iter_mut());
    let reports = Mutex::new(Vec::new());
    let new_worker = || Worker {
        sink: unclaimed.lock().next().expect("there is a sink for each thread"),
        sample: RawSample::default(),
        replica: None,
    };
    let open = |id: InputId| {
        let open = || {
            let Some(recording) = inputs.open(id)? else { return Ok(None) };
            let (chunks, format) = recording.into_chunks()?;
            if matches!(&format, Format::Data(layouts) if layouts.filter_branches()) {
                return Err(ReadError::FilteredBranches);
            }
            let log = Mutex::new(Log::new(target));
            let (name, turn_passed) = (inputs.name(id), Condvar::new());
            let (reports, sink) = (&reports, std::marker::PhantomData);
            Ok(Some((chunks, Reader { id, name, format, target, log, turn_passed, reports, sink })))
        };
        open().map_err(|error| inputs.error(id, error))
    };
    stream::parse_all(inputs.count(), new_worker, open)?;
    let mut reports = reports.into_inner();
    reports.sort_unstable_by_key(|&(id, _)| id);
    Ok((sinks, reports.into_iter().map(|(_, report)| report).collect()))
}

struct Worker<'a, S> {
    sink: &'a mut S,
    sample: RawSample,
    replica: Option<Replica>,
}

/// A thread's copy of a recording's address spaces.
struct Replica {
    input: InputId,
    spaces: Spaces,
    /// How many of the log's changes it has seen.
    applied: usize,
}

/// What the events of a recording did, so far.
struct Log<'a> {
    matcher: Matcher<'a>,
    changes: Vec<Change>,
    has_pid_column: Option<bool>,
    lost: u64,
    next_chunk: u64,
}

impl<'a> Log<'a> {
    fn new(target: &'a Target) -> Log<'a> {
        let matcher = Matcher::new(target);
        Log { matcher, changes: Vec::new(), has_pid_column: None, lost: 0, next_chunk: 0 }
    }
}

struct Reader<'a, S> {
    id: InputId,
    name: String,
    format: Format,
    target: &'a Target,
    log: Mutex<Log<'a>>,
    turn_passed: Condvar,
    reports: &'a Mutex<Vec<(InputId, Report)>>,
    sink: std::marker::PhantomData<fn(S)>,
}

/// The counts of samples so far; the rest of the report is filled in at the end.
#[derive(Default)]
struct Tally {
    samples: Report,
    notes: Notes,
}

impl Report {
    fn add_samples(&mut self, other: &Report) {
        bump(&mut self.in_target, other.in_target);
        bump(&mut self.with_stack, other.with_stack);
        bump(&mut self.misfits, other.misfits);
        bump(&mut self.without_branches, other.without_branches);
        bump(&mut self.other_process, other.other_process);
        bump(&mut self.elsewhere, other.elsewhere);
    }
}

impl<S> Reader<'_, S> {
    /// Brings `replica` up to the start of `chunk`, and logs the chunk's `events`. Returns what each
    /// of them changes, and whether the script has a pid column.
    fn take_turn(
        &self,
        chunk: Chunk<'_>,
        events: &[Placed<'_>],
        replica: &mut Replica,
    ) -> (Vec<Option<Change>>, Option<bool>) {
        let mut log = self.log.lock();
        self.turn_passed.wait_while(&mut log, |log| log.next_chunk < chunk.number);
        log.changes[replica.applied..].iter().for_each(|change| replica.spaces.apply(change));
        let mut changes = Vec::with_capacity(events.len());
        for (place, event) in events {
            if let Event::Lost(count) = event {
                bump(&mut log.lost, *count);
            }
            let line = &chunk.text[place.clone()];
            log.has_pid_column = log.has_pid_column.or_else(|| self.format.has_pid_column(line));
            changes.push(log.matcher.change(event));
        }
        log.changes.extend(changes.iter().flatten().cloned());
        replica.applied = log.changes.len();
        log.next_chunk += 1;
        self.turn_passed.notify_all();
        (changes, log.has_pid_column)
    }
}

impl<'a, S: Sink + 'a> Parser for Reader<'a, S> {
    type Worker = Worker<'a, S>;
    type Part = Tally;
    type Tally = Tally;
    type Error = InputError<ReadError>;

    fn parse(&self, worker: &mut Worker<'a, S>, chunk: Chunk<'_>) -> Tally {
        let Worker { sink, sample, replica } = worker;
        replica.take_if(|replica| replica.input != self.id);
        let replica = replica.get_or_insert_with(|| Replica {
            input: self.id,
            spaces: Spaces::new(self.target),
            applied: 0,
        });
        let events = self.format.events(chunk.text);
        let (changes, has_pid_column) = self.take_turn(chunk, &events, replica);

        let (mut tally, mut notes) = (Report::default(), Notes::default());
        let mut changes = changes.into_iter();
        for stretch in stretches(chunk.text, &events) {
            let spaces = &replica.spaces;
            let clues = Clues { has_pid_column, is_process: &|pid| spaces.knows(pid) };
            self.format.samples(stretch, clues, &mut notes, sample, |sample| {
                let counter = if self.target.pid.zip(sample.pid).is_some_and(|(a, b)| a != b) {
                    &mut tally.other_process
                } else if sample.branches.is_empty() {
                    &mut tally.without_branches
                } else if let Some(sample) = translate(sample, spaces) {
                    if !sink.add(sample) {
                        bump(&mut tally.misfits, sample.count);
                    }
                    if !sample.stack.is_empty() {
                        bump(&mut tally.with_stack, sample.count);
                    }
                    &mut tally.in_target
                } else {
                    &mut tally.elsewhere
                };
                bump(counter, sample.count);
            });
            if let Some(change) = changes.next().flatten() {
                replica.spaces.apply(&change);
            }
        }
        Tally { samples: tally, notes }
    }

    fn fold(&self, tally: &mut Tally, part: Result<Tally, ChunkError>) -> Result<(), Self::Error> {
        let part = part.map_err(|error| InputError::new(&self.name, error))?;
        tally.samples.add_samples(&part.samples);
        tally.notes.append(part.notes);
        Ok(())
    }

    fn finish(&self, _: &mut Worker<'a, S>, tally: Tally) -> Result<(), Self::Error> {
        let mut log = self.log.lock();
        let report = Report {
            name: self.name.clone(),
            lost: log.lost,
            malformed: tally.notes.malformed,
            matches: std::mem::take(&mut log.matcher.matches),
            ..tally.samples
        };
        self.reports.lock().push((self.id, report));
        Ok(())
    }
}

/// Moves `sample` to the target's addresses. `None` if no branch touches the target.
#[inline]
fn translate<'a>(sample: &'a mut RawSample, spaces: &Spaces) -> Option<Sample<'a>> {
    let mut view = spaces.view(sample.pid);
    sample.branches.retain_mut(|branch| {
        *branch = Branch { from: view.translate(branch.from), to: view.translate(branch.to) };
        *branch != Branch { from: EXTERNAL, to: EXTERNAL }
    });
    sample.stack.iter_mut().for_each(|frame| *frame = view.translate(*frame));
    let RawSample { count, stack, branches, .. } = sample;
    (!branches.is_empty()).then_some(Sample { count: *count, stack, branches })
}
