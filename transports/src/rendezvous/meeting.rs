//! The rules of the rendezvous server, with no sockets and no clock.
//!
//! Until the first round is complete a rank may leave and come back. After the last round the
//! seats are free again, so the ranks of a job can run one program after another.

use rcoll_core::Rank;

use super::name_ranks;
use super::wire::{Reply, Request};

/// Tells connections apart. A number is never used twice.
pub type Guest = usize;

/// One reply, for several guests.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub to: Vec<Guest>,
    pub reply: Reply,
    /// Whether these guests are done, and may be disconnected.
    pub last: bool,
}

#[derive(Clone, Default)]
struct Seat {
    guest: Option<Guest>,
    offer: Option<Vec<u8>>,
    was_taken: bool,
}

/// Who is here, and what they have offered in this round.
pub struct Meeting {
    seats: Vec<Seat>,
    offers: usize,
    /// Whether a round is complete, which fixes who takes part.
    under_way: bool,
    /// The first rank that is known to be gone for good.
    exited: Option<Rank>,
    /// A failure from before rank 0 came. It stands until rank 0, who may run this server, knows.
    untold: Option<String>,
}

impl Meeting {
    pub fn new(size: usize) -> Meeting {
        Meeting {
            seats: vec![Seat::default(); size],
            offers: 0,
            under_way: false,
            exited: None,
            untold: None,
        }
    }

    /// `guest`, who claims to be `rank`, has sent `request`.
    pub fn hear(&mut self, guest: Guest, rank: Rank, request: Request) -> Option<Answer> {
        let Request::Offer { size, last, offer } = request else {
            // If the round ended just now, the guest has that answer and hangs up after it.
            let waits = self.holds(guest, rank) && self.seats[rank].offer.is_some();
            return waits.then(|| match self.under_way {
                true => self.close(),
                false => {
                    Answer { to: vec![guest], reply: Reply::Missing(self.absences()), last: true }
                }
            });
        };
        if let Some(objection) = self.objection(guest, rank, size) {
            // Once the right ranks have met, a wrong one does not stop them.
            return Some(match self.under_way && !self.holds(guest, rank) {
                true => Answer { to: vec![guest], reply: Reply::Failed(objection), last: true },
                false => self.fail(Some((guest, rank)), objection),
            });
        }
        self.seats[rank] = Seat { guest: Some(guest), offer: Some(offer), was_taken: true };
        self.offers += 1;
        (self.offers == size).then(|| self.complete(last))
    }

    /// The connection of `guest` has ended.
    pub fn depart(&mut self, guest: Guest, rank: Rank) -> Option<Answer> {
        if !self.holds(guest, rank) {
            return None;
        }
        if self.under_way {
            return Some(self.fail(None, format!("rank {rank} left during start-up")));
        }
        self.seats[rank] = Seat { was_taken: true, ..Seat::default() };
        self.offers -= 1;
        None
    }

    /// The process of `rank` has ended, so no meeting can be complete from now on.
    pub fn exit(&mut self, rank: Rank) -> Answer {
        let rank = *self.exited.get_or_insert(rank);
        self.fail(None, exit_notice(rank))
    }

    /// Ends the meeting, and tells all who are seated who was missing.
    pub fn close(&mut self) -> Answer {
        let reply = Reply::Missing(self.absences());
        Answer { to: self.adjourn(), reply, last: true }
    }

    /// Ends the meeting for all who are seated, and for `newcomer`.
    pub fn fail(&mut self, newcomer: Option<(Guest, Rank)>, reason: String) -> Answer {
        let tells_rank_0 = self.seats.first().is_some_and(|seat| seat.guest.is_some())
            || matches!(newcomer, Some((_, 0)));
        self.untold = (!tells_rank_0).then(|| reason.clone());
        let mut to = self.adjourn();
        to.extend(newcomer.map(|(guest, _)| guest).filter(|guest| !to.contains(guest)));
        Answer { to, reply: Reply::Failed(reason), last: true }
    }

    /// The ranks that others are waiting for.
    pub fn absent(&self) -> Vec<Rank> {
        let is_awaited = |&rank: &Rank| self.offers > 0 && self.seats[rank].offer.is_none();
        (0..self.seats.len()).filter(is_awaited).collect()
    }

    fn holds(&self, guest: Guest, rank: Rank) -> bool {
        self.seats.get(rank).is_some_and(|seat| seat.guest == Some(guest))
    }

    fn objection(&self, guest: Guest, rank: Rank, size: usize) -> Option<String> {
        let expected = self.seats.len();
        if size != expected {
            return Some(format!("rank {rank} has size {size}, but the job has size {expected}"));
        }
        let Some(seat) = self.seats.get(rank) else {
            return Some(format!("a job of size {size} has no rank {rank}"));
        };
        if seat.offer.is_some() || seat.guest.is_some_and(|seated| seated != guest) {
            return Some(format!("two processes claim to be rank {rank}"));
        }
        self.exited.map(exit_notice).or_else(|| self.untold.clone())
    }

    fn complete(&mut self, last: bool) -> Answer {
        let offers = self.seats.iter_mut().filter_map(|seat| seat.offer.take()).collect();
        (self.offers, self.under_way) = (0, true);
        let to = if last { self.adjourn() } else { self.guests() };
        Answer { to, reply: Reply::Offers(offers), last }
    }

    fn guests(&self) -> Vec<Guest> {
        self.seats.iter().filter_map(|seat| seat.guest).collect()
    }

    /// Frees all seats, and returns who had them.
    fn adjourn(&mut self) -> Vec<Guest> {
        let guests = self.guests();
        self.seats.fill(Seat::default());
        (self.offers, self.under_way) = (0, false);
        guests
    }

    fn absences(&self) -> String {
        let absent = |was_taken: bool, what: &str| {
            let is_absent = |seat: &Seat| seat.offer.is_none() && seat.was_taken == was_taken;
            let ranks = (0..self.seats.len()).filter(|&rank| is_absent(&self.seats[rank]));
            name_ranks(ranks).map(|ranks| format!("{ranks} {what}"))
        };
        let came = if self.under_way { "came and then stalled" } else { "came and left" };
        let parts = [absent(false, "never came"), absent(true, came)];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

fn exit_notice(rank: Rank) -> String {
    format!("rank {rank} exited before the group was formed")
}
