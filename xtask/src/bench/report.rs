//! The table, in Markdown.

use std::path::Path;
use std::{fmt, fs, thread};

use anyhow::{Context, Result};

use super::Row;

pub(super) const HEADER: &str = "\
| Job | Program | Input, MB | Seconds | Peer's | Faster | Peak MB | Peer's | Smaller |
|---|---|--:|--:|--:|--:|--:|--:|--:|";

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Row { job, program, input_bytes, ours, theirs } = self;
        write!(f, "| {job} | {program} | {:.1} ", *input_bytes as f64 / 1e6)?;
        write!(f, "| {:.3} | {:.3} | {:.1}x ", ours.seconds, theirs.seconds, self.speedup())?;
        let (ours, theirs) = (ours.peak_bytes / 1e6, theirs.peak_bytes / 1e6);
        write!(f, "| {ours:.0} | {theirs:.0} | {:.1}x |", self.memory_saving())
    }
}

/// A sentence that says where the figures were measured.
pub(super) fn machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model =
        processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    Ok(format!("Measured on Linux, with {} cores of {model}.", thread::available_parallelism()?))
}

/// Replaces what stands in `page` between the markers that name the xtask `command`.
pub(super) fn update(page: &Path, command: &str, rows: &[Row], machine: &str) -> Result<()> {
    const END: &str = "<!-- to here -->\n";
    let start = format!("<!-- cargo xtask {command} --update-docs writes from here -->\n");

    let text = fs::read_to_string(page)?;
    let parts =
        text.split_once(&start).and_then(|(head, rest)| Some((head, rest.split_once(END)?.1)));
    let (head, tail) = parts.with_context(|| format!("{} lacks its markers", page.display()))?;
    let rows: String = rows.iter().map(|row| format!("{row}\n")).collect();
    Ok(fs::write(page, format!("{head}{start}\n{HEADER}\n{rows}\n{machine}\n\n{END}{tail}"))?)
}
