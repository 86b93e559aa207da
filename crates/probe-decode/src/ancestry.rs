//! Each node's parent, found while records are read.

use crate::record::RawNode;
use crate::{Damage, MAX_INLINE_DEPTH, Node, NodeId};

/// The nodes that are still owed children, as a stack.
///
/// Whether a node has children, and whether it is the last one of its parent, is a coin toss, so
/// the stack moves without branching on either.
pub(crate) struct Ancestry<'a> {
    stack: &'a mut [Open],
    top: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Open {
    id: NodeId,
    children_owed: u32,
    depth_of_children: u32,
}

impl<'a> Ancestry<'a> {
    /// For whole records that have up to `node_count` nodes in all. `space` can be used again.
    pub(crate) fn new(space: &'a mut Vec<Open>, node_count: usize) -> Self {
        let above_roots =
            Open { id: Node::NO_PARENT, children_owed: u32::MAX, depth_of_children: 0 };
        let len = node_count.min(MAX_INLINE_DEPTH) + 2;
        space.resize(len.max(space.len()), above_roots);
        space[0] = above_roots;
        Ancestry { stack: space, top: 0 }
    }

    /// Takes the next node, which gets the number `id`.
    #[inline(always)]
    pub(crate) fn enter(&mut self, id: NodeId, node: RawNode) -> Result<Node, Damage> {
        self.stack[self.top].children_owed -= 1;
        let parent = self.stack[self.top];
        if parent.depth_of_children as usize > MAX_INLINE_DEPTH {
            return Err(Damage::TooDeep);
        }
        self.top -= usize::from(parent.children_owed == 0);
        let depth_of_children = parent.depth_of_children + 1;
        self.stack[self.top + 1] = Open { id, children_owed: node.children, depth_of_children };
        self.top += usize::from(node.children > 0);
        Ok(Node::new(node.guid, Some(parent.id), node.call_site))
    }
}
