//! The one way in which every call starts: check, select, look up the schedule, run.

use std::sync::Arc;

use rcoll_core::engine::{CallId, Deadline, Letter};
use rcoll_core::runtime::Access;
use rcoll_core::schedule::{CacheKey, Schedule};

use super::Communicator;
use crate::call::{Call, Described, Held};
use crate::raw::{Checked, Operation, Selector};
use crate::select::Choice;
use crate::{Error, Rank, Result, Status};

/// From this many bytes on, waking the background thread costs little beside the call.
const WORTH_A_WAKE_UP: usize = 4 << 20;

/// The schedule of a persistent call, which the cache cannot take away.
pub(crate) struct Pinned {
    key: CacheKey,
    lists: Option<[Vec<usize>; 4]>,
    schedule: Arc<Schedule>,
}

impl Communicator {
    /// Runs a call to its end, and gives back its buffers.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let world = rcoll::init()?;
    /// world.run(rcoll::call::barrier().timeout(Duration::from_secs(5)))?;
    /// # rcoll::Result::Ok(())
    /// ```
    #[inline]
    pub fn run<B, A>(&self, mut call: Call<B, A>) -> Result<B> {
        let mut status = Status::default();
        self.block_on(&call.describe(), &mut status).map_err(|error| *error)?;
        call.record(status);
        Ok(call.buffers)
    }

    /// Which algorithm a collective would get, and why. Nothing is sent.
    pub fn explain<B, A>(&self, mut call: Call<B, A>) -> Result<Choice> {
        let Operation::Collective(exchange) = call.describe().0? else {
            return Err(Error::Argument("only a collective has an algorithm".into()));
        };
        Ok(Checked::new(&exchange, self.inner.seat)?
            .pose(self.rank(), |problem| self.inner.plans.planner.explain(problem)))
    }

    /// Not generic, so that each call in a user's program adds little code. Large values cross this
    /// boundary by reference: copying them would take as long as a small call does.
    fn block_on(&self, call: &Described<'_>, status: &mut Status) -> Result<(), Box<Error>> {
        let mut access = self.access()?;
        // SAFETY: the call's borrows last until the wait is over. Should anything unwind before
        // that, dropping `access` ends the call.
        let id = unsafe { self.launch(&mut access, call, None) }?;
        *status = access.wait(id).map_err(blamed)?;
        Ok(())
    }

    /// Starts a call whose caller goes on with something else.
    ///
    /// # Safety
    ///
    /// `call` is neither moved nor used until the call that this starts has ended.
    pub(crate) unsafe fn begin<B>(
        &self,
        call: &mut (dyn Held<B> + Send + '_),
        pinned: Option<&Pinned>,
    ) -> Result<CallId, Box<Error>> {
        let call = call.describe();
        let large = call.0.as_ref().is_ok_and(|operation| operation.bytes() >= WORTH_A_WAKE_UP);
        let mut access = self.access()?;
        // SAFETY: as the caller promises.
        let id = unsafe { self.launch(&mut access, &call, pinned) }?;
        if large {
            access.hurry();
        }
        Ok(id)
    }

    /// Checks a call and builds its schedule, if it has one.
    pub(crate) fn pin(&self, operation: Result<Operation<'_>>) -> Result<Option<Pinned>> {
        let pin = || {
            let Operation::Collective(exchange) = operation? else { return Ok(None) };
            let checked = Checked::new(&exchange, self.inner.seat)?;
            let (key, lists) = (
                checked.key(self.inner.plans.id),
                checked.lists().map(|lists| lists.map(Vec::from)),
            );
            Ok(Some(Pinned { key, lists, schedule: Arc::new(self.schedule(&checked)) }))
        };
        pin().map_err(|error| self.fail(error))
    }

    /// # Safety
    ///
    /// What the call borrows stays borrowed until it has ended.
    #[inline(never)]
    pub(super) unsafe fn launch(
        &self,
        access: &mut Access<'_>,
        (operation, timeout): &Described<'_>,
        pinned: Option<&Pinned>,
    ) -> Result<CallId, Box<Error>> {
        let context = self.inner.context;
        let deadline = || timeout.or(self.timeout).and_then(Deadline::from_now);
        let started = match *operation {
            // Peers may be waiting for this call, whatever it was.
            Err(ref error) => Err(self.refuse(access, error.clone())),
            Ok(Operation::Collective(ref exchange)) => {
                let checked = Checked::new(exchange, self.inner.seat)
                    .map_err(|error| self.refuse(access, error))?;
                let (key, lists) = (checked.key(self.inner.plans.id), checked.lists());
                access.start(
                    #[inline(always)]
                    |engine, cache| {
                        let schedule = match pinned.filter(|pinned| pinned.fits(key, lists)) {
                            Some(pinned) => &pinned.schedule,
                            None => cache.get(key, lists, || self.schedule(&checked)),
                        };
                        // SAFETY: as the caller promises.
                        unsafe {
                            engine.start(
                                context,
                                checked.signature,
                                schedule,
                                checked.memory,
                                deadline(),
                            )
                        }
                    },
                )
            }
            Ok(Operation::Send { ref input, element, to, tag, synchronous }) => {
                self.check_peer("send to", to)?;
                let letter =
                    Letter { to, tag, bytes: input.bytes(element.size()), element, synchronous };
                // SAFETY: likewise.
                access.start(|engine, _| unsafe { engine.send(context, letter, deadline()) })
            }
            Ok(Operation::Receive { ref output, element, selector }) => {
                self.check_selector(selector)?;
                let into = Some((output.bytes(element.size()), element));
                // SAFETY: likewise.
                access.start(|engine, _| unsafe {
                    engine.receive(context, selector, into, deadline())
                })
            }
            Ok(Operation::Probe(selector)) => {
                self.check_selector(selector)?;
                // SAFETY: a probe has no buffer.
                access.start(|engine, _| unsafe {
                    engine.receive(context, selector, None, deadline())
                })
            }
        };
        started.map_err(blamed)
    }

    #[cold]
    fn schedule(&self, checked: &Checked<'_>) -> Schedule {
        checked.pose(self.rank(), |problem| self.inner.plans.planner.plan(problem))
    }

    #[cold]
    fn refuse(&self, access: &mut Access<'_>, error: Error) -> Error {
        access.engine().abort(self.inner.context, error.clone());
        error
    }

    #[inline]
    pub(super) fn check_selector(&self, selector: Selector) -> Result<()> {
        selector.source.map_or(Ok(()), |source| self.check_peer("receive from", source))
    }

    #[inline]
    pub(crate) fn check_peer(&self, verb: &str, peer: Rank) -> Result<()> {
        match self.size() {
            size if peer < size => Ok(()),
            size => Err(Error::Argument(format!(
                "cannot {verb} rank {peer}: the ranks are 0 to {}",
                size - 1
            ))),
        }
    }
}

impl Pinned {
    /// Whether the call is still the one that was planned. Its buffers may have been replaced.
    #[inline]
    fn fits(&self, key: CacheKey, lists: Option<[&[usize]; 4]>) -> bool {
        self.key == key
            && self.lists.as_ref().map(|lists| lists.each_ref().map(Vec::as_slice)) == lists
    }
}

/// Tells the launcher who is to blame, before this rank exits on the error and looks guilty itself.
#[cold]
pub(crate) fn blame(error: &Error) {
    rcoll_transports::blame::tell(error);
}

#[cold]
pub(crate) fn blamed(error: Error) -> Box<Error> {
    blame(&error);
    Box::new(error)
}
