//! Merges fdata.
//!
//! Chunks of the inputs are parsed on all cores and added to one set of totals, in which each name
//! is stored once. Sorting waits until the end.

mod function;
mod merged;
mod totals;

use std::collections::BTreeSet;

use bolt_profile::fdata::{Damage, Header, MAX_COUNT, Mode, Records};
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
    #[error("some counts are held at {MAX_COUNT}, the most that llvm-bolt reads")]
    Saturated,
}

/// Adds up the records of `inputs`.
pub fn merge(
    inputs: &(impl Inputs + ?Sized),
    options: Options,
) -> Result<Merged, InputError<Error>> {
    let merge = Merge { inputs, options, totals: Totals::new(), findings: Mutex::default() };
    let new_collector = || merge.totals.collector();
    timing::phase("read and add up", || {
        stream::parse_all(inputs.count(), new_collector, |id| merge.open(id))
    })?;

    let Findings { header, mut skipped } = merge.findings.into_inner();
    let mut header = header.map(|(_, header)| header).unwrap_or_default();
    header.no_lbr_first |= options.no_lbr_first;
    skipped.sort_unstable_by_key(|&(input, _)| input);
    let mut warnings: Vec<_> = skipped.into_iter().map(|(_, warning)| warning).collect();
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
    /// The headers so far in one, with the input that was opened first.
    header: Option<(InputId, Header)>,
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
        self.add_header(id, header)?;
        Ok(Some((chunker, parser)))
    }

    fn add_header(&self, id: InputId, header: Header) -> Result<(), InputError<Error>> {
        let mut findings = self.findings.lock();
        let (first, merged) = findings.header.get_or_insert_with(|| (id, header.clone()));
        if merged.mode != header.mode {
            let mut pair = [(*first, merged.mode), (id, header.mode)];
            pair.sort_by_key(|&(id, _)| id);
            let [(other, other_mode), (later, mode)] = pair;
            return Err(self.inputs.error(
                later,
                Error::MixedModes { mode, other: self.inputs.name(other), other_mode },
            ));
        }
        merged.no_lbr_first &= header.no_lbr_first;
        merged.events.extend(header.events);
        Ok(())
    }
}

struct InputParser<'a, I: ?Sized> {
    merge: &'a Merge<'a, I>,
    id: InputId,
    mode: Mode,
    header_lines: u64,
}

/// What a stretch of lines holds beside its records.
#[derive(Default)]
struct Remarks {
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
        let mut remarks = Remarks::default();
        while let Err(damage) = collector.collect(&mut records) {
            remarks.damaged += 1;
            remarks.first_damage.get_or_insert((records.lines(), damage));
        }
        collector.deliver(self.merge.inputs.weight(self.id));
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
        tally.lines += part.lines;
        tally.damaged += part.damaged;
        tally.events.extend(part.events);
        Ok(())
    }

    fn finish(&self, _: &mut Collector<'a>, tally: Remarks) -> Result<(), Self::Error> {
        let mut findings = self.merge.findings.lock();
        if let Some((_, header)) = &mut findings.header {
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
