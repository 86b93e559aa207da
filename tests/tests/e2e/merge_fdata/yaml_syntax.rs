//! Our scanner beside a real YAML parser.

use bolt_profile::yaml::read;
use harness::seeded;
use proptest::prelude::*;
use saphyr::{LoadableYamlNode, Yaml, YamlEmitter};

use super::yaml_properties::{Disagreement, run, written};
use super::{merge, parse};

/// What the real parser finds in `text`, with the keys of each map sorted.
fn tree(text: &str) -> Yaml<'_> {
    fn sorted(node: Yaml<'_>) -> Yaml<'_> {
        match node {
            Yaml::Sequence(items) => Yaml::Sequence(items.into_iter().map(sorted).collect()),
            Yaml::Mapping(map) => {
                let mut pairs: Vec<_> = map.into_iter().map(|(k, v)| (k, sorted(v))).collect();
                pairs.sort();
                Yaml::Mapping(pairs.into_iter().collect())
            }
            scalar => scalar,
        }
    }
    sorted(Yaml::load_from_str(text).unwrap().remove(0))
}

const PLAIN: &str = "---
header:
  profile-version: 1
  binary-name:     my app
  binary-build-id: ''
  profile-flags:   [ lbr ]
  profile-origin:  branch profile reader
  profile-events:  ''
  dfs-order:       false
functions:
  - name:            'it''s/1'
    fid:             1
    hash:            0x1F
    exec:            2
    nblocks:         2
    blocks:
      - bid:             0
        insns:           3
        calls:           [ { off: 0x4, fid: 1, cnt: 5 } ]
        succ:            [ { bid: 1, cnt: 6 }, { bid: 0, cnt: 7 } ]
...
";

/// As Python's `yaml.safe_dump` writes it.
const DUMPED: &str = "functions:
- blocks:
  - bid: 0
    calls:
    - cnt: 5
      fid: 1
      'off': 4
    insns: 3
    succ:
    - bid: 1
      cnt: 6
    - bid: 0
      cnt: 7
  exec: 2
  fid: 1
  hash: 31
  name: it's/1
  nblocks: 2
header:
  binary-build-id: ''
  binary-name: my app
  dfs-order: false
  profile-events: ''
  profile-flags:
  - lbr
  profile-origin: branch profile
    reader
  profile-version: 1
";

const JSON: &str = r#"{"header": {"profile-version": 1, "binary-name": "my\u0020app",
  "binary-build-id": "", "profile-flags": ["lbr"], "profile-origin": "branch profile reader",
  "profile-events": "", "dfs-order": false}, "functions": [{"name":"it's\/1","fid":1,"hash":31,
  "exec":2,"nblocks":2,"blocks":[{"bid":0,"insns":3,"calls":[{"off":4,"fid":1,"cnt":5}],
  "succ":[{"bid":1,"cnt":6},{"bid":0,"cnt":7}]}]}]}"#;

#[test]
fn every_style_gives_the_same_profile() {
    let styles = [
        PLAIN.into(),
        DUMPED.into(),
        JSON.into(),
        PLAIN.replace('\n', " \r\n\r\n"),
        PLAIN.replace('\n', " # note: [\n# - name: x\n"),
        PLAIN.replace(", ", ", \n             ").replace(" ]", ", ]"),
        PLAIN.replace("\n  ", "\n      ").replace("---", "%YAML 1.2\n---"),
        PLAIN.replace("- name", "-\n    name").replace("my app", "\n    \"my\n    app\""),
        PLAIN.replace("exec:  ", "exec:\t ").replace("fid:  ", "\"fid\" :  "),
    ];
    for style in styles {
        assert_eq!(tree(&style), tree(PLAIN), "{style}");
        assert_eq!(written(&parse(&style)), PLAIN, "{style}");
    }
}

#[test]
fn the_key_off_may_have_become_a_boolean() {
    assert_eq!(written(&parse(&DUMPED.replace("'off'", "false"))), PLAIN);
}

/// ruamel.yaml writes every map of one key so.
#[test]
fn a_map_of_one_key_in_a_flow_list_needs_no_braces() {
    let with = |probes, tree| {
        PLAIN.replace("...", &format!("        probes: {probes}\n    inline_tree: {tree}\n..."))
    };
    let braces = with("[ { blk: [ 3, 4 ] }, {}, { ids: [ 1 ] } ]", "[ { g: 1 }, { cs: 5 } ]");
    let bare = with("[blk: [3, 4], {}, ids: [1]]", "[g: 1,\n      'cs': 5]");
    assert_eq!(tree(&bare), tree(&braces));
    assert_eq!(parse(&bare), parse(&braces));
}

