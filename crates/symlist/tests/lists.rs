//! Lists against worked examples, and against a model made of ordinary sets.

use std::collections::{BTreeMap, BTreeSet};

use profile_core::stream::MAX_LINE_LEN;
use profile_core::{Guid, Located};
use proptest::prelude::*;
use symlist::{Batch, Error, Form, Md5Table, ReadError, Symbol, SymbolList, Union};

fn text_of(list: &SymbolList<'_>) -> Vec<u8> {
    let mut text = Vec::new();
    list.write_text(&mut text).expect("memory takes any write");
    text
}

fn payload_of(list: &SymbolList<'_>, form: Form) -> Vec<u8> {
    let section = list.to_section(form).expect("the form holds the list");
    let mut payload = Vec::new();
    section.write(&mut payload).expect("memory takes any write");
    assert_eq!(section.size(), payload.len() as u64);
    payload
}

#[test]
fn sections_hold_the_bytes_that_llvm_writes() {
    let list = SymbolList::from_names(["main", "foo", "bar", "leaf", "cold", "foo"]);
    assert_eq!(payload_of(&list, Form::Strings), b"bar\0cold\0foo\0leaf\0main\0");
    let payload = payload_of(&list, Form::Md5);
    let expected = [
        [0xfa, 0xd5, 0x8d, 0xe7, 0x36, 0x64, 0x95, 0xdb], // main
        [0xba, 0xb4, 0xff, 0x04, 0xcc, 0x14, 0xaf, 0x66], // leaf
        [0x37, 0xb5, 0x1d, 0x19, 0x4a, 0x75, 0x13, 0xe4], // bar
        [0xac, 0xbd, 0x18, 0xdb, 0x4c, 0xc2, 0xf8, 0x5c], // foo
        [0x75, 0xe5, 0x2a, 0x0e, 0xcf, 0xaf, 0xed, 0xa1], // cold
    ];
    assert_eq!(payload, expected.as_flattened());
    let table = Md5Table::new(&payload).unwrap();
    assert!(list.names().all(|name| table.contains(Guid::of(name))));
    assert!(!table.contains(Guid::of(b"new")));
    assert!(SymbolList::from_text(b"0x1").unwrap().to_section(Form::Strings).is_none());
}

#[test]
fn cut_sections_are_refused() {
    let unterminated = Located::at_offset(2, Error::UnterminatedName);
    assert_eq!(SymbolList::from_section(b"a\0b", Form::Strings), Err(unterminated));
    let partial = Located::at_offset(8, Error::PartialGuid(9));
    assert_eq!(SymbolList::from_section(&[0; 9], Form::Md5), Err(partial));
}

#[test]
fn a_name_past_the_limit_is_refused() {
    let mut payload = vec![b'a'; MAX_LINE_LEN + 4];
    (payload[1], payload[MAX_LINE_LEN + 3]) = (0, 0);
    let too_long = Located::at_offset(2, Error::LongName);
    assert_eq!(SymbolList::from_section(&payload, Form::Strings), Err(too_long));
    assert_eq!(Symbol::from_line(&payload[2..]), Err(Error::LongName));
}

#[test]
fn text_is_read_as_people_write_it_and_written_in_order() {
    let text = b"\xef\xbb\xbf# cold\r\n main \r\n\r\n0XAB\n0xdb956436e78dd5fa\na\\x0a\naA\n.l";
    let list = SymbolList::from_text(text).unwrap();
    assert_eq!(text_of(&list), b".l\n0x00000000000000ab\naA\na\\x0a\nmain\n");
}

#[test]
fn a_bad_line_is_reported_with_its_number() {
    let bad_guid = Error::BadGuid("0x12 f".into());
    for (line, error) in
        [("0x12 f", bad_guid), ("a\\x00", Error::NulInName), ("#a\rb", Error::CarriageReturn)]
    {
        let text = format!("{}{line}\n0x\n", "name\n".repeat(200_000));
        let expected = Located::at_line(200_001, error);
        let streamed = Union::default().read_text(text.as_bytes());
        assert!(matches!(streamed, Err(ReadError::Line(found)) if found == expected));
        assert_eq!(SymbolList::from_text(text.as_bytes()), Err(expected));
    }
}

#[test]
fn a_string_section_merged_with_an_md5_section_is_hashed() {
    let md5 = payload_of(&SymbolList::from_names(["b", "c"]), Form::Md5);
    let mut union = Union::default();
    for (payload, form) in
        [(&b"a\0b\0"[..], Form::Strings), (&md5, Form::Md5), (b"d\0", Form::Strings)]
    {
        union.add_section(payload, form).unwrap();
    }
    assert_eq!(union.finish().unnamed(), SymbolList::from_names(["a", "b", "c", "d"]).to_guids());
}

