//! `rlaunch` across three hosts, each with a real sshd and keys that are made for the test.

use std::ffi::OsStr;
use std::net::TcpStream;
use std::os::unix::ffi::OsStrExt;

use rcoll_tests::{Network, Signal, built, eventually, mark, wait_for};
use tempfile::TempDir;

use super::*;

/// Writes the keys and settings, and an `ssh` that uses these in place of the user's.
const SET_UP: &str = r#"
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "* $(cat host_key.pub)" > known_hosts
printf '%s\n' "HostKey $PWD/host_key" "AuthorizedKeysFile $PWD/user_key.pub" "SetEnv HOME=$PWD" \
    'StrictModes no' 'PidFile none' 'UsePAM no' 'PasswordAuthentication no' > sshd_config
printf '%s\n' "IdentityFile $PWD/user_key" 'IdentitiesOnly yes' 'IdentityAgent none' \
    "UserKnownHostsFile $PWD/known_hosts" 'KexAlgorithms curve25519-sha256' > ssh_config
for i in 0 1 2 3; do printf 'Host host%s\nHostName 10.77.0.%s\n' $i $((i + 1)) >> ssh_config; done
printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$PWD/ssh_config" > ssh
chmod +x ssh
"#;

struct Cluster {
    _servers: Vec<Process>,
    network: Network,
    folder: TempDir,
}

impl Cluster {
    fn new() -> Cluster {
        Cluster::prepared(":")
    }

    /// Runs the script `prepare` on each host, in the mount namespace of its logins.
    fn prepared(prepare: &str) -> Cluster {
        let (network, folder) = (Network::new(3), TempDir::with_prefix("ssh").unwrap());
        Process::run(Command::new("sh").args(["-ec", SET_UP]).current_dir(&folder));
        let script = format!(
            "{prepare}; mount -t tmpfs run /run; mkdir /run/sshd; /usr/sbin/sshd -D -e -f $PWD/sshd_config"
        );
        let servers =
            Vec::from_iter(network.hosts.iter().map(|host| serve(host, folder.path(), &script)));
        for (host, server) in network.hosts.iter().zip(&servers) {
            eventually("sshd", || {
                assert!(!server.has_ended(), "{}", server.stderr());
                network.switch.within(|| TcpStream::connect((host.ipv4(), 22)).is_ok())
            });
        }
        Cluster { _servers: servers, network, folder }
    }

    /// The launcher, on a machine that runs no ranks.
    fn rlaunch(&self, options: &str) -> Command {
        self.rlaunch_on(&self.network.switch, options)
    }

    fn rlaunch_on(&self, host: &Host, options: &str) -> Command {
        let mut command = host.command(built::rlaunch());
        let path = format!("{}:{}", self.folder.path().display(), std::env::var("PATH").unwrap());
        command.args(options.split(' ')).env("PATH", path).current_dir(&self.folder);
        command.stdin(std::process::Stdio::null());
        command
    }

