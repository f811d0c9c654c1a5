//! Broadcast: everybody gets the root's vector.

pub mod chain;
pub mod direct;
pub mod knomial;
pub mod scatter_allgather;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    direct::ALGORITHM,
    knomial::ALGORITHM,
    chain::ALGORITHM,
    scatter_allgather::ALGORITHM,
    two_level::ALGORITHM,
];
