//! The forms of output.

use super::encode::Address::Delta;
use super::encode::{Elf, Node, Probe, app_with, guid, section};
use super::{FUNCTION, SYMBOL, column, fixtures};

/// An indirect call in `leaf`, inlined into `left` and that into `main`, beside a block of `main`.
fn example() -> (harness::Sandbox, u64) {
    let call = Probe { index: 7, kind: 1, discriminator: 2560, address: Delta(0) };
    let leaf = Node { name: "leaf", probes: vec![call], ..Node::default() };
    let left = Node { name: "left", children: vec![(2, leaf)], ..Node::default() };
    let main = Node { children: vec![(5, left)], ..Node::blocks("main", &[Delta(0)]) };
    (app_with(&section(&[main])), Elf::fixture("app").symbol("main").0)
}

#[test]
fn tab_separated() {
    let (sandbox, main) = example();
    let expected = format!(
        "{main:#x}\tblock\t1\t0\tmain\tmain\t\n\
         {main:#x}\tindirect-call\t7\t2560\tmain\tleaf\tmain:5 @ left:2\n"
    );
    assert_eq!(sandbox.run("probe-dump app").succeeds(), expected);
}

#[test]
fn json() {
    let (sandbox, main) = example();
    let output = sandbox.run("probe-dump --format=json app").succeeds();
    let lines: Vec<serde_json::Value> = output.lines().map(|line| line.parse().unwrap()).collect();
    let guid = |name: &str| profile_core::Guid::of(name.as_bytes()).to_string();
    let expected = serde_json::json!({
        "address": format!("{main:#x}"), "kind": "indirect-call", "index": 7, "discriminator": 2560,
        "symbol": "main", "guid": guid("leaf"), "function": "leaf",
        "inlined_at": [
            {"index": 5, "guid": guid("main"), "function": "main"},
            {"index": 2, "guid": guid("left"), "function": "left"},
        ],
    });
    assert_eq!((&lines[0]["inlined_at"], &lines[1]), (&serde_json::json!([]), &expected));
}

#[test]
fn llvm() {
    let (sandbox, main) = example();
    let output = sandbox.run("probe-dump --format=llvm --function=main app").succeeds();
    let (descriptors, probes) = output.split_once("Address:").unwrap();
    assert!(descriptors.starts_with("Pseudo Probe Desc:\nGUID: "));
    assert!(descriptors.contains("GUID: 15822663052811949562 Name: main\nHash: "));
    assert_eq!(descriptors.lines().count(), 1 + 2 * 3);
    let expected = format!(
        "\t{main}\n [Probe]:\tFUNC: main Index: 1  Type: Block  \n \
         [Probe]:\tFUNC: leaf Index: 7  Discriminator: 2560  Type: IndirectCall  Inlined: @ main:5 @ left:2\n"
    );
    assert_eq!(probes, expected);
}

#[test]
fn summary() {
    let expected = "probes\t2\nfunctions\t1\ninline-nodes\t3\n";
    let output = example().0.run("probe-dump --summary app").succeeds();
    assert!(output.starts_with(expected), "{output}");
    assert!(output.ends_with("records-decoded\t1\nrecords-skipped\t0\nrecords-dropped\t0\n"));
}

#[test]
fn descriptors_are_sorted_escaped_and_listed_once() {
    let descriptor = |name: &str, checksum: u64| {
        [&guid(name)[..], &checksum.to_le_bytes(), &[name.len() as u8], name.as_bytes()].concat()
    };
    let all = [
        descriptor("main", 2),
        descriptor("a\nb", 1),
        descriptor("main", 1),
        descriptor("main", 2),
    ];
    let sandbox = harness::Sandbox::with(&[]);
    sandbox.write("app", Elf::fixture("app").with_section(".pseudo_probe_desc", &all.concat()).0);
    let expected = "0x68c2f31744b4de8c\t0x0000000000000001\ta\\x0ab\n\
                    0xdb956436e78dd5fa\t0x0000000000000001\tmain\n\
                    0xdb956436e78dd5fa\t0x0000000000000002\tmain\n";
    assert_eq!(sandbox.run("probe-dump --descriptors app").succeeds(), expected);
    let json = sandbox.run("probe-dump --descriptors --format=json app | tail -n 1").succeeds();
    let last = r#"{"guid":"0xdb956436e78dd5fa","checksum":"0x0000000000000002","function":"main"}"#;
    assert_eq!(json.trim_end(), last);
}

#[test]
fn demangled() {
    let output = fixtures().run("probe-dump --demangle --function=_ZN6SquareC1Ei app").succeeds();
    assert_eq!([column(&output, SYMBOL), column(&output, FUNCTION)], [["Square::Square(int)"]; 2]);
}

#[test]
fn summary_takes_no_format() {
    fixtures().run("probe-dump --summary --format=json app").fails(2, &["--summary", "--format"]);
}
