//! Collective calls. Each is one line in a table of who has which arguments.

use bytemuck::Pod;
use rcoll_core::op::{Op, Vectorised};

use super::Call;
#[cfg(doc)]
use crate::Communicator;
use crate::buffer::{Counts, Input, Layout, Output};
use crate::raw::{Element, Exchange, Operation, Reduction};
#[cfg(doc)]
use crate::topology::Neighborhood;
use crate::{Collective as C, Rank, Result};

/// The arguments of a collective apart from its buffers. `()` stands for one that it does not have.
pub struct Arguments<K = (), S = (), R = ()> {
    collective: C,
    root: Rank,
    kernel: K,
    sends: S,
    receives: R,
}

/// The arguments of a reduction of `T` by `O`.
pub type Reducing<T, O, S = ()> = Arguments<Vectorised<T, O>, S>;

/// The arguments of a v form with counts to send, counts to receive, or both.
pub type Counted<S, R> = Arguments<(), S, R>;

/// Marks the counts in [`Arguments`] that are there.
pub struct Given<L>(L);

/// An argument that a collective may not have.
trait Optional {
    #[inline]
    fn reduction(&self) -> Option<Reduction<'_>> {
        None
    }

    #[inline]
    fn blocks(&self) -> Layout<'_> {
        Layout::default()
    }
}

impl Optional for () {}

impl<T: Pod, O: Op<T>> Optional for Vectorised<T, O> {
    #[inline]
    fn reduction(&self) -> Option<Reduction<'_>> {
        Some(Reduction::of(self))
    }
}

impl<L: Counts> Optional for Given<L> {
    #[inline]
    fn blocks(&self) -> Layout<'_> {
        self.0.layout()
    }
}

#[inline]
fn moving<S, R>(collective: C, root: Rank, sends: S, receives: R) -> Arguments<(), S, R> {
    Arguments { collective, root, kernel: (), sends, receives }
}

#[inline]
fn reducing<T: Pod, O: Op<T>, S>(collective: C, root: Rank, op: O, sends: S) -> Reducing<T, O, S> {
    Arguments { collective, root, kernel: Vectorised::new(op), sends, receives: () }
}

#[inline]
fn exchange<'a, O: Output>(
    input: Option<&'a [O::Element]>,
    output: &'a mut O,
    arguments: &'a Arguments<impl Optional, impl Optional, impl Optional>,
) -> Result<Operation<'a>> {
    Ok(Operation::Collective(Exchange {
        collective: arguments.collective,
        element: Element::of::<O::Element>(),
        root: arguments.root,
        input: input.map(Into::into),
        output: Some(output.elements_mut()?.into()),
        reduction: arguments.kernel.reduction(),
        sends: arguments.sends.blocks(),
        receives: arguments.receives.blocks(),
    }))
}

#[inline]
fn apart<I: Input, O: Output<Element = I::Element>, K: Optional, S: Optional, R: Optional>(
    input: I,
    output: O,
    arguments: Arguments<K, S, R>,
) -> Call<(I, O), Arguments<K, S, R>> {
    Call::new((input, output), arguments, |(input, output), arguments| {
        exchange(Some(I::elements(input)?), output, arguments)
    })
}

#[inline]
fn in_place<O: Output, K: Optional, S: Optional, R: Optional>(
    buffer: O,
    arguments: Arguments<K, S, R>,
) -> Call<O, Arguments<K, S, R>> {
    Call::new(buffer, arguments, |buffer, arguments| exchange(None, buffer, arguments))
}

/// See [`Communicator::barrier`].
#[inline]
pub fn barrier() -> Call<()> {
    Call::new((), (), |(), ()| Ok(Exchange::new(C::BARRIER, Element::BYTE).into()))
}

