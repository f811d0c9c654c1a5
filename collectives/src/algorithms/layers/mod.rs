//! What algorithms share.

pub mod blocks;
pub mod group;
pub mod nucleus;
pub mod task;
pub mod team;
pub mod tiling;
pub mod tree;
