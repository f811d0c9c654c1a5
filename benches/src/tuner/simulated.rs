//! Times calls on a simulated cluster.

use std::str::FromStr;
use std::sync::Arc;

use rcoll::Signature;
use rcoll::problem::Shape;
use rcoll::select::{Planner, Tuning};
use rcoll::transport::{LinkKind, Place};
use rcoll_transports::sim::{Carry, Model, Simulation};

use super::{Cell, Machine};
use crate::Result;

/// Each simulated engine has a record of each peer, which takes 3 GiB at this size.
const MOST_RANKS: usize = 4096;

/// Hosts of the reference model, each with the same number of consecutive ranks.
pub struct Cluster {
    /// How many hosts there are.
    pub hosts: usize,
    /// How many ranks each has.
    pub each: usize,
    /// Calls that take more steps than this, over all ranks and laps, are not simulated.
    pub most_steps: usize,
    shape: Shape,
}

/// From `HOSTSxRANKS`, such as `64x16`.
impl FromStr for Cluster {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Cluster, String> {
        let numbers = text.split_once('x').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let fits = |&(hosts, each): &(usize, usize)| {
            (2..=MOST_RANKS).contains(&hosts.saturating_mul(each))
        };
        let (hosts, each) = numbers.filter(fits).ok_or_else(|| {
            format!(
                "{text:?} is not hosts x ranks on each, like 64x16, with 2 to {MOST_RANKS} in all"
            )
        })?;
        let place = |rank| Place { host: (rank / each) as u32, ..Place::default() };
        let places = (0..hosts * each).map(place).collect();
        let local_link = LinkKind::Memory;
        let shape =
            Shape { rank: 0, places, local_link, offloaded_barrier: false, neighbors: None };
        Ok(Cluster { hosts, each, most_steps: usize::MAX, shape })
    }
}

impl Machine for Cluster {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn time(&mut self, cell: Cell, tuning: &Tuning) -> Result<f64> {
        let (tuning, places) = (Arc::new(tuning.clone()), &self.shape.places);
        let plan = |rank| {
            Planner::new(Shape { rank, ..self.shape.clone() }, tuning.clone()).plan(&cell.problem())
        };
        let sample = plan(places.len() / 2);
        let steps = sample.sections().iter().map(|part| part.laps * sample.steps(part).len());
        if steps.sum::<usize>() * places.len() > self.most_steps {
            return Ok(f64::INFINITY);
        }
        // What earlier calls left of the flow-control budgets would change the time.
        let mut simulation = Simulation::new(Model::REFERENCE, places, Carry::Lengths);
        Ok(simulation.time(Signature::of(cell.collective), plan)?.as_secs_f64())
    }

    fn repeats(&self) -> usize {
        1
    }
}
