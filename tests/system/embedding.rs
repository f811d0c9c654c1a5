//! Embedding, where it takes valgrind, Redis or the confines of a container.

use std::os::unix::fs::chown;
use std::{fs, thread};

use rcoll::op::Sum;
use rcoll::{Builder, Communicator};
use rcoll_tests::embedding::abandon_requests;
use rcoll_tests::{Job, LIMIT, Network, Process, Program, TRANSPORTS, built, eventually};

fn large_calls(world: &Communicator) -> rcoll::Result<()> {
    let mut values = vec![world.rank() as u32 + 1; 20 << 20];
    world.allreduce_in_place(&mut values, Sum)?;
    assert!(values.iter().all(|&value| value == 6));
    values.fill(world.rank() as u32);
    world.broadcast(&mut values, 1)?;
    assert!(values.iter().all(|&value| value == 1));
    Ok(())
}

#[test]
fn valgrind_finds_nothing_when_requests_are_dropped_or_forgotten() {
    for (transport, forget) in TRANSPORTS.into_iter().flat_map(|name| [(name, false), (name, true)])
    {
        let leaks = if forget { "--leak-check=no" } else { "--leak-check=full" };
        let valgrind = [
            "valgrind",
            "-q",
            "--fair-sched=yes",
            "--error-exitcode=9",
            concat!("--suppressions=", env!("CARGO_MANIFEST_DIR"), "/system/valgrind.supp"),
            "--errors-for-leak-kinds=definite",
            leaks,
        ];
        let job = Job::new(2).transport(transport).wrap_all(&valgrind);
        job.run_with(forget, |world, forget| abandon_requests(world, 24, forget));
    }
}

#[test]
fn two_jobs_join_through_a_redis_server_that_starts_after_some_of_their_ranks() {
    let (network, example) = (Network::new(2), built::binary("rcoll-services", "redis_join"));
    let (server, folder) = (&network.switch, tempfile::tempdir().unwrap());
    let address = server.ipv4().to_string();
    let rank = |job: &str, rank: usize, size: usize| {
        let mut command = network.hosts[rank % 2].command(&example);
        command.args([
            format!("redis://{address}"),
            job.into(),
            rank.to_string(),
            size.to_string(),
        ]);
        let expected = format!("rank {rank} of {size}: the sum is {}\n", size * (size + 1) / 2);
        (Process::start(&mut command, LIMIT), expected)
    };

    let mut ranks = vec![rank("a", 1, 3), rank("b", 0, 2)];
    thread::sleep(std::time::Duration::from_millis(300));
    let mut redis = server.command("redis-server");
    redis.args(["--bind", &address, "--protected-mode", "no", "--save", ""]).current_dir(&folder);
    let _redis = Process::start(&mut redis, LIMIT);
    eventually("Redis answers", || {
        server.within(|| std::net::TcpStream::connect((server.ipv4(), 6379)).is_ok())
    });
    ranks.extend([rank("a", 2, 3), rank("b", 1, 2), rank("a", 0, 3)]);
    for (process, expected) in ranks {
        let ended = process.wait();
        assert!(ended.status.success() && ended.stdout == expected, "{ended}");
    }
    assert_eq!(server.sh(&format!("redis-cli -h {address} dbsize")).trim(), "0");
}

#[test]
fn a_name_that_does_not_exist_yet_is_looked_up_again() {
    let (network, folder) = (Network::new(2), tempfile::tempdir().unwrap());
    let [hosts, switch] = ["hosts", "nsswitch.conf"].map(|name| folder.path().join(name));
    fs::write(&hosts, "").unwrap();
    fs::write(&switch, "hosts: files\n").unwrap();
    let mount = r#"for f in hosts nsswitch.conf; do mount --bind "$0/$f" /etc/$f; done; exec "$@""#;
    let job =
        network.job(&[0, 1]).env("RCOLL_RENDEZVOUS", "tcp://leader:7400").env("RCOLL_LOG", "debug");
    let job = job.wrap_all(&["sh", "-ec", mount, folder.path().to_str().unwrap()]);
    let running = job.start(Program::joined((), |world, ()| world.allreduce_one(1, Sum)));
    running.pid(1);
    thread::sleep(std::time::Duration::from_millis(500));
    fs::write(&hosts, format!("{} leader\n", network.hosts[0].ipv4())).unwrap();
    let outcome = running.wait();
    assert!(outcome.ranks[1].stderr.contains("failed to lookup"), "{outcome}");
    assert_eq!(outcome.values(), [2, 2]);
}

#[test]
fn a_small_or_full_dev_shm_does_not_matter() {
    for prepare in ["-o size=64m", "-o size=4k && head -c 4096 /dev/zero >/dev/shm/filler"] {
        let script = format!(r#"mount -t tmpfs tmpfs /dev/shm {prepare} && exec "$@""#);
        let job = Job::new(3).transport("shm");
        job.wrap_all(&["unshare", "--mount", "sh", "-c", &script, "sh"]).run(large_calls);
    }
}

/// Each rank is process 1 of its own namespace, and may not read another's memory.
#[test]
fn ranks_that_cannot_see_each_other_still_share_memory() {
    let program = Program::new((), |()| {
        deny(libc::SYS_process_vm_readv);
        assert_eq!(std::process::id(), 1);
        let world = rcoll::init()?;
        large_calls(&world).and(world.close())
    });
    let job = Job::new(3).transport("shm");
    let job = job.wrap_all(&["unshare", "--pid", "--ipc", "--kill-child", "--mount-proc"]);
    job.start(program).wait().values();
}

/// Makes a system call fail with EPERM in this process, as a container's seccomp profile does.
fn deny(call: libc::c_long) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, call as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the filter, which is valid for the call.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) }, 0);
}

#[test]
fn a_file_of_another_user_in_the_folder_is_not_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let planted = folder.path().join("rcoll-rank-0");
    fs::write(&planted, "").unwrap();
    chown(&planted, Some(65534), None).unwrap();
    let error = Builder::new().rank(1).size(2).folder(&folder).join().unwrap_err().to_string();
    assert!(error.contains("rcoll-rank-0: this is not a file of the user"), "{error}");
}
