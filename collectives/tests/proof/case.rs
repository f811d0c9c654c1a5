//! One call on all ranks: what each is given, and what it must end up with.

use std::ops::Range;
use std::sync::Arc;

use rand::Rng;
use rand::rngs::SmallRng;
use rcoll::problem::{Folding, Neighbors, Problem, Shape};
use rcoll::select::{Planner, Tuning};
use rcoll_core::Rank;
use rcoll_core::place::Place;
use rcoll_core::signature::Collective as C;
use rcoll_core::transport::LinkKind;

/// Data of different ranks has indices this far apart.
const APART: usize = 1 << 40;

#[derive(Clone, Debug)]
pub struct Case {
    pub collective: C,
    pub places: Vec<Place>,
    pub link: LinkKind,
    /// Elements in the vector or a block. In v forms, the most.
    pub count: usize,
    pub element: usize,
    pub root: Rank,
    pub turn: usize,
    pub folding: Option<Folding>,
    /// Rank `r` is in place, where it can be, if bit `r % 8` is set.
    pub in_place: u8,
    /// Decides the counts and gaps of v forms, and the edges of a topology.
    pub seed: u64,
}

/// Elements `at..at + count` of a buffer, which hold the data from `index` on.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub at: usize,
    pub count: usize,
    pub index: usize,
}

/// One rank's side of a case.
#[derive(Default)]
pub struct Side {
    pub in_place: bool,
    /// In the input or, in place, in the output.
    pub gives: Vec<Block>,
    pub gets: Vec<Block>,
    /// In a reduction, whose operands the result holds.
    pub operands: Range<Rank>,
    neighbors: Option<Neighbors>,
}

#[derive(Clone, Copy)]
pub enum Placement {
    OneHost,
    /// So many consecutive ranks on each host.
    Blocks(usize),
    /// Over so many hosts.
    RoundRobin(usize),
    /// Consecutive ranks on so many CPUs of one host.
    Cpus(usize),
}

impl Placement {
    pub fn places(self, size: usize) -> Vec<Place> {
        let on = |host: usize| Place { host: host as u32, ..Place::default() };
        let place = |rank| match self {
            Placement::OneHost => on(0),
            Placement::Blocks(each) => on(rank / each),
            Placement::RoundRobin(hosts) => on(rank % hosts),
            Placement::Cpus(cpus) => {
                Place { host: 0, cpu: Some((rank * cpus / size) as u32), crowded: size > cpus }
            }
        };
        (0..size).map(place).collect()
    }
}

impl Case {
    /// A plain call with 4-byte elements.
    pub fn new(collective: C, places: Vec<Place>, count: usize) -> Case {
        let sum = Folding { commutative: true, wide: 4, finishes: false };
        let reductions = [
            C::REDUCE,
            C::ALLREDUCE,
            C::REDUCE_SCATTER,
            C::REDUCE_SCATTERV,
            C::SCAN,
            C::EXCLUSIVE_SCAN,
        ];
        let folding = reductions.contains(&collective).then_some(sum);
        let link = LinkKind::Memory;
        Case {
            collective,
            places,
            link,
            count,
            element: 4,
            root: 0,
            turn: 0,
            folding,
            in_place: 0,
            seed: 0,
        }
    }

