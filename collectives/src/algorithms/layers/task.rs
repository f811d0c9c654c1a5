//! The memory of one lap of a collective.

use rcoll_core::Rank;
use rcoll_core::schedule::Region;
use rcoll_core::signature::Collective;

use super::blocks::total;

/// What an algorithm is to do. Fields that mean nothing to a collective or a rank are empty.
///
/// In place, this rank's input and output are the same region. Other regions do not overlap.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub collective: Collective,
    /// In an allreduce, the number of its lane if several run side by side.
    pub root: Rank,
    /// The vector, or the one block that this rank gives.
    pub input: Region,
    /// The result, or the one block that this rank gets.
    pub output: Region,
    /// A block for each rank. Away from the root of a scatter, only their lengths mean anything.
    pub sends: &'a [Region],
    /// A block from each rank. Away from the root of a gather, only their lengths mean anything.
    pub receives: &'a [Region],
}

impl<'a> Task<'a> {
    pub fn new(collective: Collective) -> Task<'a> {
        let (input, output) = (Region::EMPTY, Region::EMPTY);
        Task { collective, root: 0, input, output, sends: &[], receives: &[] }
    }

    pub fn broadcast(root: Rank, data: Region) -> Task<'a> {
        Task { root, input: data, output: data, ..Task::new(Collective::BROADCAST) }
    }

    pub fn reduce(root: Rank, input: Region, output: Region) -> Task<'a> {
        Task { root, input, output, ..Task::new(Collective::REDUCE) }
    }

    pub fn allreduce(input: Region, output: Region) -> Task<'a> {
        Task { input, output, ..Task::new(Collective::ALLREDUCE) }
    }

    pub fn reduce_scatter(sends: &'a [Region], output: Region) -> Task<'a> {
        Task { sends, output, ..Task::new(Collective::REDUCE_SCATTER) }
    }

    pub fn gather(root: Rank, input: Region, receives: &'a [Region]) -> Task<'a> {
        Task { root, input, receives, ..Task::new(Collective::GATHER) }
    }

    pub fn scatter(root: Rank, sends: &'a [Region], output: Region) -> Task<'a> {
        Task { root, sends, output, ..Task::new(Collective::SCATTER) }
    }

    pub fn allgather(input: Region, receives: &'a [Region]) -> Task<'a> {
        Task { input, receives, ..Task::new(Collective::ALLGATHER) }
    }

    /// The size that tables are keyed by.
    pub fn bytes(&self) -> usize {
        match (self.sends, self.receives) {
            _ if self.collective.has_pairwise_counts() => 0,
            ([], []) => self.input.len,
            ([], blocks) | (blocks, _) => total(blocks) / blocks.len(),
        }
    }
}
