//! Allgather: everybody gets everybody's block.

pub mod bruck;
pub mod direct;
pub mod recursive_doubling;
pub mod ring;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    direct::ALGORITHM,
    ring::ALGORITHM,
    recursive_doubling::ALGORITHM,
    bruck::ALGORITHM,
    two_level::ALGORITHM,
    two_level::ALGORITHM.rotating(),
];