/// Writes the function for each line: its name, its arguments after the buffers, and what they make.
/// `I` and `O` are the buffers' types, and `T` their element.
macro_rules! calls {
    ($owner:ident: $($name:ident $(| $in_place:ident)? <$($g:ident: $bound:path),*> ($($argument:ident: $type:ty),*) -> $made:ty = $make:expr;)*) => {$(
        #[doc = concat!("See [`", stringify!($owner), "::", stringify!($name), "`].")]
        #[inline]
        pub fn $name<T: Pod, I: Input<Element = T>, O: Output<Element = T>, $($g: $bound),*>(
            input: I, output: O, $($argument: $type),*
        ) -> Call<(I, O), $made> {
            apart(input, output, $make)
        }
        calls!(@in_place $($in_place)? <$($g: $bound),*> ($($argument: $type),*) -> $made = $make);
    )*};
    (@in_place $name:ident <$($g:ident: $bound:path),*> ($($argument:ident: $type:ty),*) -> $made:ty = $make:expr) => {
        #[doc = concat!("See [`Communicator::", stringify!($name), "`].")]
        #[inline]
        pub fn $name<T: Pod, O: Output<Element = T>, $($g: $bound),*>(buffer: O, $($argument: $type),*) -> Call<O, $made> {
            in_place(buffer, $make)
        }
    };
    (@in_place <$($rest:tt)*) => {};
}

calls! { Communicator:
    reduce | reduce_in_place <K: Op<T>> (op: K, root: Rank) -> Reducing<T, K> = reducing(C::REDUCE, root, op, ());
    allreduce | allreduce_in_place <K: Op<T>> (op: K) -> Reducing<T, K> = reducing(C::ALLREDUCE, 0, op, ());
    scan | scan_in_place <K: Op<T>> (op: K) -> Reducing<T, K> = reducing(C::SCAN, 0, op, ());
    exclusive_scan | exclusive_scan_in_place <K: Op<T>> (op: K) -> Reducing<T, K>
        = reducing(C::EXCLUSIVE_SCAN, 0, op, ());
    reduce_scatter | reduce_scatter_in_place <K: Op<T>> (op: K) -> Reducing<T, K>
        = reducing(C::REDUCE_SCATTER, 0, op, ());
    reduce_scatterv | reduce_scatterv_in_place <S: Counts, K: Op<T>> (counts: S, op: K) -> Reducing<T, K, Given<S>>
        = reducing(C::REDUCE_SCATTERV, 0, op, Given(counts));

    gather | gather_in_place <> (root: Rank) -> Arguments = moving(C::GATHER, root, (), ());
    scatter | scatter_in_place <> (root: Rank) -> Arguments = moving(C::SCATTER, root, (), ());
    allgather | allgather_in_place <> () -> Arguments = moving(C::ALLGATHER, 0, (), ());
    alltoall | alltoall_in_place <> () -> Arguments = moving(C::ALLTOALL, 0, (), ());

    gatherv | gatherv_in_place <R: Counts> (counts: R, root: Rank) -> Counted<(), Given<R>>
        = moving(C::GATHERV, root, (), Given(counts));
    scatterv | scatterv_in_place <S: Counts> (counts: S, root: Rank) -> Counted<Given<S>, ()>
        = moving(C::SCATTERV, root, Given(counts), ());
    allgatherv | allgatherv_in_place <R: Counts> (counts: R) -> Counted<(), Given<R>>
        = moving(C::ALLGATHERV, 0, (), Given(counts));
    alltoallv <S: Counts, R: Counts> (sends: S, receives: R) -> Counted<Given<S>, Given<R>>
        = moving(C::ALLTOALLV, 0, Given(sends), Given(receives));
}

calls!(@in_place broadcast <> (root: Rank) -> Arguments = moving(C::BROADCAST, root, (), ()));
calls!(@in_place alltoallv_in_place <R: Counts> (counts: R) -> Counted<(), Given<R>>
    = moving(C::ALLTOALLV, 0, (), Given(counts)));

calls! { Neighborhood:
    neighbor_allgather <> () -> Arguments = moving(C::NEIGHBOR_ALLGATHER, 0, (), ());
    neighbor_alltoall <> () -> Arguments = moving(C::NEIGHBOR_ALLTOALL, 0, (), ());
    neighbor_allgatherv <R: Counts> (counts: R) -> Counted<(), Given<R>>
        = moving(C::NEIGHBOR_ALLGATHERV, 0, (), Given(counts));
    neighbor_alltoallv <S: Counts, R: Counts> (sends: S, receives: R) -> Counted<Given<S>, Given<R>>
        = moving(C::NEIGHBOR_ALLTOALLV, 0, Given(sends), Given(receives));
}
