//! Forming a group.
//!
//! A [`Builder`] gathers settings as text, and `settings` parses them. The ranks then swap their
//! addresses, at a rendezvous or by the program's own means, and [`Listening`] turns the full list
//! into a [`Communicator`].

mod background;
mod builder;
mod detect;
mod grow;
mod listening;
mod settings;
mod threads;
mod timeline;
mod url;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use rcoll_core::store::Store;
use rcoll_core::{Error, Rank, Result, log};
use rcoll_transports::endpoint::Endpoint;
use rcoll_transports::rendezvous::{Bulletin, Lobbies, Member, Rendezvous, RollCall};

pub use self::background::Joining;
pub use self::builder::Builder;
pub(crate) use self::grow::Origin;
pub use self::listening::Listening;
use self::settings::Settings;
pub use self::threads::{threads, threads_with};
use self::url::Url;
use crate::Communicator;

/// Joins the job that the environment describes. If it describes none, the world has one rank.
///
/// ```
/// let world = rcoll::init()?;
/// println!("rank {} of {}", world.rank(), world.size());
/// # Ok::<(), rcoll::Error>(())
/// ```
pub fn init() -> Result<Communicator> {
    Builder::from_env().join()
}

/// The job that this process is a part of.
struct Job {
    rank: Rank,
    size: usize,
    /// What started it, for messages.
    launcher: &'static str,
    /// Where its ranks meet, unless the settings name a place.
    meet: Option<Meet>,
}

/// A meeting place that is not given as text.
enum Meet {
    Folder(PathBuf),
    Store(Box<dyn Store>),
    Custom(Box<dyn Rendezvous>),
}

fn join(mut builder: Builder, cancelled: Arc<AtomicBool>) -> Result<Communicator> {
    let mut settings = Settings::parse(&builder)?;
    let deadline = Instant::now() + settings.join_timeout;
    if let Some(members) = settings.members.take().filter(|_| !builder.is_thread) {
        return grow::join_running(settings, &Lobbies::Listed(members), cancelled, deadline);
    }
    let Job { rank, size, launcher, meet } = find_job(&builder, &settings)?;
    log::print_to_stderr(settings.log, rank);
    if let (None, Some(Url::Launcher(targets)), Some(token)) =
        (&builder.meet, &settings.rendezvous, &settings.endpoint.token)
        && !builder.is_thread
    {
        settings.lineage.bulletin =
            Some(Bulletin { rank, targets: targets.clone(), secret: token.clone() });
    }
    if let Some(bulletin) =
        settings.lineage.bulletin.clone().filter(|_| settings.is_restart && size > 1)
    {
        return grow::join_running(settings, &Lobbies::Posted(bulletin), cancelled, deadline);
    }
    if size == 1 {
        return listening::alone(settings);
    }
    log::debug!(rank, size, "joining");
    let member = Member { rank, size, cancelled };
    let mut rendezvous = match (builder.meet, settings.rendezvous.take(), meet) {
        (Some(meet), _, _) | (None, None, Some(meet)) => match meet {
            Meet::Folder(path) => Url::Folder(path).open(member, &settings.endpoint)?,
            Meet::Store(store) => Box::new(RollCall::new(member, store)?),
            Meet::Custom(rendezvous) => rendezvous,
        },
        (None, Some(url), _) => url.open(member, &settings.endpoint)?,
        (None, None, None) => {
            return Err(Error::Join(format!(
                "{launcher} makes this rank {rank} of {size}, but nothing says where the ranks \
                 meet: set RCOLL_RENDEZVOUS to tcp://HOST:PORT (on rank 0's host, with \
                 RCOLL_TOKEN) or to file:///SHARED/FOLDER"
            )));
        }
    };
    let backend = builder.backend.take();
    let (endpoint, cards) =
        Endpoint::meet(&mut *rendezvous, &settings.endpoint, backend, deadline)?;
    settings.lineage.met_at = rendezvous.address();
    drop(rendezvous);
    Listening { endpoint, settings }.finish(&cards, deadline)
}

fn find_job(builder: &Builder, settings: &Settings) -> Result<Job> {
    let var = |name: &str| match name.starts_with("RCOLL_") {
        true => builder.texts.text(name),
        false => std::env::var(name).ok(),
    };
    let detected = match settings.rank {
        None if builder.detect => detect::detect(&var)?,
        _ => None,
    };
    let lacks = |name| Err(Error::Join(format!("the settings describe a job, but lack {name}")));
    let has_rendezvous = builder.meet.is_some() || settings.rendezvous.is_some();
    let job = match (detected, settings.rank, settings.size) {
        (Some(job), _, size) if size.is_none_or(|size| size == job.size) => job,
        (Some(Job { launcher, size, .. }), _, set) => {
            let expected = format!("{launcher} started {size} ranks");
            return Err(Error::setting("RCOLL_SIZE", set.unwrap_or(size), expected));
        }
        (None, Some(rank), Some(size)) => Job { rank, size, launcher: "RCOLL_RANK", meet: None },
        (None, Some(_), None) => return lacks("its size (RCOLL_SIZE)"),
        (None, None, Some(2..)) => return lacks("this process's rank (RCOLL_RANK)"),
        (None, None, None) if has_rendezvous => return lacks("RCOLL_RANK and RCOLL_SIZE"),
        (None, None, _) => Job { rank: 0, size: 1, launcher: "nothing", meet: None },
    };
    if job.rank >= job.size {
        let expected = format!("a job of size {} has ranks 0 to {}", job.size, job.size - 1);
        return Err(Error::setting("RCOLL_RANK", job.rank, expected));
    }
    Ok(job)
}
