//! What of a profile a format cannot hold: some of that is dropped, and the rest is an error.

use std::fmt;

use rayon::prelude::*;

use crate::{Attributes, Format, Function, Location, Name, Profile, WriteError, gcov, text};

/// Something that the profile has and the output has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is described where it is displayed")]
pub enum Dropped {
    SymbolList,
    FlowSensitiveFlag,
    PartialFlag,
    UniqueSuffixFlag,
    Attributes,
    Vtables,
    HighDiscriminatorBits,
    MetadataUnderContexts,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Dropped::SymbolList => "the symbol list",
            Dropped::FlowSensitiveFlag => "the flag for FS discriminators",
            Dropped::PartialFlag => "the partial flag",
            Dropped::UniqueSuffixFlag => "the uniq flag of MD5 names",
            Dropped::Attributes => "the pre-inliner's attributes",
            Dropped::Vtables => "the vtable counts",
            Dropped::HighDiscriminatorBits => "discriminator bits above the 16th",
            Dropped::MetadataUnderContexts => {
                "the checksums and attributes of inlinees in contexts"
            }
        })
    }
}

/// `first` is the first record to be written, and `used` says which names are.
pub(crate) fn check(
    profile: &Profile,
    first: Option<&Function>,
    used: &[bool],
    format: Format,
) -> Result<(), WriteError> {
    let refuse = |what| Err(WriteError::CannotHold(format, what));
    let is_gcov = matches!(format, Format::Gcov(_));
    let largest_line = |function: &Function| {
        let frames = function.callers().iter().map(|frame| frame.location);
        let lines = function.lines().iter().map(|line| line.location);
        let targets = function.targets().iter().map(|target| target.location);
        let sites = function.nodes().iter().filter(|_| is_gcov).map(|node| node.location);
        frames.chain(lines).chain(targets).chain(sites).map(|location| location.line).max()
    };
    let line = profile.functions().par_iter().filter_map(largest_line).max();
    if let Some(line) = line.filter(|&line| line > Location::MAX_LINE) {
        return Err(WriteError::LineTooLarge(line));
    }
    let is_bare_guid = |(name, &used): (Name<'_>, &bool)| used && name.text().is_none();
    match format {
        Format::Extensible => Ok(()),
        Format::Text => text::check_names(profile, first, used),
        _ if profile.kind.probe_based => refuse("a probe-based profile"),
        _ if profile.kind.context_sensitive => refuse("contexts"),
        _ if profile.names().iter().zip(used).any(is_bare_guid) => refuse("MD5 names"),
        _ => Ok(()),
    }
}

pub(crate) fn dropped(profile: &Profile, format: Format) -> Vec<Dropped> {
    let (kind, is_binary) = (profile.kind, format != Format::Text);
    let any = |has: fn(&Function) -> bool| profile.functions().par_iter().any(has);
    if format == Format::Extensible {
        let has_metadata = |f: &Function| {
            f.nodes()[1..].iter().any(|node| node.checksum != 0 || node.attributes != Attributes(0))
        };
        let is_dropped = kind.context_sensitive && any(has_metadata);
        return is_dropped.then_some(Dropped::MetadataUnderContexts).into_iter().collect();
    }
    let is_cut = matches!(format, Format::Gcov(_)) && any(gcov::has_wide_discriminators);
    let candidates = [
        (Dropped::SymbolList, !profile.symbols.is_empty()),
        (Dropped::FlowSensitiveFlag, kind.flow_sensitive),
        (Dropped::PartialFlag, kind.partial),
        (Dropped::UniqueSuffixFlag, kind.unique_suffixes),
        (Dropped::Attributes, is_binary && any(Function::has_attributes)),
        (Dropped::Vtables, is_binary && any(Function::has_vtables)),
        (Dropped::HighDiscriminatorBits, is_cut),
    ];
    candidates.into_iter().filter_map(|(what, is_dropped)| is_dropped.then_some(what)).collect()
}
