//! What each collective should do, worked out by one process with no communication.
//!
//! The model shares nothing with the library: it states each result from the definition. Every
//! element follows from a seed, so any rank can tell what any other one sends.

mod call;
mod sample;
mod wiring;

use rcoll::buffer::{Counts, Layout};
use rcoll::{Collective as C, Rank};

pub use self::call::{Form, Started};
pub use self::sample::{Kind, Matrix, Sample};
pub use self::wiring::Wiring;

/// Every collective that needs no topology, except the barrier, which has no data.
pub fn collectives() -> impl Iterator<Item = C> {
    let has_algorithms = |one: &C| rcoll::algorithms::names(*one).next().is_some();
    let has_model = |one: &C| !one.is_neighborly() && *one != C::BARRIER;
    C::ALL.iter().copied().filter(has_algorithms).filter(has_model)
}

/// The collectives along the edges of a topology.
pub const NEIGHBORLY: [C; 4] =
    [C::NEIGHBOR_ALLGATHER, C::NEIGHBOR_ALLTOALL, C::NEIGHBOR_ALLGATHERV, C::NEIGHBOR_ALLTOALLV];

/// The collectives that take an operator.
pub const REDUCTIONS: [C; 6] =
    [C::REDUCE, C::ALLREDUCE, C::SCAN, C::EXCLUSIVE_SCAN, C::REDUCE_SCATTER, C::REDUCE_SCATTERV];

/// Well-mixed bits that depend on all of `parts`.
pub fn mix(parts: &[usize]) -> u64 {
    parts.iter().fold(0x9e37_79b9_7f4a_7c15, |bits: u64, &part| {
        let bits = (bits ^ part as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (bits ^ bits >> 29).wrapping_mul(0x94d0_49bb_1331_11eb).rotate_left(32)
    })
}

/// One call, as all ranks make it.
#[derive(Clone, Debug)]
pub struct Case<'a> {
    /// What is called.
    pub collective: C,
    /// The elements and the operator.
    pub kind: Kind,
    /// Elements in the vector or in a block. In a v form, blocks have up to twice as many.
    pub count: usize,
    /// The root, if there is one.
    pub root: Rank,
    /// Whether to use the in-place form, if there is one.
    pub in_place: bool,
    /// Whether the blocks of a v form lie in reverse order, with gaps.
    pub gaps: bool,
    /// Decides the data, and the counts of a v form.
    pub seed: usize,
    /// The topology, for a neighbor collective.
    pub wiring: Option<&'a Wiring>,
}

/// One rank's side of a case.
struct Side<T> {
    /// `None` if the call is in place.
    input: Option<Vec<T>>,
    output: Vec<T>,
    /// What the output must start with afterwards. Any rest is unspecified.
    expected: Vec<T>,
    sends: Blocks,
    receives: Blocks,
}

/// Where the blocks of a buffer are.
#[derive(Clone, Default)]
struct Blocks {
    counts: Vec<usize>,
    displacements: Option<Vec<usize>>,
}

impl Counts for Blocks {
    fn layout(&self) -> Layout<'_> {
        Layout { counts: &self.counts, displacements: self.displacements.as_deref() }
    }
}

