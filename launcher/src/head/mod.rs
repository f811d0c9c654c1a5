//! The head of a job: it starts the agents, serves the rendezvous and decides how the job ends.
//!
//! All that can block has a thread that sends [`Event`]s, so the head itself always gets to act.

mod calls;
mod console;
mod ending;
mod ledger;
mod link;
mod rendezvous;

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use humantime::format_duration;
use libc::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use rcoll_transports::handshake::Secret;
use signal_hook::iterator::Signals;

use self::console::Console;
use self::ending::Verdict;
use self::ledger::Ledger;
use self::link::Link;
use self::rendezvous::Rendezvous;
use crate::cli::{BindTo, Options};
use crate::plan::{self, Plan};
use crate::protocol::{HEARTBEAT, Job, Order, Report, Stream};
use crate::{status, sys};

/// After a failure, how long the other ranks have to print the errors that it gave them.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// After a failure, how long a rank that has left the group and was blamed has to exit.
const CULPRIT_WAIT: Duration = Duration::from_secs(30);

const STREAMS: [Stream; 2] = [Stream::Out, Stream::Err];

enum Event {
    /// From the agent of the host with this index.
    Report(usize, Report),
    /// The link to a host has closed, perhaps over a problem.
    Closed(usize, Option<String>),
    Signal(i32),
    /// A thread of the console has ended.
    Written(io::Result<()>),
    /// What the ranks are doing, and whether they were asked because the time is up.
    Calls(Vec<String>, bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// No rank starts until every host is ready.
    Preparing,
    Running,
    /// A rank failed at this time, and the job is about to be stopped.
    Failing(Instant),
    /// The ranks have been told to stop.
    Stopping,
}

/// Runs the job, and gives its exit status.
pub fn run(options: &Options, plan: &Plan) -> Result<u8> {
    let (sender, events) = mpsc::channel();
    let mut head = Head::start(options, plan, sender)?;
    while head.links.iter().any(Link::is_open) {
        head.wait(&events);
    }
    let status = head.conclude();
    head.console.close();
    while !STREAMS.iter().all(|&stream| head.is_done_with(stream)) {
        head.wait(&events);
    }
    events.try_iter().for_each(|event| head.handle(event));
    if !head.console.has_ended(Stream::Out) {
        head.incomplete = true;
        if head.console.has_ended(Stream::Err) {
            let _ = writeln!(io::stderr(), "rlaunch: some output is dropped: nobody is reading it");
        }
    }
    // The last of the output may have failed, or a signal have ended the wait for its reader.
    match (status, head.verdict.take()) {
        (0, Some(Verdict { message: Some(message), .. })) => bail!(message),
        (0, Some(late)) => Ok(late.status),
        (0, None) if head.incomplete => Ok(status::LAUNCH_FAILED),
        _ => Ok(status),
    }
}

struct Head<'a> {
    options: &'a Options,
    plan: &'a Plan,
    /// The index of each rank's host.
    homes: Vec<usize>,
    links: Vec<Link>,
    rendezvous: Rendezvous,
    console: Console,
    events: mpsc::Sender<Event>,
    /// Asks for the next piece of stdin.
    input: mpsc::Sender<()>,
    ledger: Ledger,
    restarts: HashMap<usize, u32>,
    phase: Phase,
    verdict: Option<Verdict>,
    /// The signal that is ending the job.
    interrupted: Option<i32>,
    deadline: Option<Instant>,
    next_beat: Instant,
    last_signal: Option<Instant>,
    /// How many signals have come while the job was stopping.
    urged: u32,
    /// The streams that the agents no longer send.
    discarded: [bool; 2],
    /// Something was lost that does not explain the job's end, but rules out its success.
    incomplete: bool,
}

