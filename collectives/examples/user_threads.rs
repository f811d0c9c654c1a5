//! Many tasks in each rank talk at once: as async tasks, as OS threads and as coroutines.
//!
//! ```text
//! rlaunch -n 8 user_threads [TASKS [COUNT [ROUNDS [async|threads|coroutines]]]]
//! ```
//!
//! Half of the tasks send `COUNT` integers to every other rank in turn, and half receive from every
//! other rank in turn. The async tasks and the coroutines all share one OS thread, so a call that
//! blocked it would stop the task that its peers are waiting for.

use std::cell::Cell;
use std::error::Error;
use std::sync::Arc;
use std::time::Instant;
use std::{ptr, thread};

use corosensei::{Coroutine, CoroutineResult, Yielder};
use rcoll::op::Sum;
use rcoll::{Communicator, Rank, Result, call};

const USAGE: &str = "usage: user_threads [TASKS [COUNT [ROUNDS [async|threads|coroutines]]]], \
                     with an even number of tasks";

/// Runs the tasks, and gives the sum that each has received.
type Form = fn(Vec<Task>) -> Result<Vec<i64>>;

const FORMS: [(&str, Form); 3] =
    [("async", as_async_tasks), ("threads", as_os_threads), ("coroutines", as_coroutines)];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |index: usize, default| {
        arguments.get(index).map_or(Ok(default), |text| text.parse::<usize>().or(Err(USAGE)))
    };
    let (tasks, count, rounds) = (number(0, 8)?, number(1, 16_384)?, number(2, 10)?);
    let wanted = |(name, _): &(&str, Form)| arguments.get(3).is_none_or(|only| only == name);
    if tasks % 2 == 1 || arguments.len() > 4 || !FORMS.iter().any(wanted) {
        return Err(USAGE.into());
    }

    let world = rcoll::init()?;
    for (name, run) in FORMS.into_iter().filter(wanted) {
        let task = |index| Task {
            world: world.clone(),
            sends: index % 2 == 0,
            tag: index as u32 / 2,
            count,
            rounds,
        };
        let expected: Vec<i64> = (0..tasks).map(|index| task(index).expected_sum()).collect();
        world.barrier()?;
        let start = Instant::now();
        let sums = run((0..tasks).map(task).collect())?;
        world.barrier()?;
        let time = start.elapsed();
        if sums != expected {
            return Err(format!("{name}: the sums are {sums:?}, not {expected:?}").into());
        }
        let total = world.allreduce_one(sums.iter().sum::<i64>(), Sum)?;
        if world.rank() == 0 {
            println!(
                "{name:<10} {tasks} tasks on {} ranks: sum {total} is right, in {time:.1?}",
                world.size()
            );
        }
    }
    Ok(world.close()?)
}

struct Task {
    world: Communicator,
    sends: bool,
    /// Pairs a sending task with the receiving task of the same number on each other rank.
    tag: u32,
    count: usize,
    rounds: usize,
}

impl Task {
    /// Each round with each other rank.
    fn turns(&self) -> impl Iterator<Item = (usize, Rank)> {
        let peers = || (0..self.world.size()).filter(|&peer| peer != self.world.rank());
        (0..self.rounds).flat_map(move |round| peers().map(move |peer| (round, peer)))
    }

    /// What fills the message of `sender` in `round`.
    fn value(&self, round: usize, sender: Rank) -> i32 {
        (sender * 1000 + round * 10 + self.tag as usize) as i32
    }

    fn expected_sum(&self) -> i64 {
        let values = self.turns().map(|(round, peer)| i64::from(self.value(round, peer)));
        if self.sends { 0 } else { values.sum::<i64>() * self.count as i64 }
    }

    fn run(self) -> Result<i64> {
        let (mut buffer, mut sum) = (vec![0; self.count], 0);
        for (round, peer) in self.turns() {
            if self.sends {
                buffer.fill(self.value(round, self.world.rank()));
                self.world.send(&buffer, peer, self.tag)?;
            } else {
                self.world.receive(&mut buffer, peer, self.tag)?;
                sum += buffer.iter().copied().map(i64::from).sum::<i64>();
            }
        }
        Ok(sum)
    }

    /// The same, except that a request owns the buffer until it has ended.
    async fn run_async(self) -> Result<i64> {
        let (mut buffer, mut sum) = (vec![0; self.count], 0);
        for (round, peer) in self.turns() {
            if self.sends {
                buffer.fill(self.value(round, self.world.rank()));
                buffer = self.world.start(call::send(buffer, peer, self.tag))?.await?;
            } else {
                (buffer, _) = self.world.start(call::receive(buffer, peer, self.tag))?.await?;
                sum += buffer.iter().copied().map(i64::from).sum::<i64>();
            }
        }
        Ok(sum)
    }
}

fn as_async_tasks(tasks: Vec<Task>) -> Result<Vec<i64>> {
    let all = futures_util::future::try_join_all(tasks.into_iter().map(Task::run_async));
    futures_executor::block_on(all)
}

fn as_os_threads(tasks: Vec<Task>) -> Result<Vec<i64>> {
    let threads: Vec<_> = tasks.into_iter().map(|task| thread::spawn(|| task.run())).collect();
    threads.into_iter().map(|thread| thread.join().expect("a task panicked")).collect()
}

thread_local! {
    /// The way out of the coroutine that is running on this thread, if one is.
    static RUNNING: Cell<*const Yielder<(), ()>> = const { Cell::new(ptr::null()) };
}

/// What a library of user-level threads would offer, as Argobots does with `ABT_thread_yield`.
fn yield_now() {
    let yielder = RUNNING.get();
    // SAFETY: the pointer is set only while its coroutine runs, which keeps the yielder alive.
    if let Some(running) = unsafe { yielder.as_ref() } {
        running.suspend(());
        RUNNING.set(yielder);
    }
}

fn as_coroutines(tasks: Vec<Task>) -> Result<Vec<i64>> {
    let Some(world) = tasks.first().map(|task| task.world.clone()) else { return Ok(Vec::new()) };
    world.set_yield_hook(Some(Arc::new(yield_now)))?;
    let mut sums = vec![Ok(0); tasks.len()];
    let coroutine = |task: Task| {
        Coroutine::new(move |yielder, ()| {
            RUNNING.set(yielder);
            task.run()
        })
    };
    let mut unfinished: Vec<_> = tasks.into_iter().map(coroutine).zip(&mut sums).collect();
    while !unfinished.is_empty() {
        unfinished.retain_mut(|(coroutine, sum)| {
            if let CoroutineResult::Return(result) = coroutine.resume(()) {
                **sum = result;
            }
            RUNNING.set(ptr::null());
            !coroutine.done()
        });
    }
    world.set_yield_hook(None)?;
    sums.into_iter().collect()
}
