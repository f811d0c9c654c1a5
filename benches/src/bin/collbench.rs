//! The twin of `collbench.c`: the same arguments, method, result check and output.
//!
//!     rlaunch -n 8 collbench [OPS [SIZES [SECONDS [call|cycle]]]]

use std::process::ExitCode;

use rcoll::op::Sum;
use rcoll::topology::Grid;
use rcoll::{Communicator, Rank, call};
use rcoll_benches::{
    Arguments, Pages, Result, Workload, exit_code, expect, measure, touch, value, write_values,
};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Barrier,
    Ibarrier,
    Bcast,
    Reduce,
    Allreduce,
    Iallreduce,
    Scan,
    ReduceScatter,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Sendrecv,
    Neighbor,
}
use Operation::*;

const OPERATIONS: [(&str, Operation); 14] = [
    ("barrier", Barrier),
    ("ibarrier", Ibarrier),
    ("bcast", Bcast),
    ("reduce", Reduce),
    ("allreduce", Allreduce),
    ("iallreduce", Iallreduce),
    ("scan", Scan),
    ("reduce_scatter", ReduceScatter),
    ("gather", Gather),
    ("scatter", Scatter),
    ("allgather", Allgather),
    ("alltoall", Alltoall),
    ("sendrecv", Sendrecv),
    ("neighbor", Neighbor),
];

struct Bench<'a> {
    world: &'a Communicator,
    ring: Option<&'a Grid>,
    operation: Operation,
    /// Elements in a block.
    count: usize,
    input: &'a mut [f64],
    output: &'a mut [f64],
}

impl Bench<'_> {
    fn sides(&self) -> (Rank, Rank) {
        let (rank, size) = (self.world.rank(), self.world.size());
        ((rank + size - 1) % size, (rank + 1) % size)
    }

    /// The part of the output that a call writes on this rank.
    fn written(&self, root: Rank) -> usize {
        match (self.operation, self.world.rank() == root) {
            (Bcast, true) | (Reduce | Gather, false) => 0,
            _ => self.output.len(),
        }
    }

    fn expected(&self, root: Rank, round: usize, index: usize) -> f64 {
        let (rank, size, count) = (self.world.rank(), self.world.size(), self.count);
        let sum_below = |ranks, index| (0..ranks).map(|rank| value(rank, round, index)).sum();
        let (left, right) = self.sides();
        match self.operation {
            Barrier | Ibarrier => unreachable!("a barrier has no output"),
            Bcast => value(root, round, index),
            Scatter => value(root, round, rank * count + index),
            Reduce | Allreduce | Iallreduce => sum_below(size, index),
            ReduceScatter => sum_below(size, rank * count + index),
            Scan => sum_below(rank + 1, index),
            Gather | Allgather => value(index / count, round, index % count),
            Alltoall => value(index / count, round, rank * count + index % count),
            Sendrecv => value(left, round, index),
            Neighbor if index < count => value(left, round, count + index),
            Neighbor => value(right, round, index - count),
        }
    }
}

impl Workload for Bench<'_> {
    fn fill(&mut self, round: usize) {
        write_values(self.input, self.world.rank(), round);
    }

    fn call(&mut self, root: Rank) -> rcoll::Result<()> {
        let (world, input, output) = (self.world, &*self.input, &mut *self.output);
        match self.operation {
            Barrier => world.barrier(),
            Ibarrier => Ok(world.start(call::barrier())?.wait()?),
            Bcast => world.broadcast(if world.rank() == root { self.input } else { output }, root),
            Reduce => world.reduce(input, output, Sum, root),
            Allreduce => world.allreduce(input, output, Sum),
            Iallreduce => world.scope(|scope| {
                scope.start(call::allreduce(input, output, Sum))?.wait()?;
                Ok(())
            }),
            Scan => world.scan(input, output, Sum),
            ReduceScatter => world.reduce_scatter(input, output, Sum),
            Gather => world.gather(input, output, root),
            Scatter => world.scatter(input, output, root),
            Allgather => world.allgather(input, output),
            Alltoall => world.alltoall(input, output),
            Sendrecv => {
                let (left, right) = self.sides();
                world.sendrecv(self.input, right, self.output, left, 0).map(drop)
            }
            Neighbor => self.ring.expect("made when listed").neighbor_alltoall(input, output),
        }
    }

    fn consume(&mut self, root: Rank) {
        touch(&self.output[..self.written(root)]);
    }

    fn check(&mut self, round: usize) -> Result {
        let root = round % self.world.size();
        let written = self.written(root);
        self.fill(round);
        self.output[..written].fill(-1.0);
        self.call(root)?;
        let mut results = self.output[..written].iter().enumerate();
        results.try_for_each(|(index, &got)| expect(index, got, self.expected(root, round, index)))
    }
}

fn run() -> Result {
    let arguments = Arguments::parse(&OPERATIONS.map(|(name, _)| name))?;
    let world = &rcoll::init()?;
    let size = world.size();
    let ring = arguments.lists("neighbor").then(|| world.grid(&[size], &[true])).transpose()?;
    for (name, operation) in OPERATIONS.into_iter().filter(|(name, _)| arguments.lists(name)) {
        let (input_blocks, output_blocks) = match operation {
            Barrier | Ibarrier => (0, 0),
            Bcast | Reduce | Allreduce | Iallreduce | Scan | Sendrecv => (1, 1),
            ReduceScatter | Scatter => (size, 1),
            Gather | Allgather => (1, size),
            Alltoall => (size, size),
            Neighbor => (2, 2),
        };
        for &bytes in if input_blocks == 0 { &[0] } else { &arguments.sizes[..] } {
            let count = bytes / size_of::<f64>();
            let input = &mut Pages::new(count * input_blocks);
            let output = &mut Pages::new(count * output_blocks);
            let ring = ring.as_ref();
            let mut bench = Bench { world, ring, operation, count, input, output };
            measure(world, &arguments, name, bytes, &mut bench)?;
        }
    }
    Ok(world.clone().close()?)
}

fn main() -> ExitCode {
    exit_code(run())
}
