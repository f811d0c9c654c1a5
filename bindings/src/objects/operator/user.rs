//! A program's own operator. rcoll has packed bytes at any alignment, and the function wants items
//! as the program lays them out.

use rcoll::raw::{Folding, Kernel, Operator, Reduction};
use smallvec::SmallVec;

use crate::arguments::Address;
use crate::handle::Ref;
use crate::objects::Type;
use crate::objects::datatype::{Bounds, Cursor};

/// Bytes of items in one call of the function, so that copies stay in the cache.
const BATCH: usize = 16 << 10;
/// No C type needs more.
const ALIGNMENT: i64 = 16;

/// `inout = in ∘ inout`, given a count and a datatype. C, its large-count form and Fortran differ
/// only in how much of those two they read.
pub type Function = unsafe extern "C" fn(Address, Address, *mut i64, *mut i64);

pub struct UserKernel {
    pub function: Function,
    pub commutative: bool,
    pub datatype: Ref<Type>,
}

/// Aligned memory for some items.
struct Room {
    memory: SmallVec<[u128; 16]>,
    /// Where it begins, counted from the first item's address.
    low: i64,
}

impl Room {
    fn new(datatype: &Type, count: usize) -> Room {
        let last = datatype.extent() * (count as i64 - 1);
        // Assigning a struct copies its padding too.
        let Bounds { low, high } = datatype.data.hull(datatype.bounds);
        let low = (low + last.min(0)).div_euclid(ALIGNMENT) * ALIGNMENT;
        let (words, mut memory) =
            (((high + last.max(0) - low) / ALIGNMENT) as usize + 1, SmallVec::new());
        memory.try_reserve(words).expect("there is no memory for the extent of the datatype");
        Room { memory, low }
    }

    fn start(&mut self) -> Address {
        self.memory.as_mut_ptr().cast::<u8>().wrapping_offset(-self.low as isize)
    }
}

impl UserKernel {
    #[inline]
    pub fn reduction(&self) -> Reduction<'_> {
        let operator = if self.commutative { Operator::COMMUTATIVE } else { Operator::ORDERED };
        let folding =
            Folding { commutative: self.commutative, wide: self.datatype.size(), finishes: false };
        Reduction { kernel: self, operator, folding }
    }

    /// The address at which the function can use `packed` items as they are.
    fn in_place(&self, packed: Address) -> Option<Address> {
        let start = packed.wrapping_offset(-self.datatype.as_run(usize::MAX)?);
        start.addr().is_multiple_of(self.datatype.alignment).then_some(start)
    }

    /// # Safety
    ///
    /// As for [`Kernel::combine`], on `count` items.
    unsafe fn batch(&self, [left, right, into]: [Address; 3], count: usize) {
        let (datatype, len) = (&self.datatype, count * self.datatype.size());
        let (mut left_room, mut right_room) = (None, None);
        // SAFETY: as the caller promises, and a room holds the items.
        unsafe {
            let unpack = |packed, room: &mut Option<Room>| {
                let start = room.insert(Room::new(datatype, count)).start();
                datatype.copy(&mut Cursor::<false>::new(packed, len), start, count);
                start
            };
            let input = self.in_place(left).unwrap_or_else(|| unpack(left, &mut left_room));
            // Operands are never swapped, so that all ranks get the same bits.
            let output = match self.in_place(into).filter(|&start| start != input) {
                Some(start) => {
                    if into != right {
                        right.copy_to_nonoverlapping(into, len);
                    }
                    start
                }
                None => unpack(right, &mut right_room),
            };
            (self.function)(input, output, &mut (count as i64), &mut { datatype.handle().0 });
            if right_room.is_some() {
                datatype.copy(&mut Cursor::<true>::new(into, len), output, count);
            }
        }
    }
}

impl Kernel for UserKernel {
    unsafe fn combine(&self, left: *const u8, right: *const u8, into: *mut u8, len: usize) {
        let size = self.datatype.size();
        let Some(count) = len.checked_div(size) else { return };
        let batch = (BATCH / size.max(self.datatype.extent().unsigned_abs() as usize)).max(1);
        for done in (0..count).step_by(batch) {
            let operands = [left.cast_mut(), right.cast_mut(), into]
                .map(|start| start.wrapping_add(done * size));
            // SAFETY: as the caller promises.
            unsafe { self.batch(operands, batch.min(count - done)) }
        }
    }
}
