//! Grids, graphs and distributed graphs. Ranks are never reordered.

use std::collections::HashMap;
use std::sync::Arc;

use rcoll::Rank;
use rcoll::topology::{Edge, Edges, Grid, Neighborhood, balanced_dimensions};

use super::communicators::derive;
use crate::abi;
use crate::arguments::*;
use crate::error::{Error, Result, ensure, error};
use crate::objects::{Communicator, Topology};

impl Communicator {
    fn as_grid(&self) -> Result<&Grid> {
        let Topology::Grid(grid) = &self.topology else { return Err(lacks("Cartesian")) };
        Ok(grid)
    }

    fn as_graph(&self) -> Result<&[Vec<Rank>]> {
        let (Topology::Graph(_, nodes) | Topology::Asymmetric(_, nodes)) = &self.topology else {
            return Err(lacks("graph"));
        };
        Ok(nodes)
    }

    fn as_distributed(&self) -> Result<&Neighborhood> {
        let Topology::Distributed(graph) = &self.topology else {
            return Err(lacks("distributed graph"));
        };
        Ok(graph)
    }

    /// This rank's place in a topology of `nodes`.
    fn place_among(&self, nodes: usize) -> Result<Option<Rank>> {
        ensure!(
            nodes <= self.size(),
            ERR_ARG,
            "the topology has {nodes} nodes, but there are {} ranks",
            self.size()
        );
        Ok(Some(self.rank()).filter(|&rank| rank < nodes))
    }

    /// The first ranks, which get a topology of `nodes`.
    fn leading(&self, nodes: usize) -> Result<Option<rcoll::Communicator>> {
        Ok(self
            .place_among(nodes)?
            .map(|_| self.subgroup(&Vec::from_iter(0..nodes)))
            .transpose()?)
    }

    fn members(&self, ranks: Vec<Int>) -> Result<Vec<Rank>> {
        ranks.into_iter().map(|rank| self.member(rank, abi::ERR_RANK)).collect()
    }
}

fn lacks(kind: &str) -> Error {
    error!(ERR_TOPOLOGY, "the communicator has no {kind} topology")
}

fn ints(numbers: &[usize]) -> impl Iterator<Item = Int> {
    numbers.iter().map(|&number| number as Int)
}

fn or_null(rank: Option<Rank>) -> Int {
    rank.map_or(abi::PROC_NULL, |rank| rank as Int)
}

fn or_undefined(rank: Option<Rank>) -> Int {
    rank.map_or(abi::UNDEFINED, |rank| rank as Int)
}

/// The extents, of which none is below `least`, and their product.
fn extents(ndims: Int, dims: List<Int>, least: Int) -> Result<(Vec<usize>, usize)> {
    ensure!(ndims >= 0, ERR_DIMS, "a grid cannot have {ndims} dimensions");
    let dims = dims.first(ndims)?;
    ensure!(
        dims.iter().all(|&extent| extent >= least),
        ERR_DIMS,
        "a grid cannot have the extents {dims:?}"
    );
    let dims = Vec::from_iter(dims.into_iter().map(|extent| extent as usize));
    let product = dims.iter().fold(1usize, |product, &extent| product.saturating_mul(extent));
    Ok((dims, product))
}

pub fn topo_test(comm: Comm, status: Out<Int>) -> Result {
    status.set(match comm.get()?.topology {
        Topology::None(_) => abi::UNDEFINED,
        Topology::Grid(_) => abi::CART,
        Topology::Graph(..) | Topology::Asymmetric(..) => abi::GRAPH,
        Topology::Distributed(_) => abi::DIST_GRAPH,
    })
}

pub fn dims_create(nnodes: Int, ndims: Int, dims: ListOut<Int>) -> Result {
    let balanced = balanced_dimensions(length(nnodes)?, &extents(ndims, dims, 0)?.0);
    dims.fill(ndims, ints(&balanced.map_err(|error| Error::from(error).of_class(abi::ERR_DIMS))?))
}

pub fn cart_create(
    comm_old: Comm,
    ndims: Int,
    dims: List<Int>,
    periods: List<Flag>,
    _reorder: Flag,
    comm_cart: Out<Comm>,
) -> Result {
    derive(comm_old, comm_cart, |parent| {
        let ((dims, nodes), periods) = (extents(ndims, dims, 1)?, periods.first(ndims)?);
        let grid =
            parent.leading(nodes)?.map(|members| members.grid(&dims, &periods)).transpose()?;
        Ok(grid.map(|grid| parent.child(Topology::Grid(grid))))
    })
}

pub fn cart_sub(comm: Comm, remain_dims: List<Flag>, newcomm: Out<Comm>) -> Result {
    derive(comm, newcomm, |parent| {
        let grid = parent.as_grid()?;
        let slice = grid.subgrid(&remain_dims.first(grid.dimensions().len() as Int)?)?;
        Ok(Some(parent.child(Topology::Grid(slice))))
    })
}

