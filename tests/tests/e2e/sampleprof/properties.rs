//! What holds for any profile, any order and any damage.

use std::collections::BTreeMap;

use harness::sample::Flavor;
use harness::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sample_profile::{
    Container, Format, GcovVersion, MergeOptions, Name, Profile, ReadOptions, WriteOptions,
};

use super::{CONTEXTS, EXAMPLE, inputs};

fn merge(files: &[impl AsRef<[u8]>]) -> Profile {
    let files: Vec<&[u8]> = files.iter().map(AsRef::as_ref).collect();
    sample_profile::merge(&files[..], &MergeOptions::default()).unwrap().profile
}

fn write(profile: &Profile, options: WriteOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    sample_profile::encode(profile, &options).unwrap().write(&mut bytes).unwrap();
    bytes
}

fn write_as(profile: &Profile, format: Format) -> Vec<u8> {
    write(profile, WriteOptions { format, ..WriteOptions::default() })
}

fn text(profile: &Profile) -> String {
    String::from_utf8(write_as(profile, Format::Text)).unwrap()
}

/// A second opinion on adding: every count of a text, under the path that leads to it.
fn counts(text: &str) -> BTreeMap<String, u64> {
    let (mut counts, mut path) = (BTreeMap::new(), Vec::new());
    for line in text.lines().filter(|line| !line.contains('!')) {
        let content = line.trim();
        path.truncate(line.len() - line.trim_start().len());
        let above = path.join("/");
        let mut add = |key: String, count: &str| {
            *counts.entry(format!("{above}/{key}")).or_default() += count.parse::<u64>().unwrap();
        };
        let Some((at, rest)) = content.split_once(": ") else {
            let [head, total, key] = content.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
                panic!()
            };
            add(format!("{key} head"), head);
            add(key.into(), total);
            path.push(key.to_owned());
            continue;
        };
        for word in rest.split(' ').filter(|&word| word != "vtables") {
            match word.split_once(':') {
                None => add(at.into(), word),
                Some((name, count)) if word != rest => add(format!("{at} to {name}"), count),
                Some((name, total)) => {
                    add(format!("{at} in {name}"), total);
                    path.push(format!("{at} {name}"));
                }
            }
        }
    }
    counts
}

fn profiles() -> impl Strategy<Value = Vec<String>> {
    select(&Flavor::ALL).prop_flat_map(|flavor| vec(flavor.profile(6), 2..5))
}

/// Every layout of extensible binary, of which only the profile's kind can rule one out.
fn layouts() -> impl Iterator<Item = WriteOptions> {
    (0..32).map(|bits: u8| WriteOptions {
        compress: bits & 1 != 0,
        split_layout: bits & 2 != 0,
        composite: bits & 4 != 0,
        md5_names: bits >= 16,
        indexed_tables: bits >= 24,
        vtables: bits & 24 == 8,
        ..WriteOptions::default()
    })
}

const GCOV_VERSIONS: [GcovVersion; 4] =
    [GcovVersion::Legacy, GcovVersion::V1, GcovVersion::V2, GcovVersion::V3];

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_count_is_the_sum_of_the_inputs(files in profiles()) {
        prop_assert_eq!(counts(&text(&merge(&files))), counts(&files.concat()));
    }

    #[test]
    fn text_and_extensible_binary_round_trip(
        files in profiles(),
        layout in select(layouts().collect::<Vec<_>>()),
    ) {
        let profile = merge(&files);
        let expected = text(&profile);
        prop_assert_eq!(&text(&merge(&[&expected])), &expected);
        let indexed_tables = layout.indexed_tables && !profile.kind.context_sensitive;
        let file = write(&profile, WriteOptions { indexed_tables, ..layout });
        // Adding the text gives MD5 names their strings back.
        let sum = text(&merge(&[&file[..], expected.as_bytes()]));
        prop_assert_eq!(counts(&sum), counts(&expected.repeat(2)));
        if !layout.md5_names {
            prop_assert_eq!(text(&merge(&[file])), expected);
        }
    }

    #[test]
    fn raw_binary_and_gcov_round_trip(file in Flavor::Lines.profile(6)) {
        let profile = merge(&[file]);
        prop_assert_eq!(text(&merge(&[write_as(&profile, Format::RawBinary)])), text(&profile));
        // GCC's format has no totals, so they are made anew, once.
        let without_totals = |profile: &Profile| {
            let mut counts = counts(&text(profile));
            counts.retain(|path, _| {
                let last = path.rsplit('/').next().unwrap();
                !last.contains(" in ") && (last.ends_with(" head") || !path.starts_with('/'))
            });
            counts
        };
        for format in GCOV_VERSIONS.map(Format::Gcov) {
            let once = merge(&[write_as(&profile, format)]);
            prop_assert_eq!(without_totals(&once), without_totals(&profile));
            prop_assert_eq!(text(&merge(&[write_as(&once, format)])), text(&once));
        }
    }

    #[test]
    fn order_and_threads_do_not_matter(
        (files, shuffled) in (profiles(), any::<u8>()).prop_flat_map(|(mut files, versions)| {
            for (_, file) in (0..).zip(&mut files).filter(|(bit, _)| versions >> bit & 1 != 0) {
                *file = file.replace("Checksum: ", "Checksum: 1");
            }
            (Just(files.clone()), Just(files).prop_shuffle())
        }),
        threads in 2..6_usize,
    ) {
        let on = |threads, files: &[String]| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let profile = merge(files);
                (write_as(&profile, Format::Extensible), profile.losses().clone())
            })
        };
        prop_assert_eq!(on(1, &files), on(threads, &shuffled));
    }

    #[test]
    fn grouping_does_not_matter(files in profiles(), cut in any::<prop::sample::Index>()) {
        let sum = |files: &[String]| write_as(&merge(files), Format::Extensible);
        let (first, second) = files.split_at(1 + cut.index(files.len() - 1));
        let in_a_tree = merge(&[sum(first), sum(second)]);
        prop_assert_eq!(write_as(&in_a_tree, Format::Extensible), sum(&files));
    }
}

