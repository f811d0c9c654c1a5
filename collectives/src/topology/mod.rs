//! Communicators in which each rank has neighbors, and the collectives among those.
//!
//! [`Communicator::grid`] makes a Cartesian [`Grid`]. [`Communicator::graph`],
//! [`Communicator::distributed_graph`] and [`Communicator::graph_from_edges`] make a general
//! [`Neighborhood`]. Ranks keep their numbers, and both are communicators as well.
//!
//! ```
//! # let world = rcoll::init()?;
//! let ring = world.grid(&[world.size()], &[true])?;
//! let mut halos = [0.0; 2];
//! ring.neighbor_alltoall(&[1.0, 2.0], &mut halos)?;
//! assert_eq!(halos, [2.0, 1.0]);
//! # Ok::<(), rcoll::Error>(())
//! ```
//!
//! A plain communicator has no neighbor calls:
//!
//! ```compile_fail
//! # let world = rcoll::init().unwrap();
//! world.neighbor_alltoall(&[1.0, 2.0], &mut [0.0; 2]);
//! ```

mod graph;
mod grid;

use std::ops::Deref;

use bytemuck::Pod;

pub use self::graph::{Edge, Edges};
pub use self::grid::{Grid, balanced_dimensions};
use crate::buffer::Counts;
use crate::{Communicator, Rank, Result, call};

/// A communicator in which each rank has sources and destinations, in a fixed order.
///
/// The input of a neighbor collective has a block for each destination, and the output one for each
/// source. Where an edge is repeated, the k-th block sent along it meets the k-th received. A slot
/// without a neighbor, at the edge of an open grid, has a block that is left untouched.
#[derive(Clone, Debug)]
pub struct Neighborhood {
    communicator: Communicator,
    sources: Vec<Option<Rank>>,
    destinations: Vec<Option<Rank>>,
    /// Of the sources, and of the destinations.
    weights: Option<[Vec<u32>; 2]>,
}

impl Deref for Neighborhood {
    type Target = Communicator;

    fn deref(&self) -> &Communicator {
        &self.communicator
    }
}

/// The slots that have a neighbor, in the order given.
fn filled(slots: impl Iterator<Item = usize>, ranks: &[Option<Rank>]) -> Vec<(usize, Rank)> {
    slots.filter_map(|slot| Some((slot, ranks[slot]?))).collect()
}

impl Neighborhood {
    /// The number of sources.
    pub fn in_degree(&self) -> usize {
        self.sources.len()
    }

    /// The number of destinations.
    pub fn out_degree(&self) -> usize {
        self.destinations.len()
    }

    /// Who fills each block of an output. Only a grid has `None`.
    pub fn sources(&self) -> &[Option<Rank>] {
        &self.sources
    }

    /// Who gets each block of an input. Only a grid has `None`.
    pub fn destinations(&self) -> &[Option<Rank>] {
        &self.destinations
    }

    /// Whether the edges were given weights.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The weight of the edge from each source.
    pub fn source_weights(&self) -> Option<&[u32]> {
        self.weights.as_ref().map(|[sources, _]| &sources[..])
    }

    /// The weight of the edge to each destination.
    pub fn destination_weights(&self) -> Option<&[u32]> {
        self.weights.as_ref().map(|[_, destinations]| &destinations[..])
    }

    /// The same topology, on a [`Communicator::duplicate`].
    pub fn duplicate(&self) -> Result<Neighborhood> {
        Ok(Neighborhood { communicator: self.communicator.duplicate()?, ..self.clone() })
    }

    /// Sends `input` to every destination, and puts what each source sent into its block of `output`.
    #[inline]
    pub fn neighbor_allgather<T: Pod>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        self.run(call::neighbor_allgather(input, output)).map(drop)
    }

    /// A [`neighbor_allgather`](Self::neighbor_allgather) of blocks that differ in length.
    #[inline]
    pub fn neighbor_allgatherv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: impl Counts,
    ) -> Result<()> {
        self.run(call::neighbor_allgatherv(input, output, counts)).map(drop)
    }

    /// Sends each destination its block of `input`, and puts what each source sent into its block of
    /// `output`.
    #[inline]
    pub fn neighbor_alltoall<T: Pod>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        self.run(call::neighbor_alltoall(input, output)).map(drop)
    }

    /// A [`neighbor_alltoall`](Self::neighbor_alltoall) of blocks that differ in length.
    #[inline]
    pub fn neighbor_alltoallv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        sends: impl Counts,
        receives: impl Counts,
    ) -> Result<()> {
        self.run(call::neighbor_alltoallv(input, output, sends, receives)).map(drop)
    }
}
