//! The MPI calls. Each `pub fn` in these files is one, with the standard's names for its parameters.
//!
//! The generator exports `comm_rank` as `MPI_Comm_rank`, `PMPI_Comm_rank` and their Fortran twins,
//! adds the variants that the types in [`crate::arguments`] ask for, and declares them all in the
//! headers. A helper must therefore not be plain `pub`.

#![allow(clippy::too_many_arguments, reason = "the standard fixes them")]

pub mod attributes;
pub mod collectives;
pub mod communicators;
pub mod completion;
pub mod constructors;
pub mod conversions;
pub mod datatypes;
pub mod environment;
pub mod errors;
pub mod extensions;
pub mod groups;
pub mod info;
pub mod messages;
pub mod reductions;
pub mod statuses;
pub mod topologies;
pub mod varied;
