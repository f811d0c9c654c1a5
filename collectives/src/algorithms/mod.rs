//! The algorithms: pure functions from a call and a group to a schedule.
//!
//! Each has a file, in the folder of its collective, that opens with its idea, restrictions and
//! cost. Costs are for `p` ranks and `n` bytes (in the vector, or in one block), where a message
//! takes `α` and a byte takes `β`.
//!
//! An algorithm states what happens to one tile of the data. What they share is in `layers`:
//! repeating tiles, widening, trees, sub-groups. One algorithm may leave a stage to another, which
//! its `Recipe` names or the tables choose.

mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod broadcast;
mod gather;
mod layers;
mod neighbor;
mod recipe;
mod reduce;
mod reduce_scatter;
mod registry;
mod scan;
mod scatter;

pub(crate) use layers::group::Group;
pub(crate) use layers::team::Choose;
pub use layers::tiling::SCRATCH_BUDGET;
pub(crate) use layers::tiling::Tiling;
pub(crate) use recipe::{Laps, Recipe, parse_bytes, split_list};
pub(crate) use registry::{Call, family, parse_collective};
pub use registry::{Parameters, names, parameters};

/// What every algorithm's file needs.
mod prelude {
    pub(super) use rcoll_core::Rank;
    pub(super) use rcoll_core::schedule::Operand::{Left, Right};
    pub(super) use rcoll_core::schedule::Region;
    pub(super) use rcoll_core::signature::Collective;

    pub(super) use super::layers::blocks::{cut, even_runs, join, wrapped};
    pub(super) use super::layers::nucleus::Nucleus;
    pub(super) use super::layers::task::Task;
    pub(super) use super::layers::team::Team;
    pub(super) use super::layers::tree::Tree;
    pub(super) use super::recipe::Recipe;
    pub(super) use super::registry::{Algorithm, KIB, Knob, MIB, Need, Scratch};
}
