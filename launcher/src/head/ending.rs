//! What failures and signals do to a job, and which of them decides its exit status.

use std::thread;
use std::time::{Duration, Instant};

use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use signal_hook::low_level::{raise, signal_name};

use super::link::Link;
use super::{Head, Phase};
use crate::protocol::{End, Order};
use crate::{plan, status};

/// A signal that repeats sooner than this came by two routes, as it does from `timeout`.
const ECHO: Duration = Duration::from_millis(200);

/// How the job ended, when no rank is the cause.
pub struct Verdict {
    pub status: u8,
    pub message: Option<String>,
}

impl Head<'_> {
    pub(super) fn ended(&mut self, rank: usize, end: End) {
        self.rendezvous.server.exited(rank);
        let fails = end.status() != 0 && self.phase == Phase::Running;
        let (restarted, allowed) = (self.restarts.values().sum::<u32>(), self.options.max_restarts);
        if fails && restarted < allowed && !matches!(end, End::NeverRan { .. }) {
            let (who, number) = (self.name(rank), restarted + 1);
            self.console.say(&format!("{who} {end}; restart {number} of {allowed}"));
            let count = *self.restarts.entry(rank).and_modify(|count| *count += 1).or_insert(1);
            return self.links[self.homes[rank]].orders.send(Order::Restart { rank, count });
        }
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

    /// Takes leave of a host, over a `problem` unless its agent has exited in good order.
    pub(super) fn lose(&mut self, index: usize, problem: Option<String>) {
        self.links[index].cut();
        let host = &self.plan.hosts[index];
        let lost: Vec<_> =
            host.ranks.iter().copied().filter(|&r| self.ledger.is_running(r)).collect();
        for &rank in &lost {
            self.rendezvous.server.exited(rank);
            self.ledger.dismiss(rank);
        }
        let (name, why) = (&host.name, problem.as_deref().unwrap_or("its agent has exited"));
        let message = match self.phase {
            Phase::Preparing => format!("cannot start on {name}: {why}"),
            _ if !lost.is_empty() => {
                format!("lost {name}, with {}: {why}", plan::ranks(lost.clone()))
            }
            _ if problem.is_some() => format!("lost {name}, perhaps with some output: {why}"),
            _ => return,
        };
        if lost.is_empty() || self.phase == Phase::Stopping {
            self.console.say(&message);
            self.incomplete = true;
        } else if self.options.keeps_going() && self.phase == Phase::Running {
            self.console.say(&format!("{message}; the others keep going"));
            self.verdict.get_or_insert(Verdict { status: status::LAUNCH_FAILED, message: None });
        } else {
            // Ranks that have just failed did so because of this.
            self.verdict = Some(Verdict { status: status::LAUNCH_FAILED, message: Some(message) });
            self.stop(SIGTERM);
        }
    }

    /// Stops the job for a reason of the launcher's own, unless it is ending already.
    pub(super) fn end_job(&mut self, status: u8, message: Option<String>) {
        if matches!(self.phase, Phase::Preparing | Phase::Running) {
            self.verdict = Some(Verdict { status, message });
            self.stop(SIGTERM);
        }
    }

    pub(super) fn stop(&mut self, signal: i32) {
        if self.phase == Phase::Preparing {
            self.links.iter_mut().for_each(Link::cut);
            (0..self.plan.size).for_each(|rank| self.ledger.dismiss(rank));
        }
        self.tell_all(|| Order::Stop(signal));
        self.phase = Phase::Stopping;
    }

    pub(super) fn hear_signal(&mut self, signal: i32) {
        match signal {
            SIGUSR1 => self.ask_for_calls(false),
            SIGUSR2 => self.tell_all(|| Order::Signal(signal)),
            SIGTSTP => {
                self.tell_all(|| Order::Signal(SIGSTOP));
                // For the orders to leave.
                thread::sleep(Duration::from_millis(100));
                let _ = raise(SIGSTOP);
                self.tell_all(|| Order::Signal(SIGCONT));
            }
            _ if self.is_echo() => {}
            _ if self.phase == Phase::Stopping => {
                self.urged += 1;
                self.stop(SIGKILL);
                // A rank may be stuck in the kernel, or a host out of reach.
                if self.urged > 1 {
                    self.links.iter_mut().for_each(Link::cut);
                    self.verdict.get_or_insert(Verdict {
                        status: status::signalled(signal),
                        message: None,
                    });
                }
            }
            _ if self.phase == Phase::Preparing || self.ledger.running() == 0 => {
                self.end_job(status::signalled(signal), None);
            }
            _ => {
                self.interrupted = Some(signal).filter(|_| self.phase == Phase::Running);
                self.stop(signal);
            }
        }
    }

    fn is_echo(&mut self) -> bool {
        self.last_signal.replace(Instant::now()).is_some_and(|last| last.elapsed() < ECHO)
    }

    /// Reports how the job ended, and gives its status.
    pub(super) fn conclude(&mut self) -> u8 {
        let verdict = self.verdict.take().or_else(|| {
            let cause = self.ledger.cause()?;
            let mut message = format!("{} {}", self.name(cause.rank), cause.end);
            message.extend(cause.blamed.map(|rank| format!(", after losing rank {rank}")));
            Some(match (self.interrupted, cause.end) {
                (Some(signal), End::Killed(_)) => Verdict {
                    status: status::signalled(signal),
                    message: signal_name(signal).map(|name| format!("the job was ended by {name}")),
                },
                (None, End::Exited(1)) if self.options.doctor => {
                    Verdict { status: 1, message: Some("the doctor has found a problem".into()) }
                }
                _ => Verdict { status: cause.end.status(), message: Some(message) },
            })
        });
        let Some(Verdict { status, message }) = verdict else { return 0 };
        message.inspect(|message| self.console.say(message));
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
