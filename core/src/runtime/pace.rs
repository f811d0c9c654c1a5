//! What a waiting thread does with its core.

use std::time::{Duration, Instant};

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
const LINGERING: u32 = 4;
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
/// The shortest and the longest time for which yielding is then avoided.
const WARY: (Duration, Duration) = (Duration::from_millis(8), Duration::from_millis(256));

const DEFAULT_SPIN: Duration = Duration::from_millis(1);
/// Unbound ranks may be short of quota and not of cores, and then even yielding uses it up.
const UNBOUND_SPIN: Duration = Duration::from_micros(100);
/// The background thread competes with the caller's own work.
const BACKGROUND_SPIN: Duration = Duration::from_micros(100);

pub(super) struct Pace {
    crowded: bool,
    /// For each rank, whether it may be waiting for this rank's core.
    rivals: Box<[bool]>,
    spins_crowded: u32,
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
    /// Calls since the last yield.
    calls: u32,
    yields: u32,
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
        if self.suspicion == 0 && !self.yields.is_multiple_of(YIELDS_PER_SAMPLE) {
            rustix::thread::sched_yield();
            return true;
        }
        let before = Instant::now();
        if self.wary.is_some_and(|until| before < until) {
            return false;
        }
        rustix::thread::sched_yield();
        self.observe(before, before.elapsed());
        true
    }

    fn observe(&mut self, when: Instant, took: Duration) {
        self.suspicion = if took < SLOW_YIELD {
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
        let spins_crowded = if link == LinkKind::Memory { SPINS_CROWDED } else { SPINS_IN_KERNEL };
        Pace {
            spins_crowded,
            short_turns: here.crowded && link == LinkKind::Network,
            lingering: if here.crowded || link != LinkKind::Memory { 0 } else { LINGERING },
            crowded: here.crowded,
            rivals: places.iter().map(rival).collect(),
            spin,
        }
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
            None if self.crowded && engine.awaited().any(|rank| self.rivals[rank]) => 0,
            None if self.crowded => self.spins_crowded,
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
            manners.observe(now, if slow { 4 * SLOW_YIELD } else { Duration::ZERO })
        });
        manners
    }

    #[test]
    fn a_busy_neighbor_ends_yielding_but_a_slow_turn_now_and_then_does_not() {
        assert_eq!(after((0..100).map(|turn| turn % 3 == 0)).wary_for, WARY.1);
        assert!(after((0..1000).map(|turn| turn % 20 < 2)).wary.is_none());
    }
}
