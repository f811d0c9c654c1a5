//! What the backends do to their process, whom they listen to, and what they say when they cannot
//! start.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, mem, ptr};

use rcoll::transport::{Header, Place};
use rcoll_tests::{Network, Process, Program, eventually};
use rcoll_transports::handshake::Secret;

use super::*;

/// Each signal's handler, and then this thread's signal stack.
fn signal_state() -> Vec<usize> {
    // SAFETY: the calls only read, into zeroed structures.
    unsafe {
        let handlers = (1..=libc::SIGRTMAX()).map(|signal| {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction
        });
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        handlers.chain([stack.ss_sp.addr()]).collect()
    }
}

/// The addresses on which this process listens for TCP.
fn listening() -> BTreeSet<IpAddr> {
    let sockets = Process::run(Command::new("ss").arg("-Hltnp"));
    let ours =
        sockets.lines().filter(|line| line.contains(&format!("pid={},", std::process::id())));
    let local =
        ours.map(|line| line.split_whitespace().nth(3).unwrap().rsplit_once(':').unwrap().0);
    local.map(|ip| ip.replace('*', "::").trim_matches(['[', ']']).parse().unwrap()).collect()
}

#[test]
fn a_job_on_one_host_is_silent_keeps_its_signals_and_listens_on_loopback() {
    let network = Network::new(1);
    let defaults = [Fabric { provider: "^none", ..FI_TCP }, Fabric { provider: "all", ..UCX_TCP }];
    for fabric in in_both_builds(&[&ALL[..], &defaults].concat()) {
        let program = Program::new((), |()| {
            extern "C" fn ignore(_: libc::c_int) {}
            // SAFETY: the handler does nothing.
            unsafe { libc::signal(libc::SIGTERM, ignore as *const () as libc::sighandler_t) };
            let before = (signal_state(), rustix::thread::sched_getaffinity(None));
            let world = rcoll::init()?;
            pass_large_message(&world)?;
            assert_eq!((signal_state(), rustix::thread::sched_getaffinity(None)), before);
            assert_eq!(listening(), BTreeSet::from([[127, 0, 0, 1].into()]));
            world.close()?;
            assert_eq!(signal_state(), before.0);
            Ok(())
        });
        // The host has a second interface, which the libraries would prefer.
        let job = fabric.on(Job::new(2).by_hand().wrap_all(&network.hosts[0].enter()));
        let outcome = job.start(program).wait().success();
        let silent =
            outcome.ranks.iter().all(|rank| rank.stdout.is_empty() && rank.stderr.is_empty());
        assert!(silent, "{outcome}");
    }
}

#[test]
fn rcoll_iface_chooses_the_network() {
    let network = Network::new(2);
    for host in 0..2 {
        network.hosts[host].sh(&format!(
            "ip link add link eth0 name fast type macvlan mode bridge
             ip address add 10.99.0.{}/24 dev fast
             ip link set fast up",
            host + 1
        ));
    }
    for fabric in in_both_builds(&[FI_TCP, FI_SOCKETS, UCX_TCP]) {
        let job = fabric.on(network.job(&[0, 1])).env("RCOLL_IFACE", "10.99.0.0/24");
        let addresses = job.run(|world| {
            pass_large_message(world)?;
            Ok(listening())
        });
        assert_eq!(addresses[1], BTreeSet::from([[10, 99, 0, 2].into()]), "{fabric:?}");
    }
}

