//! Collective operations (barrier, broadcast, allreduce, all-to-all and the rest) that need no MPI.
//!
//! ```
//! use rcoll::op::Sum;
//!
//! # fn main() -> rcoll::Result<()> {
//! let world = rcoll::init()?;
//! let mut gradient = vec![1.0; 1000];
//! world.allreduce_in_place(&mut gradient, Sum)?;
//! assert_eq!(gradient[0], world.size() as f64);
//! # Ok(()) }
//! ```
//!
//! Start it with `rlaunch -n 8 app`. Run directly, it is a world of one. In rcoll's repository,
//! `cargo install --path launcher` installs `rlaunch`.
//!
//! Ranks use shared memory within a host, and TCP between hosts. `RCOLL_TRANSPORT=shm,ucx` or
//! `shm,libfabric` picks a fabric for the latter. [`Builder`] has all settings.
//!
//! The Cargo features, all off by default, are `tls`, `serde` (collectives on any value), and `bytes`
//! and `ndarray` (their types as buffers).
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | call a collective, or send a message | [`Communicator`] |
//! | choose an operator | [`op`] |
//! | overlap calls with work, `.await` them, or repeat them | [`call`] |
//! | exchange halos on a grid or a graph | [`topology`] |
//! | give a call a `Vec`, `Bytes` or an ndarray | [`buffer`] |
//! | carry on after a rank has died | [`Communicator::agree`], [`Communicator::shrink`] |
//! | form a group without a launcher | [`join`] |
//! | see or change the choice of algorithms | [`select`] |
//! | carry frames over a fabric of your own | [`transport`] |
//! | bind another language | [`raw`] |
//!
//! # What you can rely on
//!
//! - Every rank gets the same bits from an allreduce, and so does a rerun with the same placement and
//!   settings. With [`Builder::reproducible`], only the number of ranks matters.
//! - Ranks make the same collective calls on a communicator, in the same order. If they do not, the
//!   [`Error`] shows both calls. If a rank dies, it names that rank.
//! - A collective that fails on one rank fails its communicator on all of them.

pub mod algorithms;
pub mod buffer;
pub mod call;
mod communicator;
pub mod join;
pub mod problem;
pub mod raw;
mod request;
pub mod select;
pub mod topology;

pub use bytemuck::{self, Pod, Zeroable};
pub use half::{bf16, f16};
pub use num_complex::{Complex, Complex32, Complex64};
pub use rcoll_core::engine::{MAX_IN_FLIGHT, Status};
pub use rcoll_core::runtime::{Counters, PeerCounters, Tally};
pub use rcoll_core::signature::{Collective, Signature};
pub use rcoll_core::store::Store;
pub use rcoll_core::{Error, Loss, Mismatch, Rank, Result, op};

pub use self::call::Any;
pub use self::communicator::{Agreement, Communicator, Ragged, Regrouped};
pub use self::join::{Builder, init, threads, threads_with};
pub use self::request::{Awaited, Failed, Pending, Persistent, Request, Scope, wait_all, wait_any};

/// What it takes to write a backend.
pub mod transport {
    pub use rcoll_core::frame::Header;
    pub use rcoll_core::place::Place;
    pub use rcoll_core::transport::*;
    pub use rcoll_transports::backend::{Backend, Roster};
    pub use rcoll_transports::conformance;
}
