//! Checks a collective's arguments, and works out its signature and its problem.

use std::hash::BuildHasher;
use std::ops::Range;

use rcoll_core::engine::Memory;
use rcoll_core::kernel::Kernel;
use rcoll_core::schedule::CacheKey;
use rcoll_core::signature::{Collective as C, Signature};
use rcoll_core::transport::MIN_PAYLOAD;

use super::{Exchange, Folding, Layout};
use crate::problem::Problem;
use crate::{Error, Rank};

/// A boxed error keeps the results small, on a path where every copy counts.
type Result<T> = std::result::Result<T, Box<Error>>;

/// This rank's place in the group.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub rank: Rank,
    pub size: usize,
    /// The slots of a neighbor collective's input and output, if there is a topology.
    pub slots: Option<(usize, usize)>,
}

/// What a buffer holds in a collective.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Nothing,
    One,
    Blocks(usize),
}

/// One of the two buffers.
#[derive(Clone, Copy)]
struct Side<'a> {
    name: &'static str,
    holds: Holds,
    /// Its length in elements.
    len: usize,
    layout: Layout<'a>,
}

/// A collective whose arguments are right.
pub(crate) struct Checked<'a> {
    pub signature: Signature,
    pub memory: Memory,
    in_place: bool,
    folding: Option<Folding>,
    /// The input and the output of a v form.
    sides: Option<[Side<'a>; 2]>,
}

macro_rules! refuse {
    ($collective:expr, $($message:tt)*) => {
        return Err(refusal($collective, format_args!($($message)*)))
    };
}

#[cold]
fn refusal(collective: C, message: std::fmt::Arguments<'_>) -> Box<Error> {
    Box::new(Error::Argument(format!("{collective}: {message}")))
}

/// What the input and the output hold on this rank, when the call is not in place.
#[inline(always)]
fn roles(collective: C, at_root: bool, seat: Seat) -> Result<(Holds, Holds)> {
    use Holds::*;
    let all = Blocks(seat.size);
    let only_root = |holds| if at_root { holds } else { Nothing };
    Ok(match (collective, seat.slots) {
        (C::BARRIER, _) => (Nothing, Nothing),
        (C::BROADCAST, _) => (Nothing, One),
        (C::REDUCE, _) => (One, only_root(One)),
        (C::ALLREDUCE | C::SCAN | C::EXCLUSIVE_SCAN, _) => (One, One),
        (C::REDUCE_SCATTER | C::REDUCE_SCATTERV, _) => (all, One),
        (C::GATHER | C::GATHERV, _) => (One, only_root(all)),
        (C::SCATTER | C::SCATTERV, _) => (only_root(all), One),
        (C::ALLGATHER | C::ALLGATHERV, _) => (One, all),
        (C::ALLTOALL | C::ALLTOALLV, _) => (all, all),
        (C::ALLTOALL_IN_PLACE | C::ALLTOALLV_IN_PLACE, _) => (Nothing, all),
        (C::NEIGHBOR_ALLGATHER | C::NEIGHBOR_ALLGATHERV, Some((_, sources))) => {
            (One, Blocks(sources))
        }
        (C::NEIGHBOR_ALLTOALL | C::NEIGHBOR_ALLTOALLV, Some((destinations, sources))) => {
            (Blocks(destinations), Blocks(sources))
        }
        (C::SEND | C::RECEIVE, _) => refuse!(collective, "this is no collective"),
        _ => {
            refuse!(collective, "the communicator has no topology; make a grid or a graph from it")
        }
    })
}

