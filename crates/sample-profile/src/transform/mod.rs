//! Changes to a finished profile, as methods of [`Profile`](crate::Profile).

mod cold;
mod edit;
mod flatten;
mod nest;

pub use self::cold::ColdContexts;