    pub fn random(collective: C, size: usize, random: &mut SmallRng) -> Case {
        let some = random.random_range(2..=size.div_ceil(2).max(2));
        let mut places = match random.random_range(0..6) {
            0 => Placement::OneHost.places(size),
            1 => Placement::RoundRobin(some).places(size),
            2 => Placement::Cpus(some).places(size),
            _ => Placement::Blocks(some).places(size),
        };
        if random.random_ratio(1, 4) {
            // Uneven hosts with shared CPUs make three levels.
            let mut host = 0;
            for place in &mut places {
                *place = Place { host, cpu: Some(random.random_range(0..2)), crowded: true };
                host += u32::from(random.random_ratio(1, 4));
            }
        }
        let has_blocks = collective == C::REDUCE_SCATTER || collective >= C::GATHER;
        let most = if has_blocks { 7 } else { 3 * size + 4 };
        let mut case = Case::new(collective, places, random.random_range(0..=most));
        case.link = if random.random() { LinkKind::Memory } else { LinkKind::Network };
        case.element = [1, 4, 4, 4, 6, 0][random.random_range(0..6)];
        case.root = if collective.has_root() { random.random_range(0..size) } else { 0 };
        case.turn = random.random_range(0..1000);
        case.in_place = [0, u8::MAX, random.random()][random.random_range(0..3)];
        case.seed = random.random();
        case.folding = case.folding.map(|_| {
            let (widens, averages) = (random.random_ratio(1, 4), random.random_ratio(1, 4));
            let wide = case.element << u32::from(widens);
            Folding { commutative: random.random(), wide, finishes: widens || averages }
        });
        case
    }

    pub fn size(&self) -> usize {
        self.places.len()
    }

    /// Calls `ask` with a rank's planner and problem.
    pub fn with<T>(
        &self,
        rank: Rank,
        tuning: &Arc<Tuning>,
        ask: impl FnOnce(&Planner, &Problem) -> T,
    ) -> T {
        let Case { collective, element, root, folding, .. } = *self;
        let Side { in_place, gives, gets, neighbors, .. } = self.side(rank);
        let bytes = |blocks: &[Block]| -> Vec<Range<usize>> {
            let blocks = blocks.iter().filter(|_| self.varies());
            blocks.map(|block| block.at * element..(block.at + block.count) * element).collect()
        };
        let sends = match collective {
            C::GATHERV | C::ALLGATHERV | C::ALLTOALLV_IN_PLACE if in_place => Vec::new(),
            _ => bytes(&gives),
        };
        let count = match collective {
            C::ALLGATHERV | C::REDUCE_SCATTERV => (0..self.size()).map(|r| self.length(r, r)).sum(),
            _ if self.varies() || collective == C::BARRIER => 0,
            _ => self.count,
        };
        let (sends, receives) = (&sends, &bytes(&gets));
        let problem = Problem {
            collective,
            count,
            element,
            root,
            turn: self.turn,
            in_place,
            folding,
            sends,
            receives,
        };
        let places = self.places.clone();
        let shape =
            Shape { rank, places, local_link: self.link, offloaded_barrier: true, neighbors };
        ask(&Planner::new(shape, tuning.clone()), &problem)
    }

    /// The meaning of each collective.
    pub fn side(&self, rank: Rank) -> Side {
        let (size, is_root) = (self.size(), rank == self.root);
        let mut side = Side { in_place: self.in_place >> (rank % 8) & 1 == 1, ..Side::default() };
        let vector = || vec![Block { at: 0, count: self.count, index: 0 }];
        let alone = |block: Block| vec![Block { at: 0, ..block }];
        // A block of each rank, with indices that follow each other so that runs of them merge.
        let of_each = |gaps| {
            let mut next = 0;
            let lengths = (0..size).map(|owner| self.length(owner, owner));
            let data = lengths.map(|count| {
                next += count;
                (count, next - count)
            });
            self.lay_out(rank, gaps, data)
        };
        match self.collective {
            C::BARRIER => side.in_place = false,
            C::BROADCAST => {
                (side.in_place, side.gets) = (true, vector());
                side.gives = if is_root { vector() } else { vec![] };
            }
            C::REDUCE if !is_root => (side.in_place, side.gives) = (false, vector()),
            C::EXCLUSIVE_SCAN if rank == 0 => side.gives = vector(),
            C::REDUCE | C::ALLREDUCE | C::SCAN | C::EXCLUSIVE_SCAN => {
                (side.gives, side.gets) = (vector(), vector());
                side.operands = match self.collective {
                    C::SCAN => 0..rank + 1,
                    C::EXCLUSIVE_SCAN => 0..rank,
                    _ => 0..size,
                };
            }
            C::REDUCE_SCATTER | C::REDUCE_SCATTERV => {
                side.gives = of_each(false);
                (side.gets, side.operands) = (alone(side.gives[rank]), 0..size);
            }
            C::GATHER | C::GATHERV if !is_root => {
                (side.in_place, side.gives) = (false, alone(of_each(true)[rank]));
            }
            C::GATHER | C::GATHERV | C::ALLGATHER | C::ALLGATHERV => {
                side.gets = of_each(true);
                side.gives =
                    if side.in_place { vec![side.gets[rank]] } else { alone(side.gets[rank]) };
            }
            C::SCATTER | C::SCATTERV => {
                let blocks = of_each(true);
                side.in_place &= is_root;
                side.gets = if side.in_place { vec![] } else { alone(blocks[rank]) };
                side.gives = if is_root { blocks } else { vec![] };
            }
            C::ALLTOALL | C::ALLTOALLV | C::ALLTOALL_IN_PLACE | C::ALLTOALLV_IN_PLACE => {
                side.in_place = !matches!(self.collective, C::ALLTOALL | C::ALLTOALLV);
                let data = |from: Rank, to: Rank| {
                    let pair =
                        if side.in_place { (from.min(to), from.max(to)) } else { (from, to) };
                    (self.length(pair.0, pair.1), from * APART + to * self.count)
                };
                side.gives = self.lay_out(rank, true, (0..size).map(|to| data(rank, to)));
                side.gets = self.lay_out(rank, true, (0..size).map(|from| data(from, rank)));
            }
            _ => return self.neighbor_side(rank),
        }
        side
    }

