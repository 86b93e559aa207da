//! All that the inputs say of one function name.
//!
//! Functions with different hashes are different code, and each is a [`Version`]. Within a version,
//! llvm-bolt may have split the blocks in several ways, and each is a [`Layout`]. Almost every
//! function has one of each.

use bolt_profile::yaml::{BlockOrder, Descriptor, Function};
use profile_core::count::Adder;
use profile_core::{Guid, InputId};

use super::align::{self, Doubts};
use super::layout::Layout;
use super::tables;

#[derive(Default)]
pub(super) struct Versions(Vec<Version>);

struct Version {
    hash: u64,
    tree: Vec<Node>,
    /// Whether the probes of another tree had to go.
    lost_probes: bool,
    layouts: Vec<Layout>,
}

/// A node of an inline tree, in terms that hold across files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub(super) descriptor: Descriptor,
    pub(super) parent: u32,
    pub(super) call_site: u32,
}

/// One reading of a function, which cannot be added to any other.
pub(super) struct Candidate {
    pub(super) first_input: InputId,
    pub(super) function: Function,
    pub(super) tree: Vec<Node>,
    pub(super) lost_probes: bool,
    pub(super) doubts: Doubts,
}

impl Versions {
    /// Adds a normalized function, whose probes point into `tree`.
    pub(super) fn add(
        &mut self,
        input: InputId,
        mut function: Function,
        tree: &[Node],
        order: BlockOrder,
        adder: &mut Adder,
    ) {
        let place =
            self.0.iter().position(|version| version.hash == function.hash).unwrap_or_else(|| {
                self.0.reserve_exact(1);
                self.0.push(Version {
                    hash: function.hash,
                    tree: Vec::new(),
                    lost_probes: false,
                    layouts: Vec::new(),
                });
                self.0.len() - 1
            });
        let version = &mut self.0[place];

        // Probes name nodes by number, so only those of one tree can stay.
        let name = std::mem::take(&mut function.name);
        if tree != version.tree {
            if version.tree.is_empty() || merit(tree, &name) > merit(&version.tree, &name) {
                version.tree = tree.to_vec();
                for layout in &mut version.layouts {
                    version.lost_probes |= tables::strip_probes(&mut layout.function);
                }
            } else {
                version.lost_probes |= tables::strip_probes(&mut function);
            }
        }

        let new = Layout::new(input, function);
        match version.layouts.iter_mut().find(|layout| layout.fits(&new, order)) {
            Some(layout) => layout.add(new, adder),
            None => {
                version.layouts.reserve_exact(1);
                version.layouts.push(new);
            }
        }
    }

    /// Lines up the layouts of each version. Several candidates are a conflict.
    pub(super) fn into_candidates(self, order: BlockOrder, adder: &mut Adder) -> Vec<Candidate> {
        let mut candidates = Vec::with_capacity(1);
        for Version { tree, lost_probes, layouts, .. } in self.0 {
            let mut push = |first_input, function, tree, doubts| {
                candidates.push(Candidate { first_input, function, tree, lost_probes, doubts });
            };
            if let [first, _, ..] = &layouts[..]
                && layouts.iter().all(|layout| align::has_offsets(&layout.function, order))
            {
                let first_input = layouts
                    .iter()
                    .fold(first.first_input, |first, layout| first.min(layout.first_input));
                let (function, doubts) = align::add_up(layouts, order, adder);
                push(first_input, function, tree, doubts);
            } else {
                let trees = std::iter::repeat_n(tree, layouts.len());
                for (layout, tree) in layouts.into_iter().zip(trees) {
                    push(layout.first_input, layout.into_function(adder), tree, Doubts::default());
                }
            }
        }
        candidates
    }
}

/// Orders the trees that were found for the function `name`. llvm-bolt takes the tree of the first
/// probe at the function's addresses, which may be a stray from code that the linker dropped. Only
/// the function's own tree is of use, however large the stray one is.
fn merit<'a>(tree: &'a [Node], name: &[u8]) -> impl Ord + use<'a> {
    // BOLT and the compiler append to a name, as in `f/1`, `f(*2)` and `f.llvm.7`.
    let mut ends =
        (0..=name.len()).filter(|&end| name.get(end).is_none_or(|byte| b"/(.".contains(byte)));
    let is_own = |root: &Node| ends.any(|end| Guid::of(&name[..end]) == root.descriptor.guid);
    (tree.first().is_some_and(is_own), tree.len(), tree)
}
