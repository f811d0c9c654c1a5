//! A scenario that runs both plainly and under valgrind.

use std::task::{Context, Waker};

use futures_util::FutureExt;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll::op::Sum;
use rcoll::{Communicator, Pending, Result, call};

/// Starts `turns` calls, and lets go of each in a seeded way that differs from rank to rank. Those
/// that a rank does wait for must still be right. Forgotten ones leak, so `forget` is optional.
pub fn abandon_requests(world: &Communicator, turns: u32, forget: bool) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let mut rng = SmallRng::seed_from_u64(rank as u64);
    for turn in 0..turns {
        let count = [1, 3000, 200_000][turn as usize % 3];
        let (mine, sums) = (vec![turn; count], vec![turn * size as u32; count]);
        let lane = world.lane(turn.to_le_bytes())?;
        match turn % 4 {
            0 => {
                let request = world.start(call::allreduce_in_place(mine, Sum))?;
                assert!(let_go(&mut rng, request, forget)?.is_none_or(|got| got == sums));
            }
            1 => {
                // The request outlives its lane.
                let request = lane.start(call::allreduce(mine, vec![0; count], Sum))?;
                drop(lane);
                assert!(let_go(&mut rng, request, forget)?.is_none_or(|got| got.1 == sums));
            }
            2 => {
                let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
                let receive = world.start(call::receive(vec![0u32; count], previous, turn))?;
                let_go(&mut rng, world.start(call::send(mine.clone(), next, turn))?, forget)?;
                assert!(let_go(&mut rng, receive, forget)?.is_none_or(|got| got.0 == mine));
            }
            _ => {
                // Whatever becomes of the request, the borrow must not outlast the scope.
                let mut borrowed = mine;
                lane.scope(|scope| {
                    let request = scope.start(call::allreduce_in_place(&mut borrowed, Sum))?;
                    let_go(&mut rng, request, forget).map(drop)
                })?;
                assert_eq!(borrowed, sums);
            }
        }
    }
    // A call that fails in mid-flight frees its buffers while peers are still sending.
    let doomed = world.lane("doomed")?;
    let request = doomed.start(call::allreduce_in_place(vec![0u8; 4 << 20], Sum));
    drop(request);
    doomed.abort("on purpose");
    world.barrier()
}

fn let_go<B>(rng: &mut SmallRng, mut request: Pending<'_, B>, forget: bool) -> Result<Option<B>> {
    for _ in 0..[0, 1, 5, 300][rng.random_range(0..4)] {
        if rng.random() {
            request.test();
        } else if let std::task::Poll::Ready(ended) =
            request.poll_unpin(&mut Context::from_waker(Waker::noop()))
        {
            return Ok(Some(ended?));
        }
    }
    match rng.random_range(0..3) {
        0 => return Ok(Some(request.wait()?)),
        1 if forget => std::mem::forget(request),
        _ => drop(request),
    }
    Ok(None)
}
