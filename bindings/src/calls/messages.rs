//! Point to point.

use rcoll::raw::Selector;

use super::extensions::let_others_run;
use crate::abi;
use crate::arguments::*;
use crate::error::{Result, error};
use crate::handle::Ref;
use crate::objects::{Communicator, Operation};
use crate::status::Status;
use crate::transfer::{Buffer, Buffers, Description, Message, Piece, Role};

/// One end of a message, or `None` if the other is `MPI_PROC_NULL`.
type End = Option<(Message, Buffers)>;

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

/// `receiving` is the other end of a sendrecv.
#[inline(always)]
fn sending(
    comm: &Communicator,
    items: (Input, Count, Datatype),
    dest: Int,
    tag: Int,
    synchronous: bool,
    receiving: &End,
) -> Result<End> {
    let tag = check_tag(tag)?;
    if dest == abi::PROC_NULL {
        return Ok(None);
    }
    let output = receiving.as_ref().and_then(|(_, buffers)| buffers.output.as_ref());
    let input = Buffer::beside(Piece::new(items.0, items.1, items.2)?, Role::Read, output)?;
    Ok(Some((
        Message::Send { to: comm.member(dest, abi::ERR_RANK)?, tag, synchronous },
        Buffers::new(Some(input), None),
    )))
}

#[inline(always)]
fn receiving(
    comm: &Communicator,
    items: (Output, Count, Datatype),
    source: Int,
    tag: Int,
) -> Result<End> {
    let Some(selector) = selector(comm, source, tag)? else { return Ok(None) };
    let output = Buffer::new(Piece::new(items.0, items.1, items.2)?, Role::Written)?;
    Ok(Some((
        Message::Receive(selector),
        Buffers { input: None, output: Some(output), received: Some(Default::default()) },
    )))
}

#[inline(always)]
fn launch(comm: Ref<Communicator>, end: End, form: Form) -> Result {
    match end {
        Some((message, buffers)) => form.launch(&comm, message, buffers),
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
    form: Form,
) -> Result {
    let comm = comm.get()?;
    let end = sending(&comm, items, dest, tag, synchronous, &None)?;
    launch(comm, end, form)
}

pub fn send(
    buf: Input,
    count: Count,
    datatype: Datatype,
    dest: Int,
    tag: Int,
    comm: Comm,
    form: SendForm,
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
    form: SendForm,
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
    form: SendForm,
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
    form: ReceiveForm,
) -> Result {
    let comm = comm.get()?;
    let end = receiving(&comm, (buf, count, datatype), source, tag)?;
    launch(comm, end, form)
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
    form: SendrecvForm,
) -> Result {
    let comm = comm.get()?;
    let incoming = receiving(&comm, (recvbuf, recvcount, recvtype), source, recvtag)?;
    let outgoing = sending(&comm, (sendbuf, sendcount, sendtype), dest, sendtag, false, &incoming)?;
    let Some((send, mut sent)) = outgoing else { return launch(comm, incoming, form) };
    sent.pack();
    match (form, incoming) {
        (Form::Blocking(status), Some((receive, mut received))) => {
            comm.run_both(send.borrowing(&mut sent), receive.borrowing(&mut received))?;
            status.write(received.status());
            Ok(())
        }
        (Form::Blocking(status), None) => {
            comm.run(send.borrowing(&mut sent))?;
            status.write(Status::FROM_NOBODY);
            Ok(())
        }
        (Form::Nonblocking(request) | Form::Persistent(_, request), incoming) => {
            request.check()?;
            let unpacks = incoming.as_ref().is_some_and(|(_, received)| received.unpacks());
            let send = comm.start(send.owning(sent))?;
            let receive = match incoming {
                Some((receive, received)) => Some(comm.start(receive.owning(received))?),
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
    form: SendrecvForm,
) -> Result {
    sendrecv(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm, form)
}

pub fn probe(source: Int, tag: Int, comm: Comm, status: StatusOut) -> Result {
    let comm = comm.get()?;
    status.write(match selector(&comm, source, tag)? {
        Some(selector) => comm.probe(selector.source, selector.tag)?.into(),
        None => Status::FROM_NOBODY,
    });
    Ok(())
}

pub fn iprobe(source: Int, tag: Int, comm: Comm, flag: Out<Flag>, status: StatusOut) -> Result {
    let comm = comm.get()?;
    let found = match selector(&comm, source, tag)? {
        Some(selector) => comm.try_probe(selector.source, selector.tag)?.map(Status::from),
        None => Some(Status::FROM_NOBODY),
    };
    match found {
        Some(found) => status.write(found),
        None => let_others_run(),
    }
    flag.set(found.is_some())
}
