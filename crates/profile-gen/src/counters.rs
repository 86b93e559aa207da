//! The result of stage one, and its unsymbolized text.

use std::io::{self, Write};

use bstr::ByteSlice;
use perf_input::EXTERNAL;
use perf_input::unsymbolized::{self, Counts, SyntaxError};
use profile_core::digits::{self, push_decimal, push_hex};
use profile_core::names::Interner;
use profile_core::{Located, text};
use rayon::prelude::*;
use sample_profile::{Frame, Location};

use crate::context::{self, Inlined};
use crate::functions::{Detail, Functions};
use crate::trie::{ContextId, Trie};
use crate::{Error, Fit, Program, Shortening};

/// How often each range of one [`Program`] ran and each of its branches was taken.
#[derive(Debug, Default)]
pub struct Counters {
    /// By the addresses of the calls that led there, from the outside in; sorted, each once.
    /// Without call stacks there is only the empty context.
    pub(crate) by_calls: Vec<(Vec<u64>, Counts)>,
    /// By source frames, the last of which is the function that the code belongs to.
    pub(crate) by_frames: Option<Trie<Inlined>>,
    has_contexts: bool,
}

/// What is wrong with unsymbolized text.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    /// Its counts.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// A context.
    #[error("expected a context such as [0x6d8 @ 0x6df] or [main:2 @ f], found '{0}'")]
    Context(String),
}

impl Counters {
    pub(crate) fn of_calls(by_calls: Vec<(Vec<u64>, Counts)>, has_contexts: bool) -> Counters {
        let mut counters = Counters { by_calls, by_frames: None, has_contexts };
        counters.settle();
        counters
    }

    /// Reads unsymbolized text, whose addresses count from `base`.
    pub fn parse(
        program: &Program<'_>,
        text: &[u8],
        base: u64,
    ) -> Result<Counters, Located<TextError>> {
        let (mut counters, mut names) = (Counters::default(), program.names.interner());
        for block in unsymbolized::blocks(text, base) {
            let unsymbolized::Block { line, context, counts } = block.map_err(Located::convert)?;
            counters.has_contexts |= context.is_some();
            let context = context.unwrap_or_default().trim_ascii();
            let fields = || context.split_str(" @ ").filter(|_| !context.is_empty());
            let call = |field: &[u8]| match digits::hex(field.strip_prefix(b"0x")?)? {
                (address, []) => Some(address.wrapping_add(base)),
                _ => None,
            };
            if let Some(calls) = fields().map(call).collect() {
                counters.by_calls.push((calls, counts));
            } else if let Some(frames) = parse_frames(fields().collect(), &mut names) {
                let trie = counters.by_frames.get_or_insert_default();
                let context = trie.insert(&frames);
                trie[context].counts.append(counts);
            } else {
                return Err(Located::at_line(line, TextError::Context(text::excerpt(context))));
            }
        }
        counters.settle();
        Ok(counters)
    }

    /// The sum with counts of the same program.
    pub fn plus(mut self, mut other: Counters) -> Counters {
        self.has_contexts |= other.has_contexts;
        self.by_calls.append(&mut other.by_calls);
        if let Some(mut other) = other.by_frames {
            let (trie, mut ids) = (self.by_frames.get_or_insert_default(), vec![ContextId::ROOT]);
            for context in other.ids().skip(1) {
                let mut call = other.call(context);
                call.caller = ids[call.caller.index()];
                ids.push(trie.step(call));
            }
            ids.into_iter().zip(other.values.drain(..)).for_each(|(id, it)| trie[id].append(it));
        }
        self.settle();
        self
    }

