//! What a waiting thread does with its core.

use std::time::{Duration, Instant};

use super::EndOfTurn;
use crate::Rank;
use crate::engine::Engine;
use crate::place::Place;
use crate::transport::{LinkKind, Pause};

/// Passes of spinning before the first yield, with a core to itself: some tens of microseconds.
const SPINS_ALONE: u32 = 1024;
/// The first of them go without the processor's `pause`, which takes as long as a small message.
const SPINS_KEEN: u32 = 64;
/// The same on a shared core, for a rank on another: about what a context switch costs.
const SPINS_CROWDED: u32 = 32;
/// The same where each pass makes a system call.
const SPINS_IN_KERNEL: u32 = 2;
/// Passes that a nonblocking call waits as it starts, where they are cheap: about what it costs to
/// register the call, and to come back for it.
const LINGERING: u32 = 16;
/// Yields between two looks at the clock.
const YIELDS_PER_LOOK: u32 = 4;

/// Where ranks share a core and a message costs more than a switch: the most calls between two
/// yields. A rank that runs further ahead holds up its rivals, and the cores that wait for them.
const CALLS_PER_TURN: u32 = 8;

/// One in so many yields is timed, while none has been slow.
const YIELDS_PER_SAMPLE: u32 = 7;
/// A yield that takes this long has cost a time slice.
const SLOW_YIELD: Duration = Duration::from_millis(1);
/// How many quick yields make up for a slow one, and how far ahead the slow ones must get.
const SLOW_WEIGHT: u32 = 6;
const CONVICTION: u32 = 6 * SLOW_WEIGHT;
/// The most time in slow yields that is put down to the work of this job's other ranks.
const MOST_EXCUSED: Duration = Duration::from_millis(100);
/// The shortest and the longest time for which yielding is then avoided.
const WARY: (Duration, Duration) = (Duration::from_millis(8), Duration::from_millis(256));

const DEFAULT_SPIN: Duration = Duration::from_millis(1);
/// Unbound ranks may be short of quota and not of cores, and then even yielding uses it up.
const UNBOUND_SPIN: Duration = Duration::from_micros(100);
/// The background thread competes with the caller's own work.
const BACKGROUND_SPIN: Duration = Duration::from_micros(100);

pub(super) struct Pace {
    crowded: bool,
    /// For each rank, how long to spin for it on a shared core. 0 if it may be waiting for that core.
    spins_for: Box<[u32]>,
    spins_for_anyone: u32,
    short_turns: bool,
    pub lingering: u32,
    spin: Duration,
}

/// How long nothing has moved.
#[derive(Default)]
pub(super) struct Idle {
    spins: u32,
    yields: u32,
    since: Option<Instant>,
    tired: bool,
}

/// Whether yielding is safe. A rank that yields to a busy process of another job loses the core for
/// a whole time slice, whereas one that sleeps gets it back as soon as it is woken.
#[derive(Default)]
pub(super) struct Manners {
    pub end_of_turn: Option<EndOfTurn>,
    /// Calls since the last yield.
    calls: u32,
    yields: u32,
    /// The other ranks that may want this core.
    rivals: u32,
    /// When the last yield ended, if it was timed and no sleep has followed.
    pub resumed: Option<Instant>,
    /// How long the rivals may need, if they have as much work as this rank has had.
    excused: Duration,
    /// Rises with each slow yield, and falls with each quick one.
    suspicion: u32,
    /// Until when to sleep instead of yielding, and how long that was.
    wary: Option<Instant>,
    wary_for: Duration,
}

impl Idle {
    /// Makes the next pause a sleep.
    pub fn tire(&mut self) {
        self.tired = true;
    }

    #[inline]
    pub fn is_tired(&self) -> bool {
        self.tired
    }
}

impl Manners {
    /// Yields, or returns `false` if it is better to sleep.
    #[inline(always)]
    pub fn give_way(&mut self) -> bool {
        (self.calls, self.yields) = (0, self.yields.wrapping_add(1));
        if self.end_of_turn.as_mut().is_some_and(|advise| advise() == Pause::Sleep) {
            return false;
        }
        if self.suspicion == 0 && !self.yields.is_multiple_of(YIELDS_PER_SAMPLE) {
            self.resumed = None;
            rustix::thread::sched_yield();
            return true;
        }
        let before = Instant::now();
        let turn = self.resumed.take().map_or(Duration::ZERO, |resumed| before - resumed);
        if self.wary.is_some_and(|until| before < until) {
            return false;
        }
        rustix::thread::sched_yield();
        self.observe(turn, before, before.elapsed());
        true
    }

