//! Point-to-point calls.

use super::Call;
#[cfg(doc)]
use crate::Communicator;
use crate::buffer::{Input, Output};
use crate::raw::{Element, Operation, Selector};
use crate::{Rank, Status};

/// Stands for any source, or any tag, in a receive or a probe.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// A source or a tag of type `T`, or [`Any`]. A [`Selector`] makes that choice at run time.
///
/// An `Option` will not do, since the `None` at an open edge of a grid means nobody, and not anybody:
///
/// ```compile_fail,E0277
/// # let world = rcoll::init()?;
/// let (source, _) = world.grid(&[world.size()], &[false])?.shift(0, 1)?;
/// world.receive(&mut [0u8], source, 0)?;
/// # Ok::<(), rcoll::Error>(())
/// ```
pub trait OrAny<T> {
    /// The value, or `None` for any.
    fn or_any(self) -> Option<T>;
}

impl<T> OrAny<T> for Any {
    #[inline]
    fn or_any(self) -> Option<T> {
        None
    }
}

impl OrAny<Rank> for Rank {
    #[inline]
    fn or_any(self) -> Option<Rank> {
        Some(self)
    }
}

impl OrAny<u32> for u32 {
    #[inline]
    fn or_any(self) -> Option<u32> {
        Some(self)
    }
}

impl OrAny<Rank> for Selector {
    #[inline]
    fn or_any(self) -> Option<Rank> {
        self.source
    }
}

impl OrAny<u32> for Selector {
    #[inline]
    fn or_any(self) -> Option<u32> {
        self.tag
    }
}

#[inline]
pub(crate) fn selector(from: impl OrAny<Rank>, tag: impl OrAny<u32>) -> Selector {
    Selector { source: from.or_any(), tag: tag.or_any() }
}

#[inline]
fn letter<I: Input>(input: I, to: Rank, tag: u32, synchronous: bool) -> Call<I, (Rank, u32, bool)> {
    Call::new(input, (to, tag, synchronous), |input, &(to, tag, synchronous)| {
        let element = Element::of::<I::Element>();
        Ok(Operation::Send { input: I::elements(input)?.into(), element, to, tag, synchronous })
    })
}

/// See [`Communicator::send`].
#[inline]
pub fn send<I: Input>(input: I, to: Rank, tag: u32) -> Call<I, (Rank, u32, bool)> {
    letter(input, to, tag, false)
}

/// A [`send`] that ends only once a receive has taken the message.
#[inline]
pub fn send_synchronous<I: Input>(input: I, to: Rank, tag: u32) -> Call<I, (Rank, u32, bool)> {
    letter(input, to, tag, true)
}

/// See [`Communicator::receive`]. It gives back the buffer and the message's [`Status`].
#[inline]
pub fn receive<O: Output>(
    output: O,
    from: impl OrAny<Rank>,
    tag: impl OrAny<u32>,
) -> Call<(O, Status), Selector> {
    Call::new((output, Status::default()), selector(from, tag), |(output, _), &selector| {
        Ok(Operation::Receive {
            output: output.elements_mut()?.into(),
            element: Element::of::<O::Element>(),
            selector,
        })
    })
    .recording(|(_, slot), status| *slot = status)
}

/// See [`Communicator::probe`].
pub fn probe(from: impl OrAny<Rank>, tag: impl OrAny<u32>) -> Call<Status, Selector> {
    Call::new(Status::default(), selector(from, tag), |_, &selector| Ok(Operation::Probe(selector)))
        .recording(|slot, status| *slot = status)
}
