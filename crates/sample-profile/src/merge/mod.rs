//! Adding up any number of inputs in the memory of their sum.
//!
//! A few threads each take the next input and add its records, one by one, to a shared total. The
//! other threads help with the inputs that are open, so one large input uses every core too.

mod ledger;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use profile_core::stream::on_threads;
use profile_core::text::first_few;
use profile_core::{InputError, InputId, Inputs, ReadWhole};
use symlist::Union;

use self::ledger::Ledger;
use crate::builder::Sink;
use crate::error::Result;
use crate::read::{Found, SymbolPayload, read_into};
use crate::{Builder, Error, Profile, ReadOptions, Unread};

/// How inputs are merged.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeOptions {
    /// How each is read.
    pub read: ReadOptions,
    /// Go on without the inputs that are damaged. They add nothing at all.
    pub skip_damaged: bool,
    /// Keep only the GUIDs of the symbol lists, which takes less time and memory.
    pub hash_symbols: bool,
}

/// The result of a merge.
pub struct Merged {
    /// The sum.
    pub profile: Profile,
    /// The inputs that were skipped, in order.
    pub damaged: Vec<InputError<Error>>,
    /// How many inputs were added.
    pub added: usize,
    /// What deserves a warning.
    pub notes: Vec<Note>,
}

/// Something doubtful about the inputs of a merge. It names them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// The first input has flow-sensitive discriminators, and the second has not.
    MixedDiscriminators(String, String),
    /// The first input is pre-inlined, and the second is not.
    MixedPreInlining(String, String),
    /// These inputs have a part that is not in the result.
    Unread(Unread, Vec<String>),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Note::MixedDiscriminators(with, without) => write!(
                f,
                "{with} has flow-sensitive (FS) discriminators and {without} has not; the result is marked FS"
            ),
            Note::MixedPreInlining(with, without) => {
                write!(
                    f,
                    "{with} is pre-inlined and {without} is not; the result is marked pre-inlined"
                )
            }
            Note::Unread(part, inputs) => write!(f, "{}: left out {part}", first_few(inputs)),
        }
    }
}

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// An input is damaged.
    #[error(transparent)]
    Input(#[from] InputError<Error>),
    /// The first input is probe-based, and the second is not.
    #[error("{0} is probe-based and {1} is line-based; probe ids and lines cannot be added")]
    ProbesWithLines(String, String),
    /// The first input has contexts, and the second has none.
    #[error(
        "{0} is context-sensitive and {1} is not; convert the first with \
         --convert-sample-profile-layout=flat or nest"
    )]
    ContextsWithNone(String, String),
}

/// Adds up `inputs`. Neither the result nor the error depends on the number of threads.
pub fn merge<I>(inputs: &I, options: &MergeOptions) -> std::result::Result<Merged, MergeError>
where
    I: Inputs<Reader: ReadWhole> + ?Sized,
{
    /// An open input may be in memory whole, so their number must not follow that of the cores.
    /// This many keep a large machine busy through the parts of an input that take one thread.
    const OPEN_INPUTS: usize = 8;
    /// Lists are united on all cores, which cannot happen under a lock. So they wait, until they
    /// have this many bytes or are this many.
    const WAITING_BYTES: usize = 1 << 20;
    const WAITING_LISTS: usize = 256;

    let (builder, mut symbols) = (Builder::default(), Union::default());
    if options.hash_symbols {
        symbols.drop_names();
    }
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(inputs.count()));
    let mut ledger = Mutex::new(Ledger::default());
    while next.load(Relaxed) < end.load(Relaxed) {
        let (waiting, waiting_bytes) = (Mutex::new(Vec::new()), AtomicUsize::new(0));
        on_threads(OPEN_INPUTS, || {
            while waiting_bytes.load(Relaxed) < WAITING_BYTES
                && let input = InputId(next.fetch_add(1, Relaxed))
                && input.0 < end.load(Relaxed)
            {
                let outcome =
                    timing::task("add input", || add_input(inputs, input, &builder, options));
                let mut ledger = ledger.lock();
                match outcome {
                    Ok(None) => {}
                    Ok(Some((found, list))) => {
                        ledger.enter(input, found);
                        if let Some(list) = list {
                            let bytes = list.len().max(WAITING_BYTES / WAITING_LISTS);
                            waiting_bytes.fetch_add(bytes, Relaxed);
                            waiting.lock().push((input, list));
                        }
                    }
                    Err(fault) => ledger.enter_damaged(input, fault),
                }
                if let Some(fatal) = ledger.first_fatal(options) {
                    end.fetch_min(fatal.0, Relaxed);
                }
            }
        });
        for (input, list) in waiting.into_inner() {
            let added =
                timing::task("unite symbol lists", || symbols.add_section(&list, list.form));
            added.map_err(|error| error.in_input(inputs.name(input)))?;
        }
    }
    let ledger = std::mem::take(ledger.get_mut());
    ledger.conclude(inputs, options, |kind| {
        let mut profile = builder.finish(kind);
        profile.symbols = symbols.finish();
        profile
    })
}

type Added<R> = (Found, Option<SymbolPayload<<R as ReadWhole>::Whole>>);

fn add_input<I: Inputs<Reader: ReadWhole> + ?Sized>(
    inputs: &I,
    input: InputId,
    builder: &Builder,
    options: &MergeOptions,
) -> Result<Option<Added<I::Reader>>> {
    let Some(reader) = inputs.open(input)? else { return Ok(None) };
    let sink = Sink { weight: inputs.weight(input), ..builder.sink() };
    if !options.skip_damaged {
        return read_into(reader, sink, &options.read).map(Some);
    }
    // Damage may show only at the last byte, so until then the input is kept apart.
    let apart = Builder::default();
    let added = read_into(reader, Sink { weight: sink.weight, ..apart.sink() }, &options.read)?;
    builder.absorb(apart);
    Ok(Some(added))
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::time::Duration;

    use super::*;

    /// Inputs that are slow to open, and note how many were being opened at once.
    #[derive(Default)]
    struct Slow {
        open: AtomicUsize,
        most: AtomicUsize,
    }

    impl Inputs for Slow {
        type Reader = &'static [u8];

        fn count(&self) -> usize {
            64
        }

        fn open(&self, _: InputId) -> io::Result<Option<Self::Reader>> {
            self.most.fetch_max(self.open.fetch_add(1, Relaxed) + 1, Relaxed);
            std::thread::sleep(Duration::from_millis(5));
            self.open.fetch_sub(1, Relaxed);
            Ok(Some(b"f:1:0\n"))
        }

        fn name(&self, _: InputId) -> String {
            String::new()
        }
    }

    #[test]
    fn more_threads_open_no_more_inputs() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(32).build().unwrap();
        let inputs = Slow::default();
        let merged = pool.install(|| merge(&inputs, &MergeOptions::default())).unwrap();
        assert_eq!(merged.profile.functions()[0].total(), 64);
        assert!(inputs.most.into_inner() <= 8);
    }
}
