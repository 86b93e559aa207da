//! `probe-annotate` writes a binary's pseudo probes into its BOLT YAML profile.

mod args;

use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use bolt_profile::yaml::{self, Document, Profile, Remarks};
use elf_image::Image;
use probe_attach::{Annotated, Matched};
use profile_core::FileKind;
use timing::phase;
use tool_cli::{Binary, Source, warn, wrong_kind};

use crate::args::Args;

/// The phases that have "metadata" in their names are those of `llvm-bolt --time-rewrite`.
const SECTION_METADATA: &str = "process section metadata";

fn main() -> ExitCode {
    tool_cli::run_with_time_alias("time-rewrite", |args: Args| {
        Source::check_stdin_once(
            [&args.binary, &args.profile].into_iter().chain(&args.lookup.debug_binary),
        )?;
        let output = args.output.open()?;
        let open = || Binary::open(&args.binary, args.lookup.debug_binary.as_deref());
        // The process is about to end, and freeing what is large would keep the user waiting.
        let binary = ManuallyDrop::new(phase(SECTION_METADATA, open)?);
        let image = phase(SECTION_METADATA, || binary.image())?;
        let profile = phase("read profile", || read_profile(&args.profile))?;
        let annotated = annotate(&image, profile).with_context(|| binary.name().to_owned())?;
        let Annotated { profile, warnings } = &*ManuallyDrop::new(annotated);
        warnings.iter().for_each(|warning| warn(format_args!("{}: {warning}", binary.name())));
        let written = phase("write profile", || output.stage(|out| profile.write(out)))?;
        phase("update metadata post-emit", || written.commit())?;
        Ok(ExitCode::SUCCESS)
    })
}

fn annotate(image: &Image<'_>, profile: Profile) -> Result<Annotated, probe_attach::Error> {
    let matched = phase(SECTION_METADATA, || Matched::new(image, profile))?;
    let decoded = phase("process metadata pre-CFG", || matched.decode())?;
    let attached = phase("process metadata post-CFG", || decoded.attach())?;
    phase("finalize metadata pre-emit", || attached.finish())
}

fn read_profile(path: &Path) -> Result<Profile> {
    let name = Source::name(path);
    let source = Source::open(path).with_context(|| name.clone())?;
    match source.kind() {
        _ if source.is_blank() => bail!("{name}: the profile is empty"),
        // The reader says more exactly what is wrong with a damaged first line.
        FileKind::BoltYaml | FileKind::Unknown => {}
        FileKind::Fdata => bail!(
            "{name}: this is an fdata profile, which has no room for probes; llvm-bolt -w converts it to YAML"
        ),
        other => return Err(wrong_kind(other, "a BOLT YAML profile")).context(name),
    }
    let Document { profile, remarks } = yaml::read(&name, source)?;
    Remarks::warnings([(name, &remarks)]).for_each(warn);
    Ok(profile)
}
