//! Where a newcomer meets a member of a running group.
//!
//! ```text
//! newcomer                   member
//!   Knock(terms)        ->             waits in the member's `Lobby` until the group grows
//!                       <-   Invited
//!   Offer               ->             twice, as at any rendezvous
//!                       <-   Offers
//! ```
//!
//! Under a launcher, members [`Bulletin::post`] their lobbies on its rendezvous server, so that a
//! replacement can find them.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rcoll_core::{Error, Rank, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};

use super::client::{Line, is_lasting};
use super::connection::Connection;
use super::wire::{self, Reply, Request};
use super::{Client, Member, Rendezvous, Server, Target, timed_out};
use crate::handshake::Secret;
use crate::net::Tls;

/// How long a newcomer waits in one lobby before it tries the next. The first member may be cut off.
const TURN: Duration = Duration::from_secs(10);

/// The settings that must be the same on all ranks, by name.
pub type Terms = Vec<(String, String)>;

/// What a newcomer is told about the group that it is to be a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invitation {
    /// How often the group will have grown.
    pub epoch: u32,
    /// How many members it has now. They take the lowest ranks.
    pub members: usize,
    /// How many it will have.
    pub size: usize,
}

/// A member's port for newcomers.
pub struct Lobby {
    server: Server,
    secret: Secret,
}

/// A newcomer, as its member sees it. If it is dropped, the newcomer knocks again.
pub struct Guest {
    connection: Connection,
    secret: Secret,
}

impl Lobby {
    /// Listens on `address` for newcomers that know `secret`.
    pub fn open(address: SocketAddr, secret: Secret, tls: Option<Tls>) -> io::Result<Lobby> {
        Ok(Lobby { server: Server::bind_tls(address, 0, secret.clone(), tls)?, secret })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Takes those that are waiting, and sends away any that do not meet `terms`.
    pub fn guests(&self, terms: &Terms) -> Vec<Guest> {
        let greet = |(connection, theirs): (Connection, Terms)| {
            let mut guest = Guest { connection, secret: self.secret.clone() };
            let Some(((name, ours), (_, theirs))) = terms.iter().zip(&theirs).find(|(a, b)| a != b)
            else {
                return Some(guest);
            };
            guest.say(&Reply::Failed(format!(
                "{name} is `{ours}` in the group, but `{theirs}` here"
            )));
            None
        };
        self.server.take_newcomers().into_iter().filter_map(greet).collect()
    }
}

impl Guest {
    /// Tells it that the group is growing.
    pub fn invite(&mut self, invitation: Invitation) {
        self.say(&Reply::Invited(invitation));
    }

    /// Its offer for this round.
    pub fn offer(&mut self, deadline: Instant) -> io::Result<Vec<u8>> {
        loop {
            match self.connection.advance(&self.secret)? {
                Some((_, Request::Offer { offer, .. })) => return Ok(offer),
                Some(_) => return Err(ErrorKind::InvalidData.into()),
                None => self.wait(deadline)?,
            }
        }
    }

    /// Sends it everybody's offers.
    pub fn deliver(&mut self, offers: &[Vec<u8>], deadline: Instant) -> io::Result<()> {
        self.say(&Reply::Offers(offers.to_vec()));
        while !self.connection.is_flushed() {
            self.wait(deadline)?;
            self.connection.flush()?;
        }
        Ok(())
    }

    fn say(&mut self, reply: &Reply) {
        // A broken connection shows at the next read.
        let _ = self.connection.reply(wire::encode(reply).into(), false);
    }

    fn wait(&self, deadline: Instant) -> io::Result<()> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        let event = if self.connection.is_flushed() { PollFlags::IN } else { PollFlags::OUT };
        // Callers look again after an interruption.
        let _ = poll(
            &mut [PollFd::new(self.connection.socket(), event)],
            Timespec::try_from(left).ok().as_ref(),
        );
        Ok(())
    }
}

/// Where a newcomer finds lobbies.
pub enum Lobbies {
    /// At these addresses.
    Listed(Vec<Target>),
    /// On the launcher's bulletin.
    Posted(Bulletin),
}

/// A newcomer's way to meet the group, through the member that invited it.
pub struct Newcomer {
    line: Line,
    invitation: Invitation,
}

