use harness::Sandbox;

use super::{assert_same, merge, parse, profile};

/// A profile of the one function `f`, whose one block has the further keys `block`.
fn with_block(block: &str) -> String {
    let keys = "name: f, fid: 1, hash: 0x1, exec: 0, nblocks: 3";
    profile(&[&format!("{keys}, blocks: [ {{ bid: 0, insns: 4, {block} }} ]")], "")
}

#[track_caller]
fn check(inputs: &[String], expected: &str) {
    assert_same(&merge("", inputs).succeeds(), expected);
}

#[test]
fn the_layout_is_that_of_llvm_bolt() {
    let script = r#"cp "$ROOT"/docs/examples/run1.yaml a; merge-fdata a | cmp - a
        cp "$ROOT"/tests/fixtures/probes/app.probes.yaml b; merge-fdata b -o c; merge-fdata c | cmp - c"#;
    Sandbox::with(&[]).run(script).succeeds();
}

#[test]
fn every_count_is_added_up_and_weighted() {
    let counts = |n: u64| {
        let [a, b, c, d, e, f, g, h] = [1, 2, 3, 4, 5, 6, 7, 8].map(|count| count * n);
        let lists = format!(
            "calls: [ {{ off: 0x4, fid: 1, cnt: {e}, mis: {f} }} ], succ: [ {{ bid: 0, cnt: {g}, mis: {h} }} ]"
        );
        let block = format!("{{ bid: 0, insns: 4, exec: {c}, events: {d}, {lists} }}");
        let keys = format!("exec: {a}, extern: {b}, nblocks: 1, blocks: [ {block} ]");
        profile(&[&format!("name: f, fid: 1, hash: 0x1, {keys}")], "")
    };
    assert_same(&merge("--weighted-input=10,a", &[counts(1), counts(2)]).succeeds(), &counts(13));
}

#[test]
fn each_target_of_an_indirect_call_is_added_up() {
    let calls = |[a, b, c]: [u32; 3]| {
        with_block(&format!(
            "calls: [ {{ off: 0x4, fid: 7, cnt: {a} }}, {{ off: 0x4, fid: 8, cnt: {b} }},
                {{ off: 0x4, fid: 8, disc: 1, cnt: {c} }} ]"
        ))
    };
    check(&[calls([5, 7, 9]), calls([5, 7, 9])], &calls([10, 14, 18]));
}

#[test]
fn successors_with_one_target_become_one() {
    let twice = with_block("succ: [ { bid: 2, cnt: 4 }, { bid: 1, cnt: 0 }, { bid: 2, cnt: 6 } ]");
    check(
        &[twice.clone(), twice],
        &with_block("succ: [ { bid: 1, cnt: 0 }, { bid: 2, cnt: 20 } ]"),
    );
}

#[test]
fn counts_saturate() {
    let most = with_block("exec: 18446744073709551615");
    assert_same(&merge("", &[&most, &most]).warns(&["held at"]), &most);
}

fn with_probes(name: &str, tree: &str, rest: &str) -> String {
    let (id, block) = (name.len(), "{ bid: 0, insns: 1, probes: [ { blk: [ 2 ], ids: [ 1 ] } ] }");
    let keys = format!("fid: {id}, hash: 0x1, exec: 0, nblocks: 1, blocks: [ {block} ]");
    profile(&[&format!("name: {name}, {keys}, inline_tree: [ {tree} ]")], rest)
}

const TABLE: &str = "pseudo_probe_desc: { gs: [ 0xA, 0xB ], gh: [ 0, 1 ], hs: [ 0x1A, 0x1B ] }";

