//! How the members of a communicator reach one decision while some of them die or are cut off.
//!
//! This is the protocol alone, with no sockets and no clock. `core/tests/agreement` checks it
//! against every order of events in small groups.
//!
//! ```text
//! follower                         coordinator: the lowest rank that is not lost
//!   Report(vote, last accepted) ->
//!                               <- Propose(decision)     once all that are left have reported
//!   Accept                      ->
//!                               <- Decided(decision)     once all that are left have accepted
//! ```
//!
//! It is Paxos, with a coordinator's rank as its ballot: a new coordinator proposes what the latest
//! one before it proposed, since that may have been decided. Two things differ.
//!
//! - The majority is one of *votes*. A rank whose exit is confirmed has none, so one of two ranks
//!   can go on. A silent rank keeps its vote, since it may be deciding something elsewhere.
//! - Each loss starts a new round. An `Accept` from before a partition may come from a rank that
//!   has since died, and the other side would not count that rank at all.

mod decision;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::decision::{Decision, Purpose, Vote};
use crate::Rank;

/// What one member tells another. Each pair's messages must arrive in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Message {
    /// The sender coordinates, and waits for a report.
    Summons,
    /// The sender follows the receiver now, and will accept nothing more from a lower rank.
    Report(Report),
    /// Asks the receiver to hold on to a decision.
    Propose(Proposal),
    /// The sender holds the proposal of this round.
    Accept(u32),
    /// The sender is done, and this is the result.
    Decided(Decision),
    /// The sender takes no further part.
    Resigned,
}

/// All that a new coordinator must know about a follower.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Report {
    vote: Vote,
    accepted: Option<Proposal>,
}

/// A decision that is not final.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Proposal {
    coordinator: Rank,
    round: u32,
    decision: Decision,
}

/// What one member knows of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// It is expected to take part.
    Present,
    /// It is out of reach, and keeps its vote.
    Silent,
    /// Its exit is confirmed.
    Exited,
}

/// How an agreement has ended for one member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// Every member that gets a decision gets this one.
    Decided(Decision),
    /// This member cannot go on. Others may.
    Resigned,
}

/// One member's part in one agreement. Ranks are those of the communicator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    rank: Rank,
    standings: Vec<Standing>,
    /// This member's vote, and the latest proposal that it has accepted from another.
    own: Report,
    coordinator: Option<Rank>,
    /// Kept from their arrival, which may be before this member knows that it coordinates.
    reports: BTreeMap<Rank, Report>,
    /// This coordinator's proposal, and who has yet to accept it.
    open: Option<(Proposal, BTreeSet<Rank>)>,
    rounds: u32,
    /// The members that wait for this one, and are owed its last word.
    askers: BTreeSet<Rank>,
    outcome: Option<Outcome>,
    outbox: VecDeque<(Rank, Message)>,
}

impl Member {
    /// Starts taking part, with what is known of each member so far.
    pub fn new(rank: Rank, standings: Vec<Standing>, vote: Vote) -> Member {
        let mut member = Member {
            rank,
            standings,
            own: Report { vote, accepted: None },
            coordinator: None,
            reports: BTreeMap::new(),
            open: None,
            rounds: 0,
            askers: BTreeSet::new(),
            outcome: None,
            outbox: VecDeque::new(),
        };
        member.advance();
        member
    }

    /// Takes in a message. Once there is an outcome, this only passes that on.
    pub fn hear(&mut self, from: Rank, message: Message) {
        if let Some(outcome) = &self.outcome {
            return self.outbox.extend(outcome.answer(&message).map(|answer| (from, answer)));
        }
        match message {
            Message::Decided(decision) => {
                self.askers.remove(&from);
                self.finish(Outcome::Decided(decision));
            }
            Message::Resigned => self.lose(from, Standing::Silent),
            _ if self.standings[from] != Standing::Present => {}
            Message::Summons => _ = self.askers.insert(from),
            Message::Report(report) => {
                self.askers.insert(from);
                self.reports.insert(from, report);
                self.advance();
            }
            Message::Propose(proposal) if self.coordinator == Some(from) => {
                self.outbox.push_back((from, Message::Accept(proposal.round)));
                self.own.accepted = Some(proposal);
            }
            Message::Propose(_) => {}
            Message::Accept(round) => {
                if let Some((_, awaited)) = self.open.as_mut().filter(|open| open.0.round == round)
                {
                    awaited.remove(&from);
                    self.advance();
                }
            }
        }
    }