impl<'a> Head<'a> {
    fn start(options: &'a Options, plan: &'a Plan, events: mpsc::Sender<Event>) -> Result<Self> {
        listen_for_signals(events.clone())?;
        let files = sys::raise_file_limit();
        let mut links = Vec::new();
        let mut homes = vec![0; plan.size];
        for (index, host) in plan.hosts.iter().enumerate() {
            let link = Link::open(index, host, events.clone());
            links.push(link.with_context(|| format!("cannot start on {}", host.name))?);
            host.ranks.iter().for_each(|&rank| homes[rank] = index);
        }

        let token = Secret::fresh_token()?;
        let rendezvous = Rendezvous::serve(plan, Secret::from_token(&token))?;

        let terminals = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        for (link, host) in links.iter().zip(&plan.hosts) {
            link.orders.send(Order::Prepare(Box::new(Job {
                host: host.name.clone(),
                size: plan.size,
                ranks: host.ranks.clone(),
                apps: plan.apps.clone(),
                token: token.clone(),
                folder: host.remote.as_ref().and(env::current_dir().ok()),
                addresses: host.remote.iter().flat_map(|_| rendezvous.addresses.clone()).collect(),
                bind_to: if options.doctor { BindTo::None } else { options.bind_to },
                report_bindings: options.report_bindings,
                output_dir: options.output_dir.clone(),
                watched: terminals.map(|terminal| terminal || plan.size == 1),
                file_limit: files.current.filter(|_| host.remote.is_none()),
                keep_going: options.keeps_going(),
                grace: options.grace,
                timeout: options.timeout,
                patience: host.remote.as_ref().map(|_| options.host_timeout),
            })));
        }
        Ok(Head {
            options,
            plan,
            homes,
            input: console::forward_input(links[0].orders.clone())?,
            links,
            rendezvous,
            console: Console::open(options.tag_output, &events)?,
            events,
            ledger: Ledger::new(plan.size),
            restarts: HashMap::new(),
            phase: Phase::Preparing,
            verdict: None,
            interrupted: None,
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            next_beat: Instant::now() + HEARTBEAT,
            last_signal: None,
            urged: 0,
            discarded: [false; 2],
            incomplete: false,
        })
    }

    /// Waits for something to happen, and deals with it.
    fn wait(&mut self, events: &mpsc::Receiver<Event>) {
        let now = Instant::now();
        let last_words = match self.phase {
            Phase::Failing(since) => Some(since + LAST_WORDS).filter(|time| *time > now),
            _ => None,
        };
        let next = last_words.into_iter().chain(self.deadline).fold(self.next_beat, Instant::min);
        let running = self.ledger.running();
        if let Ok(event) = events.recv_timeout(next.saturating_duration_since(now)) {
            self.handle(event);
        }
        self.keep_time();
        self.discard_output();
        if running > 0 && self.ledger.running() == 0 {
            self.tell_all(|| Order::Finish);
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Report(host, _) | Event::Closed(host, _) if !self.links[host].is_open() => {}
            Event::Report(host, report) => self.hear(host, report),
            Event::Closed(host, problem) => {
                let why = problem.or_else(|| self.links[host].close(&self.plan.hosts[host]));
                self.lose(host, why);
            }
            Event::Signal(signal) => self.hear_signal(signal),
            Event::Calls(lines, timed_out) => {
                lines.iter().for_each(|line| self.console.say(line));
                if let Some(timeout) = self.options.timeout.filter(|_| timed_out) {
                    let message = format!("the job timed out after {}", format_duration(timeout));
                    self.end_job(status::TIMED_OUT, Some(message));
                }
            }
            Event::Written(Ok(())) => {}
            Event::Written(Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.end_job(status::signalled(SIGPIPE), None);
            }
            Event::Written(Err(error)) => {
                self.incomplete = true;
                self.end_job(status::LAUNCH_FAILED, Some(format!("cannot write output: {error}")));
            }
        }
    }

    fn tell_all(&self, order: impl Fn() -> Order) {
        self.links.iter().for_each(|link| link.orders.send(order()));
    }

    fn hear(&mut self, host: usize, report: Report) {
        let link = &mut self.links[host];
        link.silence.end();
        match report {
            Report::Ready(readiness) => {
                link.readiness = Some(readiness);
                self.start_ranks();
            }
            Report::Failed(why) => self.lose(host, Some(why)),
            Report::Notice(message) => self.console.say(&message),
            Report::Output { rank, stream, bytes } => {
                self.console.pass_on(rank, stream, bytes.into_vec(), link.orders.clone());
            }
            Report::InputWanted => _ = self.input.send(()),
            Report::Blame { rank, culprit } => self.ledger.blame(rank, culprit),
            Report::Ended { rank, end } if self.ledger.is_running(rank) => self.ended(rank, end),
            Report::Ended { .. } | Report::Beat => {}
        }
    }

