//! LLVM's pseudo-probe sections, decoded whole or by function.

mod descriptor;
mod error;
mod section;

pub use descriptor::{Descriptor, DescriptorSections};
pub use error::{Damage, Error};
