//! The samples of a script.

use bstr::ByteSlice;
use memchr::{memchr, memchr_iter};
use profile_core::{digits, text};

use super::branches::parse_branches;
use super::events;
use crate::event::{Pid, RawSample};
use crate::recording::Notes;

/// Lines that could not be read to their end. The branches before the fault still count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// How many there are.
    pub count: u64,
    /// The number of the first.
    pub line: u64,
    /// What could not be read there.
    pub excerpt: String,
}

/// What tells a pid from a repeat count or an ip, where a line has just one number.
#[derive(Clone, Copy)]
pub(crate) struct Clues<'a> {
    /// Whether the script's events have a pid column, if it has shown any.
    pub(crate) has_pid_column: Option<bool>,
    pub(crate) is_process: &'a dyn Fn(Pid) -> bool,
}

/// Fills `sample` with each sample of `text` in turn, and hands it to `each`.
pub(crate) fn samples(
    text: &[u8],
    clues: Clues<'_>,
    notes: &mut Notes,
    sample: &mut RawSample,
    each: impl FnMut(&mut RawSample),
) {
    let mut parser = Parser { clues, notes, sample, each, state: State::Between };
    parser.reset();
    let mut start = 0;
    for end in memchr_iter(b'\n', text) {
        parser.line(&text[start..end]);
        parser.notes.lines += 1;
        start = end + 1;
    }
    parser.line(&text[start..]);
    parser.finish_sample();
}

/// What the lines since the last sample were.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing, or a repeat count.
    Between,
    /// Columns, which frames may follow.
    Columns,
    /// Frames after a tab, as perf prints them.
    Frames,
    /// Numbers after spaces: frames if bare branches follow, else the ips of samples that have no
    /// branches. If frames after a tab follow, the last was their pid.
    Numbers { last_as_pid: Option<Pid> },
}

struct Parser<'a, F> {
    clues: Clues<'a>,
    notes: &'a mut Notes,
    sample: &'a mut RawSample,
    each: F,
    state: State,
}

impl<F: FnMut(&mut RawSample)> Parser<'_, F> {
    fn line(&mut self, line: &[u8]) {
        let content = line.trim_ascii();
        if content.is_empty() || content[0] == b'#' {
            if self.state == State::Frames {
                self.state = State::Columns;
            }
            return;
        }
        // Most lines are frames, and too short to be worth a search.
        if let ([b'\t', ..], Some((address, []))) = (line, digits::hex(content)) {
            return self.frame(address);
        }
        let first_branch = memchr_iter(b'/', content).find(|&at| content[at..].starts_with(b"/0x"));
        if let Some(slash) = first_branch {
            let start = content[..slash].iter().rposition(u8::is_ascii_whitespace);
            let (columns, branches) = content.split_at(start.map_or(0, |space| space + 1));
            if !is_event(columns) {
                return self.branches(columns, branches);
            }
        }
        match digits::hex(content) {
            Some((address, [b' ', ..])) if line[0] == b'\t' && !is_event(content) => {
                self.frame(address);
            }
            Some((address, [])) if line[0] == b' ' => self.indented_number(address, content),
            Some((_, [])) => self.unindented_number(line),
            _ => self.other_line(content),
        }
    }

    fn branches(&mut self, columns: &[u8], branches: &[u8]) {
        if !columns.is_empty() {
            self.finish_sample();
            self.columns(columns);
        }
        if let Err(rest) = parse_branches(branches, &mut self.sample.branches) {
            self.malformed(rest);
        }
        self.emit();
    }

    fn frame(&mut self, address: u64) {
        match self.state {
            State::Numbers { last_as_pid } => {
                self.sample.stack.pop();
                self.finish_sample();
                self.sample.pid = last_as_pid;
            }
            // A blank line has ended the stack before this one.
            State::Columns if !self.sample.stack.is_empty() => self.finish_sample(),
            _ => {}
        }
        self.sample.stack.push(address);
        self.state = State::Frames;
    }

    fn indented_number(&mut self, address: u64, content: &[u8]) {
        if matches!(self.state, State::Frames | State::Columns) && !self.sample.stack.is_empty() {
            self.finish_sample();
        }
        self.sample.stack.push(address);
        self.state = State::Numbers { last_as_pid: whole_pid(content) };
    }

    /// A repeat count, or a pid that fills its column. perf puts a space after a pid, but editors
    /// add and remove such spaces, so that is only one vote of three.
    fn unindented_number(&mut self, line: &[u8]) {
        let content = line.trim_ascii_end();
        let Some((count, [])) = digits::decimal(content) else { return self.other_line(content) };
        let pid = whole_pid(content).filter(|&pid| {
            let has_column = self.clues.has_pid_column.unwrap_or(content.len() >= 5);
            let votes = [line[content.len()..].starts_with(b" "), has_column];
            votes == [true; 2] || (votes.contains(&true) && (self.clues.is_process)(pid))
        });
        self.finish_sample();
        match pid {
            Some(pid) => (self.sample.pid, self.state) = (Some(pid), State::Columns),
            None => self.sample.count = count,
        }
    }

    /// An event, or the columns of a sample that has a call stack or no branches.
    fn other_line(&mut self, content: &[u8]) {
        if let Some((_, event)) = content.split_once_str(events::MARK) {
            if events::parse(event).is_none() {
                self.malformed(&content[content.len() - event.len() - events::MARK.len()..]);
            }
            return;
        }
        self.finish_sample();
        self.columns(content);
        if self.sample.pid.is_some() || self.sample.ip.is_some() {
            self.state = State::Columns;
        } else {
            self.malformed(content);
        }
    }

    /// Takes the pid and the ip from columns such as `COMM PID/TID [CPU] TIME: EVENT: IP`.
    fn columns(&mut self, text: &[u8]) {
        let mut fields = text.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        let Some(last) = fields.next_back() else { return };
        let ip = digits::hex(last).filter(|(_, rest)| rest.is_empty()).map(|(ip, _)| ip);
        let earlier = fields.find_map(whole_pid);
        let lone = || whole_pid(last).filter(|&pid| ip.is_none() || (self.clues.is_process)(pid));
        (self.sample.pid, self.sample.ip) = match earlier {
            Some(_) => (earlier, ip),
            None => lone().map_or((None, ip), |pid| (Some(pid), None)),
        };
    }

    /// Hands on what was begun and got no branches.
    fn finish_sample(&mut self) {
        match self.state {
            State::Between => {}
            State::Columns | State::Frames => self.emit(),
            State::Numbers { .. } => {
                for ip in std::mem::take(&mut self.sample.stack) {
                    self.sample.ip = Some(ip);
                    self.emit();
                }
                self.state = State::Between;
            }
        }
    }

    fn emit(&mut self) {
        if self.sample.count > 0 {
            (self.each)(self.sample);
        }
        self.reset();
    }

    fn reset(&mut self) {
        let RawSample { pid, ip, count, stack, branches } = self.sample;
        (*pid, *ip, *count, self.state) = (None, None, 1, State::Between);
        stack.clear();
        branches.clear();
    }

    #[cold]
    fn malformed(&mut self, rest: &[u8]) {
        let line = self.notes.lines + 1;
        let first = || Malformed { count: 0, line, excerpt: text::excerpt(rest) };
        self.notes.malformed.get_or_insert_with(first).count += 1;
    }
}

