//! The header of a merged profile.

use std::collections::{BTreeMap, BTreeSet};

use bolt_profile::yaml::{BlockOrder, HashFunction, Header};
use bstr::ByteSlice;
use profile_core::text::{self, Printable};
use profile_core::{InputError, InputId, Inputs};

use super::{Error, Warning};

/// What must be the same in all inputs that have it.
const SETTINGS: [fn(&Header) -> Option<&'static str>; 3] = [
    |header| match (header.flags.lbr, header.flags.sample) {
        (true, false) => Some("branch counts (lbr)"),
        (false, true) => Some("plain samples (sample)"),
        (true, true) => Some("both branch counts and plain samples"),
        (false, false) => None,
    },
    |header| match header.block_order {
        BlockOrder::DepthFirst => Some("dfs-order: true"),
        BlockOrder::Address => Some("dfs-order: false"),
    },
    |header| match header.hash_function {
        HashFunction::Std => Some("hash-func: std-hash"),
        HashFunction::Xxh3 => Some("hash-func: xxh3"),
    },
];

/// Merges `headers`, which are in the order of their inputs.
pub(super) fn merge(
    headers: &[(InputId, Header)],
    inputs: &(impl Inputs + ?Sized),
    warnings: &mut Vec<Warning>,
) -> Result<Header, InputError<Error>> {
    for setting in SETTINGS {
        let mut values =
            headers.iter().filter_map(|(input, header)| Some((*input, setting(header)?)));
        if let Some((first, other_value)) = values.next()
            && let Some((input, value)) = values.find(|&(_, value)| value != other_value)
        {
            return Err(inputs
                .error(input, Error::Header { value, other: inputs.name(first), other_value }));
        }
    }

    // The least of a field's values, with a warning if there are several.
    let mut least = |key, field: fn(&Header) -> Option<Vec<u8>>| {
        let values: BTreeMap<_, _> = headers
            .iter()
            .rev()
            .filter_map(|(input, header)| Some((field(header)?, *input)))
            .collect();
        if values.len() > 1 {
            let values = values
                .iter()
                .map(|(value, &input)| format!("'{}' in {}", Printable(value), inputs.name(input)));
            warnings.push(Warning::HeadersDiffer { key, values: text::first_few(values) });
        }
        values.into_keys().next()
    };
    let name = least("binary-name", |header| {
        Some(header.binary_name.clone()).filter(|name| !name.is_empty())
    });
    let build_id = least("binary-build-id", |header| header.known_build_id().map(Vec::from));
    least("profile-events", |header| {
        Some(union([&header.events], ",")).filter(|events| !events.is_empty())
    });

    let all = || headers.iter().map(|(_, header)| header);
    let mut merged = all().next().cloned().unwrap_or_default();
    merged.binary_name = name.unwrap_or_default();
    merged.build_id = build_id
        .or_else(|| all().map(|header| &header.build_id).max().cloned())
        .unwrap_or_default();
    merged.origin = union(all().map(|header| &header.origin), "; ");
    merged.events = union(all().map(|header| &header.events), ",");
    for header in all() {
        merged.flags.lbr |= header.flags.lbr;
        merged.flags.sample |= header.flags.sample;
        merged.flags.memevent |= header.flags.memevent;
    }
    Ok(merged)
}

/// Each item of the `lists` once, sorted.
fn union<'a>(lists: impl IntoIterator<Item = &'a Vec<u8>>, separator: &str) -> Vec<u8> {
    let items: BTreeSet<_> = lists.into_iter().flat_map(|list| list.split_str(separator)).collect();
    bstr::join(separator, items.into_iter().filter(|item| !item.is_empty()))
}