    /// Each rank has three edges out, some of which repeat or are loops.
    fn neighbor_side(&self, rank: Rank) -> Side {
        let to = |from: Rank, edge: usize| {
            (from + self.hash([from, edge, 0]) % 4 * (1 + self.seed as usize % 5)) % self.size()
        };
        let same_for_all =
            matches!(self.collective, C::NEIGHBOR_ALLGATHER | C::NEIGHBOR_ALLGATHERV);
        let data = |(from, edge): (Rank, usize)| {
            let edge = if same_for_all { 0 } else { edge };
            (self.length(from, edge), from * APART + edge * self.count)
        };
        let all = (0..self.size()).flat_map(|from| (0..3).map(move |edge| (from, edge)));
        let incoming = Vec::from_iter(all.filter(|&(from, edge)| to(from, edge) == rank));
        let outgoing = (0..if same_for_all { 1 } else { 3 }).map(|edge| data((rank, edge)));
        Side {
            gives: self.lay_out(rank, true, outgoing),
            gets: self.lay_out(rank, true, incoming.iter().copied().map(data)),
            neighbors: Some(Neighbors {
                sends: (0..3).map(|edge| (edge, to(rank, edge))).collect(),
                receives: incoming.iter().map(|edge| edge.0).enumerate().collect(),
            }),
            ..Side::default()
        }
    }

    fn varies(&self) -> bool {
        self.collective >= C::REDUCE_SCATTERV
    }

    fn length(&self, a: usize, b: usize) -> usize {
        if self.varies() { self.hash([a, b, 1]) % (self.count + 1) } else { self.count }
    }

    /// Places blocks of a count and an index. In v forms, some ranks leave gaps or go backwards.
    fn lay_out(
        &self,
        rank: Rank,
        free: bool,
        data: impl Iterator<Item = (usize, usize)>,
    ) -> Vec<Block> {
        let style = if free && self.varies() { self.hash([rank, 0, 2]) % 4 } else { 0 };
        let mut blocks = Vec::from_iter(data.map(|(count, index)| Block { at: 0, count, index }));
        let mut end = 0;
        let place = |block: &mut Block| {
            block.at = end + style % 2;
            end = block.at + block.count;
        };
        if style < 2 {
            blocks.iter_mut().for_each(place)
        } else {
            blocks.iter_mut().rev().for_each(place)
        }
        blocks
    }

    fn hash(&self, words: [usize; 3]) -> usize {
        let mix = |hash: u64, word: usize| {
            (hash ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_right(29)
        };
        words.into_iter().fold(self.seed, mix) as usize >> 8
    }
}