    /// Notes a yield at `when`, after a `turn` of this length.
    fn observe(&mut self, turn: Duration, when: Instant, took: Duration) {
        self.resumed = Some(when + took);
        self.excused = MOST_EXCUSED.min(self.excused + turn * 2 * self.rivals);
        let unexplained = took.saturating_sub(self.excused);
        self.excused = self.excused.saturating_sub(took);
        self.suspicion = if unexplained < SLOW_YIELD {
            self.suspicion.saturating_sub(1)
        } else {
            self.suspicion + SLOW_WEIGHT
        };
        if self.suspicion >= CONVICTION {
            // One more slow yield afterwards is enough, and doubles the time.
            self.suspicion = CONVICTION - 1;
            self.wary_for = (2 * self.wary_for).clamp(WARY.0, WARY.1);
            self.wary = Some(when + took + self.wary_for);
        } else if self.suspicion == 0 {
            self.wary_for = Duration::ZERO;
        }
    }
}

impl Pace {
    pub fn new(rank: Rank, places: &[Place], link: LinkKind, spin: Option<Duration>) -> Pace {
        let here = places[rank];
        let unbound = here.crowded && here.cpu.is_none();
        let rival =
            |place: &Place| place.shares_cpu_with(&here) || (unbound && place.host == here.host);
        let spin = spin.unwrap_or(if unbound { UNBOUND_SPIN } else { DEFAULT_SPIN });
        let in_memory = |place: &Place| link == LinkKind::Memory && place.host == here.host;
        let spins_for_far = |place| if in_memory(place) { SPINS_CROWDED } else { SPINS_IN_KERNEL };
        let spins_for = |place| if rival(place) { 0 } else { spins_for_far(place) };
        Pace {
            short_turns: here.crowded && link == LinkKind::Network,
            lingering: if !here.crowded && places.iter().all(in_memory) { LINGERING } else { 0 },
            crowded: here.crowded,
            spins_for: places.iter().map(spins_for).collect(),
            spins_for_anyone: places.iter().map(spins_for_far).min().unwrap_or(0),
            spin,
        }
    }

    pub fn manners(&self) -> Manners {
        let rivals = self.spins_for.iter().filter(|&&spins| spins == 0).count().saturating_sub(1);
        Manners { rivals: rivals as u32, ..Manners::default() }
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    /// Counts a call, or a look at one, and yields if this rank's turn has been long enough.
    #[inline(always)]
    pub fn count_call(&self, manners: &mut Manners) {
        if self.short_turns {
            manners.calls += 1;
            if manners.calls >= CALLS_PER_TURN {
                manners.give_way();
            }
        }
    }

    /// What to do after a pass in which nothing moved. A spin is over when this returns.
    #[inline]
    pub fn next(&self, idle: &mut Idle, engine: &mut Engine, background: bool) -> Pause {
        if idle.tired || self.spin.is_zero() {
            return Pause::Sleep;
        }
        let spins = match self.crowded.then(|| engine.advise()).flatten() {
            Some(Pause::Sleep) => return Pause::Sleep,
            Some(Pause::Yield) => 0,
            None if self.crowded => engine
                .awaited()
                .map(|rank| self.spins_for[rank])
                .min()
                .unwrap_or(self.spins_for_anyone),
            _ if background => SPINS_CROWDED,
            _ => SPINS_ALONE,
        };
        if idle.spins < spins {
            idle.spins += 1;
            if self.crowded || idle.spins > SPINS_KEEN {
                std::hint::spin_loop();
            }
            return Pause::Spin;
        }
        idle.yields += 1;
        if idle.yields.is_multiple_of(YIELDS_PER_LOOK) {
            let (now, limit) = (
                Instant::now(),
                if background { self.spin.min(BACKGROUND_SPIN) } else { self.spin },
            );
            idle.tired = now - *idle.since.get_or_insert(now) >= limit;
        }
        Pause::Yield
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(yields: impl Iterator<Item = bool>) -> Manners {
        let (mut manners, now) = (Manners::default(), Instant::now());
        yields.for_each(|slow| {
            manners.observe(Duration::ZERO, now, if slow { 4 * SLOW_YIELD } else { Duration::ZERO })
        });
        manners
    }

    #[test]
    fn a_nonblocking_call_does_not_linger_for_another_host() {
        let lingering = |hosts: [u32; 2]| {
            let places = hosts.map(|host| Place { host, ..Place::default() });
            Pace::new(0, &places, LinkKind::Memory, None).lingering
        };
        assert_eq!([[0, 0], [0, 1]].map(lingering), [LINGERING, 0]);
    }

    #[test]
    fn a_busy_neighbor_ends_yielding_but_a_slow_turn_now_and_then_does_not() {
        assert_eq!(after((0..100).map(|turn| turn % 3 == 0)).wary_for, WARY.1);
        assert!(after((0..1000).map(|turn| turn % 20 < 2)).wary.is_none());
    }

    #[test]
    fn rivals_that_work_as_long_as_this_rank_are_no_busy_neighbor() {
        let after_turns_of = |turn| {
            let mut manners = Manners { rivals: 3, ..Manners::default() };
            (0..100).for_each(|_| manners.observe(turn, Instant::now(), 6 * SLOW_YIELD));
            manners
        };
        assert!(after_turns_of(2 * SLOW_YIELD).wary.is_none());
        assert!(after_turns_of(SLOW_YIELD / 100).wary.is_some());
    }
}
