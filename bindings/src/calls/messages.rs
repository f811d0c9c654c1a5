//! Point to point.

use std::mem::take;

use rcoll::raw::Selector;

use super::extensions::let_others_run;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, error};
use crate::handle::Ref;
use crate::objects::{Communicator, Operation};
use crate::status::Status;
use crate::transfer::{Buffer, Buffers, Description, Form, Message, Mode, Piece, Role};

#[inline]
fn check_tag(tag: Int) -> Result<u32> {
    u32::try_from(tag).map_err(|_| error!(ERR_TAG, "the tag {tag} is negative"))
}

#[inline(always)]
fn selector(comm: &Communicator, source: Int, tag: Int) -> Result<Option<Selector>> {
    let tag = (tag != abi::ANY_TAG).then(|| check_tag(tag)).transpose()?;
    Ok(match source {
        abi::PROC_NULL => None,
        abi::ANY_SOURCE => Some(Selector { source: None, tag }),
        source => Some(Selector { source: Some(comm.member(source, abi::ERR_RANK)?), tag }),
    })
}

/// Sets the input of a send, apart from `beside`. There is no send to `MPI_PROC_NULL`.
#[inline(always)]
fn sending(
    comm: &Communicator,
    items: (Input, Count, Datatype),
    (dest, tag): (Int, Int),
    synchronous: bool,
    beside: Option<Buffer>,
    buffers: &mut Buffers,
) -> Result<Option<Message>> {
    let tag = check_tag(tag)?;
    if dest == abi::PROC_NULL {
        return Ok(None);
    }
    buffers.input =
        Some(buffers.place(Piece::new(items.0, items.1, items.2)?, Role::Read, beside)?);
    Ok(Some(Message::Send { to: comm.member(dest, abi::ERR_RANK)?, tag, synchronous }))
}

/// Sets the output of a receive. There is none from `MPI_PROC_NULL`.
#[inline(always)]
fn receiving(
    comm: &Communicator,
    items: (Output, Count, Datatype),
    (source, tag): (Int, Int),
    buffers: &mut Buffers,
) -> Result<Option<Message>> {
    let Some(selector) = selector(comm, source, tag)? else { return Ok(None) };
    buffers.set_output(Piece::new(items.0, items.1, items.2)?, Role::Written)?;
    buffers.received = Some(Default::default());
    Ok(Some(Message::Receive(selector)))
}

#[inline(always)]
fn launch(
    comm: Ref<Communicator>,
    message: Option<Message>,
    buffers: &mut Buffers,
    form: impl Form,
) -> Result {
    match message {
        Some(message) => form.launch(&comm, message, buffers),
        None => form.skip(comm, Status::FROM_NOBODY),
    }
}

#[inline(always)]
fn post(
    items: (Input, Count, Datatype),
    dest: Int,
    tag: Int,
    synchronous: bool,
    comm: Comm,
    form: impl Form,
) -> Result {
    let (comm, buffers) = (comm.get()?, &mut Buffers::default());
    let send = sending(&comm, items, (dest, tag), synchronous, None, buffers)?;
    launch(comm, send, buffers, form)
}

pub fn send(
    buf: Input,
    count: Count,
    datatype: Datatype,
    dest: Int,
    tag: Int,
    comm: Comm,
    form: impl SendForm,
) -> Result {
    post((buf, count, datatype), dest, tag, false, comm, form)
}

pub fn ssend(
    buf: Input,
    count: Count,
    datatype: Datatype,
    dest: Int,
    tag: Int,
    comm: Comm,
    form: impl SendForm,
) -> Result {
    post((buf, count, datatype), dest, tag, true, comm, form)
}

/// Knowing that the receive is there saves nothing.
pub fn rsend(
    buf: Input,
    count: Count,
    datatype: Datatype,
    dest: Int,
    tag: Int,
    comm: Comm,
    form: impl SendForm,
) -> Result {
    send(buf, count, datatype, dest, tag, comm, form)
}

pub fn recv(
    buf: Output,
    count: Count,
    datatype: Datatype,
    source: Int,
    tag: Int,
    comm: Comm,
    form: impl ReceiveForm,
) -> Result {
    let (comm, buffers) = (comm.get()?, &mut Buffers::default());
    let receive = receiving(&comm, (buf, count, datatype), (source, tag), buffers)?;
    launch(comm, receive, buffers, form)
}

pub fn sendrecv(
    sendbuf: Input,
    sendcount: Count,
    sendtype: Datatype,
    dest: Int,
    sendtag: Int,
    recvbuf: Output,
    recvcount: Count,
    recvtype: Datatype,
    source: Int,
    recvtag: Int,
    comm: Comm,
    form: impl SendrecvForm,
) -> Result {
    let (comm, sent, received) = (comm.get()?, &mut Buffers::default(), &mut Buffers::default());
    let receive = receiving(&comm, (recvbuf, recvcount, recvtype), (source, recvtag), received)?;
    let items = (sendbuf, sendcount, sendtype);
    let Some(send) = sending(&comm, items, (dest, sendtag), false, received.output, sent)? else {
        return launch(comm, receive, received, form);
    };
    sent.pack();
    match (form.mode(), receive) {
        (Mode::Blocking(status), Some(receive)) => {
            let found = comm.run_both_raw(send.operation(sent), receive.operation(received))?;
            received.unpack(found);
            status.write(received.status());
            Ok(())
        }
        (Mode::Blocking(status), None) => {
            comm.run_raw(send.operation(sent))?;
            status.write(Status::FROM_NOBODY);
            Ok(())
        }
        (Mode::Nonblocking(request) | Mode::Persistent(_, request), receive) => {
            request.check()?;
            let (unpacks, send) = (received.unpacks(), comm.start(send.owning(take(sent)))?);
            let receive = match receive {
                Some(receive) => Some(comm.start(receive.owning(take(received)))?),
                None => None,
            };
            request.create(Operation::both(comm, send, receive, unpacks))
        }
    }
}

/// Since the two buffers overlap, a copy is sent.
pub fn sendrecv_replace(
    buf: Output,
    count: Count,
    datatype: Datatype,
    dest: Int,
    sendtag: Int,
    source: Int,
    recvtag: Int,
    comm: Comm,
    form: impl SendrecvForm,
) -> Result {
    sendrecv(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm, form)
}

pub fn probe(source: Int, tag: Int, comm: Comm, status: StatusOut) -> Result {
    let comm = comm.get()?;
    status.write(match selector(&comm, source, tag)? {
        Some(selector) => comm.probe(selector, selector)?.into(),
        None => Status::FROM_NOBODY,
    });
    Ok(())
}

pub fn iprobe(source: Int, tag: Int, comm: Comm, flag: Out<Flag>, status: StatusOut) -> Result {
    let comm = comm.get()?;
    let found = match selector(&comm, source, tag)? {
        Some(selector) => comm.try_probe(selector, selector)?.map(Status::from),
        None => Some(Status::FROM_NOBODY),
    };
    match found {
        Some(found) => status.write(found),
        None => let_others_run(),
    }
    flag.set(found.is_some())
}
