//! The collectives that move blocks of one length.

use rcoll::Collective as C;

use crate::abi;
use crate::arguments::*;
use crate::error::Result;
use crate::transfer::{Buffer, Buffers, Collective, Piece, Role};

#[inline]
pub(super) fn is_in_place(buffer: Address) -> bool {
    buffer.addr() == abi::IN_PLACE as usize
}

/// The buffers of a call that has both, unless it is in place. `input` is only then looked at.
#[inline(always)]
fn both(in_place: bool, input: impl FnOnce() -> Result<Piece>, output: Piece) -> Result<Buffers> {
    let output = Buffer::new(output, if in_place { Role::Both } else { Role::Written })?;
    let input =
        if in_place { None } else { Some(Buffer::beside(input()?, Role::Read, Some(&output))?) };
    Ok(Buffers::new(input, Some(output)))
}

pub fn barrier(comm: Comm, form: CollectiveForm) -> Result {
    form.collective(comm, |_| Ok((Collective::new(C::BARRIER), Buffers::default())))
}

pub fn bcast(
    buffer: Output,
    count: Count,
    datatype: Datatype,
    root: Int,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        let role = if comm.rank() == root { Role::Read } else { Role::Written };
        let buffer = Buffer::new(Piece::new(buffer, count, datatype)?, role)?;
        Ok((Collective::new(C::BROADCAST).rooted(root), Buffers::new(None, Some(buffer))))
    })
}

pub fn gather(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    root: Int,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (root, input) =
            (comm.member(root, abi::ERR_ROOT)?, || Piece::new(sendbuf, sendcount, sendtype));
        let buffers = match comm.rank() == root {
            true => both(
                is_in_place(sendbuf),
                input,
                Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?,
            )?,
            false => Buffers::new(Some(Buffer::new(input()?, Role::Read)?), None),
        };
        Ok((Collective::new(C::GATHER).rooted(root), buffers))
    })
}

pub fn scatter(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    root: Int,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        let input = || Piece::for_each(comm.size(), sendbuf, sendcount, sendtype);
        let output = || Piece::new(recvbuf, recvcount, recvtype);
        let buffers = match comm.rank() == root {
            true if is_in_place(recvbuf) => {
                Buffers::new(None, Some(Buffer::new(input()?, Role::Read)?))
            }
            true => both(false, input, output()?)?,
            false => Buffers::new(None, Some(Buffer::new(output()?, Role::Written)?)),
        };
        Ok((Collective::new(C::SCATTER).rooted(root), buffers))
    })
}

pub fn allgather(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let input = || Piece::new(sendbuf, sendcount, sendtype);
        let output = Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?;
        Ok((Collective::new(C::ALLGATHER), both(is_in_place(sendbuf), input, output)?))
    })
}

pub fn alltoall(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let input = || Piece::for_each(comm.size(), sendbuf, sendcount, sendtype);
        let output = Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?;
        Ok((Collective::new(C::ALLTOALL), both(is_in_place(sendbuf), input, output)?))
    })
}

/// The buffers of a neighbor collective. The block of a slot without a neighbor must stay as it is.
#[inline(always)]
fn neighborly(sources: &[Option<usize>], input: Piece, output: Piece) -> Result<Buffers> {
    let output =
        Buffer::new(output, if sources.contains(&None) { Role::Both } else { Role::Written })?;
    Ok(Buffers::new(Some(Buffer::beside(input, Role::Read, Some(&output))?), Some(output)))
}

pub fn neighbor_allgather(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let sources = comm.neighborhood()?.sources();
        let input = Piece::new(sendbuf, sendcount, sendtype)?;
        let output = Piece::for_each(sources.len(), recvbuf, recvcount, recvtype)?;
        Ok((Collective::new(C::NEIGHBOR_ALLGATHER), neighborly(sources, input, output)?))
    })
}

pub fn neighbor_alltoall(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    comm: Comm,
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let neighborhood = comm.neighborhood()?;
        let input = Piece::for_each(neighborhood.out_degree(), sendbuf, sendcount, sendtype)?;
        let output = Piece::for_each(neighborhood.in_degree(), recvbuf, recvcount, recvtype)?;
        Ok((
            Collective::new(C::NEIGHBOR_ALLTOALL),
            neighborly(neighborhood.sources(), input, output)?,
        ))
    })
}
