//! The head of a job: it starts the agents, serves the rendezvous and decides how the job ends.
//!
//! All that can block has a thread that sends [`Event`]s, so the head itself always gets to act.

mod console;
mod ledger;
mod link;

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP};
use libc::{SIGUSR1, SIGUSR2};
use rcoll_transports::handshake::Secret;
use rcoll_transports::rendezvous::Server;
use signal_hook::iterator::Signals;
use signal_hook::low_level::{raise, signal_name};

use self::console::Console;
use self::ledger::Ledger;
use self::link::Link;
use crate::cli::Options;
use crate::plan::{self, Plan};
use crate::protocol::{End, HEARTBEAT, Job, Order, Report};
use crate::{status, sys};

/// After a failure, how long the other ranks have to print the errors that it gave them.
const LAST_WORDS: Duration = Duration::from_millis(250);

/// After a failure, how long a rank that has left the group and was blamed has to exit.
const CULPRIT_WAIT: Duration = Duration::from_secs(5);

/// Once a job has failed, how long its output may wait for a reader that takes none.
const STALL: Duration = Duration::from_secs(1);

enum Event {
    /// From the agent of the host with this index.
    Report(usize, Report),
    /// The link to a host has closed, perhaps over a problem.
    Closed(usize, Option<String>),
    Signal(i32),
    /// A thread of the console has ended.
    Written(io::Result<()>),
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

/// How the job ended, when no rank is the cause.
struct Verdict {
    status: u8,
    message: Option<String>,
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
    while head.console.writers > 0 && !head.abandoned {
        head.wait(&events);
    }
    // Output that could not be written is a failure too.
    Ok(if status == 0 { head.verdict.map_or(0, |verdict| verdict.status) } else { status })
}

struct Head<'a> {
    options: &'a Options,
    plan: &'a Plan,
    /// The index of each rank's host.
    homes: Vec<usize>,
    links: Vec<Link>,
    rendezvous: Server,
    console: Console,
    input: mpsc::Sender<()>,
    ledger: Ledger,
    restarts: HashMap<usize, u32>,
    phase: Phase,
    verdict: Option<Verdict>,
    /// The signal that is ending the job.
    interrupted: Option<i32>,
    deadline: Option<Instant>,
    next_beat: Instant,
    /// How much output had been written when, if the job has failed and only output is left.
    progress: Option<(usize, Instant)>,
    /// The output that is left will not be waited for.
    abandoned: bool,
}