/// PyYAML writes these when it is told to quote everything.
#[test]
fn quoted_numbers_and_booleans_may_have_tags() {
    let text = DUMPED
        .replace("'off': 4", r#"!!bool "false": !!int "4""#)
        .replace("order: false", "order: ! 'false'")
        .replace("hash: 31", "'hash': ! '31'");
    assert_eq!(written(&parse(&text)), PLAIN);
}

#[test]
fn a_script_may_put_its_own_keys_first() {
    let text = format!("author: me\n{DUMPED}...\n");
    assert_eq!(merge("", &[text]).warns(&["'author' (a:1)"]), merge("", &[PLAIN]).succeeds());
}

#[test]
fn what_is_not_supported_is_refused_with_its_line() {
    for (from, to, words) in [
        ("0x1F", "&h 0x1F", ["a:13: ", "anchors"]),
        ("0x1F", "*h", ["a:13: ", "aliases"]),
        ("0x1F", "!!int 31", ["a:13: ", "tags"]),
        ("0x1F", "031", ["a:13: ", "found '031'"]),
        ("0x1F", "-1", ["a:13: ", "a 64-bit number"]),
        ("cnt: 6", "cnt: 6.5", ["a:20: ", "found '6.5"]),
        ("my app", "|\n    my app", ["a:4: ", "block scalars"]),
        ("    exec", "\texec", ["a:14: ", "tabs"]),
        ("    exec", "     exec", ["a:14: ", "in line"]),
        ("exec:  ", "fid:  ", ["a:14: ", "'fid' appears twice"]),
        (", cnt: 5", "", ["a:19: ", "no 'cnt'"]),
        ("bid:             0", "bid: 2", ["a:11: ", "not below nblocks"]),
        ("...\n", "...\n---\n", ["a:22: ", "second YAML document"]),
    ] {
        merge("", &[PLAIN.replace(from, to)]).fails(1, &words);
    }
}

#[test]
fn no_cut_passes_in_silence() {
    for len in 0..PLAIN.len() - 1 {
        let cut = &PLAIN[..len];
        let Ok(document) = read("a", cut.as_bytes()) else { continue };
        assert!(document.remarks.may_be_cut, "{cut}");
        assert_eq!(cut.matches(['{', '[']).count(), cut.matches(['}', ']']).count(), "{cut}");
    }
    merge("", &[PLAIN.split_once("cnt: 7").unwrap().0]).fails(1, &["a:20: ", "cut short"]);
}

#[test]
fn large_files_are_cut_between_functions_in_any_style() {
    let mut profile = parse(PLAIN);
    profile.functions = vec![profile.functions[0].clone(); 4000];
    let plain = written(&profile);
    let (functions, header) =
        DUMPED.strip_prefix("functions:\n").unwrap().split_once("header:").unwrap();
    let dumped = format!("functions:\n{}header:{header}", functions.repeat(4000));
    for text in [&plain, &dumped, &plain.replace('\n', "\r\n")] {
        assert!(parse(text) == profile);
    }
    merge("-j3", &[plain.replace("...", "  - name: [")]).fails(1, &["a:40011: "]);
}

proptest! {
    #![proptest_config(seeded(100))]

    /// We write, the library reads and writes in its own style, and we read.
    #[test]
    fn a_yaml_library_changes_nothing(
        mut profile in run(Disagreement::None),
        name in r#"[a-c0-9 :#,'"\\/\[\]{}&*!é\t-]{0,8}|true|null|~|0x1F|1e3"#,
        is_compact in any::<bool>(),
    ) {
        profile.header.binary_name = name.clone().into();
        let ours = written(&profile);
        let tree = tree(&ours);
        prop_assert_eq!(tree["header"]["binary-name"].as_str(), Some(&*name));
        let mut theirs = String::new();
        let mut emitter = YamlEmitter::new(&mut theirs);
        emitter.compact(is_compact);
        emitter.dump(&tree).unwrap();
        prop_assert_eq!(parse(&theirs), profile, "{}", theirs);
    }
}
