//! From records to a profile, and back.

use profile_core::count::bump;
use profile_core::names::NameId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sample_profile::{Builder, ColdContexts, Frame, Kind, Location, NodeId, Profile, Summary};

use super::{GrowingRecords, Record, Records};
use crate::drafter::Drafter;
use crate::probes::Checksums;
use crate::trie::ContextId;
use crate::{Error, Program};

/// The summary that counts all contexts of a function as one record.
pub(crate) fn summary(program: &Program<'_>, records: &Records) -> Summary {
    let kind = Kind::default();
    build(program, records, &Checksums::default(), kind, |_| Some(0)).summary()
}

/// Contexts that `cold` will merge are cut at once, so that their callers are never spelled out.
pub(crate) fn to_profile(
    program: &Program<'_>,
    records: &Records,
    checksums: &Checksums,
    kind: Kind,
    cold: ColdContexts,
) -> Profile {
    let kind = Kind { context_sensitive: true, ..kind };
    build(program, records, checksums, kind, |record| cold.callers_kept(record.total))
}

/// `callers_kept` says to how many callers a record is cut, if it is.
fn build(
    program: &Program<'_>,
    records: &Records,
    checksums: &Checksums,
    kind: Kind,
    callers_kept: impl Fn(&Record) -> Option<usize> + Sync,
) -> Profile {
    let builder = Builder::default();
    let add_all = |contexts: Vec<ContextId>| {
        let mut drafter = Drafter::new(program, &builder, Some(checksums));
        // Most contexts end up without callers, and these add up faster here than in the builder.
        let mut without_callers: FxHashMap<NameId, Record> = FxHashMap::default();
        for context in contexts {
            let Some(record) = &records[context] else { continue };
            let (name, kept) = (records.call(context).callee, callers_kept(record));
            if kept == Some(0) {
                without_callers.entry(name).or_default().add(record);
                continue;
            }
            draft(name, record, &mut drafter);
            if kept.is_none() {
                drafter.draft.node(NodeId::ROOT).attributes = record.attributes;
            }
            let callers = records.callers(context).take(kept.unwrap_or(usize::MAX));
            callers.for_each(|caller| drafter.add_caller(caller));
            drafter.draft.callers.reverse();
            drafter.finish();
        }
        for (name, record) in without_callers {
            draft(name, &record, &mut drafter);
            drafter.finish();
        }
    };
    let share = records.values.len().div_ceil(2 * rayon::current_num_threads());
    records.par_ids().chunks(share).for_each(add_all);
    builder.finish(kind)
}

fn draft(name: NameId, record: &Record, drafter: &mut Drafter<'_>) {
    drafter.start(name, record.total, record.head);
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
    let names = profile.names().iter().map(|name| Some(program.names.intern(name.text()?)));
    let names: Vec<NameId> = names.collect::<Option<_>>().ok_or(Error::HashedNames)?;
    let (mut records, mut checksums) = (GrowingRecords::default(), Checksums::default());
    for function in profile.functions() {
        if function.has_vtables() {
            return Err(Error::Vtables);
        }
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
    Ok((records.finish(), checksums))
}
