//! Starting an agent, and listening to it.

use std::convert::Infallible;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Event;
use crate::plan::{Host, path_of_rlaunch};
use crate::protocol::{End, GREETING, Inbox, Order, Outbox, Readiness, Report, Silence, VERSION};
use crate::{agent, status};

/// The most that a login script may print.
const MAX_CHATTER: u64 = 1 << 20;

/// The head's end of the link to one agent.
pub struct Link {
    pub orders: Outbox<Order>,
    pub silence: Silence,
    pub readiness: Option<Readiness>,
    /// The agent, or the remote shell that runs it.
    process: Child,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// The process has been asked to end, and is killed at this time.
    Cut(Instant),
    Closed,
}

impl Link {
    /// Starts the agent of the `index`-th host, without waiting for it.
    pub fn open(index: usize, host: &Host, events: Sender<Event>) -> Result<Link> {
        let (program, arguments) = match &host.remote {
            Some(words) => (words[0].clone().into(), &words[1..]),
            None => (path_of_rlaunch()?, &[agent::FLAG.into()][..]),
        };
        let mut command = Command::new(&program);
        // With these, srun would change the link's bytes or send them elsewhere.
        for name in
            ["SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SRUN_INPUT", "SRUN_OUTPUT"]
        {
            command.env_remove(name);
        }
        // In a group of its own, it gets the terminal's signals only through the head.
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut process =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let (stdin, stdout) =
            process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let pid = Pid::from_child(&process);
        thread::Builder::new().spawn(move || {
            let Err(error) = listen(index, stdout, &events);
            let closed =
                error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::UnexpectedEof);
            if closed {
                // The head must not wait, and it reaps the process, so that the id stays valid.
                let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            }
            let _ = events.send(Event::Closed(index, (!closed).then(|| error.to_string())));
        })?;
        let (orders, _) = Outbox::open(stdin)?;
        Ok(Link {
            orders,
            silence: Silence::default(),
            readiness: None,
            process,
            state: State::Open,
        })
    }

    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    /// Says how the process ended, after it has closed the link, unless that was in good order.
    pub fn close(&mut self, host: &Host) -> Option<String> {
        self.orders.close();
        self.state = State::Closed;
        let ended = match self.process.wait() {
            Ok(ended) => {
                ended.signal().map_or(End::Exited(ended.code().unwrap_or(0) as u8), End::Killed)
            }
            Err(error) => return Some(error.to_string()),
        };
        Some(match (host.remote.as_deref(), &ended) {
            (_, End::Exited(0)) => return None,
            (Some([.., path, _]), End::Exited(status::NOT_FOUND | status::CANNOT_RUN)) => {
                format!("cannot run {path} there; install it, or give --remote-rlaunch")
            }
            (Some([shell, ..]), _) => format!("{shell} {ended}"),
            _ => format!("its agent {ended}"),
        })
    }

    /// Closes the link without waiting for the other end.
    pub fn cut(&mut self) {
        if self.is_open() {
            self.orders.close();
            // Gently at first, so that srun cancels its step.
            self.signal(Signal::TERM);
            self.state = State::Cut(Instant::now() + Duration::from_secs(1));
        }
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.process), signal);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.cut();
        let State::Cut(deadline) = self.state else { return };
        while matches!(self.process.try_wait(), Ok(None)) {
            if Instant::now() > deadline {
                return self.signal(Signal::KILL);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

fn listen(index: usize, link: ChildStdout, events: &Sender<Event>) -> Result<Infallible> {
    let mut link = BufReader::with_capacity(1 << 16, link);
    let mut opening = link.by_ref().take(MAX_CHATTER);
    loop {
        let mut line = Vec::new();
        if opening.read_until(b'\n', &mut line)? == 0 {
            ensure!(opening.limit() > 0, "the remote shell prints without end");
            bail!(io::Error::from(ErrorKind::UnexpectedEof));
        }
        let line = String::from_utf8_lossy(&line);
        let Some((_, version)) = line.split_once(GREETING) else {
            events.send(Event::Report(index, Report::Notice(line.trim_end().into())))?;
            continue;
        };
        ensure!(!version.ends_with("\r\n"), "the remote shell must not open a terminal");
        let version = version.trim_end();
        ensure!(version == VERSION, "it has rlaunch {version}, and this is {VERSION}");
        break;
    }
    let mut inbox = Inbox::default();
    loop {
        events.send(Event::Report(index, inbox.receive(&mut link)?))?;
    }
}
