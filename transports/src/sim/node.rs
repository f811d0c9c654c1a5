//! What one rank's engine sees of the simulation: its transport, control plane and kernel.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rcoll_core::Rank;
use rcoll_core::control::{Control, Listener};
use rcoll_core::frame::Header;
use rcoll_core::kernel::{Fusion, Kernel};
use rcoll_core::place::Place;
use rcoll_core::transport::{Bell, Link, LinkKind, Transport};

use super::Carry;
use super::model::{Model, Time, time};

pub(super) struct Frame {
    pub from: Rank,
    pub to: Rank,
    pub header: Header,
    /// Empty when only lengths are carried.
    pub payload: Box<[u8]>,
}

/// Something that a rank has done, which the simulation has yet to act on.
pub(super) enum Deed {
    Send(Box<Frame>),
    /// A control message to one rank, or to all others.
    Tell(Option<Rank>, Vec<u8>),
    Leave {
        clean: bool,
    },
}

#[derive(Default)]
pub(super) struct State {
    /// When this rank's core is next free.
    pub clock: Time,
    /// Frames that have arrived, by sender. No queue is empty.
    pub inbox: BTreeMap<Rank, VecDeque<Box<Frame>>>,
    pub deeds: Vec<(Time, Deed)>,
    /// Frames from this rank that have not arrived.
    pub in_flight: usize,
}

/// A handle to one rank.
#[derive(Clone)]
pub(super) struct Node {
    pub rank: Rank,
    pub places: Arc<[Place]>,
    pub model: Model,
    pub carry: Carry,
    pub state: Arc<Mutex<State>>,
}

impl Node {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn act(&self, deed: Deed) {
        let mut state = self.state();
        let now = state.clock;
        state.deeds.push((now, deed));
    }

    fn overhead(&self, peer: Rank) -> Time {
        let near = self.link(peer).kind == LinkKind::Memory;
        time(if near { self.model.memory.overhead } else { self.model.network.overhead })
    }

    fn take(&self, peer: Rank) -> Option<Box<Frame>> {
        let mut state = self.state();
        let queue = state.inbox.get_mut(&peer)?;
        let frame = queue.pop_front();
        if queue.is_empty() {
            state.inbox.remove(&peer);
        }
        state.clock += self.overhead(peer);
        frame
    }
}

impl Transport for Node {
    fn link(&self, peer: Rank) -> Link {
        let near = self.places[peer].host == self.places[self.rank].host;
        let kind = if near { LinkKind::Memory } else { LinkKind::Network };
        Link { kind, max_payload: self.model.max_payload, bulk_from: None }
    }

    fn send(&mut self, to: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        let payload = Box::from(if self.carry == Carry::Data { payload } else { &[] });
        let mut state = self.state();
        state.clock += self.overhead(to);
        state.in_flight += 1;
        drop(state);
        self.act(Deed::Send(Box::new(Frame { from: self.rank, to, header: *header, payload })));
        Ok(true)
    }

    fn flush(&mut self) -> bool {
        true
    }

    fn delivered(&mut self) -> bool {
        self.state().in_flight == 0
    }

    fn poll(&mut self, _: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        ready.extend(self.state().inbox.keys());
        Ok(())
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        Ok(self.state().inbox.get(&peer).map(|queue| queue[0].header))
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        Ok(self.take(peer).map(|frame| read(&frame.payload)).is_some())
    }

    fn receive_into(&mut self, peer: Rank, buffer: &mut [u8]) -> io::Result<bool> {
        self.receive(peer, &mut |payload| buffer[..payload.len()].copy_from_slice(payload))
    }

    fn bell(&self) -> Arc<dyn Bell> {
        Arc::new(self.clone())
    }

    fn forget(&mut self, peer: Rank) {
        self.state().inbox.remove(&peer);
    }
}

/// Nothing sleeps in real time: the simulation itself gives a rank its turns.
impl Bell for Node {
    fn sleep(&self, _: Duration) {}

    fn ring(&self) {}
}

impl Control for Node {
    /// The simulation tells the engine directly.
    fn listen(&self, _: Arc<dyn Listener>) {}

    fn send(&self, to: Rank, message: Vec<u8>) {
        self.act(Deed::Tell(Some(to), message));
    }

    fn broadcast(&self, message: Vec<u8>) {
        self.act(Deed::Tell(None, message));
    }

    fn leave(&self, clean: bool, _: Instant) {
        self.act(Deed::Leave { clean });
    }
}

/// A kernel that charges a rank for its local work in place of doing it.
pub(super) struct Meter(pub Node);

impl Meter {
    fn charge(&self, bytes: usize) {
        self.0.state().clock += self.0.model.memory.transfer(bytes);
    }
}

impl Kernel for Meter {
    unsafe fn combine(&self, _: *const u8, _: *const u8, _: *mut u8, len: usize) {
        self.charge(len);
    }

    unsafe fn widen(&self, _: *const [u8], into: *mut [u8]) {
        self.charge(into.len());
    }

    unsafe fn fuse(&self, _: *const u8, _: *const u8, into: *mut [u8], _: Fusion) {
        self.charge(into.len());
    }

    unsafe fn finish(&self, from: *const [u8], _: *mut [u8], _: usize) {
        self.charge(from.len());
    }

    unsafe fn copy(&self, _: *const u8, _: *mut u8, len: usize) {
        self.charge(len);
    }
}
