//! The v and w forms, whose blocks each have their own length and place.

use rcoll::Collective as C;
use rcoll::Rank;

use super::collectives::is_in_place;
use crate::abi;
use crate::arguments::*;
use crate::error::Result;
use crate::objects::Communicator;
use crate::transfer::{Blocks, Buffer, Buffers, Collective, Piece, Role};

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

    /// With a block for each rank.
    fn for_all(&self, comm: &Communicator, role: Role, blocks: &mut Blocks) -> Result<Buffer> {
        Buffer::of_blocks((0..comm.size()).map(|rank| self.piece(rank)), role, None, blocks)
    }

    /// With a block for each slot. That of a slot without a neighbor is not looked at.
    fn for_slots(&self, slots: &[Option<Rank>], role: Role, blocks: &mut Blocks) -> Result<Buffer> {
        let pieces = slots
            .iter()
            .enumerate()
            .map(|(slot, peer)| peer.map_or(Ok(None), |_| self.piece(slot)));
        Buffer::of_blocks(pieces, role, None, blocks)
    }

    /// The buffers of a rank that gathers, in place if `input` is.
    fn gathering(
        &self,
        comm: &Communicator,
        input: (Input, Count, Datatype),
        blocks: &mut Blocks,
    ) -> Result<Buffers> {
        if is_in_place(input.0) {
            return Ok(Buffers::new(None, Some(self.for_all(comm, Role::Both, blocks)?)));
        }
        let output = self.for_all(comm, Role::Written, blocks)?;
        let input =
            Buffer::beside(Piece::new(input.0, input.1, input.2)?, Role::Read, Some(&output))?;
        Ok(Buffers::new(Some(input), Some(output)))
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
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (root, mut receives) = (comm.member(root, abi::ERR_ROOT)?, Blocks::default());
        let buffers = match comm.rank() == root {
            true => Side::v(recvbuf, recvcounts, displs, recvtype).gathering(
                comm,
                (sendbuf, sendcount, sendtype),
                &mut receives,
            )?,
            false => Buffers::new(
                Some(Buffer::new(Piece::new(sendbuf, sendcount, sendtype)?, Role::Read)?),
                None,
            ),
        };
        Ok((Collective::new(C::GATHERV).rooted(root).varied(Blocks::default(), receives), buffers))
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
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (root, mut sends) = (comm.member(root, abi::ERR_ROOT)?, Blocks::default());
        let side = Side::v(sendbuf, sendcounts, displs, sendtype);
        let input = (comm.rank() == root)
            .then(|| side.for_all(comm, Role::Read, &mut sends))
            .transpose()?;
        let buffers = match input.is_some() && is_in_place(recvbuf) {
            true => Buffers::new(None, input),
            false => {
                let output = Buffer::beside(
                    Piece::new(recvbuf, recvcount, recvtype)?,
                    Role::Written,
                    input.as_ref(),
                )?;
                Buffers::new(input, Some(output))
            }
        };
        Ok((Collective::new(C::SCATTERV).rooted(root).varied(sends, Blocks::default()), buffers))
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
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (side, mut receives) =
            (Side::v(recvbuf, recvcounts, displs, recvtype), Blocks::default());
        let buffers = side.gathering(comm, (sendbuf, sendcount, sendtype), &mut receives)?;
        Ok((Collective::new(C::ALLGATHERV).varied(Blocks::default(), receives), buffers))
    })
}

fn exchange(input: Side, output: Side, comm: Comm, form: Form) -> Result {
    form.collective(comm, |comm| {
        let (mut sends, mut receives) = Default::default();
        let buffers = match is_in_place(input.base) {
            true => Buffers::new(None, Some(output.for_all(comm, Role::Both, &mut receives)?)),
            false => {
                let output = output.for_all(comm, Role::Written, &mut receives)?;
                let pieces = (0..comm.size()).map(|rank| input.piece(rank));
                Buffers::new(
                    Some(Buffer::of_blocks(pieces, Role::Read, Some(&output), &mut sends)?),
                    Some(output),
                )
            }
        };
        Ok((Collective::new(C::ALLTOALLV).varied(sends, receives), buffers))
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
    form: CollectiveForm,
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
    form: CollectiveForm,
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
    form: CollectiveForm,
) -> Result {
    form.collective(comm, |comm| {
        let (side, mut receives) =
            (Side::v(recvbuf, recvcounts, displs, recvtype), Blocks::default());
        let output =
            side.for_slots(comm.neighborhood()?.sources(), Role::Written, &mut receives)?;
        let input = Buffer::new(Piece::new(sendbuf, sendcount, sendtype)?, Role::Read)?;
        Ok((
            Collective::new(C::NEIGHBOR_ALLGATHERV).varied(Blocks::default(), receives),
            Buffers::new(Some(input), Some(output)),
        ))
    })
}

fn neighbor_exchange(input: Side, output: Side, comm: Comm, form: Form) -> Result {
    form.collective(comm, |comm| {
        let (neighborhood, (mut sends, mut receives)) = (comm.neighborhood()?, Default::default());
        let input = input.for_slots(neighborhood.destinations(), Role::Read, &mut sends)?;
        let output = output.for_slots(neighborhood.sources(), Role::Written, &mut receives)?;
        Ok((
            Collective::new(C::NEIGHBOR_ALLTOALLV).varied(sends, receives),
            Buffers::new(Some(input), Some(output)),
        ))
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
    form: CollectiveForm,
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
    form: CollectiveForm,
) -> Result {
    neighbor_exchange(
        Side::w(sendbuf, sendcounts, sdispls, sendtypes),
        Side::w(recvbuf, recvcounts, rdispls, recvtypes),
        comm,
        form,
    )
}
