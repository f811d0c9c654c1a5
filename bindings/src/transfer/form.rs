//! The three ways to make a call.

use super::{Buffers, Collective, Description, Layouts};
use crate::arguments::{Comm, Info, Out, Request, StatusOut};
use crate::error::Result;
use crate::handle::Ref;
use crate::objects::{Communicator, Operation};
use crate::status::Status;

/// Each has the parameters that it adds to a call.
#[derive(Clone, Copy)]
pub enum Mode {
    Blocking(StatusOut),
    Nonblocking(Out<Request>),
    Persistent(Info, Out<Request>),
}

/// Always [`Mode::Blocking`], so that a blocking call is compiled without the other two.
#[derive(Clone, Copy)]
pub struct Blocking(pub StatusOut);

impl Form for Blocking {
    #[inline(always)]
    fn mode(self) -> Mode {
        Mode::Blocking(self.0)
    }
}

impl Form for Mode {
    #[inline(always)]
    fn mode(self) -> Mode {
        self
    }
}

pub trait Form: Copy {
    fn mode(self) -> Mode;

    /// Makes the collective whose arguments `prepare` checks, and whose buffers it sets.
    #[inline(always)]
    fn collective<L: Layouts>(
        self,
        comm: Comm,
        prepare: impl FnOnce(&Communicator, &mut Buffers) -> Result<Collective<L>>,
    ) -> Result {
        let comm = comm.get()?;
        comm.together(
            #[inline(always)]
            || {
                let mut buffers = Buffers::default();
                let collective = prepare(&comm, &mut buffers)?;
                self.launch(&comm, collective, &mut buffers)
            },
        )
    }

    #[inline(always)]
    fn launch(
        self,
        comm: &Ref<Communicator>,
        description: impl Description,
        buffers: &mut Buffers,
    ) -> Result {
        match self.mode() {
            Mode::Blocking(status) => {
                buffers.pack();
                let found = comm.run_raw(description.operation(buffers))?;
                buffers.unpack(found);
                status.write(buffers.status());
                Ok(())
            }
            Mode::Nonblocking(request) => {
                request.check()?;
                buffers.pack();
                // SAFETY: the program's buffers, the stagings' bytes and a kernel all stay put when
                // their owners move into the request.
                let Some(running) = unsafe { comm.start_raw(description.operation(buffers)) }?
                else {
                    buffers.unpack(Default::default());
                    return request.create(Operation::ended(comm.clone(), Status::EMPTY));
                };
                let unpacks = buffers.unpacks();
                let call = running.holding(description.owning(std::mem::take(buffers)));
                request.create(Operation::started(comm.clone(), call, unpacks))
            }
            Mode::Persistent(info, request) => info
                .ignore()
                .and_then(|()| plan(comm, description, std::mem::take(buffers), request)),
        }
    }

    /// Makes a call that has nothing to do.
    fn skip(self, comm: Ref<Communicator>, outcome: Status) -> Result {
        match self.mode() {
            Mode::Blocking(status) => {
                status.write(outcome);
                Ok(())
            }
            Mode::Nonblocking(request) => request.create(Operation::ended(comm, outcome)),
            Mode::Persistent(_, request) => {
                request.create(Operation::planned_as_nothing(comm, outcome))
            }
        }
    }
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
