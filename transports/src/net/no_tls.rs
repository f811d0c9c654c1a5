//! Stands in for `tls.rs` without the feature `tls`. Its types have no values.

use std::io::{self, IoSlice};

use rcoll_core::{Error, Result};

use crate::sys::socket::Socket;

/// The certificates for mutual TLS. This build lacks the feature `tls`, so there can be none.
#[derive(Clone, Debug)]
pub enum Tls {}

impl Tls {
    /// Fails, since this build lacks the feature `tls`.
    pub fn from_pem(_authority: &[u8], _chain: &[u8], _key: &[u8]) -> Result<Tls> {
        Err(Error::Argument("TLS needs rcoll's feature `tls`, which this build lacks".into()))
    }

    pub(super) fn caller(&self) -> io::Result<Box<Session>> {
        match *self {}
    }

    pub(super) fn answerer(&self) -> io::Result<Box<Session>> {
        match *self {}
    }
}

#[derive(Debug)]
pub(super) enum Session {}

impl Session {
    pub fn establish(&mut self, _: &mut Socket) -> io::Result<[u8; 32]> {
        match *self {}
    }

    pub fn read(&mut self, _: &mut Socket, _: &mut [u8]) -> io::Result<usize> {
        match *self {}
    }

    pub fn write(&mut self, _: &mut Socket, _: &[IoSlice<'_>]) -> io::Result<usize> {
        match *self {}
    }

    pub fn flush(&mut self, _: &mut Socket) -> io::Result<()> {
        match *self {}
    }
}
