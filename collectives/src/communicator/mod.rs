//! The communicator: a group of ranks, and one order of calls among them.

mod collectives;
mod groups;
mod launch;
mod messages;
mod plans;
mod recovery;
mod sized;
#[cfg(feature = "serde")]
mod values;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rcoll_core::control::Control;
use rcoll_core::engine::{Context, ContextId, Membership};
use rcoll_core::place::Place;
use rcoll_core::runtime::{Access, Forked, Options, Runtime};
use rcoll_core::transport::{LinkKind, Transport};
use rustc_hash::FxHashMap;

pub(crate) use self::launch::Pinned;
use self::plans::{Plans, RecentPlans};
pub use self::recovery::{Agreement, Regrouped};
pub use self::sized::Ragged;
use crate::join::Origin;
use crate::problem::{Neighbors, Shape};
use crate::raw::Seat;
use crate::select::Tuning;
use crate::{Counters, Error, Rank, Result};

/// A group of ranks that make the same collective calls in the same order.
///
/// It is `Send + Sync`, and a clone is another handle to the same order of calls. Threads or tasks
/// that cannot agree on an order each take a [`lane`](Communicator::lane).
///
/// Once a collective has failed, on any rank, every later call gives that error. Other
/// communicators are not affected. When the last communicator of a group is dropped, the rank
/// leaves the group.
#[derive(Clone)]
pub struct Communicator {
    inner: Arc<Inner>,
    timeout: Option<Duration>,
}

struct Inner {
    context: Context,
    membership: Membership,
    seat: Seat,
    plans: Arc<Plans>,
    /// How many children have been made, by what names them: the next one's id follows from that.
    children: Mutex<FxHashMap<ContextId, u64>>,
    group: Arc<Group>,
}

/// What all communicators of one joined group share.
struct Group {
    runtime: Runtime,
    places: Vec<Place>,
    local_link: LinkKind,
    offloaded_barrier: bool,
    recent: RecentPlans,
    origin: Origin,
}

/// What joining has come up with.
pub(crate) struct Assembly {
    pub rank: Rank,
    pub places: Vec<Place>,
    pub transport: Box<dyn Transport>,
    pub control: Option<Arc<dyn Control>>,
    pub tuning: Arc<Tuning>,
    pub options: Options,
    pub origin: Origin,
}

impl Group {
    fn plans(
        &self,
        rank: Rank,
        members: &[Rank],
        tuning: Arc<Tuning>,
        neighbors: Option<Neighbors>,
    ) -> Arc<Plans> {
        let places = members.iter().map(|&member| self.places[member]).collect();
        let offloaded_barrier = self.offloaded_barrier && members.len() == self.places.len();
        let shape =
            Shape { rank, places, local_link: self.local_link, offloaded_barrier, neighbors };
        self.recent.get(shape, tuning)
    }
}

impl Communicator {
    /// The world of a group that has just been joined.
    pub(crate) fn assemble(assembly: Assembly) -> Communicator {
        let Assembly { rank, places, mut transport, control, tuning, options, origin } = assembly;
        // Every rank must come to the same answer, also one that is alone on its host. Links within
        // a host are of one kind everywhere, so ask about this rank's own.
        let local_link = transport.link(rank).kind;
        let offloaded_barrier = transport.offload().is_some_and(|offload| offload.has_barrier());
        let (size, timeout) = (places.len(), options.timeout);
        let runtime = Runtime::new(rank, &places, transport, control, options);
        let group = Arc::new(Group {
            runtime,
            places,
            local_link,
            offloaded_barrier,
            recent: RecentPlans::default(),
            origin,
        });

        let membership = Membership {
            id: ContextId::WORLD,
            members: (0..size).collect(),
            rank,
            reusable: false,
        };
        let plans = group.plans(rank, &membership.members, tuning, None);
        Communicator::open(group, membership, plans, None, timeout)
            .expect("a new runtime has no context")
    }

