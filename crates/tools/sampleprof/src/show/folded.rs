//! Folded stacks, as flame graph tools read them: `main;parse;next 120`.

use std::io;

use profile_core::digits::push_decimal;
use sample_profile::{Attributes, Function, Instance, Item};
use tool_cli::Writer;

use crate::labels::Labels;

/// A stack's count is its total less those of its inlinees, so that widths in the graph are totals.
pub(super) fn write(
    out: &mut Writer<'_>,
    functions: &[&Function],
    labels: &Labels<'_>,
) -> io::Result<()> {
    labels.write_each(out, functions, |excerpt, out| {
        let (function, mut stack) = (excerpt.function, Stack::default());
        for frame in function.callers() {
            labels.push(&mut stack.text, frame.name);
            stack.text.push(b';');
        }
        excerpt.open.iter().for_each(|&instance| stack.push(instance, labels));
        excerpt.list(|_, item| match item {
            Item::Enter(instance) => stack.push(instance, labels),
            Item::Leave(instance) => stack.pop(function.own_samples(instance.index), out),
            _ => {}
        });
    })
}

#[derive(Default)]
struct Stack {
    /// Each frame ends in a semicolon.
    text: Vec<u8>,
    open: Vec<Open>,
}

struct Open {
    start: usize,
    /// Its samples are in a top-level record too, and are shown there.
    is_duplicate: bool,
}

impl Stack {
    fn push(&mut self, Instance { node, .. }: Instance<'_>, labels: &Labels<'_>) {
        let is_marked = node.attributes.contains(Attributes::DUPLICATED_INTO_BASE);
        let is_duplicate = self.open.last().is_some_and(|parent| parent.is_duplicate || is_marked);
        self.open.push(Open { start: self.text.len(), is_duplicate });
        labels.push(&mut self.text, node.name);
        self.text.push(b';');
    }

    /// Prints the stack, and removes its last frame.
    fn pop(&mut self, samples: u64, out: &mut Vec<u8>) {
        let Open { start, is_duplicate } = self.open.pop().expect("a node is left once");
        if samples > 0 && !is_duplicate {
            out.extend_from_slice(&self.text[..self.text.len() - 1]);
            out.push(b' ');
            push_decimal(out, samples);
            out.push(b'\n');
        }
        self.text.truncate(start);
    }
}
