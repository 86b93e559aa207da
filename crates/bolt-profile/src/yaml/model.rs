//! A profile as values.
//!
//! A function's calls, successors and probes are flat tables, not lists inside its blocks. Each row
//! names its block, and each table is sorted by block.

use profile_core::Guid;
use smallvec::SmallVec;

/// A whole profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// `header`.
    pub header: Header,
    /// `functions`.
    pub functions: Vec<Function>,
    /// `pseudo_probe_desc`, which inline trees point into.
    pub descriptors: Option<Vec<Descriptor>>,
}

/// What a profile was taken from, and how. `profile-version` is always 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// `binary-name`: the path as it was typed.
    pub binary_name: Vec<u8>,
    /// `binary-build-id`; see [`Header::known_build_id`].
    pub build_id: Vec<u8>,
    /// `profile-flags`.
    pub flags: Flags,
    /// `profile-origin`.
    pub origin: Vec<u8>,
    /// `profile-events`, joined by commas.
    pub events: Vec<u8>,
    /// `dfs-order`.
    pub block_order: BlockOrder,
    /// `hash-func`.
    pub hash_function: HashFunction,
}

impl Header {
    /// The build id in hex, if the profile has one.
    pub fn known_build_id(&self) -> Option<&[u8]> {
        Some(&self.build_id[..]).filter(|id| !matches!(*id, b"" | b"<unknown>"))
    }
}

/// What kinds of count a profile holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// `lbr`: counts of branches.
    pub lbr: bool,
    /// `sample`: counts of samples, in [`Block::events`].
    pub sample: bool,
    /// `memevent`.
    pub memevent: bool,
}

/// How blocks are numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BlockOrder {
    /// `dfs-order: true`, or no such key.
    #[default]
    DepthFirst,
    /// `dfs-order: false`, which is what LLVM 19 and later write.
    Address,
}

/// What computed the hashes of functions and blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashFunction {
    /// `std-hash`, or no such key.
    #[default]
    Std,
    /// `xxh3`.
    Xxh3,
}

/// `fid`: a function's number within one binary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl FunctionId {
    /// The target of a call that went no one knows where.
    pub const UNKNOWN: FunctionId = FunctionId(0);
}

/// `bid`: a block's number within its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

/// One item of `functions`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// `name`, not escaped: `foo`, or `foo/1` or `foo/file.c/1` for a local symbol.
    pub name: Vec<u8>,
    /// `fid`.
    pub id: FunctionId,
    /// `hash`, of the function's instructions.
    pub hash: u64,
    /// `exec`: how often it was entered.
    pub executions: u64,
    /// `extern`: how often from unknown code.
    pub external_entries: u64,
    /// `nblocks`: all its blocks, listed or not.
    pub block_count: u32,
    /// The listed blocks, by rising id.
    pub blocks: Vec<Block>,
    /// The `calls` of all blocks.
    pub calls: Vec<Call>,
    /// The `succ` of all blocks.
    pub successors: Vec<Successor>,
    /// The `probes` of all blocks.
    pub probes: Vec<ProbeGroup>,
    /// `inline_tree`, breadth-first.
    pub inline_tree: Vec<InlineNode>,
    /// The probes as LLVM 19 writes them.
    pub llvm19: Llvm19Probes,
}

/// A basic block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// `bid`.
    pub id: BlockId,
    /// `insns`; 0 if the profile came through BOLT's address translation.
    pub instructions: u32,
    /// `hash`; 0 from LLVM 16.
    pub hash: u64,
    /// `exec`, which mostly only entry blocks have.
    pub executions: u64,
    /// `events`, in a `sample` profile.
    pub events: u64,
}

impl Block {
    /// The block's offset in its function, modulo 64 KiB, if it has a hash.
    pub fn offset(&self) -> Option<u16> {
        (self.hash != 0).then_some(self.hash as u16)
    }
}

/// One target of a call instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// The block that holds the call.
    pub block: BlockId,
    /// `off`, from the start of the block.
    pub offset: u32,
    /// `fid`.
    pub callee: FunctionId,
    /// `disc`: which entry point of the callee.
    pub entry: u32,
    /// `cnt`.
    pub count: u64,
    /// `mis`.
    pub mispredicts: u64,
    /// The probe on the instruction; the default if there is none.
    pub probe: CallProbe,
}

/// The pseudo probe of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallProbe {
    /// `pp`: the probe's index, from 1.
    pub index: u32,
    /// `ppn`: its place in [`Function::inline_tree`].
    pub node: u32,
    /// `ind`.
    pub is_indirect: bool,
}

/// An edge between blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Successor {
    /// Where it starts.
    pub block: BlockId,
    /// `bid`: where it ends. That block need not be listed.
    pub target: BlockId,
    /// `cnt`.
    pub count: u64,
    /// `mis`.
    pub mispredicts: u64,
}

/// One item of `probes`: each of some inline tree nodes has each of some probes in the block.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProbeGroup {
    /// The block.
    pub block: BlockId,
    /// `blk`: the probes' indices. Empty stands for the default, which since LLVM 22 is `[1]`.
    pub indices: SmallVec<[u64; 2]>,
    /// `ids`: places in [`Function::inline_tree`]. Empty stands for `[0]`.
    pub nodes: SmallVec<[u32; 4]>,
    /// The further keys of LLVM 20 and 21.
    pub llvm20: Option<Box<Llvm20Probes>>,
}

/// The keys that a [`ProbeGroup`] has only in LLVM 20 and 21, where `blk` holds the indices above 64.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Llvm20Probes {
    /// `blx`: bit `i` stands for block probe `i + 1`.
    pub mask: u64,
    /// `call`.
    pub calls: Vec<u64>,
    /// `icall`.
    pub indirect_calls: Vec<u64>,
    /// `id`: the node, if there is just one.
    pub node: u32,
}

/// A function's probes in LLVM 19, which has no inline trees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Llvm19Probes {
    /// `guid`.
    pub guid: Guid,
    /// `pseudo_probe_desc_hash`.
    pub checksum: u64,
    /// The `pseudo_probes` of all blocks.
    pub probes: Vec<Llvm19Probe>,
}

/// One item of `pseudo_probes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Llvm19Probe {
    /// The block.
    pub block: BlockId,
    /// `guid`.
    pub guid: Guid,
    /// `id`.
    pub index: u64,
    /// `type`.
    pub kind: u32,
}

/// A function, or one inlined into it. The file has differences where this has whole values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InlineNode {
    /// `g`: a place in [`Profile::descriptors`].
    pub descriptor: u32,
    /// `p`: the caller's place in the tree; 0 for the root.
    pub parent: u32,
    /// `cs`: the index of the caller's call probe.
    pub call_site: u32,
}

/// A function that has probes: an item of `gs`, with the checksum that `gh` and `hs` give it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Descriptor {
    /// The GUID of its name.
    pub guid: Guid,
    /// The hash of its control flow.
    pub checksum: u64,
}

/// A row of one of a function's tables.
pub trait InBlock {
    /// The block that it belongs to.
    fn block(&self) -> BlockId;

    /// Moves it to another block.
    fn set_block(&mut self, block: BlockId);
}

macro_rules! in_block {
    ($($row:ty),*) => {$(
        impl InBlock for $row {
            fn block(&self) -> BlockId {
                self.block
            }

            fn set_block(&mut self, block: BlockId) {
                self.block = block;
            }
        }
    )*};
}

in_block!(Call, Successor, ProbeGroup, Llvm19Probe);
