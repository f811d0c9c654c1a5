//! Where everything lies in a host's shared memory. Ranks here are local: 0 to `ranks`.
//!
//! ```text
//! for each rank:    its alarm, what it waits for, and a bit for each rank that has ever sent to it
//! for each pair:    what the receiver has freed, and a ring of cells
//! for each pair:    a ring of bytes, for payloads a little too long for a cell
//! for each class:   chunks for longer payloads, the same number for each rank
//! ```
//!
//! All of it starts as zeros, and a page takes memory only once it is used.

use std::cell::UnsafeCell;
use std::io;
use std::os::fd::OwnedFd;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use rcoll_core::frame::Header;

use crate::sys::memory::Mapping;

/// Processors fetch cache lines in pairs, so what different ranks write lies this far apart.
const APART: usize = 128;
pub(super) const LINE: usize = 64;
const PAGE: usize = 4096;

/// The longest payload within a cell.
pub(super) const INLINE: usize = 16;

/// The bytes in a chunk, and the chunks that a rank owns, for each class.
pub(super) const CLASSES: [(usize, usize); 2] = [(16 << 10, 32), (256 << 10, 8)];

/// Cells are used in bit-reversed order. In plain order the reader's processor would fetch the next
/// one by itself, and take it away from the writer just before it is written.
static SCRAMBLED: [u8; 64] = {
    let (mut order, mut position) = ([0; 64], 0);
    while position < order.len() {
        order[position] = (position as u8).reverse_bits();
        position += 1;
    }
    order
};

/// One frame, in one cache line.
#[repr(C, align(64))]
pub(super) struct Cell {
    pub stamp: AtomicU32,
    pub loan: AtomicU32,
    pub header: UnsafeCell<Header>,
    /// A short payload, or else where the payload is.
    pub body: UnsafeCell<[u32; INLINE / 4]>,
}

const _: () = assert!(size_of::<Cell>() == LINE);

/// How far the receiver has freed the two rings of a pair.
#[repr(C)]
pub(super) struct Freed {
    pub cells: AtomicU32,
    pub bytes: AtomicU32,
}

/// The sizes and offsets, which follow from the number of ranks.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub ranks: usize,
    /// Cells in a ring: a power of two, up to 64.
    pub cells: u32,
    /// Bytes in a ring: a power of two, or 0.
    pub bytes: u32,
    head_len: usize,
    cell_rings: usize,
    byte_rings: usize,
    chunks: [usize; 2],
    pub len: usize,
}

impl Layout {
    pub fn new(ranks: usize) -> Layout {
        // Rings grow with the square of the ranks, so they get shorter as there are more.
        let (cells, bytes) = match ranks {
            0..=16 => (64, 16 << 10),
            17..=128 => (16, 2 << 10),
            _ => (4, 0),
        };
        let head_len = 2 * APART + ranks.div_ceil(8).next_multiple_of(APART);
        let cell_rings = ranks * head_len;
        let byte_rings = (cell_rings + ranks * ranks * cell_ring_len(cells)).next_multiple_of(PAGE);
        let small = (byte_rings + ranks * ranks * bytes as usize).next_multiple_of(PAGE);
        let [small_len, large_len] = CLASSES.map(|(size, count)| ranks * count * size);
        let (chunks, len) = ([small, small + small_len], small + small_len + large_len);
        Layout { ranks, cells, bytes, head_len, cell_rings, byte_rings, chunks, len }
    }

    /// The longest payload that travels in a ring of bytes.
    #[inline]
    pub fn spill_limit(&self) -> usize {
        self.bytes as usize / 8
    }
}

fn cell_ring_len(cells: u32) -> usize {
    APART + cells as usize * size_of::<Cell>()
}

/// A host's shared memory.
#[derive(Clone)]
pub(super) struct Segment {
    mapping: Arc<Mapping>,
    pub layout: Layout,
}

