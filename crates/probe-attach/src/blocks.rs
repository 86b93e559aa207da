//! Putting a function's probes into its blocks and calls.

use std::ops::Range;

use bolt_profile::yaml::{BlockId, Call, CallProbe, Function, ProbeGroup};
use probe_decode::{FunctionProbes, ProbeKind};

use crate::tree::Tree;

/// Fills one function after another, in buffers that stay in the cache.
#[derive(Default)]
pub(crate) struct Filler {
    /// A block's own probes, each as its node's number above its index.
    block_probes: Vec<u64>,
    /// The stretch of `block_probes` that each node has.
    by_node: Vec<Range<usize>>,
    sites: Vec<Site>,
    groups: Vec<ProbeGroup>,
    calls: Vec<Call>,
}

/// A call instruction with a probe.
struct Site {
    /// From the start of the block.
    offset: u32,
    probe: CallProbe,
    is_listed: bool,
}

impl Filler {
    /// Replaces the probes of `function`'s blocks, which cover `extents`, by those of `tree`.
    pub(crate) fn fill(
        &mut self,
        function: &mut Function,
        extents: &[Range<u64>],
        probes: FunctionProbes<'_>,
        tree: &Tree,
    ) {
        let mut old_calls = &function.calls[..];
        for (block, extent) in function.blocks.iter().zip(extents) {
            self.collect(extent, probes, tree);
            self.add_groups(block.id);
            let count = old_calls.iter().take_while(|call| call.block == block.id).count();
            self.add_calls(block.id, &old_calls[..count]);
            old_calls = &old_calls[count..];
        }
        // Appending to an empty vector allocates the exact size.
        (function.probes, function.calls) = Default::default();
        function.probes.append(&mut self.groups);
        function.calls.append(&mut self.calls);
    }

    fn collect(&mut self, extent: &Range<u64>, probes: FunctionProbes<'_>, tree: &Tree) {
        self.block_probes.clear();
        self.sites.clear();
        for probe in probes.probes_in(extent.clone()) {
            let Some(node) = tree.number(probe.node()) else { continue };
            let (index, kind) = (probe.index(), probe.kind());
            if kind == ProbeKind::Block {
                self.block_probes.push(u64::from(node) << 32 | u64::from(index));
                continue;
            }
            // Of the calls that were merged into one instruction, the last one stands for all.
            let offset = probe.offset() - extent.start as u32;
            self.sites.pop_if(|last| last.offset == offset);
            let probe = CallProbe { index, node, is_indirect: kind == ProbeKind::IndirectCall };
            self.sites.push(Site { offset, probe, is_listed: false });
        }
    }

    /// The nodes that have the same probes in the block share a group.
    fn add_groups(&mut self, block: BlockId) {
        self.block_probes.sort_unstable();
        let all = &self.block_probes;
        let indices = |run: &Range<usize>| all[run.clone()].iter().map(|key| key & 0xffff_ffff);
        let mut start = 0;
        self.by_node.clear();
        for run in all.chunk_by(|a, b| a >> 32 == b >> 32) {
            self.by_node.push(start..start + run.len());
            start += run.len();
        }
        self.by_node.sort_by(|a, b| indices(a).cmp(indices(b)));
        for runs in self.by_node.chunk_by(|a, b| indices(a).eq(indices(b))) {
            let nodes = runs.iter().map(|run| (all[run.start] >> 32) as u32);
            let mut group = ProbeGroup { block, ..ProbeGroup::default() };
            // The defaults are spelled as empty lists.
            if !indices(&runs[0]).eq([1]) {
                group.indices.extend(indices(&runs[0]));
            }
            if !nodes.clone().eq([0]) {
                group.nodes.extend(nodes);
            }
            self.groups.push(group);
        }
    }

    /// A call that never ran is listed too, to carry its probe.
    fn add_calls(&mut self, block: BlockId, old_calls: &[Call]) {
        for call in old_calls {
            match self.sites.binary_search_by_key(&call.offset, |site| site.offset) {
                Ok(found) => {
                    self.sites[found].is_listed = true;
                    self.calls.push(Call { probe: self.sites[found].probe, ..*call });
                }
                Err(_) => self.calls.extend(without_probe(call)),
            }
        }
        let unlisted = self.sites.iter().filter(|site| !site.is_listed);
        self.calls.extend(unlisted.map(|site| carrier(block, site.offset, site.probe)));
    }
}

/// Removes all that points into `function`'s inline tree, and the tree.
pub(crate) fn strip(function: &mut Function) {
    (function.probes, function.inline_tree) = Default::default();
    function.calls.retain_mut(|call| without_probe(call).map(|bare| *call = bare).is_some());
}

fn carrier(block: BlockId, offset: u32, probe: CallProbe) -> Call {
    Call { block, offset, probe, ..Call::default() }
}

/// `None` if the call is listed only for its probe.
fn without_probe(call: &Call) -> Option<Call> {
    let bare = Call { probe: CallProbe::default(), ..*call };
    (*call == bare || *call != carrier(call.block, call.offset, call.probe)).then_some(bare)
}
