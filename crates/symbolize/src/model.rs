//! The answers.

use std::ops::Range;

use profile_core::names::NameId;

/// The code of one `DW_TAG_subprogram`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its linkage name, or else its plain name: see [`Symbolizer::name`](crate::Symbolizer::name).
    /// Equal names have equal ids.
    pub name: NameId,
    /// At least one range, in ascending order. Where several functions claim to start at one
    /// address, as after identical code folding, only the first in the file has the range.
    pub ranges: Vec<Range<u64>>,
}

/// Where each address of a [`Function`] came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The function itself and then all that is inlined into it, callers before their callees.
    pub scopes: Vec<Scope>,
    /// The function's ranges, in order, cut wherever the scope or the location changes.
    pub spans: Vec<Span>,
}

/// A scope's place in [`Source::scopes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub u32);

impl ScopeId {
    /// The function itself.
    pub const ROOT: ScopeId = ScopeId(0);

    /// The place as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A function, or one inlined copy of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    /// As [`Function::name`]; the empty name if the DWARF has none.
    pub name: NameId,
    /// The line on which the function is declared; 0 if unknown.
    pub decl_line: u32,
    /// The scope that this one is inlined into, and the place of the call there.
    pub caller: Option<(ScopeId, Location)>,
}

/// A place in a scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The line in its file; 0 if unknown.
    pub line: u32,
    /// The discriminator, as the compiler encoded it.
    pub discriminator: u32,
}

/// Addresses that share an inline stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// The addresses.
    pub addresses: Range<u64>,
    /// The innermost scope.
    pub scope: ScopeId,
    /// The place in that scope.
    pub location: Location,
}

impl Source {
    /// The inline stack of `span`, from the innermost scope to the function itself.
    pub fn frames(&self, span: &Span) -> impl Iterator<Item = (&Scope, Location)> {
        let frame = |(id, location): (ScopeId, Location)| (&self.scopes[id.index()], location);
        let innermost = frame((span.scope, span.location));
        std::iter::successors(Some(innermost), move |(scope, _)| scope.caller.map(frame))
    }
}
