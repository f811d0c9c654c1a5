//! A program's buffer as one stretch of bytes.

use std::mem::MaybeUninit;

use rcoll::raw::{Layout, Span};
use smallvec::SmallVec;

use crate::abi;
use crate::arguments::{Address, Count, Datatype, is_nowhere, length};
use crate::error::{Error, Result, error};
use crate::handle::Ref;
use crate::objects::Type;
use crate::objects::datatype::Cursor;
use crate::status::Status;

/// A v form with more blocks than this allocates its lists, which is little beside so many messages.
const FEW: usize = 16;

/// What a call does with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    Written,
    /// Also for one that is written only in part.
    Both,
}

/// Some items of one datatype.
#[derive(Clone)]
pub struct Piece {
    start: Address,
    count: usize,
    datatype: Ref<Type>,
    /// The packed length.
    pub len: usize,
}

impl Piece {
    #[inline(always)]
    pub fn new(start: Address, count: Count, datatype: Datatype) -> Result<Piece> {
        Piece::of(start, length(count)?, datatype.committed()?)
    }

    /// A block of `count` items for each of `blocks`.
    #[inline(always)]
    pub fn for_each(
        blocks: usize,
        start: Address,
        count: Count,
        datatype: Datatype,
    ) -> Result<Piece> {
        Piece::of(start, length(count)?.saturating_mul(blocks), datatype.committed()?)
    }

    #[inline(always)]
    pub fn of(start: Address, count: usize, datatype: Ref<Type>) -> Result<Piece> {
        let len = count.checked_mul(datatype.size()).filter(|&len| len <= isize::MAX as usize);
        let len = len.ok_or_else(|| {
            error!(ERR_COUNT, "{count} items of this datatype are more than memory holds")
        })?;
        if len > 0 && is_nowhere(start.wrapping_offset(datatype.data.low as isize)) {
            return Err(misplaced(start));
        }
        Ok(Piece { start, count, datatype, len })
    }

    /// The first byte, if they all follow each other.
    #[inline(always)]
    fn as_run(&self) -> Option<Address> {
        self.datatype.as_run(self.count).map(|offset| self.start.wrapping_offset(offset))
    }

    /// # Safety
    ///
    /// The cursor's bytes are valid, and apart from the piece.
    pub unsafe fn copy<const PACKS: bool>(&self, cursor: &mut Cursor<PACKS>) {
        // SAFETY: the program vouches for the piece, and the caller for the rest.
        unsafe { self.datatype.copy(cursor, self.start, self.count) }
    }
}

#[cold]
fn misplaced(start: Address) -> Error {
    match start.addr() as i32 {
        abi::IN_PLACE => {
            error!(ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer on this rank")
        }
        _ => error!(ERR_BUFFER, "a buffer is a null pointer"),
    }
}

/// The blocks of a buffer in a v form.
#[derive(Default)]
pub struct Blocks {
    pub counts: SmallVec<[usize; FEW]>,
    /// Empty if they lie end to end.
    pub displacements: SmallVec<[usize; FEW]>,
}

impl Blocks {
    #[inline]
    pub fn layout(&self) -> Layout<'_> {
        Layout {
            counts: &self.counts,
            displacements: Some(&self.displacements[..]).filter(|list| !list.is_empty()),
        }
    }
}

pub struct Buffer {
    start: Address,
    /// In the call's elements, which are bytes unless it is a reduction.
    count: usize,
    /// What `start` points into, unless that is the program's memory.
    staging: Option<Box<Staging>>,
}

// SAFETY: the program leaves its buffers alone until the call has ended, whichever thread runs it.
unsafe impl Send for Buffer {}

struct Staging {
    pieces: SmallVec<[Piece; 1]>,
    _bytes: Vec<MaybeUninit<u128>>,
    /// How many bytes are packed before the call, and unpacked after it.
    packs: usize,
    unpacks: usize,
}

impl Buffer {
    #[inline(always)]
    pub fn new(piece: Piece, role: Role) -> Result<Buffer> {
        Buffer::beside(piece, role, None)
    }

    /// One of a call's two buffers. If it overlaps the `other`, as in programs that should have said
    /// `MPI_IN_PLACE`, the call uses a copy.
    #[inline(always)]
    pub fn beside(piece: Piece, role: Role, other: Option<&Buffer>) -> Result<Buffer> {
        match piece.as_run().map(|start| Buffer { start, count: piece.len, staging: None }) {
            Some(buffer) if !buffer.overlaps(other) => Ok(buffer),
            _ => Buffer::staged([piece], role),
        }
    }

    #[inline(always)]
    fn overlaps(&self, other: Option<&Buffer>) -> bool {
        let end = |buffer: &Buffer| buffer.start.wrapping_add(buffer.count);
        other.is_some_and(|other| self.start < end(other) && other.start < end(self))
    }

