//! A rendezvous through a [`Store`], which may hold anything from earlier runs.
//!
//! Every process draws a random id. Rank 0 posts a [`Call`] with its own, and each other rank posts
//! an [`Entry`] that repeats it, so rank 0 takes no stale entry. It then posts all offers together
//! with the ids of their makers, so nobody takes a stale answer. At the end each rank clears its
//! key, which tells rank 0 that it may clear the call.

use std::io::{self, ErrorKind};
use std::time::Instant;

use rcoll_core::frame::WIRE_VERSION;
use rcoll_core::store::Store;
use rcoll_core::{Error, Rank, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Member, Rendezvous, name_ranks, timed_out};
use crate::handshake::random;

type Id = u64;

/// What rank 0 posts.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    /// The process that rank 0 has seen for each rank, itself included.
    ids: Vec<Option<Id>>,
    state: State,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum State {
    Waiting,
    Complete { round: u32, offers: Vec<Vec<u8>> },
    Failed(String),
}

/// What each other rank posts.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    id: Id,
    /// The id of the rank 0 that it answers, once it has seen a call.
    caller: Option<Id>,
    size: usize,
    round: u32,
    offer: Vec<u8>,
}

/// Meets the other ranks in a [`Store`].
pub struct RollCall {
    store: Box<dyn Store>,
    member: Member,
    id: Id,
    round: u32,
    /// The latest call that rank 0 posted, or that another rank saw itself in.
    call: Option<Call>,
    /// The latest entry that this rank posted.
    entry: Option<Entry>,
    /// Something in the store that is either stale or the reason why the group does not form.
    hint: Option<String>,
}

/// Why a step did not finish.
enum Setback {
    Store(io::Error),
    Fatal(String),
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Setback {
        Setback::Store(error)
    }
}

type Step<T> = Result<Option<T>, Setback>;

impl RollCall {
    /// Touches the store only once the first round starts.
    pub fn new(member: Member, store: Box<dyn Store>) -> Result<RollCall> {
        let id = Id::from_le_bytes(random().map_err(|error| Error::Join(error.to_string()))?);
        Ok(RollCall { store, member, id, round: 0, call: None, entry: None, hint: None })
    }

    /// Tries `step` until it gives something, or `deadline` passes.
    fn repeat<T>(
        &mut self,
        deadline: Instant,
        mut step: impl FnMut(&mut Self) -> Step<T>,
    ) -> Result<T> {
        let since = Instant::now();
        loop {
            let trouble = match step(self) {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => None,
                Err(Setback::Store(error)) if may_pass(&error) => Some(error),
                Err(Setback::Store(error)) => {
                    return Err(Error::Join(format!("the store failed: {error}")));
                }
                Err(Setback::Fatal(reason)) => return Err(Error::Join(reason)),
            };
            if !self.member.pause(since, deadline)? {
                return Err(timed_out(match trouble {
                    Some(error) => format!("the store failed: {error}"),
                    None => self.absences(),
                }));
            }
        }
    }

    /// Rank 0 looks for the offers that it lacks, and posts them once it has all.
    fn collect(&mut self, offers: &mut [Option<Vec<u8>>]) -> Step<Vec<Vec<u8>>> {
        let mut call = self.own_call()?;
        let was_complete = offers.iter().all(Option::is_some);
        for (rank, offer) in offers.iter_mut().enumerate().skip(1) {
            // A rank may have been restarted during the wait, so the last pass reads all again.
            if offer.is_none() || was_complete {
                *offer = self.read_offer(rank, &mut call)?;
            }
        }
        let all: Option<Vec<_>> = offers.iter().map(Option::as_ref).collect();
        match all {
            Some(_) if self.round == 0 && !was_complete => {
                self.post_call(call)?;
                self.collect(offers)
            }
            Some(all) => {
                let offers: Vec<_> = all.into_iter().cloned().collect();
                call.state = State::Complete { round: self.round, offers: offers.clone() };
                self.post_call(call)?;
                Ok(Some(offers))
            }
            None => self.post_call(call).map(|()| None),
        }
    }