#[test]
fn frames_from_another_job_are_not_data() {
    for fabric in [FI_TCP, FI_SOCKETS, UCX_TCP, UCX_SM] {
        let program = Program::new((), |()| {
            let [target, member, stranger] = [open()?, open()?, open()?];
            let ours = [target.address(), member.address()];
            let theirs = [target.address(), stranger.address()];
            let connect = |backend: Box<dyn Backend>, rank, addresses: &[Vec<u8>], token| {
                let (places, secret) = (&[Place::default(); 2], &Secret::from_token(token));
                backend.connect(&Roster {
                    rank,
                    addresses,
                    places,
                    secret,
                    deadline: Instant::now(),
                })
            };
            let mut target = connect(target, 0, &ours, "ours")?;
            let mut member = connect(member, 1, &ours, "ours")?;
            let mut stranger = connect(stranger, 1, &theirs, "theirs")?;

            let mut deliver = |sender: &mut dyn Transport, tag| {
                assert!(sender.send(0, &Header { tag, ..Header::default() }, &[]).unwrap());
                let mut sent = None;
                eventually("a frame to leave, and a moment more", || {
                    target.poll(None, &mut Vec::new()).unwrap();
                    sent = sent.or(sender.flush().then(Instant::now));
                    target.peek(1).unwrap().is_some()
                        || tag == 1
                            && sent.is_some_and(|at| at.elapsed() > Duration::from_millis(200))
                });
                target.peek(1).unwrap().map(|header| header.tag)
            };
            assert_eq!(deliver(&mut *stranger, 1), None);
            assert_eq!(deliver(&mut *member, 2), Some(2));
            Ok(())
        });
        fabric.job(1).start(program).wait().values();
    }
}

#[test]
fn no_library_is_loaded_unless_it_is_asked_for() {
    for maps in Job::new(2).run(|_| Ok(fs::read_to_string("/proc/self/maps").unwrap())) {
        assert!(maps.contains("libc.") && !maps.contains("libfabric") && !maps.contains("libucp"));
    }
}

/// Checks that every rank of `job` fails to join, with all of these words.
fn assert_refuses(job: Job, words: &[&str]) {
    let outcome = job.by_hand().start(Program::joined((), |_, ()| Ok(()))).wait();
    for rank in 0..outcome.ranks.len() {
        let message = outcome.error(rank).to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{outcome}");
    }
}

#[test]
fn a_provider_that_does_not_exist_is_named() {
    for fabric in in_both_builds(&[FI_TCP, UCX_TCP]) {
        let tool = if fabric.library == "ucx" { "ucx_info" } else { "fi_info" };
        assert_refuses(Fabric { provider: "pigeon", ..fabric }.job(2), &["pigeon", tool]);
    }
}

#[test]
fn a_library_that_is_unusable_or_too_old_is_named_with_its_package() {
    let old = "unsigned fi_version(void) { return 1 << 16 | 9; }
               void ucp_get_version(int *major, int *minor, int *patch) { *major = 1, *minor = 9; }";
    for (fabric, file, package) in
        [(FI_TCP, "libfabric.so.1", "libfabric1"), (UCX_TCP, "libucp.so.0", "libucx0")]
    {
        let folder = tempfile::tempdir().unwrap();
        let job = fabric.job(2).env("LD_LIBRARY_PATH", folder.path());
        fs::write(folder.path().join(file), "").unwrap();
        assert_refuses(job.clone(), &[file, package]);

        fs::write(folder.path().join("old.c"), old).unwrap();
        Process::run(
            Command::new("cc").current_dir(&folder).args(["-shared", "old.c", "-o", file]),
        );
        assert_refuses(job, &[file, package, "version 1.9"]);
    }
}

#[test]
fn ranks_on_different_providers_are_told_so() {
    let job = FI_TCP.job(2).rank_env(1, "FI_PROVIDER", "sockets");
    assert_refuses(job, &["provider sockets", "provider tcp"]);
}

#[test]
fn a_low_limit_on_locked_memory_is_named() {
    // Frames need more than the first limit, and the message more than the second.
    for kib in [64, 6144] {
        let limit = format!("--memlock={}", kib << 10);
        let job = FI_TCP.job(2).by_hand().wrap_all(&["prlimit", &limit]);
        let job = job.wrap_all(&["setpriv", "--bounding-set=-ipc_lock"]);
        let program = Program::new((), |()| pass_large_message(&join_demanding(usize::MAX)?));
        let outcome = job.start(program).wait();
        let words = format!("`ulimit -l` allows only {kib} KiB");
        assert!((0..2).all(|rank| outcome.error(rank).to_string().contains(&words)), "{outcome}");
    }
}
