//! Calls with their types erased: the layer under the typed calls, and under the C interface.
//!
//! An [`Operation`] describes one call in bytes. [`Call::new`](crate::call::Call::new) takes a
//! function that makes one, and the result runs in every form.
//!
//! ```
//! use rcoll::call::Call;
//! use rcoll::raw::{Element, Exchange, Span};
//! use rcoll::{Collective, Result};
//!
//! # fn main() -> Result<()> {
//! let world = rcoll::init()?;
//! let mut triples = [0u8; 30];
//! world.run(Call::new(&mut triples, (), |triples, ()| {
//!     let element = Element::opaque(3).unwrap();
//!     // SAFETY: these are 10 elements of 3 bytes, borrowed for as long as the call.
//!     let output = unsafe { Span::from_raw_parts(triples.as_mut_ptr(), 10) };
//!     Ok(Exchange { output: Some(output), ..Exchange::new(Collective::BROADCAST, element) }.into())
//! }))?;
//! # Ok(()) }
//! ```

mod check;

use std::marker::PhantomData;

pub use crate::request::Running;
use bytemuck::Pod;
pub use rcoll_core::element::Element;
pub use rcoll_core::engine::Selector;
pub use rcoll_core::kernel::{Fusion, Kernel};
use rcoll_core::op::{Op, Vectorised};
pub use rcoll_core::signature::Operator;

pub(crate) use self::check::{Checked, Seat};
pub use crate::buffer::Layout;
pub use crate::problem::Folding;
use crate::{Collective, Rank};

/// One call, as this rank makes it.
pub enum Operation<'a> {
    /// A collective.
    Collective(Exchange<'a>),
    /// A point-to-point send.
    Send {
        /// What to send.
        input: Span<'a, Read>,
        /// Its type.
        element: Element,
        /// The receiver.
        to: Rank,
        /// What the receiver selects it by.
        tag: u32,
        /// Whether the send ends only once a receive has taken it.
        synchronous: bool,
    },
    /// A point-to-point receive.
    Receive {
        /// Room for the message, which may be shorter.
        output: Span<'a, Write>,
        /// Its type.
        element: Element,
        /// Which messages to take.
        selector: Selector,
    },
    /// Waits for a point-to-point message, and leaves it for a receive.
    Probe(Selector),
}

impl Operation<'_> {
    /// The length of its longer buffer.
    #[inline(always)]
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Operation::Collective(Exchange { input, output, element, .. }) => {
                let counts =
                    [input.as_ref().map(|span| span.count), output.as_ref().map(|span| span.count)];
                counts.into_iter().flatten().max().unwrap_or(0) * element.size()
            }
            Operation::Send { input, element, .. } => input.count * element.size(),
            Operation::Receive { output, element, .. } => output.count * element.size(),
            Operation::Probe(_) => 0,
        }
    }
}

/// A collective, as this rank calls it.
///
/// The buffers' lengths give the count. A buffer or layout that this rank's part does not use is
/// ignored. Without an input the call is in place, and the output is its one buffer: at the root of
/// a scatter it holds all blocks, and away from the root of a reduce or gather it is only read.
pub struct Exchange<'a> {
    /// Which collective. An all-to-all without an input turns into the in-place kind by itself.
    pub collective: Collective,
    /// The type of both buffers.
    pub element: Element,
    /// The root, or 0.
    pub root: Rank,
    /// What is read.
    pub input: Option<Span<'a, Read>>,
    /// What is written.
    pub output: Option<Span<'a, Write>>,
    /// The operator of a reduction.
    pub reduction: Option<Reduction<'a>>,
    /// In a v form, the blocks that are sent, where there are several.
    pub sends: Layout<'a>,
    /// In a v form, the blocks that are received, where there are several.
    pub receives: Layout<'a>,
}

impl Exchange<'_> {
    /// A collective with no buffers, root or operator yet.
    #[inline]
    pub fn new(collective: Collective, element: Element) -> Self {
        let (sends, receives) = Default::default();
        Exchange {
            collective,
            element,
            root: 0,
            input: None,
            output: None,
            reduction: None,
            sends,
            receives,
        }
    }
}

impl<'a> From<Exchange<'a>> for Operation<'a> {
    #[inline]
    fn from(exchange: Exchange<'a>) -> Self {
        Operation::Collective(exchange)
    }
}

/// An operator with its type erased.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    /// Does the work.
    pub kernel: &'a dyn Kernel,
    /// What ranks compare. Calls with the same signature must have the same folding.
    pub operator: Operator,
    /// What algorithms must know.
    pub folding: Folding,
}

impl<'a> Reduction<'a> {
    /// The reduction of a typed operator.
    #[inline]
    pub fn of<T: Pod, O: Op<T>>(kernel: &'a Vectorised<T, O>) -> Self {
        let wide = size_of::<O::Wide>();
        let folding = Folding {
            commutative: O::CODE != Operator::ORDERED,
            wide,
            finishes: O::FINISHES || wide != size_of::<T>(),
        };
        Reduction { kernel, operator: O::CODE, folding }
    }
}

/// Marks a [`Span`] that is only read.
pub enum Read {}

/// Marks a [`Span`] that is written.
pub enum Write {}

/// Borrowed elements, whose size the operation states.
pub struct Span<'a, Access> {
    start: *mut u8,
    count: usize,
    /// The size of an element, where the span came from a slice and so can vouch for it.
    size: Option<usize>,
    borrow: PhantomData<(&'a (), Access)>,
}

impl<Access> Span<'_, Access> {
    /// `count` elements from `start`, at any alignment.
    ///
    /// # Safety
    ///
    /// Until the call has ended, `start` is valid for that many of the operation's elements from
    /// any thread. Nothing writes the elements that the call reads, and nothing else uses those
    /// that it writes. If `count` is 0, `start` may be anything.
    #[inline]
    pub unsafe fn from_raw_parts(start: *mut u8, count: usize) -> Self {
        let start = if count == 0 { std::ptr::dangling_mut() } else { start };
        Span { start, count, size: None, borrow: PhantomData }
    }

    /// The bytes, for elements of `size`.
    #[inline]
    pub(crate) fn bytes(&self, size: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(
            self.start,
            self.count * self.size.map_or(size, |own| own.min(size)),
        )
    }
}

impl<'a, T: Pod> From<&'a [T]> for Span<'a, Read> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        Span {
            start: slice.as_ptr().cast_mut().cast(),
            count: slice.len(),
            size: Some(size_of::<T>()),
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Pod> From<&'a mut [T]> for Span<'a, Write> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        Span {
            start: slice.as_mut_ptr().cast(),
            count: slice.len(),
            size: Some(size_of::<T>()),
            borrow: PhantomData,
        }
    }
}
