//! The parts of rcoll that know no backend and no algorithm.
//!
//! An algorithm writes a [`schedule::Schedule`]. The engine runs it over a
//! [`transport::Transport`], and hears of dead ranks from the [`control`] plane. Programs use the
//! `rcoll` crate, which re-exports what they need from here.

pub mod agreement;
pub mod control;
pub mod element;
pub mod engine;
mod error;
pub mod frame;
pub mod kernel;
pub mod log;
pub mod op;
pub mod place;
pub mod runtime;
pub mod schedule;
pub mod signature;
pub mod store;
mod streaming;
pub mod transport;

pub use error::{Error, Loss, Mismatch, Result};

/// A process's number within a group, from 0.
pub type Rank = usize;
