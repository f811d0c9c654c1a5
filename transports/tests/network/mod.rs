//! What the tests of the network share.

use std::sync::{Arc, Mutex};

use rcoll_core::Result;
use rcoll_core::transport::Transport;
use rcoll_transports::backend::{Backend, Roster};
use rcoll_transports::net::{Reach, Settings};
use rcoll_transports::service::{Door, Options, Service};

/// Services outlive their transports, as they do under the engine.
static SERVICES: Mutex<Vec<Arc<Service>>> = Mutex::new(Vec::new());

/// TCP, with a service of its own.
pub fn tcp(settings: &Settings) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Served(Door::open(settings, Reach::OneHost)?)))
}

struct Served(Door);

impl Backend for Served {
    fn address(&self) -> Vec<u8> {
        self.0.address()
    }

    fn connect(self: Box<Self>, roster: &Roster<'_>) -> Result<Box<dyn Transport>> {
        let transport = self.0.tcp().connect(roster)?;
        let service = self.0.start(roster, Options::default())?;
        SERVICES.lock().unwrap().push(service);
        Ok(transport)
    }
}
