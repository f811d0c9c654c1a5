//! One transport made of two: one for the ranks of this host, and one for all others.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use rcoll_core::frame::Header;
use rcoll_core::transport::{Bell, Link, Offload, Transport, Work};
use rcoll_core::{Error, Rank, Result};
use rustc_hash::FxHashMap;

use crate::backend::{Backend, Roster};
use crate::sys;

const LOCAL: usize = 0;
const REMOTE: usize = 1;

/// A backend that reaches the ranks of this host through one backend, and the rest through another.
///
/// Both see the whole roster. Where the job needs only one of them, that one is used bare.
pub struct Routed([Box<dyn Backend>; 2]);

impl Routed {
    /// Routes by [`Place::host`](rcoll_core::place::Place::host).
    pub fn new(local: Box<dyn Backend>, remote: Box<dyn Backend>) -> Routed {
        Routed([local, remote])
    }
}

impl Backend for Routed {
    fn address(&self) -> Vec<u8> {
        let both = self.0.each_ref().map(|backend| backend.address());
        postcard::to_stdvec(&both).expect("plain data can be serialized")
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>> {
        let split = |(rank, address): (Rank, &Vec<u8>)| {
            postcard::from_bytes::<(Vec<u8>, Vec<u8>)>(address).map_err(|_| {
                Error::Join(format!("rank {rank} does not use the same pair of transports"))
            })
        };
        let (near, far): (Vec<_>, Vec<_>) =
            roster.addresses.iter().enumerate().map(split).collect::<Result<_>>()?;
        let host = roster.places[roster.rank].host;
        let sides: Vec<usize> = roster
            .places
            .iter()
            .map(|place| if place.host == host { LOCAL } else { REMOTE })
            .collect();

        let [local, remote] = self.0;
        let local = local.connect(&Roster { addresses: &near, ..*roster })?;
        if !sides.contains(&REMOTE) {
            return Ok(local);
        }
        let mut remote = remote.connect(&Roster { addresses: &far, ..*roster })?;
        // Decided alike on all ranks, since the links that they see steer their choice of algorithms.
        if roster.places.iter().enumerate().all(|(rank, place)| place.host as usize == rank) {
            return Ok(remote);
        }
        let relay = Relay::start(remote.bell(), local.bell())
            .map_err(|error| Error::Join(format!("cannot start a thread: {error}")))?;
        Ok(Box::new(Router {
            relay,
            has_barrier: remote.offload().is_some_and(|offload| offload.has_barrier()),
            transports: [local, remote],
            sides,
            latest: None,
            wanted: Default::default(),
            tickets: FxHashMap::default(),
        }))
    }
}

struct Router {
    relay: Relay,
    has_barrier: bool,
    transports: [Box<dyn Transport>; 2],
    /// Which transport serves each peer.
    sides: Vec<usize>,
    /// Which transport took the latest payload.
    latest: Option<usize>,
    wanted: [Vec<Rank>; 2],
    /// Which transport has each piece of offloaded work.
    tickets: FxHashMap<u64, usize>,
}

impl Router {
    fn to(&mut self, peer: Rank) -> &mut dyn Transport {
        &mut *self.transports[self.sides[peer]]
    }
}

impl Transport for Router {
    fn link(&self, peer: Rank) -> Link {
        self.transports[self.sides[peer]].link(peer)
    }

    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        let sent = self.to(peer).send(peer, header, payload)?;
        if sent {
            self.latest = Some(self.sides[peer]);
        }
        Ok(sent)
    }

    fn flush(&mut self) -> bool {
        self.transports[LOCAL].flush() & self.transports[REMOTE].flush()
    }

    fn poll(&mut self, wanted: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        self.wanted.iter_mut().for_each(Vec::clear);
        for &peer in wanted.unwrap_or_default() {
            self.wanted[self.sides[peer]].push(peer);
        }
        for (transport, share) in self.transports.iter_mut().zip(&self.wanted) {
            transport.poll(wanted.map(|_| &share[..]), ready)?;
        }
        Ok(())
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        self.to(peer).peek(peer)
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        self.to(peer).receive(peer, read)
    }

    fn receive_into(&mut self, peer: Rank, buffer: &mut [u8]) -> io::Result<bool> {
        self.to(peer).receive_into(peer, buffer)
    }

