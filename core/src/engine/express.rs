//! The express call: a short call that runs alone goes through its steps in order, and posts nothing.
//!
//! That is what most small calls are, and their cost is all in bookkeeping. As soon as anything else
//! happens in the engine, or a step cannot simply end, the call becomes one like any other.

use super::wire::{Attempt, Wanted};
use super::{CallId, Engine};

#[derive(Clone, Copy)]
pub(super) enum Express {
    Collective(CallId),
    Receive(Wanted),
}

impl Express {
    #[inline]
    pub fn id(&self) -> CallId {
        match self {
            Express::Collective(id) => *id,
            Express::Receive(wanted) => CallId(wanted.token.call),
        }
    }
}

impl Engine {
    /// Starts a call as the express one, if it is alone.
    #[inline(always)]
    pub(super) fn try_express(&mut self, call: Express) {
        self.express = Some(call);
        if self.running == 1 {
            self.sprint();
        } else {
            self.leave_express();
            self.settle();
        }
    }

    /// Takes the express call as far as it can go. Returns whether it got anywhere.
    pub(super) fn sprint(&mut self) -> bool {
        let Some(express) = &self.express else { return false };
        let id = express.id();
        let call = &mut self.calls[id.index()];
        let before = call.run.position();
        let attempt = match express {
            Express::Collective(_) => {
                call.run.sprint(&self.contexts[call.context].membership.members, &mut self.wire)
            }
            Express::Receive(wanted) => self.wire.receive_letter_at_once(wanted, &mut call.matched),
        };
        let (context, moved) = (call.context, call.run.position() != before);
        match attempt {
            Attempt::NotYet => return moved,
            Attempt::Done => self.end(id, None),
            Attempt::Declined => self.leave_express(),
            Attempt::Failed(error) => self.fail(context, *error),
        }
        self.settle();
        true
    }

    /// Turns the express call, if there is one, into one like any other. `settle` must follow.
    #[inline]
    pub(super) fn leave_express(&mut self) {
        if self.express.is_some() {
            self.post_express();
        }
    }

    fn post_express(&mut self) {
        self.wire.expected = None;
        match self.express.take() {
            Some(Express::Collective(id)) => self.unfold(id),
            Some(Express::Receive(wanted)) => self.wire.want(wanted),
            None => {}
        }
    }
}
