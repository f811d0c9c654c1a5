//! What a request stands for.

use std::sync::Arc;

use rcoll::Persistent;

use super::Communicator;
use crate::error::{Result, ensure};
use crate::handle::{Loan, Ref, object};
use crate::status::Status;
use crate::transfer::Buffers;

type Pending = rcoll::Request<Buffers>;

pub struct Operation {
    comm: Ref<Communicator>,
    work: Work,
    /// From its end until the program has been told.
    outcome: Option<Result<Status>>,
    active: bool,
    cancelled: bool,
    /// Whether its result must be unpacked, which only completing the request does.
    unpacks: bool,
}

enum Work {
    /// `None` once it has ended.
    Once(Option<Pending>),
    /// The send of a sendrecv, and then the receive.
    Both(Box<[Option<Pending>; 2]>),
    Persistent {
        call: Box<Persistent<Buffers>>,
        /// Lets a revocation find the communicator that it runs on.
        _twin: Option<Arc<rcoll::Communicator>>,
    },
    /// A persistent call with `MPI_PROC_NULL`.
    Nothing(Status),
}

object!(Operation: Request, "request", ERR_REQUEST, REQUEST_NULL);

impl Operation {
    #[inline]
    fn new(comm: Ref<Communicator>, work: Work, unpacks: bool) -> Operation {
        let active = matches!(work, Work::Once(_) | Work::Both(_));
        Operation { comm, work, outcome: None, active, cancelled: false, unpacks }
    }

    #[inline]
    pub fn started(comm: Ref<Communicator>, call: Pending, unpacks: bool) -> Operation {
        Operation::new(comm, Work::Once(Some(call)), unpacks)
    }

    pub fn both(
        comm: Ref<Communicator>,
        send: Pending,
        receive: Option<Pending>,
        unpacks: bool,
    ) -> Operation {
        Operation::new(comm, Work::Both(Box::new([Some(send), receive])), unpacks)
    }

    #[inline(always)]
    pub fn ended(comm: Ref<Communicator>, status: Status) -> Operation {
        Operation { outcome: Some(Ok(status)), ..Operation::new(comm, Work::Once(None), false) }
    }

    pub fn planned(
        comm: Ref<Communicator>,
        mut call: Persistent<Buffers>,
        twin: Option<Arc<rcoll::Communicator>>,
    ) -> Operation {
        let unpacks = call.buffers().unpacks();
        Operation::new(comm, Work::Persistent { call: Box::new(call), _twin: twin }, unpacks)
    }

    pub fn planned_as_nothing(comm: Ref<Communicator>, status: Status) -> Operation {
        Operation::new(comm, Work::Nothing(status), false)
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.active
    }

    #[inline]
    fn is_persistent(&self) -> bool {
        matches!(self.work, Work::Persistent { .. } | Work::Nothing(_))
    }

    #[inline]
    pub fn start(&mut self) -> Result {
        let mut start = || {
            ensure!(self.is_persistent(), ERR_REQUEST, "the request is not persistent");
            ensure!(
                !self.active,
                ERR_REQUEST,
                "the request was started again before it was completed"
            );
            if let Work::Persistent { call, .. } = &mut self.work {
                call.buffers().pack();
                call.start()?;
            }
            (self.active, self.cancelled) = (true, false);
            Ok(())
        };
        start().map_err(|error| error.on(&self.comm))
    }

    /// Withdraws a receive that has not found its message. Anything else runs to its end.
    pub fn cancel(&mut self) {
        self.cancelled |= match &mut self.work {
            Work::Once(Some(call)) => call.cancel(),
            Work::Persistent { call, .. } => call.cancel(),
            _ => false,
        };
    }

    /// Whether [`Operation::wait`] would return at once.
    #[inline]
    pub fn test(&mut self) -> bool {
        match &mut self.work {
            Work::Once(call) => call.as_mut().is_none_or(Pending::test),
            Work::Both(calls) => calls.iter_mut().flatten().all(Pending::test),
            Work::Persistent { call, .. } => call.test(),
            Work::Nothing(_) => true,
        }
    }

    /// Blocks until it has ended, and shows how. It stays active.
    pub fn wait(&mut self) -> Result<Status> {
        self.outcome().clone()
    }

    #[inline(always)]
    fn outcome(&mut self) -> &mut Result<Status> {
        if self.outcome.is_none() {
            self.outcome = Some(self.finish());
        }
        self.outcome.as_mut().expect("it was just set")
    }

    #[inline(never)]
    fn finish(&mut self) -> Result<Status> {
        let finish = |call: &mut Option<Pending>| match call.take() {
            Some(call) => Ok(call.wait()?.status()),
            None => Ok(Status::FROM_NOBODY),
        };
        let outcome: Result<Status> = match &mut self.work {
            Work::Once(call) => finish(call),
            Work::Both(calls) => finish(&mut calls[0]).and(finish(&mut calls[1])),
            Work::Persistent { call, .. } => {
                call.wait().map(|buffers| buffers.status()).map_err(Into::into)
            }
            Work::Nothing(status) => Ok(*status),
        };
        outcome.or_else(|error| {
            if self.cancelled { Ok(Status::CANCELLED) } else { Err(error.on(&self.comm)) }
        })
    }

    /// Blocks until one of `operations` has ended, and gives its position.
    pub fn wait_any(operations: &mut [Loan<Operation>]) -> Option<usize> {
        loop {
            let count = operations.len();
            let mut calls: Vec<rcoll::Awaited<Buffers>> = Vec::with_capacity(count);
            for operation in operations.iter_mut() {
                calls.push(match &mut operation.work {
                    Work::Once(Some(call)) => call.into(),
                    Work::Persistent { call, .. } => (&mut **call).into(),
                    Work::Both(both) => match both
                        .iter_mut()
                        .flatten()
                        .find_map(|call| (!call.test()).then_some(call))
                    {
                        Some(call) => call.into(),
                        None => break,
                    },
                    Work::Once(None) | Work::Nothing(_) => break,
                });
            }
            if calls.len() < count {
                // One has ended, but it must not hide those before it.
                return operations.iter_mut().position(|operation| operation.test());
            }
            let position = rcoll::wait_any(calls)?;
            if !matches!(operations[position].work, Work::Both(_)) {
                return Some(position);
            }
        }
    }
}

impl Loan<Operation> {
    /// Waits, gives `report` the status if all went well, and makes it inactive. Also says whether
    /// the handle has ended with that.
    #[inline(always)]
    pub fn complete(mut self, report: impl FnOnce(&Status)) -> (Result, bool) {
        let outcome = self.outcome().as_ref().map(report).map_err(Clone::clone);
        let freed = !self.is_persistent();
        if freed {
            self.free();
        } else {
            (self.active, self.outcome) = (false, None);
        }
        (outcome, freed)
    }

    /// Ends the handle, and leaves the call to finish by itself.
    pub fn abandon(mut self) -> Result {
        if self.active && self.unpacks {
            ensure!(
                self.test() || self.cancelled,
                ERR_REQUEST,
                "a receive with a noncontiguous datatype must be completed, not freed, or its data would never arrive"
            );
        }
        self.free();
        Ok(())
    }
}
