//! Allreduce, on each type under each operator, and in each form.

use rcoll::op::{self, And, Average, BitXor, Located, Max, MaxLoc, Min, Op, Product, Sum};
use rcoll::{Communicator, Complex64, Persistent, Pod, Rank, bf16, call, f16};
use rcoll_benches::{Arguments, Pages, Result, Workload, expect, measure, touch};

/// Inputs repeat after so many elements.
const PERIOD: usize = 192;
const THREADS: usize = 4;
const CALLS_A_THREAD: usize = 32;

type Time = fn(&Cell) -> Result;
/// The result for the terms of all ranks.
type Fold = fn(&[f64]) -> f64;

const SUM: Fold = |terms| terms.iter().sum();
const PRODUCT: Fold = |terms| terms.iter().product();
const MIN: Fold = |terms| terms.iter().copied().fold(f64::MAX, f64::min);
const MAX: Fold = |terms| terms.iter().copied().fold(0.0, f64::max);
const BIT_XOR: Fold = |terms| terms.iter().fold(0, |bits, &term| bits ^ term as u8).into();
const AND: Fold = |terms| (!terms.contains(&0.0)).into();

fn first_set(a: f64, b: f64) -> f64 {
    if a != 0.0 { a } else { b }
}

macro_rules! all {
    ([$($first:expr,)*] floats: $($float:ident)*; integers: $($integer:ident)*; [$($last:expr,)*]) => {
        &[
            $($first,)*
            $(
                all!($float "sum" Sum SUM), all!($float "product" Product PRODUCT),
                all!($float "min" Min MIN), all!($float "max" Max MAX),
            )*
            $(
                all!($integer "sum" Sum SUM), all!($integer "product" Product PRODUCT),
                all!($integer "min" Min MIN), all!($integer "max" Max MAX),
                all!($integer "bitxor" BitXor BIT_XOR), all!($integer "and" And AND),
            )*
            $($last,)*
        ]
    };
    ($type:ident $name:literal $op:ident $fold:ident) => {
        (concat!(stringify!($type), "_", $name), |cell| cell.blocking::<$type>($op, $fold))
    };
}

pub const ALL: &[(&str, Time)] = all! {
    [
        ("in_place", |cell| cell.in_place()),
        ("persistent", |cell| cell.persistent()),
        ("await", |cell| cell.awaited()),
        ("subgroup", |cell| cell.subgroup()),
        ("threads", |cell| cell.threads()),
    ]
    floats: f64 f32;
    integers: u8 i16 i32 i64;
    [
        ("c64_sum", |cell| cell.blocking::<Complex64>(Sum, SUM)),
        ("f64_maxloc", |cell| cell.blocking::<Located<f64>>(MaxLoc, MAX)),
        ("closure", |cell| cell.blocking(op::commutative(|a: f64, b| a + b), SUM)),
        ("ordered", |cell| {
            cell.blocking(op::ordered(first_set), |terms| terms.iter().copied().fold(0.0, first_set))
        }),
        ("bf16_sum", |cell| cell.blocking::<bf16>(Sum, SUM)),
        // MPI has nothing like these.
        ("f16_sum", |cell| cell.blocking::<f16>(Sum, SUM)),
        ("f64_average", |cell| cell.blocking::<f64>(Average, |terms| SUM(terms) / terms.len() as f64)),
    ]
};

/// A type that holds small whole numbers.
trait Number: Pod {
    fn new(value: f64) -> Self;
    fn get(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty: $new:expr, $get:expr;)*) => {$(
        impl Number for $type {
            fn new(value: f64) -> Self {
                ($new as fn(f64) -> Self)(value)
            }

            fn get(self) -> f64 {
                ($get as fn(Self) -> f64)(self)
            }
        }
    )*};
}

numbers! {
    u8: |value| value as u8, f64::from;
    i16: |value| value as i16, f64::from;
    i32: |value| value as i32, f64::from;
    i64: |value| value as i64, |number| number as f64;
    f32: |value| value as f32, f64::from;
    f64: f64::from, f64::from;
    f16: f16::from_f64, f64::from;
    bf16: bf16::from_f64, f64::from;
    Complex64: Complex64::from, |number| number.re;
    Located<f64>: |value| Located { value, index: 0 }, |located| located.value;
}

/// One operation at one size.
pub struct Cell<'a> {
    pub world: &'a Communicator,
    pub arguments: &'a Arguments,
    pub name: &'a str,
    pub bytes: usize,
}

