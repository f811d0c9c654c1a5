//! The agent runs the ranks of one host. It decides nothing while it can hear the head.
//!
//! It is a process of its own even on the head's host, so that somebody is left to clear up when
//! the head is killed. If the agent is killed too, the ranks' lifelines end them.

pub mod binding;
mod output;
mod route;
mod spawn;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ChildStdin;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use libc::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2,
};
use rcoll_transports::blame;
use rcoll_transports::handshake::Secret;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use serde_bytes::ByteBuf;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use self::output::Source;
use self::spawn::Spawner;
use crate::plan::ranges;
use crate::protocol::{
    End, GREETING, HEARTBEAT, Inbox, Job, Order, Outbox, Readiness, Report, Silence, VERSION,
    WINDOW,
};
use crate::sys::{self, Lifeline};

/// The only argument of an agent.
pub const FLAG: &str = "--agent";

/// How long what a rank has started, such as a `tee`, may outlive it.
const LINGER: Duration = Duration::from_secs(1);

pub fn run() -> Result<()> {
    let mut link = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    link.write_all(format!("{GREETING}{VERSION}\n").as_bytes())?;
    let (head, sending) = Outbox::open(link)?;
    let heard = Agent::prepare(head.clone()).and_then(Agent::serve).unwrap_or_else(|error| {
        head.send(Report::Failed(format!("{error:#}")));
        true
    });
    if heard {
        head.close();
        let _ = sending.join();
    }
    Ok(())
}

struct Agent {
    job: Job,
    secret: Secret,
    spawner: Spawner,
    rendezvous: Option<SocketAddr>,

    head: Outbox<Report>,
    /// The link from the head, until it is lost.
    orders: Option<BufReader<File>>,
    inbox: Inbox,
    silence: Silence,
    next_beat: Instant,
    /// The head was suspended with the job, so its silence means nothing.
    suspended: bool,

    signals: SignalDelivery<UnixStream, SignalOnly>,
    blames: UdpSocket,
    /// Local ranks that are yet to start, last first.
    unstarted: Vec<usize>,
    running: HashMap<Pid, (usize, Lifeline)>,
    /// The process groups of ranks that have ended, and when to kill them.
    lingering: Vec<(Instant, Lifeline)>,
    has_children: bool,
    input: Option<mpsc::Sender<ByteBuf>>,
    sources: Vec<Source>,
    /// The bytes of each stream that the head has yet to write out, unless it is discarded.
    on_the_way: [Option<usize>; 2],
    buffer: Vec<u8>,

    /// When an agent without a head enforces `--timeout`.
    deadline: Option<Instant>,
    kill_at: Option<Instant>,
    /// No more ranks will start, so the agent exits once it has none.
    finishing: bool,
}

impl Agent {
    fn prepare(head: Outbox<Report>) -> Result<Agent> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut orders = BufReader::with_capacity(1 << 16, stdin);
        let mut inbox = Inbox::default();
        let Order::Prepare(job) = inbox.receive(&mut orders)? else { bail!("there is no job") };
        let secret = Secret::from_token(&job.token);

        if let Some(folder) = &job.folder
            && let Err(error) = env::set_current_dir(folder)
            && job.apps.iter().any(|app| app.folder.as_ref().is_none_or(|f| f.is_relative()))
        {
            let (folder, instead) = (folder.display(), env::current_dir()?);
            let (host, instead) = (&job.host, instead.display());
            head.send(Report::Notice(format!("{host} uses {instead} for {folder}: {error}")));
        }
        let blames = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot use loopback")?;
        blames.set_nonblocking(true)?;
        let spawner = Spawner::new(&job, blames.local_addr()?)?;
        // Half, so that the reason arrives before the head gives up.
        let route = job.patience.map(|patience| route::find(&job.addresses, &secret, patience / 2));
        let rendezvous = route.transpose()?;

