//! The [`handshake`] on a nonblocking stream, followed by the answerer's [`Verdict`].

use std::io::{self, ErrorKind, Read};

use bytemuck::Pod;

use crate::handshake::{self, Challenge, Claim, Hello, Proof, Secret};
use crate::net::Stream;

/// What the answerer makes of a caller that has proved itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The connection is up.
    Welcome,
    /// The pair has such a connection already, or is about to.
    Duplicate,
    /// The answerer has no descriptor to spare.
    Full,
    /// The caller meant somebody else.
    Misdialed,
}

impl Verdict {
    const ALL: [Verdict; 4] =
        [Verdict::Welcome, Verdict::Duplicate, Verdict::Full, Verdict::Misdialed];
}

/// A connection that is not trusted yet.
pub(super) struct Greeting<Step> {
    pub stream: Stream,
    step: Step,
    /// The part of the next message that has arrived.
    partial: Vec<u8>,
}

/// What a caller waits for.
pub(super) enum Calling {
    Connection(Claim),
    Challenge(Hello, Secret),
    Verdict,
}

/// What an answerer waits for.
pub(super) enum Answering {
    Connection,
    Hello(Secret),
    Proof(Hello, Challenge, Secret),
}

impl Greeting<Calling> {
    pub fn call(stream: Stream, claim: Claim) -> Self {
        Greeting { stream, step: Calling::Connection(claim), partial: Vec::new() }
    }

    /// Whether the answerer may already count the connection as up.
    pub fn is_committed(&self) -> bool {
        matches!(self.step, Calling::Verdict)
    }

    /// Goes as far as it can, and fails with `WouldBlock` where it must wait.
    pub fn advance(&mut self, secret: &Secret) -> io::Result<Verdict> {
        let Greeting { stream, step, partial } = self;
        loop {
            *step = match step {
                Calling::Connection(claim) => {
                    check_connected(stream)?;
                    let (secret, hello) = (stream.secure(secret)?, Hello::new(*claim)?);
                    write(stream, &hello)?;
                    Calling::Challenge(hello, secret)
                }
                Calling::Challenge(hello, secret) => {
                    let proof = hello.prove(&read(stream, partial)?, secret)?;
                    write(stream, &proof)?;
                    Calling::Verdict
                }
                Calling::Verdict => {
                    let verdict = Verdict::ALL.get(usize::from(read::<u8>(stream, partial)?));
                    return verdict.copied().ok_or_else(|| ErrorKind::InvalidData.into());
                }
            };
        }
    }
}

impl Greeting<Answering> {
    pub fn answer(stream: Stream) -> Self {
        Greeting { stream, step: Answering::Connection, partial: Vec::new() }
    }

    /// Goes as far as it can, and fails with `WouldBlock` where it must wait.
    pub fn advance(&mut self, secret: &Secret) -> io::Result<Claim> {
        let Greeting { stream, step, partial } = self;
        loop {
            *step = match step {
                Answering::Connection => Answering::Hello(stream.secure(secret)?),
                Answering::Hello(secret) => {
                    let hello: Hello = read(stream, partial)?;
                    let challenge = hello.challenge(secret)?;
                    write(stream, &challenge)?;
                    Answering::Proof(hello, challenge, secret.clone())
                }
                Answering::Proof(hello, challenge, secret) => {
                    return hello.accept(challenge, &read::<Proof>(stream, partial)?, secret);
                }
            };
        }
    }

    /// Ends the greeting.
    pub fn conclude(mut self, verdict: Verdict) -> io::Result<Stream> {
        write(&mut self.stream, &(verdict as u8))?;
        Ok(self.stream)
    }
}

fn check_connected(stream: &Stream) -> io::Result<()> {
    let socket = stream.socket();
    if let Some(error) = socket.take_error()? {
        return Err(error);
    }
    match socket.peer_addr() {
        // A dial to a free port on this host can be given that very port, and meet itself.
        Ok(peer) if peer == socket.local_addr()? => Err(ErrorKind::ConnectionRefused.into()),
        Ok(_) => Ok(()),
        Err(_) => Err(ErrorKind::WouldBlock.into()),
    }
}

/// Reads one message and not a byte more, since the stream is passed on afterwards.
fn read<T: Pod>(stream: &mut Stream, partial: &mut Vec<u8>) -> io::Result<T> {
    stream.take((size_of::<T>() - partial.len()) as u64).read_to_end(partial)?;
    let closed = |_| io::Error::new(ErrorKind::UnexpectedEof, "closed during the handshake");
    let message = bytemuck::try_pod_read_unaligned(partial).map_err(closed)?;
    partial.clear();
    Ok(message)
}

/// A new socket has room for these few bytes. One that has not is not worth waiting for.
fn write(stream: &mut Stream, message: &impl Pod) -> io::Result<()> {
    handshake::write(stream, message).map_err(io::Error::other)
}
