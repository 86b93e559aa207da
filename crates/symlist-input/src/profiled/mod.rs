//! The functions that ran.

mod bolt;

use std::path::PathBuf;

use anyhow::{Context, Result};
use profile_core::{FileKind, InputId, Inputs};
use sample_profile::{Name, Profile, ReadOptions};
use symlist::{SymbolList, Union};
use tool_cli::{Output, Source, wrong_kind};

use crate::lists::open_all;

/// The functions that have a count in the profiles at `paths`: their own, as inlinees, as call
/// targets, or as callers in a context. BOLT's names become those of their symbols. A directory
/// stands for its files, and must not hold `output`.
pub fn profiled(paths: &[PathBuf], output: &Output) -> Result<SymbolList<'static>> {
    let (inputs, mut union) = (open_all(paths, output)?, Union::default());
    for input in (0..inputs.count()).map(InputId) {
        let name = inputs.name(input);
        if let Some(source) = inputs.open(input).with_context(|| name.clone())? {
            union.absorb(in_profile(source, &name)?);
        }
    }
    inputs.finish_part();
    Ok(union.finish())
}

fn in_profile(source: Source, name: &str) -> Result<SymbolList<'static>> {
    match source.kind() {
        FileKind::TextSampleProfile | FileKind::BinarySampleProfile => {
            let options = ReadOptions { symbol_limit: 0, ..ReadOptions::default() };
            Ok(in_samples(&sample_cli::read(source, name, &options)?))
        }
        FileKind::Fdata => bolt::in_fdata(source, name),
        FileKind::BoltYaml => bolt::in_yaml(source, name),
        other => Err(wrong_kind(other, "a sample or BOLT profile")).context(name.to_owned()),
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
