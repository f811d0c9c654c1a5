//! Partitions, packet loss and resets between hosts, and deaths on the fabrics.

use std::time::{Duration, Instant};

use rcoll::op::Sum;
use rcoll::{Communicator, Error, Loss, Result};
use rcoll_tests::{Network, Program, Running, eventually, mark, wait_for};

/// Makes the switch drop the packets that match any of `rules`.
fn drop_packets(network: &Network, rules: &[String]) {
    let rules: String = rules.iter().map(|rule| format!("{rule} drop;")).collect();
    let chain = format!("chain forward {{ type filter hook forward priority 0; {rules} }};");
    network.switch.sh(&format!("nft flush ruleset; nft 'table bridge faults {{ {chain} }}'"));
}

/// Cuts the hosts of `side` off from the others.
fn partition(network: &Network, side: &[usize]) {
    let ports = Vec::from_iter(side.iter().map(|host| format!("port{host}"))).join(", ");
    let rule = |from, to| format!("iifname {from} {{ {ports} }} oifname {to} {{ {ports} }}");
    drop_packets(network, &[rule("", "!="), rule("!=", "")]);
}

fn sum(world: &Communicator) -> Result<usize> {
    let mut ones = vec![1; 20_000];
    world.allreduce_in_place(&mut ones, Sum)?;
    assert!(ones.iter().all(|&sum| sum == world.size()));
    Ok(ones[0])
}

/// Sums until that fails.
fn until_failure(world: &Communicator) -> Result<Error> {
    sum(world)?;
    mark(&format!("working {}", world.rank()));
    loop {
        std::thread::sleep(Duration::from_millis(20));
        if let Err(error) = sum(world) {
            mark(&format!("failed {}", world.rank()));
            return Ok(error);
        }
    }
}

fn await_all(running: &Running<usize>, what: &str, size: usize) {
    (0..size).for_each(|rank| running.wait_for(&format!("{what} {rank}")));
}

#[test]
fn after_a_partition_only_a_majority_goes_on() {
    // The hosts of the ranks, the hosts that are cut off, and the ranks that go on.
    let cases: [(&[usize], &[usize], &[usize]); 3] = [
        (&[0, 0, 1, 1, 2], &[0], &[2, 3, 4]),
        (&[0, 1, 2, 1, 2], &[1], &[0, 2, 4]),
        (&[0, 0, 1, 2], &[0], &[]),
    ];
    for (placement, side, majority) in cases {
        let program = Program::joined((), |world, ()| {
            let error = until_failure(world)?;
            assert!(matches!(error, Error::PeerLost { loss: Loss::Silent(_), .. }), "{error}");
            sum(&world.shrink()?.comm)
        });
        let network = Network::new(3);
        let running = network.job(placement).env("RCOLL_SILENCE", "3s").start(program);
        await_all(&running, "working", placement.len());
        partition(&network, side);
        let outcome = running.wait();
        for rank in 0..placement.len() {
            match majority.contains(&rank) {
                true => {
                    assert_eq!(outcome.ranks[rank].result, Some(Ok(majority.len())), "{outcome}")
                }
                false => {
                    assert!(matches!(outcome.error(rank), Error::NoMajority { .. }), "{outcome}")
                }
            }
        }
    }
}

/// When the network is back, the majority has gone on and exited. That must not hand its votes to
/// the minority.
#[test]
fn a_minority_does_not_go_on_once_the_partition_has_healed() {
    let program = Program::joined((), |world, ()| {
        until_failure(world)?;
        if world.rank() < 3 {
            wait_for("healed");
        }
        sum(&world.shrink()?.comm)
    });
    let network = Network::new(2);
    let running = network.job(&[0, 0, 0, 1, 1, 1, 1, 1]).env("RCOLL_SILENCE", "3s").start(program);
    await_all(&running, "working", 8);
    partition(&network, &[0]);
    await_all(&running, "failed", 8);
    eventually("the majority", || (3..8).all(|rank| running.program().result(rank).is_some()));
    drop_packets(&network, &[]);
    running.mark("healed");
    let outcome = running.wait();
    assert!(outcome.ranks[3..].iter().all(|rank| rank.result == Some(Ok(5))), "{outcome}");
    assert!(
        (0..3).all(|rank| matches!(outcome.error(rank), Error::NoMajority { .. })),
        "{outcome}"
    );
}

