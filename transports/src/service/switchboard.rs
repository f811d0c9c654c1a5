//! Dials, accepts and authenticates, until each pair has one connection for each purpose.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rcoll_core::Rank;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dial::{Dial, Failure};
use super::greeting::{Answering, Calling, Greeting, Verdict};
use crate::handshake::{Claim, Secret};
use crate::net::{Directory, Listeners, Stream, Tls};
use crate::sys::socket::{self, Signal};

/// The token of the driver's waker.
pub(super) const WAKER: Token = Token(0);
const LISTENERS: Token = Token(1);

/// The most connections that may be waiting to prove themselves. More wait in the kernel's queue.
const MOST_STRANGERS: usize = 128;
/// How long a stranger may take. A rank that was too slow dials again.
const STRANGER_PATIENCE: Duration = Duration::from_secs(10);
/// The same, while others wait for its place.
const CROWDED_PATIENCE: Duration = Duration::from_secs(1);
/// How often to look for room while connections wait in the kernel's queue.
const CROWDED_PAUSE: Duration = Duration::from_millis(50);

/// What a connection is for. The numbers are those of [`Claim::purpose`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Control = 1,
    Data = 2,
    /// Somebody who knows the secret asks what this rank is doing.
    Status = 3,
}

/// Names one connection of this rank.
pub(super) type Line = (Purpose, Rank);

pub(super) enum Outcome {
    /// The stream is registered under the token.
    Connected(Line, Token, Stream),
    Failed(Line, Failure),
    /// A dial failed for a reason that casts no doubt on the peer.
    Noticed(Rank),
}

struct Attempt {
    line: Line,
    address: SocketAddr,
    greeting: Greeting<Calling>,
}

pub(super) struct Switchboard {
    rank: Rank,
    secret: Secret,
    tls: Option<Tls>,
    registry: Registry,
    listeners: Listeners,
    directory: Directory,
    now: Duration,
    last_token: Token,
    connected: FxHashSet<Line>,
    dials: FxHashMap<Line, Dial>,
    attempts: FxHashMap<Token, Attempt>,
    /// With their times of arrival, and so the oldest first.
    strangers: BTreeMap<Token, (Duration, Greeting<Answering>)>,
    /// Whether connections were left in the kernel's queue for lack of room.
    crowded: bool,
    /// A descriptor to give up when there is no other, so that a caller can be told so.
    spare: Option<Signal>,
    outcomes: VecDeque<Outcome>,
}

impl Switchboard {
    pub fn new(
        rank: Rank,
        secret: Secret,
        tls: Option<Tls>,
        registry: Registry,
        listeners: Listeners,
        directory: Directory,
    ) -> io::Result<Switchboard> {
        for listener in listeners.sockets() {
            registry.register(
                &mut SourceFd(&listener.as_raw_fd()),
                LISTENERS,
                Interest::READABLE,
            )?;
        }
        Ok(Switchboard {
            rank,
            secret,
            tls,
            registry,
            listeners,
            directory,
            now: Duration::ZERO,
            last_token: LISTENERS,
            connected: FxHashSet::default(),
            dials: FxHashMap::default(),
            attempts: FxHashMap::default(),
            strangers: BTreeMap::new(),
            crowded: false,
            spare: Some(Signal::new()?),
            outcomes: VecDeque::new(),
        })
    }

    pub fn next_outcome(&mut self) -> Option<Outcome> {
        self.outcomes.pop_front()
    }

    /// The dials that are under way.
    pub fn dials(&self) -> &FxHashMap<Line, Dial> {
        &self.dials
    }

    /// Starts dialing, unless the line is up or being dialed.
    pub fn dial(&mut self, line: Line) {
        if !self.connected.contains(&line) && !self.dials.contains_key(&line) {
            self.dials.insert(line, Dial::new(self.directory.candidates(line.1), self.now));
            self.attempt(line);
        }
    }

    /// Stops dialing.
    pub fn cancel(&mut self, line: Line) -> Option<Dial> {
        let dial = self.dials.remove(&line)?;
        self.attempts.retain(|_, attempt| attempt.line != line);
        Some(dial)
    }

