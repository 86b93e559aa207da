//! `--stats`: what became of the input.

use std::io::{self, Write};

use perf_input::Report;
use profile_gen::{FdataStats, Fit, Generated, SampleStats};

use crate::verdict::share;

/// The report so far.
#[derive(Default)]
pub(crate) struct Stats(String);

impl Stats {
    pub(crate) fn add_recordings(&mut self, reports: &[Report], samples: &SampleStats) {
        let sum =
            |count: fn(&Report) -> u64| reports.iter().map(count).fold(0, u64::saturating_add);
        self.add_whole(
            "samples",
            &[
                (samples.used, "used"),
                (sum(|it| it.without_branches), "without branch records"),
                (sum(|it| it.other_process), "of other processes than --pid"),
                (sum(|it| it.elsewhere), "outside the binary's mappings"),
                (samples.outside_code, "outside its functions"),
                (samples.in_prolog_or_epilog, "with a call stack from a prolog or epilog"),
            ],
        );
        self.add(sum(|it| it.matches.count), "mappings of the binary", &[]);
        self.add(sum(|it| it.lost), "records lost by the kernel", &[]);
        self.add(
            sum(|it| it.malformed.as_ref().map_or(0, |lines| lines.count)),
            "malformed lines",
            &[],
        );
        if samples.unwound > 0 {
            let parts = [
                (samples.cut_stacks, "cut at a return address that follows no call"),
                (samples.lost_track, "lost at a gap in the branch records"),
            ];
            self.add(samples.unwound, "call stacks unwound", &parts);
            self.add(samples.missing_frames, "frames missing from call stacks", &[]);
        }
        self.add_whole(
            "ranges between two branches",
            &[
                (samples.ranges, "counted"),
                (samples.impossible_ranges, "backwards, or through a call, return or jump"),
            ],
        );
        self.add_fit(samples.fit);
    }

    pub(crate) fn add_fdata(&mut self, records: &FdataStats) {
        self.add_whole(
            "branches in BOLT profiles",
            &[
                (records.used, "used"),
                (records.outside_code, "outside the binary's functions"),
                (records.unknown_symbol, "of functions that it lacks"),
                (records.misaligned, "off its instruction boundaries"),
            ],
        );
        self.add(records.restored, "branches put back that instrumentation had lost", &[]);
    }

    pub(crate) fn add_fit(&mut self, fit: Fit) {
        self.add_whole(
            "addresses",
            &[(fit.aligned, "on instruction boundaries"), (fit.misaligned, "off them")],
        );
    }

    pub(crate) fn add_generated(&mut self, generated: &Generated) {
        let Generated { profile, ranges, ranges_without_source, .. } = generated;
        self.add(
            *ranges,
            "ranges looked up",
            &[(*ranges_without_source, "in code without lines or probes")],
        );
        self.add(profile.functions().len() as u64, "records in the profile", &[]);
    }

    fn add_whole(&mut self, what: &str, parts: &[(u64, &str)]) {
        self.add(parts.iter().fold(0, |sum, part| sum.saturating_add(part.0)), what, parts);
    }

    fn add(&mut self, count: u64, what: &str, parts: &[(u64, &str)]) {
        self.0 += &format!("{count:12}  {what}\n");
        for &(part, what) in parts {
            let percent = 100.0 * share(part, count.saturating_sub(part));
            self.0 += &format!("{part:12}    {percent:5.1}% {what}\n");
        }
    }

    pub(crate) fn print(&self) -> io::Result<()> {
        io::stderr().write_all(self.0.as_bytes())
    }
}
