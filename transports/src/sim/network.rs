//! The queue of events, and the way of a frame through it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rcoll_core::Rank;
use rcoll_core::control::Event;
use rcoll_core::place::Place;
use rustc_hash::FxHashMap;

use super::model::{Model, Time, time};
use super::node::Frame;

pub(super) enum Happening {
    /// A rank's core looks for work.
    Turn(Rank),
    /// A rank's watchdog is due.
    Tick(Rank),
    News(Rank, Event),
    Arrival(Box<Frame>),
}

enum Entry {
    /// The frame reaches its sending port.
    Leaving(Box<Frame>),
    /// Its first byte reaches its receiving port.
    Landing(Box<Frame>),
    Other(Happening),
}

/// When the two directions of a port are next free.
#[derive(Clone, Copy, Default)]
struct Port {
    out: Time,
    into: Time,
}

pub(super) struct Network {
    pub now: Time,
    model: Model,
    places: Arc<[Place]>,
    /// One for each rank, then one for each host.
    ports: Vec<Port>,
    /// A time, a serial number that breaks ties, and an index into `entries`.
    queue: BinaryHeap<Reverse<(Time, u64, usize)>>,
    entries: Vec<Option<Entry>>,
    vacant: Vec<usize>,
    serial: u64,
    /// With jitter: when the latest frame between two ranks lands, which no later one may precede.
    latest: FxHashMap<(Rank, Rank), Time>,
}

impl Network {
    pub fn new(model: Model, places: Arc<[Place]>) -> Network {
        let hosts = places.iter().map(|place| place.host as usize + 1).max().unwrap_or(0);
        Network {
            now: 0,
            model,
            ports: vec![Port::default(); places.len() + hosts],
            places,
            queue: BinaryHeap::new(),
            entries: Vec::new(),
            vacant: Vec::new(),
            serial: 0,
            latest: FxHashMap::default(),
        }
    }

    pub fn plan(&mut self, at: Time, happening: Happening) {
        self.push(at, Entry::Other(happening));
    }

    pub fn send(&mut self, at: Time, frame: Box<Frame>) {
        self.push(at, Entry::Leaving(frame));
    }

    /// Moves time on to the next thing that concerns a rank, if that is no later than `until`.
    pub fn next(&mut self, until: Time) -> Option<Happening> {
        while let Some(&Reverse((at, _, index))) =
            self.queue.peek().filter(|next| next.0.0 <= until)
        {
            self.queue.pop();
            self.vacant.push(index);
            self.now = at;
            match self.entries[index].take()? {
                Entry::Leaving(frame) => self.pass_port(frame, true),
                Entry::Landing(frame) => self.pass_port(frame, false),
                Entry::Other(happening) => return Some(happening),
            }
        }
        None
    }

    fn pass_port(&mut self, frame: Box<Frame>, leaving: bool) {
        let (from, to, bytes) = (frame.from, frame.to, frame.header.len as usize);
        let (rank, host) = (if leaving { from } else { to }, |rank: Rank| self.places[rank].host);
        let (path, port) = match host(from) == host(to) {
            true => (self.model.memory, rank),
            false => (self.model.network, self.places.len() + host(rank) as usize),
        };
        if leaving {
            let start = path.occupy(&mut self.ports[port].out, self.now, bytes);
            let mut lands = start + time(path.latency) + self.model.delay(self.serial);
            if !self.model.jitter.is_zero() {
                let latest = self.latest.entry((from, to)).or_default();
                lands = lands.max(*latest);
                *latest = lands;
            }
            self.push(lands, Entry::Landing(frame));
        } else {
            let start = path.occupy(&mut self.ports[port].into, self.now, bytes);
            self.plan(start + path.transfer(bytes), Happening::Arrival(frame));
        }
    }

    fn push(&mut self, at: Time, entry: Entry) {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        self.entries[index] = Some(entry);
        self.serial += 1;
        self.queue.push(Reverse((at.max(self.now), self.serial, index)));
    }
}
