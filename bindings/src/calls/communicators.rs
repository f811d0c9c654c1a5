//! Making communicators, and looking at them.

use super::groups;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, ensure, error};
use crate::objects::{Communicator, Hints, Operation, Topology};
use crate::status::Status;

/// Makes a communicator with all ranks of `comm`. A rank for which `make` gives none gets null.
pub(super) fn derive(
    comm: Comm,
    newcomm: Out<Comm>,
    make: impl FnOnce(&Communicator) -> Result<Option<Communicator>>,
) -> Result {
    let comm = comm.get()?;
    match comm.together(|| newcomm.check().and_then(|()| make(&comm)))? {
        Some(child) => newcomm.create(child),
        None => newcomm.set(Comm::NULL),
    }
}

pub fn comm_rank(comm: Comm, rank: Out<Int>) -> Result {
    rank.set(comm.get()?.rank() as Int)
}

pub fn comm_size(comm: Comm, size: Out<Int>) -> Result {
    size.set(comm.get()?.size() as Int)
}

pub fn comm_group(comm: Comm, group: Out<Group>) -> Result {
    groups::create(comm.get()?.world_ranks().iter().copied(), group)
}

pub fn comm_compare(comm1: Comm, comm2: Comm, result: Out<Int>) -> Result {
    result.set(match groups::compare(comm1.get()?.world_ranks(), comm2.get()?.world_ranks()) {
        abi::IDENT if comm1.0 != comm2.0 => abi::CONGRUENT,
        likeness => likeness,
    })
}

pub fn comm_test_inter(comm: Comm, flag: Out<Flag>) -> Result {
    comm.get().and_then(|_| flag.set(false))
}

pub fn comm_dup(comm: Comm, newcomm: Out<Comm>) -> Result {
    derive(comm, newcomm, |parent| {
        let child = parent.child(parent.topology.duplicate()?);
        let attributes = parent.state().attributes.clone();
        let copies =
            attributes.into_iter().filter_map(|attribute| attribute.copy(comm).transpose());
        child.state().attributes = copies.collect::<Result<_>>()?;
        Ok(Some(child))
    })
}

pub fn comm_dup_with_info(comm: Comm, info: Info, newcomm: Out<Comm>) -> Result {
    comm.get()?.together(|| info.ignore()).and_then(|()| comm_dup(comm, newcomm))
}

/// Duplicating sends nothing, so there is nothing to wait for.
pub fn comm_idup(comm: Comm, newcomm: Out<Comm>, request: Out<Request>) -> Result {
    comm_idup_with_info(comm, Info::NULL, newcomm, request)
}

pub fn comm_idup_with_info(
    comm: Comm,
    info: Info,
    newcomm: Out<Comm>,
    request: Out<Request>,
) -> Result {
    comm_dup_with_info(comm, info, newcomm)?;
    request.create(Operation::ended(comm.get()?, Status::EMPTY))
}

/// Ranks without a `colour` take part, and get nothing.
fn split(parent: &Communicator, colour: Option<usize>, key: Int) -> Result<Option<Communicator>> {
    let child = parent.split(colour.unwrap_or(usize::MAX), key.abs_diff(Int::MIN) as usize)?;
    Ok(colour.map(|_| parent.child(Topology::None(child))))
}

pub fn comm_split(comm: Comm, color: Int, key: Int, newcomm: Out<Comm>) -> Result {
    derive(comm, newcomm, |parent| {
        ensure!(color >= 0 || color == abi::UNDEFINED, ERR_ARG, "the color {color} is negative");
        split(parent, color.try_into().ok(), key)
    })
}

pub fn comm_split_type(
    comm: Comm,
    split_type: Int,
    key: Int,
    info: Info,
    newcomm: Out<Comm>,
) -> Result {
    derive(comm, newcomm, |parent| {
        info.ignore()?;
        let asks_for_memory = || {
            info.get().is_ok_and(|hints| {
                hints.get(b"mpi_hw_resource_type").is_some_and(|kind| kind == b"mpi_shared_memory")
            })
        };
        let by_host = match split_type {
            abi::COMM_TYPE_SHARED => true,
            abi::COMM_TYPE_HW_GUIDED | abi::COMM_TYPE_RESOURCE_GUIDED => asks_for_memory(),
            abi::COMM_TYPE_HW_UNGUIDED | abi::UNDEFINED => false,
            _ => return Err(error!(ERR_ARG, "{split_type} is no way to split a communicator")),
        };
        split(parent, by_host.then(|| parent.shape().places[parent.rank()].host as usize), key)
    })
}

/// The communicator of `group`, if this rank is in it. It is made in the `order` of some twin of `parent`.
fn subgroup(
    parent: &Communicator,
    order: &rcoll::Communicator,
    group: Group,
) -> Result<Option<Communicator>> {
    let positions = groups::positions(parent.world_ranks());
    let ranks: Option<Vec<_>> =
        group.get()?.0.iter().map(|member| positions.get(member).copied()).collect();
    let ranks = ranks.ok_or_else(|| {
        error!(ERR_GROUP, "the group has a member that is not in the communicator")
    })?;
    let child = ranks.contains(&parent.rank()).then(|| order.subgroup(&ranks)).transpose()?;
    Ok(child.map(|child| parent.child(Topology::None(child))))
}

pub fn comm_create(comm: Comm, group: Group, newcomm: Out<Comm>) -> Result {
    derive(comm, newcomm, |parent| subgroup(parent, parent, group))
}

pub fn comm_create_group(comm: Comm, group: Group, tag: Int, newcomm: Out<Comm>) -> Result {
    derive(comm, newcomm, |parent| {
        ensure!(tag >= 0, ERR_TAG, "the tag {tag} is negative");
        subgroup(parent, &parent.tagged(tag)?, group)
    })
}

pub fn comm_free(comm: InOut<Comm>) -> Result {
    let communicator = comm.get()?.get()?;
    if !communicator.handle().is_predefined() {
        communicator.delete_attributes().map_err(|error| error.on(&communicator))?;
    }
    comm.free().map_err(|error| error.on(&communicator))
}

pub fn comm_get_name(comm: Comm, comm_name: TextOut, resultlen: Out<Int>) -> Result {
    let name = comm.get()?.state().name.clone();
    resultlen.set(comm_name.set(name, abi::MAX_OBJECT_NAME - 1)?)
}

pub fn comm_set_name(comm: Comm, comm_name: Text) -> Result {
    comm.get()?.state().name = comm_name.get()?;
    Ok(())
}

/// No hint is ever in use.
pub fn comm_get_info(comm: Comm, info_used: Out<Info>) -> Result {
    comm.get().and_then(|_| info_used.create(Hints::default()))
}

pub fn comm_set_info(comm: Comm, info: Info) -> Result {
    comm.get().and_then(|_| info.ignore())
}
