//! The exported functions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::abi;
use crate::arguments::Comm;
use crate::error::{Result, error};
use crate::objects::handler;

/// Runs a call. An error goes to the handler of `comm`, and comes back as a code.
#[inline(always)]
fn enter(name: &'static str, comm: Comm, call: impl FnOnce() -> Result) -> i32 {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => abi::SUCCESS,
        Ok(Err(error)) => handler::raise(name, comm, error),
        Err(_) => handler::raise(name, comm, error!(ERR_INTERN, "rcoll panicked")),
    }
}

/// Each is as safe as the standard's rules for its arguments make it.
#[allow(unused, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
pub mod points {
    use super::enter;
    use crate::arguments::*;
    use crate::fortran;
    use crate::transfer::{Blocking, Mode};

    include!(concat!(env!("OUT_DIR"), "/entry.rs"));
}