    /// A buffer with a block for each of `pieces`, of which `None` is empty.
    pub fn of_blocks(
        pieces: impl Iterator<Item = Result<Option<Piece>>>,
        role: Role,
        other: Option<&Buffer>,
        blocks: &mut Blocks,
    ) -> Result<Buffer> {
        let mut filled = SmallVec::<[Piece; FEW]>::new();
        let (mut low, mut high, mut contiguous) = (usize::MAX, 0, true);
        for piece in pieces {
            let piece = piece?.filter(|piece| piece.len > 0);
            let run = piece.as_ref().and_then(Piece::as_run);
            blocks.counts.push(piece.as_ref().map_or(0, |piece| piece.len));
            blocks.displacements.push(run.map_or(0, |start| start.expose_provenance()));
            let Some(piece) = piece else { continue };
            match run {
                Some(start) => {
                    (low, high) =
                        (low.min(start.addr()), high.max(start.addr().saturating_add(piece.len)))
                }
                None => contiguous = false,
            }
            filled.push(piece);
        }
        let buffer = Buffer {
            start: std::ptr::with_exposed_provenance_mut(low),
            count: high.saturating_sub(low),
            staging: None,
        };
        if !contiguous || buffer.overlaps(other) {
            blocks.displacements.clear();
            return Buffer::staged(filled, role);
        }
        blocks.displacements.iter_mut().for_each(|address| *address = address.saturating_sub(low));
        Ok(buffer)
    }

    /// The packed copy of `pieces`, end to end.
    #[inline(never)]
    pub fn staged(pieces: impl IntoIterator<Item = Piece>, role: Role) -> Result<Buffer> {
        let pieces: SmallVec<_> = pieces.into_iter().collect();
        let len = pieces.iter().fold(0usize, |len, piece: &Piece| len.saturating_add(piece.len));
        let mut bytes = Vec::<MaybeUninit<u128>>::new();
        bytes
            .try_reserve_exact(len.div_ceil(16))
            .map_err(|_| error!(ERR_NO_MEM, "there is no memory to pack {len} bytes"))?;
        let [packs, unpacks] =
            [Role::Written, Role::Read].map(|unless| if role == unless { 0 } else { len });
        let start = bytes.as_mut_ptr().cast();
        Ok(Buffer {
            start,
            count: len,
            staging: Some(Box::new(Staging { pieces, _bytes: bytes, packs, unpacks })),
        })
    }

    /// Of which the call writes only the first `len` bytes.
    #[inline]
    pub fn written_up_to(mut self, len: usize) -> Buffer {
        if let Some(staging) = &mut self.staging {
            staging.unpacks = staging.unpacks.min(len);
        }
        self
    }

    /// Counted in the elements of a reduction.
    #[inline]
    pub fn of_elements(self, count: usize) -> Buffer {
        Buffer { count, ..self }
    }

    #[inline]
    pub fn start(&self) -> Address {
        self.start
    }

    #[inline]
    pub fn span<Access>(&self) -> Span<'_, Access> {
        // SAFETY: the bytes are this buffer's own, or the program's, which it lends to the call.
        unsafe { Span::from_raw_parts(self.start, self.count) }
    }

    #[inline]
    pub fn pack(&self) {
        if let Some(staging) = &self.staging {
            staging.copy::<true>(self.start, staging.packs);
        }
    }

    /// Gives the program at most `len` bytes of the result.
    #[inline]
    pub fn unpack(&self, len: usize) {
        if let Some(staging) = &self.staging {
            staging.copy::<false>(self.start, staging.unpacks.min(len));
        }
    }
}

impl Staging {
    fn copy<const PACKS: bool>(&self, start: Address, len: usize) {
        let mut cursor = Cursor::<PACKS>::new(start, len);
        // SAFETY: the bytes are this staging's, and no call is running on them.
        self.pieces.iter().for_each(|piece| unsafe { piece.copy(&mut cursor) });
    }
}

/// All the memory of one call.
#[derive(Default)]
pub struct Buffers {
    pub input: Option<Buffer>,
    pub output: Option<Buffer>,
    /// What a receive found. `None` in other calls.
    pub received: Option<rcoll::Status>,
}

impl Buffers {
    #[inline]
    pub fn new(input: Option<Buffer>, output: Option<Buffer>) -> Buffers {
        Buffers { input, output, received: None }
    }

    #[inline]
    pub fn pack(&self) {
        self.input.iter().chain(&self.output).for_each(Buffer::pack);
    }

    /// Takes note that the call has ended well.
    #[inline]
    pub fn unpack(&mut self, status: rcoll::Status) {
        let len = self.received.as_mut().map_or(usize::MAX, |received| {
            *received = status;
            status.bytes
        });
        self.output.iter().for_each(|output| output.unpack(len));
    }

    #[inline]
    pub fn unpacks(&self) -> bool {
        self.output
            .as_ref()
            .and_then(|output| output.staging.as_ref())
            .is_some_and(|staging| staging.unpacks > 0)
    }

    #[inline]
    pub fn status(&self) -> Status {
        self.received.map_or(Status::EMPTY, Status::from)
    }
}
