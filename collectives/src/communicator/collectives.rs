//! The blocking form of each collective, on slices.

use bytemuck::Pod;

use super::Communicator;
use crate::buffer::Counts;
use crate::op::Op;
use crate::{Rank, Result, call};

/// # Collectives
///
/// A buffer with a *block* for each rank holds them in rank order, all of one length. In the v
/// forms [`Counts`] say where they are. Lengths must fit exactly. For the nonblocking, async and
/// persistent forms, see [`call`].
impl Communicator {
    /// Returns once every rank has called it.
    #[inline]
    pub fn barrier(&self) -> Result<()> {
        self.run(call::barrier())
    }

    /// Copies the root's `buffer` into every other rank's.
    #[inline]
    pub fn broadcast<T: Pod>(&self, buffer: &mut [T], root: Rank) -> Result<()> {
        self.run(call::broadcast(buffer, root)).map(drop)
    }

    /// Combines all ranks' `input`, element by element, into the root's `output`. Other ranks may
    /// pass an empty output.
    #[inline]
    pub fn reduce<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        op: impl Op<T>,
        root: Rank,
    ) -> Result<()> {
        self.run(call::reduce(input, output, op, root)).map(drop)
    }

    /// A [`reduce`](Self::reduce) whose result replaces the root's input. Other ranks' stays as it is.
    #[inline]
    pub fn reduce_in_place<T: Pod>(
        &self,
        buffer: &mut [T],
        op: impl Op<T>,
        root: Rank,
    ) -> Result<()> {
        self.run(call::reduce_in_place(buffer, op, root)).map(drop)
    }

    /// Combines all ranks' `input`, element by element, into every rank's `output`.
    ///
    /// ```
    /// # let world = rcoll::init()?;
    /// let mut highest = [0; 2];
    /// world.allreduce(&[world.rank(), 7], &mut highest, rcoll::op::Max)?;
    /// assert_eq!(highest, [world.size() - 1, 7]);
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    #[inline]
    pub fn allreduce<T: Pod>(&self, input: &[T], output: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::allreduce(input, output, op)).map(drop)
    }

    /// An [`allreduce`](Self::allreduce) whose result replaces the input.
    #[inline]
    pub fn allreduce_in_place<T: Pod>(&self, buffer: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::allreduce_in_place(buffer, op)).map(drop)
    }

    /// An [`allreduce`](Self::allreduce) of one value.
    #[inline]
    pub fn allreduce_one<T: Pod>(&self, value: T, op: impl Op<T>) -> Result<T> {
        self.run(call::allreduce([value], [value], op)).map(|(_, [result])| result)
    }

    /// Gives each rank the combination of the inputs of all ranks up to and including itself.
    #[inline]
    pub fn scan<T: Pod>(&self, input: &[T], output: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::scan(input, output, op)).map(drop)
    }

    /// A [`scan`](Self::scan) whose result replaces the input.
    #[inline]
    pub fn scan_in_place<T: Pod>(&self, buffer: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::scan_in_place(buffer, op)).map(drop)
    }

    /// Gives each rank the combination of the inputs of all lower ranks. Rank 0's output is untouched.
    #[inline]
    pub fn exclusive_scan<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        op: impl Op<T>,
    ) -> Result<()> {
        self.run(call::exclusive_scan(input, output, op)).map(drop)
    }

    /// An [`exclusive_scan`](Self::exclusive_scan) whose result replaces the input, except on rank 0.
    #[inline]
    pub fn exclusive_scan_in_place<T: Pod>(&self, buffer: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::exclusive_scan_in_place(buffer, op)).map(drop)
    }

    /// Combines all ranks' `input`, which has a block for each rank, and gives each rank its block.
    #[inline]
    pub fn reduce_scatter<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        op: impl Op<T>,
    ) -> Result<()> {
        self.run(call::reduce_scatter(input, output, op)).map(drop)
    }

    /// A [`reduce_scatter`](Self::reduce_scatter) whose result ends up at the start of the input. What
    /// the rest holds then is unspecified.
    #[inline]
    pub fn reduce_scatter_in_place<T: Pod>(&self, buffer: &mut [T], op: impl Op<T>) -> Result<()> {
        self.run(call::reduce_scatter_in_place(buffer, op)).map(drop)
    }

    /// A [`reduce_scatter`](Self::reduce_scatter) in which rank `r`'s block has `counts[r]` elements.
    #[inline]
    pub fn reduce_scatterv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: &[usize],
        op: impl Op<T>,
    ) -> Result<()> {
        self.run(call::reduce_scatterv(input, output, counts, op)).map(drop)
    }

    /// A [`reduce_scatterv`](Self::reduce_scatterv) whose result ends up at the start of the input.
    #[inline]
    pub fn reduce_scatterv_in_place<T: Pod>(
        &self,
        buffer: &mut [T],
        counts: &[usize],
        op: impl Op<T>,
    ) -> Result<()> {
        self.run(call::reduce_scatterv_in_place(buffer, counts, op)).map(drop)
    }

    /// Puts each rank's `input` into its block of the root's `output`. Other ranks may pass an empty
    /// output.
    #[inline]
    pub fn gather<T: Pod>(&self, input: &[T], output: &mut [T], root: Rank) -> Result<()> {
        self.run(call::gather(input, output, root)).map(drop)
    }

    /// A [`gather`](Self::gather) in which the root's `buffer` has all blocks, with its own already
    /// there. Other ranks pass just their block.
    #[inline]
    pub fn gather_in_place<T: Pod>(&self, buffer: &mut [T], root: Rank) -> Result<()> {
        self.run(call::gather_in_place(buffer, root)).map(drop)
    }

    /// A [`gather`](Self::gather) of blocks that differ in length. Only the root's `counts` are read.
    #[inline]
    pub fn gatherv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: impl Counts,
        root: Rank,
    ) -> Result<()> {
        self.run(call::gatherv(input, output, counts, root)).map(drop)
    }

    /// A [`gather_in_place`](Self::gather_in_place) of blocks that differ in length.
    #[inline]
    pub fn gatherv_in_place<T: Pod>(
        &self,
        buffer: &mut [T],
        counts: impl Counts,
        root: Rank,
    ) -> Result<()> {
        self.run(call::gatherv_in_place(buffer, counts, root)).map(drop)
    }

    /// Gives each rank its block of the root's `input`. Other ranks may pass an empty input.
    #[inline]
    pub fn scatter<T: Pod>(&self, input: &[T], output: &mut [T], root: Rank) -> Result<()> {
        self.run(call::scatter(input, output, root)).map(drop)
    }

    /// A [`scatter`](Self::scatter) in which the root's `buffer` has all blocks and stays as it is.
    /// Other ranks pass room for their block.
    #[inline]
    pub fn scatter_in_place<T: Pod>(&self, buffer: &mut [T], root: Rank) -> Result<()> {
        self.run(call::scatter_in_place(buffer, root)).map(drop)
    }

    /// A [`scatter`](Self::scatter) of blocks that differ in length. Only the root's `counts` are read.
    #[inline]
    pub fn scatterv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: impl Counts,
        root: Rank,
    ) -> Result<()> {
        self.run(call::scatterv(input, output, counts, root)).map(drop)
    }

    /// A [`scatter_in_place`](Self::scatter_in_place) of blocks that differ in length.
    #[inline]
    pub fn scatterv_in_place<T: Pod>(
        &self,
        buffer: &mut [T],
        counts: impl Counts,
        root: Rank,
    ) -> Result<()> {
        self.run(call::scatterv_in_place(buffer, counts, root)).map(drop)
    }

    /// Puts each rank's `input` into its block of every rank's `output`.
    #[inline]
    pub fn allgather<T: Pod>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        self.run(call::allgather(input, output)).map(drop)
    }

    /// An [`allgather`](Self::allgather) in which this rank's block is already in the output.
    #[inline]
    pub fn allgather_in_place<T: Pod>(&self, buffer: &mut [T]) -> Result<()> {
        self.run(call::allgather_in_place(buffer)).map(drop)
    }

    /// An [`allgather`](Self::allgather) of blocks that differ in length.
    #[inline]
    pub fn allgatherv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        counts: impl Counts,
    ) -> Result<()> {
        self.run(call::allgatherv(input, output, counts)).map(drop)
    }

    /// An [`allgatherv`](Self::allgatherv) in which this rank's block is already in the output.
    #[inline]
    pub fn allgatherv_in_place<T: Pod>(&self, buffer: &mut [T], counts: impl Counts) -> Result<()> {
        self.run(call::allgatherv_in_place(buffer, counts)).map(drop)
    }

    /// Sends block `r` of `input` to rank `r`, and puts what rank `r` sent into block `r` of `output`.
    #[inline]
    pub fn alltoall<T: Pod>(&self, input: &[T], output: &mut [T]) -> Result<()> {
        self.run(call::alltoall(input, output)).map(drop)
    }

    /// An [`alltoall`](Self::alltoall) that replaces each block with the one received, without a
    /// second copy of a large buffer. Every rank must call this form.
    #[inline]
    pub fn alltoall_in_place<T: Pod>(&self, buffer: &mut [T]) -> Result<()> {
        self.run(call::alltoall_in_place(buffer)).map(drop)
    }

    /// An [`alltoall`](Self::alltoall) of blocks that differ in length: `sends` are those of the input
    /// and `receives` those of the output.
    #[inline]
    pub fn alltoallv<T: Pod>(
        &self,
        input: &[T],
        output: &mut [T],
        sends: impl Counts,
        receives: impl Counts,
    ) -> Result<()> {
        self.run(call::alltoallv(input, output, sends, receives)).map(drop)
    }

    /// An [`alltoall_in_place`](Self::alltoall_in_place) of blocks that differ in length. Each pair of
    /// ranks swaps two blocks of one length.
    #[inline]
    pub fn alltoallv_in_place<T: Pod>(&self, buffer: &mut [T], counts: impl Counts) -> Result<()> {
        self.run(call::alltoallv_in_place(buffer, counts)).map(drop)
    }
}
