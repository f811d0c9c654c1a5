//! Counters and records of calls. With both off, no call reads a clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Options;
use crate::Rank;
use crate::engine::{CallId, Engine};
use crate::signature::{Collective, Signature};

/// Hears of every call when it ends. It runs under the group's lock, so it must not call rcoll.
pub trait Observer: Send + Sync {
    /// One call has ended, well or not.
    fn call_ended(&self, call: &CallRecord);

    /// The group has been closed, and no more calls will end.
    fn closed(&self) {}
}

/// One call that has ended.
#[derive(Clone, Copy, Debug)]
pub struct CallRecord {
    /// What was called.
    pub signature: Signature,
    /// For a collective, its context and its number there, which are the same on all ranks.
    pub name: Option<(u64, u32)>,
    /// When it started.
    pub began: Instant,
    /// When it ended.
    pub ended: Instant,
}

/// What this rank has done in the group so far, over all communicators.
///
/// Bytes to and from peers are always counted. The rest stays zero unless counters are on.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    /// By kind of call.
    pub calls: BTreeMap<Collective, Tally>,
    /// By rank of the job. The slow rank is the one that the others have waited for most.
    pub peers: Vec<PeerCounters>,
}

/// The calls of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// How many have ended.
    pub calls: u64,
    /// The sum of their counts, in bytes. A v form whose counts only pairs of ranks know adds 0.
    pub bytes: u64,
    /// The sum of their durations.
    pub time: Duration,
}

/// The dealings with one peer.
#[derive(Clone, Copy, Debug, Default)]
pub struct PeerCounters {
    /// Bytes of payload sent to it.
    pub sent: u64,
    /// Bytes of payload received from it.
    pub received: u64,
    /// Time spent with nothing to do, while a call needed this peer.
    pub waited: Duration,
}

impl Counters {
    pub(super) fn read(engine: &Engine, observation: Option<&Observation>) -> Counters {
        let peer = |rank| {
            let (sent, received) = engine.traffic(rank);
            PeerCounters {
                sent,
                received,
                waited: observation.map(|seen| seen.waited[rank]).unwrap_or_default(),
            }
        };
        let calls = observation.map(|seen| seen.calls.clone()).unwrap_or_default();
        Counters { calls, peers: (0..engine.size()).map(peer).collect() }
    }
}

pub(super) struct Observation {
    pub observer: Option<Arc<dyn Observer>>,
    /// By call index.
    began: Vec<Instant>,
    calls: BTreeMap<Collective, Tally>,
    waited: Vec<Duration>,
}

impl Observation {
    pub fn new(size: usize, options: &Options) -> Option<Box<Observation>> {
        (options.counters || options.observer.is_some()).then(|| {
            let (observer, waited) = (options.observer.clone(), vec![Duration::ZERO; size]);
            Box::new(Observation { observer, began: Vec::new(), calls: BTreeMap::new(), waited })
        })
    }

    #[cold]
    pub fn began(&mut self, id: CallId, when: Instant) {
        self.began.resize(self.began.len().max(id.index() + 1), when);
        self.began[id.index()] = when;
    }

    #[cold]
    pub fn ended(&mut self, id: CallId, engine: &Engine) {
        let ((signature, name), ended) = (engine.describe(id), Instant::now());
        let began = self.began.get(id.index()).copied().unwrap_or(ended);
        let tally = self.calls.entry(signature.collective).or_default();
        tally.calls += 1;
        tally.bytes += signature.count * { signature.element }.size() as u64;
        tally.time += ended - began;
        self.observer.iter().for_each(|observer| {
            observer.call_ended(&CallRecord { signature, name, began, ended })
        });
    }

    #[cold]
    pub fn waited(&mut self, ranks: impl Iterator<Item = Rank>, time: Duration) {
        ranks.for_each(|rank| self.waited[rank] += time);
    }
}
