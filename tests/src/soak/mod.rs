//! Kills ranks of a running job at random moments, and checks that it recovers every time.
//!
//! Four ranks check random collectives against the model, under `rlaunch --max-restarts`. Each round
//! waits until all four are working and kills one. Every third round kills another soon after,
//! while the rest shrink or grow. One rank is never killed, so that a leak would show in it.

mod worker;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fmt, iter};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll::Rank;
use rustix::process::{Pid, Signal, kill_process};

pub use self::worker::Footprint;
use self::worker::{Entry, Event, now};
use crate::process::poll;
use crate::{Job, Program, Running};

const RANKS: usize = 4;
/// A round that takes longer than this has hung.
const HANG: Duration = Duration::from_secs(60);
/// How much more memory, in KiB, the last quarter of a run may use than the second: this, or a tenth.
/// What the allocator keeps of libfabric's large pools varies by that much.
const MEMORY_SLACK: usize = 2048;
/// In a run with fewer kills, buffers and tables are still filling, so its memory shows nothing.
const WARM_UP: usize = 100;

/// What a soak has measured. Times are from the kill until the last survivor, in rounds with one.
#[derive(Debug, Default)]
pub struct Report {
    /// How many ranks were killed.
    pub kills: usize,
    /// Until it has an error that names the dead rank.
    pub detect: Vec<Duration>,
    /// Until it has shrunk, and finished a collective.
    pub recover: Vec<Duration>,
    /// Until the replacement has finished a collective.
    pub replace: Vec<Duration>,
    /// Of the rank that is never killed, after each round.
    pub footprints: Vec<Footprint>,
    /// Pages of System V memory from ranks that were killed while UCX was loading: see docs/fabrics.md.
    pub left_by_ucx: usize,
}

/// Kills `kills` ranks of a job on `transport`. It panics on a hang, a wrong result, an error that
/// names the wrong rank, a rank that fails by itself, a leak, or a file that is left behind.
pub fn soak(transport: &str, kills: usize, seed: u64) -> Report {
    let (folder, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("journal"), "").unwrap();
    // These ranks outlive their launcher. So they go on only while this link leads somewhere.
    let leash = folder.path().join("leash");
    std::os::unix::fs::symlink(format!("/proc/{}", std::process::id()), &leash).unwrap();
    let shared_before = shared_files();
    let job = Job::new(RANKS)
        .transport(transport)
        .env("FI_PROVIDER", "tcp")
        .env("TMPDIR", temporary.path());
    // With restarts to spare, a rank that crashes by itself is reported as that, not as a hang.
    let job =
        job.options(["--max-restarts", &(2 * kills).to_string()]).limit(HANG * (kills as u32 + 1));
    let running =
        job.start(Program::new((folder.path().to_owned(), RANKS, seed as usize), worker::work));
    let journal = File::open(folder.path().join("journal")).unwrap();
    let mut soak = Soak {
        running,
        journal,
        unread: Vec::new(),
        killed: BTreeSet::new(),
        report: Report::default(),
    };

    let mut rng = SmallRng::seed_from_u64(seed);
    let spared = rng.random_range(0..RANKS);
    let mut members = soak.await_all(Duration::ZERO, &mut Vec::new());
    while soak.report.kills < kills {
        members = soak.round(&members, spared, kills, &mut rng);
    }
    fs::remove_file(leash).unwrap();

    let Soak { running, mut report, killed, .. } = soak;
    let outcome = running.wait().success();
    let restarts = outcome.report.matches("; restart ").count();
    assert_eq!(restarts, kills, "a rank has failed by itself: {outcome}");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0, "temporary files are left");
    // Other programs' files come and go.
    let gone = || shared_files().is_subset(&shared_before).then_some(());
    let gone = poll(Instant::now() + Duration::from_secs(20), gone);
    assert!(gone.is_some(), "files are left: {:?}", &shared_files() - &shared_before);
    report.left_by_ucx = remove_segments_of(&killed);
    assert!(transport == "ucx" || report.left_by_ucx == 0, "System V memory is left");
    report.check_footprint();
    report
}

struct Soak {
    running: Running<()>,
    journal: File,
    unread: Vec<u8>,
    killed: BTreeSet<i32>,
    report: Report,
}

impl Soak {
    /// Takes and gives each rank's entry from when it began to work with all others.
    fn round(
        &mut self,
        members: &[Entry],
        spared: Rank,
        kills: usize,
        rng: &mut SmallRng,
    ) -> Vec<Entry> {
        let mut mortal = || (spared + rng.random_range(1..RANKS)) % RANKS;
        let (victim, second) = (mortal(), mortal());
        sleep(Duration::from_micros(rng.random_range(0..20_000)));
        let began = now();
        self.kill(victim);
        let mut last_kill = began;
        if self.report.kills < kills && rng.random_ratio(1, 3) {
            // Shrinking takes a small part of the time, so the pause is spread over many scales.
            let usual = self.report.replace.last().copied().unwrap_or(Duration::from_millis(50));
            sleep(usual.mul_f64(if rng.random() {
                rng.random()
            } else {
                rng.random::<f64>().powi(4)
            }));
            self.kill(second);
            last_kill = now();
        }
        let mut entries = Vec::new();
        let working = self.await_all(last_kill, &mut entries);
        if last_kill == began {
            self.measure(&entries, &members[victim], began);
        }
        if let Event::Working { footprint, .. } = working[spared].event {
            self.report.footprints.push(footprint);
        }
        working
    }

