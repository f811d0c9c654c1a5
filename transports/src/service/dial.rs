//! One effort to reach a peer, at any of its addresses and as often as it takes.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use crate::net;
use crate::sys::socket;

/// The head start of each address over the next.
const STAGGER: Duration = Duration::from_millis(250);

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// How long a lack of descriptors may last. Strangers and duplicates give theirs back sooner.
const STARVATION_PATIENCE: Duration = Duration::from_secs(3);

/// Why a dial was given up.
#[derive(Debug)]
pub(super) enum Failure {
    /// Nothing of this job listens there.
    Refused(String),
    /// One end is out of descriptors.
    Starved(String),
}

pub(super) struct Dial {
    pub began: Duration,
    routes: Vec<Route>,
    starved_since: Option<Duration>,
    /// What went wrong last.
    trouble: Option<String>,
}

struct Route {
    address: SocketAddr,
    /// When to try next, unless an attempt is under way.
    due: Option<Duration>,
    pause: Duration,
    latest: Setback,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setback {
    Refused,
    Unroutable,
    /// None, or one that may pass.
    Passing,
}

impl Dial {
    pub fn new(addresses: Vec<SocketAddr>, now: Duration) -> Dial {
        let route = |(address, place): (SocketAddr, u32)| Route {
            address,
            due: Some(now + STAGGER * place),
            pause: FIRST_PAUSE,
            latest: Setback::Passing,
        };
        let routes = addresses.into_iter().zip(0..).map(route).collect();
        Dial { began: now, routes, starved_since: None, trouble: None }
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.routes.iter().filter_map(|route| route.due).min()
    }

    /// An address to try now.
    pub fn take_due(&mut self, now: Duration) -> Option<SocketAddr> {
        let route = self.routes.iter_mut().find(|route| route.due.is_some_and(|due| due <= now))?;
        route.due = None;
        Some(route.address)
    }

    /// Notes that the attempt at `address` failed, and says whether that ends the dial.
    pub fn failed(
        &mut self,
        address: SocketAddr,
        error: io::Error,
        now: Duration,
    ) -> Option<Failure> {
        let setback = match error.kind() {
            _ if socket::is_unroutable(&error) => Setback::Unroutable,
            // A wrong answer comes from whoever got the port after the peer.
            ErrorKind::ConnectionRefused | ErrorKind::InvalidData | ErrorKind::Unsupported => {
                Setback::Refused
            }
            ErrorKind::PermissionDenied if error.raw_os_error().is_none() => Setback::Refused,
            _ => Setback::Passing,
        };
        let error = net::explain(error);
        let trouble = format!("{address}: {error}");
        for route in self.routes.iter_mut().filter(|route| route.address == address) {
            (route.latest, route.due) = (setback, Some(now + route.pause));
            route.pause = LONGEST_PAUSE.min(route.pause * 2);
        }
        let untried = |route: &&mut Route| route.pause == FIRST_PAUSE && route.due.is_some();
        if let Some(next) = self.routes.iter_mut().find(untried) {
            next.due = Some(now);
        }

        if error.kind() != ErrorKind::QuotaExceeded {
            self.starved_since = None;
        } else if now - *self.starved_since.get_or_insert(now) >= STARVATION_PATIENCE {
            return Some(Failure::Starved(trouble));
        }
        if setback != Setback::Unroutable || self.trouble.is_none() {
            self.trouble = Some(trouble);
        }
        let any = |setback| self.routes.iter().any(|route| route.latest == setback);
        (any(Setback::Refused) && !any(Setback::Passing)).then(|| Failure::Refused(self.describe()))
    }

    /// Why the dial has not succeeded so far.
    pub fn describe(&self) -> String {
        self.trouble.clone().unwrap_or_else(|| {
            let all: Vec<String> = self.routes.iter().map(|r| r.address.to_string()).collect();
            format!("no answer from {}", all.join(" or "))
        })
    }
}
