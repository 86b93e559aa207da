//! Records whose probes lie in several functions.
//!
//! llvm-bolt moves cold blocks to `f.cold.0` and leaves their probes in `f`'s record, and clang 14
//! keeps one record for all the copies of a function in a section.

use elf_image::FunctionId;
use rustc_hash::FxHashMap;

use crate::ancestry::Ancestry;
use crate::build::Trees;
use crate::layout::Layout;
use crate::record::{Anchor, RawNode, RawProbe, Visitor};
use crate::scan::Record;
use crate::{Damage, Error, Node, NodeId, Probe};

/// The part of `record` in each function, or `None` if some probe is in no function.
pub(crate) fn split(
    record: &Record<'_>,
    start: u64,
    layout: &Layout<'_>,
) -> Result<Option<Vec<(FunctionId, Trees)>>, Error> {
    let mut open = Vec::new();
    let mut reader = Reader {
        record,
        layout,
        position: start,
        ancestry: Ancestry::new(&mut open, record.summary.nodes),
        nodes: Vec::with_capacity(record.summary.nodes),
        probes: Vec::with_capacity(record.summary.probes),
    };
    record.walk(&mut reader)?;
    let Reader { nodes, mut probes, .. } = reader;
    probes.sort_by_key(|found| found.function);
    let parts = probes.chunk_by(|a, b| a.function == b.function).map(|probes| {
        let function = probes[0].function?;
        Some((function, prune(&nodes, probes, layout.start_of(function))))
    });
    Ok(parts.collect())
}

struct Found {
    function: Option<FunctionId>,
    position: u64,
    node: NodeId,
    probe: RawProbe,
}

struct Reader<'a> {
    record: &'a Record<'a>,
    layout: &'a Layout<'a>,
    position: u64,
    ancestry: Ancestry<'a>,
    nodes: Vec<Node>,
    probes: Vec<Found>,
}

impl Visitor for Reader<'_> {
    fn node(&mut self, node: RawNode) -> Result<(), Damage> {
        self.nodes.push(self.ancestry.enter(NodeId(self.nodes.len() as u32), node)?);
        Ok(())
    }

    fn anchor(&mut self, anchor: Anchor) {
        self.position = self.layout.resolve(self.record.section.id, anchor);
    }

    fn probe(&mut self, probe: RawProbe) {
        let position = self.position.wrapping_add_signed(probe.delta);
        let function = self.layout.function_at(position);
        let node = NodeId(self.nodes.len() as u32 - 1);
        self.probes.push(Found { function, position, node, probe });
        self.position = position;
    }
}

/// `probes`, which are in section order, with just the nodes on their inline paths.
fn prune(nodes: &[Node], probes: &[Found], function_start: u64) -> Trees {
    let mut trees = Trees::default();
    let mut new_ids: FxHashMap<NodeId, NodeId> = FxHashMap::default();
    let mut missing = Vec::new();
    for &Found { position, node, probe, .. } in probes {
        let path = std::iter::successors(Some(node), |id| nodes[id.index()].parent());
        missing.extend(path.take_while(|id| !new_ids.contains_key(id)));
        while let Some(id) = missing.pop() {
            let node = &nodes[id.index()];
            let parent = node.parent().map(|parent| new_ids[&parent]);
            new_ids.insert(id, NodeId(trees.nodes.len() as u32));
            trees.nodes.push(Node::new(node.guid(), parent, node.call_site()));
        }
        trees.probes.push(Probe::new((position - function_start) as u32, probe, new_ids[&node]));
    }
    trees
}
