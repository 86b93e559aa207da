//! Lays a function's inlined calls and its line rows over its ranges.

use gimli::UnitRef;

use crate::entries::{InlinedCalls, Subprogram, call_location, for_each_range};
use crate::intervals::IntervalMap;
use crate::lines::Lines;
use crate::origin::{Origin, Origins};
use crate::{Reader, Scope, ScopeId, Source, Span};

pub(crate) fn read<'data>(
    unit: UnitRef<'_, Reader<'data>>,
    subprogram: &Subprogram,
    origin: Origin,
    origins: &mut Origins<'_, 'data>,
    lines: &Lines,
) -> gimli::Result<Source> {
    let mut scopes = vec![Scope { name: origin.name, decl_line: origin.decl_line, caller: None }];
    let mut layers: Vec<_> =
        subprogram.ranges.iter().map(|range| (range.clone(), ScopeId::ROOT)).collect();
    let mut callers: Vec<(isize, ScopeId)> = Vec::new();
    let mut calls = InlinedCalls::of(unit, subprogram.offset)?;
    while let Some(call) = calls.next()? {
        callers.truncate(callers.partition_point(|&(depth, _)| depth < call.outermost_depth));
        let caller = callers.last().map_or(ScopeId::ROOT, |&(_, scope)| scope);
        let id = ScopeId(scopes.len() as u32);
        let Origin { name, decl_line } = origins.of_call(&call.entry)?;
        scopes.push(Scope { name, decl_line, caller: Some((caller, call_location(&call.entry))) });
        for_each_range(unit, &call.entry, |range| layers.push((range, id)))?;
        callers.push((call.entry.depth, id));
    }
    scopes.shrink_to_fit();

    // A callee comes after its caller, so the greatest id is the innermost scope.
    let innermost = IntervalMap::uppermost(layers);
    let mut spans = Vec::new();
    for (range, scope) in subprogram.ranges.iter().flat_map(|range| innermost.within(range.clone()))
    {
        spans.extend(lines.split(range).map(|(addresses, location)| Span {
            addresses,
            scope,
            location,
        }));
    }
    spans.shrink_to_fit();
    Ok(Source { scopes, spans })
}