    /// Gives up on another member. The first word on each stands.
    pub fn lose(&mut self, rank: Rank, standing: Standing) {
        if self.outcome.is_none() && self.standings[rank] == Standing::Present {
            self.standings[rank] = standing;
            self.askers.remove(&rank);
            self.open = None;
            self.advance();
        }
    }

    /// Stops taking part, unless there is an outcome already.
    pub fn resign(&mut self) {
        if self.outcome.is_none() {
            self.finish(Outcome::Resigned);
        }
    }

    /// The next message to send, and to whom.
    pub fn next_message(&mut self) -> Option<(Rank, Message)> {
        self.outbox.pop_front()
    }

    /// How it has ended, if it has.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// The members that this one is waiting for.
    pub fn awaited(&self) -> Vec<Rank> {
        match (self.coordinator, &self.open) {
            (Some(coordinator), _) if coordinator != self.rank => vec![coordinator],
            (_, Some((_, awaited))) => awaited.iter().copied().collect(),
            _ => self.unreported().collect(),
        }
    }

    /// The members that have this standing, in order.
    pub fn ranks(&self, standing: Standing) -> impl Iterator<Item = Rank> + use<'_> {
        (0..self.standings.len()).filter(move |&rank| self.standings[rank] == standing)
    }

    fn advance(&mut self) {
        if self.ranks(Standing::Present).count() <= self.ranks(Standing::Silent).count() {
            return self.resign();
        }
        let lowest = self.ranks(Standing::Present).next().unwrap_or(self.rank);
        if self.coordinator.replace(lowest) != Some(lowest) {
            self.turn_to(lowest);
        }
        if lowest == self.rank && self.open.is_none() && self.unreported().next().is_none() {
            self.propose();
        }
        if let Some((proposal, _)) = self.open.take_if(|(_, awaited)| awaited.is_empty()) {
            self.finish(Outcome::Decided(proposal.decision));
        }
    }

    fn turn_to(&mut self, coordinator: Rank) {
        if coordinator != self.rank {
            return self.outbox.push_back((coordinator, Message::Report(self.own.clone())));
        }
        self.reports.insert(self.rank, self.own.clone());
        // Only a rank that is written to is missed if it has left, or answers if it is done.
        let summonses: Vec<_> = self.unreported().map(|rank| (rank, Message::Summons)).collect();
        self.outbox.extend(summonses);
    }

    fn propose(&mut self) {
        let accepted = self.reports.values().filter_map(|report| report.accepted.as_ref());
        let decision = match accepted.max_by_key(|earlier| (earlier.coordinator, earlier.round)) {
            Some(latest) => latest.decision.clone(),
            // This coordinator's own earlier rounds bind nothing: only it could have decided them.
            None => {
                let vote = |rank| (rank, &self.reports[&rank].vote);
                Decision::of(
                    self.standings.len(),
                    self.ranks(Standing::Present).map(vote).collect(),
                )
            }
        };
        self.rounds += 1;
        let proposal = Proposal { coordinator: self.rank, round: self.rounds, decision };
        let followers: BTreeSet<_> = self.ranks(Standing::Present).skip(1).collect();
        self.outbox
            .extend(followers.iter().map(|&rank| (rank, Message::Propose(proposal.clone()))));
        self.open = Some((proposal, followers));
    }

    fn finish(&mut self, outcome: Outcome) {
        let askers = std::mem::take(&mut self.askers);
        self.outbox.extend(askers.into_iter().map(|rank| (rank, outcome.last_word())));
        (self.reports, self.open, self.outcome) = (BTreeMap::new(), None, Some(outcome));
    }

    fn unreported(&self) -> impl Iterator<Item = Rank> + use<'_> {
        self.ranks(Standing::Present).filter(|rank| !self.reports.contains_key(rank))
    }
}

impl Outcome {
    /// What a member that is done says to `message`.
    pub fn answer(&self, message: &Message) -> Option<Message> {
        let asks = matches!(message, Message::Summons | Message::Report(_) | Message::Propose(_));
        asks.then(|| self.last_word())
    }

    fn last_word(&self) -> Message {
        match self {
            Outcome::Decided(decision) => Message::Decided(decision.clone()),
            Outcome::Resigned => Message::Resigned,
        }
    }
}
