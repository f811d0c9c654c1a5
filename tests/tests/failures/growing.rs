//! Newcomers and replacements.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use rcoll::op::{Max, Sum};
use rcoll::{Any, Builder, Communicator, Error, Result};
use rcoll_tests::{
    Job, LIMIT, Program, Running, Signal, TRANSPORTS, built, eventually, soak, suites,
};

use crate::die;

const TOKEN: &str = "the secret of a test";

fn alone() -> Communicator {
    Builder::new().token(TOKEN).join().unwrap()
}

fn newcomer(lobby: impl ToString) -> Builder {
    Builder::new().token(TOKEN).members(lobby.to_string()).join_timeout(LIMIT)
}

#[test]
fn a_world_of_one_grows_through_each_new_member() {
    fn member(mut world: Communicator) -> Result<()> {
        let rank = world.rank();
        thread::scope(|scope| {
            while world.size() < 4 {
                if rank == world.size() - 1 {
                    let lobby = world.open_lobby("127.0.0.1:0")?;
                    scope.spawn(move || {
                        newcomer(format!("127.0.0.1:1, {lobby}")).join().and_then(member).unwrap()
                    });
                }
                // It is never received, and must not turn up in the next epoch.
                world.send(&[0u8], (rank + 1) % world.size(), 7)?;
                let grown = world.grow(LIMIT)?.expect("a newcomer");
                assert_eq!(grown.new_ranks, Vec::from_iter((0..world.size()).map(Some)));
                assert_eq!(world.shrink().unwrap_err(), Error::Outgrown);
                world = grown.comm;
            }
            assert_eq!((world.rank(), world.epoch()), (rank, 3));
            assert!(world.grow(Duration::from_millis(10))?.is_none());
            assert_eq!(world.try_probe(Any, Any)?, None);
            world.barrier()?;
            suites::every_form(&world)?;
            world.close()
        })
    }
    member(alone()).unwrap();
}

#[test]
fn newcomers_that_do_not_fit_are_told_why_and_disturb_nobody() {
    let world = alone();
    let lobby = world.open_lobby("127.0.0.1:0").unwrap();
    let refusal = |builder: Builder| {
        let joining = thread::spawn(|| builder.join());
        while !joining.is_finished() {
            assert!(world.grow(Duration::from_millis(20)).unwrap().is_none());
        }
        joining.join().unwrap().unwrap_err().to_string()
    };
    for (builder, reason) in [
        (newcomer(lobby).token("another"), "a different secret"),
        (newcomer(lobby).token(""), "needs the same RCOLL_TOKEN"),
        (
            newcomer(lobby).transport("tcp"),
            "RCOLL_TRANSPORT is `auto` in the group, but `tcp` here",
        ),
        (newcomer(lobby).iface("no-such-interface"), "RCOLL_IFACE"),
        (newcomer("7400"), "expected HOST:PORT"),
    ] {
        let refusal = refusal(builder);
        assert!(refusal.contains(reason), "{refusal}");
    }
    let unheeded = newcomer(lobby).join_timeout(Duration::from_millis(300)).join().unwrap_err();
    assert!(unheeded.to_string().contains("does not call `grow`"), "{unheeded}");
    assert!(world.grow(Duration::ZERO).unwrap().is_none());
}

