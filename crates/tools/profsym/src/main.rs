//! `profsym` makes the symbol lists of sample profiles ordinary text to pipe.

mod args;
mod attach;
mod contains;
mod sets;

use std::process::ExitCode;

use tool_cli::UsageError;

use crate::args::{Arguments, Command};

fn main() -> ExitCode {
    let is_question =
        |arguments: &Arguments| matches!(arguments.command, Some(Command::Contains(_)));
    tool_cli::run_with_questions(is_question, |arguments: Arguments| {
        match arguments
            .command
            .ok_or_else(|| UsageError("no command was given; see --help".into()))?
        {
            Command::List { profiled: true, operands } => sets::profiled(&operands),
            Command::List { operands, .. } | Command::Union(operands) => sets::union(&operands),
            Command::Intersect(operands) => sets::intersect(&operands),
            Command::Subtract(operands) => sets::subtract(&operands),
            Command::Hash(filter) => sets::hash(&filter.operands),
            Command::Resolve { names, filter } => sets::resolve(&filter.operands, &names),
            Command::Contains(contains) => return contains::run(&contains),
            Command::Attach(attach) => attach::attach(&attach),
            Command::Strip(rewrite) => attach::strip(&rewrite),
        }?;
        Ok(ExitCode::SUCCESS)
    })
}
