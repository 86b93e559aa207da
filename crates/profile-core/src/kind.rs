//! What a file is, told by its first bytes.

use std::fmt;

use bstr::ByteSlice;

use crate::text;

/// The kinds of file that pass through a profile-guided build.
///
/// Binary kinds are known by their magic. Text kinds are told by the shape of the first line, which
/// is enough to choose a reader or to explain a mistake; only the reader says if the file is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A BOLT profile as fdata.
    Fdata,
    /// A BOLT profile as YAML.
    BoltYaml,
    /// BOLT's pre-aggregated branch traces.
    PreAggregated,
    /// A sample profile in LLVM's text format.
    TextSampleProfile,
    /// A sample profile in one of LLVM's binary formats, or in GCC's.
    BinarySampleProfile,
    /// An instrumentation profile (`.profraw`, `.profdata`).
    InstrumentationProfile,
    /// The counters of a program that GCC instrumented (`.gcda`).
    GccCounters,
    /// A `perf.data` recording.
    PerfData,
    /// The output of `perf script`.
    PerfScript,
    /// An executable, shared object or object file.
    Elf,
    /// LLVM's IR, which is what an object file holds under `-flto`.
    Bitcode,
    /// A tar or zip archive, or a static library.
    Archive,
    /// Text in an encoding that no profile has.
    Utf16Text,
    /// None of these.
    Unknown,
}

impl FileKind {
    /// How many bytes [`FileKind::of`] should see, if the file has them.
    pub const HEAD_LEN: usize = 16 << 10;

    /// The kind of the file that starts with `head`.
    pub fn of(head: &[u8]) -> FileKind {
        match head {
            [0x7f, b'E', b'L', b'F', ..] => FileKind::Elf,
            [_, _, 0xd0, 0xb1, 0xf4, 0xc9, 0x94, 0xa8, 0x53, ..] => FileKind::BinarySampleProfile,
            // GCC's magic is four letters, so its version and the zero after it must fit too.
            [b'a', b'd', b'c', b'g', _, _, _, _, 0, 0, 0, 0, ..] => FileKind::BinarySampleProfile,
            // Counters have that magic too, with a release such as `B22*` backwards.
            [b'a', b'd', b'c', b'g', b'*', b'0'..=b'9', b'0'..=b'9', ..] => FileKind::GccCounters,
            [0x81 | 0xff, _, b'f', b'o', b'r', b'p', ..]
            | [0xff, b'l', b'p', b'r', b'o', b'f', ..] => FileKind::InstrumentationProfile,
            [b'B', b'C', 0xc0, 0xde, ..] => FileKind::Bitcode,
            [b'P', b'K', 3, 4, ..] => FileKind::Archive,
            _ if head.starts_with(b"!<arch>\n") || head.starts_with(b"!<thin>\n") => {
                FileKind::Archive
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => FileKind::Utf16Text,
            _ if head.starts_with(b"PERFILE2") || head.starts_with(b"2ELIFREP") => {
                FileKind::PerfData
            }
            _ if head.get(257..263) == Some(b"ustar\0")
                || head.get(257..265) == Some(b"ustar  \0") =>
            {
                FileKind::Archive
            }
            _ => FileKind::of_text(head),
        }
    }

    fn of_text(head: &[u8]) -> FileKind {
        let mut lines = text::lines(head)
            .map(|(_, line)| line.trim_ascii_start())
            .filter(|line| !line.starts_with(b"#"));
        match lines.next().map_or(FileKind::Unknown, FileKind::of_first_line) {
            // A script may have put keys of its own first.
            FileKind::Unknown if lines.any(|line| yaml_value(line) == Some(b"")) => {
                FileKind::BoltYaml
            }
            kind => kind,
        }
    }

    fn of_first_line(line: &[u8]) -> FileKind {
        let is_number = |field: &[u8]| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
        let is_from_perf = |word: &[u8]| {
            word.starts_with(b"PERF_RECORD_")
                || (word.starts_with(b"0x") && word.contains_str("/0x"))
        };
        let word = line.split_once_str(" ").map_or(line, |(word, _)| word);
        if line.rsplit_str(":").take(2).all(is_number) && line.split_str(":").count() > 2 {
            return FileKind::TextSampleProfile;
        }
        match word {
            b"no_lbr" | b"boltedcollection" => FileKind::Fdata,
            _ if line.split(u8::is_ascii_whitespace).any(is_from_perf) => FileKind::PerfScript,
            [b'0'..=b'5'] if word != line => FileKind::Fdata,
            [b'B' | b'F' | b'f' | b'r' | b'T' | b'R' | b'E' | b'S'] if word != line => {
                FileKind::PreAggregated
            }
            b"---" | b"%YAML" | [b'{', ..] => FileKind::BoltYaml,
            _ if yaml_value(line).is_some() => FileKind::BoltYaml,
            _ => FileKind::Unknown,
        }
    }
}

/// What follows the colon, if `line` has one of the top-level keys of a BOLT profile.
fn yaml_value(line: &[u8]) -> Option<&[u8]> {
    let (key, value) = line.split_once_str(":")?;
    let key = key.trim_with(|c| "'\" ".contains(c));
    matches!(key, b"header" | b"functions" | b"pseudo_probe_desc").then_some(value)
}

/// Completes "this is ...".
impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            FileKind::Fdata => "a BOLT fdata profile",
            FileKind::BoltYaml => "a BOLT YAML profile",
            FileKind::PreAggregated => "a pre-aggregated branch trace",
            FileKind::TextSampleProfile | FileKind::BinarySampleProfile => "a sample profile",
            FileKind::InstrumentationProfile => "an instrumentation profile",
            FileKind::GccCounters => "an instrumentation profile of GCC",
            FileKind::PerfData => "a perf.data recording",
            FileKind::PerfScript => "the output of perf script",
            FileKind::Elf => "an ELF file",
            FileKind::Bitcode => "LLVM bitcode",
            FileKind::Archive => "an archive",
            FileKind::Utf16Text => "UTF-16 text",
            FileKind::Unknown => "a file of an unknown kind",
        })
    }
}

