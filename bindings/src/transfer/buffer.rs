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

/// The bytes that a call works on.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub start: Address,
    /// In the call's elements, which are bytes until [`Buffers::count_elements`].
    count: usize,
}

impl Buffer {
    #[inline]
    pub fn span<Access>(&self) -> Span<'_, Access> {
        // SAFETY: the bytes are a staging's, or the program's, which it lends to the call.
        unsafe { Span::from_raw_parts(self.start, self.count) }
    }

    #[inline(always)]
    fn overlaps(self, other: Option<Buffer>) -> bool {
        let end = |buffer: Buffer| buffer.start.wrapping_add(buffer.count);
        other.is_some_and(|other| self.start < end(other) && other.start < end(self))
    }
}

/// The packed copy of some pieces, end to end.
struct Staging {
    pieces: SmallVec<[Piece; 1]>,
    bytes: Vec<MaybeUninit<u128>>,
    /// How many bytes are packed before the call, and unpacked after it.
    packs: usize,
    unpacks: usize,
}

impl Staging {
    fn copy<const PACKS: bool>(&mut self, len: usize) {
        let mut cursor = Cursor::<PACKS>::new(self.bytes.as_mut_ptr().cast(), len);
        // SAFETY: the bytes are this staging's, and no call is running on them.
        self.pieces.iter().for_each(|piece| unsafe { piece.copy(&mut cursor) });
    }
}

/// All the memory of one call. It is filled in where it lies: moving it would slow a small call.
///
/// If the second buffer to be set overlaps the first, as in programs that should have said
/// `MPI_IN_PLACE`, the call uses a copy of it.
#[derive(Default)]
pub struct Buffers {
    pub input: Option<Buffer>,
    /// In place, the only buffer, which may then be read alone.
    pub output: Option<Buffer>,
    /// What a receive found. `None` in other calls.
    pub received: Option<rcoll::Status>,
    stagings: Vec<Staging>,
}

// SAFETY: the program leaves its buffers alone until the call has ended, whichever thread runs it.
unsafe impl Send for Buffers {}

impl Buffers {
    #[inline(always)]
    pub fn set_input(&mut self, piece: Piece) -> Result {
        self.input = Some(self.place(piece, Role::Read, self.output)?);
        Ok(())
    }

    #[inline(always)]
    pub fn set_output(&mut self, piece: Piece, role: Role) -> Result {
        self.output = Some(self.place(piece, role, self.input)?);
        Ok(())
    }

    /// Where the call finds `piece`, apart from the `other` buffer.
    #[inline(always)]
    pub fn place(&mut self, piece: Piece, role: Role, other: Option<Buffer>) -> Result<Buffer> {
        let count = piece.len;
        match piece.as_run().map(|start| Buffer { start, count }) {
            Some(buffer) if !buffer.overlaps(other) => Ok(buffer),
            _ => Ok(Buffer { start: self.stage(SmallVec::from_buf([piece]), role)?, count }),
        }
    }

    /// Likewise with a block for each of `pieces`, of which `None` is empty.
    pub fn place_blocks(
        &mut self,
        pieces: impl Iterator<Item = Result<Option<Piece>>>,
        role: Role,
        other: Option<Buffer>,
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
        };
        if !contiguous || buffer.overlaps(other) {
            blocks.displacements.clear();
            let start = self.stage(filled.into_iter().collect(), role)?;
            return Ok(Buffer { start, count: blocks.counts.iter().sum() });
        }
        blocks.displacements.iter_mut().for_each(|address| *address = address.saturating_sub(low));
        Ok(buffer)
    }

    #[inline(never)]
    fn stage(&mut self, pieces: SmallVec<[Piece; 1]>, role: Role) -> Result<Address> {
        let len = pieces.iter().fold(0usize, |len, piece| len.saturating_add(piece.len));
        let mut bytes = Vec::<MaybeUninit<u128>>::new();
        bytes
            .try_reserve_exact(len.div_ceil(16))
            .map_err(|_| error!(ERR_NO_MEM, "there is no memory to pack {len} bytes"))?;
        let [packs, unpacks] =
            [Role::Written, Role::Read].map(|unless| if role == unless { 0 } else { len });
        let start = bytes.as_mut_ptr().cast();
        self.stagings.push(Staging { pieces, bytes, packs, unpacks });
        Ok(start)
    }

    /// Says that the call writes only the first `len` bytes of its output.
    #[inline]
    pub fn write_up_to(&mut self, len: usize) {
        self.stagings.iter_mut().for_each(|staging| staging.unpacks = staging.unpacks.min(len));
    }

    /// Restates the buffers' lengths in the elements of a reduction.
    #[inline(always)]
    pub fn count_elements(&mut self, input: usize, output: usize) {
        self.input = self.input.map(|buffer| Buffer { count: input, ..buffer });
        self.output = self.output.map(|buffer| Buffer { count: output, ..buffer });
    }

    #[inline]
    pub fn pack(&mut self) {
        self.stagings.iter_mut().for_each(|staging| staging.copy::<true>(staging.packs));
    }

    /// Gives the program its result, once the call has ended well.
    #[inline(always)]
    pub fn unpack(&mut self, status: rcoll::Status) {
        let len = self.received.as_mut().map_or(usize::MAX, |received| {
            *received = status;
            status.bytes
        });
        self.stagings
            .iter_mut()
            .for_each(|staging| staging.copy::<false>(staging.unpacks.min(len)));
    }

    #[inline]
    pub fn unpacks(&self) -> bool {
        self.stagings.iter().any(|staging| staging.unpacks > 0)
    }

    #[inline]
    pub fn status(&self) -> Status {
        self.received.map_or(Status::EMPTY, Status::from)
    }
}
