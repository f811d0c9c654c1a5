//! Makes a case's call on a communicator, and holds the result against the model.

use rcoll::buffer::Part;
use rcoll::call::{self, Call};
use rcoll::{Collective as C, Communicator, Result, bf16};

use super::{Case, Kind, Matrix, Sample, Side, untouched};

/// Elements before and after each buffer. An odd number, so that buffers are poorly aligned.
const GUARD: usize = 3;

/// A way to make a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The method on slices.
    Blocking,
    /// Started and waited for in a scope.
    Scoped,
    /// A request that is waited for.
    Waited,
    /// A request that is tested until it has ended.
    Tested,
    /// A request that is awaited.
    Awaited,
    /// Planned, and started twice. Unlike the others, all ranks must agree on this one.
    Persistent,
}

impl Form {
    /// All of them.
    pub const ALL: [Form; 6] = {
        use Form::*;
        [Blocking, Scoped, Waited, Tested, Awaited, Persistent]
    };
}

type Later<'a, T> = Box<dyn FnOnce() -> Result<T> + 'a>;
type Guarded<T> = Part<Vec<T>>;

/// A call whose result has not been checked.
#[must_use]
pub struct Started<'a>(Later<'a, ()>);

impl Started<'_> {
    /// Waits for the call, and panics if its result differs from the model's.
    pub fn finish(self) -> Result<()> {
        self.0()
    }
}

impl<'a> Case<'a> {
    /// Makes the blocking call, and panics if its result differs from the model's.
    pub fn check(&self, on: &Communicator) -> Result<()> {
        self.start(on, Form::Blocking)?.finish()
    }

    /// Starts the call.
    pub fn start(&self, on: &Communicator, form: Form) -> Result<Started<'a>> {
        let start = match self.kind {
            Kind::Words => Self::start_as::<u64>,
            Kind::Matrices => Self::start_as::<Matrix>,
            Kind::Halves => Self::start_as::<bf16>,
            Kind::Triples => Self::start_as::<[u8; 3]>,
            Kind::Floats => Self::start_as::<f32>,
        };
        start(self, on, form).inspect_err(|_| eprintln!("in the {form:?} form of {self:?}"))
    }

    fn start_as<T: Sample>(&self, on: &Communicator, form: Form) -> Result<Started<'a>> {
        let (case, rank, size) = (self.clone(), on.rank(), on.size());
        let side = self.side::<T>(rank, size);
        let buffers = self.call(on, form, &side)?;
        Ok(Started(Box::new(move || {
            let blame = || format!("rank {rank} of {size}, in the {form:?} form of {case:?}");
            let (input, output) = buffers().inspect_err(|_| eprintln!("{}", blame()))?;
            compare("output", &output, &side.expected, &blame);
            if let Some((after, before)) = input.zip(side.input) {
                compare("input", &after, &before, &blame);
            }
            Ok(())
        })))
    }

    #[allow(clippy::type_complexity)]
    fn call<T: Sample>(
        &self,
        on: &Communicator,
        form: Form,
        side: &Side<T>,
    ) -> Result<Later<'static, (Option<Guarded<T>>, Guarded<T>)>> {
        let (mut output, root, op) = (guard(&side.output), self.root, T::op());
        let (sends, receives) = (side.sends.clone(), side.receives.clone());
        let counts = side.sends.counts.clone();

        // The blocking form is the method where there is one, since that is what most users call.
        macro_rules! in_place {
            ($name:ident($($argument:expr),*) $(or($($borrowed:expr),*))?) => {
                if form == Form::Blocking {
                    let buffer = &mut output.whole[output.range.clone()];
                    in_place!(@method on.$name(buffer; $($argument),*) $(or($($borrowed),*))?);
                    Box::new(move || Ok((None, output)))
                } else {
                    let later = launch(on, form, call::$name(output, $($argument),*))?;
                    Box::new(move || later().map(|output| (None, output)))
                }
            };
            (@method $on:ident.$name:ident($($buffer:expr),*; $($argument:expr),*)) => {
                $on.$name($($buffer,)* $($argument),*)?
            };
            (@method $on:ident.$name:ident($($buffer:expr),*; $($owned:expr),*) or($($argument:expr),*)) => {
                $on.$name($($buffer,)* $($argument),*)?
            };
        }
        let Some(input) = side.input.as_deref().map(guard) else {
            return Ok(match self.collective {
                C::BROADCAST => in_place!(broadcast(root)),
                C::REDUCE => in_place!(reduce_in_place(op, root)),
                C::ALLREDUCE => in_place!(allreduce_in_place(op)),
                C::SCAN => in_place!(scan_in_place(op)),
                C::EXCLUSIVE_SCAN => in_place!(exclusive_scan_in_place(op)),
                C::REDUCE_SCATTER => in_place!(reduce_scatter_in_place(op)),
                C::REDUCE_SCATTERV => {
                    in_place!(reduce_scatterv_in_place(counts, op) or(&counts, op))
                }
                C::GATHER => in_place!(gather_in_place(root)),
                C::GATHERV => in_place!(gatherv_in_place(receives, root)),
                C::SCATTER => in_place!(scatter_in_place(root)),
                C::SCATTERV => in_place!(scatterv_in_place(sends, root)),
                C::ALLGATHER => in_place!(allgather_in_place()),
                C::ALLGATHERV => in_place!(allgatherv_in_place(receives)),
                C::ALLTOALL_IN_PLACE => in_place!(alltoall_in_place()),
                C::ALLTOALLV_IN_PLACE => in_place!(alltoallv_in_place(receives)),
                other => panic!("{other} cannot be in place"),
            });
        };
        macro_rules! as_call {
            ($name:ident($($argument:expr),*)) => {{
                let later = launch(on, form, call::$name(input, output, $($argument),*))?;
                Box::new(move || later().map(|(input, output)| (Some(input), output)))
            }};
        }
        macro_rules! apart {
            ($name:ident($($argument:expr),*) $(or($($borrowed:expr),*))?) => {
                if form == Form::Blocking {
                    let from = &input.whole[input.range.clone()];
                    let into = &mut output.whole[output.range.clone()];
                    in_place!(@method on.$name(from, into; $($argument),*) $(or($($borrowed),*))?);
                    Box::new(move || Ok((Some(input), output)))
                } else {
                    as_call!($name($($argument),*))
                }
            };
        }
        Ok(match self.collective {
            C::REDUCE => apart!(reduce(op, root)),
            C::ALLREDUCE => apart!(allreduce(op)),
            C::SCAN => apart!(scan(op)),
            C::EXCLUSIVE_SCAN => apart!(exclusive_scan(op)),
            C::REDUCE_SCATTER => apart!(reduce_scatter(op)),
            C::REDUCE_SCATTERV => apart!(reduce_scatterv(counts, op) or(&counts, op)),
            C::GATHER => apart!(gather(root)),
            C::GATHERV => apart!(gatherv(receives, root)),
            C::SCATTER => apart!(scatter(root)),
            C::SCATTERV => apart!(scatterv(sends, root)),
            C::ALLGATHER => apart!(allgather()),
            C::ALLGATHERV => apart!(allgatherv(receives)),
            C::ALLTOALL => apart!(alltoall()),
            C::ALLTOALLV => apart!(alltoallv(sends, receives)),
            C::NEIGHBOR_ALLGATHER => as_call!(neighbor_allgather()),
            C::NEIGHBOR_ALLGATHERV => as_call!(neighbor_allgatherv(receives)),
            C::NEIGHBOR_ALLTOALL => as_call!(neighbor_alltoall()),
            C::NEIGHBOR_ALLTOALLV => as_call!(neighbor_alltoallv(sends, receives)),
            other => panic!("{other} has no model"),
        })
    }
}

