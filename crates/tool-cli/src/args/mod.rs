//! The command line: LLVM's spellings on top of clap, and the options that every tool has.

mod generate;
mod response_file;

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{ArgAction, Args, Command, FromArgMatches};

use self::generate::Document;
use crate::UsageError;

#[derive(Args, Debug)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub(crate) struct CommonArgs {
    /// Use N threads; 0 means one for each core
    #[arg(short = 'j', long = "num-threads", value_name = "N", default_value_t = 0, global = true)]
    pub(crate) threads: u16,

    /// Print each phase's time, and peak memory, on stderr
    #[arg(long, global = true)]
    pub(crate) time: bool,

    /// Write the phases, per thread, as a Chrome trace
    // clang's -ftime-trace needs no value, so the next word may well be an input.
    #[arg(long, value_name = "FILE", global = true, require_equals = true)]
    pub(crate) time_trace: Option<PathBuf>,

    /// Print the man page or a shell's completions, and exit
    #[arg(long, value_name = "WHAT", exclusive = true)]
    generate: Option<Document>,
}

/// What the command line asks for.
pub(crate) enum Request<A> {
    /// Help, the version or a generated document.
    Print(Vec<u8>),
    Run(CommonArgs, A),
}

pub(crate) fn parse<A: FromArgMatches>(
    tool: Command,
    time_alias: Option<&'static str>,
    arguments: impl IntoIterator<Item = OsString>,
) -> anyhow::Result<Request<A>> {
    let arguments = without_generic_options(respell(response_file::expand(arguments)?));
    let (about, long_about) = (tool.get_about().cloned(), tool.get_long_about().cloned());
    let mut documented = CommonArgs::augment_args(allow_bare_bools(tool)).args_override_self(true);
    if let Some(alias) = time_alias {
        documented = documented.mut_arg("time", |time| time.visible_alias(alias));
    }
    if let Some(about) = about {
        documented = documented.about(about);
    }
    if let Some(long_about) = long_about {
        documented = documented.long_about(long_about);
    }

    // A document needs no subcommand, but everything else does.
    let needs_subcommand = documented.is_subcommand_required_set()
        && !arguments.get(1).is_some_and(|first| first.as_bytes().starts_with(b"--generate"));
    let accepted = allow_switch_values(documented.clone()).subcommand_required(needs_subcommand);
    let request = accepted.try_get_matches_from(&arguments).and_then(|matches| {
        let common = CommonArgs::from_arg_matches(&matches)?;
        Ok(match common.generate {
            Some(document) => Request::Print(document.render(documented.clone())?),
            None => Request::Run(common, A::from_arg_matches(&matches)?),
        })
    });
    request.or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            // Help from the unchanged command does not show `[=<BOOL>]` after every switch.
            let plain = documented.try_get_matches_from(&arguments).err();
            let shown = plain.filter(|plain| plain.kind() == error.kind()).unwrap_or(error);
            Ok(Request::Print(shown.to_string().into_bytes()))
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            Err(UsageError("no command was given; see --help".into()).into())
        }
        _ => Err(UsageError(one_line(&error)).into()),
    })
}

/// LLVM takes one dash or two before any option; clap wants one before a letter and two before a word.
fn respell(mut arguments: Vec<OsString>) -> Vec<OsString> {
    for argument in arguments.iter_mut().skip(1).take_while(|argument| *argument != "--") {
        let respelled = match argument.as_bytes() {
            word @ [b'-', first, second, ..]
                if first.is_ascii_alphabetic()
                    && (second.is_ascii_alphabetic() || *second == b'-') =>
            {
                [b"-", word].concat()
            }
            letter @ ([b'-', b'-', _] | [b'-', b'-', _, b'=', ..]) => letter[1..].to_vec(),
            _ => continue,
        };
        *argument = OsString::from_vec(respelled);
    }
    arguments
}

