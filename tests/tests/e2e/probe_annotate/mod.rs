//! `probe-annotate`, on the binaries and profiles in `tests/fixtures/probes`.

#[path = "../../../../xtask/src/compat/annotations.rs"]
mod annotations;
mod records;
mod refusals;
mod results;

use std::collections::BTreeMap;

use self::annotations::Annotated;
use crate::probe_dump::fixtures;

/// The functions of a profile by name, in a form that compares as sets.
fn functions(yaml: &str) -> BTreeMap<String, Annotated> {
    annotations::annotations("profile", yaml.as_bytes()).unwrap()
}
