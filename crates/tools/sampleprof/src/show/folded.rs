//! Folded stacks, as flame graph tools read them: `main;parse;next 120`.

use std::io;

use profile_core::digits::push_decimal;
use sample_profile::{Attributes, Function, Step, write_each};
use tool_cli::Writer;

use crate::labels::Labels;

/// A stack's count is its total less those of its inlinees, so that widths in the graph are totals.
pub(super) fn write(
    out: &mut Writer<'_>,
    functions: &[&Function],
    labels: &Labels<'_>,
) -> io::Result<()> {
    struct Open {
        stack_len: usize,
        own_samples: u64,
        /// Its samples are in a top-level record too, and are shown there.
        is_duplicate: bool,
    }
    write_each(out, functions, |function, out| {
        let (mut stack, mut open) = (Vec::new(), Vec::<Open>::new());
        for frame in function.callers() {
            labels.push(&mut stack, frame.name);
            stack.push(b';');
        }
        function.walk(|step, instance| {
            let node = instance.node;
            if step == Step::Enter {
                let is_duplicate = open.last_mut().is_some_and(|parent| {
                    parent.own_samples = parent.own_samples.saturating_sub(node.total);
                    parent.is_duplicate
                        || node.attributes.contains(Attributes::DUPLICATED_INTO_BASE)
                });
                open.push(Open { stack_len: stack.len(), own_samples: node.total, is_duplicate });
                labels.push(&mut stack, node.name);
                stack.push(b';');
            } else if let Some(Open { stack_len, own_samples, is_duplicate }) = open.pop() {
                if own_samples > 0 && !is_duplicate {
                    out.extend_from_slice(&stack[..stack.len() - 1]);
                    out.push(b' ');
                    push_decimal(out, own_samples);
                    out.push(b'\n');
                }
                stack.truncate(stack_len);
            }
        });
    })
}