    /// The line is down, and may be connected again.
    pub fn release(&mut self, line: Line) {
        self.cancel(line);
        self.connected.remove(&line);
    }

    /// Takes up an answer on `line` that has arrived, without waiting for its event.
    pub fn hurry(&mut self, line: Line) {
        let tokens = self.attempts.iter().filter(|(_, attempt)| attempt.line == line);
        for token in tokens.map(|(&token, _)| token).collect::<Vec<_>>() {
            self.advance_attempt(token);
        }
    }

    pub fn handle(&mut self, token: Token) {
        if token == LISTENERS {
            return self.accept();
        }
        self.advance_attempt(token);
        self.advance_stranger(token);
        self.restock();
    }

    /// When [`Switchboard::tick`] next has something urgent to do.
    pub fn next_tick(&self) -> Option<Duration> {
        let retries = self.dials.values().filter_map(Dial::next_due);
        retries.chain(self.crowded.then_some(self.now + CROWDED_PAUSE)).min()
    }

    /// Sets the clock, and does what is due.
    pub fn tick(&mut self, now: Duration) {
        self.now = now;
        let patience = if self.crowded { CROWDED_PATIENCE } else { STRANGER_PATIENCE };
        while let Some(oldest) = self.strangers.first_entry().filter(|s| now - s.get().0 > patience)
        {
            oldest.remove();
        }
        if self.crowded {
            self.accept();
        }
        let due = self.dials.iter().filter(|(_, dial)| dial.next_due().is_some_and(|at| at <= now));
        for line in due.map(|(&line, _)| line).collect::<Vec<_>>() {
            self.attempt(line);
        }
    }

    fn register(&mut self, stream: &Stream) -> io::Result<Token> {
        self.last_token.0 += 1;
        let source = &mut SourceFd(&stream.socket().as_raw_fd());
        self.registry.register(source, self.last_token, Interest::READABLE | Interest::WRITABLE)?;
        Ok(self.last_token)
    }

    fn connect(&mut self, line: Line, token: Token, stream: Stream) {
        if line.0 != Purpose::Status {
            self.cancel(line);
            self.connected.insert(line);
            if let Ok(address) = stream.socket().peer_addr() {
                self.directory.learn(line.1, address.ip().to_canonical());
            }
        }
        if line.0 == Purpose::Data {
            // Its traffic must not wake this thread.
            let _ = self.registry.deregister(&mut SourceFd(&stream.socket().as_raw_fd()));
        }
        self.outcomes.push_back(Outcome::Connected(line, token, stream));
    }

    // The calling side.

    fn attempt(&mut self, line: Line) {
        let now = self.now;
        while let Some(address) = self.dials.get_mut(&line).and_then(|dial| dial.take_due(now)) {
            let claim = Claim { purpose: line.0 as u32, from: self.rank as u32, to: line.1 as u32 };
            let started = socket::connect(address)
                .and_then(|socket| Stream::caller(socket, self.tls.as_ref()))
                .and_then(|stream| Ok((self.register(&stream)?, Greeting::call(stream, claim))));
            match started {
                Ok((token, greeting)) => {
                    self.attempts.insert(token, Attempt { line, address, greeting });
                }
                Err(error) => self.fail(line, address, error),
            }
        }
    }

