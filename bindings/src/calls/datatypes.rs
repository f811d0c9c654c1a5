//! Looking at datatypes, and packing by hand.

use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::datatype::Cursor;
use crate::transfer::Piece;
use crate::{abi, lock};

pub fn type_commit(datatype: InOut<Datatype>) -> Result {
    datatype.get()?.get().map(|datatype| datatype.commit())
}

pub fn type_free(datatype: InOut<Datatype>) -> Result {
    datatype.free()
}

pub fn type_size(datatype: Datatype, size: Out<Count>) -> Result {
    size.set_or_undefined(Some(datatype.get()?.size()))
}

pub fn type_get_extent(datatype: Datatype, lb: Out<Bytes>, extent: Out<Bytes>) -> Result {
    let bounds = datatype.get()?.bounds;
    lb.set(bounds.low).and(extent.set(bounds.extent()))
}

pub fn type_get_true_extent(
    datatype: Datatype,
    true_lb: Out<Bytes>,
    true_extent: Out<Bytes>,
) -> Result {
    let bounds = datatype.get()?.data;
    true_lb.set(bounds.low).and(true_extent.set(bounds.extent()))
}

pub fn type_get_name(datatype: Datatype, type_name: TextOut, resultlen: Out<Int>) -> Result {
    let name = lock(&datatype.get()?.name).clone();
    resultlen.set(type_name.set(name, abi::MAX_OBJECT_NAME - 1)?)
}

pub fn type_set_name(datatype: Datatype, type_name: Text) -> Result {
    *lock(&datatype.get()?.name) = type_name.get()?;
    Ok(())
}

pub fn type_match_size(typeclass: Int, size: Int, datatype: Out<Datatype>) -> Result {
    use abi::*;
    let candidates: &[i32] = match typeclass {
        TYPECLASS_INTEGER => &[INTEGER1, INTEGER2, INTEGER4, INTEGER8, INTEGER16],
        TYPECLASS_REAL => &[REAL2, REAL4, REAL8, REAL16],
        TYPECLASS_COMPLEX => &[COMPLEX4, COMPLEX8, COMPLEX16, COMPLEX32],
        _ => &[],
    };
    let mut candidates = candidates.iter().map(|&candidate| Datatype::from(candidate.into()));
    let found = candidates
        .find(|candidate| candidate.get().is_ok_and(|candidate| candidate.size() as Int == size));
    datatype.set(
        found.ok_or_else(|| error!(ERR_ARG, "no type of class {typeclass} has {size} bytes"))?,
    )
}

pub fn get_address(location: Input, address: Out<Aint>) -> Result {
    address.set(location.expose_provenance() as Aint)
}

pub fn aint_add(base: Aint, disp: Aint) -> Aint {
    base.wrapping_add(disp)
}

pub fn aint_diff(addr1: Aint, addr2: Aint) -> Aint {
    addr1.wrapping_sub(addr2)
}

/// Copies `piece` to or from `packed`, which has `size` bytes, at `position`, and moves that on.
fn copy<const PACKS: bool>(
    piece: Piece,
    packed: Address,
    size: Count,
    position: InOut<Count>,
    comm: Comm,
) -> Result {
    let (start, len, _) = (position.get()?, piece.len, comm.get()?);
    ensure!(
        (0..=size).contains(&start),
        ERR_ARG,
        "the position {start} is not within the {size} packed bytes"
    );
    ensure!(
        len as i64 <= size - start,
        ERR_TRUNCATE,
        "{len} bytes from position {start} exceed the {size} packed bytes"
    );
    ensure!(len == 0 || !is_nowhere(packed), ERR_BUFFER, "the packed buffer is a null pointer");
    // SAFETY: these bytes are within the program's buffer.
    unsafe { piece.copy(&mut Cursor::<PACKS>::new(packed.wrapping_add(start as usize), len)) };
    position.set(start + len as i64)
}

pub fn pack(
    inbuf: Input,
    incount: Count,
    datatype: Datatype,
    outbuf: Output,
    outsize: Count,
    position: InOut<Count>,
    comm: Comm,
) -> Result {
    copy::<true>(Piece::new(inbuf, incount, datatype)?, outbuf, outsize, position, comm)
}

pub fn unpack(
    inbuf: Input,
    insize: Count,
    position: InOut<Count>,
    outbuf: Output,
    outcount: Count,
    datatype: Datatype,
    comm: Comm,
) -> Result {
    copy::<false>(Piece::new(outbuf, outcount, datatype)?, inbuf, insize, position, comm)
}

pub fn pack_size(incount: Count, datatype: Datatype, comm: Comm, size: Out<Count>) -> Result {
    comm.get()?;
    size.set_or_undefined(length(incount)?.checked_mul(datatype.get()?.size()))
}
