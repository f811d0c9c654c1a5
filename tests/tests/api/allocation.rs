//! A repeated blocking call allocates nothing, and large calls need little memory of their own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use rcoll::op::Sum;
use rcoll::{Communicator, Result};

use crate::on;

/// What this thread has done with the heap.
#[derive(Clone, Copy, Default)]
struct Usage {
    allocations: usize,
    bytes: isize,
    peak: isize,
}

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(Usage { allocations: 0, bytes: 0, peak: 0 }) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Usage { allocations, bytes, peak } = USAGE.get();
        let bytes = bytes + layout.size() as isize;
        USAGE.set(Usage { allocations: allocations + 1, bytes, peak: peak.max(bytes) });
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        USAGE.set(Usage { bytes: USAGE.get().bytes - layout.size() as isize, ..USAGE.get() });
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn usage(body: impl FnOnce() -> Result<()>) -> Result<Usage> {
    USAGE.take();
    body().map(|()| USAGE.get())
}

/// A call that stalls on a loaded machine takes the slow path, which may allocate. So this asks for
/// one clean run of calls among many.
#[test]
fn a_repeated_blocking_call_allocates_nothing() {
    type Call = fn(&Communicator, &[f64], &mut [f64]) -> Result<()>;
    const CALLS: [(&str, Call); 9] = [
        ("barrier", |world, _, _| world.barrier()),
        ("broadcast", |world, _, output| world.broadcast(output, 0)),
        ("reduce", |world, input, output| world.reduce(input, output, Sum, 0)),
        ("allreduce", |world, input, output| world.allreduce(input, output, Sum)),
        ("scan", |world, input, output| world.scan(input, output, Sum)),
        ("allgather", |world, _, output| world.allgather_in_place(output)),
        ("alltoall", |world, input, output| world.alltoall(input, output)),
        ("alltoallv with changing counts", |world, input, output| {
            let most = input.len() / 4;
            [most, most / 2].into_iter().try_for_each(|count| {
                let (counts, len) = (&[count; 4][..world.size()], count * world.size());
                world.alltoallv(&input[..len], &mut output[..len], counts, counts)
            })
        }),
        ("sendrecv", |world, input, output| {
            let (rank, size) = (world.rank(), world.size());
            world.sendrecv(input, (rank + 1) % size, output, (rank + size - 1) % size, 0).map(drop)
        }),
    ];
    for size in [2, 4] {
        on(size, |world| {
            for ((name, call), count) in CALLS.iter().flat_map(|call| [(call, 4), (call, 65_536)]) {
                let (input, mut output) = (vec![1.0; count], vec![0.0; count]);
                let mut step = || call(world, &input, &mut output).and_then(|()| world.barrier());
                let mut fewest = usize::MAX;
                for _ in 0..500 {
                    fewest = fewest.min(usage(|| (0..3).try_for_each(|_| step()))?.allocations);
                    if world.allreduce_one(fewest, rcoll::op::Max)? == 0 {
                        break;
                    }
                }
                assert_eq!(fewest, 0, "allocations in 3 calls of {name} on {count} elements");
            }
            Ok(())
        });
    }
}

#[test]
fn large_calls_in_place_make_no_second_copy() {
    const BYTES: usize = 96 << 20;
    on(3, |world| {
        let mut buffer = vec![world.rank() as u64; BYTES / 8];
        let swap = usage(|| world.alltoall_in_place(&mut buffer))?;
        for (from, block) in buffer.chunks(BYTES / 8 / 3).enumerate() {
            assert!(block == vec![from as u64; block.len()]);
        }
        let sum =
            usage(|| world.allreduce_in_place(&mut buffer, rcoll::op::commutative(u64::max)))?;
        assert!(swap.peak.max(sum.peak) <= 16 << 20, "{} and {} bytes", swap.peak, sum.peak);
        Ok(())
    });
}

#[test]
fn a_flood_of_messages_waits_at_its_sender() {
    const MESSAGES: usize = 1024;
    on(2, |world| {
        let mut buffer = vec![0u32; 16_384];
        if world.rank() == 0 {
            let start = |tag| world.start(rcoll::call::send(vec![tag; buffer.len()], 1, tag));
            let sends = (0..MESSAGES as u32).map(start).collect::<Result<Vec<_>, _>>()?;
            world.send(&[0u8], 1, u32::MAX)?;
            return Ok(rcoll::wait_all(sends).map(drop)?);
        }
        // The last message can only be reached past all of the others, which come to 64 MiB.
        let held = usage(|| world.receive(&mut [0u8], 0, u32::MAX).map(drop))?.peak;
        assert!(held < 16 << 20, "the receiver holds {held} bytes");
        for tag in 0..MESSAGES as u32 {
            assert_eq!(world.receive(&mut buffer, 0, rcoll::Any)?.tag, tag);
            assert!(buffer == vec![tag; buffer.len()]);
        }
        Ok(())
    });
}
