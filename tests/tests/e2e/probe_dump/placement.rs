//! Which function a record is put on, and when it is dropped instead.

use super::count;
use super::encode::Address::{Absolute, Delta};
use super::encode::{Elf, Node, app_with, section};

/// Checks each probe's symbol and offset, and how many records were dropped.
#[track_caller]
fn check(records: &[Node], expected: &[(&str, u64)], dropped: usize) {
    let (sandbox, app) = (app_with(&section(records)), Elf::fixture("app"));
    let output = sandbox.run("probe-dump app 2>/dev/null").succeeds();
    let mut found: Vec<_> = (output.lines())
        .map(|line| {
            let fields: Vec<_> = line.split('\t').collect();
            let address = u64::from_str_radix(&fields[0][2..], 16).unwrap();
            (fields[super::SYMBOL], address - app.symbol(fields[super::SYMBOL]).0)
        })
        .collect();
    found.sort_unstable();
    assert_eq!(found, expected);
    assert_eq!(
        count(&sandbox.run("probe-dump --summary app").succeeds(), "records-dropped"),
        dropped
    );
}

fn address(name: &str) -> u64 {
    Elf::fixture("app").symbol(name).0
}

#[test]
fn any_alias_finds_the_function() {
    check(&[Node::blocks("leaf_alias", &[Delta(1)])], &[("leaf", 1)], 0);
}

#[test]
fn a_sentinel_names_the_symbol() {
    let orphan = Node { sentinel: Some("main"), ..Node::blocks("leaf", &[Delta(9), Delta(-2)]) };
    check(&[orphan], &[("main", 7), ("main", 9)], 0);
}

#[test]
fn a_record_without_a_symbol_does_not_follow_the_one_before() {
    let lost = Node { sentinel: Some("gone"), ..Node::blocks("main", &[Delta(1)]) };
    let records = [Node::blocks("main", &[Delta(2)]), Node::blocks("dead", &[Delta(1)]), lost];
    check(&records, &[("main", 2)], 2);
}

#[test]
fn a_record_must_fit_its_function() {
    let size = Elf::fixture("app").symbol("leaf").1;
    check(&[Node::blocks("leaf", &[Delta(size as i64)])], &[("leaf", size)], 0);
    check(&[Node::blocks("leaf", &[Delta(0), Delta(size as i64 + 1)])], &[], 1);
    check(&[Node::blocks("leaf", &[Delta(-1), Delta(2)])], &[], 1);
    check(&[Node::blocks("leaf", &[Delta(i64::MAX), Delta(i64::MAX), Delta(2)])], &[], 1);
}

#[test]
fn two_records_for_one_symbol_are_both_uncertain() {
    check(&[Node::blocks("main", &[Delta(1)]), Node::blocks("main", &[Delta(2)])], &[], 2);
}

#[test]
fn an_absolute_address_chains_the_records_after_it() {
    let across = (address("left") - address("main")) as i64;
    let records = [
        Node::blocks("main", &[Absolute(address("main") + 4)]),
        Node::blocks("left", &[Delta(across - 4), Delta(1 - across)]),
        Node::blocks("dead", &[Absolute(0), Delta(3)]),
    ];
    check(&records, &[("left", 0), ("main", 1), ("main", 4)], 1);
}

#[test]
fn a_chain_ends_where_objects_of_a_newer_compiler_begin() {
    let old = Node::blocks("main", &[Absolute(address("main"))]);
    let new = ["left", "middle", "right"].map(|name| Node::blocks(name, &[Delta(5)]));
    check(
        &[&[old], &new[..]].concat(),
        &[("left", 5), ("main", 0), ("middle", 5), ("right", 5)],
        0,
    );
}
