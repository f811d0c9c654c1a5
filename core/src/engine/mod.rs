//! The engine: runs schedules and point-to-point messages over a transport.
//!
//! It is a state machine with no thread, lock or clock of its own, so that a simulator can drive it
//! in virtual time. The [`Runtime`](crate::runtime::Runtime) drives it for real:
//!
//! - [`Engine::start`] and its kin begin calls.
//! - [`Engine::progress`] moves them on, and [`Engine::take`] gives their results.
//! - [`Engine::hear`] and [`Engine::tick`] are the slow path: deaths, deadlines and mismatches.
//! - [`Engine::agree`] and [`Engine::shrink`] let the survivors of a failure go on.

mod agreements;
mod call;
mod context;
mod dash;
mod express;
mod failure;
mod notice;
mod recent;
mod run;
mod site;
mod watchdog;
mod wire;

use std::sync::Arc;

use self::agreements::Agreements;
pub use self::agreements::Verdict;
use self::call::{Call, State};
pub use self::call::{CallId, Deadline, Launch, Memory, Selector, Status};
use self::context::Contexts;
pub use self::context::{Context, ContextId, Membership};
use self::express::Express;
use self::failure::Failures;
use self::watchdog::Watchdog;
pub use self::wire::Loopback;
use self::wire::{LETTER, Outgoing, Report, Token, Wanted, Wire};
use crate::control::Control;
use crate::element::Element;
use crate::frame::{Header, Kind};
use crate::schedule::Schedule;

use crate::signature::{Collective, Signature};
use crate::transport::{Pause, Transport};
use crate::{Error, Rank, Result};

/// The most calls that may have started, and not had their result taken, in one group.
pub const MAX_IN_FLIGHT: usize = 1 << 20;

/// Up to so many places for calls are kept when none is in use.
const SPARE_CALLS: usize = 4096;

/// How many blocks of scratch memory are kept for later calls, and the largest.
const SPARE_SCRATCH: (usize, usize) = (4, 16 << 20);

/// One rank's calls in one group.
pub struct Engine {
    rank: Rank,
    size: usize,
    wire: Wire,
    control: Option<Arc<dyn Control>>,
    contexts: Contexts,
    calls: Vec<Call>,
    vacant: Vec<u32>,
    running: usize,
    express: Option<Express>,
    /// Calls that have ended since the driver last asked.
    ended: Vec<CallId>,
    spare_scratch: Vec<Box<[u8]>>,
    failures: Failures,
    watchdog: Watchdog,
    agreements: Agreements,
}

// SAFETY: the raw pointers within are the buffers and kernels of calls. Whoever starts a call
// promises that any thread may use them until it ends.
unsafe impl Send for Engine {}

/// A point-to-point message to send.
#[derive(Clone, Copy, Debug)]
pub struct Letter {
    /// The receiver, as a rank of the context.
    pub to: Rank,
    /// What the receiver selects it by.
    pub tag: u32,
    /// Its payload.
    pub bytes: *const [u8],
    /// The type of the payload.
    pub element: Element,
    /// Whether the send ends only once a receive has taken it.
    pub synchronous: bool,
}

impl Engine {
    /// The engine of `rank` in a job of `size`. Without a control plane, failures stay local.
    pub fn new(
        rank: Rank,
        size: usize,
        transport: Box<dyn Transport>,
        control: Option<Arc<dyn Control>>,
    ) -> Engine {
        Engine {
            rank,
            size,
            wire: Wire::new(rank, size, transport),
            control,
            contexts: Contexts::default(),
            calls: Vec::new(),
            vacant: Vec::new(),
            running: 0,
            express: None,
            ended: Vec::new(),
            spare_scratch: Vec::new(),
            failures: Failures::default(),
            watchdog: Watchdog::default(),
            agreements: Agreements::default(),
        }
    }

    /// Has outputs of `len` bytes or more written past the cache, and so not by their kernels.
    pub(crate) fn stream_from(&mut self, len: usize) {
        self.wire.streams_from = len;
    }

    /// Opens a context. This is local: peers open theirs when they like.
    pub fn open(&mut self, membership: Membership) -> Result<Context> {
        let failure = self.failures.of_context(membership.id.0);
        self.contexts.open(membership, failure)
    }

    /// Closes a context, once its running calls have ended.
    pub fn close(&mut self, context: Context) {
        self.contexts.release(context);
    }

