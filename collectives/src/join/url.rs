//! The value of `RCOLL_RENDEZVOUS`.

use std::path::PathBuf;
use std::str::FromStr;

use rcoll_core::{Error, Result};
use rcoll_transports::endpoint;
use rcoll_transports::rendezvous::{Client, Folder, Member, Rendezvous, RollCall, Target};

/// Where the ranks meet.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Url {
    /// At a server that rank 0 starts.
    Tcp(Target),
    /// At a server that runs already, by one of its addresses.
    Launcher(Vec<Target>),
    Folder(PathBuf),
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Url, String> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        match scheme.to_lowercase().as_str() {
            "tcp" => rest.trim_end_matches('/').parse().map(Url::Tcp),
            "rlaunch" => {
                rest.split(',').map(str::parse).collect::<Result<_, _>>().map(Url::Launcher)
            }
            "file" if rest.starts_with('/') => Ok(Url::Folder(rest.into())),
            _ => Err("expected tcp://HOST:PORT or file:///FOLDER, with an absolute path".into()),
        }
    }
}

impl Url {
    pub fn open(
        self,
        member: Member,
        settings: &endpoint::Settings,
    ) -> Result<Box<dyn Rendezvous>> {
        let token = settings.token.clone().ok_or(Error::Join(
            "a TCP rendezvous needs a token: set RCOLL_TOKEN to the same secret on all ranks, \
             such as the output of `openssl rand -hex 32`"
                .into(),
        ));
        Ok(match self {
            Url::Tcp(target) => {
                Box::new(Client::of_rank_zero(member, target, token?, &settings.net)?)
            }
            Url::Launcher(targets) => Box::new(Client::of_launcher(member, targets, token?)),
            Url::Folder(path) => {
                let folder = Folder::open(&path)
                    .map_err(|error| Error::Join(format!("cannot use the folder {error}")))?;
                Box::new(RollCall::new(member, Box::new(folder))?)
            }
        })
    }
}
