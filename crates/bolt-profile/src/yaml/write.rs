//! Writes a profile in llvm-bolt's layout, which never wraps a line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use bstr::ByteSlice;
use profile_core::digits::{push_decimal, push_upper_hex};

use super::model::*;

/// About how many table rows are formatted at a time.
const PIECE_ROWS: usize = 6 << 10;

impl Profile {
    /// Writes the profile, formatting it on all cores.
    pub fn write(&self, out: &mut (impl Write + Send + ?Sized)) -> io::Result<()> {
        enum Piece<'a> {
            Start,
            Functions(Vec<&'a Function>),
            End,
        }
        let rows = |f: &&Function| {
            let head = 4 + f.name.len() / 64;
            head + 2 * f.blocks.len() + f.calls.len() + f.probes.len() + f.inline_tree.len()
        };
        let functions =
            profile_core::batches(self.functions.iter(), PIECE_ROWS, rows).map(Piece::Functions);
        let pieces = [Piece::Start].into_iter().chain(functions).chain([Piece::End]);
        profile_core::write_in_order(out, pieces, |piece, text| {
            let mut text = Text(text);
            match piece {
                Piece::Start => {
                    text.raw("---\n").header(&self.header);
                    text.raw(if self.functions.is_empty() {
                        "\nfunctions:       []"
                    } else {
                        "\nfunctions:"
                    });
                }
                Piece::Functions(functions) => {
                    functions.iter().for_each(|function| text.function(function));
                }
                Piece::End => {
                    self.descriptors.iter().for_each(|descriptors| text.descriptors(descriptors));
                    text.raw("\n...\n");
                }
            }
        })
    }
}

/// Each key starts a new line, so a line is ended by what follows it.
struct Text<'a>(&'a mut Vec<u8>);

