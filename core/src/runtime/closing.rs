//! Leaving the group, so that all that this rank sent still arrives.

use std::time::{Duration, Instant};

use super::{Access, Runtime};
use crate::control::Event;
use crate::engine::Engine;
use crate::{Error, Result};

/// How long a drop waits for abandoned calls to end and for frames to be delivered.
const DROP_PATIENCE: Duration = Duration::from_secs(10);
/// When to start asking peers to read what is on its way. One that computes polls only once a second.
const FIRST_NUDGE: Duration = Duration::from_millis(100);
/// How long `close` waits for peers to reach this rank's last collective, and object to it.
const OBJECTIONS: Duration = Duration::from_secs(2);
/// How often they are asked.
const ASK_EVERY: Duration = Duration::from_millis(20);
/// How long the control plane gets to say goodbye.
const GOODBYE: Duration = Duration::from_secs(1);
/// Not everything that closing waits for rings the bell.
const NAP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Close,
    Drop,
    Panic,
}

impl Runtime {
    /// Lets running calls end, delivers what was sent, and leaves the group. Gives the first error
    /// that no call has returned. Later calls fail with [`Error::Closed`].
    pub fn close(&self) -> Result<()> {
        self.leave(Manner::Close)
    }

    fn leave(&self, manner: Manner) -> Result<()> {
        let mut access = self.access()?;
        if std::mem::replace(&mut access.state().closed, true) {
            return Ok(());
        }
        if manner != Manner::Panic {
            access.finish((manner == Manner::Drop).then(|| Instant::now() + DROP_PATIENCE));
        }
        if manner == Manner::Close {
            access.await_objections();
        }
        let late = access.engine().late_error();
        access.engine().shut_down(Error::Closed);
        let observer = access.state().observation.as_ref().and_then(|seen| seen.observer.clone());
        drop(access);
        observer.iter().for_each(|observer| observer.closed());

        self.shared.background.stop();
        if let Some(control) = &self.shared.control {
            control.leave(manner != Manner::Panic, Instant::now() + GOODBYE);
        }
        // Only now, so that peers learn why the links end.
        let mut access = self.access()?;
        let transport = access.engine().release_transport();
        access.state().manners.end_of_turn = None;
        drop(access);
        drop(transport);
        late.map_or(Ok(()), Err)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        match self.leave(if std::thread::panicking() { Manner::Panic } else { Manner::Drop }) {
            // The sockets and the shared memory are the parent's, and the threads are not here.
            Err(Error::Forked) => std::mem::forget(self.shared.clone()),
            Err(error) => {
                crate::log::warn!(
                    "the group was dropped with an error that no call returned: {error}"
                )
            }
            Ok(()) => {}
        }
    }
}

impl Access<'_> {
    fn finish(&mut self, deadline: Option<Instant>) {
        self.engine().withdraw_all();
        let (mut next_nudge, mut nudges) = (Instant::now() + FIRST_NUDGE, 0);
        self.linger(|engine| {
            if !engine.is_busy() && engine.transport().delivered() {
                return true;
            }
            let now = Instant::now();
            if now >= next_nudge {
                engine.nudge(nudges);
                (next_nudge, nudges) = (now + ASK_EVERY, nudges + 1);
            }
            let late = deadline.is_some_and(|deadline| now > deadline);
            if late {
                crate::log::warn!(
                    "the group was dropped before its last calls could reach their peers"
                );
            }
            late
        });
    }

    fn await_objections(&mut self) {
        let start = Instant::now();
        let mut next_question = start;
        self.linger(|engine| {
            let now = Instant::now();
            let ask = now >= next_question;
            if ask {
                next_question = now + ASK_EVERY;
            }
            engine.seek_confirmation(ask) || now > start + OBJECTIONS
        });
        // One last audit, of what peers sent for calls that have ended here.
        self.engine().hear(Event::Tick);
        self.engine().tick(Instant::now());
    }

    fn linger(&mut self, mut done: impl FnMut(&mut Engine) -> bool) {
        while !done(self.engine()) {
            self.sleep(NAP);
            self.read_mail();
        }
    }
}
