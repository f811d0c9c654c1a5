//! Operators, and what one means for a datatype.

mod arithmetic;
mod extended;
mod user;

use aliasable::boxed::AliasableBox;
use rcoll::raw::{Element, Reduction};

pub use self::arithmetic::Arithmetic;
pub use self::extended::{ComplexOf, LongDouble, Quad};
pub use self::user::Function;
use self::user::UserKernel;
use super::Type;
use crate::arguments::{Address, Op};
use crate::error::{Error, Result, error};
use crate::handle::{Ref, object};
use crate::{abi, lock};

pub enum Operator {
    Predefined,
    User { function: Function, commutative: bool },
}

object!(Operator: Op, "operator", ERR_OP, OP_NULL, |handle| {
    use abi::*;
    matches!(handle, SUM..=PROD | BAND..=BXOR | LAND..=LXOR | MINLOC | MAXLOC | REPLACE | NO_OP)
        .then_some(&Operator::Predefined)
});

/// An operator on the packed items of one datatype.
pub struct Fold {
    pub element: Element,
    /// How many elements make an item.
    pub per_item: usize,
    kernel: Kernel,
}

enum Kernel {
    Predefined(&'static Reduction<'static>),
    /// On the heap, so that no pointer leads into a call's description, which can then stay in
    /// registers, and move while the call runs. A plain `Box` would then claim to be the only pointer.
    User(AliasableBox<UserKernel>),
}

impl Fold {
    #[inline(always)]
    pub fn new(op: Op, datatype: &Ref<Type>) -> Result<Fold> {
        if let Some(arithmetic) = datatype.arithmetic
            && let Some(reduction) = arithmetic.reduction(op)
        {
            let per_item = match datatype.handle().is_predefined() {
                true => 1,
                false => datatype.size() / arithmetic.element.size(),
            };
            return Ok(Fold {
                element: arithmetic.element,
                per_item,
                kernel: Kernel::Predefined(reduction),
            });
        }
        Fold::of_user(op, datatype)
    }

    #[inline(always)]
    fn of_user(op: Op, datatype: &Ref<Type>) -> Result<Fold> {
        let Operator::User { function, commutative } = *op.get()? else {
            return Err(undefined(op, datatype));
        };
        let element = Element::opaque(datatype.size())
            .ok_or_else(|| error!(ERR_TYPE, "the datatype is too large to reduce"))?;
        let kernel = UserKernel { function, commutative, datatype: datatype.clone() };
        Ok(Fold { element, per_item: 1, kernel: Kernel::User(Box::new(kernel).into()) })
    }

    #[inline]
    pub fn reduction(&self) -> Reduction<'_> {
        match &self.kernel {
            Kernel::Predefined(reduction) => **reduction,
            Kernel::User(kernel) => kernel.reduction(),
        }
    }

    /// `right = left ∘ right`, here and now.
    ///
    /// # Safety
    ///
    /// Both are `len` packed bytes, and apart.
    pub unsafe fn apply(&self, left: Address, right: Address, len: usize) {
        let Reduction { kernel, folding, .. } = self.reduction();
        let bytes = |start| std::ptr::slice_from_raw_parts_mut(start, len);
        // SAFETY: as the caller promises, and the widened copies are as long as the kernel needs.
        unsafe {
            if folding.wide == self.element.size() {
                return kernel.combine(left, right, right, len);
            }
            let [wide_left, mut wide_right] = [left, right].map(|start| {
                let mut wide = vec![0; len / self.element.size() * folding.wide];
                kernel.widen(bytes(start), &mut *wide);
                wide
            });
            let into = wide_right.as_mut_ptr();
            kernel.combine(wide_left.as_ptr(), into, into, wide_left.len());
            kernel.finish(&*wide_right, bytes(right), 2);
        }
    }
}

#[cold]
fn undefined(op: Op, datatype: &Type) -> Error {
    let (op, name) =
        (abi::name_of("MPI_Op", "", op.0 as i32).unwrap_or_default(), lock(&datatype.name));
    match name.is_empty() {
        true => error!(ERR_OP, "{op} is not defined for the elements of this derived datatype"),
        false => error!(ERR_OP, "{op} is not defined for {}", String::from_utf8_lossy(&name)),
    }
}
