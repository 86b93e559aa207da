//! The functions that ran.

mod bolt;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use profile_core::{FileKind, InputId, Inputs};
use sample_profile::{Name, Profile, ReadOptions};
use symlist::{SymbolList, Union};
use tool_cli::{InputList, Source, warn, wrong_kind};

/// The functions that have a count in the profile at `path`: their own, as inlinees, as call
/// targets, or as callers in a context. BOLT's names become those of their symbols.
pub fn profiled(path: &Path) -> Result<SymbolList<'static>> {
    let name = Source::name(path);
    let source = Source::open(path).with_context(|| name.clone())?;
    in_profile((!source.is_blank()).then_some(source), &name)
}

/// Like [`profiled`], for all of `inputs`.
pub fn profiled_in_all(inputs: InputList) -> Result<SymbolList<'static>> {
    ensure!(inputs.count() > 0, "no profile to read: the directories hold no file");
    let mut union = Union::default();
    for input in (0..inputs.count()).map(InputId) {
        let name = inputs.name(input);
        union.add(&in_profile(inputs.open(input).with_context(|| name.clone())?, &name)?);
    }
    drop(inputs);
    Ok(union.finish())
}

/// `source` is `None` for a blank file.
fn in_profile(source: Option<Source>, name: &str) -> Result<SymbolList<'static>> {
    let Some(source) = source else {
        warn(format_args!("{name}: the profile is empty"));
        return Ok(SymbolList::default());
    };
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