impl Cell<'_> {
    fn blocking<T: Number>(&self, op: impl Op<T> + Copy, fold: Fold) -> Result {
        self.on_slices(self.world, 1, fold, |input, output| self.world.allreduce(input, output, op))
    }

    fn in_place(&self) -> Result {
        let buffer = &mut Pages::<f64>::new(self.count::<f64>());
        self.time(self.world, SUM, InPlace(self.world, buffer))
    }

    fn persistent(&self) -> Result {
        let [input, output] = [(); 2].map(|()| Pages::<f64>::new(self.count::<f64>()));
        self.time(self.world, SUM, self.world.plan(call::allreduce(input, output, Sum))?)
    }

    fn awaited(&self) -> Result {
        let [input, output] = [(); 2].map(|()| Pages::<f64>::new(self.count::<f64>()));
        self.time(self.world, SUM, Awaited(self.world, Some((input, output))))
    }

    fn subgroup(&self) -> Result {
        let (rank, size) = (self.world.rank(), self.world.size());
        let half = self.world.split(if size >= 4 { rank % 2 } else { 0 }, size - rank)?;
        self.on_slices::<f64>(&half, 1, SUM, |input, output| half.allreduce(input, output, Sum))
    }

    fn threads(&self) -> Result {
        let parent = self.world.duplicate()?;
        let lanes =
            (0..THREADS as u8).map(|key| parent.lane([key])).collect::<rcoll::Result<Vec<_>>>()?;
        let count = self.count::<f64>().max(1);
        self.on_slices::<f64>(self.world, THREADS, SUM, |input, output| {
            std::thread::scope(|scope| {
                let shares = lanes.iter().zip(input.chunks(count).zip(output.chunks_mut(count)));
                let threads = Vec::from_iter(shares.map(|(lane, (input, output))| {
                    let repeat = move || {
                        (0..CALLS_A_THREAD).try_for_each(|_| lane.allreduce(input, output, Sum))
                    };
                    scope.spawn(repeat)
                }));
                threads.into_iter().try_for_each(|thread| thread.join().expect("no call panics"))
            })
        })
    }

    fn count<T>(&self) -> usize {
        self.bytes.div_ceil(size_of::<T>())
    }

    fn on_slices<T: Number>(
        &self,
        among: &Communicator,
        vectors: usize,
        fold: Fold,
        call: impl FnMut(&[T], &mut [T]) -> rcoll::Result<()>,
    ) -> Result {
        let [input, output] = &mut [(); 2].map(|()| Pages::new(vectors * self.count::<T>()));
        self.time(among, fold, OnSlices(call, input, output))
    }

    fn time(&self, among: &Communicator, fold: Fold, form: impl Form) -> Result {
        let mut reducing =
            Reducing { rank: self.world.rank(), members: among.world_ranks(), fold, form };
        measure(self.world, self.arguments, self.name, self.bytes, &mut reducing)
    }
}

/// A way to make the call, with its buffers.
trait Form {
    type Element: Number;
    fn input(&mut self) -> &mut [Self::Element];
    fn output(&mut self) -> &mut [Self::Element];
    fn call(&mut self) -> rcoll::Result<()>;
}

type Buffers = (Pages<f64>, Pages<f64>);
struct OnSlices<'a, F, T>(F, &'a mut [T], &'a mut [T]);
struct InPlace<'a>(&'a Communicator, &'a mut [f64]);
/// A request has the buffers while it runs.
struct Awaited<'a>(&'a Communicator, Option<Buffers>);

impl<T: Number, F: FnMut(&[T], &mut [T]) -> rcoll::Result<()>> Form for OnSlices<'_, F, T> {
    type Element = T;

    fn input(&mut self) -> &mut [T] {
        self.1
    }

    fn output(&mut self) -> &mut [T] {
        self.2
    }

    fn call(&mut self) -> rcoll::Result<()> {
        self.0(self.1, self.2)
    }
}

impl Form for InPlace<'_> {
    type Element = f64;

    fn input(&mut self) -> &mut [f64] {
        self.1
    }

    fn output(&mut self) -> &mut [f64] {
        self.1
    }

    fn call(&mut self) -> rcoll::Result<()> {
        self.0.allreduce_in_place(self.1, Sum)
    }
}

impl Form for Persistent<Buffers> {
    type Element = f64;

    fn input(&mut self) -> &mut [f64] {
        &mut self.buffers().0
    }

    fn output(&mut self) -> &mut [f64] {
        &mut self.buffers().1
    }

    fn call(&mut self) -> rcoll::Result<()> {
        self.run().map(drop)
    }
}

impl Form for Awaited<'_> {
    type Element = f64;

    fn input(&mut self) -> &mut [f64] {
        &mut self.1.as_mut().expect("no request is running").0
    }

    fn output(&mut self) -> &mut [f64] {
        &mut self.1.as_mut().expect("no request is running").1
    }

    fn call(&mut self) -> rcoll::Result<()> {
        let (input, output) = self.1.take().expect("no request is running");
        let request = self.0.start(call::allreduce(input, output, Sum))?;
        self.1 = Some(futures_executor::block_on(request)?);
        Ok(())
    }
}

fn term(rank: Rank, round: usize, index: usize) -> f64 {
    ((rank + round + index) % 3) as f64
}

struct Reducing<'a, F> {
    rank: Rank,
    members: &'a [Rank],
    fold: Fold,
    form: F,
}

impl<F: Form> Workload for Reducing<'_, F> {
    fn fill(&mut self, round: usize) {
        let pattern: [_; PERIOD] =
            std::array::from_fn(|at| Number::new(term(self.rank, round, at)));
        for chunk in self.form.input().chunks_mut(PERIOD) {
            chunk.copy_from_slice(&pattern[..chunk.len()]);
        }
    }

    fn call(&mut self, _root: Rank) -> rcoll::Result<()> {
        self.form.call()
    }

    fn consume(&mut self, _root: Rank) {
        touch(self.form.output());
    }

    fn check(&mut self, round: usize) -> Result {
        let terms = |at| Vec::from_iter(self.members.iter().map(|&rank| term(rank, round, at)));
        let want = [0, 1, 2].map(|at| (self.fold)(&terms(at)));
        self.form.output().fill(Number::new(85.0));
        self.fill(round);
        self.form.call()?;
        let mut results = self.form.output().iter().enumerate();
        results.try_for_each(|(at, got)| expect(at, got.get(), want[at % 3]))
    }
}
