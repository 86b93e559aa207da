//! Names that are a string, a GUID or both.

use std::cmp::Ordering;
use std::fmt;

use profile_core::names::{NameId, NameTable};
use profile_core::text::Printable;
use profile_core::{Guid, batches, digits};
use rayon::prelude::*;

/// How a profile spells a function or a vtable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name<'a> {
    /// Only the hash of the name is known.
    Guid(Guid),
    /// The linkage name, which holds no NUL byte.
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    /// The name that `text` stands for. No symbol is all digits, so a number is a GUID.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Name<'a> {
        match digits::decimal(text) {
            Some((guid, [])) => Name::Guid(Guid(guid)),
            _ => Name::Text(text),
        }
    }

    /// The GUID, which is computed if the name is a string.
    pub fn guid(self) -> Guid {
        match self {
            Name::Guid(guid) => guid,
            Name::Text(text) => Guid::of(text),
        }
    }

    /// The string, if it is known.
    pub fn text(self) -> Option<&'a [u8]> {
        match self {
            Name::Guid(_) => None,
            Name::Text(text) => Some(text),
        }
    }

    /// Appends the string, or the GUID in decimal.
    #[inline]
    pub fn push_to(self, out: &mut Vec<u8>) {
        match self {
            Name::Guid(guid) => digits::push_decimal(out, guid.0),
            Name::Text(text) => out.extend_from_slice(text),
        }
    }

    /// Whether `-funique-internal-linkage-names` made this name.
    pub(crate) fn has_unique_suffix(self) -> bool {
        static SUFFIX: std::sync::LazyLock<memchr::memmem::Finder<'static>> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new(".__uniq."));
        self.text().is_some_and(|text| SUFFIX.find(text).is_some())
    }

    #[inline]
    pub(crate) fn from_stored(stored: &'a [u8]) -> Name<'a> {
        match *stored {
            [0, a, b, c, d, e, f, g, h] => {
                Name::Guid(Guid(u64::from_le_bytes([a, b, c, d, e, f, g, h])))
            }
            _ => Name::Text(stored),
        }
    }
}

/// For messages: printable, with a GUID in decimal as in the text format.
impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Name::Guid(guid) => guid.0.fmt(f),
            Name::Text(text) => Printable(text).fmt(f),
        }
    }
}

/// A name as a [`NameTable`] has it. No string holds a NUL, so none is taken for the other forms.
pub(crate) enum Stored<'a> {
    Text(&'a [u8]),
    /// A NUL and its eight bytes.
    Guid([u8; 9]),
    /// A string, a NUL and its source file.
    InFile(Vec<u8>),
}

impl<'a> Stored<'a> {
    /// Equal names in different source files stay apart.
    #[inline]
    pub(crate) fn new(name: Name<'a>, file: Option<&[u8]>) -> Stored<'a> {
        match (name, file) {
            (Name::Text(text @ [_, ..]), Some(file)) => Stored::InFile([text, file].join(&0)),
            (Name::Text(text), _) => Stored::Text(text),
            (Name::Guid(guid), _) => {
                let mut stored = [0; 9];
                stored[1..].copy_from_slice(&guid.0.to_le_bytes());
                Stored::Guid(stored)
            }
        }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Stored::Text(bytes) => bytes,
            Stored::Guid(bytes) => bytes,
            Stored::InFile(bytes) => bytes,
        }
    }
}

/// Interns `names` in their order. Files have them sorted, and then there is little left to sort.
pub(crate) fn intern_all<'a>(
    table: &NameTable,
    names: impl Iterator<Item = Stored<'a>>,
) -> Vec<NameId> {
    let intern = |batch: Vec<Stored<'_>>| {
        table.intern_all(&batch.iter().map(Stored::bytes).collect::<Vec<_>>())
    };
    timing::task("names", || batches(names, 256, |_| 1).flat_map(intern).collect())
}

fn split_file(stored: &[u8]) -> (&[u8], Option<&[u8]>) {
    match memchr::memchr(0, stored) {
        Some(end @ 1..) => (&stored[..end], Some(&stored[end + 1..])),
        _ => (stored, None),
    }
}

/// The names of a finished profile, numbered in the order that LLVM's writers use, so that
/// comparing two ids compares the names.
///
/// Strings are in bytewise order. As soon as one name is known only by its GUID, all are in the
/// order of their GUIDs, and a string and its GUID are one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    stored: Vec<Box<[u8]>>,
    /// One for each name if they are in GUID order, else none.
    guids: Vec<Guid>,
    /// Whether some have a source file, as in version 3 of GCC's format.
    has_files: bool,
}

impl Names {
    /// Sorts the names of `table`, and says what became of each of its ids.
    pub(crate) fn sort(table: NameTable) -> (Names, Vec<NameId>) {
        let stored: Vec<_> = table.into_entries().map(|(stored, ())| stored).collect();
        let has_files = stored.iter().any(|stored| split_file(stored).1.is_some());
        let unsorted = Names { stored, guids: Vec::new(), has_files };
        let by_guid = unsorted.iter().any(|name| name.text().is_none());
        unsorted.into_order(by_guid)
    }

