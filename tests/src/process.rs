//! A child process that cannot outlive its test.

use std::fmt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group,
    set_parent_process_death_signal, waitid,
};
use tempfile::NamedTempFile;

/// The default time limit. It is there to catch hangs, also on a machine that is heavily loaded.
pub const LIMIT: Duration = Duration::from_secs(180);

/// Looks at a child without reaping it, so that its id cannot pass to another process.
const PEEK: WaitIdOptions =
    WaitIdOptions::EXITED.union(WaitIdOptions::NOHANG).union(WaitIdOptions::NOWAIT);

/// Asks `look` until it gives something, or gives `None` at the deadline.
pub(crate) fn poll<T>(deadline: Instant, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        match look() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(4)),
            found => return found,
        }
    }
}

/// Waits until `condition` holds, and panics with `what` if that takes longer than [`LIMIT`].
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let held = poll(Instant::now() + LIMIT, || condition().then_some(()));
    assert!(held.is_some(), "waited in vain for: {what}");
}

/// A running command whose output is kept.
///
/// Dropping it kills its process group. The process also dies with the thread that started it.
pub struct Process {
    child: Child,
    command: String,
    outputs: [NamedTempFile; 2],
    deadline: Instant,
}

/// How a process ended, and what it wrote.
#[derive(Clone, Debug)]
pub struct Ended {
    /// Its status.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Process {
    /// Starts `command`, which has `limit` to end.
    #[track_caller]
    pub fn start(command: &mut Command, limit: Duration) -> Process {
        let outputs = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file"));
        let [stdout, stderr] = outputs.each_ref().map(|file| file.reopen().expect("it reopens"));
        command.stdout(stdout).stderr(stderr).process_group(0);
        // SAFETY: the hook makes one system call.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let command = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
        Process { child, command, outputs, deadline: Instant::now() + limit }
    }

    /// Runs `command`, which must succeed within [`LIMIT`], and gives its standard output.
    #[track_caller]
    pub fn run(command: &mut Command) -> String {
        let ended = Process::start(command, LIMIT).wait();
        assert!(ended.status.success(), "{command:?}: {ended}");
        ended.stdout
    }

    /// Its process id.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).expect("the child has not been reaped");
    }

    /// What it has written to standard output so far.
    pub fn stdout(&self) -> String {
        read(self.outputs[0].path())
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        read(self.outputs[1].path())
    }

    /// Whether it has ended.
    pub fn has_ended(&self) -> bool {
        waitid(WaitId::Pid(self.pid()), PEEK).is_ok_and(|status| status.is_some())
    }

    /// Waits for its end, and panics if that does not come in time.
    #[track_caller]
    pub fn wait(mut self) -> Ended {
        let in_time = poll(self.deadline, || self.has_ended().then_some(())).is_some();
        let ended = self.end();
        assert!(in_time, "`{}` ran out of time: {ended}", self.command);
        ended
    }

    /// Kills what is left of it.
    pub(crate) fn end(&mut self) -> Ended {
        if waitid(WaitId::Pid(self.pid()), PEEK).is_ok() {
            kill_process_group(self.pid(), Signal::KILL).ok();
            self.child.kill().ok();
        }
        let status = self.child.wait().expect("it is a child");
        Ended { status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}{}", self.status, self.stdout, self.stderr)
    }
}

/// The text in a file, or none if it is not there.
pub(crate) fn read(path: &std::path::Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}
