//! All-to-all: everybody has a block for everybody.

pub mod bruck;
pub mod direct;
pub mod in_place_pairwise;
pub mod pairwise;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    direct::ALGORITHM,
    pairwise::ALGORITHM,
    in_place_pairwise::ALGORITHM,
    bruck::ALGORITHM,
    two_level::ALGORITHM,
    two_level::ALGORITHM.rotating(),
];
