//! Every element type under every operator that it has.

use std::fmt::Debug;

use rcoll::op::*;
use rcoll::{Communicator, Complex32, Complex64, Pod, Result, bf16, f16};
use rcoll_tests::Job;
use rcoll_tests::model::mix;

use crate::{jobs, on, on_hosts};

/// Compares an allreduce and a scan with `fold`, on lengths with and without a vector's tail.
fn check<T: Pod + PartialEq + Debug>(
    world: &Communicator,
    op: impl Op<T> + Copy,
    make: fn(u64) -> T,
    fold: fn(&[T]) -> T,
) -> Result<()> {
    for count in [1, 64, 333] {
        let term = |rank, index| make(mix(&[rank, index]));
        let input = Vec::from_iter((0..count).map(|index| term(world.rank(), index)));
        let (mut totals, mut prefixes) = (input.clone(), input.clone());
        world.allreduce(&input, &mut totals, op)?;
        world.scan(&input, &mut prefixes, op)?;
        for index in 0..count {
            let terms = Vec::from_iter((0..world.size()).map(|rank| term(rank, index)));
            let expected = (fold(&terms), fold(&terms[..=world.rank()]));
            let name = std::any::type_name_of_val(&op);
            assert_eq!((totals[index], prefixes[index]), expected, "{name} of {terms:?}");
        }
    }
    Ok(())
}

/// A model that combines the terms from left to right.
macro_rules! folding {
    ($combine:expr) => {
        |terms| terms.iter().copied().reduce($combine).unwrap()
    };
}

#[test]
fn integers() {
    macro_rules! each {
        ($world:ident: $($t:ident)*) => {$({
            let any = |bits: u64| (u128::from(bits) << 64 | u128::from(!bits)) as $t;
            let often_zero = |bits| (bits % 3 * 20) as $t;
            check($world, Sum, any, folding!($t::wrapping_add))?;
            check($world, Product, any, folding!($t::wrapping_mul))?;
            check($world, Min, any, folding!($t::min))?;
            check($world, Max, any, folding!($t::max))?;
            check($world, BitAnd, any, folding!(|a, b| a & b))?;
            check($world, BitOr, any, folding!(|a, b| a | b))?;
            check($world, BitXor, any, folding!(|a, b| a ^ b))?;
            check($world, And, often_zero, |terms| (!terms.contains(&0)).into())?;
            check($world, Or, often_zero, |terms| terms.iter().any(|&term| term != 0).into())?;
            check($world, Xor, often_zero, |terms| {
                (terms.iter().filter(|&&term| term != 0).count() % 2) as $t
            })?;
        })*};
    }
    for size in [1, 3] {
        on(size, |world| {
            each!(world: u8 i8 u16 i16 u32 i32 u64 i64 u128 i128 usize isize);
            Ok(())
        });
    }
}

/// Small multiples of a half, so that sums and products are exact in `f32` in any order.
fn exact(bits: u64) -> f32 {
    (bits % 31) as f32 / 2.0 - 7.0
}

#[test]
fn floats() {
    macro_rules! each {
        ($world:ident: $($t:ty: $narrow:expr),*) => {$({
            fn wide(terms: &[$t]) -> impl Iterator<Item = f64> {
                terms.iter().map(|&term| f64::from(term))
            }
            let any = |bits| $narrow(f64::from(exact(bits)));
            check::<$t>($world, Sum, any, |terms| $narrow(wide(terms).sum()))?;
            check::<$t>($world, Product, any, |terms| $narrow(wide(terms).product()))?;
            check::<$t>($world, Min, any, |terms| $narrow(wide(terms).fold(f64::MAX, f64::min)))?;
            check::<$t>($world, Max, any, |terms| $narrow(wide(terms).fold(f64::MIN, f64::max)))?;
            check::<$t>($world, Average, any, |terms| {
                $narrow(wide(terms).sum::<f64>() / terms.len() as f64)
            })?;
        })*};
    }
    for size in [1, 4] {
        on(size, |world| {
            fn narrow(value: f64) -> f32 {
                value as f32
            }
            each!(world: f64: std::convert::identity::<f64>, f32: narrow, f16: f16::from_f64, bf16: bf16::from_f64);
            Ok(())
        });
    }
}

#[test]
fn complex_numbers() {
    macro_rules! each {
        ($world:ident: $($t:ident of $real:ty),*) => {$({
            let any = |bits| $t::new(exact(bits).into(), exact(bits >> 20).into());
            check($world, Sum, any, folding!(|a, b| a + b))?;
            check($world, Product, any, folding!(|a, b| a * b))?;
            check($world, Average, any, |terms| terms.iter().sum::<$t>() / terms.len() as $real)?;
        })*};
    }
    on(3, |world| {
        each!(world: Complex32 of f32, Complex64 of f64);
        Ok(())
    });
}

#[test]
fn extremes_with_location_prefer_the_lowest_index() {
    macro_rules! each {
        ($world:ident: $($t:ty),*) => {$({
            let any = |bits: u64| Located { value: (bits % 3) as $t, index: bits >> 40 };
            check($world, MinLoc, any, |terms| {
                *terms.iter().min_by_key(|term| (term.value as i64, term.index)).unwrap()
            })?;
            check($world, MaxLoc, any, |terms| {
                *terms.iter().min_by_key(|term| (-(term.value as i64), term.index)).unwrap()
            })?;
        })*};
    }
    on(5, |world| {
        each!(world: u8, i32, f32, f64);
        Ok(())
    });
}

