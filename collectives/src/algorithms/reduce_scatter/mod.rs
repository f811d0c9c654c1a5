//! Reduce-scatter: each rank gets the fold of everybody's block for it.

pub mod circulant;
pub mod direct;
mod partials;
pub mod recursive_halving;
pub mod ring;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    direct::ALGORITHM,
    ring::ALGORITHM,
    recursive_halving::ALGORITHM,
    circulant::ALGORITHM,
    two_level::ALGORITHM,
    two_level::ALGORITHM.rotating(),
];
