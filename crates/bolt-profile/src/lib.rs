//! BOLT's profile formats.
//!
//! - [`fdata`] is a record a line, keyed by symbol and offset. A compiler's is about 100 MB.
//! - [`yaml`] is keyed by function and block, survives a rebuild, and carries pseudo probes.
//!
//! The readers work on chunks, so that [`profile_core::stream`] can run them on all cores.
//!
//! ```
//! use bolt_profile::fdata::{Mode, Record, Records};
//!
//! let mut records = Records::new(b"1 main 4e 1 parse 0 2 50\n", Mode::default());
//! assert!(matches!(records.next(), Some(Ok(Record::Branch { count: 50, .. }))));
//!
//! let text = "
//! header: { profile-version: 1, binary-name: app, profile-flags: [ lbr ] }
//! functions: [ { name: parse, fid: 1, hash: 0x1F, exec: 50, nblocks: 0 } ]
//! ";
//! let profile = bolt_profile::yaml::read("app.yaml", text.as_bytes())?.profile;
//! assert_eq!(profile.functions[0].executions, 50);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod fdata;
pub mod yaml;
