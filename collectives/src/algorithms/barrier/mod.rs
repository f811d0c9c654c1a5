//! Barrier: nobody leaves before everybody has entered.

pub mod dissemination;
pub mod flat;
pub mod offload;
pub mod tree;
pub mod two_level;

pub(super) const ALL: &[super::prelude::Algorithm] = &[
    flat::ALGORITHM,
    dissemination::ALGORITHM,
    tree::ALGORITHM,
    two_level::ALGORITHM,
    two_level::ALGORITHM.rotating(),
    offload::ALGORITHM,
];