/// The rings from one rank to another. It must not outlive its [`Segment`].
#[derive(Clone, Copy)]
pub(super) struct Pair {
    cell_ring: *mut u8,
    byte_ring: *mut u8,
    cell_shift: u32,
    bytes: u32,
}

// SAFETY: it points to memory that other processes use at the same time anyway.
unsafe impl Send for Pair {}

impl Segment {
    pub fn map(memory: &OwnedFd, layout: Layout) -> io::Result<Segment> {
        Ok(Segment { mapping: Arc::new(Mapping::new(memory, layout.len)?), layout })
    }

    #[inline]
    pub fn alarm(&self, rank: usize) -> &AtomicU32 {
        &self.head(rank)[0]
    }

    #[inline]
    pub fn waits(&self, rank: usize) -> &[AtomicU32] {
        &self.head(rank)[APART / 4..][..APART / 4 - 1]
    }

    /// For the lowest rank on a CPU: who yielded that CPU last.
    #[inline]
    pub fn last_turn(&self, rank: usize) -> &AtomicU32 {
        &self.head(rank)[2 * APART / 4 - 1]
    }

    /// A bit for each rank that has sent to `rank`. Its other rings need never be touched.
    pub fn senders(&self, rank: usize) -> &[AtomicU32] {
        &self.head(rank)[2 * APART / 4..][..self.layout.ranks.div_ceil(32)]
    }

    #[inline]
    pub fn pair(&self, from: usize, to: usize) -> Pair {
        let Layout { ranks, cells, bytes, cell_rings, byte_rings, .. } = self.layout;
        assert!(from < ranks && to < ranks);
        let index = to * ranks + from;
        let cell_ring = self.at(cell_rings + index * cell_ring_len(cells));
        Pair {
            cell_ring,
            byte_ring: self.at(byte_rings + index * bytes as usize),
            cell_shift: u8::BITS - cells.ilog2(),
            bytes,
        }
    }

    /// The first `len` bytes of a chunk, if there is such a chunk and it is that long.
    #[inline]
    pub fn chunk(&self, class: usize, id: u32, len: usize) -> Option<*mut [u8]> {
        let ((size, count), id) = (CLASSES[class], id as usize);
        let exists = id < self.layout.ranks * count && len <= size;
        exists.then(|| {
            ptr::slice_from_raw_parts_mut(self.at(self.layout.chunks[class] + id * size), len)
        })
    }

    #[inline]
    fn head(&self, rank: usize) -> &[AtomicU32] {
        let Layout { ranks, head_len, .. } = self.layout;
        assert!(rank < ranks);
        // SAFETY: the heads are aligned, lie within the mapping, and are only ever used as atomics.
        unsafe { std::slice::from_raw_parts(self.at(rank * head_len).cast(), head_len / 4) }
    }

    #[inline]
    fn at(&self, offset: usize) -> *mut u8 {
        self.mapping.start().wrapping_add(offset)
    }
}

impl Pair {
    #[inline]
    pub fn freed(&self) -> &Freed {
        // SAFETY: it opens the ring of cells, and is made of atomics.
        unsafe { &*self.cell_ring.cast() }
    }

    #[inline]
    pub fn cell(&self, position: u32) -> &Cell {
        let index = u32::from(SCRAMBLED[position as usize % SCRAMBLED.len()]) >> self.cell_shift;
        // SAFETY: the shift keeps it within the ring, and any bytes are a valid cell.
        unsafe { &*self.cell_ring.add(APART).cast::<Cell>().add(index as usize) }
    }

    /// The `len` bytes at `position` in the ring of bytes, unless they would cross its end.
    #[inline]
    pub fn spill(&self, position: u32, len: usize) -> Option<*mut [u8]> {
        let offset = (position & self.bytes.wrapping_sub(1)) as usize;
        (offset + len <= self.bytes as usize)
            .then(|| ptr::slice_from_raw_parts_mut(self.byte_ring.wrapping_add(offset), len))
    }
}
