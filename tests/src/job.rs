//! A job of real processes.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rcoll::{Communicator, Rank, Result};
use rustix::process::{Pid, Signal, kill_process};

use crate::process::{poll, read};
use crate::{LIMIT, Process, Program, Value, built};

/// How to start some ranks. By default `rlaunch` starts them on this host.
#[derive(Clone, Debug)]
pub struct Job {
    /// What each rank's command line starts with.
    wrappers: Vec<Vec<OsString>>,
    variables: Vec<(OsString, OsString)>,
    options: Vec<OsString>,
    by_hand: bool,
    limit: Duration,
}

fn owned(words: impl IntoIterator<Item: AsRef<OsStr>>) -> impl Iterator<Item = OsString> {
    words.into_iter().map(|word| word.as_ref().into())
}

impl Job {
    /// A job of `size` ranks.
    pub fn new(size: usize) -> Job {
        let wrappers = vec![Vec::new(); size];
        Job { wrappers, variables: Vec::new(), options: Vec::new(), by_hand: false, limit: LIMIT }
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.wrappers.len()
    }

    /// Sets `RCOLL_TRANSPORT`.
    pub fn transport(self, name: &str) -> Job {
        self.env("RCOLL_TRANSPORT", name)
    }

    /// Sets a variable for all ranks.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Job {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Sets a variable for one rank.
    pub fn rank_env(self, rank: Rank, name: &str, value: impl fmt::Display) -> Job {
        self.wrap(rank, ["env", &format!("{name}={value}")])
    }

    /// Has rank `r` claim to be on host `hosts[r]`. This needs no root: the network is loopback.
    pub fn pretend_hosts(self, hosts: &[usize]) -> Job {
        assert_eq!(hosts.len(), self.size());
        let claim = |job: Job, (rank, host)| job.rank_env(rank, "RCOLL_HOST", host);
        hosts.iter().enumerate().fold(self, claim)
    }

    /// Runs one rank through a command such as `["taskset", "1"]`, within any that it has already.
    pub fn wrap(mut self, rank: Rank, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Job {
        self.wrappers[rank].extend(owned(command));
        self
    }

    /// [Wraps](Self::wrap) every rank.
    pub fn wrap_all(self, command: &[impl AsRef<OsStr>]) -> Job {
        (0..self.size()).fold(self, |job, rank| job.wrap(rank, command))
    }

    /// Gives `rlaunch` options, such as `["--keep-going"]`.
    pub fn options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Job {
        self.options.extend(owned(options));
        self
    }

    /// Starts the ranks with no launcher, so that none is stopped because another has failed. They
    /// meet in a folder, unless `RCOLL_RENDEZVOUS` is set.
    pub fn by_hand(self) -> Job {
        Job { by_hand: true, ..self }
    }

    /// Replaces the time [`LIMIT`].
    pub fn limit(self, limit: Duration) -> Job {
        Job { limit, ..self }
    }

    /// Runs `body` on the world of every rank, closes it, and gives the values by rank. It panics,
    /// with all output, unless every rank succeeds. See [`Program`] for what a closure may be.
    #[track_caller]
    pub fn run<R: Value>(&self, body: impl Fn(&Communicator) -> Result<R>) -> Vec<R> {
        self.run_with((), move |world, ()| body(world))
    }

    /// Like [`run`](Self::run), with an argument.
    #[track_caller]
    pub fn run_with<A: Value, R: Value>(
        &self,
        argument: A,
        body: impl Fn(&Communicator, A) -> Result<R>,
    ) -> Vec<R> {
        self.start(Program::joined(argument, body)).wait().values()
    }

    /// Runs some other program, with its arguments, to its end.
    #[track_caller]
    pub fn run_command(&self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome<()> {
        self.start(Program::external(owned(command))).wait()
    }

    /// Starts the ranks.
    #[track_caller]
    pub fn start<R: Value>(&self, program: Program<R>) -> Running<R> {
        let line = |rank: Rank| [&self.wrappers[rank], program.words()].concat();
        let mut meeting = OsString::from("file://");
        meeting.push(program.folder().join("rendezvous"));
        let commands = if self.by_hand {
            Vec::from_iter((0..self.size()).map(|rank| {
                let (rank, size, line) = (rank.to_string(), self.size().to_string(), line(rank));
                let mut command = clean(&line[0]);
                command.args(&line[1..]).env("RCOLL_RENDEZVOUS", &meeting);
                command.env("RCOLL_RANK", rank).env("RCOLL_SIZE", size);
                command
            }))
        } else {
            let mut command = clean(built::rlaunch().as_ref());
            command.arg("--output-dir").arg(program.folder()).args(&self.options);
            let mut rank = 0;
            for alike in self.wrappers.chunk_by(|a, b| a == b) {
                command.args((rank > 0).then_some(":"));
                command.args(["-n", &alike.len().to_string()]).args(line(rank));
                rank += alike.len();
            }
            vec![command]
        };
        let start = |mut command: Command| {
            Process::start(command.envs(self.variables.iter().cloned()), self.limit)
        };
        let processes = commands.into_iter().map(start).collect();
        Running { processes, program, job: self.clone(), deadline: Instant::now() + self.limit }
    }
}

/// A command that inherits no setting of rcoll's, except the one for debugging a test.
fn clean(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"RCOLL_") && name != "RCOLL_LOG" {
            command.env_remove(name);
        }
    }
    command
}

