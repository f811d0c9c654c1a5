//! `--doctor`: a job of one probe on each host, which tries the transports and the links.
//!
//! The probes talk through the launcher's rendezvous, and form a group of two for each link. So a
//! broken link spoils no other's result.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rcoll::{Builder, Communicator, Error};
use rcoll_transports::handshake::Secret;
use rcoll_transports::net;
use rcoll_transports::rendezvous::{Client, Member, Rendezvous};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sys;

/// The first argument of a probe. The second is the name of its host.
pub const FLAG: &str = "--probe";

const TRANSPORTS: [&str; 4] = ["shm", "tcp", "libfabric", "ucx"];

/// How long a link has to connect, or to carry a message.
const PATIENCE: Duration = Duration::from_secs(10);

/// How long each figure is measured for.
const SAMPLING: Duration = Duration::from_millis(50);

const BULK: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Inventory {
    host: String,
    facts: String,
    /// For each transport, its speed within the host or why it is unusable.
    transports: Vec<Finding>,
}

type Finding = Result<Speed, String>;

#[derive(Serialize, Deserialize)]
struct Speed {
    /// One way, for 8 bytes.
    latency: Duration,
    bytes_per_second: f64,
}

struct Probe {
    rank: usize,
    rendezvous: Client,
    /// The address that ranks on this host would offer their peers.
    ip: IpAddr,
    healthy: bool,
}

/// Runs the probe of `host`. The first probe reports for all, and fails if anything is broken.
pub fn run(host: &str) -> Result<u8> {
    let var = |name| env::var(name).with_context(|| format!("{name}; run rlaunch --doctor"));
    let (rank, size) = (var("RCOLL_RANK")?.parse()?, var("RCOLL_SIZE")?.parse()?);
    let url = var("RCOLL_RENDEZVOUS")?;
    let address = url.trim_start_matches("rlaunch://");
    let target = address.parse().map_err(anyhow::Error::msg)?;
    let member = Member { rank, size, cancelled: Default::default() };
    let rendezvous =
        Client::of_launcher(member, vec![target], Secret::from_token(&var("RCOLL_TOKEN")?));
    let mut probe = Probe { rank, rendezvous, ip: net::route_to(address.parse()?)?, healthy: true };

    let chosen = var("RCOLL_TRANSPORT").unwrap_or_default().to_lowercase();
    let mut transports: Vec<_> =
        TRANSPORTS.into_iter().filter(|name| chosen.contains(name)).collect();
    let needed = if transports.is_empty() { vec!["shm", "tcp"] } else { transports.clone() };
    if transports.is_empty() {
        transports = TRANSPORTS.into();
    }

    let hosts = probe.share(&probe.inventory(host, &transports)?)?;
    for Inventory { host, facts, transports: findings } in &hosts {
        probe.print(format_args!("{host}: {facts}"))?;
        for (transport, finding) in transports.iter().zip(findings) {
            probe.healthy &= finding.is_ok() || !needed.contains(transport);
            probe.report(transport, finding, "unusable")?;
        }
    }
    for round in 0..size {
        let mut findings = Vec::new();
        for (index, &transport) in transports.iter().enumerate().filter(|(_, t)| **t != "shm") {
            let usable = |host: usize| hosts[host].transports[index].is_ok();
            let peer = partner(rank, round, size).filter(|&peer| usable(rank) && usable(peer));
            findings.push((transport, probe.try_link(transport, peer)?));
        }
        for (near, far) in (0..size).filter_map(|near| Some((near, partner(near, round, size)?))) {
            if near < far && !findings.is_empty() {
                probe.print(format_args!("{} - {}", hosts[near].host, hosts[far].host))?;
                for (transport, all) in &findings {
                    // An end that has failed knows more than one that only waited for it.
                    let ends = [near, far].into_iter().filter_map(|end| all[end].as_ref());
                    let Some(finding) = ends.min_by_key(|finding| finding.is_ok()) else {
                        continue;
                    };
                    probe.healthy &= finding.is_ok();
                    probe.report(transport, finding, "broken")?;
                }
            }
        }
    }
    probe.rendezvous.exchange(&[], true, Instant::now() + 10 * PATIENCE)?;
    Ok(u8::from(rank == 0 && !probe.healthy))
}

