//! Addresses, firewalls and bad networks, between namespaces.

use std::fs;
use std::thread;
use std::time::Duration;

use rcoll::op::Sum;
use rcoll::{Communicator, Error, Loss};
use rcoll_tests::{Host, Job, Network, Program, Running, Signal, mark, wait_for};

/// Sends something between every pair, and something large.
pub fn talk(world: &Communicator) -> rcoll::Result<()> {
    const BLOCK: usize = 30_000;
    let (rank, size) = (world.rank() as u64, world.size() as u64);
    let blocks = |value: &dyn Fn(u64) -> u64| -> Vec<u64> {
        (0..size).flat_map(|peer| (0..BLOCK as u64).map(move |i| value(peer) << 32 | i)).collect()
    };
    let mut received = vec![0; world.size() * BLOCK];
    world.alltoall(&blocks(&|to| rank * size + to), &mut received)?;
    assert!(received == blocks(&|from| from * size + rank));
    Ok(())
}

/// The same job, meeting in a folder, so that no route to a rendezvous gives a hint.
fn in_a_folder(job: Job, folder: &tempfile::TempDir) -> Job {
    job.env("RCOLL_RENDEZVOUS", format!("file://{}", folder.path().display()))
}

/// Makes `rules` the host's filter for incoming packets.
fn filter(host: &Host, rules: &str) {
    host.sh(&format!(
        "nft -f - <<END
         flush ruleset
         table inet test {{
             chain incoming {{
                 type filter hook input priority 0; iif lo accept
                 {rules}
             }}
         }}\nEND"
    ));
}