#[test]
fn a_closure_may_borrow() {
    on(3, |world| {
        let modulus = 4 + world.size();
        assert_eq!(world.allreduce_one(4, commutative(|a: usize, b| a * b % modulus))?, 1);
        Ok(())
    });
}

/// In 16 bits, 256 + 1 is 256 for `bf16`, and 2048 + 1 is 2048 for `f16`.
#[test]
fn half_precision_sums_keep_small_terms() {
    on(17, |world| {
        for (count, large) in [(1, 0), (50, 16), (40_000, 7)] {
            let term = |big| if world.rank() == large { big } else { 1.0 };
            let mut brains = vec![bf16::from_f32(term(256.0)); count];
            let mut halves = vec![f16::from_f32(term(2048.0)); count];
            world.allreduce_in_place(&mut brains, Sum)?;
            world.reduce_in_place(&mut halves, Sum, 3)?;
            assert!(brains == vec![bf16::from_f32(272.0); count]);
            assert!(world.rank() != 3 || halves == vec![f16::from_f32(2064.0); count]);
        }
        // The sum is past the largest `f16`; the average is not.
        assert_eq!(world.allreduce_one(f16::MAX, Average)?, f16::MAX);
        Ok(())
    });
}

#[test]
fn reproducible_mode_gives_the_same_bits_on_any_transport_placement_and_tuning() {
    let digests = |job: Job| {
        job.env("RCOLL_REPRODUCIBLE", "on").run(|world| {
            let mut digests = Vec::new();
            for count in [6, 600, 60_000] {
                let input = rcoll_tests::suites::ill_conditioned(world.rank(), count);
                let mut outputs = [(); 5].map(|()| input.clone());
                world.allreduce_in_place(&mut outputs[0], Sum)?;
                world.reduce_in_place(&mut outputs[1], Sum, 4)?;
                world.scan_in_place(&mut outputs[2], Sum)?;
                world.exclusive_scan_in_place(&mut outputs[3], Sum)?;
                world.reduce_scatter(&input, &mut outputs[4][..count / 6], Sum)?;
                digests.push(outputs.map(|output| mix(bytemuck::cast_slice(&output))));
            }
            Ok(digests)
        })
    };
    let tuned =
        ["allreduce:ring,reduce:chain,scan:chain,reduce_scatter:ring", "tile=4KiB,window=1"];
    let tuned = tuned.map(|forced| Job::new(6).env("RCOLL_ALGO", forced));
    let expected = digests(Job::new(6).options(["--bind-to", "none"]));
    for job in jobs([6]).chain(on_hosts()).chain(tuned) {
        assert_eq!(digests(job.clone()), expected, "{job:?}");
    }
}

#[test]
fn elements_larger_than_a_frame_fold_in_rank_order_under_every_algorithm() {
    use rcoll::Collective as C;
    type Large = [u64; 2501];
    fn fold(a: Large, b: Large) -> Large {
        // Composing maps x -> m x + c, with m and c in the two halves of a word, does not commute.
        let compose = |a: u64, b: u64| {
            (a >> 32).wrapping_mul(b >> 32) << 32
                | u64::from(((a >> 32).wrapping_mul(b) as u32).wrapping_add(a as u32))
        };
        std::array::from_fn(|at| compose(a[at], b[at]))
    }
    fn sum(a: Large, b: Large) -> Large {
        std::array::from_fn(|at| a[at].wrapping_add(b[at]))
    }
    fn reduce(
        comm: &Communicator,
        collective: C,
        op: impl Op<Large>,
        model: fn(Large, Large) -> Large,
    ) -> Result<()> {
        let term = |rank, index| -> Large {
            std::array::from_fn(|at| (mix(&[rank, index]) | 1 << 32).wrapping_add(at as u64))
        };
        let (rank, size) = (comm.rank(), comm.size());
        let mut data = Vec::from_iter((0..size).map(|index| term(rank, index)));
        let (ranks, indices) = match collective {
            C::ALLREDUCE => comm.allreduce_in_place(&mut data, op).map(|()| (size, 0..size)),
            C::SCAN => comm.scan_in_place(&mut data, op).map(|()| (rank + 1, 0..size)),
            C::REDUCE => {
                comm.reduce_in_place(&mut data, op, 1).map(|()| (size, 0..usize::from(rank == 1)))
            }
            _ => comm
                .reduce_scatter(&data.clone(), &mut data[..1], op)
                .map(|()| (size, rank..rank + 1)),
        }?;
        for (result, index) in data.iter().zip(indices) {
            assert!(Some(*result) == (0..ranks).map(|rank| term(rank, index)).reduce(model));
        }
        Ok(())
    }
    for job in jobs([3, 4]).chain(on_hosts()) {
        job.run(|world| {
            for collective in [C::ALLREDUCE, C::SCAN, C::REDUCE, C::REDUCE_SCATTER] {
                for name in rcoll::algorithms::names(collective) {
                    let tuning = rcoll::select::Tuning::default()
                        .forcing(&format!("{collective}:{name}"))?;
                    let forced = world.with_tuning(tuning)?;
                    reduce(&forced, collective, ordered(fold), fold)?;
                    reduce(&forced, collective, commutative(sum), sum)?;
                }
            }
            Ok(())
        });
    }
}
