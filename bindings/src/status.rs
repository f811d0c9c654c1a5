//! `MPI_Status`.

use crate::abi;

/// Fortran's status is the same eight integers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub error: i32,
    /// In halves, since a status is aligned only for `int`.
    pub bytes: [u32; 2],
    pub cancelled: i32,
    pub unused: [i32; 2],
}

const _: () = assert!(size_of::<Status>() == 4 * abi::F_STATUS_SIZE as usize);

impl Status {
    /// Of anything but a receive.
    pub const EMPTY: Status = Status {
        source: abi::ANY_SOURCE,
        tag: abi::ANY_TAG,
        error: abi::SUCCESS,
        bytes: [0; 2],
        cancelled: 0,
        unused: [0; 2],
    };
    pub const FROM_NOBODY: Status = Status { source: abi::PROC_NULL, ..Status::EMPTY };
    pub const CANCELLED: Status = Status { cancelled: 1, ..Status::EMPTY };

    pub fn len(&self) -> usize {
        bytemuck::cast(self.bytes)
    }

    pub fn set_len(&mut self, bytes: usize) {
        self.bytes = bytemuck::cast(bytes);
    }
}

impl From<rcoll::Status> for Status {
    #[inline]
    fn from(rcoll::Status { source, tag, bytes, .. }: rcoll::Status) -> Status {
        Status {
            source: source as i32,
            tag: tag as i32,
            bytes: bytemuck::cast(bytes),
            ..Status::EMPTY
        }
    }
}