    pub(crate) fn into_order(self, by_guid: bool) -> (Names, Vec<NameId>) {
        let guids = if by_guid { self.guids() } else { Vec::new() };

        let mut entries: Vec<_> = (self.stored.into_iter().enumerate())
            .map(|(id, stored)| (guids.get(id).copied(), stored, id))
            .collect();
        entries.par_sort_unstable();

        let mut names = Names { has_files: self.has_files, ..Names::default() };
        let mut new_ids = vec![NameId(0); entries.len()];
        for (guid, stored, old_id) in entries {
            // A bare GUID sorts before the string that it stands for, which then takes its place.
            // So does a string without a file before the same string with one.
            let lacks_file = |last: &[u8]| self.has_files && last == split_file(&stored).0;
            if guid.is_some() && names.guids.last() == guid.as_ref()
                || names.stored.last().is_some_and(|last| lacks_file(last))
            {
                names.stored.pop();
                names.guids.pop();
            }
            new_ids[old_id] = NameId(names.stored.len() as u32);
            names.stored.push(stored);
            names.guids.extend(guid);
        }
        (names, new_ids)
    }

    /// How many names there are. Some may be no longer in use.
    pub fn len(&self) -> usize {
        self.stored.len()
    }

    /// Whether there is no name.
    pub fn is_empty(&self) -> bool {
        self.stored.is_empty()
    }

    /// The name with this id: its string where that is known.
    #[inline]
    pub fn get(&self, id: NameId) -> Name<'_> {
        Name::from_stored(self.without_file(&self.stored[id.index()]))
    }

    /// The bytes that [`Names::get`] will look at.
    #[inline]
    pub(crate) fn stored(&self, id: NameId) -> &[u8] {
        &self.stored[id.index()]
    }

    /// The source file of the name with this id, if that is known.
    pub(crate) fn file(&self, id: NameId) -> Option<&[u8]> {
        split_file(&self.stored[id.index()]).1
    }

    #[inline]
    fn without_file<'a>(&self, stored: &'a [u8]) -> &'a [u8] {
        if self.has_files { split_file(stored).0 } else { stored }
    }

    /// All names, in id order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Name<'_>> {
        self.stored.iter().map(|stored| Name::from_stored(self.without_file(stored)))
    }

    /// Whether they are in the order of their GUIDs.
    pub(crate) fn has_guids(&self) -> bool {
        !self.guids.is_empty()
    }

    /// The GUID of each name, in id order.
    pub fn guids(&self) -> Vec<Guid> {
        if self.has_guids() {
            return self.guids.clone();
        }
        let hashed = Guid::of_all(&self.stored, |stored| self.without_file(stored));
        let guid = |(name, hashed)| if let Name::Guid(guid) = name { guid } else { hashed };
        self.iter().zip(hashed).map(guid).collect()
    }

    /// Orders our name at `index` and the one at `other_index` of names that are in the same order.
    pub(crate) fn compare(&self, index: usize, other: &Names, other_index: usize) -> Ordering {
        match (self.guids.get(index), other.guids.get(other_index)) {
            (Some(ours), Some(theirs)) => ours.cmp(theirs),
            _ => self.stored[index].cmp(&other.stored[other_index]),
        }
    }

    /// The id of a name, whichever way either side spells it. Looking for a GUID among strings
    /// hashes them all.
    pub fn find(&self, name: Name<'_>) -> Option<NameId> {
        let index = match name {
            _ if self.has_guids() => self.guids.binary_search(&name.guid()).ok(),
            Name::Text(text) => self.stored.binary_search_by(|other| (**other).cmp(text)).ok(),
            Name::Guid(guid) => self.guids().iter().position(|&other| other == guid),
        };
        index.map(|index| NameId(index as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(spellings: &[&str]) -> (Vec<String>, Vec<u32>) {
        let table = NameTable::default();
        intern_all(
            &table,
            spellings.iter().map(|it| Stored::new(Name::parse(it.as_bytes()), None)),
        );
        let (names, ids) = Names::sort(table);
        (names.iter().map(|name| name.to_string()).collect(), ids.iter().map(|id| id.0).collect())
    }

    #[test]
    fn strings_sort_bytewise() {
        assert_eq!(
            sorted(&["main", "Z", "3d"]),
            (vec!["3d".into(), "Z".into(), "main".into()], vec![2, 1, 0])
        );
    }

    #[test]
    fn a_name_and_its_guid_are_one() {
        let (names, ids) = sorted(&["main", "7", "15822663052811949562", "foo"]);
        assert_eq!((names, ids), (vec!["7".into(), "foo".into(), "main".into()], vec![2, 0, 2, 1]));
    }
}