/// Every LLVM tool takes these. Some ask for help, and the others change no result.
fn without_generic_options(arguments: Vec<OsString>) -> Vec<OsString> {
    let mut is_past_options = false;
    let replace = |argument: OsString| {
        is_past_options |= argument == "--";
        match argument.as_bytes().split(|&byte| byte == b'=').next() {
            _ if is_past_options => Some(argument),
            Some(b"--help-hidden" | b"--help-list" | b"--help-list-hidden") => {
                Some("--help".into())
            }
            Some(b"--color" | b"--print-options" | b"--print-all-options") => None,
            _ => Some(argument),
        }
    };
    arguments.into_iter().filter_map(replace).collect()
}

/// Lets an option whose value is called `BOOL` stand alone, as LLVM's do. It is a switch that is
/// on by default.
fn allow_bare_bools(command: Command) -> Command {
    command.mut_subcommands(allow_bare_bools).mut_args(|arg| {
        if arg.get_value_names().is_none_or(|names| names != ["BOOL"]) {
            return arg;
        }
        let optional = arg.num_args(0..=1).require_equals(true).default_missing_value("true");
        optional.value_parser(BoolishValueParser::new()).hide_possible_values(true)
    })
}

/// Lets every switch take LLVM's `=true`, `=false`, `=1` and `=0`.
fn allow_switch_values(command: Command) -> Command {
    command.mut_subcommands(allow_switch_values).mut_args(|arg| match arg.get_action() {
        ArgAction::SetTrue => {
            arg.num_args(0..=1).require_equals(true).value_parser(BoolishValueParser::new())
        }
        _ => arg,
    })
}

/// Clap's message and its hints, without the usage text that follows them.
fn one_line(error: &clap::Error) -> String {
    let message = error.to_string();
    let paragraphs = message.trim_start_matches("error: ").split("\n\n");
    let said: Vec<_> = paragraphs
        .take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more information"))
        .map(|text| text.lines().map(str::trim).collect::<Vec<_>>().join(" "))
        .filter(|text| !text.starts_with("tip: to pass"))
        .collect();
    format!("{}; see --help", said.join("; "))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;

    /// Does one thing.
    #[derive(Parser, Debug, Default, PartialEq)]
    struct Tool {
        #[arg(short, long)]
        output: Option<String>,
        #[arg(short, long)]
        quiet: bool,
        inputs: Vec<String>,
    }

    fn request(line: &str) -> anyhow::Result<Request<Tool>> {
        parse(
            Tool::command(),
            None,
            ["tool"].into_iter().chain(line.split(' ')).map(OsString::from),
        )
    }

    fn parsed(line: &str) -> Tool {
        match request(line).unwrap() {
            Request::Run(_, tool) => tool,
            Request::Print(_) => panic!("{line} should run"),
        }
    }

    #[test]
    fn llvm_spellings_work() {
        for line in [
            "-o x",
            "-o=x",
            "--o x",
            "--o=x",
            "-output x",
            "-output=x",
            "-o y --output x",
            "-j2 -o x",
            "-color=false --print-options -o x",
        ] {
            assert_eq!(
                parsed(line),
                Tool { output: Some("x".into()), ..Tool::default() },
                "{line}"
            );
        }
        for (line, quiet) in
            [("-quiet", true), ("--q", true), ("-q=1", true), ("-q --quiet=false", false)]
        {
            assert_eq!(parsed(line).quiet, quiet, "{line}");
        }
        assert_eq!(
            parsed("-q true - -- -quiet --color").inputs,
            ["true", "-", "-quiet", "--color"]
        );
    }

    #[test]
    fn a_mistake_is_one_line_that_names_the_option() {
        let error = request("-outptu x").err().unwrap().downcast::<UsageError>().unwrap();
        let expected = "unexpected argument '--outptu' found; tip: a similar argument exists: '--output'; see --help";
        assert_eq!(error.0, expected);
    }

    #[test]
    fn help_is_the_tools_own() {
        let Request::Print(help) = request("-help-hidden").unwrap() else { panic!("no help") };
        let help = String::from_utf8(help).unwrap();
        assert!(
            help.starts_with("Does one thing")
                && help.contains("--time-trace")
                && !help.contains("[=")
        );
    }
}
