//! One rank's end of a group: opens backends, and connects them once all ranks are known.
//!
//! [`Endpoint::open`] gives a card, and [`Endpoint::connect`] takes everybody's. How the cards
//! travel is open: [`Endpoint::meet`] sends them through a [`Rendezvous`].

mod card;
mod choice;
mod places;

use std::os::fd::OwnedFd;
use std::process;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use rcoll_core::control::Control;
use rcoll_core::place::Place;
use rcoll_core::transport::Transport;
use rcoll_core::{Error, Rank, Result};
use rustc_hash::FxHashMap;

pub use self::card::Card;
use self::card::{Site, identity};
pub use self::choice::{Choice, Network};
use crate::backend::{Backend, Roster};
use crate::cycle::Cycle;
use crate::fabric;
use crate::handshake::{Secret, random};
use crate::net::{self, Reach};
use crate::rendezvous::Rendezvous;
use crate::router::Routed;
use crate::service::{self, Door};
use crate::shm::Shm;
use crate::sys::host;
use crate::sys::memory::Locator;

/// What an endpoint is opened with.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The backends to open.
    pub transport: Choice,
    /// Where to listen, and how.
    pub net: net::Settings,
    /// The host to count as, in place of the real one.
    pub host: Option<String>,
    /// Without a token, the cards alone hold the group's secret, and must stay private.
    pub token: Option<Secret>,
    /// Further settings that must be the same on all ranks, by name.
    pub terms: Vec<(String, String)>,
}

/// A rank that listens, and does not know its peers yet.
pub struct Endpoint {
    card: Vec<u8>,
    token: Secret,
    door: Door,
    backend: Box<dyn Backend>,
    /// Whether the backend ends at the edge of the host.
    local_only: bool,
    cycle_memory: Option<OwnedFd>,
}

/// A rank that is connected to its group.
pub struct Connected {
    /// The place of this rank's card in the list.
    pub rank: Rank,
    /// Where each rank runs.
    pub places: Vec<Place>,
    /// What carries the data.
    pub transport: Box<dyn Transport>,
    /// The service thread.
    pub control: Arc<dyn Control>,
    /// Set if the rank shares its CPU, and its transport does not see to the order of turns.
    pub cycle: Option<Cycle>,
    /// Known to this group alone, even where others have the same token.
    pub secret: Secret,
    /// When rank 0 opened its endpoint.
    pub origin: SystemTime,
}

impl Endpoint {
    /// Starts to listen. A `custom` backend takes the place of those that `settings` chooses.
    pub fn open(
        settings: &Settings,
        reach: Reach,
        custom: Option<Box<dyn Backend>>,
    ) -> Result<Endpoint> {
        let site = Site::here(settings.host.as_deref())?;
        let door = Door::open(&settings.net, reach)?;
        let network = |network| match network {
            Network::Tcp => Ok(door.tcp()),
            Network::Libfabric => fabric::libfabric(&settings.net, reach),
            Network::Ucx => fabric::ucx(&settings.net, reach),
        };
        let choice = custom.is_none().then_some(settings.transport);
        let backend = match (custom, settings.transport) {
            (Some(custom), _) => custom,
            (None, Choice::Shm) => Shm::open()?,
            (None, Choice::Only(only)) => network(only)?,
            (None, Choice::ShmAnd(remote)) => Box::new(Routed::new(Shm::open()?, network(remote)?)),
        };
        let own_terms = [
            (
                "RCOLL_TRANSPORT",
                choice.map_or("the program's own".into(), |choice| choice.to_string()),
            ),
            ("TLS", if settings.net.tls.is_some() { "on" } else { "off" }.into()),
            ("byte order", if cfg!(target_endian = "big") { "big" } else { "little" }.into()),
        ];
        let own_terms = own_terms.map(|(name, value)| (name.into(), value));
        let token = settings.token.clone().unwrap_or_else(|| Secret::from_token(""));
        let nonce = random().map_err(|error| Error::Join(error.to_string()))?;
        let cycle_memory = matches!(choice, Some(Choice::Only(_))).then(Cycle::memory).flatten();
        let card = Card {
            host_name: host::name(),
            pid: process::id(),
            opened: SystemTime::now(),
            door: door.address(),
            backend: backend.address(),
            site,
            cycle: cycle_memory.as_ref().and_then(|memory| Locator::of(memory).ok()),
            terms: [&own_terms[..], &settings.terms].concat(),
            nonce,
            seal: token.sign(&[b"card", &nonce]),
        };
        let local_only = choice == Some(Choice::Shm);
        Ok(Endpoint { card: card.encode(), token, door, backend, local_only, cycle_memory })
    }

