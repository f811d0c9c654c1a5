//! The `MPIX_` calls: carrying on after a failure, and user-level threads.

use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::groups;
use crate::arguments::*;
use crate::error::{Result, ensure};
use crate::objects::Topology;
use crate::objects::communicator::world;

pub fn comm_revoke(comm: Comm) -> Result {
    comm.get().map(|comm| comm.revoke())
}

pub fn comm_shrink(comm: Comm, newcomm: Out<Comm>) -> Result {
    let comm = comm.get()?;
    newcomm.create(comm.child(Topology::None(comm.shrink()?.comm)))
}

/// All survivors get the same `flag`, and the same error if a rank is gone.
pub fn comm_agree(comm: Comm, flag: InOut<Int>) -> Result {
    let agreement = comm.get()?.agree_bits(flag.get()? as u64)?;
    flag.set(agreement.bits as Int)?;
    ensure!(
        agreement.lost.is_empty(),
        ERR_PROC_FAILED,
        "the ranks {:?} of the communicator are gone",
        agreement.lost
    );
    Ok(())
}

pub fn comm_get_failed(comm: Comm, failedgrp: Out<Group>) -> Result {
    let comm = comm.get()?;
    groups::create(comm.lost()?.into_iter().map(|rank| comm.world_ranks()[rank]), failedgrp)
}

static YIELD: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());

/// It may be called before `MPI_Init`. A null function brings back ordinary waiting.
pub fn set_yield(function: YieldFunction) -> Result {
    YIELD.store(function, Release);
    if world().is_ok() { apply_yield() } else { Ok(()) }
}

pub(super) fn apply_yield() -> Result {
    let hook = (!YIELD.load(Acquire).is_null()).then(|| Arc::new(let_others_run) as _);
    Ok(world()?.set_yield_hook(hook)?)
}

/// Also for a test that found nothing, since a loop of those is a wait too.
pub(super) fn let_others_run() {
    // SAFETY: it is null, or the program said that it is such a function.
    unsafe {
        if let Some(function) =
            std::mem::transmute::<Address, Option<unsafe extern "C" fn()>>(YIELD.load(Acquire))
        {
            function();
        }
    }
}