/// A member of a service under load. It leaves when the test writes its name, and gives the number
/// of steps that the service has done.
fn serve((folder, name): (PathBuf, Option<usize>)) -> Result<usize> {
    let mut world = rcoll::init()?;
    let name = name.unwrap_or(world.rank());
    let lobby = world.open_lobby("127.0.0.1:0")?;
    write(&folder, &format!("lobby-{name}"), lobby);
    let mut steps = 0;
    loop {
        let mut step = || {
            // A newcomer learns the count here, and the members check that they have the same.
            let known = world.allreduce_one(steps, Max)?;
            assert!(steps == known || steps == 0);
            steps = known;
            let mut load = vec![steps; 10_000];
            world.allreduce_in_place(&mut load, Sum)?;
            assert!(load.iter().all(|&sum| sum == steps * world.size()));
            let leaves = folder.join(format!("leave-{name}")).exists();
            world.allreduce_one(u8::from(leaves), Max).map(|anyone| (leaves, anyone == 1))
        };
        let outcome = step();
        assert!(outcome.is_ok() || folder.join("kills").exists(), "{outcome:?}");
        let next = world.agree(outcome.is_ok()).ok().filter(|&all| all).and(outcome.ok());
        steps += usize::from(next.is_some());
        world = match next {
            Some((true, _)) => return world.leave().map(|()| steps),
            Some((_, false)) => match world.grow(Duration::ZERO) {
                Ok(grown) => grown.map_or(world, |grown| grown.comm),
                Err(_) => world.shrink()?.comm,
            },
            _ => world.shrink()?.comm,
        };
        if next.is_some() {
            write(&folder, &format!("size-{name}"), world.size());
        }
    }
}

fn write(folder: &Path, name: &str, value: impl ToString) {
    let draft = folder.join(format!("{name}.draft"));
    fs::write(&draft, value.to_string())
        .and_then(|()| fs::rename(draft, folder.join(name)))
        .unwrap();
}

fn rolling_restart(size: usize, transport: &str, kills: bool) {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: String| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    let await_size = |names: std::ops::Range<usize>| {
        let works = |name| read(format!("size-{name}")) == names.len().to_string();
        eventually(&format!("members {names:?}"), || names.clone().all(works));
    };
    let start = |job: Job, name| -> Running<usize> {
        let job = job.by_hand().transport(transport).env("RCOLL_TOKEN", TOKEN);
        job.start(Program::new((folder.path().to_owned(), name), serve))
    };
    if kills {
        write(folder.path(), "kills", "");
    }
    let (first, mut replacements) = (start(Job::new(size), None), Vec::new());
    await_size(0..size);
    for old in 0..size {
        match kills {
            true => first.signal(old, Signal::KILL),
            false => write(folder.path(), &format!("leave-{old}"), ""),
        }
        await_size(old + 1..old + size);
        // Through the newest member, which soon is itself a replacement.
        let job = Job::new(1).env("RCOLL_MEMBERS", read(format!("lobby-{}", old + size - 1)));
        replacements.push(start(job, Some(old + size)));
        await_size(old + 1..old + size + 1);
    }
    let first = first.wait();
    let mut steps = if kills { Vec::new() } else { first.values() };
    for (name, replacement) in (size..).zip(replacements) {
        write(folder.path(), &format!("leave-{name}"), "");
        steps.extend(replacement.wait().values());
    }
    assert!(steps.is_sorted_by(|a, b| a < b), "the count was lost on the way: {steps:?}");
}

#[test]
fn a_rolling_restart_replaces_every_rank_under_load() {
    for (size, transport) in [(2, "shm"), (3, "shm"), (2, "tcp"), (3, "tcp")] {
        rolling_restart(size, transport, false);
        rolling_restart(size, transport, true);
    }
}

#[test]
fn the_example_trains_through_a_crash() {
    let example = [built::example("elastic")];
    let outcome = Job::new(3).options(["--max-restarts", "1"]).run_command(&example).success();
    let story: String = outcome.ranks.iter().map(|rank| &rank.stdout[..]).collect();
    let ends = [
        "going on with 2 ranks",
        "back to 3 ranks",
        "3 ranks reached [3.0000, -2.0000, 0.5000, 1.2500]",
    ];
    assert!(ends.iter().all(|line| story.contains(line)), "{outcome}");
}

#[test]
fn a_replacement_with_nobody_left_to_join_fails() {
    let program = Program::joined((), |world, ()| match world.rank() {
        0 => die(),
        _ => Ok(()),
    });
    let outcome = Job::new(2).options(["--max-restarts", "1"]).start(program).wait();
    assert!(outcome.error(0).to_string().contains("no member is running"), "{outcome}");
}

#[test]
fn a_short_soak() {
    for transport in TRANSPORTS {
        println!("{transport}: {}", soak::soak(transport, 25, 1));
    }
}
