//! Neighbor allgather and all-to-all: blocks go along the edges of a topology.

pub mod direct;

pub(super) const ALL: &[super::prelude::Algorithm] = &[direct::ALGORITHM];