    /// Starts a rank on each host, in a wrapper script. They have joined and wait for the mark `go`.
    fn start_waiting(&self, options: &str) -> (Process, Program<()>) {
        let program = Program::new((), |()| {
            let world = rcoll::init()?;
            world.barrier()?;
            mark(&format!("up {}", world.rank()));
            wait_for("go");
            Ok(())
        });
        let mut command = self.rlaunch(&format!("--hosts host0,host1,host2 {options}"));
        command.args(["sh", "-c", r#""$@"; exit"#, "sh"]).args(program.words());
        let job = Process::start(&mut command, LIMIT);
        eventually("the ranks", || {
            assert!(!job.has_ended(), "{}", job.stderr());
            (0..3).all(|rank| program.is_marked(&format!("up {rank}")))
        });
        (job, program)
    }
}

#[test]
fn jobs_span_hosts_with_shared_memory_inside_each() {
    let cluster = Cluster::new();
    forms(&mut cluster.rlaunch("--hosts host0:3,host1:2,host2:1"), &[&[0, 1, 2], &[3, 4], &[5]]);

    let file = "# by address\r\n[fd77::3]:2\r\n\r\nroot@10.77.0.2 slots=1\r\nhost0\r\nhost0\r\n";
    fs::write(cluster.folder.path().join("hosts"), file).unwrap();
    // The launcher is on one of the hosts, and that one does not have rank 0.
    let mut on_host0 =
        cluster.rlaunch_on(&cluster.network.hosts[0], "--hostfile hosts --map-by node");
    forms(&mut on_host0, &[&[0, 3], &[1], &[2, 4]]);
}

#[test]
fn data_within_a_host_stays_off_its_sockets() {
    let cluster = Cluster::new();
    let program = Program::joined((), |world, ()| {
        world.alltoall(&vec![1u8; 4 << 20], &mut vec![0; 4 << 20])?;
        world.barrier()?;
        let sent = |link| fs::read_to_string(format!("/sys/class/net/{link}/statistics/tx_bytes"));
        Ok(["lo", "eth0"].map(|link| sent(link).unwrap().trim().parse::<usize>().unwrap()))
    });
    Process::run(cluster.rlaunch("--hosts host0:2,host1:2").args(program.words()));
    let [loopback, wire] = program.result(0).unwrap().unwrap();
    assert!(loopback < 1 << 18 && wire > 4 << 20, "{loopback} on loopback, {wire} on the wire");
}

#[test]
fn a_bridge_with_the_same_address_on_every_host_and_a_lack_of_ipv4_are_no_obstacles() {
    let cluster = Cluster::new();
    let all = || cluster.network.hosts.iter().chain([&cluster.network.switch]);
    for host in all() {
        host.sh(" ip link add docker0 type bridge
                 ip address add 172.17.0.1/16 dev docker0; ip link set docker0 up");
    }
    // As under srun, no SSH_CONNECTION tells the agent which address to try first.
    fs::write(
        cluster.folder.path().join("blind"),
        r#"host=$1; shift; exec ssh $host env -u SSH_CONNECTION "$@""#,
    )
    .unwrap();
    let mut blind = cluster.rlaunch("--hosts host0:2,host1 --remote-shell");
    forms(blind.arg("sh blind"), &[&[0, 1], &[2]]);

    all().for_each(|host| _ = host.sh("ip -4 address flush to 10.77.0.0/24"));
    forms(&mut cluster.rlaunch("--hosts [fd77::1]:2,fd77::2"), &[&[0, 1], &[2]]);
}

#[test]
fn arguments_and_variables_arrive_as_the_same_text_and_the_secret_stays_off_command_lines() {
    let cluster = Cluster::new();
    let texts =
        ["two  words", "", "it's \"quoted\"", "$(touch hacked) `id` $HOME; * \\", "a\nb", "-n"];
    let texts =
        Vec::from_iter(texts.map(OsStr::new).into_iter().chain([OsStr::from_bytes(b"\xff")]));
    let all = texts.join(OsStr::new("|"));
    let program = Program::new((), |()| {
        mark("up");
        wait_for("go");
        let variables = ["GIVEN", "PASSED"].map(|name| std::env::var_os(name).unwrap());
        Ok((Vec::from_iter(std::env::args_os().skip(4)), variables))
    });
    let mut command = cluster.rlaunch("--hosts host1 -x PASSED -x");
    command.arg([OsStr::new("GIVEN"), &all].join(OsStr::new("="))).env("PASSED", &all);
    command
        .args(["sh", "-c", r#"echo $RCOLL_TOKEN; exec "$@""#, "sh"])
        .args(program.words())
        .args(&texts);
    let job = Process::start(&mut command, LIMIT);
    eventually("the rank", || program.is_marked("up") && job.stdout().ends_with('\n'));
    assert_eq!(processes_with(job.stdout().trim()), 0);
    program.mark("go");
    assert!(job.wait().status.success());
    let (arguments, variables) = program.result(0).unwrap().unwrap();
    assert_eq!(arguments, texts);
    assert_eq!(variables, [all.clone(), all]);
}

#[test]
fn an_unreachable_host_a_missing_binary_and_a_firewall_are_named() {
    let cluster = Cluster::new();
    let fails = |options, status, message: &str| {
        let ended = run(&mut cluster.rlaunch(options));
        assert!(ended.status.code() == Some(status) && ended.stderr.contains(message), "{ended}");
    };
    fails("--hosts host0,host3 true", 125, "cannot start on host3: ssh exited with status 255");
    fails("--hosts host1 --remote-rlaunch /no/rlaunch true", 125, "host1: cannot run /no/rlaunch");
    fails(
        "--hosts host0,host1 -n 1 true : -n 1 /no/app",
        127,
        "rank 1 on host1 cannot run /no/app",
    );
    cluster.network.hosts[2].sh(
        "nft 'add table inet wall; add chain inet wall out { type filter hook output priority 0; };
              add rule inet wall out tcp flags == syn reject with tcp reset'",
    );
    fails("--hosts host0,host2 true", 125, "cannot start on host2: cannot connect back");
}

#[test]
fn killing_the_launcher_ends_the_ranks_on_all_hosts() {
    let cluster = Cluster::new();
    let (job, program) = cluster.start_waiting("--tag-output");
    job.signal(Signal::USR1);
    eventually("the calls", || job.stderr().contains("ranks 0-2: not in a call"));
    job.signal(Signal::KILL);
    eventually("the ranks' end", || processes_with(program.folder()) == 0);
    assert_eq!(program.result(1), None);
}

#[test]
fn a_silent_link_ends_the_ranks_on_both_sides_unless_they_keep_going() {
    let cluster = Cluster::new();
    let (job, program) = cluster.start_waiting("--host-timeout 10s");
    let (kept, kept_program) = cluster.start_waiting("--host-timeout 10s --keep-going");
    cluster.network.cut(1);

    let ended = job.wait();
    assert_eq!(ended.status.code(), Some(125), "{ended}");
    assert!(ended.stderr.contains("lost host1, with rank 1: no answer for 10s"), "{ended}");
    eventually("the ranks' end", || processes_with(program.folder()) == 0);
    assert_eq!(program.result(1), None);

    eventually("the loss", || kept.stderr().contains("the others keep going"));
    kept_program.mark("go");
    assert_eq!(kept.wait().status.code(), Some(125));
    eventually("the ranks' end", || processes_with(kept_program.folder()) == 0);
    assert!((0..3).all(|rank| kept_program.result(rank) == Some(Ok(()))));
}

#[test]
fn the_doctor_finds_the_one_broken_link() {
    let cluster = Cluster::new();
    let [_, second, third] = &cluster.network.hosts[..] else { unreachable!() };
    second.sh(&format!("ip route add unreachable {}", third.ipv4()));
    third.sh(&format!("ip route add unreachable {}", second.ipv4()));
    let ended = run(&mut cluster.rlaunch("--doctor --hosts host0,host1,host2 --transport shm,tcp"));
    assert_eq!(ended.status.code(), Some(1), "{ended}");
    for finding in [
        "host0 - host1\n  tcp        latency",
        "host0 - host2\n  tcp        latency",
        "host1 - host2\n  tcp        broken",
    ] {
        assert!(ended.stdout.contains(finding), "{ended}");
    }
}

/// The devices are simulated, by the files that the kernel would show for them.
#[test]
fn tcp_between_hosts_with_rdma_is_pointed_out_once() {
    let cluster = Cluster::prepared(
        "mount -t tmpfs class /sys/class; port=/sys/class/infiniband/mlx5_0/ports/1; mkdir -p $port
         if [ $(hostname) = host2 ]; then echo '1: DOWN'; else echo '4: ACTIVE'; fi > $port/state",
    );
    for (options, notices) in [
        ("--hosts host0:2,host1:2,host2 true", 1),
        ("--hosts host0,host2 true", 0),
        ("--hosts host0,host1 --transport shm,ucx true", 0),
    ] {
        let ended = run(&mut cluster.rlaunch(options));
        assert!(ended.status.success(), "{ended}");
        assert_eq!(
            ended.stderr.matches("(mlx5_0); to use it, give --transport").count(),
            notices,
            "{ended}"
        );
    }
}
