//! Which probes were asked for.

use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, ensure};
use elf_image::{FunctionId, Symbols};
use probe_decode::{FunctionProbes, Hosts, Probe};
use profile_core::Guid;
use profile_core::text::{Printable, first_few};
use symlist::Symbol;
use symlist_input::{ElfArgs, Lists};
use tool_cli::{Output, Source, UsageError, warn};

use crate::args::Args;

/// The selection options, with their files read.
pub(crate) struct Request {
    /// The names given one by one, which must all exist.
    named: Vec<(String, Guid)>,
    /// The functions of lists and profiles, which also hold inlinees and those of libraries.
    listed: Vec<Guid>,
    addresses: Vec<RangeInclusive<u64>>,
}

impl Request {
    /// `None` if no option selects anything.
    pub(crate) fn read(args: &Args, output: &Output) -> Result<Option<Request>> {
        let options = &args.selection;
        let files = || options.profile.iter().chain(&options.functions_from);
        if files().count() + options.function.len() + options.address.len() == 0 {
            return Ok(None);
        }
        Source::check_stdin_once(files().chain([&args.binary]).chain(&args.lookup.debug_binary))?;
        let named = options.function.iter().map(|name| name.as_bytes()).map(|name| {
            let shown = Printable(name).to_string();
            match Symbol::from_line(name) {
                Ok(Some(Symbol::Name(name))) => Ok((shown, Guid::of(&name))),
                Ok(Some(Symbol::Guid(guid))) => Ok((shown, guid)),
                _ => Err(UsageError(format!("--function: '{shown}' is no name or GUID"))),
            }
        });
        let named = named.collect::<Result<_, _>>()?;
        let mut listed = Lists::guids(&options.functions_from, &ElfArgs::default(), output)?;
        if !options.profile.is_empty() {
            listed.unite(symlist_input::profiled(&options.profile, output)?);
        }
        let listed = listed.to_guids();
        Ok(Some(Request { named, listed, addresses: merged(options.address.clone()) }))
    }
}

/// The same addresses, as ranges that are sorted and do not overlap.
fn merged(mut ranges: Vec<RangeInclusive<u64>>) -> Vec<RangeInclusive<u64>> {
    ranges.sort_by_key(|range| *range.start());
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start() <= kept.end();
        if overlaps {
            *kept = *kept.start()..=*kept.end().max(next.end());
        }
        overlaps
    });
    ranges
}

/// A [`Request`], applied to the functions of a file.
#[derive(Default)]
pub(crate) struct Selection {
    /// For each function. `None` selects everything.
    shares: Option<Vec<Share>>,
    addresses: Vec<RangeInclusive<u64>>,
    unknown_names: Vec<String>,
    is_list_foreign: bool,
}

/// How much of a function is selected.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Share {
    Nothing,
    SomeAddresses,
    Whole,
}

impl Selection {
    pub(crate) fn new(request: Option<Request>, symbols: &Symbols<'_>, hosts: &Hosts) -> Selection {
        let Some(Request { mut named, listed, addresses }) = request else {
            return Selection::default();
        };
        let by_address = symbols.functions().iter().map(|function| {
            match overlapping(&addresses, function.address..=function.addresses().end) {
                [] => Share::Nothing,
                _ => Share::SomeAddresses,
            }
        });
        let mut shares: Vec<_> = by_address.collect();

        let mut select = |guid| {
            let functions = hosts.selected_by(guid);
            functions.map(|function| shares[function.index()] = Share::Whole).count() > 0
        };
        named.retain(|&(_, guid)| !select(guid));
        let found = listed.iter().filter(|&&guid| select(guid)).count();
        Selection {
            shares: Some(shares),
            addresses,
            unknown_names: named.into_iter().map(|(name, _)| name).collect(),
            is_list_foreign: !listed.is_empty() && found == 0,
        }
    }

    /// Speaks up if the request looks like a mistake.
    pub(crate) fn check(&self, binary: &str) -> Result<()> {
        ensure!(
            self.unknown_names.is_empty(),
            "{binary}: no function symbol is called {}; names are mangled, and a function that \
             exists only inlined is selected through its callers",
            first_few(&self.unknown_names)
        );
        if self.is_list_foreign {
            warn(format_args!("{binary} has none of the functions in the profile or list"));
        }
        Ok(())
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.shares.is_none()
    }

    pub(crate) fn wants(&self, function: FunctionId) -> bool {
        self.share_of(function) != Share::Nothing
    }

    /// The selected stretches of a wanted function's probes, in order.
    pub(crate) fn probes_of<'a>(
        &self,
        function: FunctionProbes<'a>,
    ) -> impl Iterator<Item = &'a [Probe]> {
        let is_whole = self.share_of(function.id) == Share::Whole;
        let last = || function.probes().last().map_or(0, |probe| function.address_of(probe));
        let ranges = match is_whole {
            true => &[],
            false => overlapping(&self.addresses, function.address..=last()),
        };
        let offset = move |address: &u64| address.saturating_sub(function.address);
        let parts = ranges.iter().map(move |range| {
            function.probes_in(offset(range.start())..offset(range.end()).saturating_add(1))
        });
        is_whole.then_some(function.probes()).into_iter().chain(parts)
    }

    fn share_of(&self, function: FunctionId) -> Share {
        self.shares.as_ref().map_or(Share::Whole, |shares| shares[function.index()])
    }
}

/// Those of the sorted `ranges` that share an address with `addresses`.
fn overlapping(
    ranges: &[RangeInclusive<u64>],
    addresses: RangeInclusive<u64>,
) -> &[RangeInclusive<u64>] {
    let from = &ranges[ranges.partition_point(|range| range.end() < addresses.start())..];
    &from[..from.partition_point(|range| range.start() <= addresses.end())]
}
