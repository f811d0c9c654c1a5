//! The engine among threads and clocks.
//!
//! One lock guards the engine. Among the threads that wait, one polls for all, and it lets go of
//! the lock when another thread wants it and while it sleeps. Calls that nobody waits for are
//! advanced by a background thread, which starts when there first is one.

mod access;
mod background;
mod closing;
mod dash;
mod fork;
mod observe;
mod pace;
mod wait;

use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, TryLockError, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

pub use self::access::Access;
use self::background::Background;
pub use self::dash::Caller;
pub use self::fork::Forked;
use self::observe::Observation;
pub use self::observe::{CallRecord, Counters, Observer, PeerCounters, Tally};
use self::pace::{Idle, Manners, Pace};
use crate::control::{Control, Event, Listener};
use crate::engine::Engine;
use crate::place::Place;
use crate::schedule::Cache;
use crate::transport::{Bell, Pause, Transport};
use crate::{Rank, Result};

/// A function that the runtime calls, from any thread.
pub type Hook = Arc<dyn Fn() + Send + Sync>;

/// Asked whenever a rank is about to yield its CPU. It may answer that it should sleep instead.
pub type EndOfTurn = Box<dyn FnMut() -> Pause + Send>;

/// How a [`Runtime`] behaves.
#[derive(Clone, Default)]
pub struct Options {
    /// The deadline of calls that have none of their own.
    pub timeout: Option<Duration>,
    /// How long a waiting thread keeps its core before it sleeps. By default 1 ms, or 100 µs when
    /// ranks compete for cores or quota without being bound.
    pub spin: Option<Duration>,
    /// Called by a blocking call instead of spinning or sleeping, so that other user-level threads
    /// can run.
    pub yield_hook: Option<Hook>,
    /// Called first on each thread that the runtime starts.
    pub on_thread_start: Option<Hook>,
    /// Hears of every call when it ends.
    pub observer: Option<Arc<dyn Observer>>,
    /// Whether to keep the [`Counters`] that need a clock.
    pub counters: bool,
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("timeout", &self.timeout)
            .field("spin", &self.spin)
            .finish_non_exhaustive()
    }
}

/// One rank's end of a joined group. Dropping it closes the group, with a bounded wait.
pub struct Runtime {
    shared: Arc<Shared>,
}

struct Shared {
    state: Mutex<State>,
    /// Threads that want the lock. The one that polls makes way for them.
    contenders: AtomicUsize,
    /// Wakes the threads that wait while another polls.
    news: Condvar,
    /// What the service thread has left for whoever holds the lock.
    mail: Mutex<Vec<Event>>,
    has_mail: AtomicBool,
    bell: Arc<dyn Bell>,
    control: Option<Arc<dyn Control>>,
    background: Background,
    pace: Pace,
    forks: fork::Generation,
}

struct State {
    engine: Engine,
    cache: Cache,
    /// By call index: what is to happen when a call ends that nobody blocks on.
    watches: Vec<Watch>,
    /// Wakers to wake and buffers to drop, once the lock is released.
    due: Vec<Watch>,
    poller: Poller,
    manners: Manners,
    /// How long a call has waited before it was registered.
    idle: Idle,
    /// Whether a thread is in [`Bell::sleep`].
    asleep: bool,
    /// Threads that wait on [`Shared::news`].
    followers: usize,
    /// How often they have been woken.
    round: u64,
    yield_hook: Option<Hook>,
    observation: Option<Box<Observation>>,
    closed: bool,
}

#[derive(Default)]
enum Watch {
    #[default]
    Nothing,
    Wake(Waker),
    /// Only in [`State::due`]. Woken any sooner, they would take the core and find the lock held.
    Followers,
    /// Nobody will take the result. Until the call ends, this keeps its buffers.
    Abandoned(#[allow(dead_code, reason = "held to be dropped")] Box<dyn Send>),
}

/// Who polls the transport.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Poller {
    Nobody,
    Caller,
    Background,
}

