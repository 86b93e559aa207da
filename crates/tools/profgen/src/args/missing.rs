//! The options of llvm-profgen that are not implemented.

use clap::{Arg, ArgAction, ArgMatches, Command};
use tool_cli::UsageError;

const DISASSEMBLER: &str = "; llvm-objdump -d -l disassembles";

/// Those that are refused unless they are switched off, each with what to use instead.
const SWITCHES: [(&str, &str); 3] = [
    ("show-disassembly-only", DISASSEMBLER),
    ("show-pseudo-probe", "; probe-dump prints probes"),
    ("show-mmap-events", "; --dump-samples prints mappings"),
];

/// Those that are refused with any value.
const OTHERS: [(&str, &str); 5] = [
    ("disassemble-functions", DISASSEMBLER),
    ("data-access-perftrace", ""),
    ("profile-summary-contextless", "; thresholds always come from the sums of all contexts"),
    ("profile-symbol-list-cutoff", "; profsym edits symbol lists"),
    ("sort-profiled-scc-member", "; functions that call each other are always sorted"),
];

/// Those that do nothing without one that is refused.
const IDLE: [&str; 2] = ["show-source-locations", "show-canonical-fname"];

/// The first such option on the command line, with its remedy.
#[derive(Debug)]
pub(super) struct MissingArgs(Option<(&'static str, &'static str)>);

impl MissingArgs {
    pub(super) fn check(&self) -> Result<(), UsageError> {
        match self.0 {
            Some((name, remedy)) => Err(UsageError(format!("--{name} is not implemented{remedy}"))),
            None => Ok(()),
        }
    }
}

impl clap::Args for MissingArgs {
    fn augment_args(command: Command) -> Command {
        let hidden = |name| Arg::new(name).long(name).hide(true);
        let switches = SWITCHES.map(|(name, _)| name).into_iter().chain(IDLE);
        command
            .args(switches.map(|name| hidden(name).action(ArgAction::SetTrue)))
            .args(OTHERS.map(|(name, _)| hidden(name).num_args(0..=1)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        MissingArgs::augment_args(command)
    }
}

impl clap::FromArgMatches for MissingArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let switch = SWITCHES.into_iter().find(|(name, _)| matches.get_flag(name));
        Ok(MissingArgs(switch.or(OTHERS.into_iter().find(|(name, _)| matches.contains_id(name)))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        MissingArgs::from_arg_matches(matches).map(|new| *self = new)
    }
}
