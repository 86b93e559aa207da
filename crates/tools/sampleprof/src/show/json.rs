//! llvm-profdata's JSON, with its layout.

use std::io;

use profile_core::digits::push_decimal;
use profile_core::text::push_spaces;
use sample_profile::{Function, Instance, Item, Location, NameId, by_frequency};
use tool_cli::Writer;

use crate::labels::Labels;

pub(super) fn write(
    out: &mut Writer<'_>,
    functions: &[&Function],
    labels: &Labels<'_>,
) -> io::Result<()> {
    let Some(&first) = functions.first() else { return out.write_all(b"[]\n") };
    out.write_all(b"[")?;
    labels.write_each(out, functions, |excerpt, out| {
        let function = excerpt.function;
        let (level, is_first) = match excerpt.open.last() {
            None => (1, std::ptr::eq(function, first)),
            // An inlinee opens a call site, its samples, a record and that one's call sites.
            Some(parent) => (4 * excerpt.open.len() - 1, excerpt.start() == parent.index + 1),
        };
        let mut printer = Printer { labels, out, level, is_first };
        excerpt.list(|_, item| match item {
            Item::Enter(instance) => printer.enter(function, instance),
            Item::Leave(instance) => printer.leave(function, instance),
            _ => {}
        });
    })?;
    out.write_all(b"\n]\n")
}

struct Printer<'a> {
    labels: &'a Labels<'a>,
    out: &'a mut Vec<u8>,
    /// How many arrays and objects are open.
    level: usize,
    /// Whether the innermost of them is still empty.
    is_first: bool,
}

impl Printer<'_> {
    fn enter(&mut self, function: &Function, instance: Instance<'_>) {
        let is_inlinee = instance.index > 0;
        // Even inlinees at one location get a call site each.
        if is_inlinee {
            self.open_place(instance.node.location);
            self.open_array("samples");
        }
        self.push_record(instance, (!is_inlinee).then_some(function.head()));
        if function.has_inlinees_at(instance.index) {
            self.open_array("callsites");
        }
    }

    fn leave(&mut self, function: &Function, instance: Instance<'_>) {
        self.close(if function.has_inlinees_at(instance.index) { b"]}" } else { b"}" });
        self.close(if instance.index > 0 { b"]}" } else { b"" });
    }

    /// Leaves the record open for its inlinees.
    fn push_record(&mut self, instance: Instance<'_>, head: Option<u64>) {
        self.open_object();
        self.push_name("name", instance.node.name);
        self.push_number("total", instance.node.total);
        head.into_iter().for_each(|head| self.push_number("head", head));
        if instance.lines.is_empty() {
            return;
        }
        self.open_array("body");
        for (line, calls) in instance.lines_with_calls() {
            self.open_place(line.location);
            self.push_number("samples", line.count);
            if !calls.is_empty() {
                self.open_array("calls");
                by_frequency(calls, |call| {
                    self.open_object();
                    self.push_name("function", call.name);
                    self.push_number("samples", call.count);
                    self.close(b"}");
                });
                self.close(b"]");
            }
            self.close(b"}");
        }
        self.close(b"]");
    }

    fn open_place(&mut self, location: Location) {
        self.open_object();
        self.push_number("line", location.line.into());
        if location.discriminator != 0 {
            self.push_number("discriminator", location.discriminator.into());
        }
    }

    fn push_name(&mut self, key: &str, name: NameId) {
        self.push_key(key);
        self.labels.push(self.out, name);
    }

    #[inline(always)]
    fn push_number(&mut self, key: &str, value: u64) {
        self.push_key(key);
        push_decimal(self.out, value);
    }

    fn open_object(&mut self) {
        self.start_item();
        self.open(b'{');
    }

    fn open_array(&mut self, key: &str) {
        self.push_key(key);
        self.open(b'[');
    }

    fn open(&mut self, bracket: u8) {
        self.out.push(bracket);
        (self.level, self.is_first) = (self.level + 1, true);
    }

    #[inline(always)]
    fn close(&mut self, brackets: &[u8]) {
        for &bracket in brackets {
            self.level -= 1;
            self.start_line();
            self.out.push(bracket);
        }
    }

    #[inline(always)]
    fn push_key(&mut self, key: &str) {
        self.start_item();
        self.out.push(b'"');
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\": ");
    }

    fn start_item(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.out.push(b',');
        }
        self.start_line();
    }

    fn start_line(&mut self) {
        self.out.push(b'\n');
        push_spaces(self.out, 2 * self.level);
    }
}
