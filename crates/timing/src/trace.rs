//! The file of `--time-trace`, in Chrome's trace event format.

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use serde_json::json;

use crate::Recording;

impl Recording {
    /// Writes every span, under its thread, for a viewer such as Perfetto.
    pub fn write_trace(&self, process: &str, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let pid = std::process::id();
        let label = |what: &str, tid: u32, name: &str| json!({"ph": "M", "pid": pid, "tid": tid, "name": what, "args": {"name": name}});
        write!(out, "{{\"traceEvents\":[\n{}", label("process_name", 0, process))?;
        for thread in 0..self.spans.iter().map(|span| span.thread + 1).max().unwrap_or(0) {
            write!(out, ",\n{}", label("thread_name", thread, &format!("thread {thread}")))?;
        }
        for span in &self.spans {
            let name = self.timers[span.timer.0].name;
            // Rounding both ends, and not the length, keeps nested spans inside each other.
            let (start, end) = (span.start.as_micros(), (span.start + span.wall).as_micros());
            let event = json!({"ph": "X", "pid": pid, "tid": span.thread, "name": name, "ts": start, "dur": end - start});
            write!(out, ",\n{event}")?;
        }
        let began = self.began.and_then(|began| began.duration_since(UNIX_EPOCH).ok());
        writeln!(out, "\n],\"beginningOfTime\":{}}}", began.unwrap_or_default().as_micros())
    }
}
