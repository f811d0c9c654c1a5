//! Finds the fastest algorithm for each collective and size, on a real job or a simulated one.

mod real;
mod rules;
mod search;
mod simulated;

use std::sync::Arc;

use rcoll::Collective;
use rcoll::problem::{Folding, Problem, Shape};
use rcoll::select::{Choice, Planner, Tuning};
pub use real::Job;
pub use rules::rule;
pub use search::{Finding, Search};
pub use simulated::Cluster;

use crate::Result;

/// The collectives that have a choice of algorithms. Their variants follow the same rules.
pub const COLLECTIVES: [Collective; 11] = [
    Collective::BARRIER,
    Collective::BROADCAST,
    Collective::REDUCE,
    Collective::ALLREDUCE,
    Collective::REDUCE_SCATTER,
    Collective::SCAN,
    Collective::GATHER,
    Collective::SCATTER,
    Collective::ALLGATHER,
    Collective::ALLTOALL_IN_PLACE,
    Collective::ALLTOALL,
];

/// A collective on `f64`, with a sum if it reduces.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The kind of call.
    pub collective: Collective,
    /// In the vector, or in one block.
    pub bytes: usize,
}

/// Something that calls can be timed on. On a real job all ranks call, and all get the same answer.
pub trait Machine {
    /// The group, as any one of its ranks sees it.
    fn shape(&self) -> &Shape;

    /// Seconds for one call, or infinity if finding that out would take too long.
    fn time(&mut self, cell: Cell, tuning: &Tuning) -> Result<f64>;

    /// How often a time must be taken for its median to be trusted.
    fn repeats(&self) -> usize;
}

impl Cell {
    /// Whether a rank has one block for each rank, and not one vector.
    pub fn has_blocks(self) -> bool {
        self.collective == Collective::REDUCE_SCATTER || self.collective >= Collective::GATHER
    }

    /// What the planner is asked, for root 0.
    pub fn problem(self) -> Problem<'static> {
        use Collective as C;
        let Cell { collective, bytes } = self;
        let reduces = matches!(collective, C::REDUCE | C::ALLREDUCE | C::REDUCE_SCATTER | C::SCAN);
        Problem {
            turn: 0,
            collective,
            count: bytes / 8,
            element: 8,
            root: 0,
            in_place: matches!(collective, C::BROADCAST | C::ALLTOALL_IN_PLACE),
            folding: reduces.then_some(Folding { commutative: true, wide: 8, finishes: false }),
            sends: &[],
            receives: &[],
        }
    }

    /// The tables of `tuning`, with `recipe` forced for this collective.
    pub fn forcing(self, tuning: &Tuning, recipe: &str) -> Result<Tuning> {
        Ok(tuning.clone().reproducible(false).forcing(&format!("{}:{recipe}", self.collective))?)
    }

    /// What the cell gets from `tuning`.
    pub fn choice(self, shape: &Shape, tuning: &Tuning) -> Choice {
        Planner::new(shape.clone(), Arc::new(tuning.clone())).explain(&self.problem())
    }
}
