//! Starting an agent, and listening to it.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::Event;
use crate::plan::{Host, path_of_rlaunch};
use crate::protocol::{GREETING, Inbox, Order, Outbox, Readiness, Report, Silence, VERSION};
use crate::{agent, status};

/// The most that a login script may print.
const MAX_CHATTER: u64 = 1 << 20;

/// The head's end of the link to one agent.
pub struct Link {
    pub orders: Outbox<Order>,
    pub silence: Silence,
    pub readiness: Option<Readiness>,
    /// The agent, or the remote shell that runs it, until the link is closed.
    process: Option<Child>,
}

impl Link {
    /// Starts the agent of the `index`-th host, without waiting for it.
    pub fn open(index: usize, host: &Host, events: Sender<Event>) -> Result<Link> {
        let mut command = match &host.remote {
            Some(words) => Command::new(&words[0]),
            None => Command::new(path_of_rlaunch()?),
        };
        match &host.remote {
            Some(words) => command.args(&words[1..]).env_remove("SLURM_LABELIO"),
            None => command.arg(agent::FLAG),
        };
        // In a group of its own, it gets the terminal's signals only through the head.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut process = (command.spawn())
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let (stdin, stdout) =
            process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        thread::Builder::new().spawn(move || {
            let Err(error) = listen(index, stdout, &events);
            let closed =
                error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::UnexpectedEof);
            let _ = events.send(Event::Closed(index, (!closed).then(|| error.to_string())));
        })?;
        let (orders, _) = Outbox::open(stdin)?;
        Ok(Link { orders, silence: Silence::default(), readiness: None, process: Some(process) })
    }

    pub fn is_open(&self) -> bool {
        self.process.is_some()
    }

    /// Waits for a process that has closed the link, and says how it ended if it failed.
    pub fn close(&mut self, host: &Host) -> Option<String> {
        self.orders.close();
        let ended = self.process.take()?.wait().ok().filter(|ended| !ended.success())?;
        let code = ended.code().map(|code| code as u8);
        Some(match (&host.remote, code) {
            (Some(words), Some(status::NOT_FOUND | status::CANNOT_RUN))
                if self.readiness.is_none() =>
            {
                let path = &words[words.len() - 2];
                format!("cannot run {path} there; install it, or give --remote-rlaunch")
            }
            (Some(words), Some(code)) => format!("{} exited with status {code}", words[0]),
            (Some(words), None) => format!("{} ended with {ended}", words[0]),
            (None, _) => format!("its agent ended with {ended}"),
        })
    }

    /// Closes the link without waiting for the other end.
    pub fn cut(&mut self) {
        self.orders.close();
        if let Some(mut process) = self.process.take() {
            let group = rustix::process::Pid::from_child(&process);
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
            let _ = process.wait();
        }
    }
}

fn listen(
    index: usize,
    link: ChildStdout,
    events: &Sender<Event>,
) -> Result<std::convert::Infallible> {
    let mut link = BufReader::with_capacity(1 << 16, link);
    let mut opening = link.by_ref().take(MAX_CHATTER);
    loop {
        let mut line = Vec::new();
        if opening.read_until(b'\n', &mut line)? == 0 {
            ensure!(opening.limit() > 0, "the remote shell prints without end");
            bail!(io::Error::from(io::ErrorKind::UnexpectedEof));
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