/// How many packets the host's first rule with a counter has met.
fn counted(host: &Host) -> u64 {
    let rules = host.sh("nft list ruleset");
    rules.split("packets ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

/// Gives the host an interface that leads nowhere.
fn add_dead_end(host: &Host, name: &str, address: &str) {
    host.sh(&format!(
        "ip link add {name} type bridge; ip address add {address} dev {name}; ip link set {name} up"
    ));
}

#[test]
fn a_host_whose_name_is_127_0_1_1_is_found_all_the_same() {
    let network = Network::new(3);
    let folder = tempfile::tempdir().unwrap();
    let mut job = network.job(&[0, 0, 1, 2]).env("RCOLL_RENDEZVOUS", "tcp://host0:7000");
    for (rank, host) in [0, 0, 1, 2].into_iter().enumerate() {
        let others = if host == 0 { "" } else { "10.77.0.1 host0\n" };
        let hosts = folder.path().join(format!("hosts{rank}"));
        fs::write(&hosts, format!("127.0.0.1 localhost\n127.0.1.1 host{host}\n{others}")).unwrap();
        let mount = r#"mount --bind "$0" /etc/hosts && exec "$@""#;
        job = job.wrap(rank, ["sh", "-c", mount, hosts.to_str().unwrap()]);
    }
    job.run(talk);
}

#[test]
fn a_docker_bridge_with_the_same_address_on_every_host_is_passed_over() {
    let network = Network::new(3);
    network.hosts.iter().for_each(|host| add_dead_end(host, "docker0", "172.17.0.1/16"));
    // With equal ports, a dial to the bridge reaches a rank: the wrong one.
    let job = || network.job(&[0, 1, 2, 1]).env("RCOLL_PORTS", "5000-5001");
    job().run(talk);
    in_a_folder(job(), &tempfile::tempdir().unwrap()).run(talk);
}

#[test]
fn of_several_networks_the_one_that_answers_is_used() {
    let network = Network::new(2);
    for (host, number) in network.hosts.iter().zip(1..) {
        add_dead_end(host, "storage", &format!("10.88.0.{number}/24"));
        host.sh("ip -6 address flush dev eth0");
        // Its first address swallows packets.
        let ip = host.ipv4();
        host.sh(&format!(
            "ip address del {ip}/24 dev eth0
             ip address add 10.66.0.{number}/24 dev eth0; ip address add {ip}/24 dev eth0"
        ));
        filter(host, "ip daddr 10.66.0.0/24 counter drop");
    }
    in_a_folder(network.job(&[0, 0, 1, 1]), &tempfile::tempdir().unwrap()).run(talk);
    assert!(network.hosts.iter().map(counted).sum::<u64>() > 0);
}

#[test]
fn ipv6_alone_is_enough() {
    let network = Network::new(2);
    network.hosts.iter().for_each(|host| drop(host.sh("ip -4 address flush up")));
    let rendezvous = format!("tcp://[{}]:7000", network.hosts[0].ipv6());
    let job = |placement: &[usize]| network.job(placement).transport("tcp");
    job(&[0, 0, 1]).env("RCOLL_RENDEZVOUS", rendezvous).run(talk);
    in_a_folder(job(&[0, 0, 1]), &tempfile::tempdir().unwrap()).run(talk);
    in_a_folder(job(&[0, 0]), &tempfile::tempdir().unwrap()).run(talk);
}

#[test]
fn ipv4_alone_is_enough() {
    let network = Network::new(2);
    for host in &network.hosts {
        host.sh("echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6");
    }
    let job = || network.job(&[0, 0, 1]).transport("tcp");
    job().run(talk);
    in_a_folder(job(), &tempfile::tempdir().unwrap()).run(talk);
}

#[test]
fn the_chosen_interface_and_ports_carry_everything() {
    let network = Network::new(2);
    for host in &network.hosts {
        let allowed = "ip6 saddr fd77::/64 tcp dport 5000-5001 accept; tcp dport 7000-7100 accept";
        filter(host, &format!("{allowed}; tcp flags == syn counter drop"));
    }
    let job = network.job(&[0, 1, 0, 1]).env("RCOLL_IFACE", "fd77::/64");
    job.env("RCOLL_PORTS", "5000-5001").run(talk);
    assert!(network.hosts.iter().all(|host| counted(host) == 0));

    network.hosts.iter().for_each(|host| filter(host, ""));
    network.job(&[0, 1]).env("RCOLL_IFACE", "eth0").run(talk);
    network.job(&[0, 1]).env("RCOLL_BIND", "0.0.0.0").run(talk);
}

#[test]
fn a_lobby_without_a_port_takes_one_of_the_chosen_ones() {
    let network = Network::new(1);
    let job = network.job(&[0]).env("RCOLL_PORTS", "5000-5001");
    let ports = job.run(|world| Ok(world.open_lobby("127.0.0.1:0")?.port()));
    assert!(matches!(ports[..], [5000 | 5001]), "{ports:?}");
}

#[test]
fn a_rank_behind_a_nat_is_reached_at_its_advertised_address() {
    let network = Network::new(2);
    filter(&network.hosts[0], "ct status dnat accept; tcp dport 5000 drop");
    network.hosts[0]
        .sh("nft 'add table nat; add chain nat in { type nat hook prerouting priority 0; };
              add rule nat in tcp dport 6000 redirect to 5000'");
    let job = network.job(&[0, 1]).env("RCOLL_PORTS", "5000");
    job.rank_env(0, "RCOLL_ADVERTISE", "10.77.0.1:6000").run(|world| {
        // So that rank 1 has to dial.
        world.broadcast(&mut [0u8], 1)?;
        talk(world)
    });
}

#[test]
fn a_firewall_between_ranks_is_named_with_the_address() {
    let network = Network::new(2);
    for (verdict, cause) in [("drop", "no answer from 10.77.0."), ("reject", "refused")] {
        for host in &network.hosts {
            filter(host, &format!("tcp dport 5000 {verdict}"));
        }
        let job = network.job(&[0, 1]).env("RCOLL_PORTS", "5000").env("RCOLL_JOIN_TIMEOUT", "5s");
        let outcome = job.start(Program::new((), |()| rcoll::init()?.barrier())).wait();
        let error = outcome.error(0).to_string();
        assert!(["rank 1", cause, ":5000"].iter().all(|part| error.contains(part)), "{outcome}");
    }
}

/// Starts a job whose ranks have talked, and do so again after the mark "go".
fn start_and_pause(job: Job) -> Running<()> {
    let size = job.size();
    let running = job.start(Program::joined((), |world, ()| {
        talk(world)?;
        world.barrier()?;
        mark(&format!("paused {}", world.rank()));
        wait_for("go");
        talk(world)?;
        world.barrier()
    }));
    (0..size).for_each(|rank| running.wait_for(&format!("paused {rank}")));
    running
}

#[test]
fn both_sides_of_a_partition_name_a_silent_rank_of_the_other() {
    let network = Network::new(3);
    let placement = [0, 0, 1, 1, 2, 2];
    let running = start_and_pause(network.job(&placement).env("RCOLL_SILENCE", "3s"));
    filter(&network.hosts[0], "drop");
    network.hosts[1..].iter().for_each(|host| filter(host, "ip saddr 10.77.0.1 drop"));
    running.mark("go");
    let outcome = running.wait();
    for (rank, host) in placement.into_iter().enumerate() {
        let Error::PeerLost { rank: lost, loss } = outcome.error(rank).cause() else {
            panic!("{outcome}")
        };
        assert_eq!(*loss, Loss::Silent(Duration::from_secs(3)), "{outcome}");
        assert_ne!(host == 0, placement[*lost] == 0, "{outcome}");
    }
}

#[test]
fn an_outage_shorter_than_the_limit_only_delays() {
    let network = Network::new(2);
    let running = start_and_pause(network.job(&[0, 1, 0, 1]));
    network.cut(1);
    running.mark("go");
    thread::sleep(Duration::from_secs(3));
    network.mend(1);
    running.wait().success();
}

#[test]
fn packet_loss_only_delays() {
    let network = Network::new(3);
    for host in &network.hosts {
        filter(host, "meta l4proto tcp numgen inc mod 17 == 0 counter drop");
    }
    network.job(&[0, 1, 2, 0, 1]).run(|world| {
        talk(world)?;
        (0..30).try_for_each(|_| world.allreduce_one(1, Sum).map(|sum: u32| assert_eq!(sum, 5)))
    });
    assert!(network.hosts.iter().all(|host| counted(host) > 3));
}

#[test]
fn control_links_that_are_reset_come_back() {
    let network = Network::new(2);
    let running = network.job(&[0, 1]).start(Program::joined((), |world, ()| {
        mark(&format!("joined {}", world.rank()));
        wait_for("go");
        talk(world)
    }));
    (0..2).for_each(|rank| running.wait_for(&format!("joined {rank}")));
    let links = || {
        network.hosts[0].sh("ss -Htn state established '( sport != 7000 )' | awk '{print $3, $4}'")
    };
    let before = links();
    // Resets every connection that was not seen to begin, at its next heartbeat.
    let rules = "tcp flags & (syn | rst) != 0 ct mark set 1; ct mark != 1 reject with tcp reset";
    for host in &network.hosts {
        filter(host, &format!("meta l4proto != tcp accept; {rules}"));
    }
    assert!((0..200).any(|_| {
        thread::sleep(Duration::from_millis(100));
        links().lines().any(|link| !before.contains(link))
    }));
    thread::sleep(Duration::from_secs(2));
    running.mark("go");
    running.wait().success();
}

#[test]
fn a_death_that_cannot_be_confirmed_is_reported_all_the_same() {
    let network = Network::new(2);
    let running = start_and_pause(network.job(&[0, 1]).env("RCOLL_SILENCE", "none"));
    // As when a container's address goes with its process: the links close, and nothing refuses.
    filter(&network.hosts[1], "tcp flags == syn drop");
    running.signal(1, Signal::KILL);
    running.mark("go");
    let outcome = running.wait();
    let error = outcome.error(0).cause();
    assert!(matches!(error, Error::PeerLost { rank: 1, loss: Loss::Unreachable(_) }), "{outcome}");
}
