//! Finding the function that `--function` names, or else the ones that it may have meant.

use anyhow::bail;
use bstr::ByteSlice;
use profile_core::text::{Printable, first_few};
use rayon::prelude::*;
use sample_profile::{Function, Name, NameId, Names, Profile};

/// The records of the function `wanted`, or the record of the context `wanted`.
pub(super) fn find<'a>(profile: &'a Profile, wanted: &[u8]) -> anyhow::Result<Vec<&'a Function>> {
    let names = profile.names();
    let id = names.find(Name::parse(wanted));
    let context = (id.is_none() && profile.kind.context_sensitive).then(|| respell(wanted, names));
    let found = profile.by_total_if(|function| match id {
        Some(id) => function.name() == id,
        None => context.as_ref().is_some_and(|context| *context == function.key_text(names)),
    });
    if !found.is_empty() {
        return Ok(found);
    }

    let shown = Printable(wanted);
    let inlines_it =
        |function: &Function| function.nodes().iter().any(|node| Some(node.name) == id);
    let hosts: Vec<_> = profile.by_total_if(inlines_it).into_iter().map(Function::name).collect();
    let list = |ids: Vec<NameId>| first_few(ids.into_iter().map(|id| names.get(id)));
    if !hosts.is_empty() {
        bail!("'{shown}' has no record of its own; it is only inlined, into {}", list(hosts));
    }
    let mentions_it = |function: &Function| {
        let callers = function.callers().iter().map(|frame| frame.name);
        callers.chain(function.targets().iter().map(|call| call.name)).any(|name| Some(name) == id)
    };
    if profile.functions().par_iter().any(mentions_it) {
        bail!("'{shown}' has no record of its own; it is only a call target or in a context");
    }
    match near_names(profile, wanted) {
        near if !near.is_empty() => {
            bail!("there is no function '{shown}'; near names: {}", list(near))
        }
        _ if profile.kind.md5_names => {
            bail!("there is no function '{shown}'; an MD5 profile needs the exact mangled name")
        }
        _ => bail!("there is no function '{shown}', and none with a name like it"),
    }
}

/// A context without its brackets, and with each name as `names` has it, which may be as a GUID.
fn respell(context: &[u8], names: &Names) -> Vec<u8> {
    let bare = context.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"));
    let (mut frames, mut key) = (bare.unwrap_or(context).split_str(" @ ").peekable(), Vec::new());
    while let Some(frame) = frames.next() {
        let is_caller = frames.peek().is_some();
        let colon = frame.rfind_byte(b':').filter(|_| is_caller);
        let (name, location) = frame.split_at(colon.unwrap_or(frame.len()));
        let name = Name::parse(name);
        names.find(name).map_or(name, |id| names.get(id)).push_to(&mut key);
        key.extend_from_slice(location);
        key.extend_from_slice(if is_caller { b" @ " } else { b"" });
    }
    key
}

/// The names that are a few slips away from `wanted`, and then those that hold its words, as a
/// mangled name holds the source's. Among equals the hottest come first.
fn near_names(profile: &Profile, wanted: &[u8]) -> Vec<NameId> {
    const MAX_SLIPS: usize = 3;
    /// Comparing takes the square of the length, and no one types more.
    const MAX_TYPED_LEN: usize = 256;

    let wanted = wanted.to_ascii_lowercase();
    let slips = (wanted.len() / 3).clamp(1, MAX_SLIPS);
    let before_arguments = wanted.split_str("(").next().unwrap_or_default();
    let words: Vec<_> =
        before_arguments.fields_with(|c| !c.is_alphanumeric() && c != '_').collect();
    let distance = |name: &[u8]| {
        let name = name.to_ascii_lowercase();
        let is_comparable =
            name.len().abs_diff(wanted.len()) <= slips && name.len() <= MAX_TYPED_LEN;
        let edits = is_comparable
            .then(|| strsim::osa_distance(&name.to_str_lossy(), &wanted.to_str_lossy()));
        let has_words = || !words.is_empty() && words.iter().all(|word| name.contains_str(word));
        edits.filter(|&edits| edits <= slips).or_else(|| has_words().then_some(MAX_SLIPS + 1))
    };
    let (names, ids) = (profile.names(), (0..profile.names().len() as u32).into_par_iter());
    let mut distances: Vec<_> = ids.map(|id| distance(names.get(NameId(id)).text()?)).collect();
    let records = profile.by_total_if(|function| distances[function.name().index()].is_some());
    // Taking its distance lists a function once, whatever the number of its contexts.
    let take = |id: NameId| Some((distances[id.index()].take()?, id));
    let mut near: Vec<_> = records.into_iter().map(Function::name).filter_map(take).collect();
    near.sort_by_key(|&(distance, _)| distance);
    near.into_iter().map(|(_, id)| id).collect()
}
