//! The server behind a TCP rendezvous: one thread that carries a [`Meeting`] over sockets.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};
use rcoll_core::{Rank, log};

use super::connection::Connection;
use super::lobby::{Board, Terms};
use super::meeting::{Answer, Guest, Meeting};
use super::wire::{self, Reply, Request};
use crate::handshake::Secret;
use crate::net::{self, Stream, Tls};
use crate::sys::fork::Uninherited;
use crate::sys::{self, socket};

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
    ListAbsent(mpsc::Sender<Vec<Rank>>),
    TakeNewcomers(mpsc::Sender<Vec<(Connection, Terms)>>),
    Stop,
}

impl Server {
    /// Listens on `address` for `size` ranks that know `secret`. Port 0 picks a free port, and
    /// `[::]` takes IPv4 too.
    pub fn bind(address: SocketAddr, size: usize, secret: Secret) -> io::Result<Server> {
        Server::bind_tls(address, size, secret, None)
    }

    pub(super) fn bind_tls(
        address: SocketAddr,
        size: usize,
        secret: Secret,
        tls: Option<Tls>,
    ) -> io::Result<Server> {
        let listener = socket::listen(address)?;
        let address = listener.local_addr()?;
        let poll = Poll::new()?;
        poll.registry().register(
            &mut SourceFd(&listener.as_raw_fd()),
            LISTENER,
            Interest::READABLE,
        )?;
        let waker = Waker::new(poll.registry(), ORDERS)?;
        let (orders, inbox) = mpsc::channel();
        let cards = Arc::default();
        let host = Host {
            poll,
            listener: Some(listener),
            secret,
            tls,
            meeting: Meeting::new(size),
            board: Board::default(),
            newcomers: (size == 0).then(BTreeMap::new),
            connections: BTreeMap::new(),
            strangers: BTreeMap::new(),
            most_strangers: size + SPARE_STRANGERS,
            next_guest: 0,
            cards: Arc::clone(&cards),
        };
        let thread = sys::thread::spawn("rcoll-meet", move || {
            if let Err(error) = host.run(&inbox) {
                log::error!(%error, "the rendezvous stopped");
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

    /// The ranks that others are waiting for. Empty while nobody waits.
    pub fn absent(&self) -> Vec<Rank> {
        let (sender, answer) = mpsc::channel();
        self.order(Order::ListAbsent(sender));
        answer.recv_timeout(LINGER).unwrap_or_default()
    }

    /// The cards of the group that formed last, in rank order. Empty until one has.
    pub fn cards(&self) -> Vec<Vec<u8>> {
        self.cards.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Hands over the connections of those that have knocked.
    pub(super) fn take_newcomers(&self) -> Vec<(Connection, Terms)> {
        let (sender, answer) = mpsc::channel();
        self.order(Order::TakeNewcomers(sender));
        answer.recv().unwrap_or_default()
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

/// The state of the server's thread.
struct Host {
    poll: Poll,
    /// `None` once the server is stopping.
    listener: Option<Uninherited<TcpListener>>,
    secret: Secret,
    tls: Option<Tls>,
    meeting: Meeting,
    board: Board,
    /// Who has knocked. Only a lobby, which is a server for no ranks, has this.
    newcomers: Option<BTreeMap<Guest, Terms>>,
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
                    Order::Exited(rank) => {
                        self.board.exit(rank);
                        self.meeting.exit(rank)
                    }
                    Order::TakeNewcomers(taker) => {
                        let _ = taker.send(self.release_newcomers());
                        continue;
                    }
                    Order::ListAbsent(asker) => {
                        let _ = asker.send(self.meeting.absent());
                        continue;
                    }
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
        self.connections.retain(|_, connection| connection.has_last_reply());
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
            match socket::accept(listener) {
                Ok(stream) => {
                    if let Err(error) = self.admit(stream) {
                        log::debug!(%error, "the rendezvous lost a new connection");
                    }
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if socket::is_out_of_files(&error) => {
                    if !self.evict_stranger() {
                        let reason = format!(
                            "the rendezvous cannot take all ranks: {}",
                            net::explain(error)
                        );
                        let answer = self.meeting.fail(None, reason);
                        return self.deliver(answer);
                    }
                }
                Err(_) => return,
            }
        }
    }

    fn admit(&mut self, stream: TcpStream) -> io::Result<()> {
        let guest = self.next_guest;
        self.next_guest += 1;
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(
            &mut SourceFd(&stream.as_raw_fd()),
            Token(guest),
            interest,
        )?;
        let stream = Stream::answerer(stream, self.tls.as_ref())?;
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
                    if let Some(answer) = self.hear(guest, rank, request) {
                        self.deliver(answer);
                    }
                }
                Ok(None) if connection.is_finished() => self.close(guest),
                Ok(None) => return,
                Err(error) => {
                    log::debug!(rank = connection.rank(), %error, "left the rendezvous");
                    self.close(guest);
                }
            }
        }
    }

    fn hear(&mut self, guest: Guest, rank: Rank, request: Request) -> Option<Answer> {
        let reply = match (request, &mut self.newcomers) {
            (Request::Knock(terms), Some(newcomers)) => {
                newcomers.insert(guest, terms);
                return None;
            }
            (Request::Knock(_), None) => Reply::Failed("this is a rendezvous, not a lobby".into()),
            (Request::Post(lobby), _) => self.board.post(rank, lobby),
            (request, _) => return self.meeting.hear(guest, rank, request),
        };
        Some(Answer { to: vec![guest], reply, last: true })
    }

    fn release_newcomers(&mut self) -> Vec<(Connection, Terms)> {
        let newcomers = self.newcomers.iter_mut().flat_map(std::mem::take);
        let release = |(guest, terms)| {
            let connection = self.connections.remove(&guest)?;
            self.poll
                .registry()
                .deregister(&mut SourceFd(&connection.socket().as_raw_fd()))
                .ok()?;
            Some((connection, terms))
        };
        newcomers.filter_map(release).collect()
    }

    fn close(&mut self, guest: Guest) {
        self.newcomers.iter_mut().for_each(|newcomers| drop(newcomers.remove(&guest)));
        self.strangers.remove(&guest);
        let rank = self.connections.remove(&guest).and_then(|connection| connection.rank());
        if let Some(answer) = rank.and_then(|rank| self.meeting.depart(guest, rank)) {
            self.deliver(answer);
        }
    }

    fn deliver(&mut self, Answer { to, reply, last }: Answer) {
        let bytes: Arc<[u8]> = wire::encode(&reply).into();
        if let (Reply::Offers(cards), true) = (reply, last) {
            self.board = Board::of_group(cards.len());
            *self.cards.lock().unwrap_or_else(PoisonError::into_inner) = cards;
        }
        for guest in to {
            let Some(connection) = self.connections.get_mut(&guest) else { continue };
            // A broken connection has an event of its own coming.
            if connection.reply(Arc::clone(&bytes), last).is_ok() && connection.is_finished() {
                self.close(guest);
            }
        }
    }
}