#[test]
fn large_and_small_lists_add_up() {
    let name = |n: u64| format!("_ZN4llvm{}{}", "6detail".repeat(n as usize % 4), n * n % 50_021);
    let (mut union, mut expected) = (Union::default(), BTreeSet::new());
    let small = (0..150).map(|n| 20_000 + 40 * n..20_060 + 40 * n);
    for numbers in std::iter::once(0..20_000).chain(small).chain(std::iter::once(10_000..70_000)) {
        let names: Vec<_> = numbers.map(name).collect();
        union.add(&SymbolList::from_text(names.join("\n").as_bytes()).unwrap());
        expected.extend(names);
    }
    assert!(union.finish().names().eq(expected.iter().map(String::as_bytes)));
}

#[test]
fn long_text_gives_the_same_list_in_any_order() {
    let line = |n: u64| match n % 1000 {
        0 => format!("name{n:06}\\x09\n"),
        _ => format!("name{n:06}{}\n", "x".repeat(n as usize % 70)),
    };
    let lines = |numbers: &mut dyn Iterator<Item = u64>| numbers.map(line).collect::<String>();
    let all = lines(&mut (0..40_000));
    for text in [
        all.repeat(3),
        lines(&mut (0..40_000).rev()),
        lines(&mut (0..80_000).map(|n| n / 2)),
        lines(&mut (20_000..40_000).chain((0..9000).rev()).chain(5000..30_000)),
        // Blank lines end the chunks, so that a run starts with the name that ended the last.
        [lines(&mut (0..20_001)), lines(&mut (20_000..40_000))].join(&"\n".repeat(600_000)),
    ] {
        assert!(text_of(&SymbolList::from_text(text.as_bytes()).unwrap()) == all.as_bytes());
        let mut union = Union::default();
        union.read_text(text.as_bytes()).unwrap();
        assert!(text_of(&union.finish()) == all.as_bytes());
    }
}

/// Each function's name, if that is known.
type Model = BTreeMap<Guid, Option<Vec<u8>>>;

fn models() -> impl Strategy<Value = Model> {
    let parts = prop::sample::select(vec![&b"a"[..], b"_ZN4llvm", b"\n", b"0x", b"\xff", b" "]);
    let function =
        (prop::collection::vec(parts, 1..4), any::<bool>()).prop_map(|(parts, named)| {
            let name = parts.concat();
            (Guid::of(&name), named.then_some(name))
        });
    prop::collection::vec(function, 0..60).prop_map(Model::from_iter)
}

fn list_of(model: &Model) -> SymbolList<'static> {
    SymbolList::from_names_and_guids(model.values().flatten(), model.keys().copied().collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_form_round_trips(model in models()) {
        let list = list_of(&model);
        prop_assert_eq!(list.len(), model.len());
        let text = text_of(&list);
        prop_assert!(text.split_inclusive(|&byte| byte == b'\n').is_sorted());
        prop_assert_eq!(&SymbolList::from_text(&text).unwrap(), &list);

        let md5 = payload_of(&list, Form::Md5);
        prop_assert!(SymbolList::from_section(&md5, Form::Md5).unwrap().unnamed().iter().eq(model.keys()));
        let named = SymbolList::from_names(list.names());
        let strings = payload_of(&named, Form::Strings);
        prop_assert_eq!(SymbolList::from_section(&strings, Form::Strings).unwrap(), named);
    }

    #[test]
    fn a_name_equals_its_guid_in_every_operation(a in models(), b in models()) {
        let name = |guid: &Guid| [&a, &b].iter().find_map(|model| model.get(guid).cloned().flatten());
        let named = |guids: Vec<&Guid>| list_of(&guids.into_iter().map(|guid| (*guid, name(guid))).collect());
        let apply = |operation: fn(&mut SymbolList<'static>, &SymbolList<'_>)| {
            let mut list = list_of(&a);
            operation(&mut list, &list_of(&b));
            list
        };
        let (shared, only_a) = a.keys().partition(|guid| b.contains_key(guid));
        prop_assert_eq!(apply(SymbolList::intersect), named(shared));
        prop_assert_eq!(apply(SymbolList::subtract), named(only_a));
        prop_assert_eq!(apply(|list, other| list.unite(other.clone().into_owned())), named(a.keys().chain(b.keys()).collect()));
        prop_assert_eq!(apply(|list, other| list.resolve(other.clone().into_owned())), named(a.keys().collect()));

        let reversed = |model| {
            let text = text_of(&list_of(model));
            text.split_inclusive(|&byte| byte == b'\n').rev().collect::<Vec<_>>().concat()
        };
        let texts = [reversed(&a), text_of(&list_of(&a)), reversed(&b)];
        let (mut batch, mut of_texts) = (Batch::default(), Union::default());
        texts.iter().for_each(|text| batch.add_text(text).unwrap());
        texts.iter().for_each(|text| of_texts.read_text(&text[..]).unwrap());
        let all = named(a.keys().chain(b.keys()).collect());
        prop_assert_eq!(text_of(&batch.finish()), text_of(&all));
        prop_assert_eq!(text_of(&of_texts.finish()), text_of(&all));

        let mut union = Union::default();
        union.add(&list_of(&a));
        union.add(&list_of(&b));
        prop_assert_eq!(union.finish(), all);
    }
}
