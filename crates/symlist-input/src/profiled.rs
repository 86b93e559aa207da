//! The functions that ran.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use bolt_profile::fdata::{self, Location, Record};
use elf_image::symbol_name;
use parking_lot::Mutex;
use profile_core::{FileKind, InputId, Inputs};
use rustc_hash::FxHashSet;
use sample_profile::{Name, Profile, ReadOptions};
use symlist::SymbolList;
use tool_cli::{Source, warn, wrong_kind};

/// The functions that have a count in the profile at `path`: their own, as inlinees, as call
/// targets, or as callers in a context. BOLT's names become those of their symbols.
pub fn profiled(path: &Path) -> Result<SymbolList<'static>> {
    let name = Source::name(path);
    let source = Source::open(path).with_context(|| name.clone())?;
    match source.kind() {
        _ if source.is_blank() => {
            warn(format_args!("{name}: the profile is empty"));
            Ok(SymbolList::default())
        }
        FileKind::TextSampleProfile | FileKind::BinarySampleProfile => {
            let options = ReadOptions { symbol_limit: 0, ..ReadOptions::default() };
            Ok(in_samples(&sample_cli::read(source, &name, &options)?))
        }
        FileKind::Fdata => in_fdata(&Opened { name, source: Mutex::new(Some(source)) }),
        other => Err(wrong_kind(other, "a sample or BOLT profile")).context(name),
    }
}

fn in_samples(profile: &Profile) -> SymbolList<'static> {
    let mut ran = vec![false; profile.names().len()];
    for function in profile.functions() {
        let mut has_counts = function.head() > 0;
        for instance in function.instances() {
            let calls = instance.calls().iter().filter(|call| call.count > 0);
            let makes_calls = calls.inspect(|call| ran[call.name.index()] = true).count() > 0;
            let counted = instance.node.total > 0
                || makes_calls
                || instance.lines.iter().any(|line| line.count > 0);
            ran[instance.node.name.index()] |= counted;
            has_counts |= counted;
        }
        let callers = function.callers().iter().map(|frame| frame.name);
        callers.chain([function.name()]).for_each(|name| ran[name.index()] |= has_counts);
    }
    let (mut names, mut guids) = (Vec::new(), Vec::new());
    for (name, _) in profile.names().iter().zip(ran).filter(|&(_, ran)| ran) {
        match name.text() {
            Some(text) => names.push(text),
            None => guids.push(Name::guid(name)),
        }
    }
    SymbolList::from_names_and_guids(names, guids)
}

fn in_fdata(input: &Opened) -> Result<SymbolList<'static>> {
    let merged = fdata_merge::fdata::merge(input, Default::default())?;
    let locations = merged.records().flat_map(|record| match record {
        Record::Branch { from, to, count: 1.., .. } => [Some(from), Some(to)],
        Record::Sample { at, count: 1.. } | Record::Memory { at, count: 1.., .. } => {
            [Some(at), None]
        }
        _ => [None, None],
    });
    let names: FxHashSet<_> =
        locations.flatten().filter(Location::is_symbol).map(|location| location.name).collect();
    Ok(SymbolList::from_names(
        names.into_iter().map(|name| symbol_name(&fdata::unescape(name)).to_vec()),
    ))
}

/// One input that is already open, since a pipe cannot be opened twice.
struct Opened {
    name: String,
    source: Mutex<Option<Source>>,
}

impl Inputs for Opened {
    type Reader = Source;

    fn count(&self) -> usize {
        1
    }

    fn open(&self, _: InputId) -> io::Result<Option<Source>> {
        Ok(self.source.lock().take())
    }

    fn name(&self, _: InputId) -> String {
        self.name.clone()
    }
}
