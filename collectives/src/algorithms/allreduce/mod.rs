//! Allreduce: everybody gets the fold of all vectors, bit for bit the same.

pub mod circulant;
pub mod direct;
pub mod flat;
pub mod grouped;
pub mod rabenseifner;
pub mod recursive_doubling;
pub mod reduce_broadcast;
pub mod ring;
pub mod ring_segmented;
pub mod two_level;
pub mod two_level_doubling;
pub mod two_level_shared;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    flat::ALGORITHM,
    direct::ALGORITHM,
    recursive_doubling::ALGORITHM,
    rabenseifner::ALGORITHM,
    ring::ALGORITHM,
    ring_segmented::ALGORITHM,
    circulant::ALGORITHM,
    reduce_broadcast::ALGORITHM,
    grouped::ALGORITHM,
    two_level::ALGORITHM,
    two_level::ALGORITHM.rotating(),
    two_level_doubling::ALGORITHM,
    two_level_shared::ALGORITHM,
];
