//! Sample profiles from branch samples, by the rules of llvm-profgen 22.
//!
//! Stage one reduces the input to [`Counters`]: how often each range of code ran and each branch
//! was taken, for each calling context if there are call stacks. They come from recordings
//! ([`count_samples`]), from a BOLT profile ([`count_fdata`]) or from text ([`Counters::parse`]).
//! Stage two, [`generate`], maps them to source lines or pseudo probes.
//!
//! Both stages touch only the code, DWARF and probes of the [`Program`] that the samples touch, and
//! use all cores. Nothing in a result depends on the order of the samples or on the thread count.
//!
//! ```
//! use profile_gen::{Correlation, Counters, Program};
//!
//! struct OneFile;
//! impl symbolize::Files for OneFile {}
//!
//! # let path = "../../docs/examples/profgen/app";
//! let file = std::fs::read(path)?;
//! let image = elf_image::Image::parse(&file)?;
//! let program = Program::new(&image, &OneFile, Correlation::Best)?;
//! let counters = Counters::parse(&program, b"1\n770-77b:5\n0\n", program.code_base())?;
//! let profile = profile_gen::generate(&program, counters, &Default::default())?.profile;
//! assert_eq!(profile.functions()[0].lines()[0].count, 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod context;
mod count;
mod counters;
mod coverage;
mod density;
mod discriminator;
mod drafter;
mod error;
mod fdata;
mod finish;
mod flat;
mod functions;
mod generate;
mod options;
mod probes;
mod program;
mod recursion;
mod refine;
mod scopes;
mod stats;
mod trie;

pub use crate::context::Preinlining;
pub use crate::count::{CountOptions, count_samples};
pub use crate::counters::{Counters, TextError};
pub use crate::density::density;
pub use crate::error::Error;
pub use crate::fdata::{FdataStats, count_fdata};
pub use crate::generate::{Generated, generate};
pub use crate::options::{ContextOptions, Options, Threshold};
pub use crate::program::{Correlation, Program};
pub use crate::recursion::Shortening;
pub use crate::refine::refine;
pub use crate::stats::{Fit, SampleStats};
