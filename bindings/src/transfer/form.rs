//! The three ways to make a call.

use super::{Buffers, Collective, Description, Layouts};
use crate::arguments::{Comm, Info, Out, Request, StatusOut};
use crate::error::Result;
use crate::handle::Ref;
use crate::objects::{Communicator, Operation};
use crate::status::Status;

/// Each has the parameters that it adds to a call.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking(StatusOut),
    Nonblocking(Out<Request>),
    Persistent(Info, Out<Request>),
}

impl Form {
    /// Makes the collective whose arguments `prepare` checks.
    #[inline(always)]
    pub fn collective<L: Layouts>(
        self,
        comm: Comm,
        prepare: impl FnOnce(&Communicator) -> Result<(Collective<L>, Buffers)>,
    ) -> Result {
        let comm = comm.get()?;
        comm.together(
            #[inline(always)]
            || {
                let (collective, buffers) = prepare(&comm)?;
                self.launch(&comm, collective, buffers)
            },
        )
    }

    #[inline(always)]
    pub fn launch(
        self,
        comm: &Ref<Communicator>,
        description: impl Description,
        mut buffers: Buffers,
    ) -> Result {
        match self {
            Form::Blocking(status) => {
                buffers.pack();
                comm.run(description.borrowing(&mut buffers))?;
                status.write(buffers.status());
                Ok(())
            }
            Form::Nonblocking(request) => start(comm, description, buffers, request),
            Form::Persistent(info, request) => {
                info.ignore().and_then(|()| plan(comm, description, buffers, request))
            }
        }
    }

    /// Makes a call that has nothing to do.
    pub fn skip(self, comm: Ref<Communicator>, outcome: Status) -> Result {
        match self {
            Form::Blocking(status) => {
                status.write(outcome);
                Ok(())
            }
            Form::Nonblocking(request) => request.create(Operation::ended(comm, outcome)),
            Form::Persistent(_, request) => {
                request.create(Operation::planned_as_nothing(comm, outcome))
            }
        }
    }
}

#[inline(never)]
fn start(
    comm: &Ref<Communicator>,
    description: impl Description,
    buffers: Buffers,
    request: Out<Request>,
) -> Result {
    request.check()?;
    buffers.pack();
    let unpacks = buffers.unpacks();
    request.create(Operation::started(
        comm.clone(),
        comm.start(description.owning(buffers))?,
        unpacks,
    ))
}

#[inline(never)]
fn plan<D: Description>(
    comm: &Ref<Communicator>,
    description: D,
    buffers: Buffers,
    request: Out<Request>,
) -> Result {
    let twin = D::IS_COLLECTIVE.then(|| comm.twin()).transpose()?;
    let call = twin.as_deref().unwrap_or(comm).plan(description.owning(buffers))?;
    request.create(Operation::planned(comm.clone(), call, twin))
}
