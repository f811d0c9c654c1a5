//! Collectives that size their own result, for when receivers do not know the lengths. Each sends
//! the lengths first.

use bytemuck::Pod;

use super::Communicator;
use crate::call::OrAny;
use crate::{Error, Rank, Result, Status};

/// Blocks of different lengths, end to end: one for each rank.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ragged<T> {
    /// The elements of all blocks.
    pub values: Vec<T>,
    /// How many are in each block.
    pub counts: Vec<usize>,
}

impl<T> Ragged<T> {
    /// Each block in turn.
    pub fn blocks(&self) -> impl Iterator<Item = &[T]> {
        self.counts.iter().scan(&self.values[..], |rest, &count| rest.split_off(..count))
    }
}

impl<T: Copy, B: AsRef<[T]>> FromIterator<B> for Ragged<T> {
    fn from_iter<I: IntoIterator<Item = B>>(blocks: I) -> Self {
        let mut ragged = Ragged { values: Vec::new(), counts: Vec::new() };
        for block in blocks {
            ragged.values.extend_from_slice(block.as_ref());
            ragged.counts.push(block.as_ref().len());
        }
        ragged
    }
}

/// # Collectives that size their result
impl Communicator {
    /// Makes every rank's `values` the same as the root's, whatever their length was.
    pub fn broadcast_vec<T: Pod>(&self, values: &mut Vec<T>, root: Rank) -> Result<()> {
        let mut len = [values.len()];
        self.broadcast(&mut len, root)?;
        if len != [values.len()] {
            *values = self.room(&len)?;
        }
        self.broadcast(values, root)
    }

    /// Gives the root every rank's `input`, and the others `None`.
    pub fn gather_vec<T: Pod>(&self, input: &[T], root: Rank) -> Result<Option<Ragged<T>>> {
        let at_root = self.rank() == root;
        let mut counts = vec![0; if at_root { self.size() } else { 0 }];
        self.gather(&[input.len()], &mut counts, root)?;
        let mut values = self.room(&counts)?;
        self.gatherv(input, &mut values, &counts, root)?;
        Ok(at_root.then_some(Ragged { values, counts }))
    }

    /// Gives each rank its block of the root's `input`. Only the root's arguments are read.
    pub fn scatter_vec<T: Pod>(&self, input: &[T], counts: &[usize], root: Rank) -> Result<Vec<T>> {
        let mut len = [0];
        self.scatter(counts, &mut len, root)?;
        let mut values = self.room(&len)?;
        self.scatterv(input, &mut values, counts, root)?;
        Ok(values)
    }

    /// Gives every rank every rank's `input`.
    pub fn allgather_vec<T: Pod>(&self, input: &[T]) -> Result<Ragged<T>> {
        let mut counts = vec![0; self.size()];
        self.allgather(&[input.len()], &mut counts)?;
        let mut values = self.room(&counts)?;
        self.allgatherv(input, &mut values, &counts)?;
        Ok(Ragged { values, counts })
    }

    /// Sends the next `counts[r]` elements of `input` to each rank `r`, and gives what they sent.
    pub fn alltoall_vec<T: Pod>(&self, input: &[T], counts: &[usize]) -> Result<Ragged<T>> {
        let mut received = vec![0; self.size()];
        self.alltoall(counts, &mut received)?;
        let mut values = self.room(&received)?;
        self.alltoallv(input, &mut values, counts, &received)?;
        Ok(Ragged { values, counts: received })
    }

    /// Receives a message of any length. No other thread may be receiving such messages meanwhile.
    pub fn receive_vec<T: Pod>(
        &self,
        from: impl OrAny<Rank>,
        tag: impl OrAny<u32>,
    ) -> Result<(Vec<T>, Status)> {
        let found = self.probe(from, tag)?;
        let mut values = self.room(&[found.count])?;
        let status = self.receive(&mut values, found.source, found.tag)?;
        values.truncate(status.count);
        Ok((values, status))
    }

    /// Memory for blocks whose lengths peers have stated.
    fn room<T: Pod>(&self, counts: &[usize]) -> Result<Vec<T>> {
        let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
        let refused =
            |()| self.fail(Error::Limit(format!("no memory for a result of {total} elements")));
        bytemuck::try_zeroed_vec(total).map_err(refused)
    }
}
