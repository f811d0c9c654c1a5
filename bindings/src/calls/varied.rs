//! The v and w forms, whose blocks each have their own length and place.

use rcoll::Collective as C;
use rcoll::Rank;

use super::collectives::{is_in_place, output_role};
use crate::abi;
use crate::arguments::*;
use crate::error::Result;
use crate::objects::Communicator;
use crate::transfer::{Blocks, Collective, Piece, Role};

/// The arguments that describe one buffer's blocks.
struct Side {
    base: Address,
    counts: List<Count>,
    displacements: List<Displacement>,
    types: Types,
}

#[derive(Clone, Copy)]
enum Types {
    /// Displacements count its extents.
    One(Datatype),
    /// Displacements count bytes.
    Each(List<Datatype>),
}

impl Side {
    fn v(
        base: Address,
        counts: List<Count>,
        displacements: List<Displacement>,
        datatype: Datatype,
    ) -> Side {
        Side { base, counts, displacements, types: Types::One(datatype) }
    }

    fn w(
        base: Address,
        counts: List<Count>,
        displacements: List<Displacement>,
        types: List<Datatype>,
    ) -> Side {
        Side { base, counts, displacements, types: Types::Each(types) }
    }

    #[inline]
    fn piece(&self, index: usize) -> Result<Option<Piece>> {
        let count @ 1.. = length(self.counts.at(index)?)? else { return Ok(None) };
        let (unit, datatype) = match self.types {
            Types::One(datatype) => {
                datatype.committed().map(|datatype| (datatype.extent(), datatype))?
            }
            Types::Each(types) => (1, types.at(index)?.committed()?),
        };
        let start =
            self.base.wrapping_offset(self.displacements.at(index)?.wrapping_mul(unit) as isize);
        Piece::of(start, count, datatype).map(Some)
    }

    /// A block for each rank.
    fn for_all(&self, comm: &Communicator) -> impl Iterator<Item = Result<Option<Piece>>> {
        (0..comm.size()).map(|rank| self.piece(rank))
    }

    /// A block for each slot. That of a slot without a neighbor is not looked at.
    fn for_slots(&self, slots: &[Option<Rank>]) -> impl Iterator<Item = Result<Option<Piece>>> {
        slots.iter().enumerate().map(|(slot, peer)| peer.map_or(Ok(None), |_| self.piece(slot)))
    }
}

pub fn gatherv(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcounts: List<Count>,
    displs: List<Displacement>,
    recvtype: Datatype,
    root: Int,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let root = comm.member(root, abi::ERR_ROOT)?;
        let mut receives = Blocks::default();
        if comm.rank() == root {
            let output = Side::v(recvbuf, recvcounts, displs, recvtype);
            buffers.output = Some(buffers.place_blocks(
                output.for_all(comm),
                output_role(sendbuf),
                None,
                &mut receives,
            )?);
        }
        if comm.rank() != root || !is_in_place(sendbuf) {
            buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        }
        Ok(Collective::new(C::GATHERV).rooted(root).varied(Blocks::default(), receives))
    })
}

pub fn scatterv(
    sendbuf: Input,
    sendcounts: List<Count>,
    displs: List<Displacement>,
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
        let mut sends = Blocks::default();
        if comm.rank() == root {
            let input = Side::v(sendbuf, sendcounts, displs, sendtype);
            buffers.input =
                Some(buffers.place_blocks(input.for_all(comm), Role::Read, None, &mut sends)?);
        }
        if comm.rank() == root && is_in_place(recvbuf) {
            buffers.output = buffers.input.take();
        } else {
            buffers.set_output(Piece::new(recvbuf, recvcount, recvtype)?, Role::Written)?;
        }
        Ok(Collective::new(C::SCATTERV).rooted(root).varied(sends, Blocks::default()))
    })
}

pub fn allgatherv(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcounts: List<Count>,
    displs: List<Displacement>,
    recvtype: Datatype,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let output = Side::v(recvbuf, recvcounts, displs, recvtype);
        let mut receives = Blocks::default();
        buffers.output = Some(buffers.place_blocks(
            output.for_all(comm),
            output_role(sendbuf),
            None,
            &mut receives,
        )?);
        if !is_in_place(sendbuf) {
            buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        }
        Ok(Collective::new(C::ALLGATHERV).varied(Blocks::default(), receives))
    })
}

