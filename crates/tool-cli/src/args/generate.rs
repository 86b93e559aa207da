//! The man page and shell completions, made from the same definition as `--help`.

use std::io;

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
            Document::Man => {
                Man::new(command).render(&mut text)?;
                return Ok(text);
            }
        };
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut text);
        Ok(text)
    }
}
