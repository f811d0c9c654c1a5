//! The collectives that move blocks of one length.

use rcoll::Collective as C;
use rcoll::topology::Neighborhood;

use crate::abi;
use crate::arguments::*;
use crate::error::Result;
use crate::transfer::{Buffers, Collective, Piece, Role};

#[inline]
pub(super) fn is_in_place(buffer: Address) -> bool {
    buffer.addr() == abi::IN_PLACE as usize
}

/// The role of the output in a call that may be in place.
#[inline]
pub(super) fn output_role(sendbuf: Input) -> Role {
    if is_in_place(sendbuf) { Role::Both } else { Role::Written }
}

pub fn barrier(comm: Comm, form: impl CollectiveForm) -> Result {
    form.collective(comm, |_, _| Ok(Collective::new(C::BARRIER)))
}

pub fn bcast(
    buffer: Output,
    count: Count,
    datatype: Datatype,
    root: Int,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        let role = if comm.rank() == root { Role::Read } else { Role::Written };
        buffers.set_output(Piece::new(buffer, count, datatype)?, role)?;
        Ok(Collective::new(C::BROADCAST).rooted(root))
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        if comm.rank() == root {
            buffers.set_output(
                Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?,
                output_role(sendbuf),
            )?;
        }
        if comm.rank() != root || !is_in_place(sendbuf) {
            buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        }
        Ok(Collective::new(C::GATHER).rooted(root))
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        if comm.rank() == root {
            buffers.set_input(Piece::for_each(comm.size(), sendbuf, sendcount, sendtype)?)?;
        }
        if comm.rank() == root && is_in_place(recvbuf) {
            buffers.output = buffers.input.take();
        } else {
            buffers.set_output(Piece::new(recvbuf, recvcount, recvtype)?, Role::Written)?;
        }
        Ok(Collective::new(C::SCATTER).rooted(root))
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        buffers.set_output(
            Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?,
            output_role(sendbuf),
        )?;
        if !is_in_place(sendbuf) {
            buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        }
        Ok(Collective::new(C::ALLGATHER))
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        buffers.set_output(
            Piece::for_each(comm.size(), recvbuf, recvcount, recvtype)?,
            output_role(sendbuf),
        )?;
        if !is_in_place(sendbuf) {
            buffers.set_input(Piece::for_each(comm.size(), sendbuf, sendcount, sendtype)?)?;
        }
        Ok(Collective::new(C::ALLTOALL))
    })
}

/// Sets the output of a neighbor collective. The block of a slot without a neighbor stays as it is.
#[inline(always)]
fn from_sources(
    graph: &Neighborhood,
    items: (Output, Count, Datatype),
    buffers: &mut Buffers,
) -> Result {
    let role = if graph.sources().contains(&None) { Role::Both } else { Role::Written };
    buffers.set_output(Piece::for_each(graph.in_degree(), items.0, items.1, items.2)?, role)
}

pub fn neighbor_allgather(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        from_sources(comm.neighborhood()?, (recvbuf, recvcount, recvtype), buffers)?;
        buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        Ok(Collective::new(C::NEIGHBOR_ALLGATHER))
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
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let graph = comm.neighborhood()?;
        from_sources(graph, (recvbuf, recvcount, recvtype), buffers)?;
        buffers.set_input(Piece::for_each(graph.out_degree(), sendbuf, sendcount, sendtype)?)?;
        Ok(Collective::new(C::NEIGHBOR_ALLTOALL))
    })
}
