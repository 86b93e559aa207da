//! `--show-density`, and the warning of a sparse profile.

use std::io::{self, Write};

use anyhow::Result;
use sample_profile::{Profile, Summary};
use tool_cli::{Output, warn};

use crate::args::ReportArgs;

/// The samples per line that LLVM's authors found to be enough.
const GOOD_DENSITY: f64 = 50.0;

pub(crate) fn report(args: &ReportArgs, profile: &Profile, is_stdout_taken: bool) -> Result<()> {
    let default = args.show_density.then_some(GOOD_DENSITY);
    let Some(wanted) = args.profile_density_threshold.or(default) else { return Ok(()) };
    let density = profile_gen::density(profile, args.profile_density_cutoff_hot);
    if density > 0.0 && density < wanted {
        warn(format_args!(
            "the compiler would do better with {:.1} times as many samples; record more often or for longer",
            wanted / density
        ));
    }
    if !args.show_density {
        return Ok(());
    }
    // Scripts look for llvm-profgen's words on standard output.
    let percent = 100.0 * f64::from(args.profile_density_cutoff_hot) / f64::from(Summary::SCALE);
    let line = format!(
        "Functions with density >= {density:.1} account for {percent:.2}% total sample counts.\n"
    );
    if is_stdout_taken {
        Ok(io::stderr().write_all(line.as_bytes())?)
    } else {
        Output::stdout().write(|out| out.write_all(line.as_bytes()))
    }
}
