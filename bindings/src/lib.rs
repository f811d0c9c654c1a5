//! The collective part of the MPI-5 standard ABI, for C and Fortran, on the public API of `rcoll`.
//!
//! | Module | Holds |
//! |---|---|
//! | `calls` | one function for each MPI call, from which `generate/` derives all its entry points |
//! | `arguments` | the types of their parameters, which hide the raw pointers |
//! | `handle`, `objects` | what handles stand for |
//! | `transfer` | how buffers and datatypes become an rcoll call, in any form |
//! | `entry`, `error` | the boundary: error handlers, and no panic beyond it |

// A callback gets a pointer to 64 bits where C or Fortran may read only 32.
#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("the MPI interface needs a little-endian 64-bit machine");

mod abi;
mod arguments;
mod calls;
mod entry;
mod error;
mod fortran;
mod handle;
mod objects;
mod status;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing that is locked here can be left half changed, so a poisoned lock is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
