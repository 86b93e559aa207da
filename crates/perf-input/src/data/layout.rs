//! Which fields a record has. That depends on the `perf_event_attr` of its event.

use profile_core::Cursor;
use rustc_hash::FxHashMap;

use super::Fault;
use crate::event::{Branch, Pid, RawSample};

// `PERF_SAMPLE_*`
const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const IDENTIFIER: u64 = 1 << 16;

// `PERF_FORMAT_*`
const FORMAT_TIMES: u64 = 1 << 0 | 1 << 1;
const FORMAT_ID_AND_LOST: u64 = 1 << 2 | 1 << 4;
const FORMAT_GROUP: u64 = 1 << 3;

// `PERF_SAMPLE_BRANCH_*`
const BRANCH_ANY: u64 = 1 << 3;
const BRANCH_HW_INDEX: u64 = 1 << 17;

const FLAG_SAMPLE_ID_ALL: u64 = 1 << 18;

/// In a call chain, values from here on mark a switch between kernel and user frames.
const FIRST_CONTEXT_MARK: u64 = -4095i64 as u64;

/// The layouts of a recording's events.
#[derive(Debug, Default)]
pub(crate) struct Layouts {
    layouts: Vec<Layout>,
    by_id: FxHashMap<u64, Layout>,
}

#[derive(Clone, Copy, Debug)]
struct Layout {
    fields: u64,
    read_format: u64,
    branch_type: u64,
    has_trailer: bool,
}

/// The parts of a sample, still in its record.
pub(super) struct SampleFields<'a> {
    pub(super) time: Option<u64>,
    pid: Option<Pid>,
    ip: Option<u64>,
    stack: &'a [u8],
    branches: &'a [u8],
}

impl Layouts {
    /// Adds an event, given its `perf_event_attr` and the ids that its records may carry.
    pub(super) fn add(&mut self, attr: &[u8], ids: &[u8]) {
        // Older kernels end the structure earlier.
        let field = |offset: usize| words(attr).nth(offset / 8).unwrap_or(0);
        let layout = Layout {
            fields: field(24),
            read_format: field(32),
            has_trailer: field(40) & FLAG_SAMPLE_ID_ALL != 0,
            branch_type: field(72),
        };
        self.layouts.push(layout);
        self.by_id.extend(words(ids).map(|id| (id, layout)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.layouts.is_empty()
    }

    /// Whether an event records some kinds of taken branch but not all.
    pub(crate) fn filter_branches(&self) -> bool {
        let filters =
            |it: &Layout| it.fields & BRANCH_STACK != 0 && it.branch_type & BRANCH_ANY == 0;
        self.layouts.iter().any(filters)
    }

    /// The layout for the id that `find_id` reads, given the fields of the first event: perf sees
    /// to it that all events have their id in one place.
    fn layout(&self, find_id: impl FnOnce(u64) -> Option<u64>) -> Layout {
        let first = self.layouts[0];
        if self.layouts.len() == 1 || first.fields & (IDENTIFIER | ID) == 0 {
            return first;
        }
        find_id(first.fields).and_then(|id| self.by_id.get(&id).copied()).unwrap_or(first)
    }

    /// The time in the trailer of a record that is no sample.
    pub(super) fn time_of_event(&self, body: &[u8]) -> Option<u64> {
        let from_end = |skipped: u64| words(body).nth_back(skipped.count_ones() as usize);
        let layout = self.layout(|fields| {
            from_end(if fields & IDENTIFIER != 0 { 0 } else { fields & (STREAM_ID | CPU) })
        });
        let has_time = layout.has_trailer && layout.fields & TIME != 0;
        from_end(layout.fields & (ID | STREAM_ID | CPU | IDENTIFIER)).filter(|_| has_time)
    }

    /// Finds the parts of a sample.
    pub(super) fn sample<'a>(&self, body: &'a [u8]) -> Result<SampleFields<'a>, Fault> {
        let Layout { fields, read_format, branch_type, .. } = self.layout(|fields| {
            let before = if fields & IDENTIFIER != 0 { 0 } else { IP | TID | TIME | ADDR };
            words(body).nth((fields & before).count_ones() as usize)
        });
        let mut body = Cursor::new(body);
        let mut word_if = |field: u64| (fields & field != 0).then(|| body.u64_le()).transpose();
        word_if(IDENTIFIER)?;
        let (ip, pid_and_tid, time) = (word_if(IP)?, word_if(TID)?, word_if(TIME)?);
        let pid = pid_and_tid.map(|both| Pid(both as i32));
        let mut sample = SampleFields { time, pid, ip, stack: &[], branches: &[] };

        let words_for = |flags: u64| u64::from(flags.count_ones());
        take_words(&mut body, words_for(fields & (ADDR | ID | STREAM_ID | CPU | PERIOD)))?;
        if fields & READ != 0 {
            let members = if read_format & FORMAT_GROUP != 0 { body.u64_le()? } else { 1 };
            take_words(&mut body, words_for(read_format & FORMAT_TIMES))?;
            let each = 1 + words_for(read_format & FORMAT_ID_AND_LOST);
            take_words(&mut body, members.saturating_mul(each))?;
        }
        if fields & CALLCHAIN != 0 {
            let depth = body.u64_le()?;
            sample.stack = take_words(&mut body, depth)?;
        }
        if fields & RAW != 0 {
            let len = body.u32_le()?;
            body.bytes(len.into())?;
        }
        if fields & BRANCH_STACK != 0 {
            let count = body.u64_le()?;
            take_words(&mut body, words_for(branch_type & BRANCH_HW_INDEX))?;
            sample.branches = take_words(&mut body, count.saturating_mul(3))?;
        }
        Ok(sample)
    }
}

impl SampleFields<'_> {
    pub(super) fn fill(&self, sample: &mut RawSample) {
        (sample.pid, sample.ip, sample.count) = (self.pid, self.ip, 1);
        sample.stack.clear();
        sample.stack.extend(words(self.stack).filter(|&frame| frame < FIRST_CONTEXT_MARK));
        sample.branches.clear();
        let entries = self.branches.as_chunks::<8>().0.as_chunks::<3>().0;
        sample.branches.extend(entries.iter().map(|&[from, to, _flags]| Branch {
            from: u64::from_le_bytes(from),
            to: u64::from_le_bytes(to),
        }));
    }
}

fn take_words<'a>(cursor: &mut Cursor<'a>, count: u64) -> Result<&'a [u8], Fault> {
    Ok(cursor.bytes(count.saturating_mul(8))?)
}

fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}
