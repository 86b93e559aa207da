//! An annotated profile without what is left to its writer: the order of probes, of calls and of
//! the descriptor table. The end-to-end tests use this file too.

use std::collections::BTreeMap;

use bolt_profile::yaml::{self, Descriptor, Function, Profile};
use profile_core::InputError;

/// A function, and the descriptor of each node of its inline tree.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Annotated {
    pub(crate) function: Function,
    pub(crate) descriptors: Vec<Descriptor>,
}

/// The functions of a YAML profile, by name.
pub(crate) fn annotations(
    name: &str,
    text: &[u8],
) -> Result<BTreeMap<String, Annotated>, InputError<yaml::Error>> {
    let Profile { functions, descriptors, .. } = yaml::read(name, text)?.profile;
    let table = descriptors.unwrap_or_default();
    let named = functions.into_iter().map(|mut function| {
        function.probes.sort();
        function.calls.sort_by_key(|call| (call.block, call.offset, call.callee, call.entry));
        let nodes = function.inline_tree.iter_mut();
        let descriptors = nodes.map(|node| table[std::mem::take(&mut node.descriptor) as usize]);
        let descriptors = descriptors.collect();
        (String::from_utf8_lossy(&function.name).into_owned(), Annotated { function, descriptors })
    });
    Ok(named.collect())
}