fn is_event(content: &[u8]) -> bool {
    memchr(b'_', content).is_some() && content.contains_str(events::MARK)
}

/// A field that is `PID` or `PID/TID`.
fn whole_pid(field: &[u8]) -> Option<Pid> {
    match events::pid(field)? {
        (pid, []) => Some(pid),
        (pid, [b'/', tid @ ..]) => {
            events::pid(tid).filter(|(_, rest)| rest.is_empty()).map(|_| pid)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks each sample as `COUNT PID [STACK] BRANCHES`, in a script whose only process is 12345.
    #[track_caller]
    fn check(has_pid_column: Option<bool>, text: &str, expected: &[&str]) -> Option<Malformed> {
        let clues = Clues { has_pid_column, is_process: &|pid| pid == Pid(12345) };
        let (mut notes, mut found) = (Notes::default(), Vec::new());
        samples(text.as_bytes(), clues, &mut notes, &mut RawSample::default(), |sample| {
            let pid = sample.pid.map_or("-".into(), |pid| pid.0.to_string());
            let branches = sample.branches.iter().map(|b| format!(" {:x}>{:x}", b.from, b.to));
            let branches: String = branches.collect();
            found.push(format!("{} {pid} {:x?}{branches}", sample.count, sample.stack));
        });
        assert_eq!(found, expected);
        notes.malformed
    }

    #[test]
    fn columns_before_the_branches_are_optional() {
        let text = " 0xa/0xb/P/-/-/0  0xc/0xd\n  40 0xa/0xb/M\n 7 40 0xa/0xb/\n12345 0xa/0xb\n\
            my app 8/9 [001] 5.25: 100 cycles:u: 40 0xa/0xb/P";
        let expected =
            ["1 - [] a>b c>d", "1 - [] a>b", "1 7 [] a>b", "1 12345 [] a>b", "1 8 [] a>b"];
        assert_eq!(check(None, text, &expected), None);
    }

    #[test]
    fn samples_without_branches_are_no_call_stack() {
        let expected = ["1 - []", "1 - []", "1 - [] a>b", "1 7 []", "1 7 [] a>b"];
        check(None, "   40\n   41\n   42 0xa/0xb\n 7 40\n 7 41 0xa/0xb\n", &expected);
    }

    #[test]
    fn call_stacks_take_any_indent() {
        let text = "\n\t 40\n\t 50 main+0x1 (/app)\n 0xa/0xb\n  41\n  51\n 0xa/0xb\n\
            \n\t 42\n\n\n\t 43\n 0xa/0xb\n  77 \n\t 44\n 0xa/0xb\n";
        let expected =
            ["1 - [40, 50] a>b", "1 - [41, 51] a>b", "1 - [42]", "1 - [43] a>b", "1 77 [44] a>b"];
        check(None, text, &expected);
    }

    #[test]
    fn pids_are_told_from_repeat_counts() {
        let sample = |number: &str| format!("{number}\n\t 40\n 0xa/0xb\n");
        check(Some(true), &sample("12345 "), &["1 12345 [40] a>b"]);
        check(Some(true), &sample("12345"), &["1 12345 [40] a>b"]);
        check(None, &sample("54321 "), &["1 54321 [40] a>b"]);
        check(Some(true), &sample("7\n12345 "), &["7 12345 [40] a>b"]);
        check(Some(true), &sample("54321"), &["54321 - [40] a>b"]);
        check(Some(false), &sample("54321 \r"), &["54321 - [40] a>b"]);
        check(None, &sample("7 "), &["7 - [40] a>b"]);
    }

    #[test]
    fn a_bad_record_ends_its_sample() {
        let text = "# note\n 40 0xa/0xb/P 0xc/0xZ 0xe/0xf\nwhat?\nPERF_RECORD_MMAP2 7/7: [0x\n";
        let malformed = Malformed { count: 3, line: 2, excerpt: "0xc/0xZ 0xe/0xf".into() };
        assert_eq!(check(None, text, &["1 - [] a>b"]), Some(malformed));
    }
}
