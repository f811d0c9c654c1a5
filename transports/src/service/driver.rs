//! The service thread: runs the [`Mesh`] and the [`Switchboard`] on real sockets and real time.

use std::io::{self, ErrorKind};
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};
use rcoll_core::control::{Event, Listener};
use rcoll_core::{Error, Loss, Rank, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dial::Failure;
use super::link::Link;
use super::mesh::{Action, Mesh};
use super::switchboard::{Outcome, Purpose, Switchboard, WAKER};
use crate::tcp::Handover;

/// The time between two [`Event::Tick`]s.
const TICK: Duration = Duration::from_secs(1);

/// How long a link that was hung up waits for the other end to close.
const LINGER: Duration = Duration::from_secs(2);

/// How much longer than planned one round may count for. The rest of the time this process was
/// stopped or starved, and could not have heard anybody.
const OVERSLEEP: Duration = Duration::from_millis(100);

/// What other threads ask of the service thread.
pub(super) enum Command {
    Listen(Arc<dyn Listener>),
    Send(Rank, Vec<u8>),
    Broadcast(Vec<u8>),
    DialData(Rank),
    Leave { clean: bool, deadline: Instant },
}

pub(super) struct Driver {
    pub size: usize,
    pub silence: Duration,
    pub mesh: Mesh,
    pub switchboard: Switchboard,
    pub commands: Receiver<Command>,
    pub handover: Arc<Handover>,
    /// Who waits for the first links, and until when.
    pub starter: Option<(Sender<Result<()>>, Instant)>,
    pub state: State,
}

/// What a driver starts without.
#[derive(Default)]
pub(super) struct State {
    now: Duration,
    next_tick: Duration,
    links: FxHashMap<Token, (Rank, Link)>,
    tokens: FxHashMap<Rank, Token>,
    unflushed: FxHashSet<Token>,
    /// Links that were hung up, and when to stop waiting for them.
    lingering: FxHashMap<Token, (Duration, Link)>,
    listener: Option<Arc<dyn Listener>>,
    /// What happened before there was a listener.
    unheard: Vec<Event>,
    leave_by: Option<Instant>,
}

impl Driver {
    pub fn run(mut self, mut poll: Poll) {
        let mut events = Events::with_capacity(128);
        let mut woke = Instant::now();
        loop {
            self.settle();
            self.check_start();
            if self.is_done() {
                return;
            }
            let timeout = self.timeout();
            // The only failure that a valid poll can have is an interruption, with no events.
            let _ = poll.poll(&mut events, Some(timeout));
            let slept = mem::replace(&mut woke, Instant::now()).elapsed();
            self.tick(slept.min(timeout + OVERSLEEP.min(self.mesh.beat())));
            for event in &events {
                self.handle(event.token());
                self.carry_out();
            }
        }
    }

    fn timeout(&self) -> Duration {
        let state = &self.state;
        let next = self.switchboard.next_tick().unwrap_or(Duration::MAX);
        let timeout =
            next.min(self.mesh.next_tick()).min(state.next_tick).saturating_sub(state.now);
        let deadlines = self.starter.iter().map(|&(_, deadline)| deadline).chain(state.leave_by);
        deadlines
            .map(|at| at.saturating_duration_since(Instant::now()))
            .fold(timeout, Duration::min)
    }

    fn is_done(&mut self) -> bool {
        // The other end of a link that lingers has left, or has answered this rank's goodbye.
        let mut sent = || self.state.lingering.values_mut().all(|(_, link)| link.flush());
        self.state.leave_by.is_some_and(|by| self.mesh.has_left() && sent() || Instant::now() >= by)
    }

    fn check_start(&mut self) {
        let Some(&(_, deadline)) = self.starter.as_ref() else { return };
        let awaited = self.mesh.awaited().next();
        match awaited {
            None => self.finish_start(Ok(())),
            Some(peer) if Instant::now() >= deadline => {
                let dial = self.switchboard.dials().get(&(Purpose::Control, peer));
                let cause = dial.map_or("it has not called".into(), |dial| dial.describe());
                let message = format!("cannot connect to rank {peer} in time: {cause}");
                self.finish_start(Err(Error::Join(message)));
            }
            Some(_) => {}
        }
    }

    fn finish_start(&mut self, result: Result<()>) {
        if let Some((starter, _)) = self.starter.take() {
            let _ = starter.send(result);
        }
    }

    fn tick(&mut self, elapsed: Duration) {
        self.state.now += elapsed;
        let now = self.state.now;
        self.switchboard.tick(now);
        self.mesh.tick(now);
        if now >= self.state.next_tick {
            self.state.next_tick = now + TICK;
            self.state.lingering.retain(|_, (until, _)| now < *until);
            self.check_data_dials();
            if let Some(listener) = &self.state.listener {
                listener.hear(Event::Tick);
            }
        }
        self.carry_out();
    }

    /// Has the mesh find out what became of a peer that does not answer a dial for data. If the
    /// mesh sees nothing wrong, the dial fails in the end all the same.
    fn check_data_dials(&mut self) {
        let dials = self.switchboard.dials().iter().filter(|(line, _)| line.0 == Purpose::Data);
        let ages: Vec<_> =
            dials.map(|(line, dial)| (line.1, self.state.now - dial.began)).collect();
        for (peer, age) in ages.into_iter().filter(|&(_, age)| age >= TICK) {
            self.mesh.watch(peer);
            if age / 2 > self.silence.max(TICK) {
                self.abandon_data_dial(peer);
            }
        }
    }

    fn abandon_data_dial(&mut self, peer: Rank) {
        if let Some(dial) = self.switchboard.cancel((Purpose::Data, peer)) {
            self.handover.give(peer, Err(io::Error::new(ErrorKind::TimedOut, dial.describe())));
        }
    }

    fn handle(&mut self, token: Token) {
        if token == WAKER {
            while let Ok(command) = self.commands.try_recv() {
                self.obey(command);
            }
        } else if self.state.links.contains_key(&token) {
            self.read(token);
        } else if let Some((_, link)) = self.state.lingering.get_mut(&token) {
            if link.wind_down() {
                self.state.lingering.remove(&token);
            }
        } else {
            self.switchboard.handle(token);
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Listen(listener) => {
                mem::take(&mut self.state.unheard)
                    .into_iter()
                    .for_each(|event| listener.hear(event));
                self.state.listener = Some(listener);
            }
            Command::Send(peer, message) => self.mesh.send(peer, message),
            Command::Broadcast(message) => self.mesh.broadcast(message),
            Command::DialData(peer) => self.switchboard.dial((Purpose::Data, peer)),
            Command::Leave { clean, deadline } => {
                self.state.leave_by = Some(deadline);
                self.mesh.leave(clean);
            }
        }
    }

    fn read(&mut self, token: Token) {
        let Some((peer, link)) = self.state.links.get_mut(&token) else { return };
        let peer = *peer;
        self.state.unflushed.insert(token);
        let Err(error) = link.read(self.size, |note| self.mesh.received(peer, note)) else {
            return;
        };
        tracing::debug!(peer, %error, "a control link closed");
        self.state.links.remove(&token);
        self.state.tokens.remove(&peer);
        self.switchboard.release((Purpose::Control, peer));
        match error.kind() {
            ErrorKind::InvalidData => self.mesh.unreachable(peer, error.to_string()),
            _ => self.mesh.disconnected(peer),
        }
    }

    /// Does all that is left to do before the thread may sleep.
    fn settle(&mut self) {
        self.carry_out();
        for token in self.state.unflushed.drain() {
            if let Some((_, link)) = self.state.links.get_mut(&token) {
                link.flush();
            }
        }
    }

    fn carry_out(&mut self) {
        loop {
            if let Some(action) = self.mesh.next_action() {
                self.act(action);
            } else if let Some(outcome) = self.switchboard.next_outcome() {
                self.take_up(outcome);
            } else {
                return;
            }
        }
    }

    fn act(&mut self, action: Action) {
        let state = &mut self.state;
        match action {
            Action::Dial(peer) => self.switchboard.dial((Purpose::Control, peer)),
            Action::Send(peer, note) => {
                let Some(token) = state.tokens.get(&peer) else { return };
                note.encode(state.links.get_mut(token).expect("a token has a link").1.output());
                state.unflushed.insert(*token);
            }
            Action::HangUp(peer) => {
                self.switchboard.release((Purpose::Control, peer));
                let token = state.tokens.remove(&peer);
                if let Some((token, (_, link))) = token.and_then(|t| state.links.remove_entry(&t)) {
                    self.linger(token, link);
                }
            }
            Action::Report(event) => self.report(event),
        }
    }

    fn linger(&mut self, token: Token, mut link: Link) {
        if !link.wind_down() {
            self.state.lingering.insert(token, (self.state.now + LINGER, link));
        }
    }

    fn report(&mut self, event: Event) {
        if let Event::Lost { rank, loss } = &event {
            tracing::debug!(rank, %loss, "lost a rank");
            // It may have taken a dial and sent data before it went. The engine must find that data
            // when it hears of the loss.
            self.switchboard.hurry((Purpose::Data, *rank));
            while let Some(outcome) = self.switchboard.next_outcome() {
                self.take_up(outcome);
            }
            if *loss != Loss::Left {
                self.abandon_data_dial(*rank);
            }
        }
        match &self.state.listener {
            Some(listener) => listener.hear(event),
            None => self.state.unheard.push(event),
        }
    }

    fn take_up(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Connected((Purpose::Control, peer), token, stream) => {
                self.state.tokens.insert(peer, token);
                self.state.links.insert(token, (peer, Link::new(stream)));
                self.mesh.connected(peer);
                // Notes may have come with the verdict, and no further event announces them.
                self.read(token);
            }
            Outcome::Connected((Purpose::Data, peer), _, stream) => {
                self.handover.give(peer, Ok(stream))
            }
            Outcome::Connected((Purpose::Status, _), token, stream) => {
                let mut link = Link::new(stream);
                let status = self.state.listener.as_ref().map(|listener| listener.status());
                link.output().extend(status.unwrap_or_else(|| "joining".into()).bytes());
                self.linger(token, link);
            }
            Outcome::Failed((Purpose::Control, peer), Failure::Refused(cause)) => {
                self.mesh.refused(peer, cause);
            }
            Outcome::Failed((Purpose::Control, peer), Failure::Starved(cause)) => {
                let message = format!("cannot connect to rank {peer}: {cause}");
                self.finish_start(Err(Error::Limit(message)));
                self.mesh.starved(peer, cause);
            }
            Outcome::Failed((_, peer), Failure::Refused(cause)) => {
                self.mesh.watch(peer);
                self.handover.give(peer, Err(io::Error::new(ErrorKind::ConnectionRefused, cause)));
            }
            Outcome::Failed((_, peer), Failure::Starved(cause)) => {
                self.handover.give(peer, Err(io::Error::new(ErrorKind::QuotaExceeded, cause)));
            }
            Outcome::Noticed(peer) => self.mesh.noticed(peer),
        }
    }
}