impl Text<'_> {
    fn header(&mut self, header: &Header) {
        self.raw("header:\n  profile-version: 1");
        self.raw("\n  binary-name:     ").string(&header.binary_name);
        self.raw("\n  binary-build-id: ").string(&header.build_id);
        let Flags { lbr, sample, memevent } = header.flags;
        let flags = [(lbr, "lbr"), (sample, "sample"), (memevent, "memevent")];
        let flags = flags.iter().filter(|(is_set, _)| *is_set);
        self.raw("\n  profile-flags:   ").list(flags, |text, (_, name)| text.raw(name));
        self.raw("\n  profile-origin:  ").string(&header.origin);
        self.raw("\n  profile-events:  ").string(&header.events);
        self.raw("\n  dfs-order:       ");
        self.raw(if header.block_order == BlockOrder::DepthFirst { "true" } else { "false" });
        if header.hash_function == HashFunction::Xxh3 {
            self.raw("\n  hash-func:       xxh3");
        }
    }

    fn function(&mut self, function: &Function) {
        self.raw("\n  - name:            ").string(&function.name);
        self.raw("\n    fid:             ").decimal(function.id.0);
        self.raw("\n    hash:            ").hex(function.hash);
        self.raw("\n    exec:            ").decimal(function.executions);
        self.nonzero("\n    extern:          ", function.external_entries);
        self.raw("\n    nblocks:         ").decimal(function.block_count);
        if !function.blocks.is_empty() {
            self.raw("\n    blocks:");
            self.blocks(function);
        }
        if !function.inline_tree.is_empty() {
            let mut before = InlineNode::default();
            self.raw("\n    inline_tree:     ").list(&function.inline_tree, |text, node| {
                text.inline_node(node, &std::mem::replace(&mut before, *node))
            });
        }
        self.nonzero_hex("\n    guid:            ", function.llvm19.guid.0);
        self.nonzero_hex("\n    pseudo_probe_desc_hash: ", function.llvm19.checksum);
    }

    fn blocks(&mut self, function: &Function) {
        let (mut calls, mut successors) = (&function.calls[..], &function.successors[..]);
        let (mut probes, mut llvm19_probes) = (&function.probes[..], &function.llvm19.probes[..]);
        for block in &function.blocks {
            self.raw("\n      - bid:             ").decimal(block.id.0);
            self.raw("\n        insns:           ").decimal(block.instructions);
            self.nonzero_hex("\n        hash:            ", block.hash);
            self.nonzero("\n        exec:            ", block.executions);
            self.nonzero("\n        events:          ", block.events);
            self.rows("\n        calls:           ", block.id, &mut calls, Self::call);
            self.rows("\n        succ:            ", block.id, &mut successors, Self::successor);
            self.rows("\n        probes:          ", block.id, &mut probes, Self::probe_group);
            self.rows(
                "\n        pseudo_probes:   ",
                block.id,
                &mut llvm19_probes,
                Self::llvm19_probe,
            );
        }
        debug_assert!(
            calls.is_empty()
                && successors.is_empty()
                && probes.is_empty()
                && llvm19_probes.is_empty()
        );
    }

    /// Writes the rows of `block`, and takes them off the front of `table`.
    #[inline(always)]
    fn rows<R: InBlock>(
        &mut self,
        key: &str,
        block: BlockId,
        table: &mut &[R],
        write: impl for<'t> Fn(&'t mut Self, &R) -> &'t mut Self,
    ) {
        let rows;
        (rows, *table) =
            table.split_at(table.iter().take_while(|row| row.block() == block).count());
        if !rows.is_empty() {
            self.raw(key).list(rows, write);
        }
    }

    fn call(&mut self, call: &Call) -> &mut Self {
        self.raw("{ off: ").hex(call.offset.into()).raw(", fid: ").decimal(call.callee.0);
        self.nonzero(", disc: ", call.entry)
            .raw(", cnt: ")
            .decimal(call.count)
            .nonzero(", mis: ", call.mispredicts);
        self.nonzero(", pp: ", call.probe.index).nonzero(", ppn: ", call.probe.node);
        self.raw(if call.probe.is_indirect { ", ind: true }" } else { " }" })
    }

    fn successor(&mut self, successor: &Successor) -> &mut Self {
        self.raw("{ bid: ").decimal(successor.target.0).raw(", cnt: ").decimal(successor.count);
        self.nonzero(", mis: ", successor.mispredicts).raw(" }")
    }

    fn probe_group(&mut self, group: &ProbeGroup) -> &mut Self {
        let absent = Llvm20Probes::default();
        let llvm20 = group.llvm20.as_deref().unwrap_or(&absent);
        self.optional_keys(|text| {
            text.nonzero("blx: ", llvm20.mask).comma_if(llvm20.mask != 0);
            text.numbers("blk: ", &group.indices, 1);
            text.numbers("call: ", &llvm20.calls, 0);
            text.numbers("icall: ", &llvm20.indirect_calls, 0);
            text.nonzero("id: ", llvm20.node).comma_if(llvm20.node != 0);
            text.numbers("ids: ", &group.nodes, 0);
        })
    }

    fn llvm19_probe(&mut self, probe: &Llvm19Probe) -> &mut Self {
        self.raw("{ guid: ").hex(probe.guid.0).raw(", id: ").decimal(probe.index);
        self.raw(", type: ").decimal(probe.kind).raw(" }")
    }

    fn inline_node(&mut self, node: &InlineNode, before: &InlineNode) -> &mut Self {
        self.optional_keys(|text| {
            if node.descriptor != before.descriptor {
                text.raw("g: ").decimal(node.descriptor).raw(", ");
            }
            text.nonzero("p: ", node.parent.wrapping_sub(before.parent))
                .comma_if(node.parent != before.parent);
            text.nonzero("cs: ", node.call_site).comma_if(node.call_site != 0);
        })
    }

    /// The commonest checksums come first in `hs`, which keeps `gh` short.
    fn descriptors(&mut self, descriptors: &[Descriptor]) {
        let mut uses = BTreeMap::<u64, u32>::new();
        descriptors
            .iter()
            .for_each(|descriptor| *uses.entry(descriptor.checksum).or_default() += 1);
        let mut checksums: Vec<_> = uses.into_iter().collect();
        checksums.sort_unstable_by_key(|&(checksum, uses)| Reverse((uses, checksum)));
        let places: BTreeMap<u64, u32> =
            checksums.iter().map(|&(checksum, _)| checksum).zip(0..).collect();

        self.raw("\npseudo_probe_desc:");
        self.raw("\n  gs:              ")
            .list(descriptors, |text, descriptor| text.hex(descriptor.guid.0));
        self.raw("\n  gh:              ")
            .list(descriptors, |text, descriptor| text.decimal(places[&descriptor.checksum]));
        self.raw("\n  hs:              ").list(checksums, |text, (checksum, _)| text.hex(checksum));
    }

    /// A flow map whose keys `write` puts down, each followed by a comma.
    #[inline(always)]
    fn optional_keys(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        write(self.raw("{ "));
        self.drop_last_comma().raw(" }")
    }

    /// A key of [`Text::optional_keys`], unless its list is empty or just `default`.
    #[inline(always)]
    fn numbers<T: Copy + Into<u64>>(&mut self, key: &str, numbers: &[T], default: u64) {
        if numbers.len() > 1 || numbers.first().is_some_and(|&only| only.into() != default) {
            self.raw(key).list(numbers, |text, &number| text.decimal(number)).raw(", ");
        }
    }

    #[inline(always)]
    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.raw("[ ");
        for item in items {
            write(self, item).raw(", ");
        }
        self.drop_last_comma().raw(" ]")
    }

    #[inline(always)]
    fn comma_if(&mut self, condition: bool) {
        if condition {
            self.raw(", ");
        }
    }

    #[inline(always)]
    fn drop_last_comma(&mut self) -> &mut Self {
        if self.0.ends_with(b", ") {
            self.0.truncate(self.0.len() - 2);
        }
        self
    }

    #[inline(always)]
    fn nonzero(&mut self, key: &str, value: impl Into<u64>) -> &mut Self {
        match value.into() {
            0 => self,
            value => self.raw(key).decimal(value),
        }
    }

    #[inline(always)]
    fn nonzero_hex(&mut self, key: &str, value: u64) {
        if value != 0 {
            self.raw(key).hex(value);
        }
    }

    #[inline(always)]
    fn decimal(&mut self, value: impl Into<u64>) -> &mut Self {
        push_decimal(self.0, value.into());
        self
    }

    #[inline(always)]
    fn hex(&mut self, value: u64) -> &mut Self {
        push_upper_hex(self.raw("0x").0, value);
        self
    }

    #[inline(always)]
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Quotes where LLVM would, and where a YAML 1.1 library would not see a string.
    fn string(&mut self, string: &[u8]) {
        // Without an early exit this loop is vectorized.
        let is_plain = string.iter().fold(true, |all, &byte| {
            let is_mark = b"_-^., \t".iter().fold(false, |any, &mark| any | (mark == byte));
            all & (byte.is_ascii_alphanumeric() | is_mark)
        });
        if is_plain && !is_special(string) {
            self.0.extend_from_slice(string);
        } else if string.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
            self.raw("'").0.extend(string.replace("'", "''"));
            self.raw("'");
        } else {
            self.raw("\"");
            for chunk in <[u8]>::utf8_chunks(string) {
                chunk.valid().chars().for_each(|character| self.escaped(character));
                // YAML has no escape for such bytes, and LLVM reads them as they are.
                self.0.extend_from_slice(chunk.invalid());
            }
            self.raw("\"");
        }
    }

    fn escaped(&mut self, character: char) {
        match character {
            '"' | '\\' => self.raw(&format!("\\{character}")),
            '\u{2028}' | '\u{2029}' | '\u{feff}' => {
                self.raw(&format!("\\u{:04X}", u32::from(character)))
            }
            _ if character.is_control() => self.raw(&format!("\\x{:02X}", u32::from(character))),
            _ => self.raw(character.encode_utf8(&mut [0; 4])),
        };
    }
}

/// Whether text of harmless bytes would, unquoted, still be something other than that string.
fn is_special(text: &[u8]) -> bool {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", ".inf", ".nan"];
    let is_word = |word: &&str| word.as_bytes().eq_ignore_ascii_case(text);
    let is_number = || match &text.replace("_", "")[..] {
        [b'0', b'x' | b'o' | b'b', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        text => text.to_str().is_ok_and(|text| text.parse::<f64>().is_ok()),
    };
    match text {
        [] | [b' ' | b'\t' | b'-' | b',', ..] | [.., b' ' | b'\t'] => true,
        _ if WORDS.iter().any(is_word) => true,
        [b'0'..=b'9' | b'.', ..] => is_number(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_special;

    #[test]
    fn what_only_yaml_1_1_misreads_is_quoted_too() {
        assert!(["1_000", "0b1_1", "On", "no"].iter().all(|name| is_special(name.as_bytes())));
        assert!(!["_1", "1_a", "once"].iter().any(|name| is_special(name.as_bytes())));
    }
}
