//! A rank of the soak: checks collectives, shrinks and grows, and writes down when.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rcoll::op::Max;
use rcoll::{Communicator, Error, Rank, Result};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::model::{self, Case, mix};

/// Collectives between two agreements.
const BATCH: usize = 8;
/// Elements in a call: mostly few, and at times enough for several frames.
const COUNTS: [usize; 8] = [0, 1, 1, 7, 100, 100, 3000, 20_000];
/// The bits that ranks agree on after a batch.
const WENT_WELL: u64 = 1;
const GO_ON: u64 = 2;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// As the launcher numbers it.
    pub rank: Rank,
    pub pid: u32,
    pub at: Duration,
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// A call has shown that the rank with this number in the world is lost, or has failed otherwise.
    Detected(Result<Rank, Error>),
    /// The first collective of a new membership has ended.
    Working { size: usize, world_rank: Rank, footprint: Footprint },
}

/// What a process holds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Footprint {
    /// Resident memory that is the process's own, in KiB.
    pub memory: usize,
    /// Open files.
    pub files: usize,
    /// Threads.
    pub threads: usize,
}

/// A clock that all processes share.
pub fn now() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().expect("the clock is past zero")
}

struct Worker {
    world: Communicator,
    full_size: usize,
    folder: PathBuf,
    journal: File,
    /// Batches that all have agreed on. A newcomer learns it from the others.
    batches: Option<usize>,
}

/// Works for as long as `folder` has a `leash`. It panics on any wrong result.
pub fn work((folder, full_size, seed): (PathBuf, usize, usize)) -> Result<()> {
    let journal = File::options().append(true).open(folder.join("journal")).expect("it exists");
    let world = rcoll::init()?;
    let batches = (world.epoch() == 0).then_some(0);
    let mut worker = Worker { world, full_size, folder, journal, batches };
    loop {
        match worker.serve(seed) {
            Ok(Turn::Stop) => return worker.world.close(),
            Ok(Turn::Resume) => continue,
            Ok(Turn::Shrink) => {}
            Err(error) => worker.detected(&error),
        }
        worker.world = worker.world.shrink()?.comm;
    }
}

enum Turn {
    Stop,
    Resume,
    Shrink,
}

impl Worker {
    fn serve(&mut self, seed: usize) -> Result<Turn> {
        // Otherwise the oldest rank would always coordinate, and seldom be the one to die.
        let mut order = Vec::from_iter(0..self.world.size());
        order.rotate_left(mix(&[self.world.epoch() as usize]) as usize % self.world.size());
        self.world = self.world.subgroup(&order)?;

        let mut batches = self.world.allreduce_one(self.batches.unwrap_or(0), Max)?;
        assert_eq!(*self.batches.get_or_insert(batches), batches, "the survivors disagree");
        let (at, world_rank) = (now(), self.world.world_ranks()[self.world.rank()]);
        self.note(
            at,
            Event::Working { size: self.world.size(), world_rank, footprint: footprint() },
        );
        loop {
            let checked =
                (0..BATCH).try_for_each(|call| self.check(mix(&[seed, batches, call]) as usize));
            if let Err(error) = &checked {
                self.detected(error);
            }
            let go_on = if self.folder.join("leash").exists() { GO_ON } else { 0 };
            let agreed = self.world.agree_bits(u64::from(checked.is_ok()) | go_on)?;
            if let (Ok(()), Some(&lost)) = (&checked, agreed.lost.first()) {
                self.note(now(), Event::Detected(Ok(self.world.world_ranks()[lost])));
            }
            if agreed.bits & WENT_WELL == 0 || !agreed.lost.is_empty() {
                return Ok(Turn::Shrink);
            }
            batches += 1;
            self.batches = Some(batches);
            if agreed.bits & GO_ON == 0 {
                return Ok(Turn::Stop);
            }
            if self.world.size() < self.full_size
                && let Some(grown) = self.world.grow(Duration::ZERO)?
            {
                self.world = grown.comm;
                return Ok(Turn::Resume);
            }
        }
    }

    fn check(&self, seed: usize) -> Result<()> {
        let pick = |salt: usize, choices: usize| mix(&[seed, salt]) as usize % choices;
        let collective = model::collectives().nth(pick(0, model::collectives().count()));
        let case = Case::new(collective.expect("it was counted"), COUNTS[pick(1, COUNTS.len())]);
        Case { root: pick(2, self.world.size()), seed, ..case }.check(&self.world)
    }

    fn detected(&self, error: &Error) {
        let named = match error.cause() {
            Error::PeerLost { rank, .. } => Ok(*rank),
            _ => Err(error.clone()),
        };
        self.note(now(), Event::Detected(named));
    }

    fn note(&self, at: Duration, event: Event) {
        let rank = std::env::var("RCOLL_RANK").ok().and_then(|rank| rank.parse().ok());
        let entry =
            Entry { rank: rank.expect("rlaunch sets it"), pid: std::process::id(), at, event };
        let line = postcard::to_stdvec_cobs(&entry).expect("it serializes");
        (&self.journal).write_all(&line).expect("the journal is writable");
    }
}

fn footprint() -> Footprint {
    let count = |folder: &str| {
        fs::read_dir(Path::new("/proc/self").join(folder)).map_or(0, Iterator::count)
    };
    let status = fs::read_to_string("/proc/self/status").expect("/proc is mounted");
    let memory = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok());
    Footprint {
        memory: memory.expect("the kernel reports it"),
        files: count("fd"),
        threads: count("task"),
    }
}
