//! Named, nestable timers, with a report in LLVM's layout and a Chrome trace.
//!
//! Wrap each step of a tool in [`phase`], and the pieces that worker threads do in [`task`]. Until
//! [`enable`] is called, both cost one atomic load.
//!
//! ```
//! timing::enable(timing::Detail::Totals);
//! let sum = timing::phase("add up", || timing::task("first half", || 1 + 2) + 3);
//! let mut report = Vec::new();
//! timing::recording().write_report("example", &mut report)?;
//! assert!(String::from_utf8_lossy(&report).contains("first half"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod clock;
mod report;
mod trace;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::clock::{Scope, Times};

/// How much is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// A total for each timer, which is enough for the report.
    Totals,
    /// Also every start and end, for the trace.
    Spans,
}

/// Switches the timers on for the rest of the process.
pub fn enable(detail: Detail) {
    RECORDER.get_or_init(|| Recorder { detail, start: Instant::now(), state: Mutex::default() });
}

/// Times a step of the whole program: it is charged the CPU time of all threads.
/// Phases nest, but must not run side by side.
#[inline]
pub fn phase<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let _running = RECORDER.get().map(|recorder| recorder.start(name, Scope::Process));
    work()
}

/// Times work on one thread, as part of the task or else the phase around it.
/// Tasks of the same name add up, over all threads.
#[inline]
pub fn task<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let _running = RECORDER.get().map(|recorder| recorder.start(name, Scope::Thread));
    work()
}

/// Takes what was recorded. Call it when no timer is running.
pub fn recording() -> Recording {
    RECORDER.get().map_or_else(Recording::default, |recorder| Recording {
        began: Some(SystemTime::now() - recorder.start.elapsed()),
        ..std::mem::take(&mut recorder.state.lock().recording)
    })
}

/// The timers of one run.
#[derive(Debug, Default)]
pub struct Recording {
    began: Option<SystemTime>,
    timers: Vec<Timer>,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct TimerId(usize);

#[derive(Debug)]
struct Timer {
    name: &'static str,
    parent: Option<TimerId>,
    total: Times,
}

#[derive(Debug)]
struct Span {
    timer: TimerId,
    thread: u32,
    start: Duration,
    wall: Duration,
}

static RECORDER: OnceLock<Recorder> = OnceLock::new();
static THREADS_SEEN: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static THREAD: u32 = THREADS_SEEN.fetch_add(1, Relaxed);
    static CURRENT_TASK: Cell<Option<TimerId>> = const { Cell::new(None) };
}

struct Recorder {
    detail: Detail,
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    recording: Recording,
    current_phase: Option<TimerId>,
}

impl State {
    /// Makes `timer` the innermost one of its scope, and returns the one that was.
    fn set_current(&mut self, scope: Scope, timer: Option<TimerId>) -> Option<TimerId> {
        match scope {
            Scope::Process => std::mem::replace(&mut self.current_phase, timer),
            Scope::Thread => CURRENT_TASK.replace(timer),
        }
    }
}

impl Recorder {
    #[cold]
    fn start(&self, name: &'static str, scope: Scope) -> Running<'_> {
        let mut state = self.state.lock();
        let parent = CURRENT_TASK.get().or(state.current_phase);
        let timers = &mut state.recording.timers;
        let known = timers.iter().position(|timer| timer.name == name && timer.parent == parent);
        let timer = TimerId(known.unwrap_or_else(|| {
            timers.push(Timer { name, parent, total: Times::default() });
            timers.len() - 1
        }));
        let outer = state.set_current(scope, Some(timer));
        let (thread, start) = (THREAD.with(|thread| *thread), Times::now(scope, self.start));
        Running { recorder: self, timer, outer, scope, thread, start }
    }
}

struct Running<'a> {
    recorder: &'a Recorder,
    timer: TimerId,
    outer: Option<TimerId>,
    scope: Scope,
    thread: u32,
    start: Times,
}

impl Drop for Running<'_> {
    #[cold]
    fn drop(&mut self) {
        let Running { recorder, timer, outer, scope, thread, start } = *self;
        let taken = Times::now(scope, recorder.start).since(start);
        let mut state = recorder.state.lock();
        state.set_current(scope, outer);
        state.recording.timers[timer.0].total += taken;
        if recorder.detail == Detail::Spans {
            state.recording.spans.push(Span { timer, thread, start: start.wall, wall: taken.wall });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_of_all_threads_add_up_under_their_phase() {
        enable(Detail::Spans);
        phase("merge", || {
            let work = || task("parse", || task("hash", || ()));
            std::thread::scope(|scope| drop(scope.spawn(work)));
            work();
        });
        phase("write", || ());

        let Recording { timers, spans, .. } = recording();
        let tree: Vec<_> =
            timers.iter().map(|timer| (timer.name, timer.parent.map(|id| id.0))).collect();
        assert_eq!(tree, [("merge", None), ("parse", Some(0)), ("hash", Some(1)), ("write", None)]);
        let parsers = spans.iter().filter(|span| span.timer == TimerId(1)).map(|span| span.thread);
        assert_eq!(parsers.collect::<Vec<_>>(), [1, 0]);
    }
}