    /// The number that the next collective of `context` gets.
    #[inline(always)]
    pub fn next_call(&self, context: Context) -> u32 {
        self.contexts[context].calls
    }

    /// Starts the next collective of `context`. If it cannot start, the context fails.
    ///
    /// # Safety
    ///
    /// Until the call has ended, its buffers and its kernel stay valid for any thread,
    /// nothing writes the input, and nothing else uses the output.
    #[inline(always)]
    pub unsafe fn start(
        &mut self,
        launch: &Launch<'_>,
        schedule: &Arc<Schedule>,
    ) -> Result<CallId> {
        self.resume(launch, schedule, 0)
    }

    /// Starts a collective that has `taken` its first steps already.
    #[inline(never)]
    fn resume(
        &mut self,
        launch: &Launch<'_>,
        schedule: &Arc<Schedule>,
        taken: usize,
    ) -> Result<CallId> {
        let Launch { context, signature, memory, deadline } = *launch;
        let Some(id) = self.admit(context, *signature, deadline) else {
            let error = self.refusal(context);
            self.abort(context, error.clone());
            return Err(error);
        };
        let (record, call) = (&mut self.contexts[context], &mut self.calls[id.index()]);
        let heading = record.heading(signature);
        call.number = Some(record.number(*signature));
        match call.run.load(schedule, heading, memory, taken, &mut self.spare_scratch) {
            Ok(()) if call.run.is_sequential() => self.try_express(Express::Collective(id)),
            Ok(()) => self.unfold(id),
            Err(error) => self.fail(context, *error),
        }
        self.settle();
        self.compare_with_early(heading.context, heading.call);
        Ok(id)
    }

    /// Starts sending a point-to-point message.
    ///
    /// # Safety
    ///
    /// Until the call has ended, the payload stays valid for any thread, and unchanged.
    #[inline(always)]
    pub unsafe fn send(
        &mut self,
        context: Context,
        letter: Letter,
        deadline: Option<Deadline>,
    ) -> Result<CallId> {
        let (Letter { bytes, synchronous, .. }, (peer, mut header)) =
            (letter, self.address(context, &letter));
        let id =
            self.admit(context, header.signature, deadline).ok_or_else(|| self.refusal(context))?;
        header.call = self.wire.next_letter(peer);
        if (!synchronous && self.wire.send_at_once(peer, header, bytes))
            || self
                .wire
                .send(peer, Outgoing { token: Some(Token::whole(id.0)), header, bytes, grain: 1 })
        {
            self.end(id, None);
        }
        self.settle();
        Ok(id)
    }

    /// Starts receiving a point-to-point message `into` a buffer of some type. Without a buffer,
    /// the call only waits until there is such a message.
    ///
    /// # Safety
    ///
    /// Until the call has ended, the buffer stays valid for any thread, and nothing else uses it.
    #[inline(always)]
    pub unsafe fn receive(
        &mut self,
        context: Context,
        selector: Selector,
        into: Option<(*mut [u8], Element)>,
        deadline: Option<Deadline>,
    ) -> Result<CallId> {
        let (wire_context, selector) = self.select(context, selector);
        let element = into.map_or(Element::BYTE, |(_, element)| element);
        let signature = Signature { element, ..Signature::of(Collective::RECEIVE) };
        let id = self.admit(context, signature, deadline).ok_or_else(|| self.refusal(context))?;
        let token = Token::whole(id.0);
        self.try_express(Express::Receive(Wanted { token, context: wire_context, selector, into }));
        Ok(id)
    }

    /// The oldest message that has arrived, has no receive, and is taken by `selector`.
    pub fn probe(&mut self, context: Context, selector: Selector) -> Result<Option<Status>> {
        self.sweep();
        self.health(context)?;
        let (wire_context, selector) = self.select(context, selector);
        Ok(self.wire.unread(wire_context, selector))
    }

    /// Withdraws a receive that has not found its message, which then ends with
    /// [`Error::Aborted`]. Returns whether it was not too late.
    pub fn withdraw(&mut self, id: CallId) -> bool {
        self.leave_express();
        let withdrawn = self.wire.unwant(id.0);
        if withdrawn {
            self.end(id, Some(Error::Aborted("the receive was withdrawn".into()).into()));
        }
        self.settle();
        withdrawn
    }

