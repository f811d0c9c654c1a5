//! Memory, named without pointers.

use std::ops::Range;

/// The three kinds of memory that a schedule touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Buffer {
    /// The caller's input, which is never written. An in-place call has none.
    Input,
    /// The caller's output.
    Output,
    /// The engine's memory, which does not outlast a lap.
    Scratch,
}

/// A range of bytes in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// Which buffer.
    pub buffer: Buffer,
    /// Where it starts.
    pub offset: usize,
    /// How many bytes it has.
    pub len: usize,
}

impl Region {
    /// No bytes: the payload of a message that only signals.
    pub const EMPTY: Region = Region { buffer: Buffer::Scratch, offset: 0, len: 0 };

    /// The `bytes` of `buffer`.
    pub fn new(buffer: Buffer, bytes: Range<usize>) -> Region {
        Region { buffer, offset: bytes.start, len: bytes.len() }
    }

    /// Where it ends.
    pub fn end(self) -> usize {
        self.offset + self.len
    }

    /// A part of the region, counted from its start.
    pub fn slice(self, bytes: Range<usize>) -> Region {
        assert!(bytes.start <= bytes.end && bytes.end <= self.len, "{bytes:?} is outside {self}");
        Region { offset: self.offset + bytes.start, len: bytes.len(), ..self }
    }

    /// Whether the two share a byte.
    pub fn overlaps(self, other: Region) -> bool {
        self.buffer == other.buffer && self.offset.max(other.offset) < self.end().min(other.end())
    }
}
