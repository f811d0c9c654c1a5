//! How a cell is timed. Its twin, `c/method.h`, opens with a description of the method.

use rcoll::op::Max;
use rcoll::{Communicator, Rank};
use rustix::time::{ClockId, clock_gettime};

use crate::{Arguments, Result};

const BATCHES: usize = 5;
/// From this many bytes on, each call gets a freshly written input and stands between two barriers.
pub(crate) const FRESH_FROM: usize = 16384;

/// What is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// The calls alone.
    Call,
    /// Also the writing of the input and the reading of the output.
    Cycle,
}

/// One operation at one size, with its buffers.
pub trait Workload {
    /// Writes an input that depends on `round`.
    fn fill(&mut self, round: usize);

    /// Makes the call.
    fn call(&mut self, root: Rank) -> rcoll::Result<()>;

    /// Reads one element of every cache line of the output.
    fn consume(&mut self, root: Rank);

    /// Makes one more call, on new input and into a spoiled output, and compares every element.
    fn check(&mut self, round: usize) -> Result;
}

/// Times `workload`, and has rank 0 print `name,bytes,microseconds`.
pub fn measure(
    world: &Communicator,
    arguments: &Arguments,
    name: &str,
    bytes: usize,
    workload: &mut impl Workload,
) -> Result {
    let mut cell = Cell { world, name, workload, bytes, span: arguments.span, round: 0 };
    let mut calls = world.size();
    cell.batch(calls)?;
    while cell.batch(calls)?.wall < arguments.seconds / BATCHES as f64 / 2.0 {
        calls *= 2;
    }
    let mut means = [0.0; BATCHES];
    for mean in &mut means {
        *mean = cell.batch(calls)?.spent / calls as f64;
    }
    means.sort_by(f64::total_cmp);
    if world.rank() == 0 {
        println!("{name},{bytes},{:.3}", means[BATCHES / 2] * 1e6);
    }
    Ok(())
}

struct Cell<'a, W> {
    world: &'a Communicator,
    name: &'a str,
    workload: &'a mut W,
    bytes: usize,
    span: Span,
    round: usize,
}

/// Seconds that a batch took.
struct Batch {
    /// In the timed spans.
    spent: f64,
    /// In all.
    wall: f64,
}

impl<W: Workload> Cell<'_, W> {
    fn batch(&mut self, calls: usize) -> Result<Batch> {
        let size = self.world.size();
        let run = if self.bytes >= FRESH_FROM { 1 } else { calls };
        let (mut spent, begin) = (0.0, now());
        for done in (0..calls).step_by(run) {
            let last_root = (done + run - 1) % size;
            self.round += 1;
            if self.span == Span::Call {
                self.workload.fill(self.round);
            }
            self.world.barrier()?;
            let start = now();
            if self.span == Span::Cycle {
                self.workload.fill(self.round);
            }
            for call in done..done + run {
                self.workload.call(call % size)?;
            }
            if self.span == Span::Cycle {
                self.workload.consume(last_root);
            }
            spent += self.span_since(start)?;
            if self.span == Span::Call {
                self.workload.consume(last_root);
            }
        }
        let wall = self.span_since(begin)?;
        self.round += 1;
        let checked = self.workload.check(self.round);
        checked.map_err(|error| format!("{} on rank {}: {error}", self.name, self.world.rank()))?;
        Ok(Batch { spent, wall })
    }

    /// Seconds from the first rank's `start` until the last rank got here.
    fn span_since(&self, start: f64) -> rcoll::Result<f64> {
        let mut ends = [-start, now()];
        self.world.allreduce_in_place(&mut ends, Max)?;
        Ok(ends[0] + ends[1])
    }
}

/// Unlike an `Instant`, this can be compared between the processes of a host.
pub(crate) fn now() -> f64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
