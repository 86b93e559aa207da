//! Merges fdata.
//!
//! Chunks of the inputs are parsed on all cores and added to one set of totals, in which each name
//! is stored once. Sorting waits until the end.

mod function;
mod merged;
mod totals;

use std::collections::BTreeSet;

use bolt_profile::fdata::{Damage, Header, Mode, Records};
use parking_lot::Mutex;
use profile_core::stream::{self, AtLines, Chunk, ChunkError, Chunker};
use profile_core::{InputError, InputId, Inputs, Located, text};

pub use self::merged::Merged;
use self::totals::{Collector, Totals};

/// Choices for [`merge`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Pass over damaged lines with a warning, instead of failing.
    pub skip_damaged: bool,
    /// Write `no_lbr` before `boltedcollection` even if an input has them the other way round.
    pub no_lbr_first: bool,
}

/// Why an input could not be merged.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be read.
    #[error(transparent)]
    Read(#[from] ChunkError),
    /// A line is not a valid record.
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// Its mode differs from an earlier input's.
    #[error("this is {mode}, but {other} is {other_mode}; they cannot be merged")]
    MixedModes {
        /// This input's mode.
        mode: Mode,
        /// The earlier input.
        other: String,
        /// Its mode.
        other_mode: Mode,
    },
    /// Passing over the damaged lines left nothing.
    #[error("no input has a valid record; the first damaged line is {0}")]
    NoRecords(Located<Damage>),
}

/// What the user should know about a merge that succeeded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Warning {
    /// Damaged lines were passed over.
    #[error("{input}: skipped {}; the first is {first}", text::counted(*count, "damaged line"))]
    Skipped {
        /// The input.
        input: String,
        /// How many lines.
        count: u64,
        /// The first of them.
        first: Located<Damage>,
    },
    /// A count reached the limit.
    #[error("counter overflow: some counts are held at 2^63-1, the most that llvm-bolt reads")]
    Saturated,
}

/// Adds up the records of `inputs`.
pub fn merge(
    inputs: &(impl Inputs + ?Sized),
    options: Options,
) -> Result<Merged, InputError<Error>> {
    let merge = Merge { inputs, options, totals: Totals::new(), findings: Mutex::default() };
    let new_collector = || merge.totals.collector();
    let read = timing::phase("read and add up", || {
        stream::parse_all(inputs.count(), new_collector, |id| merge.open(id))
    });
    // Only now is it certain which inputs are the first of their modes.
    if matches!(read, Ok(()) | Err(InputError { error: Error::MixedModes { .. }, .. })) {
        merge.check_modes(InputId(inputs.count()))?;
    }
    read?;

    let Findings { header, mut skipped, has_records, .. } = merge.findings.into_inner();
    let mut header = header.unwrap_or_default();
    header.no_lbr_first |= options.no_lbr_first;
    skipped.sort_unstable_by_key(|&(input, _)| input);
    let mut warnings: Vec<_> = skipped.into_iter().map(|(_, warning)| warning).collect();
    if !has_records && let Some(Warning::Skipped { input, first, .. }) = warnings.first() {
        return Err(InputError::new(input, Error::NoRecords(first.clone())));
    }
    Ok(timing::phase("sort", || {
        let (functions, saturated) = merge.totals.finish();
        warnings.extend(saturated.then_some(Warning::Saturated));
        Merged::new(header, functions, warnings)
    }))
}

struct Merge<'a, I: ?Sized> {
    inputs: &'a I,
    options: Options,
    totals: Totals,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    /// The headers so far in one.
    header: Option<Header>,
    /// Each mode once, with the first input so far that has it; in the order of those inputs.
    modes: Vec<(InputId, Mode)>,
    has_records: bool,
    skipped: Vec<(InputId, Warning)>,
}

type Opened<'a, I> = (Chunker<<I as Inputs>::Reader>, InputParser<'a, I>);

