//! Promises that the model does not express.

use std::time::Duration;

use rcoll::op::{Max, Min, Op, Product, Sum};
use rcoll::{Communicator, Error, Pod, Result, bf16, f16};
use rustix::time::{ClockId, clock_gettime};

use crate::model::mix;

/// Floats of very different magnitudes, whose sum depends on the order of its terms.
pub fn ill_conditioned(rank: usize, count: usize) -> Vec<f64> {
    let term = |index| match (index, mix(&[rank, index])) {
        (0, _) => [1e16, 1.0, -1e16, 1.0][rank % 4],
        (_, bits) => f64::from(bits as i32) * 2f64.powi((bits >> 58) as i32),
    };
    (0..count).map(term).collect()
}

/// Every rank gets the same bits from a sum that depends on its order. It gives a digest of them.
pub fn same_bits(world: &Communicator) -> Result<u64> {
    let mut digest = 0;
    for count in [1, 7, 600, 9000, 70_000] {
        let mut sums = ill_conditioned(world.rank(), count);
        world.allreduce_in_place(&mut sums, Sum)?;
        digest = mix(&[digest as usize, mix(bytemuck::cast_slice(&sums)) as usize]);
        let extremes = (world.allreduce_one(digest, Min)?, world.allreduce_one(digest, Max)?);
        assert_eq!(extremes, (digest, digest), "the sums of {count} elements differ among ranks");
    }
    Ok(digest)
}

/// A NaN from any rank wins under min and max, in a vector's body and in its tail.
pub fn nan_wins(world: &Communicator) -> Result<()> {
    fn check<T: Pod + Into<f64>>(
        world: &Communicator,
        from: fn(f64) -> T,
        op: impl Op<T> + Copy,
        plain: usize,
    ) -> Result<()> {
        for (culprit, count) in (0..world.size()).flat_map(|rank| [(rank, 131), (rank, 4099)]) {
            let places = [0, 37, count - 1];
            let mut values = vec![from(world.rank() as f64); count];
            for at in places.into_iter().filter(|_| world.rank() == culprit) {
                values[at] = from(f64::NAN);
            }
            world.allreduce_in_place(&mut values, op)?;
            for (at, value) in values.into_iter().map(T::into).enumerate() {
                let right =
                    if places.contains(&at) { value.is_nan() } else { value == plain as f64 };
                assert!(right, "element {at} of {count} is {value}, with NaN on rank {culprit}");
            }
        }
        Ok(())
    }
    macro_rules! both {
        ($($from:expr),*) => {$(
            check(world, $from, Min, 0)?;
            check(world, $from, Max, world.size() - 1)?;
        )*};
    }
    both!(|value| value, |value| value as f32, f16::from_f64, bf16::from_f64);
    Ok(())
}

/// With each rank in turn late, nobody leaves a barrier before the last has entered. The ranks must
/// share a clock, as those of one machine do.
pub fn barriers_hold(world: &Communicator) -> Result<()> {
    let now = || clock_gettime(ClockId::Monotonic);
    let nanoseconds = || Duration::try_from(now()).expect("it is positive").as_nanos();
    for late in 0..world.size() {
        if world.rank() == late {
            std::thread::sleep(Duration::from_millis(2));
        }
        let entered = nanoseconds();
        world.barrier()?;
        let left = nanoseconds();
        assert!(left >= world.allreduce_one(entered, Max)?, "it left before rank {late} came");
    }
    Ok(())
}

/// Where the last rank's call differs from the others', every rank gets an error that shows both.
pub fn mismatches(world: &Communicator) -> Result<()> {
    type Call = fn(&Communicator) -> Result<()>;
    let pairs: [[(Call, &str); 2]; 9] = [
        [
            (|on| on.allreduce_in_place(&mut vec![0f32; 409_600], Sum), "409600 x f32"),
            (|on| on.allreduce_in_place(&mut vec![0f32; 409_598], Sum), "409598 x f32"),
        ],
        [
            (|on| on.allreduce_in_place(&mut [0u8; 1], Sum), "(1 x u8"),
            (|on| on.allreduce_in_place(&mut vec![0u8; 1 << 21], Sum), "2097152 x u8"),
        ],
        [
            (|on| on.allreduce_in_place(&mut [0u8; 0], Sum), "(0 x u8"),
            (|on| on.allreduce_in_place(&mut [0u8; 1], Sum), "(1 x u8"),
        ],
        [
            (|on| on.allreduce_in_place(&mut [0f32; 4], Sum), "f32"),
            (|on| on.allreduce_in_place(&mut [0i32; 4], Sum), "i32"),
        ],
        [
            (|on| on.allreduce_in_place(&mut [1.0; 4], Sum), "sum"),
            (|on| on.allreduce_in_place(&mut [1.0; 4], Product), "product"),
        ],
        // Two roots that only send, and then two that only wait.
        [
            (|on| on.broadcast(&mut [0], 0), "root 0"),
            (|on| on.broadcast(&mut [0], on.rank()), "root"),
        ],
        [
            (|on| on.reduce_in_place(&mut [0], Sum, 0), "root 0"),
            (|on| on.reduce_in_place(&mut [0], Sum, on.rank()), "root"),
        ],
        [(Communicator::barrier, "barrier"), (|on| on.scan_in_place(&mut [0], Sum), "scan")],
        [
            (|on| on.broadcast(&mut [0], on.size() - 1), "broadcast"),
            (|on| on.scatter(&[], &mut [0], 0), "scatter"),
        ],
    ];
    for pair in pairs.iter().filter(|_| world.size() > 1) {
        let on = world.duplicate()?;
        let (call, name) = pair[usize::from(world.rank() == world.size() - 1)];
        // A rank that only sends may return first, and hear of it in a later call.
        let mut outcome = call(&on);
        crate::eventually(name, || {
            outcome = outcome.clone().and_then(|()| on.barrier());
            outcome.is_err()
        });
        let error = outcome.expect_err(name);
        assert!(matches!(error.cause(), Error::Mismatch(_)), "{name}: {error}");
        assert!(pair.iter().all(|(_, name)| error.to_string().contains(name)), "{name}: {error}");
        world.barrier()?;
    }
    Ok(())
}
