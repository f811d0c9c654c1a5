//! The unit that transports carry: a [`Header`] and `header.len` bytes of payload.

use bytemuck::{Pod, Zeroable, cast};

use crate::signature::Signature;

/// Ranks work together exactly when this is the same on all of them.
pub const WIRE_VERSION: u32 = 1;

/// What precedes every payload, in the host's byte order.
///
/// A transport reads `len` and nothing else. At 40 bytes, a header shares one cache line with 8
/// bytes of the transport's own and 16 of payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The communicator or lane.
    pub context: u64,
    /// The number of the call in its context.
    pub call: u32,
    /// Tells apart the messages of one call between two ranks, or holds the user's tag.
    pub tag: u32,
    /// Bytes of payload in this frame.
    pub len: u32,
    /// The sender's view of the call.
    pub signature: Signature,
    /// What the frame is for.
    pub kind: Kind,
}

const _: () = assert!(size_of::<Header>() == 40);

impl Header {
    /// The header of an eager frame, put together in whole words. It is read back in words at once,
    /// and a load that spans two fresh stores has to wait for both.
    #[inline(always)]
    pub(crate) fn eager(
        context: u64,
        call: u32,
        tag: u32,
        len: u32,
        signature: &Signature,
    ) -> Header {
        let Signature { count, root, element, collective, operator } = *signature;
        let count: [u32; 2] = cast(count);
        let codes = [cast([cast::<_, u8>(collective), cast(operator)]), Kind::EAGER.0];
        let word = cast::<[u32; 2], u64>;
        cast([
            context,
            word([call, tag]),
            word([len, count[0]]),
            word([count[1], root]),
            word([cast(element), cast(codes)]),
        ])
    }

    /// Like `==`, but by words and without a branch.
    #[inline(always)]
    pub(crate) fn is(&self, other: &Header) -> bool {
        let [ours, theirs] = [self, other].map(bytemuck::cast_ref::<_, [u64; 5]>);
        ours.iter().zip(theirs).fold(0, |differences, (a, b)| differences | a ^ b) == 0
    }
}

/// What a frame is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Kind(u16);

impl Kind {
    /// The next piece of a message, charged to the sender's budget for early data.
    pub const EAGER: Kind = Kind(0);
    /// The rest of a message waits at the sender until it is granted.
    pub const ASK: Kind = Kind(1);
    /// The receiver is ready for the message that was asked about.
    pub const GRANT: Kind = Kind(2);
    /// The next piece of a message that was granted.
    pub const GRANTED: Kind = Kind(3);
    /// A grant of a bulk transfer, which the receiver posted under the key `signature.count`.
    pub const GRANT_BULK: Kind = Kind(4);
    /// Gives back `signature.count` bytes of budget.
    pub const CREDIT: Kind = Kind(5);
}

#[cfg(test)]
#[test]
fn a_header_made_of_words_has_each_field_in_its_place() {
    let header: Header = bytemuck::pod_read_unaligned(&Vec::from_iter((1..=38).chain([0, 0])));
    let Header { context, call, tag, len, signature, .. } = header;
    assert_eq!(Header::eager(context, call, tag, len, &signature), header);
}