#[test]
fn inline_trees_are_indexed_anew() {
    let other = "pseudo_probe_desc: { gs: [ 0xB, 0xC, 0xD ], gh: [ 1, 0, 0 ], hs: [ 0x1C, 0x1B ] }";
    let inputs = [
        with_probes("f", "{}, { g: 1, cs: 3 }", TABLE),
        with_probes("gg", "{ g: 1 }, { g: 0, cs: 5 }", other),
    ];
    let merged = parse(&merge("", &inputs).succeeds());
    let table = merged.descriptors.unwrap();
    let nodes = merged.functions.iter().flat_map(|function| &function.inline_tree).map(|node| {
        let descriptor = table[node.descriptor as usize];
        (descriptor.guid.0, descriptor.checksum, node.call_site)
    });
    assert_eq!(
        nodes.collect::<Vec<_>>(),
        [(0xA, 0x1A, 0), (0xB, 0x1B, 3), (0xC, 0x1C, 0), (0xB, 0x1B, 5)]
    );
    assert_eq!(table.len(), 4, "an unused descriptor stays");
}

const WITHOUT_PROBES: &str =
    "name: f, fid: 1, hash: 0x1, exec: 0, nblocks: 1, blocks: [ { bid: 0, insns: 1 } ]";

#[test]
fn a_profile_without_probes_takes_those_of_another() {
    let (without, with) = (profile(&[WITHOUT_PROBES], ""), with_probes("f", "{}, { g: 1 }", TABLE));
    let expected = merge("", &[&with]).succeeds();
    assert!(expected.contains("probes:"));
    check(&[without.clone(), with.clone()], &expected);
    check(&[with, without], &expected);
}

#[test]
fn probes_that_cannot_stay_are_reported() {
    let run = merge("", &[with_probes("f", "{}, { g: 1 }", "")]);
    assert_same(&run.warns(&["no pseudo_probe_desc", ": a"]), &profile(&[WITHOUT_PROBES], ""));

    let [small, large] =
        ["{}, { g: 1 }", "{}, { g: 1 }, { cs: 2 }"].map(|tree| with_probes("f", tree, TABLE));
    let run = merge("", &[&small, &large]);
    assert_eq!(run.warns(&["one inline tree", ": f"]), merge("", &[&large]).succeeds());
}

#[test]
fn a_functions_own_tree_beats_a_larger_stray_one() {
    let table = TABLE.replace("0xA", &profile_core::Guid::of(b"f").to_string());
    for name in ["f", "f/a.c/1", "f.llvm.7"] {
        let [own, stray] =
            ["{}, { g: 1 }", "{ g: 1 }, {}, {}"].map(|tree| with_probes(name, tree, &table));
        let expected = merge("", &[&own]).succeeds();
        for inputs in [[&own, &stray], [&stray, &own]] {
            assert_eq!(merge("", &inputs).warns(&["one inline tree"]), expected);
        }
    }
}

#[test]
fn the_probe_keys_of_llvm_19_to_21_survive() {
    let llvm19 = with_block(
        "pseudo_probes: [ { guid: 0xA, id: 1, type: 0 }, { guid: 0xA, id: 2, type: 2 } ]",
    )
    .replace("nblocks", "guid: 0xA, pseudo_probe_desc_hash: 0x1A, nblocks");
    let llvm20 =
        with_block("probes: [ { blx: 5, blk: [ 70 ], call: [ 2 ], icall: [ 4 ], id: 1 } ]");
    for (text, keys) in
        [(llvm19, ["desc_hash: 0x1A", "type: 2"]), (llvm20, ["blx: 5", "icall: [ 4 ]"])]
    {
        let merged = merge("", &[&text, &text]).succeeds();
        assert_same(&merged, &text);
        assert!(keys.iter().all(|key| merged.contains(key)), "{merged}");
    }
}