fn launch<B: Clone + Send + 'static, A: Send + 'static>(
    on: &Communicator,
    form: Form,
    call: Call<B, A>,
) -> Result<Later<'static, B>> {
    match form {
        Form::Blocking => on.run(call).map(ready),
        Form::Scoped => on.scope(|scope| Ok(scope.start(call)?.wait()?)).map(ready),
        Form::Persistent => twice(on.plan(call)?),
        _ => Ok(complete(on.start(call)?, form)),
    }
}

fn ready<B: 'static>(buffers: B) -> Later<'static, B> {
    Box::new(move || Ok(buffers))
}

fn twice<B: Clone + 'static>(mut planned: rcoll::Persistent<B>) -> Result<Later<'static, B>> {
    let fresh = planned.buffers().clone();
    *planned.run()? = fresh;
    planned.start()?;
    Ok(Box::new(move || planned.wait().cloned()))
}

fn complete<B: 'static>(mut request: rcoll::Request<B>, form: Form) -> Later<'static, B> {
    Box::new(move || {
        while form == Form::Tested && !request.test() {}
        Ok(if form == Form::Awaited {
            futures_executor::block_on(request)
        } else {
            request.wait()
        }?)
    })
}

fn guard<T: Sample>(elements: &[T]) -> Guarded<T> {
    let guard = [untouched(); GUARD];
    Part::new([&guard, elements, &guard].concat(), GUARD..GUARD + elements.len())
}

fn compare<T: Sample>(name: &str, buffer: &Guarded<T>, expected: &[T], blame: &dyn Fn() -> String) {
    let same =
        |a: &[T], b: &[T]| bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b);
    let Part { whole, range } = buffer;
    for guard in [&whole[..range.start], &whole[range.end..]] {
        assert!(same(guard, &[untouched(); GUARD]), "written outside the {name}: {}", blame());
    }
    let got = &whole[range.start..][..expected.len()];
    if !same(got, expected) {
        let at =
            (0..got.len()).find(|&at| !same(&[got[at]], &[expected[at]])).expect("one differs");
        panic!("element {at} of the {name} is {:?}, not {:?}: {}", got[at], expected[at], blame());
    }
}
