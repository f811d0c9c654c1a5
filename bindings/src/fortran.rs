//! The symbols that `mpif.h` declares besides the calls.

use crate::abi::{SENTINELS, SUCCESS};
use crate::arguments::Address;

const COMMON_BYTES: usize = 80;

/// gfortran aligns a common block for vectors.
#[repr(C, align(16))]
struct Common([u8; COMMON_BYTES]);

/// The dynamic linker makes this and the program's common block one.
#[unsafe(export_name = "rcoll_sentinels_")]
static mut COMMON: Common = Common([0; COMMON_BYTES]);

/// What C would have passed in place of `address`.
#[inline]
pub fn address(address: Address) -> Address {
    let offset = address.addr().wrapping_sub((&raw const COMMON).addr());
    if offset >= COMMON_BYTES {
        return address;
    }
    let sentinel = SENTINELS.iter().find(|sentinel| sentinel.2 == offset);
    sentinel.map_or(address, |sentinel| sentinel.3 as Address)
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_null_copy_fn_(
    _: &i32,
    _: &i32,
    _: Address,
    _: Address,
    _: Address,
    keep: &mut i32,
    ierror: &mut i32,
) {
    (*keep, *ierror) = (0, SUCCESS);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_dup_fn_(
    _: &i32,
    _: &i32,
    _: Address,
    value: &i64,
    copy: &mut i64,
    keep: &mut i32,
    ierror: &mut i32,
) {
    (*copy, *keep, *ierror) = (*value, 1, SUCCESS);
}

#[unsafe(no_mangle)]
extern "C" fn mpi_comm_null_delete_fn_(_: &i32, _: &i32, _: Address, _: Address, ierror: &mut i32) {
    *ierror = SUCCESS;
}
