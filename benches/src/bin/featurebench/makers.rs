//! Making communicators. Some are made without a message, so each gets one barrier.

use rcoll::{Communicator, Rank};
use rcoll_benches::{Arguments, Result, Workload, expect, measure};

type Make = fn(&Communicator) -> rcoll::Result<Communicator>;

pub const ALL: [(&str, Make); 3] = [
    ("duplicate", Communicator::duplicate),
    ("split", |world| world.split(world.rank() % 2, world.rank())),
    ("grid", |world| Ok((**world.grid(&[world.size()], &[true])?).clone())),
];

pub fn time(world: &Communicator, arguments: &Arguments, name: &str, make: Make) -> Result {
    measure(world, arguments, name, 0, &mut Making { world, name, make })
}

struct Making<'a> {
    world: &'a Communicator,
    name: &'a str,
    make: Make,
}

impl Workload for Making<'_> {
    fn fill(&mut self, _round: usize) {}

    fn call(&mut self, _root: Rank) -> rcoll::Result<()> {
        (self.make)(self.world)?.barrier()
    }

    fn consume(&mut self, _root: Rank) {}

    fn check(&mut self, _round: usize) -> Result {
        let (rank, size) = (self.world.rank(), self.world.size());
        let members = if self.name == "split" { (size + 1 - rank % 2) / 2 } else { size };
        expect(0, (self.make)(self.world)?.size() as f64, members as f64)
    }
}
