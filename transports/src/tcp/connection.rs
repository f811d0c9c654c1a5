//! The socket to one peer, and its two directions.

use std::io::{self, ErrorKind};

use super::inbound::Inbound;
use super::outbound::Outbound;
use crate::net::Stream;

pub(super) struct Connection {
    pub stream: Stream,
    pub inbound: Inbound,
    pub outbound: Outbound,
}

impl Connection {
    pub fn new(stream: Stream) -> Connection {
        let inbound = Inbound::new(stream.is_plain());
        Connection { stream, inbound, outbound: Outbound::default() }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.stream.raw().discard_input();
    }
}

/// An error that can be reported again and again.
pub(super) struct Broken(ErrorKind, String);

impl Broken {
    #[cold]
    pub fn error(&self) -> io::Error {
        io::Error::new(self.0, self.1.clone())
    }
}

impl From<io::Error> for Broken {
    #[cold]
    fn from(error: io::Error) -> Broken {
        Broken(error.kind(), error.to_string())
    }
}