    fn bell(&self) -> Arc<dyn Bell> {
        self.relay.bells.clone()
    }

    fn arm(&mut self) {
        self.transports.iter_mut().for_each(|transport| transport.arm());
    }

    fn disarm(&mut self) {
        self.transports.iter_mut().for_each(|transport| transport.disarm());
    }

    fn forget(&mut self, peer: Rank) {
        self.to(peer).forget(peer);
    }

    fn delivered(&mut self) -> bool {
        self.transports[LOCAL].delivered() & self.transports[REMOTE].delivered()
    }

    fn resend(&mut self, peer: Rank, header: &Header) -> bool {
        self.latest == Some(self.sides[peer]) && self.to(peer).resend(peer, header)
    }

    fn relay(
        &mut self,
        from: Rank,
        to: Rank,
        header: &Header,
        amend: &mut dyn FnMut(&mut [u8]),
    ) -> bool {
        let side = self.sides[to];
        let relayed = self.sides[from] == side && self.to(to).relay(from, to, header, amend);
        if relayed {
            self.latest = Some(side);
        }
        relayed
    }

    fn offload(&mut self) -> Option<&mut dyn Offload> {
        self.transports.iter_mut().any(|transport| transport.offload().is_some()).then_some(self)
    }
}

impl Offload for Router {
    fn has_barrier(&self) -> bool {
        self.has_barrier
    }

    unsafe fn post(&mut self, ticket: u64, work: Work) -> io::Result<()> {
        let side = match work {
            Work::Send { peer, .. } | Work::Receive { peer, .. } => self.sides[peer],
            Work::Barrier { .. } => REMOTE,
        };
        let offload = self.transports[side].offload().ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: the caller's promise is passed on, as are `finished` and `cancel`.
        unsafe { offload.post(ticket, work) }?;
        self.tickets.insert(ticket, side);
        Ok(())
    }

    fn finished(&mut self) -> Option<(u64, io::Result<()>)> {
        let (ticket, result) = self.transports.iter_mut().find_map(|t| t.offload()?.finished())?;
        self.tickets.remove(&ticket);
        Some((ticket, result))
    }

    fn cancel(&mut self, ticket: u64) {
        let side = self.tickets.remove(&ticket);
        if let Some(offload) = side.and_then(|side| self.transports[side].offload()) {
            offload.cancel(ticket);
        }
    }
}

/// A thread that sleeps on the remote bell while the engine sleeps on the local one.
struct Relay {
    bells: Arc<Bells>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

struct Bells {
    local: Arc<dyn Bell>,
    remote: Arc<dyn Bell>,
    order: Mutex<Order>,
    ordered: Condvar,
}

/// What the relay does next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Rest,
    Listen(Duration),
    Stop,
}

impl Relay {
    fn start(remote: Arc<dyn Bell>, local: Arc<dyn Bell>) -> io::Result<Relay> {
        let order = Mutex::new(Order::Rest);
        let bells = Arc::new(Bells { local, remote, order, ordered: Condvar::new() });
        let shared = bells.clone();
        let thread = sys::thread::spawn("rcoll-relay", move || shared.relay())?;
        Ok(Relay { bells, thread: Some(thread), process: std::process::id() })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let thread = self.thread.take();
        if std::process::id() != self.process {
            // A forked child does not have the thread.
            return std::mem::forget(thread);
        }
        self.bells.give(Order::Stop);
        self.bells.remote.ring();
        let _ = thread.map(JoinHandle::join);
    }
}

impl Bells {
    fn relay(&self) {
        loop {
            let order = self.ordered.wait_while(self.order(), |order| *order == Order::Rest);
            let mut order = order.unwrap_or_else(PoisonError::into_inner);
            let Order::Listen(timeout) = *order else { return };
            *order = Order::Rest;
            drop(order);
            self.remote.sleep(timeout);
            self.local.ring();
        }
    }

    fn give(&self, next: Order) {
        let mut order = self.order();
        if *order != Order::Stop {
            *order = next;
        }
        drop(order);
        self.ordered.notify_one();
    }

    fn order(&self) -> MutexGuard<'_, Order> {
        self.order.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Bell for Bells {
    fn sleep(&self, timeout: Duration) {
        self.give(Order::Listen(timeout));
        self.local.sleep(timeout);
    }

    fn ring(&self) {
        self.local.ring();
    }
}
