//! `rlaunch` as a user runs it, with shell scripts for ranks.

mod ending;
mod output;
mod remote;
mod starting;

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

const RLAUNCH: &str = env!("CARGO_BIN_EXE_rlaunch");
const LIMIT: Duration = Duration::from_secs(90);

/// A command in `folder` that knows of no job around the tests. Its processes can be found by
/// [`processes`].
fn command(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("TEST_FOLDER", folder);
    command.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// `rlaunch OPTIONS sh -c SCRIPT`.
fn rlaunch(folder: &Path, options: &str, script: &str) -> Command {
    let mut command = command(folder, RLAUNCH);
    command.args(shell_words::split(options).unwrap()).args(["sh", "-c", script]);
    command
}

/// Runs `rlaunch OPTIONS sh -c SCRIPT`, and checks that nothing is left of it.
fn run(options: &str, script: &str) -> Outcome {
    let folder = folder();
    let outcome = Running::start(&mut rlaunch(folder.path(), options, script)).finish();
    assert_eq!(processes(folder.path()), [], "processes are left behind");
    outcome
}

/// Runs a shell script in which `rlaunch` is a command.
fn shell(folder: &Path, script: &str) -> Outcome {
    let script = format!("PATH=\"$0:$PATH\"; {script}");
    let bin = Path::new(RLAUNCH).parent().unwrap();
    Running::start(command(folder, "sh").args(["-c", &script]).arg(bin)).finish()
}

fn folder() -> tempfile::TempDir {
    tempfile::tempdir().unwrap()
}

/// The live processes that descend from a [`command`] in `folder`.
fn processes(folder: &Path) -> Vec<i32> {
    let mark = format!("TEST_FOLDER={}\0", folder.display());
    let pids =
        fs::read_dir("/proc").unwrap().flat_map(|e| e.ok()?.file_name().to_str()?.parse().ok());
    let environment = |pid: &i32| fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    pids.filter(|pid| String::from_utf8_lossy(&environment(pid)).contains(&mark)).collect()
}

#[track_caller]
fn until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + LIMIT;
    while !condition() {
        assert!(Instant::now() < deadline, "the time is up");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Waits for a rank to write a line to the file `name`, and gives the line.
#[track_caller]
fn line_in(folder: &Path, name: &str) -> String {
    let read = || fs::read_to_string(folder.join(name)).unwrap_or_default();
    until(|| read().ends_with('\n'));
    read().trim().into()
}

fn signal(pid: impl ToString, signal: Signal) {
    kill_process(Pid::from_raw(pid.to_string().parse().unwrap()).unwrap(), signal).unwrap();
}

/// A process that is killed if the test fails.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Running {
        Running(command.spawn().unwrap())
    }

    fn signal(&self, which: Signal) {
        signal(self.0.id(), which);
    }

    #[track_caller]
    fn finish(mut self) -> Outcome {
        fn collect(pipe: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
            thread::spawn(|| {
                let mut bytes = Vec::new();
                pipe.map(|mut pipe| pipe.read_to_end(&mut bytes).unwrap());
                bytes
            })
        }
        let (out, err) = (collect(self.0.stdout.take()), collect(self.0.stderr.take()));
        until(|| self.0.try_wait().unwrap().is_some() && out.is_finished() && err.is_finished());
        let err = String::from_utf8_lossy(&err.join().unwrap()).into();
        Outcome { status: self.0.wait().unwrap().code(), out: out.join().unwrap(), err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Outcome {
    status: Option<i32>,
    out: Vec<u8>,
    err: String,
}

impl Outcome {
    /// Checks the exit status, and that stderr has `message` in it.
    #[track_caller]
    fn ends(self, status: i32, message: &str) -> Outcome {
        let Outcome { status: actual, err, .. } = &self;
        assert!(*actual == Some(status) && err.contains(message), "status {actual:?}: {err}");
        self
    }

    #[track_caller]
    fn succeeds(self) -> Outcome {
        self.ends(0, "")
    }

    /// The lines of stdout, sorted.
    fn lines(&self) -> Vec<&str> {
        let mut lines: Vec<_> = str::from_utf8(&self.out).unwrap().lines().collect();
        lines.sort();
        lines
    }
}