pub fn cart_map(
    comm: Comm,
    ndims: Int,
    dims: List<Int>,
    _periods: List<Flag>,
    newrank: Out<Int>,
) -> Result {
    newrank.set(or_undefined(comm.get()?.place_among(extents(ndims, dims, 1)?.1)?))
}

pub fn cartdim_get(comm: Comm, ndims: Out<Int>) -> Result {
    ndims.set(comm.get()?.as_grid()?.dimensions().len() as Int)
}

pub fn cart_get(
    comm: Comm,
    maxdims: Int,
    dims: ListOut<Int>,
    periods: ListOut<Flag>,
    coords: ListOut<Int>,
) -> Result {
    let comm = comm.get()?;
    let grid = comm.as_grid()?;
    dims.fill(maxdims, ints(grid.dimensions()))?;
    periods.fill(maxdims, grid.periodic().iter().copied())?;
    coords.fill(maxdims, ints(&grid.coordinates()))
}

pub fn cart_coords(comm: Comm, rank: Int, maxdims: Int, coords: ListOut<Int>) -> Result {
    let comm = comm.get()?;
    coords.fill(maxdims, ints(&comm.as_grid()?.coordinates_of(comm.member(rank, abi::ERR_RANK)?)?))
}

pub fn cart_rank(comm: Comm, coords: List<Int>, rank: Out<Int>) -> Result {
    let comm = comm.get()?;
    let grid = comm.as_grid()?;
    let coords = Vec::from_iter(
        coords.first(grid.dimensions().len() as Int)?.into_iter().map(|at| at as isize),
    );
    let outside = || error!(ERR_ARG, "{coords:?} is outside the grid of {:?}", grid.dimensions());
    rank.set(grid.rank_at(&coords)?.ok_or_else(outside)? as Int)
}

pub fn cart_shift(
    comm: Comm,
    direction: Int,
    disp: Int,
    rank_source: Out<Int>,
    rank_dest: Out<Int>,
) -> Result {
    ensure!(direction >= 0, ERR_ARG, "there is no dimension {direction}");
    let (source, destination) = comm.get()?.as_grid()?.shift(direction as usize, disp as isize)?;
    rank_source.set(or_null(source)).and(rank_dest.set(or_null(destination)))
}

/// Each node's neighbors, from the running totals in `index`.
fn nodes(nnodes: Int, index: List<Int>, edges: List<Int>) -> Result<Arc<[Vec<Rank>]>> {
    let mut start = 0;
    let neighbors = |end: Int| {
        ensure!(end >= start, ERR_ARG, "the index of the graph falls from {start} to {end}");
        let neighbor = |edge: Int| {
            let node = edges.at(edge as usize)?;
            ensure!(
                (0..nnodes).contains(&node),
                ERR_RANK,
                "an edge leads to {node} in a graph of {nnodes} nodes"
            );
            Ok(node as Rank)
        };
        (std::mem::replace(&mut start, end)..end).map(neighbor).collect()
    };
    index.first(nnodes)?.into_iter().map(neighbors).collect()
}

fn is_symmetric(nodes: &[Vec<Rank>]) -> bool {
    let mut balances = HashMap::<_, isize>::new();
    for (from, neighbors) in nodes.iter().enumerate() {
        for &to in neighbors {
            *balances.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as isize;
        }
    }
    balances.values().all(|&balance| balance == 0)
}

pub fn graph_create(
    comm_old: Comm,
    nnodes: Int,
    index: List<Int>,
    edges: List<Int>,
    _reorder: Flag,
    comm_graph: Out<Comm>,
) -> Result {
    derive(comm_old, comm_graph, |parent| {
        let nodes = nodes(nnodes, index, edges)?;
        let Some(members) = parent.leading(nodes.len())? else { return Ok(None) };
        Ok(Some(parent.child(match is_symmetric(&nodes) {
            true => Topology::Graph(members.graph(&nodes)?, nodes),
            false => Topology::Asymmetric(members, nodes),
        })))
    })
}

pub fn graph_map(
    comm: Comm,
    nnodes: Int,
    index: List<Int>,
    edges: List<Int>,
    newrank: Out<Int>,
) -> Result {
    newrank.set(or_undefined(comm.get()?.place_among(nodes(nnodes, index, edges)?.len())?))
}

pub fn graphdims_get(comm: Comm, nnodes: Out<Int>, nedges: Out<Int>) -> Result {
    let comm = comm.get()?;
    let nodes = comm.as_graph()?;
    nnodes
        .set(nodes.len() as Int)
        .and(nedges.set(nodes.iter().map(|neighbors| neighbors.len() as Int).sum()))
}

pub fn graph_get(
    comm: Comm,
    maxindex: Int,
    maxedges: Int,
    index: ListOut<Int>,
    edges: ListOut<Int>,
) -> Result {
    let comm = comm.get()?;
    let nodes = comm.as_graph()?;
    let totals = nodes.iter().scan(0, |total, neighbors| {
        *total += neighbors.len() as Int;
        Some(*total)
    });
    index.fill(maxindex, totals)?;
    edges.fill(maxedges, nodes.iter().flat_map(|neighbors| ints(neighbors)))
}

