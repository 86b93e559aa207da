//! The inline tree that stands for a function, numbered as the profile has it.

use bolt_profile::yaml::InlineNode;
use probe_decode::{FunctionProbes, Node, NodeId};
use profile_core::Guid;

/// One top-level record of a function.
pub(crate) struct Tree {
    root: NodeId,
    /// The breadth-first number of each node from the root on, which come depth first.
    numbers: Vec<u32>,
}

impl Tree {
    /// A profile has room for one tree. As in llvm-bolt, it is that of the function's first probe.
    pub(crate) fn of(function: FunctionProbes<'_>, size: u64) -> Option<Tree> {
        let first = function.probes_in(0..size).first()?.node();
        let root = std::iter::successors(Some(first), |&id| function.node(id).parent()).last()?;
        let parents = function.nodes()[root.index() + 1..].iter().map_while(Node::parent);

        // Among the nodes of one depth, both orders are the same.
        let (mut depths, mut widths) = (vec![0], vec![1]);
        for parent in parents {
            let depth = depths[parent.index() - root.index()] + 1;
            depths.push(depth);
            match widths.get_mut(depth as usize) {
                Some(width) => *width += 1,
                None => widths.push(1),
            }
        }
        let (mut next_numbers, mut above) = (widths, 0);
        for width in &mut next_numbers {
            (*width, above) = (above, above + *width);
        }
        let numbers = depths.into_iter().map(|depth: u32| {
            let next = &mut next_numbers[depth as usize];
            std::mem::replace(next, *next + 1)
        });
        Some(Tree { root, numbers: numbers.collect() })
    }

    /// `None` for a node of another tree.
    #[inline]
    pub(crate) fn number(&self, node: NodeId) -> Option<u32> {
        self.numbers.get(node.index().wrapping_sub(self.root.index())).copied()
    }

    /// Its nodes, depth first.
    pub(crate) fn nodes<'a>(&self, function: FunctionProbes<'a>) -> &'a [Node] {
        &function.nodes()[self.root.index()..][..self.numbers.len()]
    }

    /// The profile's form of it. `place_of` gives a function's place in the descriptor table.
    pub(crate) fn to_inline_tree(
        &self,
        function: FunctionProbes<'_>,
        place_of: impl Fn(Guid) -> u32,
    ) -> Vec<InlineNode> {
        let mut tree = vec![InlineNode::default(); self.numbers.len()];
        for (node, &number) in self.nodes(function).iter().zip(&self.numbers) {
            tree[number as usize] = InlineNode {
                descriptor: place_of(node.guid()),
                parent: node.parent().and_then(|parent| self.number(parent)).unwrap_or(0),
                call_site: node.call_site(),
            };
        }
        tree
    }
}