    /// Starts the ranks, if all hosts are ready.
    fn start_ranks(&mut self) {
        let hosts: Option<Vec<_>> = self.links.iter().map(|link| link.readiness.as_ref()).collect();
        let Some(hosts) = hosts.filter(|_| self.phase == Phase::Preparing) else { return };
        // Ranks offer their peers the address that leads to the rendezvous, so those on this host
        // must come the way that the others do.
        let outer = hosts.iter().find_map(|host| host.rendezvous);
        for (link, host) in self.links.iter().zip(&hosts) {
            let rendezvous = host.rendezvous.or(outer).unwrap_or(self.rendezvous.addresses[0]);
            link.orders.send(Order::Start { rendezvous });
        }
        self.phase = Phase::Running;

        let devices: Vec<_> = hosts.iter().filter_map(|host| host.rdma.as_ref()).collect();
        if devices.len() > 1 && self.plan.uses_tcp() && !self.options.doctor {
            self.console.say(&format!(
                "this job uses TCP between hosts that have an active RDMA device ({}); \
                 to use it, give --transport shm,ucx or --transport shm,libfabric",
                devices[0]
            ));
        }
    }

    fn ask_for_calls(&self, timed_out: bool) {
        let ends = (0..self.plan.size).map(|rank| self.ledger.describe(rank)).collect();
        let (cards, token) = (self.rendezvous.server.cards(), self.rendezvous.secret.clone());
        let events = self.events.clone();
        let absent = self.rendezvous.server.absent();
        let ask = move || {
            let lines = match (absent.is_empty(), cards.is_empty()) {
                (false, _) => vec![format!("{}: not yet in rcoll::init", plan::ranks(absent))],
                (true, true) => vec!["no rank has called rcoll::init".into()],
                (true, false) => calls::survey(&cards, &token, ends),
            };
            events.send(Event::Calls(lines, timed_out))
        };
        if thread::Builder::new().spawn(ask).is_err() {
            let _ = self.events.send(Event::Calls(Vec::new(), timed_out));
        }
    }

    /// A job that goes well waits for a stalled reader, as any program would. One that is being
    /// stopped does not.
    fn is_done_with(&self, stream: Stream) -> bool {
        let impatient = self.phase == Phase::Stopping;
        self.console.has_ended(stream) || (impatient && self.console.has_stalled(stream))
    }

    fn discard_output(&mut self) {
        for stream in STREAMS {
            if !self.discarded[stream as usize] && self.is_done_with(stream) {
                self.discarded[stream as usize] = true;
                self.tell_all(|| Order::Discard(stream));
            }
        }
    }

    fn keep_time(&mut self) {
        let now = Instant::now();
        if self.next_beat <= now {
            self.next_beat = now + HEARTBEAT;
            self.tell_all(|| Order::Beat);
            let patience = self.options.host_timeout;
            for index in 0..self.links.len() {
                let link = &mut self.links[index];
                let watched = link.is_open() && self.plan.hosts[index].remote.is_some();
                if watched && link.silence.outlasts(patience) {
                    self.lose(index, Some(format!("no answer for {}", format_duration(patience))));
                }
            }
        }
        if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
            self.ask_for_calls(true);
        }
        if let Phase::Failing(since) = self.phase {
            let certain = self.ledger.cause().is_some_and(|cause| cause.certain);
            if now >= since + if certain { LAST_WORDS } else { CULPRIT_WAIT } {
                self.stop(SIGTERM);
            }
        }
    }
}

fn listen_for_signals(events: mpsc::Sender<Event>) -> io::Result<()> {
    let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP];
    let mut signals =
        Signals::new(wanted.into_iter().filter(|&s| s != SIGHUP || !sys::is_ignored(s)))?;
    let forward = move || signals.forever().try_for_each(|s| events.send(Event::Signal(s)));
    thread::Builder::new().spawn(forward).map(drop)
}