/// This waits out the default limit, and needs no core meanwhile.
#[test]
fn a_silent_host_is_named_by_default() {
    let program = Program::joined((), |world, ()| {
        let error = until_failure(world)?;
        let loss = Loss::Silent(Duration::from_secs(30));
        assert!(world.rank() == 2 || error == Error::PeerLost { rank: 2, loss }, "{error}");
        Ok(0)
    });
    let network = Network::new(2);
    let running = network.job(&[0, 0, 1]).start(program);
    await_all(&running, "working", 3);
    partition(&network, &[1]);
    let cut = Instant::now();
    await_all(&running, "failed", 3);
    println!("all had the error after {:.1?}", cut.elapsed());
    running.wait().values();
}

#[test]
fn packet_loss_delays_recovery_and_changes_nothing_else() {
    let program = Program::joined((), |world, ()| {
        wait_for("lossy");
        for _ in 0..10 {
            assert!(world.agree(sum(world)? == 4)?);
        }
        let error = until_failure(world)?;
        assert!(matches!(error, Error::PeerLost { rank: 0, .. }), "{error}");
        sum(&world.shrink()?.comm)
    });
    let network = Network::new(4);
    let running = network.job(&[0, 1, 2, 3]).start(program);
    drop_packets(&network, &["ip protocol tcp numgen random mod 100 lt 3 counter".into()]);
    running.mark("lossy");
    await_all(&running, "working", 4);
    running.signal(0, rcoll_tests::Signal::KILL);
    let outcome = running.wait();
    assert!(outcome.ranks[1..].iter().all(|rank| rank.result == Some(Ok(3))), "{outcome}");
    assert!(!network.switch.sh("nft list ruleset").contains("packets 0 "), "nothing was dropped");
}

/// Control links reconnect. A data link cannot, so one of its ends has to go.
#[test]
fn a_reset_between_two_live_ranks_costs_one_of_them() {
    let program = Program::joined((), |world, ()| {
        sum(world)?;
        world.alltoall(&[0u8; 3], &mut [0; 3])?;
        let error = until_failure(world)?;
        assert!(
            matches!(error, Error::PeerLost { rank: 1 | 2, loss: Loss::Unreachable(_) }),
            "{error}"
        );
        sum(&world.shrink()?.comm)
    });
    let network = Network::new(3);
    let job = network.job(&[0, 1, 2]).env("RCOLL_ALGO", "allreduce:direct");
    let running = job.start(program);
    await_all(&running, "working", 3);
    // Only the data link carries packets this long.
    let rule = format!(
        "ip saddr {} meta length gt 1000 ip protocol tcp reject with tcp reset",
        network.hosts[1].ipv4()
    );
    network.hosts[2].sh(&format!(
        "nft 'table ip faults {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}'"
    ));
    let outcome = running.wait();
    let gone = (1..3).find(|&rank| outcome.ranks[rank].result == Some(Err(Error::Excluded)));
    let gone = gone.unwrap_or_else(|| panic!("nobody was excluded: {outcome}"));
    assert!(
        [0, 3 - gone].iter().all(|&rank| outcome.ranks[rank].result == Some(Ok(2))),
        "{outcome}"
    );
}

#[test]
fn a_replacement_joins_from_another_host() {
    fn member((): ()) -> Result<usize> {
        let mut world = rcoll::init()?;
        if world.epoch() == 0 {
            world.open_lobby(("0.0.0.0", 7400 + world.rank() as u16))?;
            world = world.grow(rcoll_tests::LIMIT)?.expect("a newcomer").comm;
        }
        let hosts = Vec::from_iter(world.shape().places.iter().map(|place| place.host));
        assert_eq!(hosts, [0, 0, 1]);
        sum(&world)
    }
    let network = Network::new(2);
    let members = network.job(&[0, 0]).start(Program::new((), member));
    let job = network.job(&[1]).env("RCOLL_MEMBERS", format!("{}:7401", network.hosts[0].ipv4()));
    assert_eq!(job.start(Program::new((), member)).wait().values(), [3]);
    assert_eq!(members.wait().values(), [3, 3]);
}
