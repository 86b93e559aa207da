//! Sections and their contents.

use std::borrow::Cow;
use std::io::{self, Read};

use object::read::elf::{CompressionHeader, FileHeader, SectionHeader};
use object::{Endianness, elf};
use profile_core::text::Printable;

use crate::Error;

/// The most bytes that a compressed section may unpack to.
const MAX_UNPACKED_SECTION: u64 = 16 << 30;

/// A section's place in [`Image::sections`](crate::Image::sections).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub u32);

impl SectionId {
    /// The place as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A section header, and the way to its contents.
#[derive(Clone, Debug)]
pub struct Section<'data> {
    /// Its place among the sections.
    pub id: SectionId,
    /// Its name.
    pub name: &'data [u8],
    /// Where it is loaded; 0 if it is not, and in relocatable objects.
    pub address: u64,
    /// Its size as stored.
    pub size: u64,
    /// Where it starts in its file.
    pub file_offset: u64,
    /// The section that it describes and is kept or dropped with (`SHF_LINK_ORDER`).
    pub linked_to: Option<SectionId>,
    /// Whether it holds instructions (`SHF_EXECINSTR`).
    pub is_code: bool,
    contents: Contents<'data>,
}

#[derive(Clone, Copy, Debug)]
enum Contents<'data> {
    Absent,
    Cut,
    Plain(&'data [u8]),
    Packed { format: elf::CompressionType, bytes: &'data [u8], unpacked_len: u64 },
}

impl<'data> Section<'data> {
    pub(crate) fn new<Header: SectionHeader<Endian = Endianness>>(
        id: SectionId,
        name: &'data [u8],
        header: &Header,
        endian: Endianness,
        file: &'data [u8],
    ) -> Section<'data> {
        let flags = header.sh_flags(endian);
        let contents = match header.data(endian, file) {
            _ if header.sh_type(endian) == elf::SHT_NOBITS => Contents::Absent,
            Ok(bytes) if flags.contains(elf::SHF_COMPRESSED) => {
                Contents::packed::<Header::Elf>(bytes, endian)
            }
            Ok(bytes) if name.starts_with(b".zdebug_") => Contents::packed_gnu(bytes),
            Ok(bytes) => Contents::Plain(bytes),
            Err(_) => Contents::Cut,
        };
        let link = header.sh_link(endian);
        Section {
            id,
            name,
            address: header.sh_addr(endian).into(),
            size: header.sh_size(endian).into(),
            file_offset: header.sh_offset(endian).into(),
            linked_to: (flags.contains(elf::SHF_LINK_ORDER) && link != 0)
                .then_some(SectionId(link)),
            is_code: flags.contains(elf::SHF_EXECINSTR),
            contents,
        }
    }

    /// Whether the file holds its bytes. In a debug file, code sections are only headers.
    pub fn has_contents(&self) -> bool {
        !matches!(self.contents, Contents::Absent)
    }

    /// Its contents, unpacked if they are compressed.
    pub fn data(&self) -> Result<Cow<'data, [u8]>, Error> {
        let (name, offset) = (|| Printable(self.name).to_string(), self.file_offset);
        match self.contents {
            Contents::Absent => Ok(Cow::Borrowed(&[])),
            Contents::Plain(bytes) => Ok(Cow::Borrowed(bytes)),
            Contents::Cut => Err(Error::SectionCut { name: name(), offset }),
            Contents::Packed { format, bytes, unpacked_len } => unpack(format, bytes, unpacked_len)
                .map(Cow::Owned)
                .map_err(|cause| Error::Unpack { name: name(), offset, cause: cause.to_string() }),
        }
    }

    /// Its contents, if they lie in the file as they are.
    pub fn stored(&self) -> Option<&'data [u8]> {
        match self.contents {
            Contents::Plain(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(crate) fn provides(&self, name: &[u8]) -> bool {
        let is_old_compressed_form = || {
            let rest = self.name.strip_prefix(b".zdebug_");
            rest.is_some() && rest == name.strip_prefix(b".debug_")
        };
        self.has_contents() && (self.name == name || is_old_compressed_form())
    }

    /// A debug file's section, as part of a table in which that file starts at `first`.
    pub(crate) fn moved_behind(self, first: SectionId, is_shadowed: bool) -> Section<'data> {
        let moved = |id: SectionId| SectionId(id.0.saturating_add(first.0));
        let contents = if is_shadowed { Contents::Absent } else { self.contents };
        Section { id: moved(self.id), linked_to: self.linked_to.map(moved), contents, ..self }
    }
}

impl<'data> Contents<'data> {
    fn packed<Elf: FileHeader>(section: &'data [u8], endian: Elf::Endian) -> Contents<'data> {
        match object::pod::from_bytes::<Elf::CompressionHeader>(section) {
            Ok((header, bytes)) => Contents::Packed {
                format: header.ch_type(endian),
                bytes,
                unpacked_len: header.ch_size(endian).into(),
            },
            Err(()) => Contents::Cut,
        }
    }

    fn packed_gnu(section: &'data [u8]) -> Contents<'data> {
        match section.strip_prefix(b"ZLIB").and_then(<[u8]>::split_first_chunk) {
            Some((len, bytes)) => Contents::Packed {
                format: elf::ELFCOMPRESS_ZLIB,
                bytes,
                unpacked_len: u64::from_be_bytes(*len),
            },
            None => Contents::Plain(section),
        }
    }
}

fn unpack(format: elf::CompressionType, packed: &[u8], len: u64) -> io::Result<Vec<u8>> {
    if len > MAX_UNPACKED_SECTION {
        let limit = MAX_UNPACKED_SECTION >> 30;
        return Err(io::Error::other(format!("it claims {len} bytes; the limit is {limit} GiB")));
    }
    let decoder: Box<dyn Read> = match format {
        elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
        elf::ELFCOMPRESS_ZSTD => Box::new(zstd::Decoder::with_buffer(packed)?),
        other => return Err(io::Error::other(format!("unknown compression type {}", other.0))),
    };
    // The claimed length is believed only as far as real sections compress.
    let mut bytes = Vec::with_capacity(len.min(packed.len() as u64 * 32) as usize);
    decoder.take(len + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 != len {
        return Err(io::Error::other(format!("it does not hold the {len} bytes that it claims")));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_claimed_length_is_checked() {
        let packed = zstd::encode_all(&b"probes"[..], 1).unwrap();
        let unpack_as = |len| unpack(elf::ELFCOMPRESS_ZSTD, &packed, len);
        assert_eq!(unpack_as(6).unwrap(), b"probes");
        for wrong in [5, 7, MAX_UNPACKED_SECTION] {
            assert!(unpack_as(wrong).unwrap_err().to_string().contains("does not hold"));
        }
        assert!(unpack_as(u64::MAX).unwrap_err().to_string().contains("limit is 16 GiB"));
    }
}
