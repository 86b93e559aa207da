//! What is written, for probe records that are spelled out.

use bolt_profile::yaml::Descriptor;
use profile_core::Guid;

use super::functions;
use crate::probe_dump::encode::Address::Delta;
use crate::probe_dump::encode::{Elf, Node, Probe, app_with, guid, section};

/// `leaf` as one block of five instructions.
const PROFILE: &str = "---
header: { profile-version: 1, binary-name: app, profile-flags: [ lbr ], dfs-order: false }
functions:
  - { name: leaf, fid: 1, hash: 0x1, exec: 1, nblocks: 1, blocks: [ { bid: 0, insns: 5, hash: 0x10000,
      calls: [ { off: 0x7, fid: 1, cnt: 2 }, { off: 0x7, fid: 2, cnt: 3 } ] } ] }
...
";

fn annotate(records: &[Node]) -> harness::Run {
    let sandbox = app_with(&section(records));
    sandbox.write("profile", PROFILE);
    sandbox.run("probe-annotate app profile")
}

#[track_caller]
fn check(records: &[Node], key: &str, expected: &str) {
    let output = annotate(records).succeeds();
    let value = output.lines().find_map(|line| line.trim().strip_prefix(key));
    assert_eq!(value.map(str::trim), Some(expected), "{output}");
}

#[test]
fn nodes_are_numbered_breadth_first_and_share_equal_lists() {
    let node =
        |name, count, children| Node { children, ..Node::blocks(name, &vec![Delta(0); count]) };
    let left = node("left", 2, vec![(4, node("right", 1, vec![]))]);
    let records = [node("leaf", 1, vec![(2, left), (3, node("right", 2, vec![]))])];
    check(&records, "probes:", "[ { ids: [ 0, 3 ] }, { blk: [ 1, 2 ], ids: [ 1, 2 ] } ]");
    let tree = "[ { g: 1 }, { g: 2, cs: 2 }, { g: 0, cs: 3 }, { p: 1, cs: 4 } ]";
    check(&records, "inline_tree:", tree);
}

#[test]
fn every_target_of_a_call_gets_its_last_probe_and_a_call_that_never_ran_is_added() {
    let call = |index, kind, delta| Probe { index, kind, discriminator: 0, address: Delta(delta) };
    let probes = vec![call(4, 2, 0), call(5, 2, 7), call(6, 1, 0)];
    let expected = "[ { off: 0x7, fid: 1, cnt: 2, pp: 6, ind: true }, \
                    { off: 0x7, fid: 2, cnt: 3, pp: 6, ind: true }, { off: 0x0, fid: 0, cnt: 0, pp: 4 } ]";
    check(&[Node { name: "leaf", probes, ..Node::default() }], "calls:", expected);
}

#[test]
fn the_tree_is_that_of_the_first_probe() {
    let orphan = Node { sentinel: Some("leaf"), ..Node::blocks("main", &[Delta(0), Delta(7)]) };
    let records = [Node::blocks("leaf", &[Delta(7)]), orphan];
    check(&records, "gs:", "[ 0xDB956436E78DD5FA ]");
    check(&records, "probes:", "[ { blk: [ 1, 2 ] } ]");
}

#[test]
fn a_record_under_any_alias_is_found_and_needs_no_descriptor() {
    let output = annotate(&[Node::blocks("leaf_alias", &[Delta(0)])]).succeeds();
    let expected = Descriptor { guid: Guid::of(b"leaf_alias"), checksum: 0 };
    assert_eq!(functions(&output)["leaf"].descriptors, [expected]);
}

#[test]
fn an_uncertain_record_is_dropped_with_a_warning() {
    let twice = [Node::blocks("leaf", &[Delta(0)]), Node::blocks("leaf", &[Delta(0)])];
    let output = annotate(&twice).warns(&["app: dropped 2 probe records"]);
    assert!(functions(&output)["leaf"].descriptors.is_empty());
}

#[test]
fn of_several_checksums_the_commonest_is_written_and_of_equals_the_first() {
    let cases: [(&[u64], u64); 4] =
        [(&[7, 5], 7), (&[7, 5, 5], 5), (&[7, 9, 5, 5, 9], 9), (&[7, 5, 5, 7], 7)];
    for (checksums, checksum) in cases {
        let descriptor = |sum: &u64| [&guid("leaf")[..], &sum.to_le_bytes(), b"\x04leaf"].concat();
        let descriptors: Vec<_> = checksums.iter().flat_map(descriptor).collect();
        let sandbox = harness::Sandbox::with(&[]);
        sandbox
            .write("app", Elf::fixture("app").with_section(".pseudo_probe_desc", &descriptors).0);
        sandbox.write("profile", PROFILE);
        let output = sandbox.run("probe-annotate app profile").succeeds();
        let expected = Descriptor { guid: Guid::of(b"leaf"), checksum };
        assert_eq!(functions(&output)["leaf"].descriptors, [expected], "{checksums:?}");
    }
}