#[test]
fn calls_follow_functions_that_are_numbered_anew() {
    let pair = |(caller, callee, count): (u32, u32, u32)| {
        let block = format!(
            "{{ bid: 0, insns: 1, calls: [ {{ off: 0x0, fid: {callee}, cnt: {count} }} ] }}"
        );
        let f =
            format!("name: f, fid: {caller}, hash: 0x1, exec: 0, nblocks: 1, blocks: [ {block} ]");
        profile(&[&f, &format!("name: g, fid: {callee}, hash: 0x2, exec: {count}, nblocks: 0")], "")
    };
    let run = merge("", &[(4, 5, 1), (5, 9, 2)].map(pair));
    assert_same(&run.warns(&["numbered anew"]), &pair((1, 2, 3)));
}

#[test]
fn new_function_ids_do_not_depend_on_the_grouping() {
    let [a, b, c] = [("g", 8), ("g", 9), ("f", 5)].map(|(name, id)| {
        let functions = [(name, id), ("h", id + 10)]
            .map(|(name, id)| format!("name: {name}, fid: {id}, hash: 0x1, exec: 1, nblocks: 0"));
        profile(&[&functions[0], &functions[1]], "")
    });
    let renumbered = |inputs: &[&String]| merge("", inputs).warns(&["numbered anew"]);
    assert_eq!(renumbered(&[&renumbered(&[&a, &b]), &c]), renumbered(&[&a, &b, &c]));
}

#[test]
fn different_code_is_a_conflict() {
    let version = |hash: u32, count: u32| {
        let f = format!("name: f, fid: 1, hash: {hash}, exec: {count}, nblocks: 0");
        profile(&[&f, "name: g, fid: 2, hash: 0x1, exec: 0, nblocks: 0"], "")
    };
    let inputs = [version(1, 4), version(2, 5), version(1, 4)];
    merge("", &inputs).fails(1, &["b: function f", "0x2", "0x1 in a", "--on-conflict"]);
    assert_same(&merge("--on-conflict=heaviest", &inputs).warns(&[": f"]), &version(1, 8));
    let left = parse(&merge("--on-conflict=drop", &inputs).warns(&[": f"])).functions;
    assert_eq!(left.iter().map(|function| &function.name).collect::<Vec<_>>(), [b"g"]);
}

#[test]
fn headers_must_agree_on_what_the_counts_mean() {
    let usual = with_block("");
    for (from, to) in [
        ("lbr", "sample"),
        ("dfs-order: false", "dfs-order: true"),
        ("app", "app, hash-func: xxh3"),
    ] {
        merge("", &[&usual, &usual.replace(from, to)]).fails(1, &["b: this has", "but a has"]);
    }
    merge("", &[usual.replace("version: 1", "version: 2")]).fails(1, &["a:2: ", "version 2"]);
}

#[test]
fn the_header_does_not_depend_on_the_order() {
    let header = |name| with_block("").replace("app", &format!("{name}, profile-origin: {name}"));
    for inputs in [["x", "y", "x"], ["y", "y", "x"]] {
        let merged = parse(&merge("", &inputs.map(header)).warns(&["binary-name", "'x'", "'y'"]));
        assert_eq!((merged.header.binary_name, merged.header.origin), ("x".into(), "x; y".into()));
    }
}

#[test]
fn oddities_are_reported_once() {
    let unknown = with_block("colour: [ { red: 1 } ]");
    assert_same(&merge("", &[&unknown, &unknown]).warns(&["'colour' (a:4)"]), &with_block(""));
    let open = with_block("").replace("...\n", "");
    assert_same(&merge("", &[&open, &open]).warns(&["a, b", "may be cut"]), &with_block(""));
}

#[test]
fn quiet_spares_only_standard_output() {
    let sandbox = Sandbox::with(&[("a", &with_block("succ: [ { bid: 1, cnt: 7 } ]"))]);
    let run = sandbox.run("merge-fdata -q --print=branches a");
    assert_eq!(
        (&*run.stdout, &*run.stderr),
        ("", "Functions sorted by total branch count:\nf : 7\n")
    );
    assert_same(&sandbox.run("merge-fdata -q a -o b; cat b").succeeds(), &sandbox.read("a"));
}
