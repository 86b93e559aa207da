//! LLVM's pseudo-probe sections, decoded whole or by function.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use probe_decode::{DescriptorSections, Probes};
//!
//! let file = std::fs::read("../../tests/fixtures/probes/app")?;
//! let image = elf_image::Image::parse(&file)?;
//! let symbols = image.symbols()?;
//! let is_main = |function| symbols.aliases(function)[0].name == b"main";
//! let probes = Probes::decode(&image, &symbols, is_main)?;
//! assert!(probes.functions().len() == 1 && probes.records().skipped > 0);
//! let sections = DescriptorSections::read(&image)?;
//! let descriptors = sections.used_by(&probes)?;
//! for function in probes.functions() {
//!     for probe in function.probes() {
//!         let source = descriptors.get(function.node(probe.node()).guid());
//!         println!("{:#x} {} {source:?}", function.address_of(probe), probe.index());
//!         assert!(probes.at(function.address_of(probe)).is_some_and(|(_, all)| all.contains(probe)));
//!     }
//! }
//! # Ok(())
//! # }
//! ```
//!
//! `.pseudo_probe` is a row of top-level records without lengths or index, each an inline tree.
//! Large programs have hundreds of megabytes of them, of which a profile needs a few percent.
//! Decoding has three steps:
//!
//! 1. `scan` reads every byte once, and keeps a few numbers for each record.
//! 2. `place` decides from those numbers and the symbols which function holds a record's code.
//! 3. `build` decodes the records of the wanted functions into flat arrays of exactly their size,
//!    on all cores, each function's probes in address order.

mod ancestry;
mod build;
mod chunks;
mod descriptor;
mod encoding;
mod error;
mod fill;
mod hosts;
mod layout;
mod overridden;
mod parts;
mod place;
mod probes;
mod record;
mod scan;
mod split;
mod steps;
mod zeroed;

pub use descriptor::{Descriptor, DescriptorSections, Descriptors};
pub use error::{Damage, Error};
pub use hosts::Hosts;
pub use probes::{FunctionProbes, Node, NodeId, Probe, ProbeKind, Probes, RecordCounts};
pub use steps::{ProbeSections, Scan};

/// The deepest inlining that is decoded.
const MAX_INLINE_DEPTH: usize = 10_000;

/// The most probes, and the most inlinees, that one function may have.
const MAX_PER_FUNCTION: usize = 1 << 30;

/// Whether `image` has both probe sections.
pub fn has_probes(image: &elf_image::Image<'_>) -> bool {
    [scan::SECTION, descriptor::SECTION].iter().all(|name| image.section(name).is_some())
}
