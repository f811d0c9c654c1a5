//! Collectives that move blocks of `f64`.

use rcoll::{Communicator, Rank};
use rcoll_benches::{
    Arguments, Pages, Result, Workload, expect, measure, touch, value, write_values,
};

/// A quarter of the blocks of a v form have up to this many times the nominal size, and the rest up
/// to that size. The mean is 7/8 of it.
const SKEW: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Alltoallv,
    Allgatherv,
    Gatherv,
    Scatterv,
    Swap,
    Strided,
}
use Move::*;

pub const ALL: [(&str, Move); 6] = [
    ("alltoallv", Alltoallv),
    ("allgatherv", Allgatherv),
    ("gatherv", Gatherv),
    ("scatterv", Scatterv),
    ("alltoall_in_place", Swap),
    ("bcast_strided", Strided),
];

pub fn time(
    world: &Communicator,
    arguments: &Arguments,
    name: &str,
    kind: Move,
    bytes: usize,
) -> Result {
    let (count, size) = (bytes / size_of::<f64>(), world.size());
    let inputs = match kind {
        Alltoallv | Scatterv => SKEW * size,
        Allgatherv | Gatherv => SKEW,
        Swap => size,
        Strided => 2,
    };
    let (input, output) = (&mut Pages::new(count * inputs), &mut Pages::new(count * SKEW * size));
    let [sends, receives] = [(); 2].map(|()| vec![0; size]);
    let mut moving = Moving { world, kind, count, step: 0, input, output, sends, receives };
    measure(world, arguments, name, bytes, &mut moving)
}

struct Moving<'a> {
    world: &'a Communicator,
    kind: Move,
    count: usize,
    /// The number of calls so far, which the counts follow from.
    step: usize,
    input: &'a mut [f64],
    output: &'a mut [f64],
    sends: Vec<usize>,
    receives: Vec<usize>,
}

impl Moving<'_> {
    /// The elements that go from one rank to another in the current call.
    fn length(&self, from: Rank, to: Rank) -> usize {
        const ODD: usize = 0x9e37_79b9_7f4a_7c15;
        let to = match self.kind {
            Swap => return self.count,
            Strided => return if from == 0 { 2 * self.count } else { 0 },
            Allgatherv => 0,
            _ => to,
        };
        let dice =
            ((self.step * self.world.size() + from) * self.world.size() + to).wrapping_mul(ODD);
        let dice = (dice ^ dice >> 32).wrapping_mul(ODD) >> 16;
        dice / 4 % (self.count * if dice.is_multiple_of(4) { SKEW } else { 1 } + 1)
    }

    fn result(&self) -> &[f64] {
        if matches!(self.kind, Swap | Strided) { self.input } else { self.output }
    }
}

impl Workload for Moving<'_> {
    fn fill(&mut self, round: usize) {
        write_values(self.input, self.world.rank(), round);
    }

    fn call(&mut self, root: Rank) -> rcoll::Result<()> {
        let (world, rank) = (self.world, self.world.rank());
        self.step += 1;
        for peer in 0..if matches!(self.kind, Swap | Strided) { 0 } else { world.size() } {
            (self.sends[peer], self.receives[peer]) =
                (self.length(rank, peer), self.length(peer, rank));
        }
        let Moving { input, output, sends, receives, .. } = self;
        let (sent, received) = (sends.iter().sum(), receives.iter().sum());
        match self.kind {
            Alltoallv => world.alltoallv(&input[..sent], &mut output[..received], sends, receives),
            Allgatherv => world.allgatherv(&input[..sends[0]], &mut output[..received], receives),
            Gatherv => {
                world.gatherv(&input[..sends[root]], &mut output[..received], receives, root)
            }
            Scatterv => world.scatterv(&input[..sent], &mut output[..receives[root]], sends, root),
            Swap => world.alltoall_in_place(input),
            Strided => {
                let (pairs, packed) = (input.as_chunks_mut::<2>().0, &mut output[..self.count]);
                if rank == root {
                    packed.iter_mut().zip(pairs).for_each(|(packed, pair)| *packed = pair[0]);
                    return world.broadcast(packed, root);
                }
                world.broadcast(packed, root)?;
                pairs.iter_mut().zip(packed).for_each(|(pair, packed)| pair[0] = *packed);
                Ok(())
            }
        }
    }

    fn consume(&mut self, _root: Rank) {
        let blocks = match self.kind {
            Scatterv => 1,
            Strided => 2,
            _ => self.world.size(),
        };
        touch(&self.result()[..blocks * self.count]);
    }

    /// With rank 0 as the root.
    fn check(&mut self, round: usize) -> Result {
        self.fill(round);
        self.call(0)?;
        let rank = self.world.rank();
        let (senders, blocks_before) = match self.kind {
            Alltoallv | Swap => (self.world.size(), rank),
            Gatherv if rank > 0 => (0, 0),
            Allgatherv | Gatherv | Strided => (self.world.size(), 0),
            Scatterv => (1, rank),
        };
        let mut results = self.result().iter().enumerate();
        for from in 0..senders {
            let first: usize = (0..blocks_before).map(|to| self.length(from, to)).sum();
            for (index, (at, &got)) in (0..self.length(from, rank)).zip(&mut results) {
                let from = if self.kind == Strided && index % 2 == 1 { rank } else { from };
                expect(at, got, value(from, round, first + index))?;
            }
        }
        Ok(())
    }
}
