//! Every kind of buffer is used where it is, with no copy, and is given back.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use ndarray::{Array2, s};
use rcoll::buffer::{Input, Output, Part};
use rcoll::op::Sum;
use rcoll::{Communicator, Result, call};

use crate::{assert_fails, on};

/// Sums an input of `[1, 2, 3, 4]` on two ranks.
fn sum<I, O>(world: &Communicator, input: I, output: O) -> Result<(I, O)>
where
    I: Input<Element = u8> + Send + 'static,
    O: Output<Element = u8> + Send + 'static,
{
    let before = (input.elements()?.as_ptr(), output.elements()?.as_ptr());
    let (input, output) = world.start(call::allreduce(input, output, Sum))?.wait()?;
    assert_eq!((input.elements()?, output.elements()?), (&[1, 2, 3, 4][..], &[2, 4, 6, 8][..]));
    assert_eq!((input.elements()?.as_ptr(), output.elements()?.as_ptr()), before);
    Ok((input, output))
}

#[test]
fn owned_buffers_are_not_copied() {
    on(2, |world| {
        let terms = || vec![1u8, 2, 3, 4];
        sum(world, terms(), vec![0; 4])?;
        sum(world, terms().into_boxed_slice(), Box::<[u8]>::from([0; 4]))?;
        sum(world, Arc::<[u8]>::from(terms()), Box::new([0; 4]))?;
        sum(world, Arc::new(terms()), vec![0; 4])?;
        sum(world, Bytes::from(terms()), BytesMut::zeroed(4))?;
        sum(world, ndarray::arr2(&[[1, 2], [3, 4]]).into_shared(), Array2::zeros((2, 2)))?;
        let shared = Arc::<[u8]>::from([0, 1, 2, 3, 4]);
        let (_, part) = sum(world, Part::new(shared, 1..5), Part::new(vec![9; 7], 2..6))?;
        assert_eq!(part.whole, [9, 9, 2, 4, 6, 8, 9]);
        Ok(())
    });
}

#[test]
fn one_shared_input_serves_calls_that_are_in_flight_together() {
    on(3, |world| {
        let input: Arc<[u64]> = (0..30_000).collect();
        let third = |at: usize| Part::new(input.clone(), at * 10_000..(at + 1) * 10_000);
        let sum = |at| call::allreduce(third(at), vec![0; 10_000], Sum);
        let done =
            rcoll::wait_all([world.start(sum(0))?, world.start(sum(1))?, world.start(sum(2))?])?;
        let sums = done.into_iter().flat_map(|(_, output)| output);
        assert!(sums.eq(input.iter().map(|term| 3 * term)));
        assert_eq!(Arc::strong_count(&input), 1);
        Ok(())
    });
}

#[test]
fn views_of_arrays_work_if_they_are_contiguous_by_rows() {
    on(2, |world| {
        let mut matrix = Array2::from_elem((3, 4), 1.0);
        world.run(call::allreduce_in_place(matrix.slice_mut(s![1..2, ..]), Sum))?;
        assert_eq!(matrix.column(0).to_vec(), [1.0, 2.0, 1.0]);
        let transposed = call::allreduce_in_place(matrix.reversed_axes(), Sum);
        assert_fails(world.duplicate()?.run(transposed), "as_standard_layout");
        world.barrier()
    });
}

#[test]
fn a_request_that_fails_gives_its_buffers_back() {
    on(2, |world| {
        let on = world.duplicate()?;
        if world.rank() == 0 {
            let request = on.start(call::allreduce(vec![7; 3], vec![0; 3], Sum))?;
            world.barrier()?;
            assert_eq!(request.wait().expect_err("it is aborted").buffers.0, [7; 3]);
        } else {
            world.barrier()?;
            on.abort("on purpose");
        }
        let refused = on.start(call::broadcast(vec![5], 0)).expect_err("it has failed");
        assert_eq!(refused.buffers, [5]);
        Ok(())
    });
}

#[test]
fn elements_may_have_any_size() {
    on(3, |world| {
        world.allgather(&[(); 2], &mut [(); 6])?;
        world.allreduce_in_place(&mut [(); 2], rcoll::op::ordered(|(), ()| ()))?;
        let mut pages = vec![[world.rank() as u8; 100_003]; 3];
        world.alltoall_in_place(&mut pages)?;
        assert!(pages == [[0; 100_003], [1; 100_003], [2; 100_003]]);
        let mut rows = vec![[world.rank() as u8; 8191]; 70];
        let ends = rcoll::op::ordered(|mut first: [u8; 8191], last: [u8; 8191]| {
            first[8190] = last[8190];
            first
        });
        world.allreduce_in_place(&mut rows, ends)?;
        assert!(rows.iter().all(|row| (row[0], row[8190]) == (0, 2)));
        Ok(())
    });
}
