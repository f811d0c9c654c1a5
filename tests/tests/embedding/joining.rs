//! The ways to form a group.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, panic, thread};

use futures_executor::block_on;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use rcoll::op::Sum;
use rcoll::{Builder, Error, Store};
use rcoll_tests::{Job, Program, eventually, mark, wait_for};

use crate::{Port, alone, assert_fails, check, together};

#[derive(Default)]
struct Map(Mutex<HashMap<String, Vec<u8>>>);

impl Store for Map {
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().insert(key.into(), value.into());
        Ok(())
    }

    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.lock().unwrap().get(key).cloned())
    }
}

/// A builder for each kind of rendezvous, with all else left to set.
fn meeting_places() -> [Box<dyn Fn() -> Builder + Sync>; 3] {
    let (port, folder, map) =
        (Port::reserve(), tempfile::tempdir().unwrap(), Arc::<Map>::default());
    [
        Box::new(move || Builder::new().rendezvous(port.url()).token("secret")),
        Box::new(move || Builder::new().folder(folder.path().join("made here"))),
        Box::new(move || Builder::new().store(Arc::clone(&map))),
    ]
}

#[test]
fn a_process_is_in_several_groups_and_makes_them_again() {
    alone(|| {
        let places = meeting_places();
        let run = |rank: usize| {
            (0..10).try_for_each(|turn| {
                thread::sleep(Duration::from_millis(if turn == rank { 30 } else { 0 }));
                // The groups are unrelated, so a thread has another rank in each.
                let ranks = [0, 1, 2].map(|shift| (rank + shift) % 3);
                let join =
                    |(place, rank): (&dyn Fn() -> Builder, _)| place().rank(rank).size(3).join();
                let worlds = places.iter().map(|place| &**place as _).zip(ranks).map(join);
                let worlds = worlds.collect::<rcoll::Result<Vec<_>>>()?;
                worlds.iter().zip(ranks).try_for_each(|(world, rank)| check(world, rank, 3))
            })
        };
        together(3, run).into_iter().collect()
    });
}

#[test]
fn processes_started_by_hand_meet_despite_stray_clients() {
    let port = Port::reserve();
    let job = Job::new(3)
        .by_hand()
        .env("RCOLL_RENDEZVOUS", format!("tcp://localhost:{}/", port.address().port()));
    let job = job.env("RCOLL_TOKEN", "secret").rank_env(1, "RCOLL_TOKEN", "secret\r\n");
    let running = job.start(Program::new((), |()| {
        if std::env::var("RCOLL_RANK").unwrap() == "2" {
            wait_for("strays");
        }
        rcoll::init()?.allreduce_one(1, Sum)
    }));
    eventually("rank 0 listens", || TcpStream::connect(port.address()).is_ok());
    let [_silent, mut junk] = [(); 2].map(|()| TcpStream::connect(port.address()).unwrap());
    junk.write_all(&[0xff; 1000]).unwrap();
    running.mark("strays");
    assert_eq!(running.wait().values(), [3; 3]);
}

#[test]
fn ranks_that_were_killed_while_joining_leave_nothing_in_the_way() {
    let folder = tempfile::tempdir().unwrap();
    let job = Job::new(3)
        .by_hand()
        .env("RCOLL_RENDEZVOUS", format!("file://{}", folder.path().display()));
    let files = || {
        fs::read_dir(folder.path())
            .unwrap()
            .flatten()
            .filter(|file| file.file_name().as_encoded_bytes()[0] != b'.')
            .count()
    };
    let stuck = job.clone().wrap(2, ["true"]).start(Program::joined((), |_, ()| Ok(())));
    eventually("two ranks wait", || files() == 2);
    drop(stuck);
    assert_eq!(job.run(|world| world.allreduce_one(1, Sum)), [3; 3]);
    assert_eq!(files(), 0);
}

#[test]
fn the_ranks_of_one_launch_may_join_again() {
    let twice = Program::new((), |()| (0..5).map(|_| rcoll::init()?.allreduce_one(1, Sum)).sum());
    assert_eq!(Job::new(4).start::<i32>(twice).wait().values(), [20; 4]);
}

#[test]
fn a_rank_that_exits_without_joining_is_named() {
    let job = Job::new(3).options(["--keep-going"]).wrap(1, ["true"]);
    let outcome = job.start(Program::joined((), |_, ()| Ok(()))).wait();
    for rank in [0, 2] {
        assert!(outcome.error(rank).to_string().contains("rank 1 exited"), "{outcome}");
    }
}

#[test]
fn two_steps_need_no_rendezvous() {
    alone(|| {
        let listen = |host| Builder::new().bind(Ipv4Addr::LOCALHOST).host(host).listen();
        let ranks = [listen("a")?, listen("b")?, listen("a")?];
        let addresses = ranks.each_ref().map(|rank| rank.address().to_vec());
        let worlds = block_on(try_join_all(ranks.map(|rank| rank.connect_async(&addresses))))?;
        assert_eq!(Vec::from_iter(worlds[0].shape().places.iter().map(|it| it.host)), [0, 1, 0]);
        together(3, |rank| check(&worlds[rank], rank, 3)).into_iter().collect()
    });
}

