//! The man page and shell completions, made from the same definition as `--help`.

use std::io::{self, Write};

use bstr::ByteSlice;
use clap::{Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Document {
    Man,
    Bash,
    Zsh,
    Fish,
}

impl Document {
    pub(super) fn render(self, mut command: Command) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        let shell = match self {
            Document::Bash => Shell::Bash,
            Document::Zsh => Shell::Zsh,
            Document::Fish => Shell::Fish,
            Document::Man => return man_page(command),
        };
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut text);
        Ok(text)
    }
}

/// One page, with a section for each subcommand. clap_mangen would refer to a page for each.
fn man_page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let tool = Man::new(command.clone());
    tool.render_title(&mut page)?;
    tool.render_name_section(&mut page)?;
    describe(&tool, &mut page)?;
    for subcommand in command.get_subcommands() {
        let mut text = Vec::new();
        let own = subcommand.clone().mut_args(|arg| {
            let is_common = arg.is_global_set();
            if is_common { arg.hide(true) } else { arg }
        });
        describe(&Man::new(own), &mut text)?;
        examples(subcommand, &mut text)?;
        writeln!(page, ".SH \"{} {}\"", command.get_name(), subcommand.get_name())?;
        page.extend(text.replace("\n.SH ", "\n.SS "));
    }
    examples(&command, &mut page)?;
    Ok(page)
}

fn describe(man: &Man, out: &mut Vec<u8>) -> io::Result<()> {
    man.render_synopsis_section(out)?;
    man.render_description_section(out)?;
    man.render_options_section(out)
}

/// Without filling, so that each command keeps its line.
fn examples(command: &Command, out: &mut Vec<u8>) -> io::Result<()> {
    let Some(text) = command.get_after_help().map(ToString::to_string) else { return Ok(()) };
    writeln!(out, ".SH EXAMPLES\n.nf")?;
    for line in text.lines().filter(|line| !line.starts_with("Example")) {
        let line = line.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
        writeln!(out, r"\&{line}")?;
    }
    writeln!(out, ".fi")
}
