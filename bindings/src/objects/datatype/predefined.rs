//! The predefined datatypes, as gcc and gfortran lay them out on 64-bit Linux.

use std::ffi::c_char;
use std::sync::LazyLock;

use rcoll::{Complex32, Complex64, f16};

use super::{Layout, Sequence, Type};
use crate::abi::*;
use crate::objects::operator::{Arithmetic, ComplexOf, LongDouble, Quad};

/// By handle, from `MPI_DATATYPE_NULL`.
static TYPES: LazyLock<[Option<Box<Type>>; 256]> = LazyLock::new(|| {
    std::array::from_fn(|index| named(DATATYPE_NULL + index as i32).map(Box::new))
});

#[inline]
pub fn find(handle: i32) -> Option<&'static Type> {
    TYPES.get(handle.wrapping_sub(DATATYPE_NULL) as usize)?.as_deref()
}

fn named(handle: i32) -> Option<Type> {
    let name = Vec::from(name_of("MPI_Datatype", "", handle)?).into();
    Some(Type { name, committed: true.into(), nesting: 0, ..describe(handle)? })
}

fn describe(handle: i32) -> Option<Type> {
    use Arithmetic as A;
    match handle {
        SIGNED_CHAR | INT8_T | INTEGER1 => element(A::integer::<i8>()),
        UNSIGNED_CHAR | UINT8_T => element(A::integer::<u8>()),
        CHAR | CHARACTER => element(A::integer::<c_char>()),
        SHORT | INT16_T | INTEGER2 => element(A::integer::<i16>()),
        UNSIGNED_SHORT | UINT16_T => element(A::integer::<u16>()),
        INT | INT32_T | INTEGER | INTEGER4 => element(A::integer::<i32>()),
        UNSIGNED | UINT32_T => element(A::integer::<u32>()),
        LONG | LONG_LONG | INT64_T | INTEGER8 | AINT | COUNT | OFFSET => {
            element(A::integer::<i64>())
        }
        UNSIGNED_LONG | UNSIGNED_LONG_LONG | UINT64_T => element(A::integer::<u64>()),
        INTEGER16 => element(A::integer::<i128>()),

        REAL2 => element(A::real::<f16>()),
        FLOAT | REAL | REAL4 => element(A::real::<f32>()),
        DOUBLE | DOUBLE_PRECISION | REAL8 => element(A::real::<f64>()),
        LONG_DOUBLE => element(A::real::<LongDouble>()),
        REAL16 => element(A::real::<Quad>()),

        COMPLEX4 => element(A::complex::<ComplexOf<f16>>()),
        C_FLOAT_COMPLEX | CXX_FLOAT_COMPLEX | COMPLEX | COMPLEX8 => {
            element(A::complex::<Complex32>())
        }
        C_DOUBLE_COMPLEX | CXX_DOUBLE_COMPLEX | DOUBLE_COMPLEX | COMPLEX16 => {
            element(A::complex::<Complex64>())
        }
        C_LONG_DOUBLE_COMPLEX | CXX_LONG_DOUBLE_COMPLEX => {
            element(A::complex::<ComplexOf<LongDouble>>())
        }
        COMPLEX32 => element(A::complex::<ComplexOf<Quad>>()),

        C_BOOL | CXX_BOOL | LOGICAL1 => element(A::logical::<u8>()),
        LOGICAL2 => element(A::logical::<i16>()),
        LOGICAL | LOGICAL4 => element(A::logical::<i32>()),
        LOGICAL8 => element(A::logical::<i64>()),
        LOGICAL16 => element(A::logical::<i128>()),
        BYTE => element(A::bits::<u8>()),
        PACKED => element(A::none::<u8>()),
        WCHAR => element(A::none::<i32>()),

        SHORT_INT => pair(SHORT, INT, A::located::<i16, i32>()),
        MPI_2INT | MPI_2INTEGER => pair(INT, INT, A::located::<i32, i32>()),
        LONG_INT => pair(LONG, INT, A::located::<i64, i32>()),
        FLOAT_INT => pair(FLOAT, INT, A::located::<f32, i32>()),
        DOUBLE_INT => pair(DOUBLE, INT, A::located::<f64, i32>()),
        LONG_DOUBLE_INT => pair(LONG_DOUBLE, INT, A::located::<LongDouble, i32>()),
        MPI_2REAL => pair(REAL, REAL, A::located::<f32, f32>()),
        MPI_2DOUBLE_PRECISION => pair(DOUBLE, DOUBLE, A::located::<f64, f64>()),
        _ => None,
    }
}

fn element(arithmetic: Arithmetic) -> Option<Type> {
    let size = arithmetic.element.size();
    let (layout, sequence) = (Layout::element(size, arithmetic.alignment), Sequence::element(size));
    Type::new(layout, sequence, Some(Box::leak(arithmetic.into())), 0).ok()
}

fn pair(value: i32, index: i32, arithmetic: Arithmetic) -> Option<Type> {
    let (value, index) = (describe(value)?, describe(index)?);
    let offset = value.size().next_multiple_of(index.alignment) as i64;
    let fields = Type::of_fields(&[(1, &value, 0), (1, &index, offset)]).ok()?;
    Some(Type { arithmetic: Some(Box::leak(arithmetic.into())), ..fields })
}
