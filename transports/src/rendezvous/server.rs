//! The server behind a TCP rendezvous: one thread that carries a [`Meeting`] over sockets.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token, Waker};
use rcoll_core::Rank;
use rustix::process::{Resource, getrlimit};
use socket2::{Domain, Socket, Type};

use super::MAX_OFFER;
use super::meeting::{Answer, Guest, Meeting};
use super::wire::{self, Reply, Request};
use crate::handshake::{Challenge, Hello, Proof, Secret};

/// How long a connection may take to prove that it knows the secret.
const STRANGER_TIME: Duration = Duration::from_secs(10);
/// How many unproven connections are kept beyond one per rank. The oldest makes room.
const SPARE_STRANGERS: usize = 64;
/// How long a stopping server tries to deliver its last replies.
const LINGER: Duration = Duration::from_secs(10);

const LISTENER: Token = Token(usize::MAX - 1);
const ORDERS: Token = Token(usize::MAX - 2);

/// Lets the ranks of one job meet. Dropping it delivers what is on its way, and stops it.
pub struct Server {
    address: SocketAddr,
    orders: mpsc::Sender<Order>,
    waker: Waker,
    cards: Arc<Mutex<Vec<Vec<u8>>>>,
    thread: Option<JoinHandle<()>>,
}

enum Order {
    Exited(Rank),
    Stop,
}

