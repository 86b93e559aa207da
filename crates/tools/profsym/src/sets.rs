//! The commands that print a list.

use std::path::PathBuf;

use anyhow::Result;
use symlist::SymbolList;
use tool_cli::{InputArgs, InputList, Output, Source};

use crate::args::Operands;
use crate::lists::{guids_of, with_list, with_union};

pub(crate) fn union(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    with_union(&operands.lists, &operands.binaries, |list| print(output, &list))
}

pub(crate) fn profiled(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let inputs = InputArgs { inputs: operands.lists.clone(), ..InputArgs::default() };
    let inputs = InputList::new(inputs, &output)?;
    print(output, &timing::phase("read profiles", || symlist_input::profiled_in_all(inputs))?)
}

pub(crate) fn intersect(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    with_list(&operands.lists[0], &operands.binaries, |list| {
        let others = &operands.lists[1..];
        print(output, &apply_each(list, |list, other| list.intersect(other), others, operands)?)
    })
}

pub(crate) fn subtract(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    with_list(&operands.lists[0], &operands.binaries, |mut list| {
        // One pass over the first list, however many others there are.
        with_union(&operands.lists[1..], &operands.binaries, |others| {
            timing::phase("compare", || list.subtract(&others));
            print(output, &list)
        })
    })
}

pub(crate) fn hash(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    print(output, &guids_of(&SymbolList::default(), &operands.lists, &operands.binaries)?)
}

pub(crate) fn resolve(operands: &Operands, names: &[PathBuf]) -> Result<()> {
    let output = prepare(operands, names)?;
    with_union(&operands.lists, &operands.binaries, |list| {
        print(output, &apply_each(list, |list, names| list.resolve(names), names, operands)?)
    })
}

fn apply_each<'data>(
    mut list: SymbolList<'data>,
    step: fn(&mut SymbolList<'_>, &SymbolList<'_>),
    paths: &[PathBuf],
    operands: &Operands,
) -> Result<SymbolList<'data>> {
    for path in paths {
        with_list(path, &operands.binaries, |other| {
            timing::phase("compare", || step(&mut list, &other));
            Ok(())
        })?;
    }
    Ok(list)
}

fn prepare(operands: &Operands, more_inputs: &[PathBuf]) -> Result<Output> {
    Source::check_stdin_once(operands.lists.iter().chain(more_inputs))?;
    Output::new(operands.output.as_deref())
}

fn print(output: Output, list: &SymbolList<'_>) -> Result<()> {
    timing::phase("write", || output.write(|out| list.write_text(out)))
}
