//! The chunks of one class that a rank owns. Only that rank sees this.
//!
//! A rank always has the same number of chunks, but not the same chunks. The sole reader of a chunk
//! may keep it and give one of its own instead. It can then pass the data on without a copy, or write
//! its next frame into memory that its cache still holds.

/// A place in a pool.
pub(super) type Holding = usize;

pub(super) struct Pool {
    /// For each holding, the chunk in it and how many readers have yet to give it back.
    holdings: Vec<(u32, u32)>,
    /// The most recently used last.
    free: Vec<Holding>,
    /// A free holding with a chunk that this rank has read, and not written since.
    hot: Option<Holding>,
}

impl Pool {
    pub fn new(rank: usize, count: usize) -> Pool {
        let holdings = (rank * count..(rank + 1) * count).map(|chunk| (chunk as u32, 0)).collect();
        Pool { holdings, free: (0..count).rev().collect(), hot: None }
    }

    #[inline]
    pub fn has_hot(&self) -> bool {
        self.hot.is_some()
    }

    /// A free holding, which must then be lent or kept.
    #[inline]
    pub fn take(&mut self) -> Option<Holding> {
        self.hot.take().or_else(|| self.free.pop())
    }

    #[inline]
    pub fn chunk(&self, holding: Holding) -> u32 {
        self.holdings[holding].0
    }

    /// Frees a holding that was just taken, now with a chunk that this rank has read.
    #[inline]
    pub fn keep(&mut self, holding: Holding, chunk: u32) {
        self.holdings[holding].0 = chunk;
        self.hot = Some(holding);
    }

    #[inline]
    pub fn lend(&mut self, holding: Holding) {
        self.holdings[holding].1 += 1;
    }

    /// One reader is done, and has given `chunk`: the same one or, if it was alone, any.
    #[inline]
    pub fn settle(&mut self, holding: Holding, chunk: Option<u32>) {
        let (held, readers) = &mut self.holdings[holding];
        (*held, *readers) = (chunk.unwrap_or(*held), *readers - 1);
        if *readers == 0 {
            self.free.push(holding);
        }
    }
}