pub fn graph_neighbors_count(comm: Comm, rank: Int, nneighbors: Out<Int>) -> Result {
    let comm = comm.get()?;
    nneighbors.set(comm.as_graph()?[comm.member(rank, abi::ERR_RANK)?].len() as Int)
}

pub fn graph_neighbors(
    comm: Comm,
    rank: Int,
    maxneighbors: Int,
    neighbors: ListOut<Int>,
) -> Result {
    let comm = comm.get()?;
    neighbors.fill(maxneighbors, ints(&comm.as_graph()?[comm.member(rank, abi::ERR_RANK)?]))
}

/// The weights of `count` edges, unless the graph has none.
fn weights_of(count: i64, weights: Weights) -> Result<Option<Vec<u32>>> {
    let checked = |weight: Int| {
        u32::try_from(weight).map_err(|_| error!(ERR_ARG, "the weight {weight} is negative"))
    };
    (!weights.is(abi::UNWEIGHTED))
        .then(|| weights.first(count)?.into_iter().map(checked).collect())
        .transpose()
}

fn distributed(parent: &Communicator, graph: Neighborhood) -> Option<Communicator> {
    Some(parent.child(Topology::Distributed(graph)))
}

pub fn dist_graph_create_adjacent(
    comm_old: Comm,
    indegree: Int,
    sources: List<Int>,
    sourceweights: Weights,
    outdegree: Int,
    destinations: List<Int>,
    destweights: Weights,
    info: Info,
    _reorder: Flag,
    comm_dist_graph: Out<Comm>,
) -> Result {
    derive(comm_old, comm_dist_graph, |parent| {
        info.ignore()?;
        let edges = |degree: Int, ranks: List<Int>, weights| -> Result<Edges> {
            Ok(Edges {
                ranks: parent.members(ranks.first(degree)?)?,
                weights: weights_of(degree.into(), weights)?,
            })
        };
        let (sources, destinations) = (
            edges(indegree, sources, sourceweights)?,
            edges(outdegree, destinations, destweights)?,
        );
        Ok(distributed(parent, parent.distributed_graph(sources, destinations)?))
    })
}

pub fn dist_graph_create(
    comm_old: Comm,
    n: Int,
    sources: List<Int>,
    degrees: List<Int>,
    destinations: List<Int>,
    weights: Weights,
    info: Info,
    _reorder: Flag,
    comm_dist_graph: Out<Comm>,
) -> Result {
    derive(comm_old, comm_dist_graph, |parent| {
        info.ignore()?;
        let degrees = degrees.first(n)?.into_iter().map(length).collect::<Result<Vec<_>>>()?;
        let count = degrees.iter().sum::<usize>() as i64;
        let (destinations, weights) =
            (parent.members(destinations.first(count)?)?, weights_of(count, weights)?);
        let sources = parent.members(sources.first(n)?)?.into_iter().zip(degrees);
        let ends =
            sources.flat_map(|(from, degree)| std::iter::repeat_n(from, degree)).zip(destinations);
        let weight = |edge: usize| weights.as_ref().map_or(0, |weights| weights[edge]);
        let edges = Vec::from_iter(ends.enumerate().map(|(edge, (from, to))| Edge {
            from,
            to,
            weight: weight(edge),
        }));
        Ok(distributed(parent, parent.graph_from_edges(&edges, weights.is_some())?))
    })
}

pub fn dist_graph_neighbors_count(
    comm: Comm,
    indegree: Out<Int>,
    outdegree: Out<Int>,
    weighted: Out<Flag>,
) -> Result {
    let comm = comm.get()?;
    let graph = comm.as_distributed()?;
    indegree.set(graph.in_degree() as Int)?;
    outdegree.set(graph.out_degree() as Int)?;
    weighted.set(graph.is_weighted())
}

pub fn dist_graph_neighbors(
    comm: Comm,
    maxindegree: Int,
    sources: ListOut<Int>,
    sourceweights: WeightsOut,
    maxoutdegree: Int,
    destinations: ListOut<Int>,
    destweights: WeightsOut,
) -> Result {
    let comm = comm.get()?;
    let graph = comm.as_distributed()?;
    for (room, ranks_out, weights_out, ranks, weights) in [
        (maxindegree, sources, sourceweights, graph.sources(), graph.source_weights()),
        (
            maxoutdegree,
            destinations,
            destweights,
            graph.destinations(),
            graph.destination_weights(),
        ),
    ] {
        ranks_out.fill(room, ranks.iter().copied().map(or_null))?;
        if let Some(weights) = weights.filter(|_| !weights_out.is(abi::UNWEIGHTED)) {
            weights_out.fill(room, weights.iter().map(|&weight| weight as Int))?;
        }
    }
    Ok(())
}
