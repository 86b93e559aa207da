//! The progress bar of a long read.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Runs shorter than this show nothing.
const DELAY: Duration = Duration::from_millis(700);

pub(super) struct Progress {
    /// Unknown if an input is a pipe.
    total: Option<u64>,
    done: AtomicU64,
    start: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    /// `None` unless stderr is a terminal.
    pub(super) fn new(total: Option<u64>) -> Option<Progress> {
        let progress = Progress {
            total,
            done: AtomicU64::new(0),
            start: Instant::now(),
            bar: OnceLock::new(),
        };
        io::stderr().is_terminal().then_some(progress)
    }

    pub(super) fn advance(&self, bytes: usize) {
        let done = self.done.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        if self.start.elapsed() > DELAY {
            self.bar.get_or_init(|| self.new_bar(done)).set_position(done);
        }
    }

    pub(super) fn clear(&self) {
        if let Some(bar) = self.bar.get() {
            bar.finish_and_clear();
        }
    }

    fn new_bar(&self, done: u64) -> ProgressBar {
        let template = match self.total {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{bytes} read, {bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates above are valid");
        let bar = ProgressBar::with_draw_target(self.total, ProgressDrawTarget::hidden());
        let bar = bar.with_style(style).with_position(done);
        // The bytes read before the bar appeared must not count as its first instant's speed.
        // The estimate learns of them at a tick, which is not drawn.
        bar.tick();
        bar.reset_eta();
        bar.set_draw_target(ProgressDrawTarget::stderr());
        bar
    }
}
