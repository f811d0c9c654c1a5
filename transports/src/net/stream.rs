//! A TCP connection, with or without TLS.

use std::io::{self, IoSlice, Read, Write};
use std::net::TcpStream;

use super::tls::{Session, Tls};
use crate::handshake::Secret;
use crate::sys::socket::Socket;

/// A connection that blocks if its socket does. It never raises SIGPIPE, and a forked child does
/// not keep it open. What is written may wait for `flush`.
#[derive(Debug)]
pub struct Stream {
    socket: Socket,
    session: Option<Box<Session>>,
}

impl Stream {
    /// The end that dialed.
    pub fn caller(socket: TcpStream, tls: Option<&Tls>) -> io::Result<Stream> {
        let session = tls.map(Tls::caller).transpose()?;
        Ok(Stream { socket: Socket::new(socket), session })
    }

    /// The end that accepted.
    pub fn answerer(socket: TcpStream, tls: Option<&Tls>) -> io::Result<Stream> {
        let session = tls.map(Tls::answerer).transpose()?;
        Ok(Stream { socket: Socket::new(socket), session })
    }

    /// Finishes the TLS handshake, if there is one, and gives the secret that the two ends must
    /// prove to each other. It is tied to this TLS session, so that somebody who holds a
    /// certificate but not the job's secret cannot pass proofs along between two ranks.
    pub fn secure(&mut self, secret: &Secret) -> io::Result<Secret> {
        match &mut self.session {
            Some(session) => Ok(secret.derive(&session.establish(&mut self.socket)?)),
            None => Ok(secret.clone()),
        }
    }

    /// The socket, for its options and addresses.
    pub fn socket(&self) -> &TcpStream {
        self.socket.get()
    }

    /// Whether a short read or write means that the next one would block.
    pub(crate) fn is_plain(&self) -> bool {
        self.session.is_none()
    }

    pub(crate) fn raw(&self) -> &Socket {
        &self.socket
    }
}

impl Read for Stream {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.session {
            Some(session) => session.read(&mut self.socket, buffer),
            None => self.socket.read(buffer),
        }
    }
}

impl Write for Stream {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.session {
            Some(session) => session.write(&mut self.socket, &[IoSlice::new(bytes)]),
            None => self.socket.write(bytes),
        }
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        match &mut self.session {
            Some(session) => session.write(&mut self.socket, parts),
            None => self.socket.write_vectored(parts),
        }
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        match &mut self.session {
            Some(session) => session.flush(&mut self.socket),
            None => Ok(()),
        }
    }
}
