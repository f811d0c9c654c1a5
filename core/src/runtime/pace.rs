//! What a waiting thread does with its core.

use std::time::{Duration, Instant};

use crate::Rank;
use crate::engine::Engine;
use crate::place::Place;

/// Passes of spinning before the first yield, with a core to itself: some tens of microseconds.
const SPINS_ALONE: u32 = 1024;
/// The same on a shared core, for a rank on another: about what a context switch costs.
const SPINS_CROWDED: u32 = 32;
/// Yields between two looks at the clock.
const YIELDS_PER_LOOK: u32 = 4;

const DEFAULT_SPIN: Duration = Duration::from_millis(1);
/// Unbound ranks may be short of quota and not of cores, and then even yielding uses it up.
const UNBOUND_SPIN: Duration = Duration::from_micros(100);
/// The background thread competes with the caller's own work.
const BACKGROUND_SPIN: Duration = Duration::from_micros(100);

pub(super) struct Pace {
    crowded: bool,
    /// For each rank, whether it may be waiting for this rank's core.
    rivals: Box<[bool]>,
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

pub(super) enum Pause {
    Spin,
    Yield,
    Sleep,
}

impl Pace {
    pub fn new(rank: Rank, places: &[Place], spin: Option<Duration>) -> Pace {
        let here = places[rank];
        let unbound = here.crowded && here.cpu.is_none();
        let rival =
            |place: &Place| place.shares_cpu_with(&here) || (unbound && place.host == here.host);
        let spin = spin.unwrap_or(if unbound { UNBOUND_SPIN } else { DEFAULT_SPIN });
        Pace { crowded: here.crowded, rivals: places.iter().map(rival).collect(), spin }
    }

    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    /// What to do after a pass in which nothing moved.
    #[inline]
    pub fn next(&self, idle: &mut Idle, engine: &mut Engine, background: bool) -> Pause {
        if idle.tired || self.spin.is_zero() {
            return Pause::Sleep;
        }
        let spins = match self.crowded.then(|| engine.rivals_can_run()) {
            Some(Some(true)) => 0,
            Some(None) if engine.awaited().any(|rank| self.rivals[rank]) => 0,
            Some(None) => SPINS_CROWDED,
            None | Some(Some(false)) if background => SPINS_CROWDED,
            None | Some(Some(false)) => SPINS_ALONE,
        };
        if idle.spins < spins {
            idle.spins += 1;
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
