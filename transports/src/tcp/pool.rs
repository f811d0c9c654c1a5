//! Buffers that connections borrow only while they hold bytes.
//!
//! So memory follows the number of busy peers, and the buffer that is used next is still in cache.

use std::mem;

/// The most memory that is kept for later.
const MOST_SPARE_BYTES: usize = 8 << 20;

/// Bytes in a queue.
#[derive(Default)]
pub(super) struct Buffer {
    memory: Vec<u8>,
    start: usize,
    end: usize,
}

#[derive(Default)]
pub(super) struct Pool {
    spares: Vec<Vec<u8>>,
    bytes: usize,
}

impl Pool {
    #[inline]
    fn take(&mut self) -> Vec<u8> {
        let memory = self.spares.pop().unwrap_or_default();
        self.bytes -= memory.len();
        memory
    }

    #[inline]
    fn give(&mut self, memory: Vec<u8>) {
        if !memory.is_empty() && self.bytes + memory.len() <= MOST_SPARE_BYTES {
            self.bytes += memory.len();
            self.spares.push(memory);
        }
    }
}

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
            self.memory = pool.take();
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
            pool.give(mem::take(self).memory);
        }
    }
}
