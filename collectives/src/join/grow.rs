//! Taking newcomers into a running group.
//!
//! Members and newcomers go through an ordinary join, in which the old communicator serves as the
//! rendezvous. The new group has its own secret, connections and shared memory, so nothing from
//! before can be taken for its data. It then replaces the old one on all members or on none:
//!
//! 1. A barrier on the new group shows that everybody is connected.
//! 2. The members agree on that, in the old group. If the answer is no, they drop the new one.
//! 3. Otherwise they retire the old one, and all shrink the new one. That removes whoever has died
//!    meanwhile. A newcomer that finds no member among the survivors knocks again.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rcoll_core::{Error, Result, log};
use rcoll_transports::endpoint::Endpoint;
use rcoll_transports::handshake::Secret;
use rcoll_transports::net;
use rcoll_transports::rendezvous::{
    Bulletin, Guest, Invitation, Lobbies, Lobby, Member, Newcomer, Rendezvous,
};

use super::Listening;
use super::settings::Settings;
use crate::{Communicator, Regrouped};

/// How long one admission may take. The members stand still meanwhile.
const ADMISSION: Duration = Duration::from_secs(30);
/// After so many failed admissions, a newcomer takes the fault for its own.
const ATTEMPTS: usize = 10;
/// The longest pause between two looks at the lobbies.
const PAUSE: Duration = Duration::from_millis(50);

/// What passes from each group to the one that it grows into.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    /// How often the group has grown.
    pub epoch: u32,
    /// Where this rank met the others, which says what network they are on.
    pub met_at: Option<SocketAddr>,
    /// Set under a launcher.
    pub bulletin: Option<Bulletin>,
    /// Set if the transport is one that rcoll cannot open again.
    pub has_own_backend: bool,
    pub lobby: Arc<Mutex<Option<Lobby>>>,
}

/// The settings that a group was joined with.
pub(crate) struct Origin(pub(super) Settings);

impl Origin {
    /// Whether `rlaunch` started the group, and knows its ranks by the same numbers.
    pub(crate) fn is_launched(&self) -> bool {
        self.0.lineage.bulletin.is_some() && self.0.lineage.epoch == 0
    }
}

/// # Growing
impl Communicator {
    /// Takes in the newcomers that are waiting at any member, or that come within `patience`. Every
    /// member calls it. Gives `None` on all if nobody has joined, which costs one small allgather.
    ///
    /// Members keep their order and come first, so rank 0 can send the newcomers what they need to
    /// know. The new communicator is the world of a new group, and this one stops working.
    ///
    /// A newcomer is a process that `rlaunch --max-restarts` has started, or one that was given the
    /// address of a [lobby](Self::open_lobby) in `RCOLL_MEMBERS`. It waits in [`init`](crate::init).
    ///
    /// ```
    /// # let (mut world, mut state) = (rcoll::init()?, [0u64]);
    /// if let Some(grown) = world.grow(std::time::Duration::ZERO)? {
    ///     world = grown.comm;
    ///     world.broadcast(&mut state, 0)?;
    /// }
    /// # Ok::<(), rcoll::Error>(())
    /// ```
    pub fn grow(&self, patience: Duration) -> Result<Option<Regrouped>> {
        let (start, settings) = (Instant::now(), &self.origin().0);
        loop {
            let guests = guests(settings).map_err(|error| self.fail(error))?;
            let mut census = vec![[0; 2]; self.size()];
            self.allgather(
                &[[guests.len(), usize::from(start.elapsed() >= patience)]],
                &mut census,
            )?;
            let newcomers: usize = census.iter().map(|[guests, _]| guests).sum();
            if newcomers > 0
                && let Some(grown) = self.admit(guests, newcomers)?
            {
                return Ok(Some(grown));
            }
            if census.iter().any(|&[_, is_late]| is_late == 1) {
                return Ok(None);
            }
            thread::sleep((start.elapsed() / 8).min(PAUSE));
        }
    }