    /// Kills the process that runs as `rank`, once there is one.
    fn kill(&mut self, rank: Rank) {
        let alive = |pid: &Pid| !self.killed.contains(&pid.as_raw_pid());
        let mut pids =
            iter::repeat_with(|| self.running.program().pid(rank).filter(alive).ok_or_else(nap));
        let pid = pids
            .by_ref()
            .take(HANG.as_millis() as usize)
            .find_map(Result::ok)
            .expect("a replacement starts");
        kill_process(pid, Signal::KILL).expect("no rank ends by itself");
        self.killed.insert(pid.as_raw_pid());
        self.report.kills += 1;
    }

    /// Reads the journal into `entries` until all ranks have begun to work together after `since`.
    fn await_all(&mut self, since: Duration, entries: &mut Vec<Entry>) -> Vec<Entry> {
        let give_up = now() + HANG;
        loop {
            self.journal.read_to_end(&mut self.unread).unwrap();
            while let Some(end) = self.unread.iter().position(|&byte| byte == 0) {
                entries.push(postcard::from_bytes_cobs(&mut self.unread[..=end]).unwrap());
                self.unread.drain(..=end);
            }
            let works = |rank| {
                let last = entries.iter().rfind(|entry| entry.rank == rank)?;
                let is_current = last.at > since && !self.killed.contains(&(last.pid as i32));
                (is_current && matches!(last.event, Event::Working { size: RANKS, .. }))
                    .then(|| last.clone())
            };
            if let Some(all) = (0..RANKS).map(works).collect() {
                return all;
            }
            if now() > give_up || self.running.launcher().has_ended() {
                self.running.launcher().signal(Signal::USR1);
                sleep(Duration::from_secs(3));
                self.running.launcher().signal(Signal::TERM);
                sleep(Duration::from_secs(1));
                let output = (0..RANKS)
                    .map(|rank| self.running.program().folder().join(format!("rank-{rank}.err")));
                let output: String =
                    output.map(|path| fs::read_to_string(path).unwrap_or_default()).collect();
                panic!("a hang after {entries:#?}\n{}{output}", self.running.launcher().stderr());
            }
            nap();
        }
    }

    fn measure(&mut self, entries: &[Entry], victim: &Entry, killed_at: Duration) {
        let Event::Working { world_rank: culprit, .. } = victim.event else { unreachable!() };
        let slowest = |wanted: &dyn Fn(&Event) -> bool| {
            let first =
                |rank| entries.iter().find(|entry| entry.rank == rank && wanted(&entry.event));
            let times = (0..RANKS).filter_map(first).map(|entry| entry.at - killed_at);
            times.max().expect("the survivors have written it down")
        };
        for entry in entries {
            if let Event::Detected(named) = &entry.event {
                assert_eq!(*named, Ok(culprit), "the wrong cause: {entries:#?}");
            }
        }
        self.report.detect.push(slowest(&|event| matches!(event, Event::Detected(_))));
        self.report
            .recover
            .push(slowest(&|event| matches!(event, Event::Working { size, .. } if *size < RANKS)));
        self.report
            .replace
            .push(slowest(&|event| matches!(event, Event::Working { size: RANKS, .. })));
    }
}

impl Report {
    /// The median footprints of the second and of the last quarter of the run.
    pub fn early_and_late(&self) -> [Footprint; 2] {
        let quarter = self.footprints.len() / 4;
        [quarter, 3 * quarter].map(|start| {
            let part = &self.footprints[start..(start + quarter + 1).min(self.footprints.len())];
            let of = |field: fn(&Footprint) -> usize| median(part.iter().map(field).collect());
            Footprint {
                memory: of(|one| one.memory),
                files: of(|one| one.files),
                threads: of(|one| one.threads),
            }
        })
    }

    fn check_footprint(&self) {
        let [early, late] = self.early_and_late();
        let slack = MEMORY_SLACK.max(early.memory / 10);
        // Connections are made on demand, and those of the last group close in their own time.
        let flat = (self.kills < WARM_UP || late.memory <= early.memory + slack)
            && late.files <= early.files + 4 * RANKS
            && late.threads <= early.threads + 2;
        assert!(flat, "a leak: {early:?} grew to {late:?}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} kills", self.kills)?;
        for (what, times) in
            [("detect", &self.detect), ("recover", &self.recover), ("replace", &self.replace)]
        {
            let worst = times.iter().max().copied().unwrap_or_default();
            write!(f, "; {what} {:.1?} median, {worst:.1?} worst", median(times.clone()))?;
        }
        let [early, late] = self.early_and_late();
        write!(
            f,
            "; {} -> {} KiB, {} -> {} files",
            early.memory, late.memory, early.files, late.files
        )?;
        match self.left_by_ucx {
            0 => Ok(()),
            pages => write!(f, "; {pages} pages of System V memory left by UCX"),
        }
    }
}

fn median<T: Copy + Default + Ord>(mut values: Vec<T>) -> T {
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or_default()
}

fn shared_files() -> BTreeSet<PathBuf> {
    fs::read_dir("/dev/shm").into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Removes the System V memory that these processes have made, and counts the segments.
fn remove_segments_of(processes: &BTreeSet<i32>) -> usize {
    let segments = fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default();
    let made_here = |line: &str| {
        let field = |index| line.split_whitespace().nth(index)?.parse::<i32>().ok();
        field(1).filter(|_| field(4).is_some_and(|creator| processes.contains(&creator)))
    };
    // SAFETY: this command takes no buffer.
    let remove = |&id: &i32| unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) } == 0;
    segments.lines().filter_map(made_here).filter(remove).count()
}

fn nap() {
    sleep(Duration::from_millis(1));
}
