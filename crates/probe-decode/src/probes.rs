//! Decoded probes: flat arrays, a stretch of each for every function.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use elf_image::{FunctionId, Image, Symbols};
use profile_core::Guid;

use crate::record::RawProbe;
use crate::zeroed::Zeroed;
use crate::{Error, Hosts, ProbeSections};

/// The probes of some or all functions of a file.
#[derive(Debug)]
pub struct Probes {
    pub(crate) functions: Vec<Extent>,
    pub(crate) nodes: Zeroed<Node>,
    pub(crate) probes: Zeroed<Probe>,
    pub(crate) records: RecordCounts,
}

/// One function's share of the arrays.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub(crate) id: FunctionId,
    pub(crate) address: u64,
    pub(crate) nodes: Range<usize>,
    pub(crate) probes: Range<usize>,
}

/// What became of the top-level records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordCounts {
    /// They belong to a wanted function.
    pub decoded: u64,
    /// They belong to other functions.
    pub skipped: u64,
    /// They have no symbol, or no certain one, or do not fit it.
    pub dropped: u64,
}

impl Probes {
    /// Decodes the probes of the functions that are `wanted`, on all cores.
    pub fn decode(
        image: &Image<'_>,
        symbols: &Symbols<'_>,
        wanted: impl Fn(FunctionId) -> bool + Sync,
    ) -> Result<Probes, Error> {
        let sections = ProbeSections::read(image)?;
        let (scan, hosts) = rayon::join(|| sections.scan(), || Hosts::new(image, symbols));
        scan?.decode(symbols, &hosts, wanted)
    }

    /// The functions that have decoded records, in address order.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionProbes<'_>> + Clone {
        self.functions.iter().map(|extent| self.view(extent))
    }

    /// The probes of one function, if it was wanted and has a record.
    pub fn function(&self, id: FunctionId) -> Option<FunctionProbes<'_>> {
        let found = self.functions.binary_search_by_key(&id, |extent| extent.id).ok()?;
        Some(self.view(&self.functions[found]))
    }

    /// The probes at `address` of a linked file, and their function.
    pub fn at(&self, address: u64) -> Option<(FunctionProbes<'_>, &[Probe])> {
        let after = self.functions.partition_point(|extent| extent.address <= address);
        let function = self.view(self.functions[..after].last()?);
        let offset = address - function.address;
        let probes = function.probes_in(offset..offset.saturating_add(1));
        (!probes.is_empty()).then_some((function, probes))
    }

    /// The nodes of all [`Probes::functions`], one function after another.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// What became of the top-level records.
    pub fn records(&self) -> RecordCounts {
        self.records
    }

    fn view(&self, extent: &Extent) -> FunctionProbes<'_> {
        FunctionProbes {
            id: extent.id,
            address: extent.address,
            nodes: &self.nodes[extent.nodes.clone()],
            probes: &self.probes[extent.probes.clone()],
        }
    }
}

/// The probes in the code of one function, and the inline trees that they come from.
#[derive(Clone, Copy, Debug)]
pub struct FunctionProbes<'a> {
    /// The function.
    pub id: FunctionId,
    /// Its address.
    pub address: u64,
    nodes: &'a [Node],
    probes: &'a [Probe],
}