impl Server {
    /// Listens on `address` for `size` ranks that know `secret`. Port 0 picks a free port, and
    /// `[::]` takes IPv4 too.
    pub fn bind(address: SocketAddr, size: usize, secret: Secret) -> io::Result<Server> {
        let mut listener = listen(address)?;
        let address = listener.local_addr()?;
        let poll = Poll::new()?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        let waker = Waker::new(poll.registry(), ORDERS)?;
        let (orders, inbox) = mpsc::channel();
        let cards = Arc::default();
        let host = Host {
            poll,
            listener: Some(listener),
            secret,
            meeting: Meeting::new(size),
            connections: BTreeMap::new(),
            strangers: BTreeMap::new(),
            most_strangers: size + SPARE_STRANGERS,
            next_guest: 0,
            cards: Arc::clone(&cards),
        };
        let thread = thread::Builder::new().name("rcoll-meet".into()).spawn(move || {
            if let Err(error) = host.run(&inbox) {
                tracing::error!(%error, "the rendezvous stopped");
            }
        })?;
        Ok(Server { address, orders, waker, cards, thread: Some(thread) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Says that the process of `rank` has ended. Ranks that are joining, or join later, get an
    /// error that names the first such rank. A group that has formed is not disturbed.
    pub fn exited(&self, rank: Rank) {
        self.order(Order::Exited(rank));
    }

    /// The cards of the group that formed last, in rank order. Empty until one has.
    pub fn cards(&self) -> Vec<Vec<u8>> {
        self.cards.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn order(&self, order: Order) {
        // Neither can fail while the thread runs, and afterwards nobody needs the order.
        let _ = self.orders.send(order);
        let _ = self.waker.wake();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.order(Order::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.bind(&address.into())?;
    // All ranks may call at once, and one that finds the queue full waits a second to try again.
    socket.listen(i32::MAX)?;
    Ok(TcpListener::from_std(socket.into()))
}

/// The state of the server's thread.
struct Host {
    poll: Poll,
    /// `None` once the server is stopping.
    listener: Option<TcpListener>,
    secret: Secret,
    meeting: Meeting,
    connections: BTreeMap<Guest, Connection>,
    /// When each unproven connection's time is up. The oldest comes first.
    strangers: BTreeMap<Guest, Instant>,
    most_strangers: usize,
    next_guest: Guest,
    cards: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Host {
    fn run(mut self, orders: &mpsc::Receiver<Order>) -> io::Result<()> {
        let mut events = Events::with_capacity(256);
        while self.listener.is_some() {
            let expiry = self.strangers.values().next().copied();
            self.wait(&mut events, expiry)?;
            for order in orders.try_iter() {
                let answer = match order {
                    Order::Exited(rank) => self.meeting.exit(rank),
                    Order::Stop => {
                        self.listener = None;
                        self.meeting.close()
                    }
                };
                self.deliver(answer);
            }
            while self.strangers.values().next().is_some_and(|&time| time <= Instant::now()) {
                self.evict_stranger();
            }
        }
        self.connections.retain(|_, connection| connection.done);
        let deadline = Instant::now() + LINGER;
        while !self.connections.is_empty() && Instant::now() < deadline {
            self.wait(&mut events, Some(deadline))?;
        }
        Ok(())
    }

    fn wait(&mut self, events: &mut Events, until: Option<Instant>) -> io::Result<()> {
        let timeout = until.map(|until| until.saturating_duration_since(Instant::now()));
        match self.poll.poll(events, timeout) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(()),
            polled => polled?,
        }
        for event in &*events {
            match event.token() {
                LISTENER => self.accept(),
                ORDERS => {}
                Token(guest) => self.serve(guest),
            }
        }
        Ok(())
    }

    fn accept(&mut self) {
        while let Some(listener) = &self.listener {
            match listener.accept() {
                Ok((stream, _)) => {
                    if let Err(error) = self.admit(stream) {
                        tracing::debug!(%error, "the rendezvous lost a new connection");
                    }
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
                    if !self.evict_stranger() {
                        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
                        let reason = format!(
                            "the rendezvous needs an open file for each rank, and has reached \
                             its limit of {limit} (ulimit -n)"
                        );
                        let answer = self.meeting.fail(None, reason);
                        return self.deliver(answer);
                    }
                }
                Err(_) => return,
            }
        }
    }

    fn admit(&mut self, mut stream: TcpStream) -> io::Result<()> {
        let guest = self.next_guest;
        self.next_guest += 1;
        stream.set_nodelay(true)?;
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut stream, Token(guest), interest)?;
        self.connections.insert(guest, Connection::new(stream));
        self.strangers.insert(guest, Instant::now() + STRANGER_TIME);
        if self.strangers.len() > self.most_strangers {
            self.evict_stranger();
        }
        Ok(())
    }

    fn evict_stranger(&mut self) -> bool {
        self.strangers.pop_first().map(|(guest, _)| self.connections.remove(&guest)).is_some()
    }

    /// Does all that the connection of `guest` allows now.
    fn serve(&mut self, guest: Guest) {
        while let Some(connection) = self.connections.get_mut(&guest) {
            let heard = connection.advance(&self.secret);
            if connection.rank().is_some() {
                self.strangers.remove(&guest);
            }
            match heard {
                Ok(Some((rank, request))) => {
                    if let Some(answer) = self.meeting.hear(guest, rank, request) {
                        self.deliver(answer);
                    }
                }
                Ok(None) if connection.done && connection.outbox.is_empty() => self.close(guest),
                Ok(None) => return,
                Err(error) => {
                    tracing::debug!(rank = connection.rank(), %error, "left the rendezvous");
                    self.close(guest);
                }
            }
        }
    }

    fn close(&mut self, guest: Guest) {
        self.strangers.remove(&guest);
        let rank = self.connections.remove(&guest).and_then(|connection| connection.rank());
        if let Some(answer) = rank.and_then(|rank| self.meeting.depart(guest, rank)) {
            self.deliver(answer);
        }
    }

    fn deliver(&mut self, Answer { to, reply, last }: Answer) {
        let bytes: Arc<[u8]> = wire::encode(&reply).into();
        if let (Reply::Offers(cards), true) = (reply, last) {
            *self.cards.lock().unwrap_or_else(PoisonError::into_inner) = cards;
        }
        for guest in to {
            let Some(connection) = self.connections.get_mut(&guest) else { continue };
            connection.outbox.push_back(Arc::clone(&bytes));
            connection.done |= last;
            // A broken connection has an event of its own coming.
            if connection.flush().is_ok() && connection.done && connection.outbox.is_empty() {
                self.close(guest);
            }
        }
    }
}

struct Connection {
    stream: TcpStream,
    stage: Stage,
    inbox: Vec<u8>,
    /// Replies are shared, since a copy for each rank would take memory in the square of the size.
    outbox: VecDeque<Arc<[u8]>>,
    /// How much of the first reply has gone.
    sent: usize,
    /// Whether its last reply has been queued.
    done: bool,
}

enum Stage {
    New,
    Challenged(Hello, Challenge),
    Proven(Rank),
}

impl Connection {
    fn new(stream: TcpStream) -> Connection {
        let (inbox, outbox) = Default::default();
        Connection { stream, stage: Stage::New, inbox, outbox, sent: 0, done: false }
    }

    fn rank(&self) -> Option<Rank> {
        match self.stage {
            Stage::Proven(rank) => Some(rank),
            _ => None,
        }
    }

    /// Writes and reads until there is a request, or the socket would block.
    fn advance(&mut self, secret: &Secret) -> io::Result<Option<(Rank, Request)>> {
        loop {
            self.flush()?;
            match self.stage {
                _ if self.done => return Ok(None),
                Stage::New => {
                    if let Some(hello) = self.take::<Hello>() {
                        let challenge = hello.challenge(secret)?;
                        self.outbox.push_back(bytemuck::bytes_of(&challenge).into());
                        self.stage = Stage::Challenged(hello, challenge);
                        continue;
                    }
                }
                Stage::Challenged(hello, challenge) => {
                    if let Some(proof) = self.take::<Proof>() {
                        let claim = hello.accept(&challenge, &proof, secret)?;
                        if claim.purpose != wire::PURPOSE {
                            return Err(io::Error::other("the caller wants another listener"));
                        }
                        self.stage = Stage::Proven(claim.from as Rank);
                        continue;
                    }
                }
                Stage::Proven(rank) => {
                    if let Some(request) = wire::take(&mut self.inbox, MAX_OFFER + 32)? {
                        return Ok(Some((rank, request)));
                    }
                }
            }
            let mut chunk = [0; 4096];
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.inbox.extend_from_slice(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    fn take<T: Pod>(&mut self) -> Option<T> {
        let message = bytemuck::pod_read_unaligned(self.inbox.get(..size_of::<T>())?);
        self.inbox.drain(..size_of::<T>());
        Some(message)
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(reply) = self.outbox.front() {
            match self.stream.write(&reply[self.sent..]) {
                Ok(count) => self.sent += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
            if self.sent == reply.len() {
                self.outbox.pop_front();
                self.sent = 0;
            }
        }
        Ok(())
    }
}
