//! Communicators: rcoll's, with what MPI hangs on them.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use rcoll::Rank;
use rcoll::call::Call;
use rcoll::topology::{Grid, Neighborhood};

use super::Handler;
use super::attribute::Attribute;
use crate::arguments::{Comm, Errhandler, Int, Keyval};
use crate::error::{Error, Result, error};
use crate::handle::{Ref, object};
use crate::{abi, lock};

pub const WORLD: Comm = Comm::from(abi::COMM_WORLD as i64);
pub const SELF: Comm = Comm::from(abi::COMM_SELF as i64);

/// The world, and this rank alone.
static PREDEFINED: OnceLock<[Communicator; 2]> = OnceLock::new();

object!(Communicator: Comm, "communicator", ERR_COMM, COMM_NULL, |handle: i32| {
    PREDEFINED.get()?.get(handle.wrapping_sub(abi::COMM_WORLD) as usize)
});

pub struct Communicator {
    /// That of the topology, where calls find it at once.
    inner: rcoll::Communicator,
    pub topology: Topology,
    state: Mutex<State>,
}

/// An rcoll communicator, of one kind or another.
pub enum Topology {
    None(rcoll::Communicator),
    Grid(Grid),
    /// With every rank's neighbors.
    Graph(Neighborhood, Arc<[Vec<Rank>]>),
    /// A graph that has an edge without its reverse, and so no neighbor collectives.
    Asymmetric(rcoll::Communicator, Arc<[Vec<Rank>]>),
    Distributed(Neighborhood),
}

impl Topology {
    pub fn duplicate(&self) -> Result<Topology> {
        Ok(match self {
            Topology::None(plain) => Topology::None(plain.duplicate()?),
            Topology::Grid(grid) => Topology::Grid(grid.duplicate()?),
            Topology::Graph(graph, nodes) => Topology::Graph(graph.duplicate()?, nodes.clone()),
            Topology::Asymmetric(plain, nodes) => {
                Topology::Asymmetric(plain.duplicate()?, nodes.clone())
            }
            Topology::Distributed(graph) => Topology::Distributed(graph.duplicate()?),
        })
    }

    fn communicator(&self) -> &rcoll::Communicator {
        match self {
            Topology::None(plain) | Topology::Asymmetric(plain, _) => plain,
            Topology::Grid(grid) => grid,
            Topology::Graph(graph, _) | Topology::Distributed(graph) => graph,
        }
    }
}

pub struct State {
    pub name: Vec<u8>,
    pub handler: Ref<Handler>,
    /// In the order in which they were set.
    pub attributes: Vec<Attribute>,
    /// Of its persistent collectives.
    twins: Vec<Weak<rcoll::Communicator>>,
    /// For each tag of `MPI_Comm_create_group`.
    lanes: HashMap<Int, rcoll::Communicator>,
}

/// Makes the predefined communicators.
pub fn install(world: rcoll::Communicator) -> Result {
    let fatal = Errhandler::from(abi::ERRORS_ARE_FATAL.into()).get()?;
    let own = world.subgroup(&[world.rank()])?;
    let both = [(world, "MPI_COMM_WORLD"), (own, "MPI_COMM_SELF")].map(|(inner, name)| {
        let communicator = Communicator::new(Topology::None(inner), fatal.clone());
        communicator.state().name = name.into();
        communicator
    });
    PREDEFINED.set(both).map_err(|_| error!(ERR_OTHER, "MPI_Init has been called before"))
}

pub fn world() -> Result<Ref<Communicator>> {
    WORLD.get()
}

impl Deref for Communicator {
    type Target = rcoll::Communicator;

    #[inline]
    fn deref(&self) -> &rcoll::Communicator {
        &self.inner
    }
}

impl Communicator {
    fn new(topology: Topology, handler: Ref<Handler>) -> Communicator {
        let state = State {
            name: Vec::new(),
            handler,
            attributes: Vec::new(),
            twins: Vec::new(),
            lanes: HashMap::new(),
        };
        Communicator { inner: topology.communicator().clone(), topology, state: Mutex::new(state) }
    }

