//! A function in the order in which text lists it.

use super::{Function, Instance, Line, Step, Target};

/// A part of a function. All but the first and last belong to the innermost open node.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// A node starts.
    Enter(Instance<'a>),
    /// A line, with its call targets by name.
    Line(&'a Line, &'a [Target]),
    /// The vtable counts of one location. They follow its line or, if it has none, its inlinees.
    Vtables(&'a [Target]),
    /// The node's lines are over, and its inlinees follow.
    LinesEnd(Instance<'a>),
    /// The node ends.
    Leave(Instance<'a>),
}

impl Function {
    /// Calls `visit` with each part, and the depth of the node that it is or belongs to.
    #[inline]
    pub fn list<'a>(&'a self, mut visit: impl FnMut(usize, Item<'a>)) {
        // The vtable sites that wait for inlinees, each with its depth. The next one is last.
        let mut waiting: Vec<(usize, &[Target])> = Vec::new();
        self.walk(|step, instance| {
            let Instance { node, .. } = instance;
            let depth = node.depth();
            let is_due = |&mut (level, site): &mut (usize, &[Target])| match step {
                Step::Enter => level + 1 == depth && site[0].location < node.location,
                Step::Leave => level == depth,
            };
            while let Some((level, site)) = waiting.pop_if(is_due) {
                visit(level, Item::Vtables(site));
            }
            if step == Step::Leave {
                return visit(depth, Item::Leave(instance));
            }
            visit(depth, Item::Enter(instance));
            let vtables = instance.vtables();
            for (line, calls) in instance.lines_with_calls() {
                visit(depth, Item::Line(line, calls));
                let from = &vtables[vtables.partition_point(|v| v.location < line.location)..];
                if let site @ [_, ..] =
                    &from[..from.partition_point(|v| v.location == line.location)]
                {
                    visit(depth, Item::Vtables(site));
                }
            }
            visit(depth, Item::LinesEnd(instance));
            for site in vtables.chunk_by(|a, b| a.location == b.location).rev() {
                if instance
                    .lines
                    .binary_search_by_key(&site[0].location, |line| line.location)
                    .is_err()
                {
                    waiting.push((depth, site));
                }
            }
        });
    }
}
