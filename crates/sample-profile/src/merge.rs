//! Adding up any number of inputs in the memory of their sum.
//!
//! Each thread takes the next input and adds its records, one by one, to a shared total. A thread
//! that finds no input left helps with those that are open, so one large input uses every core too.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use profile_core::stream::on_all_threads;
use profile_core::text::first_few;
use profile_core::{InputError, InputId, Inputs, ReadWhole};
use symlist::Union;

use crate::builder::Sink;
use crate::error::{Fault, Result};
use crate::read::{Found, SymbolPayload, read_into};
use crate::{Builder, Error, Kind, Profile, ReadOptions, Unread};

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
        on_all_threads(|| {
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
                    Err(fault) => drop(ledger.damaged.insert(input, fault)),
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

/// What is known of the inputs so far.
#[derive(Default)]
struct Ledger {
    added: usize,
    probe_based: Split,
    context_sensitive: Split,
    flow_sensitive: Split,
    pre_inlined: Split,
    partial: Split,
    /// The flags that the result has if any input has them.
    united: Kind,
    unread: BTreeMap<Unread, Vec<InputId>>,
    damaged: BTreeMap<InputId, Fault>,
}

/// The first input that has a property, and the first that lacks it.
#[derive(Clone, Copy, Default)]
struct Split {
    with: Option<InputId>,
    without: Option<InputId>,
}

impl Split {
    fn enter(&mut self, input: InputId, has: bool) {
        let first = if has { &mut self.with } else { &mut self.without };
        *first = Some(first.map_or(input, |first| first.min(input)));
    }

    /// The input with which both sides are there.
    fn mixed_at(self) -> Option<InputId> {
        Some(self.with?.max(self.without?))
    }

    fn names(self, inputs: &(impl Inputs + ?Sized)) -> Option<(String, String)> {
        Some((inputs.name(self.with?), inputs.name(self.without?)))
    }
}

impl Ledger {
    fn enter(&mut self, input: InputId, Found { kind, has_records, unread }: Found) {
        self.added += 1;
        self.partial.enter(input, kind.partial);
        self.united.md5_names |= kind.md5_names;
        self.united.unique_suffixes |= kind.unique_suffixes;
        self.united.vtables |= kind.vtables;
        self.united.flow_sensitive |= kind.flow_sensitive;
        // A profile without records, such as a bare symbol list, goes with any other.
        if has_records {
            self.probe_based.enter(input, kind.probe_based);
            self.context_sensitive.enter(input, kind.context_sensitive);
            self.flow_sensitive.enter(input, kind.flow_sensitive);
            self.pre_inlined.enter(input, kind.pre_inlined);
        }
        unread.into_iter().for_each(|part| self.unread.entry(part).or_default().push(input));
    }

    /// The input at which a merge in the given order would stop.
    fn first_fatal(&self, options: &MergeOptions) -> Option<InputId> {
        let damaged = self.damaged.keys().next().copied().filter(|_| !options.skip_damaged);
        [damaged, self.probe_based.mixed_at(), self.context_sensitive.mixed_at()]
            .into_iter()
            .flatten()
            .min()
    }

    fn conclude(
        mut self,
        inputs: &(impl Inputs + ?Sized),
        options: &MergeOptions,
        finish: impl FnOnce(Kind) -> Profile,
    ) -> std::result::Result<Merged, MergeError> {
        if let Some(fatal) = self.first_fatal(options) {
            let names =
                |split: Split| split.names(inputs).filter(|_| split.mixed_at() == Some(fatal));
            return Err(match (self.damaged.remove(&fatal), names(self.probe_based)) {
                (Some(fault), _) => fault.in_input(inputs.name(fatal)).into(),
                (_, Some((with, without))) => MergeError::ProbesWithLines(with, without),
                _ => {
                    let (with, without) =
                        names(self.context_sensitive).expect("it is the third cause");
                    MergeError::ContextsWithNone(with, without)
                }
            });
        }
        let mut notes = Vec::new();
        notes.extend(
            self.flow_sensitive.names(inputs).map(|(a, b)| Note::MixedDiscriminators(a, b)),
        );
        // With contexts, the mark only says that some run had a context worth inlining.
        if self.context_sensitive.with.is_none() {
            notes.extend(self.pre_inlined.names(inputs).map(|(a, b)| Note::MixedPreInlining(a, b)));
        }
        for (part, mut ids) in self.unread {
            ids.sort_unstable();
            notes.push(Note::Unread(part, ids.into_iter().map(|id| inputs.name(id)).collect()));
        }
        let profile = finish(Kind {
            probe_based: self.probe_based.with.is_some(),
            context_sensitive: self.context_sensitive.with.is_some(),
            pre_inlined: self.pre_inlined.with.is_some(),
            partial: self.partial.with.is_some() && self.partial.without.is_none(),
            ..self.united
        });
        let damaged = self.damaged.into_iter().map(|(id, fault)| fault.in_input(inputs.name(id)));
        Ok(Merged { profile, damaged: damaged.collect(), added: self.added, notes })
    }
}
