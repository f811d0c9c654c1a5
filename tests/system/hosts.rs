//! Jobs across hosts.

use rcoll_tests::Network;

#[test]
fn ranks_in_one_namespace_are_one_host() {
    let network = Network::new(3);
    let mates = network.job(&[0, 1, 0, 2, 1, 0]).run(|world| {
        world.barrier()?;
        Ok(world.split_by_host()?.world_ranks().to_vec())
    });
    assert_eq!(mates[..4], [vec![0, 2, 5], vec![1, 4], vec![0, 2, 5], vec![3]]);
}

#[test]
fn every_suite_passes_on_uneven_hosts() {
    Network::new(3).job(&[0, 0, 0, 1, 2, 2]).run(rcoll_tests::suites::all);
}
