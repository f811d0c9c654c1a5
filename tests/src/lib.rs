//! The harness for tests across processes and hosts.
//!
//! ```no_run
//! use rcoll::op::Sum;
//! use rcoll_tests::Job;
//!
//! let totals = Job::new(3).transport("tcp").run(|world| world.allreduce_one(1, Sum));
//! assert_eq!(totals, [3, 3, 3]);
//! ```
//!
//! | To | Use |
//! |---|---|
//! | run a closure or a program as a job, under `rlaunch` or by hand | [`Job`] |
//! | check results against the sequential [`model`] | [`suites`] |
//! | signal ranks, or meet them at a point | [`Running`], [`mark`], [`wait_for`] |
//! | have another launcher run a closure | [`Program`] |
//! | run any command with a time limit and clean-up | [`Process`] |
//! | find `rlaunch`, an example or another product of the build | [`built`] |
//! | make hosts out of network namespaces (needs root) | [`Network`] |

pub mod built;
pub mod embedding;
mod job;
pub mod model;
mod network;
mod process;
mod program;
pub mod soak;
pub mod suites;

pub use job::{Job, Outcome, RankOutcome, Running};
pub use network::{Host, Network};
pub use process::{Ended, LIMIT, Process, eventually};
pub use program::{Program, Value, mark, wait_for};
pub use rustix::process::Signal;

/// The transports that need no system package.
pub const TRANSPORTS: [&str; 2] = ["shm", "tcp"];
