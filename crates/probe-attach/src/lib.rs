//! Attaches a binary's pseudo probes to the blocks of its BOLT YAML profile.
//!
//! llvm-bolt needs a control-flow graph of every function for this. Here the profile itself says
//! where its blocks are, so only the profiled functions' probes and the listed blocks' instructions
//! are decoded. Each step is a type, so that a caller can time them:
//!
//! ```
//! # let fixture = |name| std::fs::read(format!("../../tests/fixtures/probes/{name}"));
//! let (binary, text) = (fixture("app")?, fixture("app.yaml")?);
//! let image = elf_image::Image::parse(&binary)?;
//! let profile = bolt_profile::yaml::read("app.yaml", &text[..])?.profile;
//!
//! let annotated = probe_attach::Matched::new(&image, profile)?.decode()?.attach()?.finish()?;
//! let main = annotated.profile.functions.iter().find(|function| function.name == b"main");
//! assert!(main.is_some_and(|main| main.inline_tree.len() > 1 && !main.probes.is_empty()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod error;
mod extents;
mod identity;
mod outline;
mod steps;
mod table;
mod tree;

pub use error::{Error, Obstacle, Warning};
pub use steps::{Annotated, Attached, Decoded, Matched};
