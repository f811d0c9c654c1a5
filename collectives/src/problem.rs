//! What an algorithm is asked: one call, without its data, on a group of some shape.

use std::ops::Range;

use rcoll_core::Rank;
use rcoll_core::place::Place;
use rcoll_core::signature::Collective;
use rcoll_core::transport::LinkKind;

/// One rank's view of a call. Its arguments have been checked.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// The kind of call.
    pub collective: Collective,
    /// Elements in the vector (broadcast, reduce, allreduce, scans) or in each block. Where blocks
    /// differ, the sum over all blocks if every rank knows it, and otherwise 0.
    pub count: usize,
    /// Bytes in an element. May be 0.
    pub element: usize,
    /// The root, or 0.
    pub root: Rank,
    /// The call's number. Only its remainder by the schedule's [period](rcoll_core::schedule::Schedule::period) counts.
    pub turn: usize,
    /// Whether this rank's input lies in the output buffer, so that there is no input buffer.
    /// Ranks may differ in this, so it must not change what messages they exchange.
    ///
    /// - Broadcast, `alltoall_in_place` and `alltoallv_in_place`: always set.
    /// - Reduce (at the root only), allreduce, scans: the result replaces the input. An exclusive
    ///   scan leaves rank 0's output untouched, in place or not.
    /// - Gather (at the root only), allgather: this rank's block is already where it belongs.
    /// - Reduce-scatter: the output holds all blocks, and this rank's result ends up at its start.
    /// - Scatter (at the root only), the one exception: there is an input but no output, and the
    ///   root's own block stays where it is.
    pub in_place: bool,
    /// How elements are combined, in a reduction.
    pub folding: Option<Folding>,
    /// In v forms, the bytes of each block that this rank sends: one for each rank, one for each
    /// destination of a neighbor all-to-all, or just one where all get the same. Empty if it sends
    /// nothing, and in an in-place allgather or all-to-all. A reduce-scatter always has one for
    /// each rank, end to end from 0.
    pub sends: &'a [Range<usize>],
    /// In v forms, the bytes of each block that this rank receives, likewise. They do not overlap.
    pub receives: &'a [Range<usize>],
}

impl Problem<'_> {
    /// Whether elements are reduced in a form of another size.
    pub fn widens(&self) -> bool {
        self.folding.is_some_and(|folding| folding.wide != self.element)
    }
}

/// What an algorithm must know about an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Folding {
    /// Whether operands may be swapped. All operators are taken to be associative.
    pub commutative: bool,
    /// Bytes in an element while it is being reduced. If this is not the element's own size, every
    /// input is widened first.
    pub wide: usize,
    /// Whether every result needs a finishing step. Always so when inputs are widened.
    pub finishes: bool,
}

/// A group, as far as algorithms care. Ranks are the group's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// This rank.
    pub rank: Rank,
    /// Where each rank runs.
    pub places: Vec<Place>,
    /// The kind of link between ranks on one host. Between hosts it is always the network.
    pub local_link: LinkKind,
    /// Whether the transport has a barrier of its own, and this group is the whole job.
    pub offloaded_barrier: bool,
    /// The topology, if there is one.
    pub neighbors: Option<Neighbors>,
}

/// The slots of a neighbor collective.
///
/// Each entry is a slot and its peer, in message order: the k-th send to a peer meets that peer's
/// k-th receive from this rank. A slot at an open edge has no entry. A peer may be this rank.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Neighbors {
    /// Slots of the input, and where they go.
    pub sends: Vec<(usize, Rank)>,
    /// Slots of the output, and where they come from.
    pub receives: Vec<(usize, Rank)>,
}
