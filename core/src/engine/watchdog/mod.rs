//! The slow path: finds out why calls take long, so that none hangs in silence.
//!
//! | Module | Question |
//! |---|---|
//! | `losses` | Does the call need a rank that is gone? |
//! | `audit` | Is a peer in a different call? |
//! | `roll_call` | Who has not arrived? |
//! | `deadlines` | Is it time to give up, or to say so in the log? |

mod audit;
mod deadlines;
mod losses;
mod roll_call;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use self::audit::Audit;
use self::losses::Losses;
use self::roll_call::Rolls;
pub(super) use self::roll_call::{Answer, RollCall};
use super::notice::Name;
use super::{CallId, Deadline, Engine};
use crate::Rank;
use crate::error::Ranks;

/// How often running calls are looked at.
const PERIOD: Duration = Duration::from_millis(50);
/// The most sweeps in one tick, so that the thread that ticks soon gets back to its heartbeats.
const IDLE_SWEEPS: usize = 256;
/// A tick visits every call and early message. With more than this many, a rest follows it that
/// neither news nor deadlines cut short, or else ticks would crowd out the calls themselves.
const FEW: usize = 256;
/// That rest, for each of them: a few times what the visit costs.
const REST_PER_VISIT: Duration = Duration::from_micros(3);
/// The most probes and roll calls in one tick, however many calls wait.
const NOTICES: usize = 16;

#[derive(Default)]
pub(super) struct Watchdog {
    pub losses: Losses,
    pub audit: Audit,
    pub rolls: Rolls,
    /// When there next is something to do. `None` for at once.
    next_tick: Option<Instant>,
    /// The rest that the last tick has earned. It starts at the next look at the clock, since
    /// nobody knows how long the tick itself took.
    rest: Option<Duration>,
    rests_until: Option<Instant>,
    /// How many more notices this tick may send.
    allowance: usize,
}

/// What the watchdog remembers of a call that takes its time.
pub(super) struct Stall {
    since: Instant,
    next_probe: Instant,
    probes: u32,
    roll_called: bool,
    logged: bool,
}

/// A running call, as one tick sees it.
struct Waiter {
    id: CallId,
    /// Point-to-point calls have none.
    name: Option<Name>,
    /// The ranks that it has messages with, in order.
    waits_for: Vec<Rank>,
}

impl Watchdog {
    /// Brings the next tick forward if a new call may need it.
    #[inline]
    pub fn expect_call(&mut self, deadline: Option<Deadline>) {
        if let Some(deadline) = deadline {
            self.tick_by(deadlines::roll_call_time(deadline));
        }
    }

    pub fn tick_at_once(&mut self) {
        self.next_tick = None;
    }

    #[inline]
    fn tick_by(&mut self, time: Instant) {
        self.next_tick = self.next_tick.min(Some(time));
    }

    fn may_send(&mut self) -> bool {
        self.allowance.checked_sub(1).map(|left| self.allowance = left).is_some()
    }
}

impl Engine {
    /// Enforces deadlines, fails calls that need a lost rank, and looks for mismatched calls.
    /// Returns when to call it again, if any call is still running then. Calling early costs little.
    pub fn tick(&mut self, now: Instant) -> Instant {
        if let Some(rest) = self.watchdog.rest.take() {
            self.watchdog.rests_until = Some(now + rest);
        }
        if let Some(end) = self.watchdog.rests_until.filter(|&end| now < end && self.running > 0) {
            return end;
        }
        if let Some(next) = self.watchdog.next_tick
            && now < next
            && self.wire.broken.is_empty()
        {
            return next;
        }
        (self.watchdog.next_tick, self.watchdog.allowance) = (Some(now + PERIOD), NOTICES);
        // A sweep takes one large frame from each peer. With no call running, nothing else reads the
        // rest, and a peer that is closing cannot leave until it has been read.
        for _ in 0..IDLE_SWEEPS {
            if !self.sweep() || self.running > 0 {
                break;
            }
        }
        self.judge_links(now);
        self.shed_calls();

        let waiters = self.waiters();
        for waiter in &waiters {
            self.calls[waiter.id.index()].stall.get_or_insert_with(|| Box::new(Stall::new(now)));
        }
        let by_name = waiters.iter().filter_map(|waiter| Some((waiter.name?, waiter))).collect();
        self.audit(&by_name, now);
        self.answer_roll_calls(&by_name, now);
        for waiter in &waiters {
            self.check_losses(waiter, now);
            self.check_deadline(waiter, now);
            self.probe_peer(waiter, now);
        }
        self.settle();

        let visits = self.running + self.wire.unclaimed().count();
        self.watchdog.rest = (visits > FEW).then(|| REST_PER_VISIT * visits as u32);
        let next = self.watchdog.next_tick.unwrap_or(now).max(now);
        // The next call to start may need a rank that is lost already.
        let on_guard = self.running == 0 && self.lost().next().is_some();
        self.watchdog.next_tick = (!on_guard).then_some(next);
        next
    }

    /// Which calls are running and whom they wait for, in one line.
    pub fn status(&self) -> String {
        const SHOWN: usize = 4;
        let describe = |waiter: &Waiter| {
            let (signature, ranks) =
                (self.calls[waiter.id.index()].signature, Ranks(&waiter.waits_for));
            match waiter.name {
                Some(Name { number, .. }) => {
                    format!("in {signature} (call {number}), waiting for {ranks}")
                }
                None => format!("in {}, waiting for {ranks}", signature.collective),
            }
        };
        let mut parts: Vec<String> = self.waiters().iter().take(SHOWN).map(describe).collect();
        match self.running {
            0 => parts.push("not in a call".into()),
            1..=SHOWN => {}
            all => parts.push(format!("and in {} more", all - SHOWN)),
        }
        parts.join("; ")
    }

    fn waiters(&self) -> Vec<Waiter> {
        if self.running == 0 {
            return Vec::new();
        }
        let mut waits: FxHashMap<u32, Vec<Rank>> = FxHashMap::default();
        for (token, rank) in self.wire.pending() {
            waits.entry(token.call).or_default().extend(rank);
        }
        if let Some(id) = self.express.map(|call| call.id()) {
            waits.insert(id.0, self.wire.awaited().collect());
        }
        let running = self.calls.iter().zip(0..).filter(|(call, _)| call.is_running());
        let waiters = running.map(|(call, index)| {
            let (id, context) = (CallId(index), self.contexts[call.context].membership.id.0);
            let (name, mut waits_for) = match self.agreements.awaited_by(id) {
                Some((name, ranks)) => (Some(name), ranks),
                None => (
                    call.number.map(|number| Name::of_collective(context, number)),
                    waits.remove(&index).unwrap_or_default(),
                ),
            };
            waits_for.sort_unstable();
            waits_for.dedup();
            Waiter { id, name, waits_for }
        });
        waiters.collect()
    }

    /// The stall of a call, unless this tick has failed the call already.
    fn stall(&mut self, id: CallId) -> Option<&mut Stall> {
        let call = &mut self.calls[id.index()];
        let doomed = self.contexts[call.context].failure.is_some()
            && !call.signature.collective.is_agreement();
        let goes_on = call.is_running() && !doomed;
        call.stall.as_deref_mut().filter(|_| goes_on)
    }
}

impl Stall {
    fn new(now: Instant) -> Stall {
        let next_probe = now + audit::FIRST_PROBE;
        Stall { since: now, next_probe, probes: 0, roll_called: false, logged: false }
    }
}
