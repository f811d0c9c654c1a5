//! The one way in which every call starts: check, select, look up the schedule, run.

use std::sync::Arc;
use std::time::Duration;

use rcoll_core::engine::{CallId, Deadline, Launch, Letter};
use rcoll_core::runtime::{Access, Caller};
use rcoll_core::schedule::{CacheKey, Plan, Schedule, Stencil, same_blocks};

use super::Communicator;
use crate::call::{Call, Described};
use crate::problem::Problem;
use crate::raw::{Checked, Element, Operation, Selector};
use crate::select::Choice;
use crate::{Error, Rank, Result, Status};

/// From this many bytes on, waking the background thread costs little beside the call.
const WORTH_A_WAKE_UP: usize = 4 << 20;

/// The schedule of a persistent call, which the cache cannot take away. A call whose leaders take
/// turns has none.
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

impl Prepared<'_> {
    #[inline(always)]
    fn deadline(&self) -> Option<Deadline> {
        self.timeout.and_then(Deadline::from_now)
    }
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
        // Read first, while the compiler still knows that it mostly does nothing.
        let record = call.record;
        let status = self.run_described(call.describe())?;
        record(&mut call.buffers, status);
        Ok(call.buffers)
    }

    /// Runs an operation of the [`raw`](crate::raw) layer to its end, and says what a receive found.
    #[inline(always)]
    pub fn run_raw(&self, operation: Operation<'_>) -> Result<Status> {
        self.run_described((Ok(operation), None))
    }

    #[inline(always)]
    fn run_described(&self, call: Described<'_>) -> Result<Status> {
        let mut status = Status::default();
        self.block_on(&self.prepare(call), &mut status).map_err(|error| *error)?;
        Ok(status)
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
        let Task::Collective(checked) = &call.task else {
            return self.run_other(&mut access, call, status);
        };
        // SAFETY: the call's borrows last until it has ended. Should anything unwind before that,
        // dropping `access` ends it.
        match unsafe { self.collective(&mut access, checked, call, None, Caller::Waits) }? {
            Some(id) => access.wait(id).map(drop).map_err(|error| self.blamed(error)),
            None => Ok(()),
        }
    }

    /// Runs any call to its end, though only a message in the quickest way.
    #[inline(never)]
    pub(super) fn run_other(
        &self,
        access: &mut Access<'_>,
        call: &Prepared<'_>,
        status: &mut Status,
    ) -> Result<(), Box<Error>> {
        if self.send_at_once(access, call) {
            return Ok(());
        }
        // A deadline counts from the launch, so nothing may wait before that.
        if let (&Task::Receive(selector, Some(into)), None) = (&call.task, call.timeout)
            // SAFETY: as in `block_on`.
            && let Some(found) = unsafe { access.receive_soon(self.inner.context, selector, into) }
        {
            *status = found;
            return Ok(());
        }
        // SAFETY: likewise.
        if let Some(id) = unsafe { self.launch(access, call) }? {
            *status = access.wait(id).map_err(|error| self.blamed(error))?;
        }
        Ok(())
    }

    /// Whether the call is a send, and has ended with no more ado.
    #[inline(always)]
    pub(super) fn send_at_once(&self, access: &mut Access<'_>, call: &Prepared<'_>) -> bool {
        // SAFETY: the call borrows its payload.
        matches!(&call.task, Task::Send(letter) if unsafe { access.send_at_once(self.inner.context, letter) })
    }

    /// Starts a call whose caller goes on with something else. Gives `None` if it has ended already.
    ///
    /// # Safety
    ///
    /// What `call` borrows is neither moved nor used until the call that this starts has ended.
    #[inline(always)]
    pub(crate) unsafe fn begin(
        &self,
        call: Described<'_>,
        pinned: Option<&Pinned>,
    ) -> Result<Option<CallId>, Box<Error>> {
        let large = call.0.as_ref().is_ok_and(|operation| operation.bytes() >= WORTH_A_WAKE_UP);
        // SAFETY: as the caller promises.
        unsafe { self.set_off(&self.prepare(call), pinned, large) }
    }

    /// # Safety
    ///
    /// As for [`Self::launch`].
    unsafe fn set_off(
        &self,
        call: &Prepared<'_>,
        pinned: Option<&Pinned>,
        large: bool,
    ) -> Result<Option<CallId>, Box<Error>> {
        let mut access = self.access()?;
        // SAFETY: as the caller promises.
        let id = unsafe {
            match &call.task {
                Task::Collective(checked) => {
                    self.collective(&mut access, checked, call, pinned, Caller::Leaves)?
                }
                _ if self.send_at_once(&mut access, call) => return Ok(None),
                _ => self.launch(&mut access, call)?,
            }
        };
        if large {
            access.hurry();
        }
        Ok(id)
    }

    /// Checks a call and builds its schedule, if it has just one.
    pub(crate) fn pin(&self, operation: Result<Operation<'_>>) -> Result<Option<Pinned>> {
        let pin = || {
            let Operation::Collective(exchange) = operation? else { return Ok(None) };
            let checked = Checked::new(&exchange, self.inner.seat).map_err(|error| *error)?;
            let (key, lists) = (
                checked.key(self.inner.plans.id),
                checked.lists().map(|lists| lists.map(Vec::from)),
            );
            let schedule = Arc::new(Planning(self, &checked).schedule(0));
            Ok((schedule.period() <= 1).then_some(Pinned { key, lists, schedule }))
        };
        pin().map_err(|error| self.fail(error))
    }

    /// Inlined into each typed call, where nearly all checks fold to nothing.
    #[inline(always)]
    pub(super) fn prepare<'a>(&self, (operation, timeout): Described<'a>) -> Prepared<'a> {
        let timeout = timeout.or(self.timeout);
        let task = match operation {
            Err(error) => Task::Fatal(error.into()),
            Ok(Operation::Collective(exchange)) => match Checked::new(&exchange, self.inner.seat) {
                Ok(checked) => Task::Collective(checked),
                Err(error) => Task::Fatal(error),
            },
            Ok(Operation::Send { input, element, to, tag, synchronous }) => {
                match self.check_peer("send to", to) {
                    Ok(()) => Task::Send(Letter {
                        to,
                        tag,
                        bytes: input.bytes(element.size()),
                        element,
                        synchronous,
                    }),
                    Err(error) => Task::Refused(error.into()),
                }
            }
            Ok(Operation::Receive { output, element, selector }) => {
                self.receiving(selector, Some((output.bytes(element.size()), element)))
            }
            Ok(Operation::Probe(selector)) => self.receiving(selector, None),
        };
        Prepared { task, timeout }
    }

    #[inline(always)]
    fn receiving(&self, selector: Selector, into: Option<(*mut [u8], Element)>) -> Task<'static> {
        match self.check_selector(selector) {
            Ok(()) => Task::Receive(selector, into),
            Err(error) => Task::Refused(error.into()),
        }
    }

    /// # Safety
    ///
    /// What the call borrows stays borrowed until it has ended.
    #[inline(never)]
    pub(super) unsafe fn launch(
        &self,
        access: &mut Access<'_>,
        call: &Prepared<'_>,
    ) -> Result<Option<CallId>, Box<Error>> {
        let context = self.inner.context;
        let started = match call.task {
            Task::Collective(ref checked) => {
                // SAFETY: as the caller promises.
                return unsafe { self.collective(access, checked, call, None, Caller::Leaves) };
            }
            Task::Send(letter) => {
                // SAFETY: likewise.
                access.start(|engine| unsafe { engine.send(context, letter, call.deadline()) })
            }
            // SAFETY: likewise.
            Task::Receive(selector, into) => access.start(|engine| unsafe {
                engine.receive(context, selector, into, call.deadline())
            }),
            Task::Fatal(ref error) => {
                access.engine().abort(context, Error::clone(error));
                Err(Error::clone(error))
            }
            Task::Refused(ref error) => Err(Error::clone(error)),
        };
        started.map(Some).map_err(|error| self.blamed(error))
    }

    /// # Safety
    ///
    /// As for [`Self::launch`].
    #[inline(always)]
    unsafe fn collective(
        &self,
        access: &mut Access<'_>,
        checked: &Checked<'_>,
        call: &Prepared<'_>,
        pinned: Option<&Pinned>,
        caller: Caller,
    ) -> Result<Option<CallId>, Box<Error>> {
        let (Checked { signature, memory, .. }, planner) = (checked, self.inner.plans.id);
        let launch =
            Launch { context: self.inner.context, signature, memory, deadline: call.deadline() };
        let pinned = pinned.filter(|pinned| pinned.fits(checked, planner));
        // SAFETY: as the caller promises.
        let begun = unsafe {
            access.begin(
                &launch,
                #[inline(always)]
                |cache, number| {
                    cache.get(
                        checked.key(planner),
                        checked.lists(),
                        number,
                        &Planning(self, checked),
                    )
                },
                pinned.map(|pinned| &pinned.schedule),
                caller,
            )
        };
        begun.map_err(|error| self.blamed(error))
    }

    #[inline(always)]
    pub(super) fn check_selector(&self, selector: Selector) -> Result<()> {
        let Some(source) = selector.source else { return Ok(()) };
        self.check_peer("receive from", source)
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
    fn schedule(&self, turn: u32) -> Schedule {
        let (planner, turn) = (&self.0.inner.plans.planner, turn as usize);
        self.1.pose(self.0.rank(), |problem| planner.plan(&Problem { turn, ..*problem }))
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
    fn fits(&self, checked: &Checked<'_>, planner: u64) -> bool {
        self.key == checked.key(planner)
            && self
                .lists
                .as_ref()
                .zip(checked.lists())
                .is_none_or(|(kept, lists)| same_blocks(kept, lists))
    }
}