    /// Withdraws every receive that has not found its message.
    pub fn withdraw_all(&mut self) {
        for index in 0..self.calls.len() as u32 {
            self.fail_unmatched(CallId(index), Error::Closed);
        }
        self.settle();
    }

    /// One pass over the peers that calls wait for. Returns whether anything happened.
    #[inline]
    pub fn progress(&mut self) -> bool {
        match self.express {
            Some(_) => self.sprint(),
            None => self.pass(false),
        }
    }

    /// One pass over all peers, taking in frames that have no receive yet. That frees their senders,
    /// at the price of a copy. A driver must sweep before it sleeps.
    pub fn sweep(&mut self) -> bool {
        self.leave_express();
        self.pass(true)
    }

    /// Whether the call has ended.
    #[inline]
    pub fn has_ended(&self, id: CallId) -> bool {
        matches!(self.calls[id.index()].state, State::Over)
    }

    /// The result of a call that has ended. After this the id means nothing.
    #[inline(always)]
    pub fn take(&mut self, id: CallId) -> Option<Result<Status>> {
        self.has_ended(id).then(|| self.vacate(id).map_err(|error| *error))
    }

    /// Like [`Engine::take`], for a call that has ended.
    #[inline(always)]
    pub(crate) fn vacate(&mut self, id: CallId) -> Result<Status, Box<Error>> {
        let call = &mut self.calls[id.index()];
        call.state = State::Vacant;
        self.vacant.push(id.0);
        call.error.take().map_or(Ok(call.matched.unwrap_or_default()), Err)
    }

    /// A call that has ended and was not given here before. A driver must ask until there is none.
    #[inline]
    pub fn next_ended(&mut self) -> Option<CallId> {
        self.ended.pop()
    }

    /// How many calls have not ended.
    #[inline]
    pub fn running(&self) -> usize {
        self.running
    }