fn exchange(input: Side, output: Side, comm: Comm, form: impl CollectiveForm) -> Result {
    form.collective(comm, |comm, buffers| {
        let (mut sends, mut receives) = Default::default();
        buffers.output = Some(buffers.place_blocks(
            output.for_all(comm),
            output_role(input.base),
            None,
            &mut receives,
        )?);
        if !is_in_place(input.base) {
            buffers.input = Some(buffers.place_blocks(
                input.for_all(comm),
                Role::Read,
                buffers.output,
                &mut sends,
            )?);
        }
        Ok(Collective::new(C::ALLTOALLV).varied(sends, receives))
    })
}

pub fn alltoallv(
    sendbuf: Input,
    sendcounts: List<Count>,
    sdispls: List<Displacement>,
    sendtype: Datatype,
    recvbuf: Output,
    recvcounts: List<Count>,
    rdispls: List<Displacement>,
    recvtype: Datatype,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    exchange(
        Side::v(sendbuf, sendcounts, sdispls, sendtype),
        Side::v(recvbuf, recvcounts, rdispls, recvtype),
        comm,
        form,
    )
}

pub fn alltoallw(
    sendbuf: Input,
    sendcounts: List<Count>,
    sdispls: List<Displacement>,
    sendtypes: List<Datatype>,
    recvbuf: Output,
    recvcounts: List<Count>,
    rdispls: List<Displacement>,
    recvtypes: List<Datatype>,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    exchange(
        Side::w(sendbuf, sendcounts, sdispls, sendtypes),
        Side::w(recvbuf, recvcounts, rdispls, recvtypes),
        comm,
        form,
    )
}

pub fn neighbor_allgatherv(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    recvbuf: Output,
    recvcounts: List<Count>,
    displs: List<Displacement>,
    recvtype: Datatype,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    form.collective(comm, |comm, buffers| {
        let graph = comm.neighborhood()?;
        let output = Side::v(recvbuf, recvcounts, displs, recvtype);
        let mut receives = Blocks::default();
        buffers.output = Some(buffers.place_blocks(
            output.for_slots(graph.sources()),
            Role::Written,
            None,
            &mut receives,
        )?);
        buffers.set_input(Piece::new(sendbuf, sendcount, sendtype)?)?;
        Ok(Collective::new(C::NEIGHBOR_ALLGATHERV).varied(Blocks::default(), receives))
    })
}

fn neighbor_exchange(input: Side, output: Side, comm: Comm, form: impl CollectiveForm) -> Result {
    form.collective(comm, |comm, buffers| {
        let graph = comm.neighborhood()?;
        let (mut sends, mut receives) = Default::default();
        buffers.output = Some(buffers.place_blocks(
            output.for_slots(graph.sources()),
            Role::Written,
            None,
            &mut receives,
        )?);
        // Edges and halos lie among each other in one array, which is no reason to copy them.
        buffers.input = Some(buffers.place_blocks(
            input.for_slots(graph.destinations()),
            Role::Read,
            None,
            &mut sends,
        )?);
        Ok(Collective::new(C::NEIGHBOR_ALLTOALLV).varied(sends, receives))
    })
}

pub fn neighbor_alltoallv(
    sendbuf: Input,
    sendcounts: List<Count>,
    sdispls: List<Displacement>,
    sendtype: Datatype,
    recvbuf: Output,
    recvcounts: List<Count>,
    rdispls: List<Displacement>,
    recvtype: Datatype,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    neighbor_exchange(
        Side::v(sendbuf, sendcounts, sdispls, sendtype),
        Side::v(recvbuf, recvcounts, rdispls, recvtype),
        comm,
        form,
    )
}

pub fn neighbor_alltoallw(
    sendbuf: Input,
    sendcounts: List<Count>,
    sdispls: List<Aint>,
    sendtypes: List<Datatype>,
    recvbuf: Output,
    recvcounts: List<Count>,
    rdispls: List<Aint>,
    recvtypes: List<Datatype>,
    comm: Comm,
    form: impl CollectiveForm,
) -> Result {
    neighbor_exchange(
        Side::w(sendbuf, sendcounts, sdispls, sendtypes),
        Side::w(recvbuf, recvcounts, rdispls, recvtypes),
        comm,
        form,
    )
}
