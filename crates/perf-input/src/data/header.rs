//! What comes before the records: the events' attributes, and in a file the build ids.

use std::io::{self, Read, Seek, SeekFrom};

use profile_core::Cursor;

use super::record::{Record, kind};
use super::sequencer::{Queue, Sequencer};
use super::stream::RecordStream;
use super::{Fault, Layouts};

const PIPE_HEADER_LEN: u64 = 16;
const FILE_HEADER_LEN: u64 = 104;

// `HEADER_*`: bits of the header that say which sections follow the data.
const FEATURE_BUILD_ID: u32 = 2;
const FEATURE_DIR_FORMAT: u32 = 24;

pub(crate) fn is_pipe(head: &[u8]) -> bool {
    head.get(8..16) == Some(&PIPE_HEADER_LEN.to_le_bytes())
}

/// In a pipe, the attributes are the first records.
pub(crate) fn open_pipe<R: Read>(mut stream: R) -> io::Result<Sequencer<R>> {
    let mut header = Vec::new();
    stream.by_ref().take(PIPE_HEADER_LEN).read_to_end(&mut header)?;
    check_magic(&header)?;
    let mut records = RecordStream::new(stream, PIPE_HEADER_LEN, None);
    let (mut layouts, mut queue) = (Layouts::default(), Queue::default());
    let mut take = |record: Record<'_>| match record.kind {
        kind::HEADER_ATTR => {
            let mut attr = Cursor::new(record.body());
            let (_type, len) = (attr.u32_le()?, attr.u32_le()?);
            let (attr, ids) = record.body().split_at_checked(len as usize).ok_or(Fault::Damaged)?;
            layouts.add(attr, ids);
            Ok(true)
        }
        ..kind::HEADER_ATTR if layouts.is_empty() => Err(Fault::NoEvents),
        other => queue.offer(record, &layouts).map(|_| other > kind::HEADER_ATTR),
    };
    while records.next(&mut take)? == Some(true) {}
    Ok(Sequencer::new(records, layouts, queue))
}

pub(crate) fn open_file<R: Read + Seek>(mut file: R) -> io::Result<Sequencer<io::Take<R>>> {
    let mut start = Vec::new();
    file.by_ref().take(FILE_HEADER_LEN).read_to_end(&mut start)?;
    check_magic(&start)?;
    let header = FileHeader::parse(&start).map_err(|_| Fault::Truncated.at(start.len() as u64))?;
    if header.has(FEATURE_DIR_FORMAT) {
        return Err(Fault::Directory.at(0));
    }
    if header.data.len == 0 {
        return Err(Fault::Unfinished.at(header.data.offset));
    }
    let layouts = header.read_layouts(&mut file)?;
    let mut queue = Queue::default();
    header.read_build_ids(&mut file, |record| queue.offer(record, &layouts).map(drop))?;
    let Section { offset, len } = header.data;
    file.seek(SeekFrom::Start(offset))?;
    let records = RecordStream::new(file.take(len), offset, Some(header.data.end()));
    Ok(Sequencer::new(records, layouts, queue))
}

fn check_magic(header: &[u8]) -> io::Result<()> {
    match header.first_chunk() {
        Some(b"PERFILE2") => Ok(()),
        Some(b"2ELIFREP") => Err(Fault::BigEndian.at(0)),
        _ => Err(Fault::Magic.at(0)),
    }
}

struct FileHeader {
    attr_len: u64,
    attrs: Section,
    data: Section,
    features: u64,
}

impl FileHeader {
    fn parse(bytes: &[u8]) -> Result<FileHeader, Fault> {
        let mut header = Cursor::new(bytes);
        let (_magic, _len, attr_len) = (header.u64_le()?, header.u64_le()?, header.u64_le()?);
        let (attrs, data) = (Section::parse(&mut header)?, Section::parse(&mut header)?);
        let _event_types = Section::parse(&mut header)?;
        Ok(FileHeader { attr_len, attrs, data, features: header.u64_le()? })
    }

    fn has(&self, feature: u32) -> bool {
        self.features & 1 << feature != 0
    }

    /// Each entry is a `perf_event_attr`, and then the section that holds its ids.
    fn read_layouts(&self, file: &mut (impl Read + Seek)) -> io::Result<Layouts> {
        let located = |fault: Fault| fault.at(self.attrs.offset);
        let (mut layouts, mut id_bytes) = (Layouts::default(), 0u64);
        let file_len = file.seek(SeekFrom::End(0))?;
        let entry_len = self.attr_len.max(Section::LEN) as usize;
        for entry in self.attrs.read(file)?.chunks_exact(entry_len) {
            let (attr, ids) = entry.split_at(entry_len - Section::LEN as usize);
            let ids = Section::parse(&mut Cursor::new(ids)).map_err(located)?;
            // Sections that overlap could have the whole file read for every entry.
            id_bytes = id_bytes.saturating_add(ids.len);
            if id_bytes > file_len {
                return Err(located(Fault::Damaged));
            }
            layouts.add(attr, &ids.read(file)?);
        }
        if layouts.is_empty() { Err(located(Fault::NoEvents)) } else { Ok(layouts) }
    }

    /// A table after the data has a section for each feature. That of the build ids holds records.
    fn read_build_ids(
        &self,
        file: &mut (impl Read + Seek),
        mut take: impl FnMut(Record<'_>) -> Result<(), Fault>,
    ) -> io::Result<()> {
        if !self.has(FEATURE_BUILD_ID) {
            return Ok(());
        }
        let earlier = u64::from((self.features & ((1 << FEATURE_BUILD_ID) - 1)).count_ones());
        let offset = self.data.end().saturating_add(earlier * Section::LEN);
        let entry = Section { offset, len: Section::LEN }.read(file)?;
        let section = Section::parse(&mut Cursor::new(&entry)).map_err(|fault| fault.at(offset))?;
        let mut table = section.read(file)?;
        let mut start = 0;
        while start < table.len() {
            let located = |fault: Fault| fault.at(section.offset + start as u64);
            // perf leaves the kind of these records zero.
            if let Some(kind) = table[start..].first_chunk_mut() {
                *kind = kind::HEADER_BUILD_ID.to_le_bytes();
            }
            let record = Record::first_of(&table[start..]).and_then(|it| it.ok_or(Fault::Damaged));
            let record = record.map_err(located)?;
            take(record).map_err(located)?;
            start += record.bytes.len();
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    len: u64,
}

impl Section {
    const LEN: u64 = 16;

    fn parse(cursor: &mut Cursor<'_>) -> Result<Section, Fault> {
        Ok(Section { offset: cursor.u64_le()?, len: cursor.u64_le()? })
    }

    fn end(self) -> u64 {
        self.offset.saturating_add(self.len)
    }

    fn read(self, file: &mut (impl Read + Seek)) -> io::Result<Vec<u8>> {
        let file_len = file.seek(SeekFrom::End(0))?;
        if self.end() > file_len {
            return Err(Fault::Truncated.at(file_len));
        }
        let mut bytes = vec![0; self.len as usize];
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}
