//! Datatypes.

mod layout;
mod map;
mod predefined;
mod sequence;
#[cfg(test)]
mod tests;

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use self::layout::{Bounds, Layout, narrow};
pub use self::map::Cursor;
use self::sequence::Sequence;
use super::operator::Arithmetic;
use crate::arguments::Datatype;
use crate::error::{Result, ensure};
use crate::handle::{Ref, object};

pub struct Type {
    layout: Layout,
    pub sequence: Sequence,
    /// What the predefined operators do, if all its elements are of one kind.
    pub arithmetic: Option<&'static Arithmetic>,
    nesting: usize,
    committed: AtomicBool,
    pub name: Mutex<Vec<u8>>,
}

object!(Type: Datatype, "datatype", ERR_TYPE, DATATYPE_NULL, predefined::find);

impl Deref for Type {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl Type {
    /// Packing recurses through the nesting.
    pub const MAX_NESTING: usize = 256;

    fn new(
        layout: Layout,
        sequence: Sequence,
        arithmetic: Option<&'static Arithmetic>,
        nesting: usize,
    ) -> Result<Type> {
        ensure!(
            nesting <= Type::MAX_NESTING,
            ERR_TYPE,
            "datatypes may be nested {} deep at most",
            Type::MAX_NESTING
        );
        Ok(Type {
            layout,
            sequence,
            arithmetic,
            nesting,
            committed: false.into(),
            name: Mutex::default(),
        })
    }

    /// A type of this one's items, in another `layout`.
    pub fn arranged(&self, layout: Layout) -> Result<Type> {
        Type::new(layout, self.sequence.clone(), self.arithmetic, self.nesting + 1)
    }

    /// A struct. Each field is a number of items of a type, at an offset.
    pub fn of_fields(fields: &[(usize, &Type, i64)]) -> Result<Type> {
        let parts = fields
            .iter()
            .map(|&(count, field, offset)| field.contiguous(count)?.shifted(offset.into()));
        let layout = Layout::joined(parts.collect::<Result<_>>()?)?.padded();
        let sequence = Sequence::of(
            fields.iter().map(|(count, field, _)| (count * field.size(), field.sequence.clone())),
        );
        let filled = fields.iter().filter(|(count, field, _)| count * field.size() > 0);
        let arithmetic = filled
            .map(|(_, field, _)| field.arithmetic)
            .reduce(|a, b| a.filter(|&a| b.is_some_and(|b| std::ptr::eq(a, b))));
        let nesting = fields.iter().map(|(_, field, _)| field.nesting).max().unwrap_or(0);
        Type::new(layout, sequence, arithmetic.flatten(), nesting + 1)
    }

    pub fn commit(&self) {
        self.committed.store(true, Relaxed);
    }

    #[inline]
    pub fn is_committed(&self) -> bool {
        self.committed.load(Relaxed)
    }
}

impl Datatype {
    /// The type, for moving data.
    #[inline(always)]
    pub fn committed(self) -> Result<Ref<Type>> {
        let datatype = self.get()?;
        ensure!(datatype.is_committed(), ERR_TYPE, "the datatype has not been committed");
        Ok(datatype)
    }
}
