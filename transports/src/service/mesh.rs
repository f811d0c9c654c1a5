//! The control protocol, with no sockets and no clock.
//!
//! The driver tells a [`Mesh`] what happened, and carries out its [`Action`]s.
//!
//! - A link that breaks is dialed again, and what it may have lost is sent again. Only a refusal
//!   proves a death, so a reset connection cannot make two live ranks bury each other.
//! - News is flooded along the links of the [`overlay`]. Recent news is replayed on every new link
//!   of it, so that news also crosses a gap that is being repaired.
//! - A rank that leaves first hands its recent news to a rank that stays.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rcoll_core::control::Event;
use rcoll_core::place::Place;
use rcoll_core::{Loss, Rank};
use rustc_hash::FxHashMap;

use super::note::{News, Note};
use super::overlay;

/// How long a refusal waits for word of a death, and for the rank's last broadcasts, before it
/// counts as a departure. Also how long the gap that a departure leaves stays open: at the end of a
/// job, everybody is gone by then.
const GRACE: Duration = Duration::from_millis(200);

/// How long a peer whose link broke has to answer again. A container's address can vanish with its
/// process, and then no refusal ever comes.
const REDIAL_PATIENCE: Duration = Duration::from_millis(700);

/// What the driver must do.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Dial until that ends in `connected`, `refused` or `starved`.
    Dial(Rank),
    /// Send on the link, which is up.
    Send(Rank, Note),
    /// Stop dialing, or close the link behind what was sent.
    HangUp(Rank),
    /// Tell the engine.
    Report(Event),
}

/// One rank's part in the control plane.
pub(super) struct Mesh {
    rank: Rank,
    size: usize,
    silence: Duration,
    /// How long this rank has been awake. It stands still while the rank is stopped.
    now: Duration,
    next_beat: Duration,
    repair_at: Option<Duration>,
    /// The peers with which this rank has a link, or wants one.
    contacts: BTreeMap<Rank, Contact>,
    gone: FxHashMap<Rank, Loss>,
    /// Ranks that refused a dial, and when to report that they left.
    refusals: VecDeque<(Duration, Rank)>,
    /// The number of the latest broadcast from each rank.
    latest: FxHashMap<Rank, u64>,
    /// News, and when it came.
    recent: VecDeque<(Duration, News)>,
    leaving: Option<Leaving>,
    actions: VecDeque<Action>,
}

