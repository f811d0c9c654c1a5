//! The last step of every join: from all ranks' addresses to a communicator.

use std::fmt;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use rcoll_core::control::Control;
use rcoll_core::engine::Loopback;
use rcoll_core::place::Place;
use rcoll_core::transport::Transport;
use rcoll_core::{Error, Rank, Result, log};
use rcoll_transports::endpoint::{Connected, Endpoint};
use rcoll_transports::net::Reach;
use rcoll_transports::service;

use super::settings::Settings;
use super::timeline::Timeline;
use super::{Builder, Joining, Origin};
use crate::Communicator;
use crate::communicator::Assembly;

/// A rank that listens, and waits to be told the others' addresses.
///
/// ```
/// # fn share(mine: &[u8]) -> Vec<Vec<u8>> { vec![mine.to_vec()] }
/// let listening = rcoll::Builder::new().bind([127, 0, 0, 1]).listen()?;
/// let addresses = share(listening.address()); // by the program's own means
/// let world = listening.connect(&addresses)?;
/// # Ok::<(), rcoll::Error>(())
/// ```
pub struct Listening {
    pub(super) endpoint: Endpoint,
    pub(super) settings: Settings,
}

impl Listening {
    pub(super) fn open(mut builder: Builder) -> Result<Listening> {
        let settings = Settings::parse(&builder)?;
        let endpoint = Endpoint::open(&settings.endpoint, Reach::Unknown, builder.backend.take())?;
        Ok(Listening { endpoint, settings })
    }

    /// What the other ranks need in order to reach this one.
    ///
    /// Unless the ranks have a token, their addresses hold the group's secret: whoever has seen
    /// them all can join.
    pub fn address(&self) -> &[u8] {
        self.endpoint.card()
    }

    /// Connects, given the same list on all ranks. A rank's place in the list is its rank.
    pub fn connect(self, addresses: &[impl AsRef<[u8]>]) -> Result<Communicator> {
        let cards = owned(addresses);
        let deadline = Instant::now() + self.settings.join_timeout;
        self.finish(&cards, deadline)
    }

    /// Like [`connect`](Self::connect), but returns at once.
    pub fn connect_async(self, addresses: &[impl AsRef<[u8]>]) -> Joining {
        let cards = owned(addresses);
        Joining::spawn(move |_| self.connect(&cards))
    }

    pub(super) fn finish(self, cards: &[Vec<u8>], deadline: Instant) -> Result<Communicator> {
        let Listening { endpoint, settings } = self;
        let rank = endpoint.rank_in(cards)?;
        let size = cards.len();
        if settings.rank.is_some_and(|set| set != rank)
            || settings.size.is_some_and(|set| set != size)
        {
            return Err(Error::Join(format!(
                "the addresses make this rank {rank} of {size}, against the rank or size that is set"
            )));
        }
        log::print_to_stderr(settings.log, rank);
        let defaults = service::Options::default();
        let service = service::Options {
            silence: settings.silence.unwrap_or(defaults.silence),
            on_start: settings
                .options
                .on_thread_start
                .clone()
                .map(|hook| Box::new(move || hook()) as _),
        };
        let Connected { places, transport, control, cycle, origin, .. } =
            endpoint.connect(cards, service, deadline)?;
        let world = assemble(settings, rank, places, transport, Some(control), origin)?;
        if let Some(mut cycle) = cycle {
            world.access()?.set_end_of_turn(Box::new(move || cycle.end_turn()));
        }
        Ok(world)
    }
}

/// A world of one, which needs no socket and no thread.
pub(super) fn alone(settings: Settings) -> Result<Communicator> {
    let transport = Box::new(Loopback::new(0));
    assemble(settings, 0, vec![Place::default()], transport, None, SystemTime::now())
}

fn assemble(
    settings: Settings,
    rank: Rank,
    places: Vec<Place>,
    transport: Box<dyn Transport>,
    control: Option<Arc<dyn Control>>,
    origin: SystemTime,
) -> Result<Communicator> {
    let Settings { tuning, mut options, trace, lineage, .. } = settings.clone();
    if let Some(mut folder) = trace {
        folder.extend((lineage.epoch > 0).then(|| format!("epoch-{}", lineage.epoch)));
        let timeline = Timeline::start(&folder, rank, origin, options.on_thread_start.clone())?;
        options.observer = Some(Arc::new(timeline));
    }
    let hosts = places.iter().map(|place| place.host + 1).max();
    log::info!(rank, size = places.len(), hosts, crowded = places[rank].crowded, "joined");
    Ok(Communicator::assemble(Assembly {
        rank,
        places,
        transport,
        control,
        tuning: Arc::new(tuning),
        options,
        origin: Origin(settings),
    }))
}

impl fmt::Debug for Listening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listening").finish_non_exhaustive()
    }
}

fn owned(addresses: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    addresses.iter().map(|address| address.as_ref().to_vec()).collect()
}