    fn advance_attempt(&mut self, token: Token) {
        let Some(attempt) = self.attempts.get_mut(&token) else { return };
        let verdict = attempt.greeting.advance(&self.secret);
        if verdict.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return;
        }
        let Attempt { line, address, greeting } = self.attempts.remove(&token).expect("just seen");
        let error = match verdict {
            Ok(Verdict::Welcome) => return self.connect(line, token, greeting.stream),
            Ok(Verdict::Duplicate) => {
                io::Error::new(ErrorKind::AlreadyExists, "it holds on to an earlier connection")
            }
            Ok(Verdict::Full) => io::Error::new(
                ErrorKind::QuotaExceeded,
                "it has reached its limit on open files: raise that with `ulimit -n`",
            ),
            Ok(Verdict::Misdialed) => {
                io::Error::new(ErrorKind::ConnectionRefused, "another rank listens there")
            }
            Err(error) => error,
        };
        self.fail(line, address, error);
    }

    fn fail(&mut self, line: Line, address: SocketAddr, error: io::Error) {
        tracing::debug!(peer = line.1, purpose = ?line.0, %address, %error, "a dial failed");
        let starved = socket::is_out_of_files(&error);
        self.crowded |= starved;
        if starved || matches!(error.kind(), ErrorKind::QuotaExceeded | ErrorKind::AlreadyExists) {
            self.outcomes.push_back(Outcome::Noticed(line.1));
        }
        let Some(dial) = self.dials.get_mut(&line) else { return };
        if let Some(failure) = dial.failed(address, error, self.now) {
            self.cancel(line);
            self.outcomes.push_back(Outcome::Failed(line, failure));
        }
    }

    // The answering side.

    /// Takes a bounded number of connections, so that a flood of them cannot hold up heartbeats.
    fn accept(&mut self) {
        self.crowded = true;
        for _ in self.strangers.len()..MOST_STRANGERS {
            let waiting = |result: &io::Result<_>| {
                !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            };
            let next = self.listeners.sockets().map(socket::accept).find(waiting);
            match next {
                None => {
                    // Without a descriptor, `accept` fails even when nobody is waiting.
                    self.restock();
                    self.crowded = false;
                    return;
                }
                Some(Ok(socket)) => {
                    let Ok(stream) = Stream::answerer(socket, self.tls.as_ref()) else { continue };
                    let Ok(token) = self.register(&stream) else { continue };
                    self.strangers.insert(token, (self.now, Greeting::answer(stream)));
                }
                Some(Err(error)) if socket::is_out_of_files(&error) => {
                    if self.spare.take().is_none() {
                        return;
                    }
                }
                // That connection was reset while it waited.
                Some(Err(_)) => {}
            }
        }
    }

    fn advance_stranger(&mut self, token: Token) {
        let Some((_, greeting)) = self.strangers.get_mut(&token) else { return };
        let claim = greeting.advance(&self.secret);
        if claim.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return;
        }
        let (_, greeting) = self.strangers.remove(&token).expect("just seen");
        let claim = match claim {
            Ok(claim) => claim,
            Err(error) => return tracing::debug!(%error, "turned a stranger away"),
        };
        match self.judge(claim) {
            Ok(line) => {
                if let Ok(stream) = greeting.conclude(Verdict::Welcome) {
                    self.connect(line, token, stream);
                }
            }
            Err(verdict) => drop(greeting.conclude(verdict)),
        }
    }

    fn judge(&mut self, claim: Claim) -> Result<Line, Verdict> {
        let peer = claim.from as Rank;
        let purposes = [Purpose::Control, Purpose::Data, Purpose::Status];
        let line = match purposes.into_iter().find(|&purpose| purpose as u32 == claim.purpose) {
            _ if claim.to as Rank != self.rank => return Err(Verdict::Misdialed),
            Some(Purpose::Status) => return Ok((Purpose::Status, peer)),
            Some(purpose) if peer != self.rank && peer < self.directory.size() => (purpose, peer),
            _ => return Err(Verdict::Misdialed),
        };
        // When both ends have sent their proofs, the lower rank's call wins.
        let committed = |attempt: &Attempt| attempt.line == line && attempt.greeting.is_committed();
        if self.connected.contains(&line)
            || self.rank < peer && self.attempts.values().any(committed)
        {
            return Err(Verdict::Duplicate);
        }
        if self.restock() { Ok(line) } else { Err(Verdict::Full) }
    }

    /// Takes a spare descriptor again if the last one was given up. Says whether there is one.
    fn restock(&mut self) -> bool {
        self.spare = self.spare.take().or_else(|| Signal::new().ok());
        self.spare.is_some()
    }
}
