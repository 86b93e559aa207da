//! Inline trees, from DWARF or from probes, in a profile's terms.

use std::ops::Range;

use profile_core::names::{NameId, without_suffixes};
use sample_profile::{Frame, Location};
use symbolize::ScopeId;

/// A function, or one inlined copy of a function. Callers come before their callees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope {
    pub(crate) name: NameId,
    /// The scope that it is inlined into, and the call site with its raw discriminator.
    pub(crate) caller: Option<(ScopeId, Location)>,
    /// The name of its outermost known caller, or else its own.
    pub(crate) root: NameId,
}

impl Scope {
    pub(crate) fn new(
        name: NameId,
        caller: Option<(ScopeId, Location)>,
        earlier: &[Scope],
    ) -> Scope {
        let root = caller.map_or(name, |(caller, _)| earlier[caller.index()].root);
        Scope { name, caller, root }
    }
}

/// A location in one of a function's scopes.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) scopes: &'a [Scope],
    pub(crate) scope: ScopeId,
    pub(crate) location: Location,
}

/// Tells apart the scopes of all functions. It differs from run to run, so it has no order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ScopeKey(usize);

impl<'a> Place<'a> {
    pub(crate) fn scope(&self) -> &'a Scope {
        &self.scopes[self.scope.index()]
    }

    pub(crate) fn scope_key(&self) -> ScopeKey {
        ScopeKey(std::ptr::from_ref(self.scope()).addr())
    }

    /// The call that it was inlined through.
    pub(crate) fn caller(&self) -> Option<Place<'a>> {
        self.scope().caller.map(|(scope, location)| Place { scopes: self.scopes, scope, location })
    }

    /// Its frame and then those of its callers, from the inside out.
    pub(crate) fn frames(self) -> impl Iterator<Item = Frame> + use<'a> {
        let places = std::iter::successors(Some(self), Place::caller);
        places.map(|place| Frame { name: place.scope().name, location: place.location })
    }

    /// Its function as the last frame of a context, which has no location.
    pub(crate) fn leaf_frame(self) -> Frame {
        Frame { name: self.scope().name, location: Location::default() }
    }

    /// Appends its frames from the outside in.
    pub(crate) fn push_frames(self, frames: &mut Vec<Frame>) {
        let start = frames.len();
        frames.extend(self.frames());
        frames[start..].reverse();
    }
}

/// The source lines of one function's code.
pub(crate) struct Lines {
    pub(crate) scopes: Vec<Scope>,
    /// In address order.
    pub(crate) spans: Vec<Span>,
}

/// Addresses that share an inline stack.
pub(crate) struct Span {
    pub(crate) addresses: Range<u64>,
    scope: ScopeId,
    location: Location,
}

impl Lines {
    /// `intern` gives the profile's name for one of the DWARF, unless that is empty.
    pub(crate) fn new(
        source: symbolize::Source,
        mut intern: impl FnMut(NameId) -> Option<NameId>,
    ) -> Lines {
        // What lies in a scope without a name counts at the call of that scope.
        let mut stand_ins: Vec<Option<(ScopeId, Location)>> =
            Vec::with_capacity(source.scopes.len());
        let resolve = |stand_ins: &[Option<_>], scope: ScopeId, at: symbolize::Location| {
            let line = at.line.wrapping_sub(source.scopes[scope.index()].decl_line);
            let location = Location::new(line & Location::MAX_LINE, at.discriminator);
            stand_ins[scope.index()].unwrap_or((scope, location))
        };
        let mut scopes = Vec::with_capacity(source.scopes.len());
        for scope in &source.scopes {
            let caller = scope.caller.map(|(caller, at)| resolve(&stand_ins, caller, at));
            let name = intern(scope.name);
            let is_hidden =
                scope.caller.is_some_and(|(caller, _)| stand_ins[caller.index()].is_some());
            stand_ins.push(caller.filter(|_| name.is_none() || is_hidden));
            scopes.push(Scope::new(name.unwrap_or_default(), caller, &scopes));
        }
        let span = |span: symbolize::Span| {
            let (scope, location) = resolve(&stand_ins, span.scope, span.location);
            Span { addresses: span.addresses, scope, location }
        };
        Lines { spans: source.spans.into_iter().map(span).collect(), scopes }
    }

    #[inline]
    pub(crate) fn place(&self, span: &Span) -> Place<'_> {
        Place { scopes: &self.scopes, scope: span.scope, location: span.location }
    }

    /// The spans that end after `address`.
    pub(crate) fn spans_from(&self, address: u64) -> &[Span] {
        &self.spans[self.spans.partition_point(|span| span.addresses.end <= address)..]
    }
}

/// A name without what ThinLTO and partial inlining append.
pub(crate) fn canonical(name: &[u8]) -> &[u8] {
    without_suffixes(name, &[".llvm.", ".part."])
}
