//! The framing of records, and those that are events.

use memchr::memchr;
use profile_core::Cursor;

use super::Fault;
use crate::event::{BuildId, Event, KERNEL_PATH, Mapping, Pid};

/// `PERF_RECORD_*`. From 64 on they are written by perf and not by the kernel.
pub(super) mod kind {
    pub(in crate::data) const MMAP: u32 = 1;
    pub(in crate::data) const LOST: u32 = 2;
    pub(in crate::data) const COMM: u32 = 3;
    pub(in crate::data) const FORK: u32 = 7;
    pub(in crate::data) const SAMPLE: u32 = 9;
    pub(in crate::data) const MMAP2: u32 = 10;
    pub(in crate::data) const HEADER_ATTR: u32 = 64;
    pub(in crate::data) const HEADER_TRACING_DATA: u32 = 66;
    pub(in crate::data) const HEADER_BUILD_ID: u32 = 67;
    pub(in crate::data) const FINISHED_ROUND: u32 = 68;
    pub(in crate::data) const AUXTRACE: u32 = 71;
    pub(in crate::data) const COMPRESSED: u32 = 81;
    pub(in crate::data) const COMPRESSED2: u32 = 83;
}

const MISC_CPU_MODE: u16 = 7;
const MISC_KERNEL: u16 = 1;
const MISC_MMAP_DATA: u16 = 1 << 13;
const MISC_COMM_EXEC: u16 = 1 << 13;
/// perf has made the fork up, for a process that was already running.
const MISC_FORK_EXEC: u16 = 1 << 13;
const MISC_MMAP_BUILD_ID: u16 = 1 << 14;
const MISC_BUILD_ID_SIZE: u16 = 1 << 15;

/// One record.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) kind: u32,
    misc: u16,
    /// All of it, from its header on.
    pub(super) bytes: &'a [u8],
}

impl<'a> Record<'a> {
    const HEADER_LEN: usize = 8;

    /// The record that `bytes` starts with, if all of it is there.
    #[inline]
    pub(super) fn first_of(bytes: &'a [u8]) -> Result<Option<Record<'a>>, Fault> {
        let Some(&header) = bytes.first_chunk::<{ Record::HEADER_LEN }>() else { return Ok(None) };
        let header = u64::from_le_bytes(header);
        let (kind, misc, len) = (header as u32, (header >> 32) as u16, (header >> 48) as usize);
        if len < Self::HEADER_LEN {
            return Err(Fault::Damaged);
        }
        Ok(bytes.get(..len).map(|bytes| Record { kind, misc, bytes }))
    }

    pub(super) fn body(&self) -> &'a [u8] {
        &self.bytes[Self::HEADER_LEN..]
    }

    /// How many bytes follow the record that its length leaves out.
    pub(super) fn payload_len(&self) -> Result<u64, Fault> {
        let mut body = Cursor::new(self.body());
        Ok(match self.kind {
            kind::HEADER_TRACING_DATA => body.u32_le()?.into(),
            kind::AUXTRACE => body.u64_le()?,
            _ => 0,
        })
    }

    /// The next piece of the recording's zstd stream, if the record holds one.
    pub(super) fn compressed(&self) -> Result<Option<&'a [u8]>, Fault> {
        let mut body = Cursor::new(self.body());
        Ok(match self.kind {
            kind::COMPRESSED => Some(body.rest()),
            kind::COMPRESSED2 => Some(body.u64_le().and_then(|len| body.bytes(len))?),
            _ => None,
        })
    }

    /// The event, if this is one that bears on samples.
    pub(super) fn event(&self) -> Result<Option<Event<'a>>, Fault> {
        let mut body = Cursor::new(self.body());
        let mut pid = || body.u32_le().map(|pid| Pid(pid as i32));
        Ok(match self.kind {
            kind::MMAP | kind::MMAP2 if self.misc & MISC_MMAP_DATA == 0 => {
                Some(Event::Map(self.mapping()?))
            }
            kind::COMM if self.misc & MISC_COMM_EXEC != 0 => Some(Event::Exec(pid()?)),
            kind::FORK if self.misc & MISC_FORK_EXEC == 0 => {
                let (child, parent) = (pid()?, pid()?);
                (child != parent).then_some(Event::Fork { child, parent })
            }
            kind::LOST => {
                let _event_id = body.u64_le()?;
                Some(Event::Lost(body.u64_le()?))
            }
            kind::HEADER_BUILD_ID => self.identification()?,
            _ => None,
        })
    }

    fn mapping(&self) -> Result<Mapping<'a>, Fault> {
        let mut body = Cursor::new(self.body());
        let (pid, _tid) = (Pid(body.u32_le()? as i32), body.u32_le()?);
        let (start, len, file_offset) = (body.u64_le()?, body.u64_le()?, body.u64_le()?);
        let mut build_id = None;
        if self.kind == kind::MMAP2 {
            // The device and inode, or else the id; then protection and flags.
            let [id_len, _, _, _, id @ ..] = body.array::<24>()?;
            if self.misc & MISC_MMAP_BUILD_ID != 0 {
                build_id = BuildId::new(id.get(..id_len.into()).ok_or(Fault::Damaged)?);
            }
            body.bytes(8)?;
        }
        Ok(Mapping { pid, start, len, file_offset, build_id, path: until_nul(body.rest()) })
    }

    fn identification(&self) -> Result<Option<Event<'a>>, Fault> {
        let mut body = Cursor::new(self.body());
        let _pid = body.u32_le()?;
        let [id @ .., id_len, _, _, _] = body.array::<24>()?;
        let id_len = if self.misc & MISC_BUILD_ID_SIZE != 0 { id_len.into() } else { id.len() };
        let id = BuildId::new(id.get(..id_len).ok_or(Fault::Damaged)?);
        let mut path = until_nul(body.rest());
        // perf lists the kernel under the path of its vmlinux, if it has found one.
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
        if self.misc & MISC_CPU_MODE == MISC_KERNEL && name.starts_with(b"vmlinux") {
            path = KERNEL_PATH;
        }
        Ok(id.map(|id| Event::Identify { path, id }))
    }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    memchr(0, bytes).map_or(bytes, |end| &bytes[..end])
}
