//! Collectives on any value that serde can write.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Communicator, Ragged};
use crate::{Error, Rank, Result};

/// # Collectives on serde values
///
/// These need the feature `serde`. Values travel in postcard's format, which does not describe
/// itself: all ranks must use the same type, and it cannot be an untagged enum or have flattened
/// fields.
impl Communicator {
    /// Makes every rank's `value` the same as the root's.
    pub fn broadcast_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &mut T,
        root: Rank,
    ) -> Result<()> {
        let mut bytes = if self.rank() == root { self.encode(value)? } else { Vec::new() };
        self.broadcast_vec(&mut bytes, root)?;
        if self.rank() != root {
            *value = self.decode(root, &bytes)?;
        }
        Ok(())
    }

    /// Gives the root every rank's `value`, and the others `None`.
    pub fn gather_values<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        root: Rank,
    ) -> Result<Option<Vec<T>>> {
        self.gather_vec(&self.encode(value)?, root)?.map(|all| self.decode_all(&all)).transpose()
    }

    /// Gives every rank every rank's `value`.
    pub fn allgather_values<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Vec<T>> {
        self.decode_all(&self.allgather_vec(&self.encode(value)?)?)
    }

    /// Sends `values[r]` to each rank `r`, and gives what they sent.
    pub fn alltoall_values<T: Serialize + DeserializeOwned>(&self, values: &[T]) -> Result<Vec<T>> {
        let all: Ragged<u8> =
            values.iter().map(|value| self.encode(value)).collect::<Result<_>>()?;
        self.decode_all(&self.alltoall_vec(&all.values, &all.counts)?)
    }

    fn encode<T: Serialize>(&self, value: &T) -> Result<Vec<u8>> {
        postcard::to_stdvec(value).map_err(|error| {
            self.fail(Error::Argument(format!("cannot serialize the value: {error}")))
        })
    }

    fn decode<T: DeserializeOwned>(&self, from: Rank, bytes: &[u8]) -> Result<T> {
        let why = match postcard::take_from_bytes(bytes) {
            Ok((value, [])) => return Ok(value),
            Ok((_, rest)) => format!("{} bytes are left over", rest.len()),
            Err(error) => error.to_string(),
        };
        let (rank, name) = (self.world_ranks()[from], std::any::type_name::<T>());
        Err(self
            .fail(Error::Argument(format!("the value from rank {rank} is not a {name}: {why}"))))
    }

    fn decode_all<T: DeserializeOwned>(&self, all: &Ragged<u8>) -> Result<Vec<T>> {
        all.blocks().enumerate().map(|(from, bytes)| self.decode(from, bytes)).collect()
    }
}