/// A small file in each binary format, and in enough layouts to have every kind of section.
fn binary_files() -> Vec<Vec<u8>> {
    let rich = "f:9:1\n 1: 4 g:4\n 1: vtables V:4\n 2: g:5\n  1: 5\n  !CFGChecksum: 3\n  \
                !Attributes: 2\n !CFGChecksum: 300\ng:1:0\n !CFGChecksum: 3\n";
    let [example, contexts, mut rich] = [EXAMPLE, CONTEXTS, rich].map(|text| merge(&[text]));
    rich.symbols = symlist::SymbolList::from_text(b"f\ng\n").unwrap().into_owned();
    let formats = [Format::RawBinary, Format::Gcov(GcovVersion::V1), Format::Gcov(GcovVersion::V3)];
    let mut files = formats.map(|format| write_as(&example, format)).to_vec();
    files.push(write_as(&contexts, Format::Extensible));
    let layouts = layouts().enumerate().filter(|(bits, _)| [0, 1, 30].contains(bits));
    files.extend(
        layouts.map(|(_, layout)| {
            write(&rich, WriteOptions { md5_symbols: layout.md5_names, ..layout })
        }),
    );
    files
}

/// `file` with four billion at each place, as LEB128 and as 32 bits.
fn with_huge_numbers(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..file.len()).map(|at| {
        let mut file = file.to_vec();
        file[at..].iter_mut().zip([0xff, 0xff, 0xff, 0xff, 0x0f]).for_each(|(old, new)| *old = new);
        file
    })
}

/// `file` cut at each byte, and with each byte changed in several ways.
fn damaged(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let changes = (0..file.len()).flat_map(move |at| {
        let flip = |bit: u8| [&file[..at], &[file[at] ^ bit], &file[at + 1..]].concat();
        [file[..at].to_vec(), flip(1), flip(0x80)]
    });
    changes.chain(with_huge_numbers(file))
}

#[test]
fn no_damage_causes_a_panic() {
    let options = ReadOptions::default();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        for file in binary_files().iter().flat_map(|file| damaged(file)) {
            if let Ok(Some(container)) = Container::new(&file) {
                let _ = container.read_function(Name::Text(b"f"), &options);
            }
            if let Ok((profile, _)) = sample_profile::read(&file[..], &options) {
                let _ = sample_profile::encode(&profile, &WriteOptions::default());
            }
        }
    });
}

#[test]
fn no_damage_causes_a_huge_allocation() {
    let sandbox = inputs(&[]);
    for (number, file) in binary_files().iter().flat_map(|file| with_huge_numbers(file)).enumerate()
    {
        // Kinds that cannot be added would end a merge early, so each has its directory.
        let read = sample_profile::read(&file[..], &ReadOptions::default());
        let kind = read.map(|(profile, _)| profile.kind).unwrap_or_default();
        sandbox.write(&format!("{}-{}/{number}", kind.probe_based, kind.context_sensitive), file);
    }
    let run = sandbox.run(
        "ulimit -v 300000
         for kind in *-*; do sampleprof merge -j1 --failure-mode=all $kind -o out; done",
    );
    assert!(run.status == Some(0) && !run.stderr.contains("memory"), "{run:?}");
}

#[test]
fn a_cut_file_is_never_taken_for_a_whole_one() {
    for file in binary_files().iter().filter(|file| !file.starts_with(b"adcg")) {
        for len in 1..file.len() {
            assert!(sample_profile::read(&file[..len], &ReadOptions::default()).is_err(), "{len}");
        }
    }
}