    fn open(
        group: Arc<Group>,
        membership: Membership,
        plans: Arc<Plans>,
        slots: Option<(usize, usize)>,
        timeout: Option<Duration>,
    ) -> Result<Communicator> {
        let seat = Seat { rank: membership.rank, size: membership.members.len(), slots };
        let context = group.runtime.access()?.engine().open(membership.clone())?;
        let inner = Inner { context, membership, seat, plans, children: Mutex::default(), group };
        Ok(Communicator { inner: Arc::new(inner), timeout })
    }

    /// This rank, from 0.
    #[inline]
    pub fn rank(&self) -> Rank {
        self.inner.seat.rank
    }

    /// The number of ranks.
    #[inline]
    pub fn size(&self) -> usize {
        self.inner.seat.size
    }

    /// For each rank, its rank in the world. Errors name ranks that way.
    pub fn world_ranks(&self) -> &[Rank] {
        &self.inner.membership.members
    }

    /// Where the ranks run and how they are linked, which algorithms are chosen by.
    pub fn shape(&self) -> &Shape {
        self.inner.plans.planner.shape()
    }

    /// The tables and overrides that algorithms are chosen from.
    pub fn tuning(&self) -> &Tuning {
        self.inner.plans.planner.tuning()
    }

    /// Another handle to this communicator, whose calls each have this deadline, or none.
    /// Communicators made from it have it too.
    #[must_use = "this handle keeps its own deadline"]
    pub fn with_timeout(&self, timeout: impl Into<Option<Duration>>) -> Communicator {
        Communicator { inner: self.inner.clone(), timeout: timeout.into() }
    }

    /// Fails this communicator on every rank, which releases all that wait on it.
    pub fn abort(&self, reason: impl Into<String>) {
        self.fail(Error::Aborted(reason.into()));
    }

    /// The error with which this communicator has failed, if it has.
    pub fn health(&self) -> Result<()> {
        self.access()?.engine().health(self.inner.context)
    }

    /// Leaves the whole group, and reports an error that no call has returned.
    ///
    /// It lets running calls end and delivers what was sent. If this rank's last collective was one
    /// that it could finish alone, as the root of a broadcast can, it gives the receivers up to 2 s
    /// to reach that call and find fault with it. Later calls on any communicator of the group give
    /// [`Error::Closed`].
    ///
    /// Dropping the last communicator leaves too, but waits at most 10 s and reports nothing.
    pub fn close(self) -> Result<()> {
        self.inner.group.runtime.close()
    }

    /// What this rank has sent, received and waited for, over the whole group.
    pub fn counters(&self) -> Result<Counters> {
        Ok(self.access()?.counters())
    }

    /// Which calls of the group are running on this rank, and whom they wait for.
    pub fn status(&self) -> Result<String> {
        Ok(self.access()?.engine().status())
    }

    /// Has the group's blocking calls run `hook` where they would spin or sleep, so that other
    /// user-level threads can use the OS thread.
    pub fn set_yield_hook(&self, hook: Option<Arc<dyn Fn() + Send + Sync>>) -> Result<()> {
        self.access()?.set_yield_hook(hook);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn access(&self) -> Result<Access<'_>, Forked> {
        self.inner.group.runtime.access()
    }

    pub(crate) fn shares_group_with(&self, other: &Communicator) -> bool {
        Arc::ptr_eq(&self.inner.group, &other.inner.group)
    }

    /// Tells the launcher who is to blame, before this rank exits on the error and looks guilty itself.
    #[cold]
    pub(crate) fn blame(&self, error: &Error) {
        if self.origin().is_launched() {
            rcoll_transports::blame::tell(error);
        }
    }

    #[cold]
    pub(crate) fn blamed(&self, error: Error) -> Box<Error> {
        self.blame(&error);
        Box::new(error)
    }

    /// Fails this communicator on every rank, and gives `error` back.
    #[cold]
    pub(crate) fn fail(&self, error: Error) -> Error {
        if let Ok(mut access) = self.access() {
            access.engine().abort(self.inner.context, error.clone());
        }
        error
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Ok(mut access) = self.group.runtime.access() {
            access.engine().close(self.context);
        }
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Communicator")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}