    fn own_call(&mut self) -> Result<Call, Setback> {
        let Some(call) = self.call.clone() else {
            let mut ids = vec![None; self.member.size];
            ids[0] = Some(self.id);
            let call = Call { ids, state: State::Waiting };
            return self.post_call(call.clone()).map(|()| call);
        };
        match self.read::<Call>(0)? {
            Some(posted) if posted.ids.first() != call.ids.first() => {
                self.call = None;
                Err(Setback::Fatal(duplicate(0)))
            }
            Some(_) => Ok(call),
            // The rank 0 of an earlier group cleared it, or the store was restarted.
            None => Ok(self.write(&call).map(|()| call)?),
        }
    }

    fn read_offer(&mut self, rank: Rank, call: &mut Call) -> Step<Vec<u8>> {
        let entry = self.read::<Entry>(rank)?.filter(|entry| entry.caller == Some(self.id));
        let id = entry.as_ref().map(|entry| entry.id);
        let size = self.member.size;
        let objection = match &entry {
            None if self.round > 0 => Some(format!("rank {rank} left during start-up")),
            Some(_) if self.round > 0 && id != call.ids[rank] => Some(duplicate(rank)),
            Some(entry) if entry.size != size => {
                Some(format!("rank {rank} has size {}, but rank 0 has size {size}", entry.size))
            }
            _ => None,
        };
        call.ids[rank] = id;
        match objection {
            Some(reason) => {
                self.post_call(Call {
                    ids: call.ids.clone(),
                    state: State::Failed(reason.clone()),
                })?;
                Err(Setback::Fatal(reason))
            }
            None => Ok(entry.filter(|entry| entry.round == self.round).map(|entry| entry.offer)),
        }
    }

    fn post_call(&mut self, call: Call) -> Result<(), Setback> {
        if self.call.as_ref() != Some(&call) {
            self.write(&call)?;
            self.call = Some(call);
        }
        Ok(())
    }

    /// Another rank answers the latest call, and looks for the outcome.
    fn answer(&mut self, offer: &[u8]) -> Step<Vec<Vec<u8>>> {
        let Member { rank, size, .. } = self.member;
        let call = self.read::<Call>(0)?;
        let caller = call.as_ref().and_then(|call| *call.ids.first()?);
        match call {
            Some(call) if call.ids.get(rank) == Some(&Some(self.id)) => {
                match self.call.insert(call).state.clone() {
                    State::Complete { round, offers }
                        if round == self.round && offers.len() == size =>
                    {
                        return Ok(Some(offers));
                    }
                    State::Failed(reason) => return Err(Setback::Fatal(reason)),
                    _ => {}
                }
            }
            Some(Call { state: State::Failed(reason), .. }) if self.round > 0 => {
                return Err(Setback::Fatal(reason));
            }
            _ if self.round > 0 => {
                return Err(Setback::Fatal("rank 0 left during start-up".into()));
            }
            Some(Call { ids, .. }) if ids.len() != size => {
                self.hint = Some(format!("a rank 0 with size {}, not {size}", ids.len()));
            }
            Some(Call { state: State::Failed(reason), .. }) => {
                self.hint = Some(format!("a failure ({reason})"));
            }
            _ => {}
        }
        let entry = Entry { id: self.id, caller, size, round: self.round, offer: offer.into() };
        let posted = self.read::<Entry>(rank)?;
        if self.entry.is_some() && posted.as_ref().is_some_and(|posted| posted.id != self.id) {
            self.entry = None;
            return Err(Setback::Fatal(duplicate(rank)));
        }
        if posted.as_ref() != Some(&entry) {
            self.write(&entry)?;
            self.entry = Some(entry);
        }
        Ok(None)
    }

    /// Rank 0 waits until all have read the last call, and takes it down.
    fn dismiss(&mut self, next: &mut Rank) -> Step<()> {
        while *next < self.member.size {
            let id = self.call.as_ref().and_then(|call| call.ids[*next]);
            if self.read::<Entry>(*next)?.is_some_and(|entry| Some(entry.id) == id) {
                return Ok(None);
            }
            *next += 1;
        }
        self.call = None;
        Ok(Some(self.clear()?))
    }

