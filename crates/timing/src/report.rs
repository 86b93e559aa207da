//! The report of `--time`, in the layout of LLVM's timer groups.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use crate::clock::{Times, peak_memory};
use crate::{Recording, TimerId};

type Column = (&'static str, fn(&Times) -> Duration);

const COLUMNS: [Column; 4] = [
    ("   ---User Time---", |times| times.user),
    ("   --System Time--", |times| times.system),
    ("   --User+System--", |times| times.user + times.system),
    ("   ---Wall Time---", |times| times.wall),
];

impl Recording {
    /// Writes a table of the outermost phases under `title`, a table for each timer that has
    /// others inside it, and the peak memory.
    pub fn write_report(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        self.write_table(title, None, out)?;
        for (index, timer) in self.timers.iter().enumerate() {
            self.write_table(timer.name, Some(TimerId(index)), out)?;
        }
        writeln!(out, "Peak memory: {:.1} MiB", peak_memory() as f64 / f64::from(1 << 20))
    }

    fn write_table(
        &self,
        title: &str,
        parent: Option<TimerId>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let timers = self.timers.iter().filter(|timer| timer.parent == parent);
        let mut rows: Vec<_> = timers.map(|timer| (timer.name, timer.total)).collect();
        if rows.is_empty() {
            return Ok(());
        }
        rows.sort_by_key(|(_, times)| Reverse(times.wall));
        let mut total = Times::default();
        rows.iter().for_each(|&(_, times)| total += times);
        rows.push(("Total", total));

        let rule = format!("==={}===", "-".repeat(73));
        let indent = 80usize.saturating_sub(title.len()) / 2;
        writeln!(out, "{rule}\n{:indent$}{title}\n{rule}", "")?;
        let (cpu, wall) = ((total.user + total.system).as_secs_f64(), total.wall.as_secs_f64());
        writeln!(out, "  Total Execution Time: {cpu:5.4} seconds ({wall:5.4} wall clock)\n")?;

        let columns = || COLUMNS.iter().filter(|(_, time)| !time(&total).is_zero());
        columns().try_for_each(|(heading, _)| write!(out, "{heading}"))?;
        writeln!(out, "  --- Name ---")?;
        for (name, times) in rows {
            for (_, time) in columns() {
                let percent = 100.0 * time(&times).div_duration_f64(time(&total));
                write!(out, "  {:7.4} ({percent:5.1}%)", time(&times).as_secs_f64())?;
            }
            writeln!(out, "  {name}")?;
        }
        writeln!(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timer;

    #[test]
    fn the_layout_is_llvms() {
        let timer = |name, user, wall| {
            let (user, wall) = (Duration::from_millis(user), Duration::from_millis(wall));
            Timer { name, parent: None, total: Times { user, system: Duration::ZERO, wall } }
        };
        let timers = vec![timer("write", 10, 25), timer("read", 30, 75)];
        let mut out = Vec::new();
        Recording { timers, ..Recording::default() }
            .write_table("Rewrite passes", None, &mut out)
            .unwrap();
        let expected = "\
===-------------------------------------------------------------------------===
                                 Rewrite passes
===-------------------------------------------------------------------------===
  Total Execution Time: 0.0400 seconds (0.1000 wall clock)

   ---User Time---   --User+System--   ---Wall Time---  --- Name ---
   0.0300 ( 75.0%)   0.0300 ( 75.0%)   0.0750 ( 75.0%)  read
   0.0100 ( 25.0%)   0.0100 ( 25.0%)   0.0250 ( 25.0%)  write
   0.0400 (100.0%)   0.0400 (100.0%)   0.1000 (100.0%)  Total

";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
