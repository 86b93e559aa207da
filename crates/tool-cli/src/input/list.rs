//! The inputs of a merge: files, directories, weights and lists of them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use bstr::ByteSlice;
use parking_lot::Mutex;
use profile_core::count::{UNWEIGHTED, Weight};
use profile_core::{FileKind, InputId, Inputs, Located, digits, text};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::progress::Progress;
use super::source::is_stdin;
use crate::output::is_unfinished;
use crate::{Output, Source, UsageError, display_path, warn, wrong_kind};

/// The ways to name the inputs of a merge.
#[derive(clap::Args, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct InputArgs {
    /// Profiles, or directories of them; - is standard input
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Add FILE, with its counts multiplied by W
    #[arg(long, value_name = "W,FILE")]
    pub weighted_input: Vec<OsString>,

    /// Add the inputs in LIST, one FILE or W,FILE a line; - is standard input
    #[arg(short = 'f', long, value_name = "LIST")]
    pub input_files: Vec<PathBuf>,
}

/// The files of a merge, with directories walked and lists read.
///
/// As [`Inputs`] it opens them, passes over the empty ones and shows progress.
pub struct InputList {
    files: Vec<Entry>,
    progress: Option<Arc<Progress>>,
    empty: Mutex<Vec<InputId>>,
    takes_stdin: bool,
    /// The first few directories and lists.
    searched: String,
}

struct Entry {
    path: PathBuf,
    weight: Weight,
}

/// What a path on the command line leads to.
enum Nature {
    Directory,
    /// Only a regular file has a size.
    Input {
        size: Option<u64>,
    },
}

impl Nature {
    fn of(path: &Path) -> io::Result<Nature> {
        Ok(match (!is_stdin(path)).then(|| fs::metadata(path)).transpose()? {
            Some(file) if file.is_dir() => Nature::Directory,
            file => {
                Nature::Input { size: file.filter(fs::Metadata::is_file).map(|file| file.len()) }
            }
        })
    }
}

impl InputList {
    /// Finds the files that `args` name. A directory that holds `output` is refused.
    pub fn new(args: InputArgs, output: &Output) -> anyhow::Result<InputList> {
        let is_list_on_stdin = args.input_files.iter().any(|list| is_stdin(list));
        let mut searched = args.input_files.clone();
        let named = named_inputs(args)?;
        let output_is_named = || {
            named
                .iter()
                .any(|entry| fs::metadata(&entry.path).is_ok_and(|file| output.is_same_file(&file)))
        };
        let mut files = Vec::new();
        let mut total = Some(0u64);
        let mut add = |path: PathBuf, weight, size: Option<u64>| {
            total = total.zip(size).map(|(total, size)| total.saturating_add(size));
            files.push(Entry { path, weight });
        };
        let (mut special, mut unfinished) = (Vec::new(), Vec::new());
        let natures: Vec<_> =
            named.par_iter().with_min_len(64).map(|entry| Nature::of(&entry.path)).collect();
        for (Entry { path, weight }, nature) in named.iter().zip(natures) {
            if let Nature::Input { size } = nature.with_context(|| display_path(path))? {
                add(path.clone(), *weight, size);
                continue;
            }
            searched.push(path.clone());
            for found in WalkDir::new(path).follow_links(true).sort_by_file_name() {
                let found = found.map_err(walk_error)?;
                // It can look like a whole profile, and would count its runs a second time.
                if is_unfinished(found.path()) {
                    unfinished.push(display_path(found.path()));
                    continue;
                }
                let file =
                    fs::metadata(found.path()).with_context(|| display_path(found.path()))?;
                if output.is_same_file(&file) {
                    if !output_is_named() {
                        bail!(
                            "{}: this directory holds the output, {}; name that file as an input too \
                             if it is a running total, or else write elsewhere",
                            display_path(path),
                            display_path(found.path())
                        );
                    }
                } else if file.is_file() {
                    add(found.into_path(), *weight, Some(file.len()));
                } else if !file.is_dir() {
                    // Opening a FIFO that no one writes to would hang.
                    special.push(display_path(found.path()));
                }
            }
        }
        for (what, paths) in
            [("what is not a regular file", special), ("unfinished output", unfinished)]
        {
            if !paths.is_empty() {
                warn(format_args!("skipped {what}: {}", text::first_few(paths)));
            }
        }
        Ok(InputList {
            files,
            progress: Progress::new(total).map(Arc::new),
            empty: Mutex::default(),
            searched: text::first_few(searched.iter().map(|path| Source::name(path))),
            takes_stdin: is_list_on_stdin || named.iter().any(|entry| is_stdin(&entry.path)),
        })
    }

    /// Where an input is.
    pub fn path(&self, input: InputId) -> &Path {
        &self.files[input.0].path
    }

