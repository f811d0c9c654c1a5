//! Scans: each rank gets the fold of the vectors up to its own, with or without that.

pub mod chain;
pub mod recursive_doubling;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] =
    &[chain::ALGORITHM, recursive_doubling::ALGORITHM, two_level::ALGORITHM];
