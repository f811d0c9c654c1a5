//! The log, the counters and the timeline.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use rcoll::op::Sum;
use rcoll::{Collective, call};
use rcoll_tests::{Job, Program, eventually, wait_for};
use serde_json::Value;

fn allreduce() -> Program<i32> {
    Program::joined((), |world, ()| world.allreduce_one(1, Sum))
}

#[test]
fn nothing_is_printed_unless_asked_and_the_token_never() {
    let stderr = |level| {
        let job = Job::new(2).by_hand().env("RCOLL_LOG", level).env("RCOLL_TOKEN", "not for logs");
        job.start(allreduce()).wait().success().ranks.remove(1).stderr
    };
    assert_eq!(stderr(""), "");
    let (info, trace) = (stderr("info"), stderr("trace"));
    assert!(
        info.contains("INFO [rank 1] joined rank=1 size=2") && !info.contains("DEBUG"),
        "{info}"
    );
    assert!(trace.contains("allreduce of 4 bytes") && !trace.contains("not for logs"), "{trace}");
}

#[test]
fn the_program_can_set_its_own_subscriber_after_joining() {
    static HEARD: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    struct Ear;
    impl std::io::Write for Ear {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            HEARD.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    for level in ["", "warn", "debug"] {
        let outcome = Job::new(2)
            .by_hand()
            .env("RCOLL_LOG", level)
            .start(Program::joined((), |world, ()| {
                world.barrier()?;
                let all = tracing_subscriber::filter::LevelFilter::TRACE;
                tracing_subscriber::fmt().with_max_level(all).with_writer(|| Ear).init();
                world.allreduce_one(1, Sum)?;
                Ok(String::from_utf8(HEARD.lock().unwrap().clone()).unwrap())
            }))
            .wait();
        let printed = outcome.ranks[0].stderr.matches("allreduce of 4 bytes").count();
        assert_eq!(printed, usize::from(level == "debug"), "{outcome}");
        assert_eq!(outcome.values()[0].matches("allreduce of 4 bytes").count(), 1, "at {level:?}");
    }
}

#[test]
fn counters_point_at_the_slow_rank() {
    let waits = Job::new(4).env("RCOLL_COUNTERS", "1").run(|world| {
        world.barrier()?;
        let before = world.counters()?;
        for _ in 0..4 {
            thread::sleep(Duration::from_millis(if world.rank() == 2 { 500 } else { 0 }));
            world.alltoall(&[0u64; 4000], &mut [0; 4000])?;
        }
        let counters = world.counters()?;
        assert_eq!(counters.calls[&Collective::ALLTOALL].calls, 4);
        assert!(counters.peers.iter().map(|peer| peer.sent).sum::<u64>() >= 4 * 3 * 8000);
        Ok(Vec::from_iter(
            counters.peers.iter().zip(before.peers).map(|(now, then)| now.waited - then.waited),
        ))
    });
    let awaited = |peer: &usize| waits.iter().map(|waits| waits[*peer]).sum::<Duration>();
    assert_eq!((0..4).max_by_key(awaited), Some(2), "{waits:?}");
}

/// The events of the one timeline in `folder`.
fn events(folder: &Path) -> Option<Vec<Value>> {
    let files = Vec::from_iter(fs::read_dir(folder).ok()?.flatten());
    assert!(files.len() <= 1);
    serde_json::from_slice(&fs::read(files.first()?.path()).ok()?).ok()
}

#[test]
fn one_timeline_has_the_calls_of_all_ranks_on_one_clock() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("new folder");
    Job::new(3).env("RCOLL_TRACE", &folder).run(|world| {
        thread::sleep(Duration::from_millis(50 * world.rank() as u64));
        world.barrier()?;
        let receives = [0, 1].map(|tag| world.start(call::receive([0u8], world.rank(), tag)));
        (0..2).try_for_each(|tag| world.send(&[1u8], world.rank(), tag))?;
        rcoll::wait_all(receives.map(Result::unwrap))?;
        (0..5000).try_for_each(|_| world.broadcast(&mut [0.5f64; 2], 1))
    });
    let events = events(&folder).unwrap();
    let named =
        |name| events.iter().filter(move |event| event["name"] == name && event["ph"] != "e");
    let time = |event: &Value, field| event[field].as_f64().unwrap();
    for (name, each) in [("process_name", 1), ("barrier", 1), ("receive", 2), ("broadcast", 5000)] {
        assert!(
            (1..=3).all(|pid| named(name).filter(|it| it["pid"] == pid).count() == each),
            "{name}"
        );
    }
    let last_in = named("barrier").map(|it| time(it, "ts")).fold(0.0, f64::max);
    assert!(named("barrier").all(|it| time(it, "ts") + time(it, "dur") >= last_in - 20_000.0));

    for pid in 1..=3 {
        let slices = Vec::from_iter(events.iter().filter(|it| it["pid"] == pid && it["ph"] == "X"));
        let overlap = |pair: &[&Value]| {
            time(pair[0], "ts") + time(pair[0], "dur") > time(pair[1], "ts") + 0.001
        };
        assert!(!slices.windows(2).any(overlap));
    }
    let phases = |phase| events.iter().filter(|event| event["ph"] == phase).count();
    assert!(phases("b") >= 6 && phases("b") == phases("e"));
}

#[test]
fn the_timeline_of_a_job_that_is_killed_is_whole() {
    let folder = tempfile::tempdir().unwrap();
    let running =
        Job::new(2).env("RCOLL_TRACE", folder.path()).start(Program::joined((), |world, ()| {
            world.barrier()?;
            wait_for("never");
            Ok(())
        }));
    let barriers =
        || Some(events(folder.path())?.iter().filter(|it| it["name"] == "barrier").count());
    eventually("both ranks have written", || barriers() == Some(2));
    drop(running);
    assert_eq!(barriers(), Some(2));
}
