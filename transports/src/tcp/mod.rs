//! Frames over TCP, on one socket a pair.
//!
//! The [`service`](crate::service) thread makes a connection when either end first has something
//! to send, and hands it over. From then on only the engine's caller touches it.
//!
//! A small frame costs one system call at each end. A large one is written from the caller's slice
//! and read into the caller's buffer. An idle peer holds no buffer.

mod connection;
#[cfg(test)]
mod fuzz;
mod handover;
mod inbound;
mod outbound;
mod pool;

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use rcoll_core::frame::Header;
use rcoll_core::transport::{Bell, Link, LinkKind, Transport};
use rcoll_core::{Error, Rank, Result};

use self::connection::{Broken, Connection};
pub(crate) use self::handover::Handover;
use self::pool::Pool;
use crate::backend::{Backend, Roster};
use crate::net::{self, Stream};
use crate::sys::socket::Signal;

/// The most payload in one frame. Each frame ends in a short segment, and two ranks that swap 1 MiB
/// take a fifth less time with one frame each than with four. Larger ones gain nothing more.
const MAX_PAYLOAD: usize = 1 << 20;

/// Up to this many wanted peers, trying their sockets costs less than asking epoll first.
const DIRECT_READS: usize = 2;

/// Asks the service thread for a connection.
type Dialer = Box<dyn Fn(Rank) + Send>;

/// What [`Door::tcp`](crate::service::Door::tcp) gives.
pub(crate) struct TcpBackend {
    pub dial: Dialer,
    pub handover: Arc<Handover>,
}

impl Backend for TcpBackend {
    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>> {
        match Tcp::new(*self, roster.places.len()) {
            Ok(tcp) => Ok(Box::new(tcp)),
            Err(error) => Err(Error::Join(format!("cannot start TCP: {}", net::explain(error)))),
        }
    }
}

struct Tcp {
    peers: Vec<Peer>,
    dial: Dialer,
    handover: Arc<Handover>,
    poll: Poll,
    events: Events,
    bell: Arc<TcpBell>,
    armed: bool,
    /// The peers for which `peek` may have something to say.
    active: PeerSet,
    /// The peers with bytes that their sockets have not taken yet.
    unflushed: PeerSet,
    pool: Pool,
}

enum Peer {
    Unconnected,
    Dialing,
    Connected(Box<Connection>),
    Broken(Broken),
    Forgotten,
}

impl Peer {
    #[inline]
    fn connection(&mut self) -> io::Result<Option<&mut Connection>> {
        match self {
            Peer::Connected(connection) => Ok(Some(connection)),
            Peer::Broken(broken) => Err(broken.error()),
            Peer::Unconnected | Peer::Dialing | Peer::Forgotten => Ok(None),
        }
    }
}

impl Tcp {
    fn new(backend: TcpBackend, size: usize) -> io::Result<Tcp> {
        let poll = Poll::new()?;
        let bell =
            Arc::new(TcpBell { sockets: poll.registry().try_clone()?, rung: Signal::new()? });
        backend.handover.announce_with(bell.clone());
        Ok(Tcp {
            peers: (0..size).map(|_| Peer::Unconnected).collect(),
            dial: backend.dial,
            handover: backend.handover,
            poll,
            events: Events::with_capacity(size.min(256)),
            bell,
            armed: false,
            active: PeerSet::new(size),
            unflushed: PeerSet::new(size),
            pool: Pool::default(),
        })
    }

    /// Takes the connections that the service thread has made.
    #[inline]
    fn adopt(&mut self) {
        for (peer, stream) in self.handover.take() {
            if matches!(self.peers[peer], Peer::Unconnected | Peer::Dialing) {
                self.peers[peer] = match stream.and_then(|stream| self.register(peer, stream)) {
                    Ok(connection) => Peer::Connected(connection),
                    Err(error) => Peer::Broken(error.into()),
                };
                self.active.insert(peer);
            }
        }
    }

    fn register(&self, peer: Rank, stream: Stream) -> io::Result<Box<Connection>> {
        let source = &mut SourceFd(&stream.socket().as_raw_fd());
        self.poll.registry().register(
            source,
            Token(peer),
            Interest::READABLE | Interest::WRITABLE,
        )?;
        Ok(Box::new(Connection::new(stream)))
    }

    /// Moves what epoll knows into the connections. Each event comes only once.
    fn collect_events(&mut self) -> io::Result<()> {
        loop {
            match self.poll.poll(&mut self.events, Some(Duration::ZERO)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                result => result?,
            }
            for event in &self.events {
                let Token(peer) = event.token();
                let Peer::Connected(connection) = &mut self.peers[peer] else { continue };
                let closed = event.is_read_closed() || event.is_error();
                if event.is_readable() || closed {
                    connection.inbound.expect(closed);
                    self.active.insert(peer);
                }
                // The engine may have made its last try already, and now sleep through this event.
                if self.armed && event.is_writable() && connection.outbound.is_stalled() {
                    self.bell.ring();
                }
            }
            if self.events.iter().count() < self.events.capacity() {
                return Ok(());
            }
        }
    }
}