impl<I: Inputs + ?Sized> Merge<'_, I> {
    fn open(&self, id: InputId) -> Result<Option<Opened<'_, I>>, InputError<Error>> {
        let read_header = || -> Result<_, ChunkError> {
            let Some(reader) = self.inputs.open(id)? else { return Ok(None) };
            let mut chunker = Chunker::new(reader, AtLines)?;
            Ok(Some((Header::read(&mut chunker)?, chunker)))
        };
        let Some(((header, header_lines), chunker)) =
            read_header().map_err(|error| self.inputs.error(id, error))?
        else {
            return Ok(None);
        };
        let parser = InputParser { merge: self, id, mode: header.mode, header_lines };
        // Without header lines it is a branch profile only once it has shown a record. It may as
        // well be what a crash left of a profile of any mode.
        if header.mode != Mode::default() {
            self.add_header(id, header)?;
        }
        Ok(Some((chunker, parser)))
    }

    fn add_header(&self, id: InputId, header: Header) -> Result<(), InputError<Error>> {
        let mut findings = self.findings.lock();
        match findings.modes.iter_mut().find(|(_, mode)| *mode == header.mode) {
            Some((first, _)) => *first = id.min(*first),
            None => findings.modes.push((id, header.mode)),
        }
        findings.modes.sort_unstable_by_key(|&(first, _)| first);
        let merged = findings.header.get_or_insert_with(|| header.clone());
        merged.no_lbr_first &= header.no_lbr_first;
        merged.events.extend(header.events);
        drop(findings);
        self.check_modes(id)
    }

    /// Fails if the inputs up to `last` are known to differ in mode.
    fn check_modes(&self, last: InputId) -> Result<(), InputError<Error>> {
        match self.findings.lock().modes[..] {
            [(first, other_mode), (input, mode), ..] if input <= last => {
                let other = self.inputs.name(first);
                Err(self.inputs.error(input, Error::MixedModes { mode, other, other_mode }))
            }
            _ => Ok(()),
        }
    }
}

struct InputParser<'a, I: ?Sized> {
    merge: &'a Merge<'a, I>,
    id: InputId,
    mode: Mode,
    header_lines: u64,
}

/// What is noted of a stretch of lines, once its records are in the totals.
#[derive(Default)]
struct Remarks {
    has_records: bool,
    lines: u64,
    damaged: u64,
    /// With its line number within the stretch.
    first_damage: Option<(u64, Damage)>,
    events: BTreeSet<Box<[u8]>>,
}

impl<'a, I: Inputs + ?Sized> stream::Parser for InputParser<'a, I> {
    type Worker = Collector<'a>;
    type Part = Remarks;
    type Tally = Remarks;
    type Error = InputError<Error>;

    fn parse(&self, collector: &mut Collector<'a>, chunk: Chunk<'_>) -> Remarks {
        let mut records = Records::new(chunk.text, self.mode);
        let (mut remarks, mut names) = (Remarks::default(), collector.pending_names());
        while let Err(damage) = collector.collect(&mut records, &mut names) {
            remarks.damaged += 1;
            remarks.first_damage.get_or_insert((records.lines(), damage));
        }
        remarks.has_records = !collector.is_empty();
        collector.deliver(names, self.merge.inputs.weight(self.id));
        Remarks { lines: records.lines(), events: records.into_events(), ..remarks }
    }

    fn fold(
        &self,
        tally: &mut Remarks,
        part: Result<Remarks, ChunkError>,
    ) -> Result<(), Self::Error> {
        let lines_before = self.header_lines + tally.lines;
        let name = || self.merge.inputs.name(self.id);
        let part = part.map_err(|error| error.after_line(lines_before, name()))?;
        if let Some((line, damage)) = part.first_damage {
            if !self.merge.options.skip_damaged {
                return Err(Located::<Error>::at_line(lines_before + line, damage).in_input(name()));
            }
            tally.first_damage.get_or_insert((lines_before + line, damage));
        }
        if part.has_records && !tally.has_records && self.mode == Mode::default() {
            self.merge.add_header(self.id, Header::default())?;
        }
        tally.has_records |= part.has_records;
        tally.lines += part.lines;
        tally.damaged += part.damaged;
        tally.events.extend(part.events);
        Ok(())
    }

    fn finish(&self, _: &mut Collector<'a>, tally: Remarks) -> Result<(), Self::Error> {
        let mut findings = self.merge.findings.lock();
        findings.has_records |= tally.has_records;
        if let Some(header) = &mut findings.header {
            header.events.extend(tally.events);
        }
        if let Some((line, damage)) = tally.first_damage {
            let (input, first) = (self.merge.inputs.name(self.id), Located::at_line(line, damage));
            findings
                .skipped
                .push((self.id, Warning::Skipped { input, count: tally.damaged, first }));
        }
        Ok(())
    }
}