        sys::adopt_orphans()?;
        let (read, write) = UnixStream::pair()?;
        let signals = [SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2];
        let signals = signals.into_iter().filter(|&s| s != SIGHUP || !sys::is_ignored(s));
        let signals = SignalDelivery::with_pipe(read, write, SignalOnly, signals)?;
        head.send(Report::Ready(Readiness { rendezvous, rdma: sys::active_rdma_device() }));
        Ok(Agent {
            deadline: job.timeout.map(|timeout| Instant::now() + timeout),
            job: *job,
            secret,
            spawner,
            rendezvous,
            head,
            orders: Some(orders),
            inbox,
            silence: Silence::default(),
            next_beat: Instant::now(),
            suspended: false,
            signals,
            blames,
            unstarted: Vec::new(),
            running: HashMap::new(),
            lingering: Vec::new(),
            has_children: false,
            input: None,
            sources: Vec::new(),
            on_the_way: [Some(0); 2],
            buffer: Vec::with_capacity(1 << 16),
            kill_at: None,
            finishing: false,
        })
    }

    /// Runs the ranks to their end, and tells whether the head is still listening.
    fn serve(mut self) -> Result<bool> {
        self.obey(false);
        while !self.is_done() {
            // A batch at a time, so that orders and exits are noticed during a long start.
            for _ in 0..16 {
                let Some(local) = self.unstarted.pop() else { break };
                self.start(local, 0);
            }
            self.wait()?;
            self.keep_time();
        }
        Ok(self.orders.is_some())
    }

    fn is_idle(&self) -> bool {
        self.finishing && self.running.is_empty() && self.unstarted.is_empty()
    }

    fn is_done(&self) -> bool {
        self.is_idle() && !self.has_children && self.sources.is_empty()
    }

    /// Waits for something to happen, and deals with it.
    fn wait(&mut self) -> Result<()> {
        let has_room = |source: &Source| self.on_the_way[source.stream as usize] < Some(WINDOW);
        let polled: Vec<usize> =
            (0..self.sources.len()).filter(|&index| has_room(&self.sources[index])).collect();
        // With no process left to write, a pipe that is empty has ended.
        let draining = self.is_idle() && !self.has_children && !polled.is_empty();
        let timers = (polled.iter().filter_map(|&index| self.sources[index].due))
            .chain(self.kill_at)
            .fold(self.next_beat, Instant::min);
        let timeout = match draining || !self.unstarted.is_empty() {
            true => Duration::ZERO,
            false => timers.saturating_duration_since(Instant::now()),
        };

        let mut fds = vec![self.signals.get_read().as_fd(), self.blames.as_fd()];
        fds.extend(self.orders.as_ref().map(|orders| orders.get_ref().as_fd()));
        let first_source = fds.len();
        fds.extend(polled.iter().filter_map(|&index| self.sources[index].pipe()));
        let mut fds: Vec<_> =
            fds.into_iter().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        match poll(&mut fds, Some(&timeout.try_into()?)) {
            Err(Errno::INTR) => return Ok(()),
            result => result?,
        };
        let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();

        self.relay(polled.into_iter().zip(ready[first_source..].iter().copied()), draining);
        if ready[0] {
            self.hear_signals();
        }
        if ready[1] {
            self.hear_blames();
        }
        if ready[2..first_source] == [true] {
            self.obey(true);
        }
        Ok(())
    }

    /// Passes on the output of the sources that were polled, while there is room for it.
    fn relay(&mut self, polled: impl Iterator<Item = (usize, bool)>, draining: bool) {
        let now = Instant::now();
        let mut served = 0;
        for (index, ready) in polled {
            let source = &mut self.sources[index];
            let (rank, stream) = (source.rank, source.stream);
            let bytes = match source.due {
                _ if self.on_the_way[stream as usize] >= Some(WINDOW) => continue,
                _ if ready => source.read(&mut self.buffer),
                _ if draining => source.close(),
                Some(due) if due <= now => source.flush(),
                _ => continue,
            };
            if !bytes.is_empty()
                && let Some(on_the_way) = &mut self.on_the_way[stream as usize]
            {
                *on_the_way += bytes.len();
                self.head.send(Report::Output { rank, stream, bytes: bytes.into() });
                served = index + 1;
            }
        }
        // Those that found no room go first next time.
        self.sources.rotate_left(served);
        self.sources.retain(|source| source.pipe().is_some());
    }

    /// Carries out the orders that have arrived, after one read if the link is `ready`.
    fn obey(&mut self, mut ready: bool) {
        while let Some(orders) = &mut self.orders {
            let read = if std::mem::take(&mut ready) { self.inbox.fill(orders) } else { Ok(()) };
            self.silence.end();
            match read.and_then(|()| self.inbox.take()) {
                Ok(Some(order)) => self.carry_out(order),
                Ok(None) => return,
                Err(_) => self.lose_head(),
            }
        }
    }

    fn carry_out(&mut self, order: Order) {
        match order {
            Order::Start { rendezvous } => {
                self.rendezvous = Some(rendezvous);
                self.unstarted = binding::starting_order(&self.spawner.bindings);
                self.unstarted.reverse();
                if self.job.report_bindings {
                    self.report_bindings();
                }
            }
            Order::Restart { rank, count } => {
                // What is left of the old process must not meet the new one.
                self.lingering.clear();
                if let Ok(local) = self.job.ranks.binary_search(&rank) {
                    self.start(local, count);
                }
            }
            Order::Input(bytes) if bytes.is_empty() => self.input = None,
            Order::Input(bytes) => drop(self.input.as_ref().map(|input| input.send(bytes))),
            Order::Written(stream, bytes) => {
                if let Some(on_the_way) = &mut self.on_the_way[stream as usize] {
                    *on_the_way -= bytes;
                }
            }
            Order::Signal(signal) => {
                self.suspended = signal == SIGSTOP;
                self.signal(signal);
            }
            Order::Stop(signal) => self.stop(signal),
            Order::Finish => self.finishing = true,
            Order::Discard(stream) => self.on_the_way[stream as usize] = None,
            Order::Prepare(_) | Order::Beat => {}
        }
    }

    fn report_bindings(&self) {
        let Agent { job: Job { ranks, host, .. }, spawner, .. } = self;
        for (rank, cpus) in ranks.iter().zip(&spawner.bindings) {
            self.head.send(Report::Notice(match cpus[..] {
                [] => format!("rank {rank} on {host} is not bound (CPUs {})", spawner.cpus),
                [cpu] => format!("rank {rank} on {host} is bound to CPU {cpu}"),
                _ => format!("rank {rank} on {host} is bound to CPUs {}", ranges(cpus.clone())),
            }));
        }
    }

    fn start(&mut self, local: usize, restarts: u32) {
        let rank = self.job.ranks[local];
        let rendezvous = self.rendezvous.expect("`Start` comes first");
        match self.spawner.spawn(&self.job, local, restarts, rendezvous) {
            Ok(spawned) => {
                self.has_children = true;
                self.running.insert(spawned.pid, (rank, spawned.lifeline));
                self.sources.extend(spawned.sources);
                if let Some(stdin) = spawned.stdin {
                    self.input = feed(stdin, self.head.clone()).ok();
                    self.head.send(Report::InputWanted);
                }
            }
            Err(end) => self.head.send(Report::Ended { rank, end }),
        }
    }

    fn signal(&self, signal: i32) {
        let Some(signal) = Signal::from_named_raw(signal) else { return };
        for &group in self.running.keys() {
            let _ = process::kill_process_group(group, signal);
            if signal == Signal::KILL {
                // It may have left its group.
                let _ = process::kill_process(group, signal);
            }
        }
    }

    fn stop(&mut self, signal: i32) {
        for local in self.unstarted.drain(..) {
            self.head.send(Report::Ended { rank: self.job.ranks[local], end: End::Killed(signal) });
        }
        self.signal(signal);
        self.signal(SIGCONT);
        self.kill_at.get_or_insert(Instant::now() + self.job.grace);
    }

    fn lose_head(&mut self) {
        (self.orders, self.input, self.on_the_way, self.finishing) = (None, None, [None; 2], true);
        if self.job.keep_going { self.signal(SIGCONT) } else { self.stop(SIGTERM) }
    }

    fn hear_signals(&mut self) {
        for signal in self.signals.pending() {
            match signal {
                SIGCHLD => self.reap(),
                // Slurm sends these to the ranks as well.
                SIGUSR1 | SIGUSR2 => {}
                SIGHUP if self.job.keep_going => {}
                _ => self.stop(signal),
            }
        }
    }

    fn hear_blames(&mut self) {
        let mut datagram = [0; 64];
        // Bounded, since any process on this host can send datagrams.
        for _ in 0..4096 {
            let Ok(length) = self.blames.recv(&mut datagram) else { return };
            if let Some((rank, culprit)) = blame::read(&datagram[..length], &self.secret) {
                self.head.send(Report::Blame { rank, culprit });
            }
        }
    }

    fn reap(&mut self) {
        loop {
            let child = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED);
            self.has_children = child.is_ok();
            let Ok(Some((pid, status))) = child else { return };
            if let Some(signal) = status.stopping_signal() {
                if let (Some((rank, _)), SIGTTIN | SIGTTOU) = (self.running.get(&pid), signal) {
                    let notice = format!("rank {rank} is stopped: it tried to use the terminal");
                    self.head.send(Report::Notice(notice));
                }
                continue;
            }
            let Some((rank, lifeline)) = self.running.remove(&pid) else { continue };
            let end = match status.terminating_signal() {
                Some(signal) => End::Killed(signal),
                None => End::Exited(status.exit_status().unwrap_or_default() as u8),
            };
            // Its blame was sent before it exited, and must reach the head first.
            self.hear_blames();
            self.head.send(Report::Ended { rank, end });
            self.lingering.push((Instant::now() + LINGER, lifeline));
        }
    }

    fn keep_time(&mut self) {
        let now = Instant::now();
        if self.next_beat <= now {
            self.next_beat = now + HEARTBEAT;
            self.head.send(Report::Beat);
            if self.orders.is_none() {
                if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
                    self.stop(SIGTERM);
                }
            } else if !self.suspended && self.job.patience.is_some_and(|p| self.silence.outlasts(p))
            {
                self.lose_head();
            }
        }
        if self.kill_at.take_if(|time| *time <= now).is_some() {
            self.signal(SIGKILL);
        }
        self.lingering.retain(|&(until, _)| until > now);
        if self.is_idle() && self.has_children && self.lingering.is_empty() {
            // Daemons that left their groups. Each death brings a signal, and perhaps new orphans.
            let kill = |child| process::kill_process(child, Signal::KILL).is_ok();
            self.has_children =
                sys::children().into_iter().filter(|&child| kill(child)).count() > 0;
        }
    }
}

/// Writes to rank 0 from another thread, since it may never read.
fn feed(mut stdin: ChildStdin, head: Outbox<Report>) -> io::Result<mpsc::Sender<ByteBuf>> {
    let (sender, input) = mpsc::channel::<ByteBuf>();
    thread::Builder::new().spawn(move || {
        for _ in input.iter().take_while(|bytes| stdin.write_all(bytes).is_ok()) {
            head.send(Report::InputWanted);
        }
    })?;
    Ok(sender)
}
