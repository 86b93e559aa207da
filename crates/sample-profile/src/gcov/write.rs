//! Writing GCC's files as the autofdo tools do.

use profile_core::count::Adder;

use super::{
    CALL_TARGETS, FUNCTIONS_TAG, GcovVersion, MAGIC, MODULES_TAG, NAMES_TAG, NO_FILE, SUMMARY_TAG,
    WORKING_SET_TAG, WORKING_SET_WORDS,
};
use crate::binary::{Image, encode_all};
use crate::{Draft, Function, Location, NameId, Profile, Summary, by_frequency};

const DISCRIMINATOR_MASK: u32 = 0xffff;

/// Whether some discriminator does not fit.
pub(crate) fn has_wide_discriminators(function: &Function) -> bool {
    let sites = function.nodes().iter().map(|node| node.location);
    let mut locations = sites.chain(function.lines().iter().map(|line| line.location));
    locations.any(|location| location.discriminator > DISCRIMINATOR_MASK)
}

pub(crate) fn encode(
    profile: &Profile,
    functions: &[&Function],
    used: &[bool],
    version: GcovVersion,
) -> Image<'static> {
    let mut start = MAGIC.to_vec();
    push_words(&mut start, [version as u32, 0]);
    if version == GcovVersion::V3 {
        push_summary(&mut start, &profile.summary());
    }
    let indices = push_names(&mut start, profile, used, version);

    let push = |function: &&Function, out: &mut Vec<u8>, inlinees: &mut Vec<u32>| {
        out.extend(function.head().to_le_bytes());
        if version == GcovVersion::V3 {
            out.extend(function.timestamp().map_or(0, u64::from).to_le_bytes());
        }
        if has_wide_discriminators(function) {
            // GCC keeps only the last of two lines at one position, so they are added up here.
            let mut draft = Draft::default();
            draft.start_copy(function);
            draft.mask_discriminators(DISCRIMINATOR_MASK);
            push_tree(out, &draft.build(&mut Adder::default()), &indices, inlinees);
        } else {
            push_tree(out, function, &indices, inlinees);
        }
    };
    let (records, _) = encode_all(functions, |function| function.size(), push);
    // No reader looks at a length, so one that is too large may wrap.
    let words = 1 + records.iter().map(Vec::len).sum::<usize>() / 4;
    push_words(&mut start, [FUNCTIONS_TAG, words as u32, functions.len() as u32]);

    // No module groups, and a working set of zeros: GCC takes its thresholds from elsewhere.
    let mut end = Vec::new();
    push_words(&mut end, [MODULES_TAG, 0, 0, WORKING_SET_TAG, WORKING_SET_WORDS]);
    push_words(&mut end, [0; WORKING_SET_WORDS as usize]);
    [start].into_iter().chain(records).chain([end]).collect()
}

fn push_summary(out: &mut Vec<u8>, summary: &Summary) {
    push_words(out, [SUMMARY_TAG]);
    out.extend(summary.fields().into_iter().flat_map(u64::to_le_bytes));
    for entry in &summary.entries {
        push_words(out, [entry.cutoff]);
        out.extend([entry.min_count, entry.count_of_lines].into_iter().flat_map(u64::to_le_bytes));
    }
}

/// Returns each used name's place in the table, which starts with the empty string.
fn push_names(
    out: &mut Vec<u8>,
    profile: &Profile,
    used: &[bool],
    version: GcovVersion,
) -> Vec<u32> {
    let (mut table, mut indices) = (vec![(&b""[..], None)], vec![0; used.len()]);
    for (id, name) in profile.names().iter().enumerate().filter(|&(id, _)| used[id]) {
        if let Some(text @ [_, ..]) = name.text() {
            indices[id] = table.len() as u32;
            table.push((text, profile.names().file(NameId(id as u32))));
        }
    }
    let words = 1 + table.iter().map(|(name, _)| 1 + padded_words(name)).sum::<usize>();
    push_words(out, [NAMES_TAG, words as u32]);
    let mut files: Vec<_> = table.iter().filter_map(|&(_, file)| file).collect();
    files.sort_unstable();
    files.dedup();
    if version == GcovVersion::V3 {
        push_words(out, [files.len() as u32]);
        files.iter().for_each(|file| push_string(out, file, version));
    }
    push_words(out, [table.len() as u32]);
    for (name, file) in table {
        push_string(out, name, version);
        if version == GcovVersion::V3 {
            let index = file.and_then(|file| files.binary_search(&file).ok());
            push_words(out, [index.map_or(NO_FILE, |index| index as u32)]);
        }
    }
    indices
}

fn push_string(out: &mut Vec<u8>, text: &[u8], version: GcovVersion) {
    let (count, unit) =
        if version.pads_strings() { (padded_words(text), 4) } else { (text.len() + 1, 1) };
    push_words(out, [count as u32]);
    out.extend_from_slice(text);
    out.resize(out.len() + count * unit - text.len(), 0);
}

fn padded_words(text: &[u8]) -> usize {
    text.len() / 4 + 1
}

fn push_tree(out: &mut Vec<u8>, function: &Function, indices: &[u32], inlinees: &mut Vec<u32>) {
    let position = |location: Location| location.line << 16 | location.discriminator;
    function.count_inlinees(inlinees);
    for instance in function.instances() {
        if instance.index > 0 {
            push_words(out, [position(instance.node.location)]);
        }
        let name = indices[instance.node.name.index()];
        push_words(out, [name, instance.lines.len() as u32, inlinees[instance.index]]);
        for (line, calls) in instance.lines_with_calls() {
            push_words(out, [position(line.location), calls.len() as u32]);
            out.extend(line.count.to_le_bytes());
            by_frequency(calls, |call| {
                push_words(out, [CALL_TARGETS]);
                out.extend(u64::from(indices[call.name.index()]).to_le_bytes());
                out.extend(call.count.to_le_bytes());
            });
        }
    }
}

fn push_words<const N: usize>(out: &mut Vec<u8>, words: [u32; N]) {
    out.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
}