impl Transport for Tcp {
    fn link(&self, _peer: Rank) -> Link {
        Link { kind: LinkKind::Network, max_payload: MAX_PAYLOAD, bulk_from: None }
    }

    fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        self.adopt();
        if let Peer::Unconnected = self.peers[peer] {
            self.peers[peer] = Peer::Dialing;
            (self.dial)(peer);
        }
        let Some(connection) = self.peers[peer].connection()? else { return Ok(false) };
        self.unflushed.insert(peer);
        connection.outbound.send(&mut connection.stream, &mut self.pool, header, payload)
    }

    fn flush(&mut self) -> bool {
        self.unflushed.retain(|peer| match &mut self.peers[peer] {
            Peer::Connected(c) => !c.outbound.flush(&mut c.stream, &mut self.pool),
            _ => false,
        });
        self.unflushed.members.is_empty()
    }

    fn poll(&mut self, wanted: Option<&[Rank]>, ready: &mut Vec<Rank>) -> io::Result<()> {
        self.adopt();
        let direct = wanted.filter(|wanted| wanted.len() <= DIRECT_READS);
        if direct.is_none() {
            self.collect_events()?;
        }
        let mut has_news = |peer: Rank| match &mut self.peers[peer] {
            Peer::Connected(connection) => {
                if direct.is_some() {
                    connection.inbound.expect(false);
                }
                connection.inbound.has_news(&mut connection.stream, &mut self.pool)
            }
            other => matches!(other, Peer::Broken(_)),
        };
        match wanted {
            Some(wanted) => {
                for &peer in wanted {
                    if (direct.is_some() || self.active.contains[peer]) && has_news(peer) {
                        self.active.insert(peer);
                        ready.push(peer);
                    }
                }
            }
            None => {
                self.active.retain(has_news);
                ready.extend(&self.active.members);
            }
        }
        Ok(())
    }

    fn peek(&mut self, peer: Rank) -> io::Result<Option<Header>> {
        let Some(connection) = self.peers[peer].connection()? else { return Ok(None) };
        connection.inbound.peek(&mut connection.stream, &mut self.pool)
    }

    fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        let Some(connection) = self.peers[peer].connection()? else { return Ok(false) };
        connection.inbound.receive(&mut connection.stream, &mut self.pool, read)
    }

    fn receive_into(&mut self, peer: Rank, buffer: &mut [u8]) -> io::Result<bool> {
        let Some(connection) = self.peers[peer].connection()? else { return Ok(false) };
        connection.inbound.receive_into(&mut connection.stream, &mut self.pool, buffer)
    }

    fn bell(&self) -> Arc<dyn Bell> {
        self.bell.clone()
    }

    fn arm(&mut self) {
        // Events for frames that the engine leaves waiting would end every sleep at once.
        let _ = self.collect_events();
        self.armed = true;
    }

    fn disarm(&mut self) {
        self.armed = false;
    }

    fn forget(&mut self, peer: Rank) {
        self.peers[peer] = Peer::Forgotten;
    }

    fn delivered(&mut self) -> bool {
        // Closing is not enough: whatever the peer sends afterwards is answered with a reset, and
        // the kernel then drops what it has not delivered yet.
        self.flush()
            && self.peers.iter().all(|peer| match peer {
                Peer::Connected(connection) => connection.stream.raw().is_drained(),
                _ => true,
            })
    }
}

/// Sleeps on the epoll descriptor itself, which leaves its events for [`Tcp::collect_events`].
struct TcpBell {
    sockets: Registry,
    rung: Signal,
}

impl Bell for TcpBell {
    fn sleep(&self, timeout: Duration) {
        self.rung.wait_with(self.sockets.as_fd(), timeout);
    }

    fn ring(&self) {
        self.rung.raise();
    }
}

/// A set of peers that is as quick to go through as it is small.
struct PeerSet {
    members: Vec<Rank>,
    contains: Vec<bool>,
}

impl PeerSet {
    fn new(size: usize) -> PeerSet {
        PeerSet { members: Vec::new(), contains: vec![false; size] }
    }

    fn insert(&mut self, peer: Rank) {
        if !std::mem::replace(&mut self.contains[peer], true) {
            self.members.push(peer);
        }
    }

    fn retain(&mut self, mut keep: impl FnMut(Rank) -> bool) {
        self.members.retain(|&peer| {
            self.contains[peer] = keep(peer);
            self.contains[peer]
        });
    }
}