#[derive(Default)]
struct Contact {
    link: LinkState,
    /// Whether joining still waits for this link.
    awaited: bool,
    /// Whether the peer has spoken. From then on it owes this rank a goodbye.
    met: bool,
    /// Whether the link carries news.
    follows: bool,
    heard_at: Duration,
    broke_at: Option<Duration>,
    /// Direct messages that are not acknowledged, and how many were before them.
    outbox: VecDeque<Vec<u8>>,
    acknowledged: u64,
    received: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LinkState {
    #[default]
    Down,
    Dialing,
    Up,
    /// Up, and this rank has said goodbye on it.
    Parting,
}

#[derive(Clone, Copy)]
struct Leaving {
    clean: bool,
    /// Whether a rank that stays has all that this one knew.
    relieved: bool,
}

impl Contact {
    fn is_up(&self) -> bool {
        matches!(self.link, LinkState::Up | LinkState::Parting)
    }
}

impl Mesh {
    pub fn new(rank: Rank, places: &[Place], silence: Duration) -> Mesh {
        let mut mesh = Mesh {
            rank,
            size: places.len(),
            silence,
            now: Duration::ZERO,
            next_beat: Duration::ZERO,
            repair_at: None,
            contacts: BTreeMap::new(),
            gone: FxHashMap::default(),
            refusals: VecDeque::new(),
            latest: FxHashMap::default(),
            recent: VecDeque::new(),
            leaving: None,
            actions: VecDeque::new(),
        };
        mesh.next_beat = mesh.beat();
        for peer in overlay::neighbors(rank, places) {
            mesh.contacts
                .insert(peer, Contact { awaited: true, follows: true, ..Contact::default() });
            // One dial a pair is enough. The other end joins in at its first beat.
            if peer > rank {
                mesh.watch(peer);
            }
        }
        mesh
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The peers whose first link is not up yet.
    pub fn awaited(&self) -> impl Iterator<Item = Rank> {
        self.contacts.iter().filter(|(_, contact)| contact.awaited).map(|(&peer, _)| peer)
    }

    /// Whether [`Mesh::leave`] has done its work.
    pub fn has_left(&self) -> bool {
        let owed = |c: &Contact| c.is_up() || c.met || !c.outbox.is_empty();
        self.leaving.is_some()
            && if self.needs_relief() {
                self.contacts.is_empty()
            } else {
                !self.contacts.values().any(owed)
            }
    }

    /// The time between heartbeats.
    pub fn beat(&self) -> Duration {
        (self.silence / 10).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }

    /// When [`Mesh::tick`] next has something to do.
    pub fn next_tick(&self) -> Duration {
        let redials = self.contacts.values().filter_map(|c| Some(c.broke_at? + REDIAL_PATIENCE));
        let refusal = self.refusals.front().map(|&(due, _)| due);
        redials.chain(refusal).chain(self.repair_at).fold(self.next_beat, Duration::min)
    }

    // What the engine asks for.

    pub fn send(&mut self, peer: Rank, message: Vec<u8>) {
        if peer == self.rank {
            return self.report(Event::Message { from: peer, message });
        }
        self.watch(peer);
        let Some(contact) = self.contacts.get_mut(&peer) else { return };
        if contact.is_up() {
            let number = contact.acknowledged + contact.outbox.len() as u64;
            let note = Note::Direct { number, message: message.clone() };
            self.actions.push_back(Action::Send(peer, note));
        }
        contact.outbox.push_back(message);
    }

    pub fn broadcast(&mut self, message: Vec<u8>) {
        let number = self.latest.entry(self.rank).or_default();
        *number += 1;
        let news = News::Message { from: self.rank, number: *number, message };
        self.spread(news, None);
    }

    /// Opens a link to `peer` unless there is one, so that its loss will be noticed.
    pub fn watch(&mut self, peer: Rank) {
        if self.gone.contains_key(&peer) {
            return;
        }
        let contact = self.contacts.entry(peer).or_default();
        if contact.link == LinkState::Down {
            contact.link = LinkState::Dialing;
            contact.heard_at = self.now;
            self.actions.push_back(Action::Dial(peer));
        }
    }

    pub fn leave(&mut self, clean: bool) {
        self.leaving.get_or_insert(Leaving { clean, relieved: false });
        self.repair();
        self.say_goodbyes();
    }

    // What the network does.

    pub fn connected(&mut self, peer: Rank) {
        if self.gone.contains_key(&peer) {
            return self.actions.extend([Action::Send(peer, Note::Shun), Action::HangUp(peer)]);
        }
        let contact = self.contacts.entry(peer).or_default();
        (contact.link, contact.awaited) = (LinkState::Up, false);
        (contact.heard_at, contact.broke_at) = (self.now, None);
        let unacknowledged = (contact.acknowledged..).zip(contact.outbox.iter().cloned());
        let notes = unacknowledged.map(|(number, message)| Note::Direct { number, message });
        self.actions.push_back(Action::Send(peer, Note::Ack(contact.received)));
        self.actions.extend(notes.map(|note| Action::Send(peer, note)));
        if contact.follows {
            self.actions.push_back(Action::Send(peer, Note::Follow));
            self.replay(peer);
        }
        self.say_goodbyes();
    }

    /// The link closed without a goodbye.
    pub fn disconnected(&mut self, peer: Rank) {
        let Some(contact) = self.contacts.get_mut(&peer) else { return };
        contact.link = LinkState::Down;
        contact.broke_at = contact.met.then_some(self.now);
        self.watch(peer);
    }

    /// The peer has shown that it lives, though not on a link, or had no chance to.
    pub fn noticed(&mut self, peer: Rank) {
        if let Some(contact) = self.contacts.get_mut(&peer) {
            (contact.heard_at, contact.broke_at) = (self.now, None);
        }
    }

    /// Nothing of this job listens at the peer's address.
    pub fn refused(&mut self, peer: Rank, cause: String) {
        let Some(contact) = self.contacts.get(&peer) else { return };
        if contact.met {
            self.declare(peer, Loss::Died, None);
        } else if contact.awaited {
            // It cannot have left, since it has not finished joining without this link.
            self.declare(peer, Loss::Unreachable(cause), None);
        } else {
            self.refusals.push_back((self.now + GRACE, peer));
            self.part(peer, Loss::Left);
            self.repair();
        }
    }

    /// A dial was given up for lack of descriptors. Only the overlay cannot wait for some.
    pub fn starved(&mut self, peer: Rank, cause: String) {
        match self.contacts.get_mut(&peer) {
            Some(contact) if !contact.follows => contact.link = LinkState::Down,
            _ => self.unreachable(peer, cause),
        }
    }

    /// This rank cannot work with the peer, which others still may.
    pub fn unreachable(&mut self, peer: Rank, cause: String) {
        if !self.gone.contains_key(&peer) {
            self.lose(peer, Loss::Unreachable(cause));
            self.repair();
        }
    }

    pub fn received(&mut self, peer: Rank, note: Note) {
        let Some(contact) = self.contacts.get_mut(&peer) else { return };
        (contact.met, contact.heard_at) = (true, self.now);
        match note {
            Note::Ping => self.actions.push_back(Action::Send(peer, Note::Ack(contact.received))),
            Note::Ack(count) => {
                while contact.acknowledged < count && contact.outbox.pop_front().is_some() {
                    contact.acknowledged += 1;
                }
                self.say_goodbyes();
            }
            Note::Follow if contact.follows => {}
            Note::Follow => {
                contact.follows = true;
                self.replay(peer);
            }
            Note::Direct { number, message } if number == contact.received => {
                contact.received += 1;
                self.actions.push_back(Action::Send(peer, Note::Ack(contact.received)));
                self.report(Event::Message { from: peer, message });
            }
            Note::Direct { .. } => {}
            Note::News(News::Lost { rank, loss }) => self.declare(rank, loss, Some(peer)),
            Note::News(News::Message { from, number, message }) => {
                let latest = self.latest.entry(from).or_default();
                if number > *latest {
                    *latest = number;
                    self.spread(
                        News::Message { from, number, message: message.clone() },
                        Some(peer),
                    );
                    self.report(Event::Message { from, message });
                }
            }
            Note::Goodbye { clean } => self.see_off(peer, clean),
            Note::Farewell => {
                if let Some(leaving) = &mut self.leaving {
                    leaving.relieved = true;
                    self.part(peer, Loss::Left);
                }
            }
            Note::Shun => self.unreachable(peer, "it has given this rank up".into()),
        }
    }

    /// Sets the clock, and does what is due.
    pub fn tick(&mut self, now: Duration) {
        self.now = now;
        while let Some(&(_, rank)) = self.refusals.front().filter(|&&(due, _)| due <= now) {
            self.refusals.pop_front();
            if self.gone[&rank] == Loss::Left {
                self.report(Event::Lost { rank, loss: Loss::Left });
            }
        }
        for peer in self.peers(|c| c.broke_at.is_some_and(|at| now >= at + REDIAL_PATIENCE)) {
            let cause = "its connection closed, and it does not answer a new one";
            self.declare(peer, Loss::Unreachable(cause.into()), None);
        }
        if now >= self.next_beat {
            self.next_beat = now + self.beat();
            self.check_pulses();
            self.repair();
        } else if self.repair_at.is_some_and(|due| due <= now) {
            self.repair();
        }
    }

    // How it all works.

    fn check_pulses(&mut self) {
        let (now, beat) = (self.now, self.beat());
        // The next check would come too late.
        let limit = self.silence.saturating_sub(beat);
        for peer in self.peers(|c| !c.awaited && now - c.heard_at > limit) {
            self.declare(peer, Loss::Silent(self.silence), None);
        }
        for peer in self.peers(|c| c.is_up() && now - c.heard_at >= beat / 2) {
            self.actions.push_back(Action::Send(peer, Note::Ping));
        }
        for peer in self.peers(|c| c.link == LinkState::Down) {
            self.watch(peer);
        }
        // By then every gap that was open when the news came has been closed.
        let memory = self.silence.clamp(Duration::from_secs(5), Duration::from_secs(150)) * 2;
        while self.recent.front().is_some_and(|&(at, _)| now - at > memory) {
            self.recent.pop_front();
        }
    }

    /// Links past the peers that are gone, and past those that have been quiet for suspiciously long.
    fn repair(&mut self) {
        self.repair_at = None;
        if self.leaving.is_some() && !self.needs_relief() {
            return;
        }
        for walk in overlay::walks(self.rank, self.size) {
            for peer in walk {
                self.watch_news(peer);
                let lively = |c: &Contact| c.awaited || self.now - c.heard_at <= self.beat() * 4;
                if self.contacts.get(&peer).is_some_and(lively) {
                    break;
                }
            }
        }
    }

    fn watch_news(&mut self, peer: Rank) {
        self.watch(peer);
        let Some(contact) = self.contacts.get_mut(&peer).filter(|c| !c.follows) else { return };
        contact.follows = true;
        if contact.is_up() {
            self.actions.push_back(Action::Send(peer, Note::Follow));
            self.replay(peer);
        }
    }

    fn spread(&mut self, news: News, source: Option<Rank>) {
        for peer in self.peers(|c| c.follows && c.is_up()) {
            if Some(peer) != source {
                self.actions.push_back(Action::Send(peer, Note::News(news.clone())));
            }
        }
        self.recent.push_back((self.now, news));
        if self.repair_at.is_some() {
            self.repair();
        }
    }

    fn replay(&mut self, peer: Rank) {
        let notes = self.recent.iter().map(|(_, news)| Note::News(news.clone()));
        self.actions.extend(notes.map(|note| Action::Send(peer, note)));
    }

    /// Tells everybody that `rank` is lost, unless they know as much already.
    fn declare(&mut self, rank: Rank, loss: Loss, source: Option<Rank>) {
        let certainty = |loss: &Loss| match loss {
            Loss::Left => 0,
            Loss::Died => 2,
            _ => 1,
        };
        if certainty(&loss) <= self.gone.get(&rank).map_or(0, certainty) {
            return;
        }
        // The rank itself is told too, in case it was only stopped.
        if let Some(contact) = self.contacts.get_mut(&rank) {
            contact.follows = true;
        }
        self.spread(News::Lost { rank, loss: loss.clone() }, source);
        if rank == self.rank {
            return self.withdraw(&loss);
        }
        self.lose(rank, loss);
        self.repair();
    }

    /// The others have given this rank up, so it has lost them all.
    fn withdraw(&mut self, verdict: &Loss) {
        let loss = Loss::Unreachable(format!("the group has concluded that this rank {verdict}"));
        for peer in 0..self.size {
            if peer != self.rank && !self.gone.contains_key(&peer) {
                self.lose(peer, loss.clone());
            }
        }
    }

    fn see_off(&mut self, peer: Rank, clean: bool) {
        if self.leaving.is_none() {
            self.actions.push_back(Action::Send(peer, Note::Farewell));
        }
        if !clean {
            return self.declare(peer, Loss::Died, None);
        }
        self.lose(peer, Loss::Left);
        if self.recent.is_empty() && self.leaving.is_none() {
            self.repair_at.get_or_insert(self.now + GRACE);
        } else {
            self.repair();
        }
    }

    fn say_goodbyes(&mut self) {
        let Some(Leaving { clean, .. }) = self.leaving else { return };
        // Word of a death travels fast, and must not overtake this rank's last messages.
        if !clean && self.contacts.values().any(|contact| !contact.outbox.is_empty()) {
            return;
        }
        for peer in self.peers(|c| c.link == LinkState::Up) {
            let contact = self.contacts.get_mut(&peer).expect("it was just listed");
            contact.link = LinkState::Parting;
            if !contact.follows {
                self.replay(peer);
            }
            self.actions.push_back(Action::Send(peer, Note::Goodbye { clean }));
        }
    }

    /// Whether this rank is leaving with something that might be lost with it.
    fn needs_relief(&self) -> bool {
        self.leaving.is_some_and(|l| !l.relieved && (!l.clean || !self.recent.is_empty()))
    }

    fn lose(&mut self, rank: Rank, loss: Loss) {
        self.part(rank, loss.clone());
        self.report(Event::Lost { rank, loss });
    }

    fn part(&mut self, peer: Rank, loss: Loss) {
        self.gone.insert(peer, loss);
        if self.contacts.remove(&peer).is_some() {
            self.actions.push_back(Action::HangUp(peer));
            self.say_goodbyes();
        }
    }

    fn report(&mut self, event: Event) {
        if self.leaving.is_none() {
            self.actions.push_back(Action::Report(event));
        }
    }

    fn peers(&self, chosen: impl Fn(&Contact) -> bool) -> Vec<Rank> {
        self.contacts.iter().filter(|(_, contact)| chosen(contact)).map(|(&peer, _)| peer).collect()
    }
}
