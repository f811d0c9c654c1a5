//! Chooses an algorithm for each call, from tables.
//!
//! A [`Tuning`] holds the tables and the user's overrides. A [`Planner`] applies it to one group.
//! Choices depend only on what all ranks agree on, so all make the same ones.

mod choice;
mod table;
mod tuning;

use std::sync::{Arc, OnceLock};

pub use choice::Choice;
use rcoll_core::log;
use rcoll_core::schedule::{Schedule, Stencil};
use rcoll_core::signature::Collective;
pub use tuning::Tuning;

use crate::algorithms::{Call, Group, Tiling};
use crate::problem::{Problem, Shape};

/// Makes one rank's schedules for one group.
#[derive(Debug)]
pub struct Planner {
    shape: Shape,
    tuning: Arc<Tuning>,
    group: OnceLock<Group>,
}

impl Planner {
    /// Does no work until the first call is planned.
    pub fn new(shape: Shape, tuning: Arc<Tuning>) -> Planner {
        Planner { shape, tuning, group: OnceLock::new() }
    }

    /// The group.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The tables.
    pub fn tuning(&self) -> &Arc<Tuning> {
        &self.tuning
    }

    /// This rank's schedule for `problem`.
    pub fn plan(&self, problem: &Problem) -> Schedule {
        let call = self.call(problem);
        let pick = self.tuning.pick(&call);
        let Call { collective, bytes, .. } = call;
        if let Some((forced, obstacle)) = pick.refused {
            let used = pick.recipe;
            log::warn!("{collective}:{forced} cannot apply, as {obstacle}; using {used}");
        }
        log::debug!("{collective} of {bytes} bytes: {}, {}", pick.recipe, pick.source);
        Tiling::new(problem, call.group, pick.recipe, self.tuning.laps()).schedule(&*self.tuning)
    }

    /// What serves `problem` with other blocks too, as far as their lengths decide nothing.
    pub fn stencil(&self, problem: &Problem) -> Option<Stencil> {
        let longest = match problem.collective {
            Collective::ALLGATHERV => self.first_threshold(&Problem { count: 0, ..*problem })? - 1,
            pairwise if pairwise.has_pairwise_counts() => usize::MAX,
            _ => return None,
        };
        let [sends, receives] = &[problem.sends, problem.receives]
            .map(|blocks| Vec::from_iter((0..blocks.len()).map(Stencil::block)));
        Stencil::new(
            self.plan(&Problem { count: 0, element: 1, sends, receives, ..*problem }),
            longest,
        )
    }

    /// A block length below which a call gets the algorithm of the `empty` one, and just one lap.
    fn first_threshold(&self, empty: &Problem) -> Option<usize> {
        let call = self.call(empty);
        let recipe = self.tuning.pick(&call).recipe;
        let tile = Tiling::new(empty, call.group, recipe, self.tuning.laps()).plain_up_to()?;
        Some(self.tuning.next_threshold(&call).unwrap_or(tile).min(tile))
    }

    /// Which algorithm `problem` gets, and why.
    pub fn explain(&self, problem: &Problem) -> Choice {
        Choice::new(&self.tuning, problem, &self.call(problem))
    }

    fn call(&self, problem: &Problem) -> Call<'_> {
        let group = self.group.get_or_init(|| Group::new(&self.shape));
        let bytes = problem.count * problem.element;
        let bytes = match problem.collective {
            Collective::ALLGATHERV | Collective::REDUCE_SCATTERV => bytes / group.size(),
            pairwise if pairwise.has_pairwise_counts() => 0,
            _ => bytes,
        };
        let commutative = problem.folding.is_none_or(|folding| folding.commutative);
        Call { collective: problem.collective, bytes, commutative, widens: problem.widens(), group }
    }
}
