//! The one way in which every call starts: check, select, look up the schedule, run.

use std::sync::Arc;
use std::time::Duration;

use rcoll_core::engine::{CallId, Deadline, Letter};
use rcoll_core::runtime::Access;
use rcoll_core::schedule::{CacheKey, Plan, Schedule, Stencil};

use super::Communicator;
use crate::call::{Call, Described, Held};
use crate::raw::{Checked, Element, Operation, Selector};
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

/// A call whose arguments have been checked.
pub(super) struct Prepared<'a> {
    task: Task<'a>,
    timeout: Option<Duration>,
}

enum Task<'a> {
    Collective(Checked<'a>),
    Send(Letter),
    Receive(Selector, Option<(*mut [u8], Element)>),
    /// It cannot start, and peers may be waiting for it.
    Fatal(Box<Error>),
    /// It cannot start, and concerns nobody else.
    Refused(Box<Error>),
}

impl Communicator {
    /// Runs a call to its end, and gives back its buffers.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let world = rcoll::init()?;
    /// world.run(rcoll::call::barrier().timeout(Duration::from_secs(5)))?;
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    #[inline(always)]
    pub fn run<B, A>(&self, mut call: Call<B, A>) -> Result<B> {
        let mut status = Status::default();
        self.block_on(&self.prepare(call.describe()), &mut status).map_err(|error| *error)?;
        call.record(status);
        Ok(call.buffers)
    }

    /// Which algorithm a collective would get, and why. Nothing is sent.
    pub fn explain<B, A>(&self, mut call: Call<B, A>) -> Result<Choice> {
        let Operation::Collective(exchange) = call.describe().0? else {
            return Err(Error::Argument("only a collective has an algorithm".into()));
        };
        Ok(Checked::new(&exchange, self.inner.seat)
            .map_err(|error| *error)?
            .pose(self.rank(), |problem| self.inner.plans.planner.explain(problem)))
    }

    /// Not generic, so that each call in a user's program adds little code. Large values cross this
    /// boundary by reference: copying them would take as long as a small call does.
    fn block_on(&self, call: &Prepared<'_>, status: &mut Status) -> Result<(), Box<Error>> {
        let mut access = self.access()?;
        // SAFETY: the call's borrows last until the wait is over. Should anything unwind before
        // that, dropping `access` ends the call.
        let id = unsafe { self.launch(&mut access, call, None) }?;
        *status = access.wait(id).map_err(|error| self.blamed(error))?;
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
        let call = self.prepare(call);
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
            let checked = Checked::new(&exchange, self.inner.seat).map_err(|error| *error)?;
            let (key, lists) = (
                checked.key(self.inner.plans.id),
                checked.lists().map(|lists| lists.map(Vec::from)),
            );
            Ok(Some(Pinned { key, lists, schedule: Arc::new(Planning(self, &checked).schedule()) }))
        };
        pin().map_err(|error| self.fail(error))
    }

    /// Inlined into each typed call, where nearly all checks fold to nothing.
    #[inline(always)]
    pub(super) fn prepare<'a>(&self, (operation, timeout): Described<'a>) -> Prepared<'a> {
        let unless = |check: Result<()>, task| {
            check.map_or_else(|error| Task::Refused(error.into()), |()| task)
        };
        let task = match operation {
            Err(error) => Task::Fatal(error.into()),
            Ok(Operation::Collective(exchange)) => match Checked::new(&exchange, self.inner.seat) {
                Ok(checked) => Task::Collective(checked),
                Err(error) => Task::Fatal(error),
            },
            Ok(Operation::Send { input, element, to, tag, synchronous }) => {
                let letter =
                    Letter { to, tag, bytes: input.bytes(element.size()), element, synchronous };
                unless(self.check_peer("send to", to), Task::Send(letter))
            }
            Ok(Operation::Receive { output, element, selector }) => {
                let into = Some((output.bytes(element.size()), element));
                unless(self.check_selector(selector), Task::Receive(selector, into))
            }
            Ok(Operation::Probe(selector)) => {
                unless(self.check_selector(selector), Task::Receive(selector, None))
            }
        };
        Prepared { task, timeout: timeout.or(self.timeout) }
    }

    /// # Safety
    ///
    /// What the call borrows stays borrowed until it has ended.
    #[inline(never)]
    pub(super) unsafe fn launch(
        &self,
        access: &mut Access<'_>,
        call: &Prepared<'_>,
        pinned: Option<&Pinned>,
    ) -> Result<CallId, Box<Error>> {
        let context = self.inner.context;
        let deadline = || call.timeout.and_then(Deadline::from_now);
        let started = access.start(
            #[inline(always)]
            |engine, cache| match call.task {
                Task::Collective(ref checked) => {
                    let (key, lists) = (checked.key(self.inner.plans.id), checked.lists());
                    let schedule = match pinned.filter(|pinned| pinned.fits(key, lists)) {
                        Some(pinned) => &pinned.schedule,
                        None => cache.get(key, lists, &Planning(self, checked)),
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
                }
                // SAFETY: likewise.
                Task::Send(letter) => unsafe { engine.send(context, letter, deadline()) },
                // SAFETY: likewise.
                Task::Receive(selector, into) => unsafe {
                    engine.receive(context, selector, into, deadline())
                },
                Task::Fatal(ref error) => {
                    engine.abort(context, Error::clone(error));
                    Err(Error::clone(error))
                }
                Task::Refused(ref error) => Err(Error::clone(error)),
            },
        );
        started.map_err(|error| self.blamed(error))
    }

    #[inline]
    pub(super) fn check_selector(&self, selector: Selector) -> Result<()> {
        selector.source.map_or(Ok(()), |source| self.check_peer("receive from", source))
    }

    #[inline]
    pub(crate) fn check_peer(&self, verb: &str, peer: Rank) -> Result<()> {
        match self.size() {
            size if peer < size => Ok(()),
            size => Err(no_such_rank(verb, peer, size)),
        }
    }
}

#[cold]
fn no_such_rank(verb: &str, peer: Rank, size: usize) -> Error {
    Error::Argument(format!("cannot {verb} rank {peer}: the ranks are 0 to {}", size - 1))
}

/// A collective whose schedule may have to be made.
struct Planning<'a>(&'a Communicator, &'a Checked<'a>);

impl Plan for Planning<'_> {
    #[cold]
    fn schedule(&self) -> Schedule {
        self.1.pose(self.0.rank(), |problem| self.0.inner.plans.planner.plan(problem))
    }

    #[cold]
    fn stencil(&self) -> Option<Stencil> {
        self.1.pose(self.0.rank(), |problem| self.0.inner.plans.planner.stencil(problem))
    }

    fn element(&self) -> usize {
        { self.1.signature.element }.size()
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
