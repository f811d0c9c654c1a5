//! Scatter: everybody gets a block of the root's.

pub mod direct;
pub mod knomial;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] =
    &[direct::ALGORITHM, knomial::ALGORITHM, two_level::ALGORITHM];
