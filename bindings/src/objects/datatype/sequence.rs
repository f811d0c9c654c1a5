//! The basic elements of a datatype, as far as counting them needs.

use std::sync::Arc;

/// A sequence of elements, of which a datatype holds some number of repeats.
#[derive(Clone)]
pub struct Sequence {
    bytes: usize,
    elements: usize,
    /// The bytes that each of its parts takes. Empty for one element.
    parts: Arc<[(usize, Sequence)]>,
}

impl Sequence {
    pub fn element(bytes: usize) -> Sequence {
        Sequence { bytes, elements: 1, parts: Arc::default() }
    }

    /// So many bytes of each of `parts`, in turn.
    pub fn of(parts: impl IntoIterator<Item = (usize, Sequence)>) -> Sequence {
        let parts: Arc<[_]> = parts.into_iter().filter(|(bytes, _)| *bytes > 0).collect();
        let bytes = parts.iter().map(|(bytes, _)| bytes).sum();
        let elements = parts.iter().map(|(bytes, part)| bytes / part.bytes * part.elements).sum();
        Sequence { bytes, elements, parts }
    }

    /// How many elements the first `bytes` hold, unless they end within one.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        self.convert(bytes, &|bytes, elements| (bytes, elements))
    }

    /// How many bytes the first `elements` take.
    pub fn bytes_of(&self, elements: usize) -> Option<usize> {
        self.convert(elements, &|bytes, elements| (elements, bytes))
    }

    /// `direction` orders an amount's bytes and elements as what is given and what is wanted.
    fn convert(
        &self,
        amount: usize,
        direction: &impl Fn(usize, usize) -> (usize, usize),
    ) -> Option<usize> {
        if amount == 0 {
            return Some(0);
        }
        let (given, wanted) = direction(self.bytes, self.elements);
        let (mut total, mut rest) =
            (amount.checked_div(given)?.checked_mul(wanted)?, amount % given);
        for (bytes, part) in self.parts.iter() {
            let taken = rest.min(direction(*bytes, bytes / part.bytes * part.elements).0);
            (total, rest) = (total.checked_add(part.convert(taken, direction)?)?, rest - taken);
        }
        (rest == 0).then_some(total)
    }
}
