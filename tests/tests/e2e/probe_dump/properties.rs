//! What holds for any selection, any records and any damage.

use elf_image::Image;
use harness::seeded;
use probe_decode::{DescriptorSections, Probes};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};

use super::encode::{Address, Elf, Node, Probe, app_with, section};
use super::{SYMBOL, fixtures};

const FUNCTIONS: &[&str] = &["leaf", "unused", "main", "left", "middle", "right", "shapes"];

/// A tree whose probes have their offsets, from 0 to 9, as `Absolute`.
fn tree() -> impl Strategy<Value = Node> {
    let number = || prop_oneof![0..4_u32, any::<u32>()];
    let probe = (number(), 0..3_u8, number(), (0..10_u64).prop_map(Address::Absolute)).prop_map(
        |(index, kind, discriminator, address)| Probe { index, kind, discriminator, address },
    );
    let leaf = (select(FUNCTIONS), vec(probe, 0..4))
        .prop_map(|(name, probes)| Node { name, probes, ..Node::default() })
        .boxed();
    leaf.clone().prop_recursive(4, 20, 3, move |inner| {
        (leaf.clone(), vec((number(), inner), 0..3))
            .prop_map(|(node, children)| Node { children, ..node })
    })
}

/// Turns the offsets in a tree into deltas, and says what must be printed for each probe.
struct Model {
    symbol: &'static str,
    start: u64,
    last: u64,
    lines: Vec<(u64, String)>,
}

impl Model {
    fn add(&mut self, node: &mut Node, path: &str) {
        for probe in &mut node.probes {
            let Address::Absolute(offset) = probe.address else { unreachable!() };
            probe.address = Address::Delta(offset as i64 - self.last as i64);
            self.last = offset;
            let (address, symbol, name) = (self.start + offset, self.symbol, node.name);
            let Probe { index, discriminator, kind, .. } = *probe;
            let kind = ["block", "indirect-call", "direct-call"][usize::from(kind)];
            let line = format!(
                "{address:#x}\t{kind}\t{index}\t{discriminator}\t{symbol}\t{name}\t{path}\n"
            );
            self.lines.push((address, line));
        }
        let separator = if path.is_empty() { "" } else { " @ " };
        for (call_site, child) in &mut node.children {
            self.add(child, &format!("{path}{separator}{}:{call_site}", node.name));
        }
    }
}

/// Puts a tree into each of [`FUNCTIONS`], and gives the section and the expected output.
fn place(mut trees: Vec<Node>) -> (Vec<u8>, String) {
    let app = Elf::fixture("app");
    let mut lines = Vec::new();
    for (tree, &symbol) in trees.iter_mut().zip(FUNCTIONS) {
        tree.sentinel = (tree.name != symbol).then_some(symbol);
        let mut model = Model { symbol, start: app.symbol(symbol).0, last: 0, lines };
        model.add(tree, "");
        lines = model.lines;
    }
    lines.sort_by_key(|&(address, _)| address);
    (section(&trees), lines.into_iter().map(|(_, line)| line).collect())
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_records_come_out_in_address_order(trees in vec(tree(), 0..=FUNCTIONS.len())) {
        let (section, expected) = place(trees);
        prop_assert_eq!(app_with(&section).run("probe-dump app").succeeds(), expected);
    }

    #[test]
    fn a_selection_is_those_lines_of_the_full_output(
        binary in select(&["app", "bolted", "clang14"]),
        names in subsequence(FUNCTIONS, 0..4),
        ranges in vec((any::<Index>(), 1..200_u64), 1..4),
    ) {
        let sandbox = fixtures();
        let full = sandbox.run(&format!("probe-dump {binary}")).succeeds();
        let lines: Vec<_> = full.split_inclusive('\n').collect();
        let address = |line: &str| u64::from_str_radix(&line[2..line.find('\t').unwrap()], 16).unwrap();
        let range = |(line, len): &(Index, u64)| address(line.get::<&str>(&lines))..address(line.get::<&str>(&lines)) + len;
        let ranges: Vec<_> = ranges.iter().map(range).collect();
        let mut script = format!("probe-dump {binary}");
        script.extend(names.iter().map(|name| format!(" --function={name}")));
        script.extend(ranges.iter().map(|range| format!(" --address={:#x}-{:x}", range.start, range.end)));
        let is_selected = |line: &&str| {
            let symbol = line.split('\t').nth(SYMBOL).unwrap().trim_end_matches(".cold.0");
            names.contains(&symbol) || ranges.iter().any(|range| range.contains(&address(line)))
        };
        let expected: String = lines.iter().copied().filter(is_selected).collect();
        prop_assert_eq!(sandbox.run(&script).succeeds(), expected);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_damage_causes_a_panic_or_a_probe_outside_its_function(
        binary in select(&["folded", "clang14", "main14.o", "mips", "zstd"]),
        changes in vec((any::<Index>(), any::<u8>()), 1..6),
    ) {
        let Elf(mut file) = Elf::fixture(binary);
        for (place, byte) in changes {
            *place.get_mut(&mut file) = byte;
        }
        let Ok(image) = Image::parse(&file) else { return Ok(()) };
        let Ok(symbols) = image.symbols() else { return Ok(()) };
        let Ok(probes) = Probes::decode(&image, &symbols, |_| true) else { return Ok(()) };
        let _ = DescriptorSections::read(&image).map(|sections| sections.used_by(&probes).is_ok());
        for function in probes.functions() {
            let size = symbols.function(function.id).size;
            prop_assert!(function.probes().iter().all(|probe| u64::from(probe.offset()) <= size));
            prop_assert!(function.probes().is_sorted_by_key(probe_decode::Probe::offset));
        }
    }
}

#[test]
fn a_large_section_is_read_the_same_by_any_number_of_threads() {
    let app = Elf::fixture("app");
    let dead = section(&[Node::blocks("dead", &[Address::Delta(1); 40])]).repeat(12_000);
    let sandbox = app_with(&[&dead[..], &app.section(".pseudo_probe"), &dead].concat());
    let expected = fixtures().run("probe-dump app").succeeds();
    for threads in [1, 3] {
        let run = sandbox.run(&format!("probe-dump -j{threads} app"));
        assert_eq!(run.warns(&["dropped 24000 probe records"]), expected);
    }
}