    /// Fails if standard input is wanted twice, among the inputs and the command's `other_files`.
    pub fn check_stdin_once<'a>(
        &self,
        other_files: impl Iterator<Item = &'a Path>,
    ) -> Result<(), UsageError> {
        Source::check_stdin_once(other_files.chain(self.takes_stdin.then_some(Path::new("-"))))
    }

    /// Fails if the directories and lists gave no file.
    pub fn check_has_files(&self) -> anyhow::Result<()> {
        ensure!(!self.files.is_empty(), "no usable input: there is no file in {}", self.searched);
        Ok(())
    }

    /// Ends the reading: warns of the inputs that were empty, and fails if there were no others.
    pub fn finish(self) -> anyhow::Result<()> {
        self.check_has_files()?;
        match self.into_empty() {
            (true, _, names) => bail!("no usable input: all are empty ({names})"),
            (false, count, names) => warn_of_empty(count, &names),
        }
        Ok(())
    }

    /// Like [`InputList::finish`] for a command that has other inputs too. Returns whether any of
    /// these was not empty.
    pub fn finish_part(self) -> bool {
        let (all_empty, count, names) = self.into_empty();
        warn_of_empty(count, &names);
        !all_empty
    }

    /// Whether all inputs were empty, how many were, and the first few of them. The progress bar
    /// is gone afterwards.
    fn into_empty(self) -> (bool, usize, String) {
        let mut empty = std::mem::take(&mut *self.empty.lock());
        empty.sort_unstable();
        let names = text::first_few(empty.iter().map(|&input| self.name(input)));
        (empty.len() == self.files.len(), empty.len(), names)
    }
}

fn warn_of_empty(count: usize, names: &str) {
    if count > 0 {
        warn(format_args!("skipped {}: {names}", text::counted(count as u64, "empty input")));
    }
}

impl Inputs for InputList {
    type Reader = Source;

    fn count(&self) -> usize {
        self.files.len()
    }

    fn open(&self, input: InputId) -> io::Result<Option<Source>> {
        let source = Source::open_with_progress(&self.files[input.0].path, self.progress.clone())?;
        if source.is_blank() {
            self.empty.lock().push(input);
            return Ok(None);
        }
        Ok(Some(source))
    }

    fn name(&self, input: InputId) -> String {
        Source::name(&self.files[input.0].path)
    }

    fn weight(&self, input: InputId) -> Weight {
        self.files[input.0].weight
    }
}

impl Drop for InputList {
    fn drop(&mut self) {
        if let Some(progress) = &self.progress {
            progress.clear();
        }
    }
}

/// What the arguments and their lists name, in LLVM's order.
fn named_inputs(args: InputArgs) -> anyhow::Result<Vec<Entry>> {
    let mut named: Vec<_> =
        args.inputs.into_iter().map(|path| Entry { path, weight: UNWEIGHTED }).collect();
    for argument in args.weighted_input {
        let entry = weighted(argument.as_bytes());
        let mistake =
            || UsageError(format!("--weighted-input={}: {BadWeight}", argument.display()));
        named.push(entry.ok_or_else(mistake)?);
    }
    if named.is_empty() && args.input_files.is_empty() {
        bail!(UsageError("no input was given; see --help".into()));
    }
    for list in &args.input_files {
        read_list(list, &mut named)?;
    }
    Source::check_stdin_once(named.iter().map(|entry| &entry.path).chain(&args.input_files))?;
    Ok(named)
}

fn read_list(list: &Path, named: &mut Vec<Entry>) -> anyhow::Result<()> {
    let read = || match Source::open(list)? {
        source if source.kind() == FileKind::Utf16Text => {
            Err(wrong_kind(source.kind(), "a list of files"))
        }
        source => source.into_contents(),
    };
    let contents = read().with_context(|| Source::name(list))?;
    for (number, line) in text::lines(&contents) {
        let line = line.trim_ascii_start();
        // Other commas belong to the name, as in what `find` prints.
        let has_weight = line.split_once_str(",").is_some_and(|(before, _)| {
            before.iter().all(|byte| b"0123456789+-. ".contains(byte)) && !path_of(line).exists()
        });
        if line.starts_with(b"#") {
            continue;
        }
        let entry = if has_weight {
            weighted(line)
        } else {
            Some(Entry { path: path_of(line), weight: UNWEIGHTED })
        };
        let mistake = || {
            Located::<BadWeight>::at_line(number, BadWeight)
                .in_input::<BadWeight>(Source::name(list))
        };
        named.push(entry.ok_or_else(mistake)?);
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("expected W,FILE, where the weight W is a whole number of at least 1")]
struct BadWeight;

fn weighted(text: &[u8]) -> Option<Entry> {
    let (weight, rest) = digits::decimal(text)?;
    let path = rest.trim_ascii_start().strip_prefix(b",")?.trim_ascii_start();
    (!path.is_empty()).then_some(Entry { path: path_of(path), weight: Weight::new(weight)? })
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn walk_error(error: walkdir::Error) -> anyhow::Error {
    let path = error.path().map(display_path).unwrap_or_default();
    match error.into_io_error() {
        Some(cause) => anyhow::Error::new(cause).context(path),
        None => anyhow::anyhow!("{path}: this link leads back to a directory above it"),
    }
}
