//! What engines tell each other over the control plane.

use serde::{Deserialize, Serialize};

use super::Engine;
use super::watchdog::{Answer, RollCall};
use crate::agreement::Message;
use crate::control::Event;
use crate::signature::Signature;
use crate::{Error, Loss, Rank};

/// Names one collective or agreement, alike on all of its ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Name {
    pub context: u64,
    pub series: Series,
    pub number: u32,
}

/// Agreements are counted apart, since ranks differ in how many collectives they started before a
/// failure stopped them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Series {
    Collectives,
    Agreements,
}

impl Name {
    pub fn of_collective(context: u64, number: u32) -> Name {
        Name { context, series: Series::Collectives, number }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Notice {
    /// Nothing. Sending it finds out whether the receiver is still there, and makes it poll.
    Ping,
    /// A context has failed on the sender.
    Failed { context: u64, error: Error },
    /// The sender has waited for the receiver in this collective for a while.
    Waiting(Name, Signature),
    /// The sender is closing, and asks whether the receiver has taken its part of this collective.
    Closing(Name, Signature),
    /// It has.
    Taken,
    /// Asks who has not started a call.
    RollCall(RollCall),
    /// Where the sender stands in a call whose roll was called.
    Answer(Name, Answer),
    /// A step of an agreement.
    Agreement(Name, Message),
}

impl Engine {
    /// Takes in news from the control plane. Follow a batch of it with [`Engine::tick`].
    pub fn hear(&mut self, event: Event) {
        self.watchdog.tick_at_once();
        match event {
            Event::Tick => {}
            Event::Lost { rank, loss } => self.hear_of_loss(rank, loss),
            Event::Message { from, message } => match postcard::from_bytes(&message) {
                Ok(notice) => self.take_notice(from, notice),
                Err(error) => {
                    let loss = Loss::Unreachable(format!("it sent a bad notice: {error}"));
                    self.hear_of_loss(from, loss)
                }
            },
        }
    }

    /// Makes one of the ranks that this one has sent to poll, a different one for each `turn`.
    pub(crate) fn nudge(&self, turn: usize) {
        let is_owed = |&rank: &Rank| {
            rank != self.rank && self.traffic(rank).0 > 0 && !self.watchdog.losses.contains(rank)
        };
        if let Some(rank) = (0..self.size).filter(is_owed).cycle().nth(turn % self.size) {
            self.tell(rank, &Notice::Ping);
        }
    }

    fn take_notice(&mut self, from: Rank, notice: Notice) {
        match notice {
            Notice::Ping => {}
            Notice::Failed { context, error } => self.bury(context, error.as_seen_from_afar(from)),
            Notice::Waiting(name, signature) => self.watchdog.audit.waits(from, name, signature),
            Notice::Closing(name, signature) => self.watchdog.audit.closes(from, name, signature),
            Notice::Taken => self.wire.confirm(from),
            Notice::RollCall(roll_call) => self.watchdog.rolls.asked(roll_call),
            Notice::Answer(name, answer) => self.watchdog.rolls.answered(name, from, answer),
            Notice::Agreement(name, message) => self.hear_in_agreement(name, from, message),
        }
    }

    pub(super) fn tell(&self, to: Rank, notice: &Notice) {
        self.control.iter().for_each(|control| control.send(to, notice.encode()));
    }

    pub(super) fn tell_all(&self, notice: &Notice) {
        self.control.iter().for_each(|control| control.broadcast(notice.encode()));
    }
}

impl Notice {
    fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a notice is plain data")
    }
}
