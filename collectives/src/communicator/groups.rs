//! Making communicators from communicators. They all share the group's connections.

use std::sync::{Arc, PoisonError};

use rcoll_core::engine::{ContextId, Membership};

use super::{Communicator, Plans};
use crate::op::Max;
use crate::problem::Neighbors;
use crate::select::Tuning;
use crate::{Error, Rank, Result};

/// # Making communicators
impl Communicator {
    /// The same ranks, with an order of calls of their own. Every rank calls it, in the same order
    /// as its other duplicates and splits, but nothing is sent.
    pub fn duplicate(&self) -> Result<Communicator> {
        self.health()?;
        self.twin(self.next_child(&[b"duplicate"]), false, self.inner.plans.clone())
    }

    /// The same ranks, with an order of calls of their own that `key` names.
    ///
    /// Opening a lane is local and cheap, and ranks may open theirs in any order. That suits
    /// concurrent tasks: each takes the lane of, say, its request's id. A lane that fails or times
    /// out leaves the others working, and stays failed under its key.
    ///
    /// A key can be open only once on a rank. It may be used again, for the same calls, once the
    /// lane is dropped and its calls have ended.
    ///
    /// ```
    /// # let world = rcoll::init()?;
    /// let total = world.lane("request 17")?.allreduce_one(1, rcoll::op::Sum)?;
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn lane(&self, key: impl AsRef<[u8]>) -> Result<Communicator> {
        self.twin(
            self.inner.membership.id.child(&[b"lane", key.as_ref()]),
            true,
            self.inner.plans.clone(),
        )
    }

    /// A [`duplicate`](Self::duplicate) that chooses algorithms from other tables, which must be the
    /// same on every rank.
    pub fn with_tuning(&self, tuning: Tuning) -> Result<Communicator> {
        self.check_same("tuning", &tuning.digest().to_le_bytes())?;
        let plans = self.inner.group.plans(
            self.rank(),
            self.world_ranks(),
            tuning.into(),
            self.shape().neighbors.clone(),
        );
        self.twin(self.next_child(&[b"duplicate"]), false, plans)
    }

    /// Puts the ranks of each `colour` into a communicator of their own, ordered by `key` and then
    /// by rank. Every rank calls it.
    ///
    /// ```
    /// # let world = rcoll::init()?;
    /// let row = world.split(world.rank() / 4, world.rank())?;
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn split(&self, colour: usize, key: usize) -> Result<Communicator> {
        let mut all = vec![[0; 2]; self.size()];
        self.allgather(&[[colour, key]], &mut all)?;
        let mut ranks: Vec<Rank> =
            (0..self.size()).filter(|&rank| all[rank][0] == colour).collect();
        ranks.sort_by_key(|&rank| all[rank][1]);
        self.part(self.next_child(&[b"split"]).child(&[&colour.to_le_bytes()]), &ranks, None)
    }

    /// The ranks on this rank's host, in order. All of them call it, but nothing is sent.
    pub fn split_by_host(&self) -> Result<Communicator> {
        let places = &self.shape().places;
        let ranks: Vec<Rank> = (0..self.size())
            .filter(|&rank| places[rank].host == places[self.rank()].host)
            .collect();
        self.subgroup(&ranks)
    }

    /// The listed `ranks`, numbered in that order. Only they call it, with the same list, and
    /// nothing is sent. It works on a communicator that has failed, too.
    pub fn subgroup(&self, ranks: &[Rank]) -> Result<Communicator> {
        let mut listed = vec![false; self.size()];
        for &rank in ranks {
            self.check_peer("make a group with", rank)?;
            if std::mem::replace(&mut listed[rank], true) {
                return Err(Error::Argument(format!("rank {rank} is listed twice")));
            }
        }
        self.part(self.next_child(&[b"subgroup", bytemuck::cast_slice(ranks)]), ranks, None)
    }

    /// A duplicate with a topology, whose neighbor collectives have so many `slots` out and in.
    pub(crate) fn with_neighbors(
        &self,
        neighbors: Neighbors,
        slots: (usize, usize),
    ) -> Result<Communicator> {
        let ranks: Vec<Rank> = (0..self.size()).collect();
        self.part(self.next_child(&[b"topology"]), &ranks, Some((neighbors, slots)))
    }

    /// Fails the communicator unless all ranks pass the same `bytes`.
    pub(crate) fn check_same(&self, what: &str, bytes: &[u8]) -> Result<()> {
        let digest = ContextId::WORLD.child(&[bytes]).get();
        let mut extremes = [digest, !digest];
        self.allreduce_in_place(&mut extremes, Max)?;
        match extremes == [digest, !digest] {
            true => Ok(()),
            false => {
                Err(self.fail(Error::Argument(format!("the {what} is not the same on all ranks"))))
            }
        }
    }

    /// The id of the next child that is made by way of `parts`.
    fn next_child(&self, parts: &[&[u8]]) -> ContextId {
        let family = self.inner.membership.id.child(parts);
        let mut children = self.inner.children.lock().unwrap_or_else(PoisonError::into_inner);
        let born = children.entry(family).or_default();
        *born += 1;
        family.child(&[&born.to_le_bytes()])
    }

    fn twin(&self, id: ContextId, reusable: bool, plans: Arc<Plans>) -> Result<Communicator> {
        let inner = &self.inner;
        let membership = Membership {
            id,
            reusable: reusable || inner.membership.reusable,
            ..inner.membership.clone()
        };
        Communicator::open(inner.group.clone(), membership, plans, inner.seat.slots, self.timeout)
    }

    pub(super) fn part(
        &self,
        id: ContextId,
        ranks: &[Rank],
        topology: Option<(Neighbors, (usize, usize))>,
    ) -> Result<Communicator> {
        let inner = &self.inner;
        let outsider =
            || Error::Argument(format!("rank {} is not in the group that it makes", self.rank()));
        let rank = ranks.iter().position(|&rank| rank == self.rank()).ok_or_else(outsider)?;
        let members: Arc<[Rank]> = ranks.iter().map(|&rank| self.world_ranks()[rank]).collect();
        let (neighbors, slots) = topology.unzip();
        let plans =
            inner.group.plans(rank, &members, inner.plans.planner.tuning().clone(), neighbors);
        let membership = Membership { id, members, rank, reusable: inner.membership.reusable };
        Communicator::open(inner.group.clone(), membership, plans, slots, self.timeout)
    }
}
