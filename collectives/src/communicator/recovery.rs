//! Carrying on after a failure.

use std::time::Duration;

use rcoll_core::engine::{CallId, Context, Deadline, Engine, Verdict};

use super::Communicator;
use crate::join::Origin;
use crate::{Error, Rank, Result};

/// What all survivors learn alike from [`Communicator::agree_bits`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agreement {
    /// The bitwise AND over all members that are not lost.
    pub bits: u64,
    /// The members that are lost, in order, as ranks of the communicator.
    pub lost: Vec<Rank>,
}

/// A communicator with other members, and where those of the old one went.
#[derive(Clone, Debug)]
pub struct Regrouped {
    /// The new communicator. Those that stay keep their order, and come before any newcomer.
    pub comm: Communicator,
    /// For each rank of the old communicator, its rank in the new one.
    pub new_ranks: Vec<Option<Rank>>,
}

/// # Recovery
///
/// Every member that is left makes these calls, in the same order. They work on a communicator that
/// has failed, and go on when more members are lost meanwhile.
///
/// They need a majority of the members, not counting those whose exit is confirmed. So one of two
/// ranks survives a crash, and at most one side of a partition goes on. On the other side they give
/// [`Error::NoMajority`], now and ever after.
impl Communicator {
    /// Whether every member is still there and says `ok`. All survivors get the same answer.
    ///
    /// A collective may succeed on one rank and fail on another. This tells them all whether to
    /// keep its result.
    ///
    /// ```
    /// # let (mut world, mut gradient) = (rcoll::init()?, [1.0]);
    /// let step = world.allreduce_in_place(&mut gradient, rcoll::op::Sum);
    /// if !world.agree(step.is_ok())? {
    ///     world = world.shrink()?.comm; // and repeat the step
    /// }
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn agree(&self, ok: bool) -> Result<bool> {
        let Agreement { bits, lost } = self.agree_bits(ok.into())?;
        Ok(bits == 1 && lost.is_empty())
    }

    /// The bitwise AND of the survivors' `bits`, and who is lost.
    pub fn agree_bits(&self, bits: u64) -> Result<Agreement> {
        let verdict =
            self.settle(|engine, context, deadline| engine.agree(context, bits, deadline))?;
        Ok(Agreement { bits: verdict.bits, lost: verdict.out })
    }

    /// A working communicator of the members that are left, in their old order.
    ///
    /// With nobody lost, that is a fresh start after an abort, a mismatch or a timeout. If the link
    /// between two live members is broken, one of them gets
    /// [`Error::Excluded`]. A member that dies in the last moments of the
    /// call may still be counted: the first call that needs it then fails, as after any death.
    ///
    /// After a timeout, call it again to go on waiting for the same result.
    pub fn shrink(&self) -> Result<Regrouped> {
        let Verdict { out, successor, .. } =
            self.settle(|engine, context, deadline| engine.shrink(context, true, deadline))?;
        let staying: Vec<Rank> =
            (0..self.size()).filter(|rank| out.binary_search(rank).is_err()).collect();
        let new_ranks = (0..self.size()).map(|rank| staying.binary_search(&rank).ok()).collect();
        Ok(Regrouped { comm: self.part(successor, &staying, None)?, new_ranks })
    }

    /// Leaves on purpose while the other members call [`shrink`](Self::shrink), and then
    /// [closes](Self::close) the group. Nobody sees an error.
    pub fn leave(self) -> Result<()> {
        self.settle(|engine, context, deadline| engine.shrink(context, false, deadline))?;
        self.close()
    }

    /// The members that this rank knows to be gone, as ranks of this communicator. It asks nobody.
    pub fn lost(&self) -> Result<Vec<Rank>> {
        let lost: Vec<Rank> = self.access()?.engine().lost().map(|(rank, _)| rank).collect();
        let is_lost = |rank: &Rank| lost.binary_search(&self.world_ranks()[*rank]).is_ok();
        Ok((0..self.size()).filter(is_lost).collect())
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.inner.group.origin
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Ends a communicator that has grown. Otherwise a minority of the new one could go back to it.
    pub(crate) fn retire(&self) -> Result<()> {
        self.access()?.engine().retire(self.inner.context, Error::Outgrown);
        Ok(())
    }

    fn settle(
        &self,
        start: impl FnOnce(&mut Engine, Context, Option<Deadline>) -> Result<CallId>,
    ) -> Result<Verdict> {
        let deadline = self.timeout.and_then(Deadline::from_now);
        let mut access = self.access()?;
        let id = access.start(|engine| start(engine, self.inner.context, deadline))?;
        access.wait(id)?;
        Ok(access.engine().take_verdict(id).expect("an agreement that ends well has a verdict"))
    }
}
