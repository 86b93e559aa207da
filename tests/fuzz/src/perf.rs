//! Recordings can be printed, and read back the same.

use std::io::{self, Cursor};

use perf_input::{Placement, Recording, Sample, Segment, Sink, Target};
use profile_core::{InputId, Inputs};

use crate::assert_same;

/// One recording, which can be opened again and again.
struct Opener<F>(F);

impl<F: Fn() -> io::Result<Recording> + Sync> Inputs for Opener<F> {
    type Reader = Recording;

    fn count(&self) -> usize {
        1
    }

    fn open(&self, _: InputId) -> io::Result<Option<Recording>> {
        self.0().map(Some)
    }

    fn name(&self, _: InputId) -> String {
        String::new()
    }
}

struct Checker;

impl Sink for Checker {
    fn add(&mut self, sample: Sample<'_>) -> bool {
        assert!(!sample.branches.is_empty());
        true
    }
}

fn dump(recording: Recording) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    perf_input::dump(recording, None, &mut text).ok()?;
    Some(text)
}

fn check_recording(open: impl Fn() -> io::Result<Recording> + Sync) {
    let opener = Opener(&open);
    for placement in [
        Placement::Fixed,
        Placement::Movable,
        Placement::Kernel { text: Some(0x20_1000), stext: None },
    ] {
        let segments = vec![Segment { address: 0x20_1000, file_offset: 0, len: 0x2000 }];
        let target =
            Target { names: vec![b"lines".into()], build_id: None, segments, placement, pid: None };
        let _ = perf_input::read_samples(&opener, &target, || Checker);
    }
    if let Some(text) = open().ok().and_then(dump) {
        let again = dump(Recording::script(Cursor::new(text.clone()))).unwrap();
        assert_same(&branches(&again), &branches(&text));
    }
}

/// A script may leave open whether a lone number is a pid or an ip, so only branches must stay.
fn branches(text: &[u8]) -> Vec<u8> {
    let is_sample = |line: &&[u8]| !line.windows(5).any(|word| word == b"PERF_");
    let samples = text.split(|&byte| byte == b'\n').filter(is_sample);
    let fields = samples.flat_map(|line| line.split(|&byte| byte == b' '));
    fields.filter(|field| field.starts_with(b"0x")).flatten().copied().collect()
}

pub fn perf_script(data: &[u8]) {
    check_recording(|| Ok(Recording::script(Cursor::new(data.to_vec()))));
}

pub fn perf_data(data: &[u8]) {
    let open =
        if Recording::is_perf_pipe(data) { Recording::perf_pipe } else { Recording::perf_file };
    check_recording(|| open(Cursor::new(data.to_vec())));
}
