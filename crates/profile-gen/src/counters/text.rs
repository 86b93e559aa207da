//! Counters as unsymbolized text, whose contexts are addresses or names.

use std::io::{self, Write};

use bstr::ByteSlice;
use perf_input::unsymbolized::{self, SyntaxError};
use profile_core::digits::{self, push_decimal, push_hex};
use profile_core::names::NameTable;
use profile_core::{Located, text};
use rayon::prelude::*;
use sample_profile::{Frame, Location, MAX_DEPTH};

use super::used;
use crate::context::{self, Inlined};
use crate::functions::{Detail, Functions};
use crate::trie::{ContextId, Trie};
use crate::{Counters, Error, Program, Shortening};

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
    /// Reads unsymbolized text, whose addresses count from `base`.
    pub fn parse(
        program: &Program<'_>,
        text: &[u8],
        base: u64,
    ) -> Result<Counters, Located<TextError>> {
        let mut counters = Counters::default();
        for block in unsymbolized::blocks(text, base) {
            let unsymbolized::Block { line, context, counts } = block.map_err(Located::convert)?;
            counters.has_contexts |= context.is_some();
            let context = context.unwrap_or_default().trim_ascii();
            let fields = || context.split_str(" @ ").filter(|_| !context.is_empty());
            let call = |field: &[u8]| match digits::hex(field.strip_prefix(b"0x")?)? {
                (address, []) => Some(address.wrapping_add(base)),
                _ => None,
            };
            if let Some(calls) = fields().map(call).collect::<Option<Vec<_>>>() {
                let context = counters.by_calls.insert(&calls);
                counters.by_calls[context].append(counts);
            } else if let Some(frames) = parse_frames(fields().collect(), &program.names) {
                let trie = counters.by_frames.get_or_insert_default();
                // No reader would take a deeper context.
                let context = trie.insert(&frames[frames.len().saturating_sub(MAX_DEPTH)..]);
                trie[context].counts.append(counts);
            } else {
                return Err(Located::at_line(line, TextError::Context(text::excerpt(context))));
            }
        }
        counters.settle();
        Ok(counters)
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
        let spell_calls = |context| {
            join(self.by_calls.addresses(context).into_iter(), |call, text| {
                text.extend_from_slice(b"0x");
                push_hex(text, call.wrapping_sub(base));
            })
        };
        let used = used(&self.by_calls).into_par_iter();
        let mut blocks: Vec<_> = used.map(|id| (spell_calls(id), &self.by_calls[id])).collect();
        if let Some(trie) = &self.by_frames {
            let named: Vec<_> = trie.ids().filter(|&id| !trie[id].counts.is_empty()).collect();
            let block = |id| (spell_frames(program, trie, id), &trie[id].counts);
            blocks.par_extend(named.into_par_iter().map(block));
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
fn parse_frames(fields: Vec<&[u8]>, names: &NameTable) -> Option<Vec<Frame>> {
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