    /// A communicator that was made from this one, and so has its error handler.
    pub fn child(&self, topology: Topology) -> Communicator {
        Communicator::new(topology, self.handler())
    }

    /// No callback may run while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn handler(&self) -> Ref<Handler> {
        self.state().handler.clone()
    }

    /// Checks a rank. `class` is that of the error.
    #[inline]
    pub fn member(&self, rank: Int, class: i32) -> Result<Rank> {
        let outside = || {
            Error::new(
                class,
                format_args!("there is no rank {rank}: the ranks are 0 to {}", self.size() - 1),
            )
        };
        usize::try_from(rank).ok().filter(|&rank| rank < self.size()).ok_or_else(outside)
    }

    #[inline]
    pub fn neighborhood(&self) -> Result<&Neighborhood> {
        match &self.topology {
            Topology::Grid(grid) => Ok(grid),
            Topology::Graph(neighborhood, _) | Topology::Distributed(neighborhood) => {
                Ok(neighborhood)
            }
            Topology::Asymmetric(..) => {
                Err(error!(ERR_TOPOLOGY, "the graph has an edge without its reverse"))
            }
            Topology::None(_) => Err(error!(ERR_TOPOLOGY, "the communicator has no topology")),
        }
    }

    /// Runs this rank's `part` of a collective. If that fails, so does the communicator on every
    /// rank, since they would otherwise wait for this one, or pair with its next call.
    #[inline(always)]
    pub fn together<T>(&self, part: impl FnOnce() -> Result<T>) -> Result<T> {
        part().inspect_err(|error| self.fail(error))
    }

    #[cold]
    fn fail(&self, error: &Error) {
        let refusal = rcoll::Error::Argument(error.0.message.clone());
        let _ = self.run(Call::new((), refusal, |_, refusal| Err(refusal.clone())));
    }

    /// A duplicate for one persistent collective, because ranks may start those in any order.
    pub fn twin(&self) -> Result<Arc<rcoll::Communicator>> {
        let twin = Arc::new(self.duplicate()?);
        let twins = &mut self.state().twins;
        if twins.len() == twins.capacity() {
            twins.retain(|twin| twin.strong_count() > 0);
            twins.reserve(twins.len());
        }
        twins.push(Arc::downgrade(&twin));
        Ok(twin)
    }

    /// The order in which groups with this `tag` are made, which other tags do not disturb.
    pub fn tagged(&self, tag: Int) -> Result<rcoll::Communicator> {
        Ok(match self.state().lanes.entry(tag) {
            Entry::Occupied(lane) => lane.get().clone(),
            Entry::Vacant(slot) => slot.insert(self.lane(tag.to_le_bytes())?).clone(),
        })
    }

    /// Fails it on every rank, with its persistent collectives.
    pub fn revoke(&self) {
        let twins = Vec::from_iter(self.state().twins.iter().filter_map(Weak::upgrade));
        for communicator in twins.iter().map(Arc::as_ref).chain([&self.inner]) {
            communicator.abort("MPIX_Comm_revoke was called");
        }
    }
}

impl Ref<Communicator> {
    pub fn attribute(&self, key: Keyval) -> Option<Attribute> {
        self.state().attributes.iter().find(|attribute| attribute.key.handle().0 == key.0).cloned()
    }

    /// Takes an attribute off, if it is there and its callback agrees.
    pub fn delete_attribute(&self, key: Keyval) -> Result {
        if let Some(attribute) = self.attribute(key) {
            attribute.delete(self.handle())?;
            self.state().attributes.retain(|attribute| attribute.key.handle().0 != key.0);
        }
        Ok(())
    }

    /// The last to be set goes first.
    pub fn delete_attributes(&self) -> Result {
        let last = || self.state().attributes.last().map(|attribute| attribute.key.handle());
        std::iter::from_fn(last).try_for_each(|key| self.delete_attribute(key))
    }
}