impl Probe {
    fn inventory(&self, host: &str, transports: &[&str]) -> Result<Inventory> {
        let cpus = sys::cpus()?;
        let facts = format!(
            "{} cores, {} CPUs, address {}, {}",
            crate::agent::binding::cores(&cpus),
            cpus.len(),
            self.ip,
            sys::active_rdma_device()
                .map_or("no active RDMA device".into(), |d| format!("RDMA on {d}")),
        );
        let within = |&transport: &&str| {
            let speeds = rcoll::threads_with(2, |_| builder(transport), measure);
            speeds.map(|mut speeds| speeds.remove(0)).map_err(describe)
        };
        Ok(Inventory {
            host: host.into(),
            facts,
            transports: transports.iter().map(within).collect(),
        })
    }

    /// Measures the link to `peer`, while the other probes do theirs. Gives what each has found.
    fn try_link(&mut self, transport: &str, peer: Option<usize>) -> Result<Vec<Option<Finding>>> {
        let listening = peer.map(|peer| {
            let builder = builder(transport).rank(usize::from(self.rank > peer)).size(2);
            let chosen =
                ["RCOLL_IFACE", "RCOLL_BIND"].iter().any(|name| env::var_os(name).is_some());
            if chosen { builder } else { builder.iface(self.ip.to_string()) }.listen()
        });
        let address = listening.as_ref().and_then(|listening| listening.as_ref().ok());
        let addresses = self.share(&address.map(|listening| listening.address().to_vec()))?;
        let finding = peer.zip(listening).and_then(|(peer, listening)| {
            let listening = match listening {
                Ok(listening) => listening,
                Err(error) => return Some(Err(describe(error))),
            };
            let [first, second] =
                [self.rank.min(peer), self.rank.max(peer)].map(|end| &addresses[end]);
            let pair = listening.connect(&[first.as_ref()?, second.as_ref()?]);
            Some(pair.and_then(|pair| measure(&pair)).map_err(describe))
        });
        self.share(&finding)
    }

    /// Every probe's `value`, in the order of the hosts.
    fn share<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Result<Vec<T>> {
        let deadline = Instant::now() + 10 * PATIENCE;
        let all = self.rendezvous.exchange(&postcard::to_stdvec(value)?, false, deadline)?;
        Ok(all.iter().map(|bytes| postcard::from_bytes(bytes)).collect::<Result<_, _>>()?)
    }

    fn report(&self, transport: &str, finding: &Finding, failed: &str) -> io::Result<()> {
        match finding {
            Ok(Speed { latency, bytes_per_second }) => self.print(format_args!(
                "  {transport:<10} latency {:>8.2} us   bandwidth {:>8.0} MB/s",
                latency.as_secs_f64() * 1e6,
                bytes_per_second / 1e6
            )),
            Err(why) => self.print(format_args!("  {transport:<10} {failed}: {why}")),
        }
    }

    fn print(&self, line: impl Display) -> io::Result<()> {
        if self.rank == 0 { writeln!(io::stdout(), "{line}") } else { Ok(()) }
    }
}

fn builder(transport: &str) -> Builder {
    Builder::from_env().transport(transport).join_timeout(PATIENCE).timeout(PATIENCE).log("off")
}

fn describe(error: Error) -> String {
    match error.cause() {
        Error::Join(why) => why.clone(),
        other => other.to_string(),
    }
}

fn measure(pair: &Communicator) -> rcoll::Result<Speed> {
    let latency = one_way(pair, 8)?;
    Ok(Speed { latency, bytes_per_second: BULK as f64 / one_way(pair, BULK)?.as_secs_f64() })
}

/// Half of the median time for `bytes` to go to the other rank and back.
fn one_way(pair: &Communicator, bytes: usize) -> rcoll::Result<Duration> {
    const MORE: u8 = 1;
    let mut buffer = vec![MORE; bytes];
    let mut times = Vec::new();
    let start = Instant::now();
    while buffer[0] == MORE {
        let sent = Instant::now();
        if pair.rank() == 0 {
            buffer[0] = u8::from(times.len() < 2 || sent - start < SAMPLING);
            pair.send(&buffer, 1, 0)?;
            pair.receive(&mut buffer, 1, 0)?;
        } else {
            pair.receive(&mut buffer, 0, 0)?;
            pair.send(&buffer, 0, 0)?;
        }
        times.push(sent.elapsed() / 2);
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// Whom `host` meets in `round`: the one with which it adds up to the round. In as many rounds as
/// there are hosts, each pair meets once.
fn partner(host: usize, round: usize, hosts: usize) -> Option<usize> {
    Some((hosts + round - host) % hosts).filter(|&partner| partner != host)
}
