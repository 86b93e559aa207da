//! Stage two with contexts: a record for each function under each chain of callers.

mod by_lines;
mod by_probes;
mod call_graph;
mod preinliner;
mod record;
mod sizes;
mod tail_calls;

use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Builder, Frame, Kind, Location, NodeId, Profile, Summary};

pub(crate) use self::by_lines::{Inlined, by_frames, records_by_lines};
pub(crate) use self::by_probes::records_by_probes;
pub(crate) use self::preinliner::preinline;
use self::record::Record;
pub(crate) use self::sizes::Sizes;
use crate::drafter::Drafter;
use crate::probes::Checksums;
use crate::stats::bump;
use crate::trie::Trie;
use crate::{Error, Program};

/// The contexts of a profile. One that only leads to others has no record.
pub(crate) type Records = Trie<Option<Record>>;

/// Has `work` make something of each item on all cores, and `take` the results in order. Only two
/// batches of them are in memory at a time.
fn in_batches<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(R) + Send,
) {
    let mut done = Vec::new();
    for batch in items.chunks(256 * rayon::current_num_threads()) {
        let taken = std::mem::take(&mut done);
        ((), done) = rayon::join(
            || taken.into_iter().for_each(&mut take),
            || batch.par_iter().map(&work).collect(),
        );
    }
    done.into_iter().for_each(take);
}

/// The summary that counts all contexts of a function as one record.
pub(crate) fn summary(program: &Program<'_>, records: &Records) -> Summary {
    let mut by_function: FxHashMap<NameId, Record> = FxHashMap::default();
    for context in records.ids() {
        if let Some(record) = &records[context] {
            by_function.entry(records.call(context).callee).or_default().add(record);
        }
    }
    let builder = Builder::default();
    let mut drafter = Drafter::new(program, &builder, None);
    for (name, record) in &by_function {
        draft(*name, record, &mut drafter);
        drafter.finish();
    }
    drop(drafter);
    builder.finish(Kind::default()).summary()
}

pub(crate) fn to_profile(
    program: &Program<'_>,
    records: Records,
    checksums: &Checksums,
    kind: Kind,
) -> Profile {
    let builder = Builder::default();
    let contexts: Vec<_> = records.ids().filter(|&context| records[context].is_some()).collect();
    let batch = contexts.len().div_ceil(4 * rayon::current_num_threads());
    let start = || Drafter::new(program, &builder, Some(checksums));
    contexts.into_par_iter().with_min_len(batch).for_each_init(start, |drafter, context| {
        let Some(record) = &records[context] else { return };
        draft(records.call(context).callee, record, drafter);
        records.callers(context).for_each(|caller| drafter.add_caller(caller));
        drafter.draft.callers.reverse();
        drafter.finish();
    });
    drop(records);
    builder.finish(Kind { context_sensitive: true, ..kind })
}

fn draft(name: NameId, record: &Record, drafter: &mut Drafter<'_>) {
    drafter.start(name, record.total, record.head);
    drafter.draft.node(NodeId::ROOT).attributes = record.attributes;
    for &(location, count) in &record.lines {
        drafter.draft.add_line(NodeId::ROOT, location, count);
    }
    for &((site, callee), count) in &record.calls {
        drafter.add_call(NodeId::ROOT, site, callee, count);
    }
}

/// The contexts of an existing profile, in which inlinees become contexts too.
pub(crate) fn from_profile(
    program: &Program<'_>,
    profile: &Profile,
) -> Result<(Records, Checksums), Error> {
    let mut interner = program.names.interner();
    let names = profile.names().iter().map(|name| Some(interner.intern(name.text()?)));
    let names: Vec<NameId> = names.collect::<Option<_>>().ok_or(Error::HashedNames)?;
    let (mut records, mut checksums) = (Records::default(), Checksums::default());
    for function in profile.functions() {
        let own = |frame: &Frame| Frame { name: names[frame.name.index()], ..*frame };
        let mut frames: Vec<_> = function.callers().iter().map(own).collect();
        for instance in function.instances() {
            let (node, name) = (instance.node, names[instance.node.name.index()]);
            frames.truncate(function.callers().len() + node.depth());
            if let Some(caller) = frames.last_mut().filter(|_| node.depth() > 0) {
                caller.location = node.location;
            }
            frames.push(Frame { name, location: Location::default() });
            let context = records.insert(&frames);
            let record = records[context].get_or_insert_default();
            bump(&mut record.head, if node.depth() == 0 { function.head() } else { 0 });
            bump(&mut record.total, node.total);
            record.attributes |= node.attributes;
            instance.lines.iter().for_each(|line| bump(record.line(line.location), line.count));
            for call in instance.calls() {
                record.add_call(call.location, names[call.name.index()], call.count);
            }
            checksums.insert(name, node.checksum);
        }
    }
    Ok((records, checksums))
}