/// A job that has started. Dropping it kills it.
pub struct Running<R> {
    /// The launcher, or else each rank.
    processes: Vec<Process>,
    program: Program<R>,
    job: Job,
    deadline: Instant,
}

impl<R: Value> Running<R> {
    /// What the ranks run, which knows their results so far and sets marks.
    pub fn program(&self) -> &Program<R> {
        &self.program
    }

    /// The launcher.
    pub fn launcher(&self) -> &Process {
        assert!(!self.job.by_hand, "the job has no launcher");
        &self.processes[0]
    }

    /// The process of `rank`, once it has started.
    #[track_caller]
    pub fn pid(&self, rank: Rank) -> Pid {
        self.until(&format!("rank {rank} to start"), || self.program.pid(rank))
    }

    /// Sends `rank` a signal. It must not have exited.
    #[track_caller]
    pub fn signal(&self, rank: Rank, signal: Signal) {
        kill_process(self.pid(rank), signal).expect("the rank is running");
    }

    /// Waits until a rank has called [`mark`](crate::mark).
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        self.until(&format!("the mark {name:?}"), || self.program.is_marked(name).then_some(()));
    }

    /// Lets ranks past [`wait_for`](crate::wait_for).
    pub fn mark(&self, name: &str) {
        self.program.mark(name);
    }

    /// Waits for the job's end. It panics, with all output, if that does not come in time.
    #[track_caller]
    pub fn wait(mut self) -> Outcome<R> {
        self.until("its end", || self.has_ended().then_some(()));
        let statuses = Vec::from_iter(self.processes.iter_mut().map(|child| child.end().status));
        self.outcome(&statuses)
    }

    fn has_ended(&self) -> bool {
        self.processes.iter().all(Process::has_ended)
    }

    #[track_caller]
    fn until<T>(&self, what: &str, look: impl Fn() -> Option<T>) -> T {
        poll(self.deadline, || (look().is_some() || self.has_ended()).then_some(()));
        if let Some(found) = look() {
            return found;
        }
        if !self.job.by_hand && !self.has_ended() {
            // The launcher answers with the call that each rank is in.
            self.launcher().signal(Signal::USR1);
            std::thread::sleep(Duration::from_secs(3));
        }
        panic!("waited in vain for {what}: {}", self.outcome(&[]));
    }

    fn outcome(&self, statuses: &[ExitStatus]) -> Outcome<R> {
        let ranks = Vec::from_iter((0..self.job.size()).map(|rank| {
            let file = |kind| read(&self.program.folder().join(format!("rank-{rank}.{kind}")));
            let own = self.job.by_hand.then(|| &self.processes[rank]);
            RankOutcome {
                result: self.program.result(rank),
                status: own.and(statuses.get(rank).copied()),
                stdout: own.map_or_else(|| file("out"), Process::stdout),
                stderr: own.map_or_else(|| file("err"), Process::stderr),
            }
        }));
        let killed = ExitStatus::from_raw(libc::SIGKILL);
        let status = statuses.iter().find(|status| !status.success()).or(statuses.first());
        let report = if self.job.by_hand { String::new() } else { self.launcher().stderr() };
        Outcome { status: *status.unwrap_or(&killed), report, ranks, job: self.job.clone() }
    }
}

/// How a job ended. Its `Display` shows everything.
#[derive(Debug)]
pub struct Outcome<R> {
    /// The launcher's status, or else that of the first rank that failed.
    pub status: ExitStatus,
    /// What the launcher itself wrote to standard error.
    pub report: String,
    /// By rank.
    pub ranks: Vec<RankOutcome<R>>,
    job: Job,
}

/// How one rank ended.
#[derive(Debug)]
pub struct RankOutcome<R> {
    /// What its closure gave, unless it panicked, exited or was killed.
    pub result: Option<Result<R>>,
    /// Its status, if it was started by hand.
    pub status: Option<ExitStatus>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl<R> Outcome<R> {
    /// Panics, with all output, unless the job succeeded.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }

    /// What each rank's closure gave. All must have succeeded.
    #[track_caller]
    pub fn values(self) -> Vec<R> {
        assert!(self.ranks.iter().all(|rank| matches!(rank.result, Some(Ok(_)))), "{self}");
        self.success().ranks.into_iter().filter_map(|rank| rank.result?.ok()).collect()
    }

    /// The error that the closure of `rank` must have given.
    #[track_caller]
    pub fn error(&self, rank: Rank) -> &rcoll::Error {
        match &self.ranks[rank].result {
            Some(Err(error)) => error,
            _ => panic!("rank {rank} gave no error: {self}"),
        }
    }
}

impl<R> fmt::Display for Outcome<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, variables) = (self.job.size(), &self.job.variables);
        write!(f, "{size} ranks with {variables:?}: {}\n{}", self.status, self.report)?;
        for (rank, RankOutcome { status, stdout, stderr, .. }) in self.ranks.iter().enumerate() {
            for line in stdout.lines().chain(stderr.lines()) {
                writeln!(f, "[{rank}] {line}")?;
            }
            if let Some(status) = status.filter(|status| !status.success()) {
                writeln!(f, "[{rank}] {status}")?;
            }
        }
        Ok(())
    }
}
