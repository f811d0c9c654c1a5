//! What every rank must agree on in one call.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::element::Element;

/// A one-byte code with named values. It is no enum, because any byte may arrive from a peer.
macro_rules! codes {
    ($(#[$doc:meta])* $code:ident { $($value:literal $constant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Pod, Zeroable, Serialize, Deserialize)]
        #[repr(transparent)]
        pub struct $code(u8);

        impl $code {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: $code = $code($value);)*

            /// Every value that has a name.
            pub const ALL: &[$code] = &[$($code($value)),*];

            /// The name in messages and settings.
            pub fn name(self) -> &'static str {
                match self.0 {
                    $($value => $name,)*
                    _ => "unknown",
                }
            }
        }

        impl fmt::Display for $code {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl fmt::Debug for $code {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

codes! {
    /// The kind of a call.
    Collective {
        0 BARRIER "barrier",
        1 BROADCAST "broadcast",
        2 REDUCE "reduce",
        3 ALLREDUCE "allreduce",
        4 REDUCE_SCATTER "reduce_scatter",
        5 SCAN "scan",
        6 EXCLUSIVE_SCAN "exclusive_scan",
        7 GATHER "gather",
        8 SCATTER "scatter",
        9 ALLGATHER "allgather",
        10 ALLTOALL "alltoall",
        11 ALLTOALL_IN_PLACE "alltoall_in_place",
        12 NEIGHBOR_ALLGATHER "neighbor_allgather",
        13 NEIGHBOR_ALLTOALL "neighbor_alltoall",
        14 REDUCE_SCATTERV "reduce_scatterv",
        15 ALLGATHERV "allgatherv",
        16 GATHERV "gatherv",
        17 SCATTERV "scatterv",
        18 ALLTOALLV "alltoallv",
        19 ALLTOALLV_IN_PLACE "alltoallv_in_place",
        20 NEIGHBOR_ALLGATHERV "neighbor_allgatherv",
        21 NEIGHBOR_ALLTOALLV "neighbor_alltoallv",
        22 SEND "send",
        23 RECEIVE "receive",
        24 AGREE "agree",
        25 SHRINK "shrink",
    }
}

impl Collective {
    /// Whether it is a v form, whose blocks differ in length.
    #[inline]
    pub fn is_varied(self) -> bool {
        self >= Collective::REDUCE_SCATTERV
    }

    /// Whether it runs along the edges of a topology.
    #[inline]
    pub fn is_neighborly(self) -> bool {
        use Collective as C;
        matches!(
            self,
            C::NEIGHBOR_ALLGATHER
                | C::NEIGHBOR_ALLTOALL
                | C::NEIGHBOR_ALLGATHERV
                | C::NEIGHBOR_ALLTOALLV
        )
    }

    /// Whether only the two ends of a message know its length. Such a message carries its own
    /// count in place of the call's.
    #[inline]
    pub fn has_pairwise_counts(self) -> bool {
        self >= Collective::GATHERV
    }

    /// Whether a rank can finish its part without having heard from all that it sent to.
    #[inline]
    pub(crate) fn may_end_unheard(self) -> bool {
        use Collective as C;
        self.has_root() || matches!(self, C::SCAN | C::EXCLUSIVE_SCAN) || self.is_neighborly()
    }

    /// Whether it runs on the control plane, and so on a failed communicator too.
    pub(crate) fn is_agreement(self) -> bool {
        matches!(self, Collective::AGREE | Collective::SHRINK)
    }

    /// Whether one rank has a special part.
    #[inline]
    pub fn has_root(self) -> bool {
        use Collective as C;
        matches!(self, C::BROADCAST | C::REDUCE | C::GATHER | C::SCATTER | C::GATHERV | C::SCATTERV)
    }
}

codes! {
    /// A reduction operator, as far as ranks can compare them.
    Operator {
        0 NONE "none",
        1 SUM "sum",
        2 PRODUCT "product",
        3 MIN "min",
        4 MAX "max",
        5 AND "and",
        6 OR "or",
        7 XOR "xor",
        8 BIT_AND "bit_and",
        9 BIT_OR "bit_or",
        10 BIT_XOR "bit_xor",
        11 AVERAGE "average",
        12 MIN_LOC "min_loc",
        13 MAX_LOC "max_loc",
        14 COMMUTATIVE "a commutative closure",
        15 ORDERED "an ordered closure",
    }
}

/// The arguments of a call that must be the same on every rank. Every frame carries them.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize,
)]
#[repr(C, packed(2))]
pub struct Signature {
    /// Elements in the vector, or in one block. For [`Collective::ALLGATHERV`] and
    /// [`Collective::REDUCE_SCATTERV`], in all blocks together.
    pub count: u64,
    /// The root. For the two collectives whose counts every rank knows, a digest of those counts.
    pub root: u32,
    /// The element type.
    pub element: Element,
    /// The kind of call.
    pub collective: Collective,
    /// The operator of a reduction.
    pub operator: Operator,
}

impl Signature {
    /// The signature of a call that has no count, root or operator.
    #[inline]
    pub fn of(collective: Collective) -> Signature {
        Signature { collective, ..Signature::default() }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Signature { count, root, element, collective, operator } = *self;
        if collective == Collective::BARRIER || collective.is_agreement() {
            return write!(f, "{collective}");
        }
        write!(f, "{collective}({count} x {element}")?;
        if operator != Operator::NONE {
            write!(f, ", {operator}")?;
        }
        if collective.has_root() {
            write!(f, ", root {root}")?;
        } else if root != 0 && collective != Collective::SEND {
            write!(f, ", counts with digest {root:08x}")?;
        }
        write!(f, ")")
    }
}
