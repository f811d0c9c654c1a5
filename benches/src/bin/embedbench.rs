//! Measures what embedding promises: `rlaunch -n 2 embedbench [lanes|overlap|in-flight]`.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use rcoll::op::{Max, Sum};
use rcoll::{Communicator, Error, Result, call, wait_all};

type Bench = fn(&Communicator) -> Result<()>;

const BENCHES: [(&str, Bench); 3] =
    [("lanes", lanes), ("overlap", overlap), ("in-flight", in_flight)];

fn main() -> Result<()> {
    let only = std::env::args().nth(1);
    let wanted = |(name, _): &(&str, Bench)| only.as_deref().is_none_or(|only| only == *name);
    if !BENCHES.iter().any(wanted) {
        return Err(Error::Argument("usage: embedbench [lanes|overlap|in-flight]".into()));
    }
    let world = rcoll::init()?;
    BENCHES.into_iter().filter(wanted).try_for_each(|(_, bench)| bench(&world))?;
    world.close()
}

/// How long `work` takes on the slowest rank.
fn time(world: &Communicator, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    world.barrier()?;
    let start = Instant::now();
    work()?;
    world.allreduce_one(start.elapsed().as_secs_f64(), Max).map(Duration::from_secs_f64)
}

fn say(world: &Communicator, line: String) {
    if world.rank() == 0 {
        println!("{line}");
    }
}

/// Rank 0 starts all its calls before the others start any, and these go in the opposite order
/// where that is allowed.
fn in_flight(world: &Communicator) -> Result<()> {
    let gate = world.duplicate()?;
    for form in ["one communicator", "a lane each", "messages"] {
        for count in [25_000, 100_000, 400_000u32] {
            let first = world.rank() == 0;
            let run = || {
                if !first {
                    gate.barrier()?;
                }
                let (mut requests, mut receives) = (Vec::new(), Vec::new());
                for turn in 0..count {
                    let (key, sum) = (
                        if first { turn } else { count - 1 - turn },
                        call::allreduce_in_place([1u64], Sum),
                    );
                    match (form, world.rank()) {
                        ("one communicator", _) => requests.push(world.start(sum)?),
                        ("a lane each", _) => {
                            requests.push(world.lane(key.to_le_bytes())?.start(sum)?)
                        }
                        (_, 0) => receives.push(world.start(call::receive([0u64], 1, key))?),
                        (_, 1) => requests.push(world.start(call::send([1u64], 0, key))?),
                        _ => {}
                    }
                }
                if first {
                    gate.barrier()?;
                }
                wait_all(receives)?;
                Ok(wait_all(requests).map(drop)?)
            };
            let each = time(world, run)? / count;
            say(world, format!("in flight, {form}: {count} requests, {each:.2?} each"));
        }
    }
    Ok(())
}

fn lanes(world: &Communicator) -> Result<()> {
    const COUNT: u32 = 250_000;
    for batch in 0..4 {
        let mut keys = batch * COUNT..(batch + 1) * COUNT;
        let call = |key: u32| world.lane(key.to_le_bytes())?.allreduce_one(key, Max).map(drop);
        let each = time(world, || keys.try_for_each(call))? / COUNT;
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let resident =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("?").trim();
        say(
            world,
            format!("lanes: {} so far, {each:.2?} each, {resident} resident", (batch + 1) * COUNT),
        );
    }
    Ok(())
}

/// The hidden share is 1 - (time in `start` and `wait`) / (time of the blocking call). Between the
/// two, ranks sleep for a multiple of that time, or rank 0 works for as long while the others sleep.
fn overlap(world: &Communicator) -> Result<()> {
    const RUNS: usize = 21;
    let median = |times: Result<Vec<Duration>>| {
        times.map(|mut times| *times.select_nth_unstable(RUNS / 2).1)
    };
    let mut values = vec![1f32; 4 << 20];
    let blocking = (0..RUNS).map(|_| time(world, || world.allreduce_in_place(&mut values, Sum)));
    let blocking = median(blocking.collect())?;
    let compute = |time| {
        let start = Instant::now();
        while black_box(start.elapsed()) < time {}
    };
    for (name, factor) in
        ["sleep", "work"].into_iter().flat_map(|name| [1, 2, 4].map(|n| (name, n)))
    {
        let pass = if name == "work" && world.rank() == 0 { compute } else { thread::sleep };
        let exposed = (0..RUNS).map(|_| {
            world.barrier()?;
            let start = Instant::now();
            let request =
                world.start(call::allreduce_in_place(std::mem::take(&mut values), Sum))?;
            let starting = start.elapsed();
            pass(factor * blocking);
            let start = Instant::now();
            values = request.wait()?;
            let exposed = (starting + start.elapsed()).as_secs_f64();
            world.allreduce_one(exposed, Max).map(Duration::from_secs_f64)
        });
        let exposed = median(exposed.collect())?;
        let hidden = 100.0 * (1.0 - exposed.div_duration_f64(blocking));
        say(
            world,
            format!(
                "overlap of 16 MiB with {factor}x {name}: {exposed:.2?} of {blocking:.2?} exposed, {hidden:.1}% hidden"
            ),
        );
    }
    Ok(())
}