    fn settle(&mut self) {
        self.by_calls.par_sort_by(|a, b| a.0.cmp(&b.0));
        self.by_calls.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1.append(std::mem::take(&mut next.1));
            }
            is_same
        });
        self.by_calls.par_iter_mut().for_each(|(_, counts)| counts.settle());
        if let Some(trie) = &mut self.by_frames {
            trie.values.par_iter_mut().for_each(|value| value.counts.settle());
        }
    }

    /// Whether the counts are split by calling context.
    pub fn has_contexts(&self) -> bool {
        self.has_contexts
    }

    /// Adds up all contexts.
    pub fn drop_contexts(&mut self) {
        let named = self.by_frames.take().into_iter().flat_map(|trie| trie.finish().values);
        self.by_calls.extend(named.map(|value| (Vec::new(), value.counts)));
        self.by_calls.iter_mut().for_each(|(calls, _)| calls.clear());
        self.has_contexts = false;
        self.settle();
    }

    /// Whether nothing was counted.
    pub fn is_empty(&self) -> bool {
        self.all_counts().all(Counts::is_empty)
    }

    /// How well the ends of the ranges and branches fit `program`.
    pub fn fit(&self, program: &Program<'_>) -> Fit {
        let mut fit = Fit::default();
        let entries = self.all_counts().flat_map(|it| it.ranges.iter().chain(&it.branches));
        for &((first, second), count) in entries {
            for address in [first, second].into_iter().filter(|&address| address != EXTERNAL) {
                let is_aligned = program.code.at(address).is_some();
                fit.add(is_aligned.into(), (!is_aligned).into(), count);
            }
        }
        fit
    }

    pub(crate) fn all_counts(&self) -> impl Iterator<Item = &Counts> {
        let named = self.by_frames.iter().flat_map(|trie| &trie.values).map(|it| &it.counts);
        self.by_calls.iter().map(|(_, counts)| counts).chain(named)
    }

    /// An address in each function that the counts touch.
    pub(crate) fn addresses(&self, program: &Program<'_>) -> Vec<u64> {
        let mut addresses: rustc_hash::FxHashSet<u64> =
            self.by_calls.iter().flat_map(|(calls, _)| calls).copied().collect();
        let mut ranges = rustc_hash::FxHashSet::default();
        for counts in self.all_counts() {
            ranges.extend(counts.ranges.iter().map(|&(range, _)| range));
            addresses.extend(counts.branches.iter().flat_map(|&((from, to), _)| [from, to]));
        }
        let ranges = crate::coverage::Coverage::new(ranges.into_iter().map(|range| (range, 0)));
        for (piece, _) in ranges.pieces() {
            addresses.insert(piece.start);
            addresses.extend(program.code.starts_within(piece));
        }
        addresses.remove(&EXTERNAL);
        addresses.into_iter().collect()
    }

    /// Turns contexts of addresses into contexts of names, unless the program uses probes. That is
    /// how llvm-profgen writes them.
    pub fn name_contexts(
        &mut self,
        program: &Program<'_>,
        shortening: Shortening,
    ) -> Result<(), Error> {
        if self.has_contexts && !program.uses_probes() {
            program.check_debug_info()?;
            let functions = Functions::at(program, self.addresses(program), Detail::Lines)?;
            self.by_frames = Some(context::by_frames(program, &functions, self, shortening));
        }
        Ok(())
    }

    /// Writes unsymbolized text, with addresses that count from `base`.
    pub fn write(
        &self,
        program: &Program<'_>,
        base: u64,
        out: &mut (impl Write + Send + ?Sized),
    ) -> io::Result<()> {
        let spell_calls = |calls: &[u64]| {
            join(calls.iter(), |call, text| {
                text.extend_from_slice(b"0x");
                push_hex(text, call.wrapping_sub(base));
            })
        };
        let mut blocks: Vec<_> =
            self.by_calls.par_iter().map(|(it, counts)| (spell_calls(it), counts)).collect();
        if let Some(trie) = &self.by_frames {
            let used: Vec<_> = trie.ids().filter(|&id| !trie[id].counts.is_empty()).collect();
            blocks.par_extend(
                used.into_par_iter().map(|id| (spell_frames(program, trie, id), &trie[id].counts)),
            );
        }
        blocks.par_sort_by(|a, b| a.0.cmp(&b.0));
        profile_core::write_in_order(out, blocks.chunks(256), |blocks, text| {
            for (context, counts) in blocks {
                unsymbolized::push_block(text, self.has_contexts.then_some(context), counts, base);
            }
        })
    }
}

fn join<T>(items: impl Iterator<Item = T>, spell: impl Fn(T, &mut Vec<u8>)) -> Vec<u8> {
    let mut text = Vec::new();
    for item in items {
        if !text.is_empty() {
            text.extend_from_slice(b" @ ");
        }
        spell(item, &mut text);
    }
    text
}

fn spell_frames(program: &Program<'_>, trie: &Trie<Inlined>, context: ContextId) -> Vec<u8> {
    let leaf = trie.path(context).take(1).map(|call| (call.callee, None));
    let callers = trie.callers(context).map(|frame| (frame.name, Some(frame.location)));
    let frames: Vec<_> = leaf.chain(callers).collect();
    join(frames.into_iter().rev(), |(name, site), text| {
        text.extend_from_slice(program.names.name(name));
        if let Some(Location { line, discriminator }) = site {
            text.push(b':');
            push_decimal(text, line.into());
            if discriminator != 0 {
                text.push(b'.');
                push_decimal(text, discriminator.into());
            }
        }
    })
}

/// `NAME:LINE[.DISCRIMINATOR]` for each caller, then the name of the leaf.
fn parse_frames(fields: Vec<&[u8]>, names: &mut Interner<'_>) -> Option<Vec<Frame>> {
    let number = |text| match digits::decimal(text)? {
        (number, []) => u32::try_from(number).ok(),
        _ => None,
    };
    let (leaf, callers) = fields.split_last()?;
    let mut frames = Vec::with_capacity(fields.len());
    for caller in callers {
        let (name, site) = caller.rsplit_once_str(":")?;
        let (line, discriminator) = site.split_once_str(".").unwrap_or((site, b"0"));
        let location = Location::new(number(line)?, number(discriminator)?);
        frames.push(Frame { name: names.intern(name), location });
    }
    frames.push(Frame { name: names.intern(leaf), location: Location::default() });
    fields.iter().all(|field| !field.is_empty() && !field.contains(&0)).then_some(frames)
}
