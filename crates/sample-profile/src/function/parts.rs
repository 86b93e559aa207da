//! The entries of a function's arrays.

use std::ops::BitOrAssign;

use profile_core::names::NameId;

use crate::Error;

/// A place in a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The distance from the function's first line, or a probe id.
    pub line: u32,
    /// Tells apart the blocks of one line.
    pub discriminator: u32,
}

impl Location {
    /// The largest line that LLVM reads.
    pub const MAX_LINE: u32 = 0xffff;

    /// A location from its two numbers.
    pub const fn new(line: u32, discriminator: u32) -> Location {
        Location { line, discriminator }
    }

    /// Itself, unless its line is past the limit. LLVM's binary readers let an inlinee's be.
    #[inline]
    pub(crate) fn checked(self) -> Result<Location, Error> {
        if self.line > Location::MAX_LINE {
            return Err(Error::LineTooLarge(self.line));
        }
        Ok(self)
    }

    /// One number in the same order, which compares without a branch.
    #[inline]
    pub(crate) fn rank(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.discriminator)
    }
}

/// A caller in a context, and where it made the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// The caller.
    pub name: NameId,
    /// The call site.
    pub location: Location,
}

/// What the pre-inliner knows of a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub u32);

impl Attributes {
    /// The profiled binary had it inlined.
    pub const WAS_INLINED: Attributes = Attributes(1);
    /// The compiler should inline it.
    pub const SHOULD_BE_INLINED: Attributes = Attributes(2);
    /// Its counts are in its top-level record as well.
    pub const DUPLICATED_INTO_BASE: Attributes = Attributes(4);

    /// Whether all of `other` are set.
    pub fn contains(self, other: Attributes) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOrAssign for Attributes {
    fn bitor_assign(&mut self, other: Attributes) {
        self.0 |= other.0;
    }
}

/// A function itself, or a copy of one that was inlined into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// The function.
    pub name: NameId,
    /// The call site in the parent; zero at the root.
    pub location: Location,
    /// Its samples, with those of its inlinees. This is stored, and need not equal any sum.
    pub total: u64,
    /// The hash of its control flow graph in a probe-based profile; 0 if there is none.
    pub checksum: u64,
    /// What the pre-inliner knows.
    pub attributes: Attributes,
    pub(super) depth: u32,
    pub(super) first_line: u32,
    pub(super) first_target: u32,
}

impl Node {
    /// How many inlined calls lead here; 0 at the root.
    #[inline]
    pub fn depth(&self) -> usize {
        self.depth as usize
    }

    /// Orders siblings. Versions of one function stay apart until the heavier is known.
    #[inline]
    pub(super) fn key(&self) -> (u64, NameId, u64) {
        (self.location.rank(), self.name, self.checksum)
    }
}

/// The samples at one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where.
    pub location: Location,
    /// How many.
    pub count: u64,
}

/// How often a call went to a function, or through a vtable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The call site.
    pub location: Location,
    /// The callee or the vtable.
    pub name: NameId,
    /// How often.
    pub count: u64,
    pub(super) is_vtable: bool,
}

/// What lines and targets share: they are sorted by a key, and add up where keys are equal.
pub(super) trait Counted: Copy {
    fn key(&self) -> impl Ord + use<Self>;
    fn count(&mut self) -> &mut u64;
}

impl Counted for Line {
    #[inline]
    fn key(&self) -> impl Ord + use<> {
        self.location.rank()
    }

    #[inline]
    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }
}

impl Counted for Target {
    #[inline]
    fn key(&self) -> impl Ord + use<> {
        (self.is_vtable, self.location.rank(), self.name)
    }

    #[inline]
    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }
}