impl<'a> Head<'a> {
    fn start(options: &'a Options, plan: &'a Plan, events: mpsc::Sender<Event>) -> Result<Self> {
        listen_for_signals(events.clone())?;
        let mut links = Vec::new();
        let mut homes = vec![0; plan.size];
        for (index, host) in plan.hosts.iter().enumerate() {
            // The local agent passes the user's limit on to its ranks, so it is raised no sooner.
            let link = Link::open(index, host, events.clone());
            links.push(link.with_context(|| format!("cannot start on {}", host.name))?);
            host.ranks.iter().for_each(|&rank| homes[rank] = index);
        }
        sys::raise_file_limit();

        let token = Secret::fresh_token()?;
        let one_host = plan.hosts.iter().all(|host| host.remote.is_none());
        let serve =
            |ip| Server::bind(SocketAddr::new(ip, 0), plan.size, Secret::from_token(&token));
        let rendezvous = match one_host {
            true => serve(Ipv4Addr::LOCALHOST.into()),
            false => {
                serve(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| serve(Ipv4Addr::UNSPECIFIED.into()))
            }
        };
        let rendezvous = rendezvous.context("cannot serve the rendezvous")?;
        let addresses = if one_host { Vec::new() } else { addresses(rendezvous.address().port())? };

        let terminals = [io::stdout().is_terminal(), io::stderr().is_terminal()];
        for (link, host) in links.iter().zip(&plan.hosts) {
            link.orders.send(Order::Prepare(Box::new(Job {
                host: host.name.clone(),
                size: plan.size,
                ranks: host.ranks.clone(),
                apps: plan.apps.clone(),
                token: token.clone(),
                folder: host.remote.as_ref().and(env::current_dir().ok()),
                addresses: addresses.clone(),
                bind_to: options.bind_to,
                report_bindings: options.report_bindings,
                output_dir: options.output_dir.clone(),
                watched: terminals,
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
            ledger: Ledger::new(plan.size),
            restarts: HashMap::new(),
            phase: Phase::Preparing,
            verdict: None,
            interrupted: None,
            deadline: options.timeout.map(|timeout| Instant::now() + timeout),
            next_beat: Instant::now() + HEARTBEAT,
            progress: None,
            abandoned: false,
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
        match events.recv_timeout(next.saturating_duration_since(now)) {
            Ok(Event::Report(host, report)) => self.hear(host, report),
            Ok(Event::Closed(host, None)) => {
                let why = self.links[host].close(&self.plan.hosts[host]);
                self.lose(host, why.as_deref().unwrap_or("its agent has gone"));
            }
            Ok(Event::Closed(host, Some(problem))) => self.lose(host, &problem),
            Ok(Event::Signal(signal)) => self.hear_signal(signal),
            Ok(Event::Written(outcome)) => self.written(outcome),
            Err(_) => {}
        }
        self.keep_time();
        if running > 0 && self.ledger.running() == 0 {
            self.tell_all(|| Order::Finish);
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
            Report::Failed(why) => self.lose(host, &why),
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
            let rendezvous = host.rendezvous.or(outer).unwrap_or(self.rendezvous.address());
            link.orders.send(Order::Start { rendezvous });
        }
        self.phase = Phase::Running;

        let variables = self.plan.apps[0].variables.iter().rev();
        let mut transport = variables.filter(|(name, _)| name == "RCOLL_TRANSPORT");
        let between = transport.next().and_then(|(_, value)| value.to_str()?.rsplit(',').next());
        let devices: Vec<_> = hosts.iter().filter_map(|host| host.rdma.as_ref()).collect();
        if devices.len() > 1 && matches!(between.map(str::trim), None | Some("" | "auto" | "tcp")) {
            self.console.say(&format!(
                "this job uses TCP between hosts that have an active RDMA device ({}); \
                 to use it, give --transport shm,ucx or --transport shm,libfabric",
                devices[0]
            ));
        }
    }

    fn ended(&mut self, rank: usize, end: End) {
        let fails = end.status() != 0 && self.phase == Phase::Running;
        let (restarted, allowed) = (self.restarts.values().sum::<u32>(), self.options.max_restarts);
        if fails && restarted < allowed && !matches!(end, End::NeverRan { .. }) {
            let (who, number) = (self.name(rank), restarted + 1);
            self.console.say(&format!("{who} {end}; restart {number} of {allowed}"));
            let count = *self.restarts.entry(rank).and_modify(|count| *count += 1).or_insert(1);
            return self.links[self.homes[rank]].orders.send(Order::Restart { rank, count });
        }
        self.rendezvous.exited(rank);
        if fails && !self.options.keeps_going() {
            self.phase = Phase::Failing(Instant::now());
        } else if fails && self.ledger.running() > 1 {
            self.console.say(&format!("{} {end}; the others keep going", self.name(rank)));
        }
        match (self.phase, self.interrupted) {
            (Phase::Stopping, None) => self.ledger.dismiss(rank),
            _ => self.ledger.end(rank, end),
        }
    }

    /// Gives up on a host, which matters if it has ranks left.
    fn lose(&mut self, index: usize, why: &str) {
        self.links[index].cut();
        let host = &self.plan.hosts[index];
        let lost: Vec<_> =
            host.ranks.iter().copied().filter(|&r| self.ledger.is_running(r)).collect();
        for &rank in &lost {
            self.rendezvous.exited(rank);
            self.ledger.dismiss(rank);
        }
        let name = &host.name;
        let message = match self.phase {
            _ if lost.is_empty() => return,
            Phase::Preparing => format!("cannot start on {name}: {why}"),
            Phase::Running => format!("lost {name}, with {}: {why}", plan::ranks(lost)),
            Phase::Failing(_) => format!("lost {name}, with {}: {why}", plan::ranks(lost)),
            Phase::Stopping => return,
        };
        if self.phase == Phase::Running && self.options.keeps_going() {
            self.console.say(&format!("{message}; the others keep going"));
            self.verdict.get_or_insert(Verdict { status: status::LAUNCH_FAILED, message: None });
        } else {
            self.end_job(status::LAUNCH_FAILED, Some(message));
        }
    }

    fn end_job(&mut self, status: u8, message: Option<String>) {
        if self.phase != Phase::Stopping {
            self.verdict = Some(Verdict { status, message });
            self.stop(SIGTERM);
        }
    }

    fn stop(&mut self, signal: i32) {
        if self.phase == Phase::Preparing {
            self.links.iter_mut().for_each(Link::cut);
            (0..self.plan.size).for_each(|rank| self.ledger.dismiss(rank));
        }
        self.tell_all(|| Order::Stop(signal));
        self.phase = Phase::Stopping;
    }

    fn hear_signal(&mut self, signal: i32) {
        match signal {
            SIGUSR1 => self.show_calls(),
            SIGUSR2 | SIGCONT => self.tell_all(|| Order::Signal(signal)),
            SIGTSTP => {
                self.tell_all(|| Order::Signal(SIGSTOP));
                // For the orders to leave.
                thread::sleep(Duration::from_millis(100));
                let _ = raise(SIGSTOP);
                self.tell_all(|| Order::Signal(SIGCONT));
            }
            _ if self.phase == Phase::Stopping => self.stop(SIGKILL),
            _ if self.phase == Phase::Preparing || self.ledger.running() == 0 => {
                self.end_job(status::signalled(signal), None);
            }
            _ => {
                self.interrupted = Some(signal).filter(|_| self.phase == Phase::Running);
                self.stop(signal);
            }
        }
    }

    fn show_calls(&mut self) {}

    fn written(&mut self, outcome: io::Result<()>) {
        self.console.writers -= 1;
        match outcome {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.end_job(status::signalled(SIGPIPE), None);
            }
            Err(error) => {
                self.end_job(status::LAUNCH_FAILED, Some(format!("cannot write output: {error}")));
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
                let watched =
                    link.is_open() && (self.plan.hosts[index].remote.is_some() || self.abandoned);
                if watched && link.silence.outlasts(patience) {
                    self.lose(
                        index,
                        &format!("no answer for {}", humantime::format_duration(patience)),
                    );
                }
            }
        }
        if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
            self.show_calls();
            let timeout = humantime::format_duration(self.options.timeout.unwrap_or_default());
            self.end_job(status::TIMED_OUT, Some(format!("the job timed out after {timeout}")));
        }
        if let Phase::Failing(since) = self.phase {
            let certain = self.ledger.cause().is_some_and(|cause| cause.certain);
            if now >= since + if certain { LAST_WORDS } else { CULPRIT_WAIT } {
                self.stop(SIGTERM);
            }
        }
        // A job that has gone well waits for its reader, as any program would.
        if self.phase == Phase::Stopping && self.ledger.running() == 0 {
            let written = self.console.progress();
            let progress = self.progress.filter(|&(before, _)| before == written);
            let (_, since) = *self.progress.insert(progress.unwrap_or((written, now)));
            if now >= since + STALL && !self.abandoned {
                self.abandoned = true;
                self.tell_all(|| Order::Abandon);
            }
        }
    }

    /// Reports how the job ended, and gives its status.
    fn conclude(&mut self) -> u8 {
        let verdict = self.verdict.take().or_else(|| {
            let cause = self.ledger.cause()?;
            let mut message = format!("{} {}", self.name(cause.rank), cause.end);
            message.extend(cause.blamed.map(|rank| format!(", after losing rank {rank}")));
            Some(match (self.interrupted, cause.end) {
                (Some(signal), End::Killed(_)) => Verdict {
                    status: status::signalled(signal),
                    message: signal_name(signal).map(|name| format!("the job was ended by {name}")),
                },
                _ => Verdict { status: cause.end.status(), message: Some(message) },
            })
        });
        let Some(Verdict { status, message }) = verdict else { return 0 };
        message.inspect(|message| self.console.say(message));
        // The report gets a wait of its own.
        (self.abandoned, self.progress) = (false, None);
        status
    }

    /// A rank in a sentence, with its host unless all ranks are here.
    fn name(&self, rank: usize) -> String {
        match &self.plan.hosts[..] {
            [only] if only.remote.is_none() => format!("rank {rank}"),
            hosts => format!("rank {rank} on {}", hosts[self.homes[rank]].name),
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

/// Where other hosts might find a listener on all of this host's interfaces.
fn addresses(port: u16) -> Result<Vec<SocketAddr>> {
    Ok(vec![(Ipv4Addr::LOCALHOST, port).into()])
}