impl<'a> FunctionProbes<'a> {
    /// The probes, by address and then in section order.
    pub fn probes(&self) -> &'a [Probe] {
        self.probes
    }

    /// The probes at `offsets` from the function's address.
    #[inline]
    pub fn probes_in(&self, offsets: Range<u64>) -> &'a [Probe] {
        let is_before = |offset| move |probe: &Probe| u64::from(probe.offset) < offset;
        let from = &self.probes[self.probes.partition_point(is_before(offsets.start))..];
        &from[..from.partition_point(is_before(offsets.end))]
    }

    /// The address of one of its probes.
    pub fn address_of(&self, probe: &Probe) -> u64 {
        self.address.wrapping_add(u64::from(probe.offset))
    }

    /// The nodes, indexed by [`NodeId`]: one tree after another, each depth first, in section order.
    ///
    /// There are several trees when inlined code has lost its call site: such an orphan is a root.
    pub fn nodes(&self) -> &'a [Node] {
        self.nodes
    }

    /// One node.
    pub fn node(&self, id: NodeId) -> &'a Node {
        &self.nodes[id.index()]
    }

    /// The calls through which `node` was inlined, innermost first: each caller, and the index of
    /// its call probe.
    pub fn inline_path(&self, node: NodeId) -> impl Iterator<Item = (NodeId, u32)> + use<'a> {
        let nodes = self.nodes;
        let mut callee = &nodes[node.index()];
        std::iter::from_fn(move || {
            let call_site = callee.call_site;
            let caller = callee.parent()?;
            callee = &nodes[caller.index()];
            Some((caller, call_site))
        })
    }
}

/// A node's place in [`FunctionProbes::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The place as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A copy of a source function: the one that was compiled, or one inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    guid: u64,
    parent: u32,
    call_site: u32,
}

impl Node {
    pub(crate) const NO_PARENT: NodeId = NodeId(u32::MAX);

    #[inline]
    pub(crate) fn new(guid: Guid, parent: Option<NodeId>, call_site: u32) -> Node {
        Node { guid: guid.0, parent: parent.unwrap_or(Node::NO_PARENT).0, call_site }
    }

    /// The source function.
    #[inline]
    pub fn guid(&self) -> Guid {
        Guid(self.guid)
    }

    /// The node that it was inlined into, which comes before it.
    #[inline]
    pub fn parent(&self) -> Option<NodeId> {
        Some(NodeId(self.parent)).filter(|&parent| parent != Node::NO_PARENT)
    }

    /// The index of the parent's probe for the inlined call; 0 for a root, or if unknown.
    #[inline]
    pub fn call_site(&self) -> u32 {
        self.call_site
    }
}

/// What a probe marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProbeKind {
    /// A basic block of the source function.
    Block = 0,
    /// A call through a pointer. The probe is on the call instruction.
    IndirectCall = 1,
    /// A call by name. The probe is on the call instruction.
    DirectCall = 2,
}

impl ProbeKind {
    #[inline]
    pub(crate) fn from_type(bits: u8) -> Option<ProbeKind> {
        match bits {
            0 => Some(ProbeKind::Block),
            1 => Some(ProbeKind::IndirectCall),
            2 => Some(ProbeKind::DirectCall),
            _ => None,
        }
    }
}

/// One probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    pub(crate) offset: u32,
    index: u32,
    discriminator: u32,
    /// The kind is in the lowest two bits.
    node_and_kind: u32,
}

impl Probe {
    #[inline]
    pub(crate) fn new(offset: u32, raw: RawProbe, node: NodeId) -> Probe {
        let RawProbe { index, discriminator, kind, .. } = raw;
        Probe { offset, index, discriminator, node_and_kind: node.0 << 2 | kind as u32 }
    }

    /// The same probe, after its node was given another number.
    pub(crate) fn in_node(self, node: NodeId) -> Probe {
        Probe { node_and_kind: node.0 << 2 | self.node_and_kind & 3, ..self }
    }

    /// Its distance from the function's address. That is at most the function's size: a block
    /// without code can be the last one.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// Its number in its source function, from 1.
    #[inline]
    pub fn index(&self) -> u32 {
        self.index
    }

    /// Its flow-sensitive discriminator, or 0.
    #[inline]
    pub fn discriminator(&self) -> u32 {
        self.discriminator
    }

    /// What it marks.
    #[inline]
    pub fn kind(&self) -> ProbeKind {
        ProbeKind::from_type(self.node_and_kind as u8 & 3).unwrap_or(ProbeKind::Block)
    }

    /// The copy of the source function that it belongs to.
    #[inline]
    pub fn node(&self) -> NodeId {
        NodeId(self.node_and_kind >> 2)
    }
}