    /// Lets newcomers wait at this member, on a port such as `"0.0.0.0:7400"`, until the group
    /// [grows](Self::grow). They need the group's token. Port 0 stands for a free one of
    /// `RCOLL_PORTS`. Gives the address that it listens on.
    ///
    /// The lobby stays open as the group shrinks and grows, and takes the place of an earlier one.
    /// Under `rlaunch`, `grow` opens one by itself.
    pub fn open_lobby(&self, address: impl ToSocketAddrs) -> Result<SocketAddr> {
        let settings = &self.origin().0;
        let address = address.to_socket_addrs().map(|mut addresses| addresses.next());
        let address = address
            .map_err(|error| Error::Argument(format!("a lobby needs HOST:PORT: {error}")))?;
        let address = address.ok_or(Error::Argument("a lobby needs an address".into()))?;
        open_lobby(settings, &mut settings.lineage.lobby(), address)
    }

    /// How often the group has grown. Right after [`init`](crate::init), it is above 0 only in a
    /// newcomer.
    pub fn epoch(&self) -> u32 {
        self.origin().0.lineage.epoch
    }

    fn admit(&self, mut guests: Vec<Guest>, newcomers: usize) -> Result<Option<Regrouped>> {
        let (members, epoch) = (self.size(), self.epoch() + 1);
        let invitation = Invitation { epoch, members, size: members + newcomers };
        guests.iter_mut().for_each(|guest| guest.invite(invitation));
        // Each wait on a newcomer is bounded, and one for a member would only give up too early.
        let (old, settings) = (self.with_timeout(None), &self.origin().0);
        let relay = Relay { old: &old, guests, met_at: settings.lineage.met_at };
        let new = connect(relay, settings, epoch)
            .and_then(|new| new.with_timeout(ADMISSION).barrier().map(|()| new));
        let new = new.inspect_err(|error| log::warn!("could not take in a newcomer: {error}"));

        let all_connected = old.agree_bits(new.is_ok().into())?.bits == 1;
        let Some(new) = new.ok().filter(|_| all_connected) else {
            return self.health().map(|()| None);
        };
        self.retire()?;
        let Regrouped { comm, mut new_ranks } = new.with_timeout(None).shrink()?;
        new_ranks.truncate(members);
        Ok(Some(Regrouped { comm: comm.with_timeout(self.timeout()), new_ranks }))
    }
}

/// Waits to be taken into a running group.
pub(super) fn join_running(
    settings: Settings,
    lobbies: &Lobbies,
    cancelled: Arc<AtomicBool>,
    deadline: Instant,
) -> Result<Communicator> {
    let (member, keys) =
        (Member { rank: 0, size: 1, cancelled }, (token(&settings)?, &settings.endpoint.net.tls));
    let mut attempts = 0;
    loop {
        let newcomer = Newcomer::knock(lobbies, &member, keys, &terms(&settings), deadline)?;
        attempts += 1;
        match enter(newcomer, settings.clone()) {
            Err(error) if attempts < ATTEMPTS => log::info!("was not taken in: {error}"),
            entered => return entered,
        }
    }
}

fn enter(newcomer: Newcomer, mut settings: Settings) -> Result<Communicator> {
    let Invitation { epoch, members, .. } = newcomer.invitation();
    settings.lineage.met_at = newcomer.address();
    let new = connect(newcomer, &settings, epoch)?.with_timeout(None);
    // Whether it worked is for the members to say.
    let _ = new.with_timeout(ADMISSION).barrier();
    let Regrouped { comm, new_ranks } = new.shrink()?;
    if new_ranks.iter().take(members).all(Option::is_none) {
        return Err(Error::Join("the members broke off the admission".into()));
    }
    // From now on the launcher must count this rank as a member.
    if let Err(error) = open_posted_lobby(&settings) {
        log::warn!("replacements cannot join through this rank: {error}");
    }
    Ok(comm.with_timeout(settings.options.timeout))
}

/// Joins the group of a new epoch, with the settings of the last.
fn connect(
    mut rendezvous: impl Rendezvous,
    settings: &Settings,
    epoch: u32,
) -> Result<Communicator> {
    let mut settings = Settings { rank: None, size: None, ..settings.clone() };
    settings.lineage.epoch = epoch;
    let deadline = Instant::now() + ADMISSION;
    let (endpoint, cards) = Endpoint::meet(&mut rendezvous, &settings.endpoint, None, deadline)?;
    drop(rendezvous);
    Listening { endpoint, settings }.finish(&cards, Instant::now() + ADMISSION)
}

/// A member's side of the rendezvous: it speaks for itself and for its guests.
struct Relay<'a> {
    old: &'a Communicator,
    guests: Vec<Guest>,
    met_at: Option<SocketAddr>,
}