impl Newcomer {
    /// Waits at one lobby after another until a member invites it.
    pub fn knock(
        lobbies: &Lobbies,
        member: &Member,
        (secret, tls): (&Secret, &Option<Tls>),
        terms: &Terms,
        deadline: Instant,
    ) -> Result<Newcomer> {
        let (since, client) =
            (Instant::now(), Client::caller(member.clone(), secret.clone(), tls.clone()));
        let mut trouble = "no member has called `grow`".to_owned();
        loop {
            let targets = match lobbies {
                Lobbies::Listed(targets) => targets.clone(),
                Lobbies::Posted(bulletin) => bulletin.post(None)?,
            };
            for target in targets.iter().take_while(|_| Instant::now() < deadline) {
                let knocked = client.call(target, since, deadline).and_then(|mut line| {
                    let until = deadline.min(Instant::now() + TURN);
                    Ok((line.request(&Request::Knock(terms.clone()), until)?, line))
                });
                match knocked {
                    Ok((Reply::Invited(invitation), mut line)) => {
                        line.expect_offers(invitation.size);
                        return Ok(Newcomer { line, invitation });
                    }
                    Ok((Reply::Failed(reason), _)) => return Err(Error::Join(reason)),
                    Ok(_) => return Err(Error::Join(format!("{target} is not a lobby"))),
                    Err(error) if is_lasting(&error) => {
                        return Err(Error::Join(format!("the lobby at {target}: {error}")));
                    }
                    Err(error) if error.kind() == ErrorKind::TimedOut => {
                        trouble = format!(
                            "the member at {target} does not answer or does not call `grow`"
                        );
                    }
                    Err(error) => trouble = format!("the lobby at {target}: {error}"),
                }
            }
            if !member.pause(since, deadline)? {
                return Err(timed_out(trouble));
            }
        }
    }

    /// What it was told.
    pub fn invitation(&self) -> Invitation {
        self.invitation
    }
}

impl Rendezvous for Newcomer {
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>> {
        let size = self.invitation.size;
        match self.line.request(&Request::Offer { size, last, offer: offer.into() }, deadline) {
            Ok(Reply::Offers(offers)) if offers.len() == size => Ok(offers),
            Ok(_) => Err(Error::Join("the member sent a broken list".into())),
            Err(error) => Err(Error::Join(format!("the group broke off the admission: {error}"))),
        }
    }

    fn address(&self) -> Option<SocketAddr> {
        Some(self.line.address)
    }
}

/// The list of lobbies that a launcher's rendezvous server keeps, as one rank sees it.
#[derive(Clone)]
pub struct Bulletin {
    /// The rank, as the launcher numbers it.
    pub rank: Rank,
    /// The server's addresses.
    pub targets: Vec<Target>,
    /// The job's token.
    pub secret: Secret,
}

impl Bulletin {
    /// Adds this rank's `lobby`, if it has one, and gives all that are there.
    pub fn post(&self, lobby: Option<SocketAddr>) -> Result<Vec<Target>> {
        match self.call()?.request(&Request::Post(lobby), Instant::now() + TURN) {
            Ok(Reply::Lobbies(lobbies)) => Ok(lobbies.into_iter().map(Target::from).collect()),
            Ok(Reply::Failed(reason)) => Err(Error::Join(reason)),
            Ok(_) => Err(Error::Join("the launcher sent a broken list".into())),
            Err(error) => Err(out_of_reach(error)),
        }
    }

    /// The address at which this rank reaches the launcher.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.call()?.address)
    }

    fn call(&self) -> Result<Line> {
        // The size only bounds the length of the reply.
        let member = Member { rank: self.rank, size: 256, cancelled: Default::default() };
        let client = Client::caller(member, self.secret.clone(), None);
        let call = |target| client.call(target, Instant::now(), Instant::now() + TURN);
        let nowhere = Err(ErrorKind::AddrNotAvailable.into());
        self.targets
            .iter()
            .fold(nowhere, |line, target| line.or_else(|_| call(target)))
            .map_err(out_of_reach)
    }
}

fn out_of_reach(error: io::Error) -> Error {
    Error::Join(format!("the launcher is gone or out of reach: {error}"))
}

/// The server's side of the [`Bulletin`]: the running members, and the lobby of each that has one.
#[derive(Default)]
pub(super) struct Board(BTreeMap<Rank, Option<SocketAddr>>);

impl Board {
    pub fn of_group(size: usize) -> Board {
        Board((0..size).map(|rank| (rank, None)).collect())
    }

    pub fn exit(&mut self, rank: Rank) {
        self.0.remove(&rank);
    }

    pub fn post(&mut self, rank: Rank, lobby: Option<SocketAddr>) -> Reply {
        if lobby.is_some() {
            self.0.insert(rank, lobby);
        }
        match self.0.is_empty() {
            true => Reply::Failed("this rank is a replacement, but no member is running".into()),
            false => Reply::Lobbies(self.0.values().flatten().copied().collect()),
        }
    }
}
