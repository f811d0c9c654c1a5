//! Making communicators.

use rcoll::op::Sum;
use rcoll::{Any, call};
use rcoll_tests::{Job, mark, suites, wait_for};

use crate::on;

#[test]
fn split_orders_by_key_and_then_by_rank() {
    on(7, |world| {
        let rank = world.rank();
        let part =
            world.split([0, 5, 0, usize::MAX, 0, 5, 0][rank], [9, 1, 3, 0, 3, 0, 0][rank])?;
        let expected: [&[usize]; 3] = [&[6, 2, 4, 0], &[5, 1], &[3]];
        let expected = expected.into_iter().find(|ranks| ranks.contains(&rank)).unwrap();
        assert_eq!(part.world_ranks(), expected);
        assert_eq!(expected[part.rank()], rank);
        assert_eq!(part.allgather_vec(&[rank])?.values, expected);

        let half = part.split(part.rank() % 2, 0)?;
        assert!(half.world_ranks().iter().eq(expected.iter().skip(part.rank() % 2).step_by(2)));
        suites::messages(&part)
    });
}

#[test]
fn split_by_host_follows_the_placement() {
    let hosts = Job::new(5).pretend_hosts(&[7, 3, 7, 7, 1]).run(|world| {
        let host = world.split_by_host()?;
        Ok((host.rank(), host.allreduce_one(world.rank(), Sum)?))
    });
    assert_eq!(hosts, [(0, 5), (0, 1), (1, 5), (2, 5), (0, 4)]);
}

#[test]
fn only_the_members_make_a_subgroup() {
    on(4, |world| {
        match world.rank() {
            1 => wait_for("done"),
            rank => {
                let (first, second) = (world.subgroup(&[3, 0, 2])?, world.subgroup(&[3, 0, 2])?);
                assert_eq!(first.allgather_vec(&[rank])?.values, [3, 0, 2]);
                assert_eq!(second.allreduce_one(rank, Sum)?, 5);
                mark("done");
            }
        }
        // Rank 1 has made fewer communicators than the others, and still finds them in the next.
        world.duplicate()?.barrier()
    });
}

#[test]
fn a_duplicate_has_its_own_order_and_its_own_messages() {
    on(2, |world| {
        let twins = [world.duplicate()?, world.duplicate()?];
        let (mine, other) = (world.rank(), 1 - world.rank());
        let first = twins[mine].start(call::allreduce_in_place([mine + 1], Sum))?;
        assert_eq!(twins[other].allreduce_one(other + 1, Sum)?, 2 * (other + 1));
        assert_eq!(first.wait()?, [2 * (mine + 1)]);

        twins[0].send(&[10], other, 0)?;
        twins[1].send(&[11], other, 0)?;
        assert_eq!(twins[1].receive_vec::<i32>(Any, Any)?.0, [11]);
        assert_eq!(world.try_probe(Any, Any)?, None);
        assert_eq!(twins[0].receive_vec::<i32>(Any, Any)?.0, [10]);
        Ok(())
    });
}

#[test]
fn communicators_share_the_connections() {
    on(4, |world| {
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let talk_to_all = |on: &rcoll::Communicator| {
            for peer in 0..on.size() {
                on.send(&[0], peer, 0)?;
            }
            (0..on.size()).try_for_each(|peer| on.receive(&mut [0], peer, 0).map(drop))
        };
        talk_to_all(world)?;
        let before = descriptors();
        let parts = (0..50).map(|_| world.split(0, 0)).collect::<Result<Vec<_>, _>>()?;
        parts.iter().try_for_each(talk_to_all)?;
        assert!(descriptors() < before + 10, "{before} descriptors became {}", descriptors());
        world.barrier()
    });
}

#[test]
fn a_part_outlives_the_handle_of_its_parent() {
    on(4, |world| {
        let part = world.duplicate()?.split(world.rank() / 2, 0)?.duplicate()?;
        assert_eq!(part.allreduce_one(world.rank(), Sum)?, [1, 5][world.rank() / 2]);
        Ok(())
    });
}
