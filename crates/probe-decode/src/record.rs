//! The grammar of `.pseudo_probe`, which every pass reads through [`walk`].
//!
//! ```text
//! record = node
//! node   = u64 guid, ULEB probes, ULEB children, probe*, (ULEB call site, node)*
//! probe  = ULEB index, u8 flags, (SLEB delta | address | u64 guid), [ULEB discriminator]
//! ```

use profile_core::{Cursor, Guid, Located};

use crate::encoding::Encoding;
use crate::{Damage, ProbeKind};

const TYPE: u8 = 0x0f;
const SENTINEL: u8 = 0x20;
const HAS_DISCRIMINATOR: u8 = 0x40;
const IS_DELTA: u8 = 0x80;

/// The start of a node. Its probes follow, and then its children.
#[derive(Clone, Copy)]
pub(crate) struct RawNode {
    pub(crate) guid: Guid,
    pub(crate) call_site: u32,
    pub(crate) children: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct RawProbe {
    pub(crate) index: u32,
    pub(crate) discriminator: u32,
    pub(crate) kind: ProbeKind,
    /// The distance from the probe before it, or from the start or an [`Anchor`].
    pub(crate) delta: i64,
}

/// An absolute address, as clang 14 and 15 and llvm-bolt write them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    /// Where the field is in the section, which finds its relocation.
    pub(crate) field_offset: u64,
    pub(crate) address: u64,
}

/// Takes the parts of a record, depth first.
pub(crate) trait Visitor {
    fn node(&mut self, node: RawNode) -> Result<(), Damage>;

    /// The code is in the symbol whose name hashes to `host`.
    fn sentinel(&mut self, _host: Guid) {}

    /// The next probe is at this address.
    fn anchor(&mut self, anchor: Anchor);

    fn probe(&mut self, probe: RawProbe);
}

/// Reads one top-level record.
#[inline(always)]
pub(crate) fn walk(
    cursor: &mut Cursor<'_>,
    encoding: Encoding,
    visitor: &mut impl Visitor,
) -> Result<(), Located<Damage>> {
    // Nodes come depth first, so a count of those still owed finds the end without a stack.
    let mut nodes_owed: u64 = 1;
    let mut call_site = 0;
    let mut may_be_sentinel = true;
    loop {
        let guid = Guid(encoding.u64(cursor).map_err(Located::convert)?);
        let probes = cursor.uleb128_u32().map_err(Located::convert)?;
        let children = cursor.uleb128_u32().map_err(Located::convert)?;
        visitor.node(RawNode { guid, call_site, children }).map_err(|error| cursor.error(error))?;
        for nth in 0..probes {
            read_probe(cursor, encoding, may_be_sentinel && nth == 0, visitor)?;
        }
        nodes_owed = (nodes_owed - 1).saturating_add(u64::from(children));
        if nodes_owed == 0 {
            return Ok(());
        }
        may_be_sentinel = false;
        call_site = cursor.uleb128_u32().map_err(Located::convert)?;
    }
}

#[inline(always)]
fn read_probe(
    cursor: &mut Cursor<'_>,
    encoding: Encoding,
    may_be_sentinel: bool,
    visitor: &mut impl Visitor,
) -> Result<(), Located<Damage>> {
    let index = cursor.uleb128_u32().map_err(Located::convert)?;
    let flags = cursor.u8().map_err(Located::convert)?;
    let bad_flags = |cursor: &Cursor<'_>, damage| Located::at_offset(cursor.offset() - 1, damage);
    let kind = ProbeKind::from_type(flags & TYPE);
    let kind = kind.ok_or_else(|| bad_flags(cursor, Damage::ProbeType(flags & TYPE)))?;
    let mut delta = 0;
    if flags & (IS_DELTA | SENTINEL) == IS_DELTA {
        delta = cursor.sleb128().map_err(Located::convert)?;
    } else if flags & SENTINEL == 0 {
        let field_offset = cursor.offset();
        let address = encoding.address(cursor).map_err(Located::convert)?;
        visitor.anchor(Anchor { field_offset, address });
    } else if may_be_sentinel && flags & (IS_DELTA | HAS_DISCRIMINATOR) == 0 {
        visitor.sentinel(Guid(encoding.u64(cursor).map_err(Located::convert)?));
        return Ok(());
    } else {
        return Err(bad_flags(cursor, Damage::Sentinel));
    }
    let discriminator = match flags & HAS_DISCRIMINATOR {
        0 => 0,
        _ => cursor.uleb128_u32().map_err(Located::convert)?,
    };
    visitor.probe(RawProbe { index, discriminator, kind, delta });
    Ok(())
}
