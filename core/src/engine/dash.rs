//! Calls that end before the engine has even registered them.
//!
//! A caller that holds the engine, with no other call running, can take the steps of an
//! [express](super::express) call from its own stack. Whenever such a *dash* has to wait, it asks
//! its `pause` whether to keep trying, and tells it whether it got anywhere. If it gives up, the
//! call starts in the usual way, where the dash left off.

use std::sync::Arc;

use super::context::Record;
use super::site::{Site, scratch_len};
use super::wire::{Attempt, Token, Wanted};
use super::{CallId, Context, Engine, Launch, Letter, Selector, Status};
use crate::Result;
use crate::element::Element;
use crate::schedule::Schedule;

impl Engine {
    /// Like [`Engine::start`], but gives `None` if the collective has ended well.
    ///
    /// # Safety
    ///
    /// As for [`Engine::start`].
    #[inline(always)]
    pub(crate) unsafe fn dash(
        &mut self,
        launch: &Launch<'_>,
        schedule: &Arc<Schedule>,
        mut pause: impl FnMut(&mut Engine, bool) -> bool,
    ) -> Result<Option<CallId>> {
        let (context, memory) = (launch.context, launch.memory);
        let record = &self.contexts[context];
        let free = self.is_free(record);
        // A call that is resumed takes this same scratch memory.
        let scratch = self.spare_scratch.last_mut().map_or(&mut [][..], |spare| spare);
        let fits = memory.covers(schedule) && scratch_len(schedule) <= scratch.len();
        let Some(steps) = schedule.as_sequence().filter(|_| free && fits) else {
            return self.resume(launch, schedule, 0).map(Some);
        };
        let (heading, site, mut taken) =
            (record.heading(launch.signature), Site::new(memory, scratch), 0);
        let mut members = &record.membership.members;
        let attempt = loop {
            let before = taken;
            let attempt = site.sprint(heading, steps, &mut taken, members, &mut self.wire);
            if !matches!(attempt, Attempt::NotYet) || !pause(self, taken != before) {
                break attempt;
            }
            members = &self.contexts[context].membership.members;
        };
        self.wire.expected = None;
        match attempt {
            Attempt::Done => {}
            Attempt::NotYet | Attempt::Declined => {
                return self.resume(launch, schedule, taken).map(Some);
            }
            Attempt::Failed(error) => {
                self.contexts[context].number(*launch.signature);
                self.abort(context, (*error).clone());
                return Err(*error);
            }
        }
        self.settle();
        self.contexts[context].number(*launch.signature);
        self.compare_with_early(heading.context, heading.call);
        Ok(None)
    }

    /// Sends a letter if that needs no waiting. On `false` nothing has happened.
    ///
    /// # Safety
    ///
    /// The payload is valid.
    #[inline(always)]
    pub(crate) unsafe fn dash_send(&mut self, context: Context, letter: &Letter) -> bool {
        let (peer, header) = self.address(context, letter);
        let sent = self.is_free(&self.contexts[context])
            && !letter.synchronous
            && self.wire.send_letter_at_once(peer, header, letter.bytes);
        self.settle();
        sent
    }

    /// Receives a letter. On `None` nothing has happened.
    ///
    /// # Safety
    ///
    /// The buffer is valid, and nothing else uses it.
    #[inline(always)]
    pub(crate) unsafe fn dash_receive(
        &mut self,
        context: Context,
        selector: Selector,
        into: (*mut [u8], Element),
        mut pause: impl FnMut(&mut Engine, bool) -> bool,
    ) -> Option<Status> {
        if !self.is_free(&self.contexts[context]) {
            return None;
        }
        let ((context, selector), mut found) = (self.select(context, selector), None);
        let wanted = Wanted { token: Token::whole(0), context, selector, into: Some(into) };
        while matches!(self.wire.receive_letter_at_once(&wanted, &mut found), Attempt::NotYet)
            && pause(self, false)
        {}
        self.wire.expected = None;
        self.settle();
        found
    }

    #[inline(always)]
    fn is_free(&self, record: &Record) -> bool {
        self.running == 0 && record.failure.is_none()
    }
}
