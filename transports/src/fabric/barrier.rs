//! Gives each communicator a barrier of the fabric's.
//!
//! A fabric pairs barriers by their order, and ranks need not agree on the order across
//! communicators. So a port has several slots, and rank 0 assigns one to each context when it first
//! sees it. Slots are never taken back, since a rank may enter its slot's next barrier at any time.
//! Contexts that come too late for one run the same barrier on notes.

use std::collections::VecDeque;
use std::io;

use rcoll_core::{Rank, log};
use rustc_hash::FxHashSet;

use super::courier::Courier;
use super::packet::Note;
use super::port::{BARRIER_SLOTS, Seat};

pub(super) struct Barriers {
    seat: Seat,
    /// The context of each slot.
    slots: Vec<u64>,
    /// In the order of posting. Of each context, only the first is under way.
    pending: Vec<Pending>,
    /// The (context, call, round) of each [`Note::Round`] that has not been used.
    heard: FxHashSet<(u64, u32, u32)>,
    finished: VecDeque<(u64, io::Result<()>)>,
}

struct Pending {
    ticket: u64,
    context: u64,
    call: u32,
    rounds: Rounds,
}

impl Barriers {
    pub fn new(seat: Seat) -> Barriers {
        Barriers {
            seat,
            slots: Vec::new(),
            pending: Vec::new(),
            heard: FxHashSet::default(),
            finished: VecDeque::new(),
        }
    }

    pub fn post(&mut self, courier: &mut Courier, ticket: u64, context: u64, call: u32) {
        if self.seat.rank == 0 && !self.slots.contains(&context) {
            self.assign(courier, context);
        }
        self.pending.push(Pending { ticket, context, call, rounds: Rounds::default() });
    }

    /// Gives `context` the next slot, and passes the news down a binary tree.
    pub fn assign(&mut self, courier: &mut Courier, context: u64) {
        if self.slots.len() == BARRIER_SLOTS {
            return;
        }
        log::debug!(context, slot = self.slots.len(), "barriers run on the fabric");
        self.slots.push(context);
        let first_child = 2 * self.seat.rank + 1;
        for child in first_child..self.seat.size.min(first_child + 2) {
            courier.tell(child, &Note::Slot { context });
        }
    }

    pub fn on_round(&mut self, context: u64, call: u32, round: u32) {
        self.heard.insert((context, call, round));
    }

    pub fn is_waiting(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Moves the barriers along. True if one has ended.
    pub fn progress(&mut self, courier: &mut Courier) -> bool {
        let before = self.pending.len();
        let mut index = 0;
        while let Some(&Pending { context, .. }) = self.pending.get(index) {
            let is_first = self.pending[..index].iter().all(|other| other.context != context);
            match if is_first { self.pass(courier, index) } else { Ok(false) } {
                Ok(false) => index += 1,
                over => {
                    self.finished.push_back((self.pending.remove(index).ticket, over.map(drop)))
                }
            }
        }
        self.pending.len() < before
    }

    fn pass(&mut self, courier: &mut Courier, index: usize) -> io::Result<bool> {
        let Pending { context, call, ref mut rounds, .. } = self.pending[index];
        // A rank that waits in any barrier helps to set up all, in the order of their slots.
        courier.port().prepare_barriers(self.seat, self.slots.len())?;
        match self.slots.iter().position(|&owner| owner == context) {
            Some(slot) => courier.port().pass_barrier(self.seat, slot),
            None if self.slots.len() < BARRIER_SLOTS => Ok(false),
            None => rounds.advance(
                self.seat,
                |peer, round| {
                    courier.tell(peer, &Note::Round { context, call, round });
                    Ok(())
                },
                |round| self.heard.remove(&(context, call, round)),
            ),
        }
    }

    pub fn finished(&mut self) -> Option<(u64, io::Result<()>)> {
        self.finished.pop_front()
    }

    /// Forgets a barrier. Its context has failed, and posts no other.
    pub fn cancel(&mut self, ticket: u64) {
        self.pending.retain(|pending| pending.ticket != ticket);
        self.finished.retain(|finished| finished.0 != ticket);
    }
}

/// Makes a barrier of one-way signals: in round k a rank signals the one 2^k after it, and waits
/// for the one 2^k before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Rounds {
    round: u32,
    has_signalled: bool,
}

impl Rounds {
    /// Goes as far as it can. True when the barrier is over, which makes it ready for the next.
    pub fn advance(
        &mut self,
        seat: Seat,
        mut signal: impl FnMut(Rank, u32) -> io::Result<()>,
        mut was_signalled: impl FnMut(u32) -> bool,
    ) -> io::Result<bool> {
        while 1 << self.round < seat.size {
            if !self.has_signalled {
                signal((seat.rank + (1 << self.round)) % seat.size, self.round)?;
                self.has_signalled = true;
            }
            if !was_signalled(self.round) {
                return Ok(false);
            }
            *self = Rounds { round: self.round + 1, has_signalled: false };
        }
        *self = Rounds::default();
        Ok(true)
    }
}
