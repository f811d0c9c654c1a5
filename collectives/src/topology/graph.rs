//! General topologies. Making one checks that both ends know each edge, since a neighbor collective
//! would otherwise wait for ever.

use bytemuck::{Pod, Zeroable};

use super::{Neighborhood, filled};
use crate::problem::Neighbors;
use crate::{Communicator, Error, Ragged, Rank, Result};

/// One rank's edges in one direction: a list of ranks, or of ranks with weights.
#[derive(Clone, Debug, Default)]
pub struct Edges {
    /// The other end of each edge. A rank may be there twice, or be its own neighbor.
    pub ranks: Vec<Rank>,
    /// The weight of each edge. It means nothing to rcoll.
    pub weights: Option<Vec<u32>>,
}

impl<R: AsRef<[Rank]>> From<R> for Edges {
    fn from(ranks: R) -> Edges {
        Edges { ranks: ranks.as_ref().to_vec(), weights: None }
    }
}

impl Edges {
    /// Edges from pairs of a rank and a weight.
    pub fn weighted(edges: impl IntoIterator<Item = (Rank, u32)>) -> Edges {
        let (ranks, weights) = edges.into_iter().unzip();
        Edges { ranks, weights: Some(weights) }
    }
}

/// An edge between any two ranks, for [`Communicator::graph_from_edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The sender.
    pub from: Rank,
    /// The receiver.
    pub to: Rank,
    /// Ignored in a graph without weights.
    pub weight: u32,
}

/// An edge, as one of its ends is told of it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct End {
    peer: u32,
    weight: u32,
    outgoing: u32,
}

impl Communicator {
    /// A graph that every rank knows whole: `neighbors[r]` are both the sources and the destinations
    /// of rank `r`. Every rank calls it.
    pub fn graph(&self, neighbors: &[impl AsRef<[Rank]>]) -> Result<Neighborhood> {
        if neighbors.len() != self.size() {
            let (nodes, size) = (neighbors.len(), self.size());
            return Err(
                self.fail(Error::Argument(format!("the graph has {nodes} nodes for {size} ranks")))
            );
        }
        let Ragged { values, counts } = neighbors.iter().collect::<Ragged<Rank>>();
        self.check_same("graph", bytemuck::cast_slice(&[values, counts].concat()))?;
        self.distributed_graph(&neighbors[self.rank()], &neighbors[self.rank()])
    }

    /// A graph of which each rank states its own `sources` and `destinations`. Every rank calls it.
    ///
    /// ```
    /// # let world = rcoll::init()?;
    /// let (rank, size) = (world.rank(), world.size());
    /// let one_way_ring = world.distributed_graph([(rank + size - 1) % size], [(rank + 1) % size])?;
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn distributed_graph(
        &self,
        sources: impl Into<Edges>,
        destinations: impl Into<Edges>,
    ) -> Result<Neighborhood> {
        let (sources, destinations) = (sources.into(), destinations.into());
        let tallies =
            self.tally(&sources).and_then(|expected| Ok((expected, self.tally(&destinations)?)));
        let (expected, offered) = tallies.map_err(|error| self.fail(error))?;
        let weights = match (sources.weights, destinations.weights) {
            (None, None) => None,
            (Some(sources), Some(destinations)) => Some([sources, destinations]),
            _ => {
                return Err(self.fail(Error::Argument(
                    "only one of the sources and the destinations has weights".into(),
                )));
            }
        };

        let mut stated = vec![0; self.size()];
        self.alltoall(&offered, &mut stated)?;
        if let Some(peer) = (0..self.size()).find(|&peer| stated[peer] != expected[peer]) {
            let (rank, theirs, ours) = (self.rank(), stated[peer], expected[peer]);
            let message =
                format!("rank {peer} has {theirs} edges to rank {rank}, which has {ours} from it");
            return Err(self.fail(Error::Argument(message)));
        }
        // No rank may go on with a graph that another has found fault with.
        self.barrier()?;

        let [sources, destinations] = [sources.ranks, destinations.ranks]
            .map(|ranks| Vec::from_iter(ranks.into_iter().map(Some)));
        let [receives, sends] =
            [&sources, &destinations].map(|ranks| filled(0..ranks.len(), ranks));
        let communicator = self
            .with_neighbors(Neighbors { sends, receives }, (destinations.len(), sources.len()))?;
        Ok(Neighborhood { communicator, sources, destinations, weights })
    }

    /// A graph of which each rank states any `edges`. A rank's neighbors are ordered by the rank that
    /// stated the edge, and then as stated. Every rank calls it.
    pub fn graph_from_edges(&self, edges: &[Edge], weighted: bool) -> Result<Neighborhood> {
        let mut told = vec![Vec::new(); self.size()];
        for &Edge { from, to, weight } in edges {
            self.check_peer("have an edge at", from.max(to)).map_err(|error| self.fail(error))?;
            told[from].push(End { peer: to as u32, weight, outgoing: 1 });
            told[to].push(End { peer: from as u32, weight, outgoing: 0 });
        }
        let told: Ragged<End> = told.into_iter().collect();
        let ends = self.alltoall_vec(&told.values, &told.counts)?.values;
        let [sources, destinations] = [0, 1].map(|outgoing| {
            let ends = ends.iter().filter(|end| end.outgoing == outgoing);
            let edges = Edges::weighted(ends.map(|end| (end.peer as Rank, end.weight)));
            Edges { weights: edges.weights.filter(|_| weighted), ..edges }
        });
        self.distributed_graph(sources, destinations)
    }

    /// How many of `edges` each rank is at.
    fn tally(&self, edges: &Edges) -> Result<Vec<u32>> {
        if let Some(weights) =
            edges.weights.as_ref().filter(|weights| weights.len() != edges.ranks.len())
        {
            return Err(Error::Argument(format!(
                "{} edges have {} weights",
                edges.ranks.len(),
                weights.len()
            )));
        }
        let mut tally = vec![0; self.size()];
        for &rank in &edges.ranks {
            self.check_peer("have an edge at", rank)?;
            tally[rank] += 1;
        }
        Ok(tally)
    }
}
