//! Buffers that connections borrow only while they hold bytes.
//!
//! So memory follows the number of busy peers, and the buffer that is used next is still in cache.

use std::mem;

/// The most buffers that are kept for later.
const MOST_SPARES: usize = 16;

/// Bytes in a queue.
#[derive(Default)]
pub(super) struct Buffer {
    memory: Vec<u8>,
    start: usize,
    end: usize,
}

#[derive(Default)]
pub(super) struct Pool(Vec<Vec<u8>>);

impl Buffer {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..self.end]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    /// Room for `count` more bytes, which [`Buffer::commit`] then adds.
    #[inline]
    pub fn room(&mut self, count: usize, pool: &mut Pool) -> &mut [u8] {
        if self.memory.is_empty() {
            self.memory = pool.0.pop().unwrap_or_default();
        }
        if self.end + count > self.memory.len() {
            self.make_room(count);
        }
        &mut self.memory[self.end..][..count]
    }

    #[cold]
    fn make_room(&mut self, count: usize) {
        self.memory.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.len());
        self.memory.resize(self.memory.len().max(self.end + count), 0);
    }

    #[inline]
    pub fn commit(&mut self, count: usize) {
        self.end += count;
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8], pool: &mut Pool) {
        self.room(bytes.len(), pool).copy_from_slice(bytes);
        self.commit(bytes.len());
    }

    /// Drops the first `count` bytes, and gives the memory back if those were all.
    #[inline]
    pub fn consume(&mut self, count: usize, pool: &mut Pool) {
        self.start += count;
        if self.start == self.end {
            let Buffer { memory, .. } = mem::take(self);
            if !memory.is_empty() && pool.0.len() < MOST_SPARES {
                pool.0.push(memory);
            }
        }
    }
}