impl Runtime {
    /// The runtime of `rank` in a job whose ranks run at `places`. Only a job of one may lack a
    /// control plane.
    pub fn new(
        rank: Rank,
        places: &[Place],
        transport: Box<dyn Transport>,
        control: Option<Arc<dyn Control>>,
        options: Options,
    ) -> Runtime {
        let (bell, link) = (transport.bell(), transport.link(rank).kind);
        let mut engine = Engine::new(rank, places.len(), transport, control.clone());
        let neighbors = places.iter().filter(|place| place.host == places[rank].host);
        engine.stream_from(crate::streaming::threshold(neighbors.count()));
        let pace = Pace::new(rank, places, link, options.spin);
        let state = State {
            engine,
            cache: Cache::default(),
            watches: Vec::new(),
            due: Vec::new(),
            poller: Poller::Nobody,
            manners: pace.manners(),
            idle: Idle::default(),
            asleep: false,
            followers: 0,
            round: 0,
            observation: Observation::new(places.len(), &options),
            yield_hook: options.yield_hook,
            closed: false,
        };
        let shared = Arc::new_cyclic(|shared| Shared {
            state: Mutex::new(state),
            contenders: AtomicUsize::new(0),
            news: Condvar::new(),
            mail: Mutex::default(),
            has_mail: AtomicBool::new(false),
            bell,
            control,
            background: Background::new(shared.clone(), options.on_thread_start),
            pace,
            forks: fork::Generation::current(),
        });
        if let Some(control) = &shared.control {
            control.listen(Arc::new(Mailbox(Arc::downgrade(&shared))));
        }
        Runtime { shared }
    }

    /// Takes the lock. This fails only in the child of a `fork`.
    #[inline(always)]
    pub fn access(&self) -> Result<Access<'_>, Forked> {
        if !self.shared.forks.is_current() {
            return Err(Forked);
        }
        if self.shared.has_mail() {
            self.read_mail();
        }
        let mut state = self.shared.lock();
        self.shared.pace.count_call(&mut state.manners);
        Ok(Access::new(&self.shared, state))
    }

    /// With an access of its own, so that the usual one need not be moved.
    #[cold]
    fn read_mail(&self) {
        Access::new(&self.shared, self.shared.lock()).read_mail();
    }
}

impl Shared {
    #[inline]
    fn try_lock(&self) -> Option<MutexGuard<'_, State>> {
        match self.state.try_lock() {
            Ok(state) => Some(state),
            // Whoever unwound with the lock has failed the engine.
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.try_lock().unwrap_or_else(|| self.contend())
    }

    #[cold]
    fn contend(&self) -> MutexGuard<'_, State> {
        self.contenders.fetch_add(1, Relaxed);
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.contenders.fetch_sub(1, Relaxed);
        state
    }

    #[inline]
    fn has_mail(&self) -> bool {
        self.has_mail.load(Acquire)
    }

    fn take_mail(&self) -> Vec<Event> {
        let mut mail = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_mail.store(false, Relaxed);
        std::mem::take(&mut mail)
    }
}

/// The runtime as the service thread sees it.
struct Mailbox(Weak<Shared>);

impl Listener for Mailbox {
    fn hear(&self, event: Event) {
        let Some(shared) = self.0.upgrade() else { return };
        {
            let mut mail = shared.mail.lock().unwrap_or_else(PoisonError::into_inner);
            if event != Event::Tick || mail.is_empty() {
                mail.push(event);
            }
            shared.has_mail.store(true, Release);
        }
        // With no call running, no operator can run either, so this thread stays free for
        // heartbeats. Otherwise a caller or the background thread is polling, or soon will be.
        match shared.try_lock() {
            Some(state) if state.engine.running() == 0 && !state.closed => {
                Access::new(&shared, state).read_mail()
            }
            _ => shared.bell.ring(),
        }
    }

    fn status(&self) -> String {
        let Some(shared) = self.0.upgrade() else { return "has closed the group".into() };
        let patience = Instant::now() + Duration::from_millis(200);
        shared.contenders.fetch_add(1, Relaxed);
        let status = loop {
            match shared.try_lock() {
                Some(state) => break state.engine.status(),
                None if Instant::now() > patience => {
                    break "in a call, busy with its own part".into();
                }
                None => std::thread::yield_now(),
            }
        };
        shared.contenders.fetch_sub(1, Relaxed);
        status
    }
}
