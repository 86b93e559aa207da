//! Functions in the order in which text lists them.
//!
//! The text of one function can be far larger than the function: every line is indented by its
//! depth, and every use of a name spells it out. So a large function is listed in excerpts, each of
//! which can be printed without the others.

use std::io::{self, Write};
use std::ops::Range;

use profile_core::names::NameId;
use profile_core::{batches, prefetch, write_in_order};

use super::{Function, Instance, Line, Location, Target};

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

/// A run of a function's nodes: its items from the start of one node to the start of another.
#[derive(Clone, Debug)]
pub struct Excerpt<'a> {
    /// The function.
    pub function: &'a Function,
    /// The nodes that earlier excerpts entered and did not leave, from the root on.
    pub open: Vec<Instance<'a>>,
    nodes: Range<usize>,
}

/// Has `push` append the text of each excerpt of `functions`, on all cores, and writes it in order.
/// `spelling` gives the bytes that `push` will copy for a name.
pub fn write_each<'a>(
    out: &mut (impl Write + Send + ?Sized),
    functions: &[&Function],
    spelling: impl Fn(NameId) -> &'a [u8] + Sync,
    push: impl Fn(Excerpt<'_>, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let piece_lines = lines_in_piece(functions, &spelling);
    // Records and names are used in another order than they lie in memory. Asking for many at a
    // time saves waiting for each.
    let fetched = functions.chunks(32).flat_map(|chunk| {
        chunk.iter().for_each(|&function| prefetch(std::slice::from_ref(function)));
        chunk
    });
    let pieces =
        batches(fetched.flat_map(|it| it.excerpts(piece_lines)), piece_lines, |&(_, lines)| lines);
    write_in_order(out, pieces, |piece, out| {
        for (Excerpt { function, nodes, .. }, _) in &piece {
            prefetch(function.lines_of(nodes.clone()));
            for Instance { node, targets, .. } in
                nodes.clone().map(|index| function.instance(index))
            {
                prefetch(spelling(node.name));
                targets.iter().for_each(|target| prefetch(spelling(target.name)));
            }
        }
        piece.into_iter().for_each(|(excerpt, _)| push(excerpt, out));
    })
}

/// How many lines make a piece that stays in a core's cache, judging by a few names.
fn lines_in_piece<'a>(functions: &[&Function], spelling: impl Fn(NameId) -> &'a [u8]) -> usize {
    const PIECE_LEN: usize = 256 << 10;
    const USUAL_LINE_LEN: usize = 128;
    let few = functions.iter().step_by(1 + functions.len() / 16);
    let name_len =
        few.clone().map(|it| spelling(it.name()).len()).sum::<usize>() / few.len().max(1);
    PIECE_LEN.div_ceil(USUAL_LINE_LEN + name_len)
}

impl Function {
    pub(crate) fn whole(&self) -> Excerpt<'_> {
        Excerpt { function: self, open: Vec::new(), nodes: 0..self.nodes.len() }
    }

    /// Each excerpt, with about how many lines of usual length it comes to.
    fn excerpts(&self, piece_lines: usize) -> impl Iterator<Item = (Excerpt<'_>, usize)> {
        const SMALL: usize = 64;
        const LEVELS_IN_LINE: usize = 16;
        let (mut path, mut next) = (Vec::new(), 0);
        std::iter::from_fn(move || {
            let start = next;
            if start == self.nodes.len() {
                return None;
            }
            // One thread cuts for all, so it does not look into the many small functions.
            if self.size() <= SMALL {
                next = self.nodes.len();
                return Some((self.whole(), self.size()));
            }
            path.truncate(self.nodes[start].depth());
            let open = path.iter().map(|&index| self.instance(index)).collect();
            let mut lines = self.callers.len();
            while next < self.nodes.len() && (next == start || lines < piece_lines) {
                let Instance { node, lines: own, targets, .. } = self.instance(next);
                lines += (1 + own.len()) * (1 + node.depth() / LEVELS_IN_LINE) + targets.len();
                path.truncate(node.depth());
                path.push(next);
                next += 1;
            }
            Some((Excerpt { function: self, open, nodes: start..next }, lines))
        })
    }
}

impl<'a> Excerpt<'a> {
    /// The place of its first node in [`Function::nodes`].
    pub fn start(&self) -> usize {
        self.nodes.start
    }

    /// Calls `visit` with each item, and the depth of the node that it is or belongs to.
    #[inline]
    pub fn list(self, mut visit: impl FnMut(usize, Item<'a>)) {
        let Excerpt { function, mut open, nodes } = self;
        for mut instance in nodes.map(|index| function.instance(index)) {
            let (mut depth, vtables) = (instance.node.depth(), instance.vtables());
            visit(depth, Item::Enter(instance));
            for (line, calls) in instance.lines_with_calls() {
                visit(depth, Item::Line(line, calls));
                if let Some(site) = sites_from(vtables, line.location).next()
                    && site[0].location == line.location
                {
                    visit(depth, Item::Vtables(site));
                }
            }
            visit(depth, Item::LinesEnd(instance));

            // Leave the nodes that the next one is not under. `from` is where each has got to.
            let (next, mut from) = (function.nodes.get(instance.index + 1), Location::default());
            loop {
                let inlinee = next.filter(|next| next.depth() > depth);
                let is_due =
                    |site: &&[Target]| inlinee.is_none_or(|it| site[0].location < it.location);
                for site in sites_from(instance.vtables(), from).take_while(is_due) {
                    if instance
                        .lines
                        .binary_search_by_key(&site[0].location, |it| it.location)
                        .is_err()
                    {
                        visit(depth, Item::Vtables(site));
                    }
                }
                if inlinee.is_some() {
                    break open.push(instance);
                }
                visit(depth, Item::Leave(instance));
                let Some(parent) = open.pop() else { break };
                (from, instance, depth) = (instance.node.location, parent, depth - 1);
            }
        }
    }
}

/// The counts of each location of `vtables`, from `start` on.
#[inline]
fn sites_from(vtables: &[Target], start: Location) -> impl Iterator<Item = &[Target]> {
    let mut rest = &vtables[vtables.partition_point(|vtable| vtable.location < start)..];
    std::iter::from_fn(move || {
        let location = rest.first()?.location;
        rest.split_off(..rest.partition_point(|vtable| vtable.location == location))
    })
}