/// The ways an input may be packed. Each is known by its full magic, since `BZ2_compressBlock` is a
/// fine name for the first function of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    /// How the file that starts with `head` is packed, if it is.
    pub fn of(head: &[u8]) -> Option<Compression> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Compression::Gzip),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Compression::Zstd)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
            // A block, or the end of an empty stream.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Compression::Bzip2)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FileKind::{self, *};

    #[test]
    fn kinds_are_told_by_content() {
        let cases: &[(&[u8], FileKind)] = &[
            (b"1 main 4 1 f 0 0 1\n", Fdata),
            (b"\xef\xbb\xbf\r\nno_lbr cycles:u\r\n", Fdata),
            (b"---\nheader:\n", BoltYaml),
            (b"# edited\nfunctions:\n- name: f\n", BoltYaml),
            (b"{\"header\": {", BoltYaml),
            (b"author: me\nfunctions:\n- name: f\n", BoltYaml),
            (b"{\"header\": {\"binary-name\": \"/build/0x1/app\"", BoltYaml),
            (b"1 on_PERF_RECORD_MMAP/0x.c/1 4 1 f 0 0 1\n", Fdata),
            (b"B 4010 4020 7 0\n", PreAggregated),
            (b"main:1000:10\n 1: 300\n", TextSampleProfile),
            (b"header:1000:10\n", TextSampleProfile),
            (b"[main:3 @ f]:10:1\n", TextSampleProfile),
            (b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67", BinarySampleProfile),
            (b"adcg\x02\0\0\0\0\0\0\0", BinarySampleProfile),
            (b"adcg*704\0\0\0\0", BinarySampleProfile),
            (b"adcg*22B\x31\x07\xc4\x9e", GccCounters),
            (b"adcg_init\nadcg_run\n", Unknown),
            (b"\x81rforpl\xff", InstrumentationProfile),
            (b"\xfflprofi\x81", InstrumentationProfile),
            (b"!<thin>\n", Archive),
            (b"PERFILE2", PerfData),
            (b"  401136 0x401136/0x401120/P/-/-/0\n", PerfScript),
            (b"    0 PERF_RECORD_MMAP -1/0: [0(0xff) @ 0]: x [kernel.kallsyms]\n", PerfScript),
            (b"\x7fELF\x02", Elf),
            (b"\xff\xfe1\0 \0", Utf16Text),
            (b"notes on the run\n", Unknown),
            (b"", Unknown),
        ];
        for &(head, kind) in cases {
            assert_eq!(FileKind::of(head), kind, "{}", head.escape_ascii());
        }
    }
}