impl<'a> Case<'a> {
    /// A case on 64-bit words with root 0, not in place.
    pub fn new(collective: C, count: usize) -> Case<'a> {
        let kind = Kind::Words;
        Case {
            collective,
            kind,
            count,
            root: 0,
            in_place: false,
            gaps: false,
            seed: count,
            wiring: None,
        }
    }

    /// The length of what `from` contributes for its `slot`: a rank, or an edge of a topology.
    fn length(&self, from: Rank, slot: usize) -> usize {
        let depends_on = match self.collective {
            C::GATHERV | C::ALLGATHERV | C::NEIGHBOR_ALLGATHERV => [from, 0],
            C::SCATTERV | C::REDUCE_SCATTERV => [0, slot],
            C::ALLTOALLV | C::NEIGHBOR_ALLTOALLV => [from, slot],
            C::ALLTOALLV_IN_PLACE => [from.min(slot), from.max(slot)],
            _ => return self.count,
        };
        let dice = mix(&[self.seed, depends_on[0], depends_on[1]]) as usize;
        if dice.is_multiple_of(5) { 0 } else { dice / 5 % (2 * self.count + 1) }
    }

    fn block<T: Sample>(&self, from: Rank, slot: usize) -> Vec<T> {
        let first = mix(&[self.seed, from, slot, 0]) as usize;
        periodic(self.length(from, slot), |index| T::from_bits(mix(&[first, index])))
    }

    /// The blocks of the first `ranks` ranks, combined in rank order.
    fn fold<T: Sample>(&self, ranks: usize, slot: usize) -> Vec<T> {
        let blocks = Vec::from_iter((0..ranks).map(|from| self.block::<T>(from, slot)));
        periodic(blocks[0].len(), |index| T::fold(blocks.iter().map(|block| block[index])))
    }

    /// The blocks of the input of `rank`, and those of its output afterwards.
    fn definition<T: Sample>(&self, rank: Rank, size: usize) -> [Vec<Vec<T>>; 2] {
        let at_root =
            |blocks: &dyn Fn() -> _| if rank == self.root { blocks() } else { Vec::new() };
        let mine = || vec![self.block(rank, 0)];
        let to_each = |slots| Vec::from_iter((0..slots).map(|slot| self.block(rank, slot)));
        let from_each = |slot| Vec::from_iter((0..size).map(|from| self.block(from, slot)));
        let wiring = || self.wiring.expect("a neighbor collective has a wiring");
        let from_neighbors = |slot_of: fn(usize) -> usize| {
            Vec::from_iter(wiring().sources[rank].iter().map(|source| match *source {
                Some((from, slot)) => self.block(from, slot_of(slot)),
                None => vec![untouched(); self.count],
            }))
        };
        match self.collective {
            C::BROADCAST => [mine(), vec![self.block(self.root, 0)]],
            C::REDUCE => [mine(), at_root(&|| vec![self.fold(size, 0)])],
            C::ALLREDUCE => [mine(), vec![self.fold(size, 0)]],
            C::SCAN => [mine(), vec![self.fold(rank + 1, 0)]],
            C::EXCLUSIVE_SCAN if rank > 0 => [mine(), vec![self.fold(rank, 0)]],
            C::EXCLUSIVE_SCAN if self.in_place => [mine(), mine()],
            C::EXCLUSIVE_SCAN => [mine(), vec![vec![untouched(); self.count]]],
            C::REDUCE_SCATTER | C::REDUCE_SCATTERV => [to_each(size), vec![self.fold(size, rank)]],
            C::GATHER | C::GATHERV => [mine(), at_root(&|| from_each(0))],
            C::SCATTER | C::SCATTERV => {
                [at_root(&|| to_each(size)), vec![self.block(self.root, rank)]]
            }
            C::ALLGATHER | C::ALLGATHERV => [mine(), from_each(0)],
            C::ALLTOALL | C::ALLTOALLV | C::ALLTOALL_IN_PLACE | C::ALLTOALLV_IN_PLACE => {
                [to_each(size), from_each(rank)]
            }
            C::NEIGHBOR_ALLGATHER | C::NEIGHBOR_ALLGATHERV => [mine(), from_neighbors(|_| 0)],
            C::NEIGHBOR_ALLTOALL | C::NEIGHBOR_ALLTOALLV => {
                [to_each(wiring().out_degrees[rank]), from_neighbors(|slot| slot)]
            }
            other => panic!("{other} has no model"),
        }
    }

    /// Puts blocks into one buffer.
    fn pack<T: Sample>(&self, blocks: &[Vec<T>], may_have_gaps: bool) -> (Vec<T>, Blocks) {
        let counts = blocks.iter().map(Vec::len).collect();
        if !(self.gaps && may_have_gaps) {
            return (blocks.concat(), Blocks { counts, displacements: None });
        }
        let (mut buffer, mut displacements) = (Vec::new(), vec![0; blocks.len()]);
        for (index, block) in blocks.iter().enumerate().rev() {
            displacements[index] = buffer.len();
            buffer.extend(block);
            buffer.extend(vec![untouched::<T>(); index % 3]);
        }
        (buffer, Blocks { counts, displacements: Some(displacements) })
    }

    fn side<T: Sample>(&self, rank: Rank, size: usize) -> Side<T> {
        let (collective, at_root) = (self.collective, rank == self.root);
        let [sent, received] = self.definition::<T>(rank, size);
        let swaps =
            matches!(collective, C::ALLTOALLV | C::ALLTOALLV_IN_PLACE | C::NEIGHBOR_ALLTOALLV);
        let gathers = matches!(collective, C::GATHERV | C::ALLGATHERV | C::NEIGHBOR_ALLGATHERV);
        let (input, sends) = self.pack(&sent, swaps || collective == C::SCATTERV);
        let (expected, receives) = self.pack(&received, swaps || gathers);
        let blank = [untouched()].repeat(expected.len());
        let (input, output, expected) = match collective {
            C::BROADCAST | C::ALLTOALL_IN_PLACE | C::ALLTOALLV_IN_PLACE => (None, input, expected),
            C::ALLTOALL | C::ALLTOALLV => (Some(input), blank, expected),
            _ if !self.in_place || self.wiring.is_some() => (Some(input), blank, expected),
            C::REDUCE | C::GATHER | C::GATHERV if !at_root => (None, input.clone(), input),
            C::SCATTER | C::SCATTERV if at_root => (None, input.clone(), input),
            C::SCATTER | C::SCATTERV => (None, blank, expected),
            C::GATHER | C::GATHERV | C::ALLGATHER | C::ALLGATHERV => {
                let mut only_mine = received;
                for (_, block) in only_mine.iter_mut().enumerate().filter(|(from, _)| *from != rank)
                {
                    *block = [untouched()].repeat(block.len());
                }
                (None, self.pack(&only_mine, gathers).0, expected)
            }
            _ => (None, input, expected),
        };
        Side { input, output, expected, sends, receives }
    }
}

/// Long blocks repeat, which keeps the model quick. The period is a prime, so that no chunk or
/// segment can be in the wrong place unseen.
fn periodic<T: Sample>(length: usize, element: impl Fn(usize) -> T) -> Vec<T> {
    const PERIOD: usize = 53;
    let mut block =
        Vec::from_iter((0..length.min(PERIOD)).map(element)).repeat(length.div_ceil(PERIOD));
    block.truncate(length);
    block
}

/// What stands wherever a call must not write.
fn untouched<T: Sample>() -> T {
    bytemuck::pod_read_unaligned(&[0xa5; 64][..size_of::<T>()])
}
