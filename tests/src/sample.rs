//! Random sample profiles, as text that is in no particular order.

use std::fmt::Write;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;

/// What a profile holds besides lines, calls and totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// Inlinees.
    Lines,
    /// Inlinees, and discriminators that use all 32 bits.
    FlowSensitive,
    /// Inlinees, and vtable counts at lines that have none.
    Vtables,
    /// Inlinees and checksums.
    Probes,
    /// Inlinees, checksums and attributes.
    PreInlined,
    /// Contexts and attributes.
    Contexts,
    /// Contexts, checksums and attributes.
    ProbeContexts,
}

impl Flavor {
    /// Every flavor.
    pub const ALL: [Flavor; 7] = [
        Flavor::Lines,
        Flavor::FlowSensitive,
        Flavor::Vtables,
        Flavor::Probes,
        Flavor::PreInlined,
        Flavor::Contexts,
        Flavor::ProbeContexts,
    ];

    /// Whether records are keyed by their callers too.
    pub fn has_contexts(self) -> bool {
        matches!(self, Flavor::Contexts | Flavor::ProbeContexts)
    }

    /// Whether records have checksums.
    pub fn has_probes(self) -> bool {
        matches!(self, Flavor::Probes | Flavor::PreInlined | Flavor::ProbeContexts)
    }

    /// A profile of up to `functions` records. A function's checksum and attributes follow from its
    /// name, so any two profiles agree on them.
    pub fn profile(self, functions: usize) -> impl Strategy<Value = String> {
        let callers = vec((name(), self.location()), 0..if self.has_contexts() { 4 } else { 1 });
        vec((callers, name(), count(), self.record()), 1..=functions).prop_map(move |records| {
            let mut text = String::new();
            for (callers, name, head, record) in records {
                let frames: String = callers.iter().map(|(f, at)| format!("{f}:{at} @ ")).collect();
                let key =
                    if self.has_contexts() { format!("[{frames}{name}]") } else { name.into() };
                writeln!(text, "{key}:{}:{head}", record.total).unwrap();
                self.print(&mut text, name, &record, 1);
            }
            text
        })
    }

    fn location(self) -> impl Strategy<Value = String> + Clone + use<> {
        let line = prop_oneof![6 => 1..4_u32, 2 => 8..12_u32, 1 => Just(65535)];
        let discriminators: &[u32] = match self {
            Flavor::FlowSensitive => &[0, 2, 0x102, 0x4102, 0x10_0002, 0x400_0000, u32::MAX],
            _ => &[0, 0, 0, 2, 10, 65535],
        };
        (line, select(discriminators)).prop_map(|place| match place {
            (line, 0) => line.to_string(),
            (line, discriminator) => format!("{line}.{discriminator}"),
        })
    }

    fn record(self) -> impl Strategy<Value = Record> {
        let targets = |names: &'static [&'static str], most| {
            btree_map(select(names), count(), 0..=most).prop_map(|targets| {
                targets.iter().map(|(name, count)| format!(" {name}:{count}")).collect::<String>()
            })
        };
        let vtables = targets(VTABLES, if self == Flavor::Vtables { 2 } else { 0 });
        let line = (self.location(), count(), targets(NAMES, 3), vtables).prop_map(
            |(at, count, calls, vtables)| match vtables.is_empty() {
                true => vec![format!("{at}: {count}{calls}")],
                // No inlinee has this discriminator: LLVM would print the vtables twice.
                false => {
                    let at = format!("{}.1", at.split('.').next().unwrap());
                    vec![format!("{at}: {count}{calls}"), format!("{at}: vtables{vtables}")]
                }
            },
        );
        let leaf = (count(), vec(line, 0..5))
            .prop_map(|(total, lines)| Record { total, lines: lines.concat(), inlinees: vec![] })
            .boxed();
        let depth = if self.has_contexts() { 0 } else { 4 };
        leaf.clone().prop_recursive(depth, 12, 3, move |inner| {
            (leaf.clone(), vec((self.location(), name(), inner), 0..4))
                .prop_map(|(record, inlinees)| Record { inlinees, ..record })
        })
    }

    fn print(self, text: &mut String, name: &str, record: &Record, depth: usize) {
        let indent = " ".repeat(depth);
        for (at, name, inlinee) in &record.inlinees {
            writeln!(text, "{indent}{at}: {name}:{}", inlinee.total).unwrap();
            self.print(text, name, inlinee, depth + 1);
        }
        record.lines.iter().for_each(|line| writeln!(text, "{indent}{line}").unwrap());
        if self.has_probes() {
            writeln!(text, "{indent}!CFGChecksum: {}", 1_u64 << (3 * name.len())).unwrap();
        }
        if self == Flavor::PreInlined || self.has_contexts() {
            writeln!(text, "{indent}!Attributes: {}", 2 + name.len() % 2).unwrap();
        }
    }
}

const NAMES: &[&str] =
    &["main", "f", "g", "leaf", "Zeta", "_ZN2ns4walkEv", "_ZN2ns4walkEi", "parse.part.0", "vt"];
const VTABLES: &[&str] = &["_ZTV1A", "_ZTV1B", "_ZTVN2ns1CE"];

#[derive(Clone, Debug)]
struct Record {
    total: u64,
    lines: Vec<String>,
    inlinees: Vec<(String, &'static str, Record)>,
}

fn name() -> impl Strategy<Value = &'static str> {
    select(NAMES)
}

/// Small counts tie, and large ones take several bytes.
fn count() -> impl Strategy<Value = u64> + Clone {
    prop_oneof![3 => 0..4_u64, 3 => 0..300_u64, 2 => 0..100_000_u64, 1 => 0..5_000_000_u64]
}