impl Rendezvous for Relay<'_> {
    fn exchange(&mut self, offer: &[u8], _: bool, deadline: Instant) -> Result<Vec<Vec<u8>>> {
        type Share = (Vec<u8>, Vec<Option<Vec<u8>>>);
        let of_guests = self.guests.iter_mut().map(|guest| guest.offer(deadline).ok());
        let share: Share = (offer.into(), of_guests.collect());
        let shares =
            self.old.allgather_vec(&postcard::to_stdvec(&share).expect("a vector has room"))?;

        let (mut offers, mut of_guests) = (Vec::new(), Vec::new());
        for share in shares.blocks() {
            let (own, others): Share = postcard::from_bytes(share)
                .map_err(|error| Error::Join(format!("a member sent a broken list: {error}")))?;
            offers.push(own);
            of_guests.extend(others);
        }
        let of_guests: Option<Vec<_>> = of_guests.into_iter().collect();
        offers.extend(of_guests.ok_or(Error::Join("a newcomer went away".into()))?);
        for guest in &mut self.guests {
            // The other members must go on alike. They all miss this guest in the next step.
            let _ = guest.deliver(&offers, deadline);
        }
        Ok(offers)
    }

    fn address(&self) -> Option<SocketAddr> {
        self.met_at
    }
}

impl Lineage {
    fn lobby(&self) -> MutexGuard<'_, Option<Lobby>> {
        self.lobby.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The newcomers that are waiting at this member.
fn guests(settings: &Settings) -> Result<Vec<Guest>> {
    if settings.lineage.has_own_backend {
        return Err(Error::Argument("a group on the program's own transport cannot grow".into()));
    }
    open_posted_lobby(settings)?;
    let lobby = settings.lineage.lobby();
    Ok(lobby.as_ref().map(|lobby| lobby.guests(&terms(settings))).unwrap_or_default())
}

/// Under a launcher, opens a lobby for its replacements unless there is one.
fn open_posted_lobby(settings: &Settings) -> Result<()> {
    let mut lobby = settings.lineage.lobby();
    if let (None, Some(bulletin)) = (&*lobby, &settings.lineage.bulletin) {
        let ip = settings.endpoint.net.bind.map_or_else(|| toward(bulletin), Ok)?;
        open_lobby(settings, &mut lobby, (ip, 0).into())?;
    }
    Ok(())
}

/// If `address` has no port, it takes one of `RCOLL_PORTS`, which a firewall lets through.
fn open_lobby(
    settings: &Settings,
    slot: &mut Option<Lobby>,
    mut address: SocketAddr,
) -> Result<SocketAddr> {
    let (token, tls) = (token(settings)?, &settings.endpoint.net.tls);
    *slot = None;
    let open = |address| Lobby::open(address, token.clone(), tls.clone());
    let lobby = match address.port() {
        0 => net::on_free_port(settings.endpoint.net.ports.as_ref(), |port| {
            address.set_port(port);
            open(address)
        }),
        _ => open(address),
    };
    let lobby = lobby.map_err(|error| {
        Error::Join(format!("cannot open a lobby on {address}: {}", net::explain(error)))
    })?;
    let address = lobby.address();
    if let Some(bulletin) = &settings.lineage.bulletin {
        let ip = if address.ip().is_unspecified() { toward(bulletin)? } else { address.ip() };
        bulletin.post(Some((ip, address.port()).into()))?;
    }
    *slot = Some(lobby);
    Ok(address)
}

/// This host's address on the network of the launcher, which all its ranks are on.
fn toward(bulletin: &Bulletin) -> Result<std::net::IpAddr> {
    net::route_to(bulletin.address()?)
        .map_err(|error| Error::Join(format!("no route to the launcher: {error}")))
}

fn token(settings: &Settings) -> Result<&Secret> {
    let missing =
        || Error::Join("growing needs the same RCOLL_TOKEN on members and newcomers".into());
    settings.endpoint.token.as_ref().ok_or_else(missing)
}

fn terms(settings: &Settings) -> Vec<(String, String)> {
    let transport = ("RCOLL_TRANSPORT".into(), settings.endpoint.transport.to_string());
    settings.endpoint.terms.iter().cloned().chain([transport]).collect()
}
