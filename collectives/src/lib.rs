//! Collective operations that need no MPI.

pub mod algorithms;
pub mod join;
pub mod problem;
pub mod select;
