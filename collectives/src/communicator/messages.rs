//! Blocking point-to-point calls.

use bytemuck::Pod;

use super::Communicator;
use super::launch::Prepared;
use crate::call::{self, OrAny, selector};
use crate::raw::Operation;
use crate::{Error, Rank, Result, Status};

/// # Point to point
///
/// Messages from one rank to another are received in the order in which they were sent, among those
/// that a receive selects. They never meet collective traffic. A wrong rank, and a receive that
/// times out, is too short or has the wrong type, fail that call alone and lose no message.
impl Communicator {
    /// Sends `input` to a rank. A short message leaves at once; a long one may wait for its receive.
    #[inline]
    pub fn send<T: Pod>(&self, input: &[T], to: Rank, tag: u32) -> Result<()> {
        self.run(call::send(input, to, tag)).map(drop)
    }

    /// Receives a message into the start of `output`. The source and the tag may be
    /// [`Any`](crate::Any).
    ///
    /// ```
    /// # let world = rcoll::init()?;
    /// # world.send(&[1.5, 2.5], 0, 7)?;
    /// let mut values = [0.0; 100];
    /// let status = world.receive(&mut values, rcoll::Any, 7)?;
    /// println!("rank {} sent {:?}", status.source, &values[..status.count]);
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    #[inline]
    pub fn receive<T: Pod>(
        &self,
        output: &mut [T],
        from: impl OrAny<Rank>,
        tag: impl OrAny<u32>,
    ) -> Result<Status> {
        self.run(call::receive(output, from, tag)).map(|(_, status)| status)
    }

    /// Sends and receives at once, so that ranks in a ring do not wait for each other for ever.
    #[inline]
    pub fn sendrecv<T: Pod>(
        &self,
        input: &[T],
        to: Rank,
        output: &mut [T],
        from: impl OrAny<Rank>,
        tag: u32,
    ) -> Result<Status> {
        let (mut send, mut receive) =
            (call::send(input, to, tag), call::receive(output, from, tag));
        self.run_both_raw(send.describe().0?, receive.describe().0?)
    }

    /// Runs two operations of the [`raw`](crate::raw) layer at once, each to its end. Gives the first
    /// error, or else what the second has found.
    #[inline(always)]
    pub fn run_both_raw(&self, first: Operation<'_>, second: Operation<'_>) -> Result<Status> {
        let (first, second) = (&self.prepare((Ok(first), None)), &self.prepare((Ok(second), None)));
        let mut status = Status::default();
        self.block_on_both(first, second, &mut status).map_err(|error| *error)?;
        Ok(status)
    }

    fn block_on_both(
        &self,
        first: &Prepared<'_>,
        second: &Prepared<'_>,
        status: &mut Status,
    ) -> Result<(), Box<Error>> {
        let mut access = self.access()?;
        if self.send_at_once(&mut access, first) {
            return self.run_other(&mut access, second, status);
        }
        // SAFETY: the borrows last until both waits are over. Should anything unwind before that,
        // dropping `access` ends the calls.
        let first = unsafe { self.launch(&mut access, first) }?;
        let second = self.run_other(&mut access, second, status);
        let Some(first) = first else { return second };
        if let Err(error) = &second
            && !access.engine().has_ended(first)
        {
            // The first may need the second, and its buffer cannot be given back before it ends.
            access.engine().abort(self.inner.context, Error::clone(error));
        }
        second.and(access.wait(first).map(drop).map_err(|error| self.blamed(error)))
    }

    /// Waits for a message, and says what it is without receiving it.
    pub fn probe(&self, from: impl OrAny<Rank>, tag: impl OrAny<u32>) -> Result<Status> {
        self.run(call::probe(from, tag))
    }

    /// Like [`probe`](Self::probe), but `None` if there is no such message yet.
    pub fn try_probe(
        &self,
        from: impl OrAny<Rank>,
        tag: impl OrAny<u32>,
    ) -> Result<Option<Status>> {
        let selector = selector(from, tag);
        self.check_selector(selector)?;
        let mut access = self.access()?;
        let found = access
            .engine()
            .probe(self.inner.context, selector)
            .inspect_err(|error| self.blame(error))?;
        if found.is_none() {
            access.make_way();
        }
        Ok(found)
    }
}