impl<'a> Checked<'a> {
    #[inline(always)]
    pub fn new(exchange: &Exchange<'a>, seat: Seat) -> Result<Checked<'a>> {
        let Exchange { root, element, reduction, .. } = *exchange;
        let collective = match (exchange.collective, &exchange.input) {
            (C::ALLTOALL, None) => C::ALLTOALL_IN_PLACE,
            (C::ALLTOALLV, None) => C::ALLTOALLV_IN_PLACE,
            (collective, _) => collective,
        };
        if root >= seat.size {
            refuse!(collective, "the root is {root}, but the ranks are 0 to {}", seat.size - 1);
        }
        let mut memory = Memory::default();
        if let Some(reduction) = reduction {
            // SAFETY: only the lifetime is erased, and the engine uses the kernel within it.
            memory.kernel = unsafe {
                std::mem::transmute::<*const (dyn Kernel + 'a), *const dyn Kernel>(reduction.kernel)
            };
            // A larger element is put together before it is reduced, so frames may cut it anywhere.
            if let wide @ 1..=MIN_PAYLOAD = reduction.folding.wide {
                memory.grain = wide;
            }
        }
        if reduction.is_some()
            != matches!(
                collective,
                C::REDUCE
                    | C::ALLREDUCE
                    | C::SCAN
                    | C::EXCLUSIVE_SCAN
                    | C::REDUCE_SCATTER
                    | C::REDUCE_SCATTERV
            )
        {
            refuse!(collective, "reductions take an operator, and other collectives do not");
        }

        let size = element.size();
        let (reads, writes) = roles(collective, seat.rank == root, seat)?;
        let mut input = Side { name: "input", holds: reads, len: 0, layout: exchange.sends };
        let mut output = Side { name: "output", holds: writes, len: 0, layout: exchange.receives };
        if let Some(span) = &exchange.output {
            (output.len, memory.output) = (span.count, span.bytes(size));
        }
        let mut in_place =
            reads == Holds::Nothing && !matches!(collective, C::BARRIER | C::SCATTER | C::SCATTERV);
        match &exchange.input {
            Some(span) => (input.len, memory.input) = (span.count, span.bytes(size)),
            None if reads == Holds::Nothing => {}
            None if collective.is_neighborly() => {
                refuse!(collective, "this cannot be done in place")
            }
            None => {
                (input.name, output.name) = ("buffer", "buffer");
                in_place = writes != Holds::Nothing;
                match collective {
                    _ if !in_place || matches!(collective, C::SCATTER | C::SCATTERV) => {
                        (input.len, memory.input, output.holds) =
                            (output.len, memory.output, Holds::Nothing);
                    }
                    C::REDUCE_SCATTER | C::REDUCE_SCATTERV => {
                        (input.len, output.holds) = (output.len, Holds::Nothing)
                    }
                    _ => input.holds = Holds::Nothing,
                }
            }
        }

        let operator = reduction.map(|reduction| reduction.operator).unwrap_or_default();
        let root = if collective.has_root() { root as u32 } else { 0 };
        let (sides, count, root) = match collective.is_varied() {
            true => {
                let (count, digest) = check_blocks(collective, input, output, seat.rank)?;
                (Some([input, output]), count, digest.unwrap_or(root))
            }
            false => (None, common_count(collective, input, output)? as u64, root),
        };
        let signature = Signature { count, root, element, collective, operator };
        let folding = reduction.map(|reduction| reduction.folding);
        Ok(Checked { signature, memory, in_place, folding, sides })
    }

    /// What names this call's schedule among those of `planner`.
    #[inline]
    pub fn key(&self, planner: u64) -> CacheKey {
        // Nothing else in the signature tells what a user's operator is widened to.
        let wide = self
            .folding
            .map_or(0, |folding| (folding.wide as u32) << 2 | u32::from(folding.finishes) << 1);
        let mut signature = self.signature;
        if self.sides.is_some() && !signature.collective.has_root() {
            // These only sum up the lists.
            (signature.count, signature.root) = (0, 0);
        }
        CacheKey::new(planner, signature, wide | u32::from(self.in_place))
    }

    /// The counts and displacements that the schedule depends on besides.
    #[inline]
    pub fn lists(&self) -> Option<[&[usize]; 4]> {
        self.sides.as_ref().map(|[input, output]| {
            let ([a, b], [c, d]) = (input.lists(), output.lists());
            [a, b, c, d]
        })
    }

    /// Has `plan` solve the problem of `rank`.
    pub fn pose<T>(&self, rank: Rank, plan: impl FnOnce(&Problem<'_>) -> T) -> T {
        let Signature { count, root, element, collective, .. } = self.signature;
        let element = element.size();
        let blocks = |sides: [Side<'_>; 2]| sides.map(|side| side.blocks(element));
        let [sends, mut receives] = self.sides.map(blocks).unwrap_or_default();
        if collective == C::REDUCE_SCATTERV && self.in_place {
            receives.push(0..sends[rank].len());
        }
        let root = if collective.has_root() { root as Rank } else { 0 };
        let (in_place, folding, sends, receives) =
            (self.in_place, self.folding, &sends[..], &receives[..]);
        plan(&Problem {
            collective,
            count: count as usize,
            element,
            root,
            turn: 0,
            in_place,
            folding,
            sends,
            receives,
        })
    }
}

/// The count that both buffers' lengths agree on.
#[inline(always)]
fn common_count(collective: C, input: Side<'_>, output: Side<'_>) -> Result<usize> {
    let count = match (input.holds, output.holds) {
        (Holds::One, _) => input.len,
        (_, Holds::One) => output.len,
        (Holds::Blocks(blocks @ 1..), _) => input.len / blocks,
        (_, Holds::Blocks(blocks @ 1..)) => output.len / blocks,
        _ => 0,
    };
    input.check_count(collective, count)?;
    output.check_count(collective, count)?;
    Ok(count)
}
/// Checks a v form. Gives its signature's count, and a digest of the counts if every rank knows them.
fn check_blocks(
    collective: C,
    input: Side<'_>,
    output: Side<'_>,
    rank: Rank,
) -> Result<(u64, Option<u32>)> {
    input.check(collective, false)?;
    output.check(collective, true)?;
    if let (Some(sent), Some(received)) = (input.own(rank), output.own(rank))
        && sent != received
        && !collective.is_neighborly()
    {
        refuse!(
            collective,
            "this rank's own block has {sent} elements in the input, but {received} in the output"
        );
    }
    if collective == C::REDUCE_SCATTERV && input.layout.displacements.is_some() {
        refuse!(collective, "the blocks must lie end to end");
    }
    if collective.has_pairwise_counts() {
        return Ok((0, None));
    }
    let counts = if collective == C::ALLGATHERV { output } else { input }.layout.counts;
    let digest = rustc_hash::FxBuildHasher.hash_one(counts);
    Ok((counts.iter().map(|&count| count as u64).sum(), Some((digest ^ digest >> 32) as u32)))
}

impl Side<'_> {
    #[inline(always)]
    fn check_count(self, collective: C, count: usize) -> Result<()> {
        let Side { name, holds, len, .. } = self;
        match holds {
            Holds::One if len != count => {
                refuse!(collective, "the {name} has {len} elements, but must have {count}")
            }
            Holds::Blocks(blocks) if count.checked_mul(blocks) != Some(len) => {
                refuse!(
                    collective,
                    "the {name} has {len} elements, which is not {blocks} blocks of {count}"
                )
            }
            _ => Ok(()),
        }
    }

    fn check(&self, collective: C, is_written: bool) -> Result<()> {
        let (Side { name, len, layout, .. }, Holds::Blocks(blocks)) = (*self, self.holds) else {
            return Ok(());
        };
        for (what, list) in
            [("counts", Some(layout.counts)), ("displacements", layout.displacements)]
        {
            if let Some(given) = list.map(<[_]>::len).filter(|&given| given != blocks) {
                refuse!(collective, "the {name} needs {blocks} {what}, not {given}");
            }
        }
        if layout.displacements.is_none() {
            let total =
                layout.counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
            if total != len {
                refuse!(
                    collective,
                    "the {name} has {len} elements, but its counts add up to {total}"
                );
            }
            return Ok(());
        }
        if let Some((index, block)) = layout.blocks().enumerate().find(|(_, block)| block.end > len)
        {
            refuse!(
                collective,
                "block {index} of the {name} is elements {block:?}, but there are only {len}"
            );
        }
        let filled = || layout.blocks().filter(|block| !block.is_empty());
        if is_written && !filled().zip(filled().skip(1)).all(|(a, b)| a.end <= b.start) {
            let mut sorted: Vec<_> = filled().collect();
            sorted.sort_unstable_by_key(|block| block.start);
            if let Some([a, b]) = sorted.windows(2).find(|pair| pair[0].end > pair[1].start) {
                refuse!(collective, "the blocks {a:?} and {b:?} of the {name} overlap");
            }
        }
        Ok(())
    }

    /// The elements in the block that `rank` keeps for itself.
    fn own(&self, rank: Rank) -> Option<usize> {
        match self.holds {
            Holds::Nothing => None,
            Holds::One => Some(self.len),
            Holds::Blocks(_) => self.layout.counts.get(rank).copied(),
        }
    }

    fn lists(&self) -> [&[usize]; 2] {
        match self.holds {
            Holds::Nothing => [&[], &[]],
            Holds::One => [std::slice::from_ref(&self.len), &[]],
            Holds::Blocks(_) => [self.layout.counts, self.layout.displacements.unwrap_or_default()],
        }
    }

    /// The bytes of each block.
    fn blocks(&self, element: usize) -> Vec<Range<usize>> {
        let bytes = |block: Range<usize>| block.start * element..block.end * element;
        match self.holds {
            Holds::Nothing => Vec::new(),
            Holds::One => vec![bytes(0..self.len)],
            Holds::Blocks(_) => self.layout.blocks().map(bytes).collect(),
        }
    }
}
