//! Contexts: the independent orders of calls that communicators and lanes stand for.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::notice::Name;
use super::site::Heading;
use super::wire::LETTER;

use crate::signature::Signature;
use crate::{Error, Rank, Result};

/// Calls whose signature a context remembers, to tell a peer that it made another.
const HISTORY: usize = 32;

/// An open context of one engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Context(u32);

/// Names a context on all of its ranks. Each works it out by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub(super) u64);

impl ContextId {
    /// The context of the whole group.
    pub const WORLD: ContextId = ContextId(0);

    /// The id of the child that `parts` single out among this context's children.
    pub fn child(self, parts: &[&[u8]]) -> ContextId {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.0.to_le_bytes());
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let mut id = [0; 8];
        hasher.finalize_xof().fill(&mut id);
        ContextId(u64::from_le_bytes(id) & !LETTER)
    }

    /// The id as frames carry it.
    pub fn get(self) -> u64 {
        self.0
    }
}

/// What a context is for.
#[derive(Clone, Debug)]
pub struct Membership {
    /// Its name.
    pub id: ContextId,
    /// The job's rank for each of the context's.
    pub members: Arc<[Rank]>,
    /// This rank, in the context's numbering.
    pub rank: Rank,
    /// Whether the id may name another context after this one is closed, as a lane's does.
    pub reusable: bool,
}

pub(super) struct Record {
    pub membership: Membership,
    /// The number of the next collective.
    pub calls: u32,
    /// The signatures of the latest collectives, by their number modulo [`HISTORY`].
    history: Vec<Signature>,
    /// The owner, and each running call.
    holders: usize,
    pub failure: Option<Error>,
    /// Whether the owner has given the context up, so that its failure is no news.
    pub excused: bool,
    /// The number of the next agreement, unless this is a lane.
    pub agreements: u32,
    /// A shrink that timed out, and whose result the next one takes.
    pub overdue_shrink: Option<Name>,
}

impl Record {
    /// For the next collective.
    #[inline(always)]
    pub fn heading<'a>(&self, signature: &'a Signature) -> Heading<'a> {
        Heading { context: self.membership.id.0, call: self.calls, signature }
    }

    /// Gives a collective its number.
    #[inline(always)]
    pub fn number(&mut self, signature: Signature) -> u32 {
        match self.history.get_mut(self.calls as usize % HISTORY) {
            Some(oldest) => *oldest = signature,
            None => self.history.push(signature),
        }
        self.calls = self.calls.wrapping_add(1);
        self.calls.wrapping_sub(1)
    }

    /// Whether the collective with this number has started here.
    pub fn has_started(&self, call: u32) -> bool {
        (call.wrapping_sub(self.calls) as i32) < 0
    }

    /// The signature of a collective that started not long ago.
    pub fn recall(&self, call: u32) -> Option<Signature> {
        let back = self.calls.wrapping_sub(call) as usize;
        (1..=self.history.len()).contains(&back).then(|| self.history[call as usize % HISTORY])
    }
}

#[derive(Default)]
pub(super) struct Contexts {
    records: slab::Slab<Record>,
    by_id: FxHashMap<u64, Context>,
}

impl Contexts {
    pub fn open(&mut self, membership: Membership, failure: Option<Error>) -> Result<Context> {
        let id = membership.id.0;
        if self.by_id.contains_key(&id) {
            return Err(Error::Argument(
                "a lane with this key is still open, or has calls in flight".into(),
            ));
        }
        let record = Record {
            membership,
            calls: 0,
            history: Vec::new(),
            holders: 1,
            failure,
            excused: false,
            agreements: 0,
            overdue_shrink: None,
        };
        let context = Context(self.records.insert(record) as u32);
        self.by_id.insert(id, context);
        Ok(context)
    }

    #[inline]
    pub fn hold(&mut self, context: Context) {
        self[context].holders += 1;
    }

    #[inline]
    pub fn release(&mut self, context: Context) {
        self[context].holders -= 1;
        if self[context].holders == 0 {
            self.by_id.remove(&self.records.remove(context.0 as usize).membership.id.0);
        }
    }

    pub fn find(&self, id: u64) -> Option<Context> {
        self.by_id.get(&id).copied()
    }

    pub fn all(&self) -> Vec<Context> {
        self.records.iter().map(|(index, _)| Context(index as u32)).collect()
    }
}

impl std::ops::Index<Context> for Contexts {
    type Output = Record;

    #[inline]
    fn index(&self, context: Context) -> &Record {
        &self.records[context.0 as usize]
    }
}

impl std::ops::IndexMut<Context> for Contexts {
    #[inline]
    fn index_mut(&mut self, context: Context) -> &mut Record {
        &mut self.records[context.0 as usize]
    }
}