    fn absences(&mut self) -> String {
        let ids = self.call.as_ref().map(|call| call.ids.clone());
        let (round, size) = (self.round, self.member.size);
        let mut entry = |rank| self.read::<Entry>(rank).ok().flatten();
        let (missing, what): (Vec<Rank>, _) = match ids {
            _ if round > 0 => {
                let stalled = |&rank: &Rank| entry(rank).is_some_and(|entry| entry.round < round);
                ((1..size).filter(stalled).collect(), "came and then stalled")
            }
            Some(ids) => {
                ((0..ids.len()).filter(|&rank| ids[rank].is_none()).collect(), "never came")
            }
            None => (
                (0..size).filter(|&rank| rank == 0 || entry(rank).is_none()).collect(),
                "never came",
            ),
        };
        let facts = name_ranks(missing).map(|ranks| format!("{ranks} {what}"));
        let facts = facts.unwrap_or("rank 0 came and then stalled".into());
        match &self.hint {
            Some(hint) => format!("{facts}; the store shows {hint}, in this run or an earlier one"),
            None => facts,
        }
    }

    /// What `rank` has posted. Whatever is not that counts as nothing.
    fn read<T: DeserializeOwned>(&mut self, rank: Rank) -> io::Result<Option<T>> {
        let value = self.store.get(&key(rank))?.unwrap_or_default();
        Ok(match postcard::take_from_bytes::<([u8; 4], u32)>(&value) {
            Ok(((MAGIC, WIRE_VERSION), rest)) => postcard::from_bytes(rest).ok(),
            Ok(((MAGIC, version), _)) => {
                self.hint =
                    Some(format!("a rank {rank} with wire version {version}, not {WIRE_VERSION}"));
                None
            }
            _ => None,
        })
    }

    fn write(&self, post: &impl Serialize) -> io::Result<()> {
        let value = postcard::to_stdvec(&(MAGIC, WIRE_VERSION, post)).map_err(io::Error::other)?;
        self.store.set(&key(self.member.rank), &value)
    }

    /// Blanks this rank's key first, since a store need not support removal.
    fn clear(&self) -> io::Result<()> {
        let key = key(self.member.rank);
        self.store.set(&key, &[])?;
        self.store.remove(&key)
    }
}

impl Rendezvous for RollCall {
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>> {
        let offers = if self.member.rank == 0 {
            let mut offers = vec![None; self.member.size];
            offers[0] = Some(offer.to_vec());
            self.repeat(deadline, |this| this.collect(&mut offers))?
        } else {
            self.repeat(deadline, |this| this.answer(offer))?
        };
        self.round += 1;
        if last && self.member.rank == 0 {
            let mut next = 1;
            self.repeat(deadline, |this| this.dismiss(&mut next))?;
        } else if last {
            self.repeat(deadline, |this| Ok(Some(this.clear()?)))?;
            self.entry = None;
        }
        Ok(offers)
    }
}

/// A rank that gives up withdraws, so that no group forms with it. The call stays, for the others
/// to learn from it who was missing.
impl Drop for RollCall {
    fn drop(&mut self) {
        if self.entry.is_some() {
            let _ = self.clear();
        } else if let Some(Call { ids, state: State::Complete { .. } }) = self.call.take()
            && self.member.rank == 0
        {
            let reason = format!("rank 0 gave up during start-up: {}", self.absences());
            let _ = self.write(&Call { ids, state: State::Failed(reason) });
        }
    }
}

const MAGIC: [u8; 4] = *b"rcol";

fn key(rank: Rank) -> String {
    format!("rcoll-rank-{rank}")
}

fn duplicate(rank: Rank) -> String {
    format!("two processes claim to be rank {rank}")
}

/// Whether a store that is still starting could give this error.
fn may_pass(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        ConnectionRefused
            | ConnectionReset
            | HostUnreachable
            | NetworkUnreachable
            | TimedOut
            | Interrupted
    )
}