#[test]
fn a_wrong_list_of_addresses_is_named() {
    let builder = || Builder::new().bind(Ipv4Addr::LOCALHOST);
    let address = |builder: Builder| builder.listen().unwrap().address().to_vec();
    let connect = |builder: Builder, others: &[Vec<u8>]| {
        let listening = builder.listen()?;
        let list = [&[listening.address().to_vec()], others].concat();
        listening.connect(&list)
    };
    let other = address(builder());
    let mut newer = other.clone();
    newer[4] = 99;
    assert_fails(builder().listen().unwrap().connect(&[&other]), &["lacks this rank's own"]);
    assert_fails(connect(builder(), &[b"10.0.0.7:80".into()]), &["rank 1", "not from rcoll"]);
    assert_fails(connect(builder(), &[other[..40].into()]), &["rank 1", "damaged"]);
    assert_fails(connect(builder(), &[newer]), &["rank 1", "wire version 99"]);
    assert_fails(connect(builder(), &[other.clone(), other.clone()]), &["ranks 1 and 2"]);
    assert_fails(connect(builder(), &[address(builder().token("x"))]), &["rank 1", "token"]);
    assert_fails(connect(builder().size(3), &[other]), &["rank 0 of 2"]);
}

#[test]
fn a_rank_listens_on_its_port_and_is_dialed_at_what_it_advertises() {
    alone(|| {
        let ports = [Port::reserve(), Port::reserve()];
        let builder = |rank: usize| {
            let port = ports[rank].address().port();
            let builder = Builder::new().transport("tcp").ports(port..=port);
            builder.bind(Ipv4Addr::LOCALHOST).advertise(format!("localhost:{port}"))
        };
        let body = |world: &rcoll::Communicator| {
            TcpStream::connect(ports[world.rank()].address()).unwrap();
            check(world, world.rank(), 2)
        };
        rcoll::threads_with(2, builder, body).map(drop)
    });
}

#[test]
fn one_thread_awaits_the_joins_of_all_ranks_and_a_dropped_join_withdraws() {
    alone(|| {
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        for place in meeting_places() {
            let join = |rank| place().rank(rank).size(3).join_async();
            let mut early = [join(0), join(1)];
            thread::sleep(Duration::from_millis(50));
            assert!(early.iter_mut().all(|joining| joining.now_or_never().is_none()));
            drop(early);
            eventually("the joins end", || threads() == 1);

            let worlds = block_on(try_join_all([2, 1, 0].map(join)))?;
            together(3, |index| check(&worlds[index], 2 - index, 3).unwrap());
        }
        Ok(())
    });
}

#[test]
fn threads_form_their_own_group_in_a_process_that_replaces_a_rank() {
    let job =
        Job::new(1).rank_env(0, "RCOLL_RESTART", 1).rank_env(0, "RCOLL_MEMBERS", "127.0.0.1:1");
    let sizes = job.start(Program::new((), |()| rcoll::threads(2, |world| Ok(world.size()))));
    assert_eq!(sizes.wait().values(), [[2, 2]]);
}

#[test]
fn threads_give_the_first_failure() {
    alone(|| {
        let fail = |world: &rcoll::Communicator| match world.rank() {
            2 => Err(Error::Argument("the cause".into())),
            _ => world.barrier(),
        };
        assert_eq!(rcoll::threads(4, fail), Err(Error::Argument("the cause".into())));
        let panicked = panic::catch_unwind(|| {
            rcoll::threads(3, |world| {
                assert!(world.rank() != 1, "the cause");
                world.barrier().map_err(|error| panic!("a consequence: {error}"))
            })
        });
        assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&"the cause"));
        let one_is_wrong = |rank| Builder::new().transport(["shm", "smh"][rank]);
        assert_fails(rcoll::threads_with(2, one_is_wrong, |_| Ok(())), &["smh"]);
        assert_fails(rcoll::threads(0, |_| Ok(())), &["not 0"]);
        assert_eq!(rcoll::threads(1, |world| Ok(world.size()))?, [1]);
        Ok(())
    });
}

#[test]
fn a_job_on_one_host_listens_on_loopback_only() {
    let running = Job::new(2).by_hand().start(Program::joined((), |world, ()| {
        mark(&format!("joined {}", world.rank()));
        wait_for("looked");
        Ok(())
    }));
    for rank in 0..2 {
        running.wait_for(&format!("joined {rank}"));
        let process = format!("/proc/{}", running.pid(rank).as_raw_nonzero());
        let files = fs::read_dir(format!("{process}/fd")).unwrap().flatten();
        let files: Vec<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
        let tables = ["tcp", "tcp6"]
            .map(|name| fs::read_to_string(format!("{process}/net/{name}")).unwrap_or_default())
            .concat();
        let sockets = tables.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        let listeners = sockets
            .filter(|it| it[3] == "0A" && files.contains(&format!("socket:[{}]", it[9]).into()));
        let addresses: Vec<_> = listeners.map(|it| it[1].split_once(':').unwrap().0).collect();
        assert_eq!(addresses, ["0100007F"]);
    }
    running.mark("looked");
    running.wait().values();
}
