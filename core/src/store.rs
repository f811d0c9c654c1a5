//! A place where ranks leave their addresses for each other.

use std::io;
use std::sync::Arc;

/// A map from short keys to bytes that all ranks of one group can reach, such as Redis or etcd.
///
/// It is used only while joining, and need not start empty: what an earlier run left is ignored
/// and overwritten. Groups that join at the same time need separate stores, or a key prefix each.
/// Keys consist of ASCII letters, digits and `-`.
///
/// Unless the ranks are given a token, the store carries the group's secret, so whoever can read
/// it can join. An error ends the join, except for the kinds that a store which is still starting
/// gives (refused, reset, unreachable, timed out): those are retried until the deadline.
pub trait Store: Send + Sync {
    /// Sets `key` to `value`. A reader gets the old value or the new, never a mix.
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()>;

    /// The value of `key`, if it has one. Does not wait for it.
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>>;

    /// Optional: frees a key that is no longer needed, and may already be gone.
    fn remove(&self, _key: &str) -> io::Result<()> {
        Ok(())
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()> {
        (**self).set(key, value)
    }

    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        (**self).get(key)
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        (**self).remove(key)
    }
}