    /// Opens an endpoint and swaps cards at `rendezvous`. If one rank cannot open, all hear why.
    pub fn meet(
        rendezvous: &mut dyn Rendezvous,
        settings: &Settings,
        custom: Option<Box<dyn Backend>>,
        deadline: Instant,
    ) -> Result<(Endpoint, Vec<Vec<u8>>)> {
        // The name tells apart virtual machines that were restored from one snapshot.
        let here = identity(&format!("{} {} {}", card::machine()?, host::network(), host::name()));
        let loopbacks = rendezvous.exchange(&here, false, deadline)?;
        let reach = match loopbacks.iter().all(|there| *there == here) {
            true => Reach::OneHost,
            false => rendezvous.address().map_or(Reach::Unknown, Reach::Toward),
        };
        let endpoint = Endpoint::open(settings, reach, custom);
        let offer = match &endpoint {
            Ok(endpoint) => endpoint.card.clone(),
            Err(error) => card::excuse(error),
        };
        let cards = rendezvous.exchange(&offer, true, deadline);
        Ok((endpoint?, cards?))
    }

    /// What the other ranks need to know about this one.
    pub fn card(&self) -> &[u8] {
        &self.card
    }

    /// This endpoint's rank in the group of `cards`.
    pub fn rank_in(&self, cards: &[Vec<u8>]) -> Result<Rank> {
        let rank = cards.iter().position(|card| *card == self.card);
        rank.ok_or(Error::Join("the list of addresses lacks this rank's own".into()))
    }

    /// Connects to the group of `cards`, which all ranks have in the same order.
    pub fn connect(
        self,
        cards: &[Vec<u8>],
        options: service::Options,
        deadline: Instant,
    ) -> Result<Connected> {
        let rank = self.rank_in(cards)?;
        let secret = group_secret(cards, &self.token);
        let cards = read_cards(cards, &self.token)?;
        let places = places::places(&cards.iter().map(|card| &card.site).collect::<Vec<_>>());
        if let Some(far) = places.iter().position(|place| self.local_only && place.host != 0) {
            let (near_host, far_host) = (&cards[0].host_name, &cards[far].host_name);
            return Err(Error::Join(format!(
                "RCOLL_TRANSPORT is shm, but rank 0 (on {near_host}) and rank {far} (on \
                 {far_host}) differ in machine, network namespace or RCOLL_HOST"
            )));
        }
        let origin = cards[0].opened;
        let cycle = Cycle::join(rank, &places, self.cycle_memory, |lowest| cards[lowest].cycle);
        let (doors, backends): (Vec<_>, Vec<_>) =
            cards.into_iter().map(|card| (card.door, card.backend)).unzip();
        let roster = Roster { rank, addresses: &doors, places: &places, secret: &secret, deadline };
        let control = self.door.start(&roster, options)?;
        let transport = self.backend.connect(&Roster { addresses: &backends, ..roster })?;
        Ok(Connected { rank, places, transport, control, cycle, secret, origin })
    }
}

/// Where each rank's service thread listens, and the secret that it asks of callers.
pub fn doors(cards: &[Vec<u8>], token: &Secret) -> Result<(Vec<Vec<u8>>, Secret)> {
    let doors = read_cards(cards, token)?.into_iter().map(|card| card.door).collect();
    Ok((doors, group_secret(cards, token)))
}

/// It covers all cards, so ranks that were handed different or altered lists cannot connect.
fn group_secret(cards: &[Vec<u8>], token: &Secret) -> Secret {
    token.derive(&token.sign(&cards.iter().map(Vec::as_slice).collect::<Vec<_>>()))
}

/// Decodes the cards, and checks that they make one group.
fn read_cards(cards: &[Vec<u8>], token: &Secret) -> Result<Vec<Card>> {
    let decode = |(rank, card): (Rank, &Vec<u8>)| {
        Card::decode(card).map_err(|fault| Error::Join(format!("rank {rank} {fault}")))
    };
    let cards: Vec<Card> = cards.iter().enumerate().map(decode).collect::<Result<_>>()?;
    let mut nonces = FxHashMap::default();
    for (rank, card) in cards.iter().enumerate() {
        let differing = cards[0].terms.iter().zip(&card.terms).find(|(first, this)| first != this);
        let fault = if !token.verify(&[b"card", &card.nonce], &card.seal) {
            format!("rank {rank} has a different token: is RCOLL_TOKEN the same on all ranks?")
        } else if let Some(((name, first), (_, this))) = differing {
            format!(
                "{name} must be the same on all ranks, but is `{first}` on rank 0 and `{this}` on rank {rank}"
            )
        } else if let Some(twin) = nonces.insert(card.nonce, rank) {
            format!("ranks {twin} and {rank} have the same address")
        } else {
            continue;
        };
        return Err(Error::Join(fault));
    }
    Ok(cards)
}