    /// Whether anything needs [`Engine::progress`].
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.running > 0 || self.wire.has_backlog()
    }

    /// The ranks that calls are waiting for, as of the last pass.
    #[inline]
    pub fn awaited(&self) -> impl Iterator<Item = Rank> {
        self.wire.awaited()
    }

    /// How to wait on a shared CPU, if the transport can tell.
    #[inline]
    pub fn advise(&mut self) -> Option<Pause> {
        self.wire.advise()
    }

    /// The signature of a call and, for a collective, its context and number.
    pub fn describe(&self, id: CallId) -> (Signature, Option<(u64, u32)>) {
        let call = &self.calls[id.index()];
        let count = call.matched.map_or(call.signature.count, |status| status.count as u64);
        (
            Signature { count, ..call.signature },
            call.number.map(|number| (call.run.context(), number)),
        )
    }

    /// The number of ranks in the job.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Payload bytes sent to `peer`, and received from it.
    pub fn traffic(&self, peer: Rank) -> (u64, u64) {
        self.wire.traffic(peer)
    }

    /// The transport, for the driver to sleep on and to close.
    pub fn transport(&mut self) -> &mut dyn Transport {
        self.wire.transport()
    }

    /// Gives up the transport of an engine that has been shut down, so that it can be dropped while
    /// handles to the engine remain.
    pub(crate) fn release_transport(&mut self) -> Box<dyn Transport> {
        self.wire.release_transport()
    }

    /// The job's rank that a letter goes to, and its header but for its number.
    #[inline(always)]
    fn address(&self, context: Context, letter: &Letter) -> (Rank, Header) {
        let Letter { to, tag, bytes, element, synchronous } = *letter;
        let Membership { id, members, rank, .. } = &self.contexts[context].membership;
        let count = bytes.len().checked_div(element.size()).unwrap_or(0) as u64;
        let signature =
            Signature { count, root: *rank as u32, element, ..Signature::of(Collective::SEND) };
        let (len, kind) = (bytes.len() as u32, if synchronous { Kind::ASK } else { Kind::EAGER });
        (members[to], Header { context: id.0 | LETTER, call: 0, tag, len, signature, kind })
    }

    #[inline]
    fn select(&self, context: Context, selector: Selector) -> (u64, Selector) {
        let Membership { id, members, .. } = &self.contexts[context].membership;
        (
            id.0 | LETTER,
            Selector { source: selector.source.map(|source| members[source]), ..selector },
        )
    }

    /// Gives a new call its place, unless there is a [`Engine::refusal`].
    #[inline(always)]
    fn admit(
        &mut self,
        context: Context,
        signature: Signature,
        deadline: Option<Deadline>,
    ) -> Option<CallId> {
        self.leave_express();
        if self.contexts[context].failure.is_some() {
            return None;
        }
        let id = CallId(self.vacant.pop().or_else(|| self.grow())?);
        let call = &mut self.calls[id.index()];
        (call.state, call.context, call.signature) = (State::Running, context, signature);
        (call.number, call.matched, call.deadline, call.stall) = (None, None, None, None);
        if deadline.is_some() {
            call.deadline = deadline;
            self.watchdog.expect_call(deadline);
        }
        self.contexts.hold(context);
        self.running += 1;
        Some(id)
    }

    #[cold]
    fn grow(&mut self) -> Option<u32> {
        (self.calls.len() < MAX_IN_FLIGHT).then(|| {
            self.calls.push(Call::default());
            self.calls.len() as u32 - 1
        })
    }

    /// Gives back the memory of a burst of calls, once all of them are over.
    fn shed_calls(&mut self) {
        if self.calls.len() > SPARE_CALLS
            && self.vacant.len() == self.calls.len()
            && self.ended.is_empty()
        {
            (self.calls, self.vacant) = Default::default();
        }
    }

    #[cold]
    fn refusal(&mut self, context: Context) -> Error {
        let full =
            || Error::Limit(format!("{MAX_IN_FLIGHT} calls are in flight, which is the limit"));
        self.health(context).err().unwrap_or_else(full)
    }

    /// Runs the rest of a collective by its graph.
    #[inline(never)]
    fn unfold(&mut self, id: CallId) {
        self.calls[id.index()].run.unfold();
        self.advance(id);
    }

    fn pass(&mut self, all: bool) -> bool {
        let moved = self.wire.pass(all).unwrap_or_else(|error| {
            self.abort_all(Error::Transport(error.to_string()));
            false
        });
        while let Some((rank, header)) = self.wire.kept.pop() {
            self.compare(rank, &header);
        }
        let reported = !self.wire.reports.is_empty();
        self.settle();
        moved || reported
    }

    /// Acts on what the wire has reported, and lets out what that sends. Every method that may have
    /// changed anything ends with this.
    #[inline(always)]
    fn settle(&mut self) {
        if !self.wire.reports.is_empty() {
            self.read_reports();
        }
        if self.failures.unsettled {
            self.settle_failures();
        }
        self.wire.flush();
    }

    fn read_reports(&mut self) {
        while let Some(report) = self.wire.reports.pop_front() {
            match report {
                Report::Done(token) => self.step_ended(token, false),
                Report::Relayed(token) => self.step_ended(token, true),
                Report::Matched(token, status) => {
                    self.calls[token.call as usize].matched = Some(status)
                }
                Report::Unfit(token, error) => self.fail_call(CallId(token.call), *error),
                Report::Failed(token, error) => {
                    self.fail(self.calls[token.call as usize].context, *error)
                }
            }
        }
    }

    #[inline]
    fn step_ended(&mut self, token: Token, relayed: bool) {
        let id = CallId(token.call);
        match &mut self.calls[id.index()] {
            call if !call.is_running() => {}
            Call { number: Some(_), run, .. } => {
                run.ended(token, relayed);
                self.advance(id);
            }
            _ => self.end(id, None),
        }
    }

    #[inline]
    fn advance(&mut self, id: CallId) {
        let call = &mut self.calls[id.index()];
        let context = call.context;
        match call.run.advance(id.0, &self.contexts[context].membership.members, &mut self.wire) {
            Ok(false) => {}
            Ok(true) => self.end(id, None),
            Err(error) => self.fail(context, *error),
        }
    }

    /// Ends a call of which nothing is left in the wire.
    #[inline]
    fn end(&mut self, id: CallId, error: Option<Box<Error>>) {
        let call = &mut self.calls[id.index()];
        (call.state, call.error) = (State::Over, error);
        (self.express, self.wire.expected) = (None, None);
        if !call.run.scratch.is_empty() {
            let scratch = std::mem::take(&mut call.run.scratch);
            if self.spare_scratch.len() < SPARE_SCRATCH.0 && scratch.len() <= SPARE_SCRATCH.1 {
                self.spare_scratch.push(scratch);
            }
        }
        self.contexts.release(call.context);
        self.running -= 1;
        self.ended.push(id);
    }
}
