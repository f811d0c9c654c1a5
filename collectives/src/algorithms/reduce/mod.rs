//! Reduce: the root gets the fold of all vectors.

pub mod chain;
pub mod direct;
pub mod knomial;
pub mod reduce_scatter_gather;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    direct::ALGORITHM,
    knomial::ALGORITHM,
    chain::ALGORITHM,
    reduce_scatter_gather::ALGORITHM,
    two_level::ALGORITHM,
];
