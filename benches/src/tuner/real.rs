//! Times calls on the job that this process is a rank of.
//!
//! The method is `collbench`'s, cut short: small calls run back to back, and large ones each get a
//! fresh input and start from a barrier.

use rcoll::op::{Max, Sum};
use rcoll::problem::Shape;
use rcoll::select::Tuning;
use rcoll::{Collective, Communicator, Rank};

use super::search::median;
use super::{Cell, Machine};
use crate::method::{FRESH_FROM, now};
use crate::{Pages, Result};

/// A real job.
pub struct Job {
    world: Communicator,
    /// The time to spend on one measurement.
    seconds: f64,
    input: Pages<f64>,
    output: Pages<f64>,
}

impl Job {
    /// Each measurement will take about `seconds`, or three calls.
    pub fn new(world: Communicator, seconds: f64) -> Job {
        Job { world, seconds, input: Pages::new(0), output: Pages::new(0) }
    }

    fn call(&mut self, group: &Communicator, cell: Cell, root: Rank) -> rcoll::Result<()> {
        let (one, all) = (cell.bytes / 8, cell.bytes / 8 * group.size());
        let (input, output) = (&mut *self.input, &mut *self.output);
        match cell.collective {
            Collective::BROADCAST if group.rank() == root => {
                group.broadcast(&mut input[..one], root)
            }
            Collective::BROADCAST => group.broadcast(&mut output[..one], root),
            Collective::REDUCE => group.reduce(&input[..one], &mut output[..one], Sum, root),
            Collective::ALLREDUCE => group.allreduce(&input[..one], &mut output[..one], Sum),
            Collective::REDUCE_SCATTER => {
                group.reduce_scatter(&input[..all], &mut output[..one], Sum)
            }
            Collective::SCAN => group.scan(&input[..one], &mut output[..one], Sum),
            Collective::GATHER => group.gather(&input[..one], &mut output[..all], root),
            Collective::SCATTER => group.scatter(&input[..all], &mut output[..one], root),
            Collective::ALLGATHER => group.allgather(&input[..one], &mut output[..all]),
            Collective::ALLTOALL => group.alltoall(&input[..all], &mut output[..all]),
            Collective::ALLTOALL_IN_PLACE => group.alltoall_in_place(&mut input[..all]),
            _ => group.barrier(),
        }
    }

    /// Seconds for each of `calls` calls in a row, from the first start to the last end.
    fn span(&mut self, group: &Communicator, cell: Cell, calls: usize, turn: usize) -> Result<f64> {
        let one_block = matches!(cell.collective, Collective::GATHER | Collective::ALLGATHER);
        let blocks = if cell.has_blocks() && !one_block { group.size() } else { 1 };
        self.input[..cell.bytes / 8 * blocks].fill(turn as f64 + 0.5);
        self.world.barrier()?;
        let start = now();
        for call in 0..calls {
            self.call(group, cell, (turn + call) % group.size())?;
        }
        // Hosts do not share a clock, so there each rank counts from its own start.
        let places = &self.world.shape().places;
        let origin =
            if places.iter().all(|place| place.host == places[0].host) { 0.0 } else { start };
        let mut ends = [origin - start, now() - origin];
        self.world.allreduce_in_place(&mut ends, Max)?;
        Ok((ends[0] + ends[1]) / calls as f64)
    }
}

impl Machine for Job {
    fn shape(&self) -> &Shape {
        self.world.shape()
    }

    fn time(&mut self, cell: Cell, tuning: &Tuning) -> Result<f64> {
        let size = self.world.size();
        let room = cell.bytes / 8 * if cell.has_blocks() { size } else { 1 };
        if self.input.len() < room {
            (self.input, self.output) = (Pages::new(room), Pages::new(room));
        }
        let group = self.world.with_tuning(tuning.clone())?;
        let fresh = cell.bytes >= FRESH_FROM;
        let first = self.span(&group, cell, if fresh { 1 } else { size }, 0)?;
        let affordable = (self.seconds / first) as usize;
        let (spans, calls) = match fresh {
            true => ((affordable / 2).clamp(2, 64), 1),
            false => (3, (affordable / 3).max(1).next_multiple_of(size)),
        };
        // An odd stride of about half the group, so that even two spans have roots far apart.
        let times = (1..=spans).map(|turn| self.span(&group, cell, calls, turn * ((size / 2) | 1)));
        Ok(median(times.collect::<Result<_>>()?))
    }

    fn repeats(&self) -> usize {
        7
    }
}
