//! llvm-profdata's listing of functions.

use std::io;

use profile_core::digits::push_decimal;
use profile_core::text::push_spaces;
use sample_profile::{Function, Instance, Item, Location, Target, by_frequency};
use tool_cli::Writer;

use crate::labels::Labels;

pub(super) fn write(
    out: &mut Writer<'_>,
    functions: &[&Function],
    labels: &Labels<'_>,
) -> io::Result<()> {
    labels.write_each(out, functions, |excerpt, out| {
        let mut printer = Printer { function: excerpt.function, labels, out };
        excerpt.list(|depth, item| printer.push_item(depth, item));
    })
}

struct Printer<'a> {
    function: &'a Function,
    labels: &'a Labels<'a>,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    #[inline(always)]
    fn push_item(&mut self, depth: usize, item: Item<'_>) {
        let indent = 4 * depth;
        match item {
            Item::Enter(instance) => {
                self.push_heading(instance);
                match instance.lines {
                    [] => self.push_at(indent, "No samples collected in the function's body\n"),
                    _ => self.push_at(indent, "Samples collected in the function's body {\n"),
                }
            }
            Item::Line(line, calls) => {
                self.start_line(indent + 2, line.location);
                push_decimal(self.out, line.count);
                if !calls.is_empty() {
                    self.push(", calls:");
                    by_frequency(calls, |call| self.push_target(call));
                }
                self.push("\n");
            }
            Item::Vtables(site) => {
                self.start_line(indent + 2, site[0].location);
                self.push("vtables:");
                site.iter().for_each(|vtable| self.push_target(vtable));
                self.push(" \n");
            }
            Item::LinesEnd(instance) => {
                if !instance.lines.is_empty() {
                    self.push_at(indent, "}\n");
                }
                if self.function.has_inlinees_at(instance.index) {
                    self.push_at(indent, "Samples collected in inlined callsites {\n");
                }
            }
            Item::Leave(instance) => match self.function.has_inlinees_at(instance.index) {
                true => self.push_at(indent, "}\n"),
                false => self.push_at(indent, "No inlined callsites in this function\n"),
            },
        }
    }

    fn push_heading(&mut self, Instance { node, lines, .. }: Instance<'_>) {
        let mut head = 0;
        if node.depth() == 0 {
            head = self.function.head();
            self.push("Function: ");
            self.labels.push_key(self.out, self.function);
        } else {
            self.start_line(4 * node.depth() - 2, node.location);
            self.push("inlined callee: ");
            self.labels.push(self.out, node.name);
        }
        self.push(": ");
        if node.checksum != 0 {
            self.push("CFG checksum ");
            push_decimal(self.out, node.checksum);
            self.push("\n");
        }
        push_decimal(self.out, node.total);
        self.push(", ");
        push_decimal(self.out, head);
        self.push(", ");
        push_decimal(self.out, lines.len() as u64);
        self.push(" sampled lines\n");
    }

    #[inline]
    fn push_target(&mut self, target: &Target) {
        self.push(" ");
        self.labels.push(self.out, target.name);
        self.push(":");
        push_decimal(self.out, target.count);
    }

    #[inline(always)]
    fn start_line(&mut self, indent: usize, location: Location) {
        self.push_at(indent, "");
        location.push_to(self.out);
        self.push(": ");
    }

    #[inline(always)]
    fn push_at(&mut self, indent: usize, text: &str) {
        push_spaces(self.out, indent);
        self.push(text);
    }

    #[inline(always)]
    fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }
}
