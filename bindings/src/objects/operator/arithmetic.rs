//! Which predefined operators each kind of element has. The kernels are rcoll's own.

use bytemuck::{Pod, Zeroable};
use rcoll::op::{
    self, And, BitAnd, BitOr, BitXor, Located, Max, MaxLoc, Min, MinLoc, Or, Product, Sum,
    Vectorised, Xor,
};
use rcoll::raw::{Element, Operator, Reduction};

use crate::abi;
use crate::arguments::Op;

/// The predefined operators on one kind of element.
pub struct Arithmetic {
    pub element: Element,
    pub alignment: usize,
    /// By handle, from `MPI_OP_NULL`.
    reductions: [Option<Reduction<'static>>; (abi::MAXLOC - abi::OP_NULL + 1) as usize],
}

/// Each line is a constructor: the one that it extends, and the operators that it adds.
macro_rules! kinds {
    ($($kind:ident: $base:ident $([$($bound:ident)*])? $(+ $handle:ident $op:ident)*;)*) => {$(
        pub fn $kind<T: Pod>() -> Arithmetic
        where
            $($($bound: op::Op<T>,)*)?
            $($op: op::Op<T>,)*
        {
            Arithmetic::$base::<T>()$(.with::<T, _>(abi::$handle, $op))*
        }
    )*};
}

impl Arithmetic {
    pub fn none<T: Pod>() -> Arithmetic {
        Arithmetic {
            element: Element::of::<T>(),
            alignment: align_of::<T>(),
            reductions: [None; _],
        }
    }

    kinds! {
        complex: none + SUM Sum + PROD Product;
        real: complex [Sum Product] + MIN Min + MAX Max;
        logical: none + LAND And + LOR Or + LXOR Xor;
        bits: none + BAND BitAnd + BOR BitOr + BXOR BitXor;
        integer: real [Sum Product Min Max] + LAND And + LOR Or + LXOR Xor + BAND BitAnd + BOR BitOr + BXOR BitXor;
    }

    pub fn located<V: Pod + PartialOrd, I: Pod + PartialOrd>() -> Arithmetic {
        Arithmetic::none::<Pair<V, I>>()
            .with::<Pair<V, I>, _>(abi::MINLOC, MinLoc)
            .with::<Pair<V, I>, _>(abi::MAXLOC, MaxLoc)
    }

    fn with<T: Pod, O: op::Op<T> + 'static>(mut self, handle: i32, op: O) -> Arithmetic {
        // The kernel has no size, so nothing is allocated.
        let kernel = Box::leak(Box::new(Vectorised::<T, O>::new(op)));
        self.reductions[(handle - abi::OP_NULL) as usize] = Some(Reduction::of(kernel));
        self
    }

    #[inline]
    pub fn reduction(&self, op: Op) -> Option<&Reduction<'static>> {
        self.reductions.get(op.0.wrapping_sub(abi::OP_NULL.into()) as usize)?.as_ref()
    }
}

/// A value and its index, packed.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Pair<V, I> {
    value: V,
    index: I,
}

macro_rules! located {
    ($($op:ident)*) => {$(
        impl<V: Pod + PartialOrd, I: Pod + PartialOrd> op::Op<Pair<V, I>> for $op {
            type Wide = Pair<V, I>;
            const CODE: Operator = <$op as op::Op<Located<V>>>::CODE;

            /// rcoll's operator picks the winner, by which of the two has the lower index.
            #[inline(always)]
            fn combine(&self, a: Pair<V, I>, b: Pair<V, I>) -> Pair<V, I> {
                let order = u64::from({ a.index } > { b.index });
                let (first, second) = (Located { value: a.value, index: order }, Located { value: b.value, index: 1 - order });
                if op::Op::<Located<V>>::combine(self, first, second).index == order { a } else { b }
            }
        }
    )*};
}
located!(MinLoc MaxLoc);
