//! The commands that print a list.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use symlist::SymbolList;
use symlist_input::Lists;
use timing::phase;
use tool_cli::{Output, Source};

use crate::args::Operands;

pub(crate) fn union(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let mut lists = read(&operands.lists, operands, &output)?;
    print(output, sort(&mut lists)?)
}

pub(crate) fn profiled(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let list = phase("read profiles", || symlist_input::profiled(&operands.lists, &output))?;
    print(output, list)
}

pub(crate) fn intersect(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let mut first = read(&operands.lists[..1], operands, &output)?;
    let mut list = sort(&mut first)?;
    for path in &operands.lists[1..] {
        let mut other = read(slice::from_ref(path), operands, &output)?;
        let other = sort(&mut other)?;
        phase("compare", || list.intersect(&other));
    }
    print(output, list)
}

pub(crate) fn subtract(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let mut first = read(&operands.lists[..1], operands, &output)?;
    let mut others = read(&operands.lists[1..], operands, &output)?;
    let (mut list, others) = (sort(&mut first)?, sort(&mut others)?);
    phase("compare", || list.subtract(&others));
    print(output, list)
}

pub(crate) fn hash(operands: &Operands) -> Result<()> {
    let output = prepare(operands, &[])?;
    let list = phase("hash", || Lists::guids(&operands.lists, &operands.binaries, &output))?;
    print(output, list)
}

pub(crate) fn resolve(operands: &Operands, names: &[PathBuf]) -> Result<()> {
    let output = prepare(operands, names)?;
    let mut lists = read(&operands.lists, operands, &output)?;
    let mut names = read(names, operands, &output)?;
    let (mut list, names) = (sort(&mut lists)?, sort(&mut names)?);
    phase("compare", || list.resolve(names));
    print(output, list)
}

fn prepare(operands: &Operands, more_inputs: &[PathBuf]) -> Result<Output> {
    Source::check_stdin_once(operands.lists.iter().chain(more_inputs))?;
    operands.output.open()
}

fn read(paths: &[PathBuf], operands: &Operands, output: &Output) -> Result<Lists> {
    phase("read", || Lists::read(paths, &operands.binaries, output))
}

fn sort(lists: &mut Lists) -> Result<SymbolList<'_>> {
    phase("sort", || lists.take())
}

fn print(output: Output, list: SymbolList<'_>) -> Result<()> {
    phase("write", || output.write(|out| list.write_text(out)))
}
