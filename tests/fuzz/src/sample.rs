//! What is read can be written in any format that takes it, and is then stable.

use profile_core::FileKind;
use sample_profile::{Format, GcovVersion, MergeOptions, Profile, ReadOptions, WriteOptions};
use symlist::{Form, SymbolList};

use crate::{assert_same, pair, written};

fn read(data: &[u8]) -> Option<Profile> {
    Some(sample_profile::read(data, &ReadOptions::default()).ok()?.0)
}

fn encode(profile: &Profile, format: Format) -> Option<Vec<u8>> {
    let options = WriteOptions { format, ..WriteOptions::default() };
    let encoded = sample_profile::encode(profile, &options).ok()?;
    // Text without functions is an empty file, which is no profile.
    Some(written(|out| encoded.write(out))).filter(|bytes| !bytes.is_empty())
}

fn check_formats(data: &[u8]) {
    let Some(profile) = read(data) else { return };
    let formats =
        [Format::Text, Format::RawBinary, Format::Extensible, Format::Gcov(GcovVersion::default())];
    for format in formats {
        let rewrite = |bytes: &[u8]| encode(&read(bytes).expect("we wrote it"), format).unwrap();
        // The first round may drop what the format cannot hold.
        let Some(once) = encode(&profile, format).map(|bytes| rewrite(&bytes)) else { continue };
        assert_same(&rewrite(&once), &once);
    }
}

pub fn sample_text(data: &[u8]) {
    if FileKind::of(data) == FileKind::BinarySampleProfile {
        return;
    }
    check_formats(data);
    let merge = |inputs: [&[u8]; 2]| {
        let merged = sample_profile::merge(&inputs[..], &MergeOptions::default()).ok()?;
        encode(&merged.profile, Format::Extensible)
    };
    let [a, b] = pair(data);
    assert_same(&merge([a, b]).unwrap_or_default(), &merge([b, a]).unwrap_or_default());
}

pub fn sample_binary(data: &[u8]) {
    if FileKind::of(data) == FileKind::BinarySampleProfile && !data.starts_with(b"adcg") {
        check_formats(data);
    }
}

pub fn sample_gcov(data: &[u8]) {
    if data.starts_with(b"adcg") {
        check_formats(data);
    }
}

pub fn symbol_list(data: &[u8]) {
    let mut union = symlist::Union::default();
    let streamed = union.read_text(data).map(|()| union.finish());
    // A stream loses one byte order mark more.
    if !data.starts_with(b"\xef\xbb\xbf") {
        assert_eq!(streamed.ok(), SymbolList::from_text(data).ok());
    }
    let lists = [
        SymbolList::from_text(data),
        SymbolList::from_section(data, Form::Strings),
        SymbolList::from_section(data, Form::Md5),
    ];
    for list in lists.into_iter().flatten() {
        let text = written(|out| list.write_text(out));
        assert_eq!(SymbolList::from_text(&text).unwrap().to_guids(), list.to_guids());
        for form in [Form::Strings, Form::Md5] {
            let Some(section) = list.to_section(form) else { continue };
            let payload = written(|out| section.write(out));
            let again = SymbolList::from_section(&payload, form).unwrap();
            assert_eq!(again.to_guids(), list.to_guids());
        }
    }
}
