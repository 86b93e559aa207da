//! Looking at parts of an extensible binary file, without making a profile of all of it.

use profile_core::Located;

use super::decode::{Block, Decoder, Tables};
use super::names::NameList;
use super::read::start_of;
use super::tables::read_offsets;
use super::{Container, SectionType};
use crate::{Builder, Error, Name, NameId, NodeId, Profile, ReadOptions};

impl Container<'_> {
    /// A profile with only the top-level records of `name`, under any callers, found through the
    /// offset table as a compiler does. `None` if there is none.
    pub fn read_function(
        &self,
        name: Name<'_>,
        options: &ReadOptions,
    ) -> Result<Option<Profile>, Located<Error>> {
        let shared = self.shared()?;
        let (list, contexts) = (shared.name_list()?, shared.contexts()?);
        let guid = Name::Guid(name.guid());
        let is_wanted = |key: u64| {
            let leaf = contexts.as_ref().map_or(Some(key), |contexts| contexts.leaf(key));
            let found = leaf.and_then(|index| list.names.get(index as usize));
            found.is_some_and(|&other| other == name || other == guid)
        };
        let (mut places, mut keys) = (Vec::new(), Vec::new());
        for (records, table) in self.record_sections() {
            let Some(table) = table else { return Ok(None) };
            let mut offsets = Vec::new();
            read_offsets(&self.payload(table)?, &list.top_level, |key, offset| {
                if is_wanted(key) {
                    keys.push(key as usize);
                    offsets.push(offset);
                }
            })?;
            places.extend((!offsets.is_empty()).then_some((records, offsets)));
        }
        let only_key = match keys[..] {
            [] => return Ok(None),
            [only] => Some(only),
            _ => None,
        };
        let names = places_as_ids(&list);
        let tables = Tables { names, ..shared.tables(contexts, list.names.len(), only_key)? };
        let (builder, mut decoder) = (Builder::default(), Decoder::default());
        let mut worker = builder.sink().masked(options, shared.kind.flow_sensitive).worker();
        for (section, offsets) in places {
            let records = self.payload(section)?;
            let is_composite = section.is_composite();
            for offset in offsets {
                let part = start_of(offset, &records)?..records.bytes.len();
                records
                    .read_part(part, |cursor| decoder.read_record(cursor, &tables, is_composite))?;
                decoder.draft.rename(|id| worker.intern(list.names[id.index()]));
                worker.add(&mut decoder.draft);
            }
        }
        drop(worker);
        Ok(Some(builder.finish(shared.kind)))
    }

    /// Calls `visit` for each composite record, with its name and its blocks, and then those of
    /// its inlinees.
    pub fn for_each_composite(
        &self,
        mut visit: impl FnMut(Name<'_>, &[Block]),
    ) -> Result<(), Located<Error>> {
        let shared = self.shared()?;
        let list = shared.name_list()?;
        let names = places_as_ids(&list);
        let tables = Tables { names, ..shared.tables(shared.contexts()?, list.names.len(), None)? };
        let mut decoder = Decoder::default();
        for section in self.filled().filter(|s| s.section_type == SectionType::COMPOSITE_RECORDS) {
            self.payload(section)?.read(|cursor| {
                while !cursor.is_empty() {
                    decoder.blocks = Some(Vec::new());
                    decoder.read_record(cursor, &tables, true)?;
                    let name = list.names[decoder.draft.node(NodeId::ROOT).name.index()];
                    visit(name, decoder.blocks.as_deref().unwrap_or_default());
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Ids that are the places of the names in the file, for when few of them will be needed.
fn places_as_ids(list: &NameList<'_>) -> Vec<NameId> {
    (0..list.names.len() as u32).map(NameId).collect()
}
