//! A rendezvous through the launcher's own key-value store, as `srun --mpi=pmi2` and MPICH's
//! `mpiexec` offer it.
//!
//! This is version 1 of the PMI wire protocol, which both speak: on the socket in `PMI_FD`, one
//! line of `name=value` words is answered by another. A round of the rendezvous is a `put`, a
//! `barrier_in`, and a `get` for each rank.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::fd::{FromRawFd, RawFd};
use std::time::{Duration, Instant};

use rcoll_core::{Error, Rank, Result};
use socket2::{Socket, Type};

use crate::rendezvous::{MAX_OFFER, Rendezvous};

/// The longest line that launchers take or send.
const MAX_LINE: usize = 1024;

/// The longest value that leaves room on a line for the rest of a `put`.
const MAX_VALUE: usize = MAX_LINE / 2;

/// Starts the last piece of an offer, or one that is followed by another.
const LAST: char = '.';
const MORE: char = '+';

/// One rank's way to the store. The launcher serves one join: it closes the socket afterwards.
pub struct Pmi {
    fd: RawFd,
    rank: Rank,
    size: usize,
    session: Option<Session>,
    round: usize,
}

impl Pmi {
    /// Takes the values of `PMI_FD`, `PMI_RANK` and `PMI_SIZE`. Nothing is sent until the first
    /// round, since a launcher ends the job of a process that begins and does not finish.
    pub fn new(fd: RawFd, rank: Rank, size: usize) -> Pmi {
        Pmi { fd, rank, size, session: None, round: 0 }
    }

    fn round(&mut self, offer: &[u8], last: bool, deadline: Instant) -> io::Result<Vec<Vec<u8>>> {
        let session = match &mut self.session {
            Some(session) => session,
            none => none.insert(Session::open(self.fd, deadline)?),
        };
        session.deadline = deadline;
        self.round += 1;
        let key = |rank| format!("rcoll-{}-{rank}", self.round);
        session.put(&key(self.rank), offer)?;
        session.ask("barrier_in", "barrier_out")?;
        let offers = (0..self.size).map(|rank| session.get(&key(rank))).collect();
        if last {
            session.ask("finalize", "finalize_ack")?;
        }
        offers
    }
}

impl Rendezvous for Pmi {
    fn exchange(&mut self, offer: &[u8], last: bool, deadline: Instant) -> Result<Vec<Vec<u8>>> {
        self.round(offer, last, deadline).map_err(|error| {
            let problem = match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                    "timed out (RCOLL_JOIN_TIMEOUT); has every rank called init?".into()
                }
                ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                    "the launcher has closed it. It serves one join for each process that it \
                     starts; for more, set RCOLL_RENDEZVOUS"
                        .into()
                }
                _ => error.to_string(),
            };
            Error::Join(format!("PMI on descriptor {} (PMI_FD): {problem}", self.fd))
        })
    }
}

struct Session {
    socket: BufReader<Socket>,
    deadline: Instant,
    /// The name of the job's store.
    store: String,
    /// The characters of an offer that fit in one value.
    room: usize,
}

impl Session {
    fn open(fd: RawFd, deadline: Instant) -> io::Result<Session> {
        // SAFETY: the call touches no memory, and fails if `fd` is not open.
        let copy = unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 0) };
        if copy < 0 {
            return Err(io::Error::other("it is not open; did a wrapper close it?"));
        }
        // SAFETY: the copy has just been made, and nobody else has it.
        let socket = unsafe { Socket::from_raw_fd(copy) };
        if socket.r#type().ok() != Some(Type::STREAM) {
            return Err(io::Error::other(
                "it is not the launcher's socket; did a wrapper close it?",
            ));
        }
        let socket = BufReader::new(socket);
        let mut session = Session { socket, deadline, store: String::new(), room: 0 };
        session.ask("init pmi_version=1 pmi_subversion=1", "response_to_init")?;
        let limits = session.ask("get_maxes", "maxes")?;
        let longest = field(&limits, "vallen_max")?.parse::<usize>().map_err(|_| odd(&limits))?;
        // The limit counts a closing NUL, and a piece starts with its mark.
        session.room = longest.clamp(4, MAX_VALUE) - 2;
        session.store = field(&session.ask("get_my_kvsname", "my_kvsname")?, "kvsname")?.into();
        Ok(session)
    }

    fn put(&mut self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let text: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let mut rest = text.as_str();
        for index in 0.. {
            let piece;
            (piece, rest) = rest.split_at(rest.len().min(self.room));
            let (store, mark) = (&self.store, if rest.is_empty() { LAST } else { MORE });
            let request = format!("put kvsname={store} key={key}-{index} value={mark}{piece}");
            self.ask(&request, "put_result")?;
            if rest.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn get(&mut self, key: &str) -> io::Result<Vec<u8>> {
        let mut text = String::new();
        for index in 0..=2 * MAX_OFFER / self.room {
            let request = format!("get kvsname={} key={key}-{index}", self.store);
            let reply = self.ask(&request, "get_result")?;
            let value = field(&reply, "value")?;
            text += value.trim_start_matches([LAST, MORE]);
            if !value.starts_with(MORE) {
                let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
                let bytes: Option<_> = (0..text.len()).step_by(2).map(byte).collect();
                return bytes.ok_or_else(|| io::Error::other(format!("{key} is damaged")));
            }
        }
        Err(io::Error::other(format!("{key} is too long")))
    }

    /// Sends a command, and gives the reply if that is the `expected` one and reports success.
    fn ask(&mut self, command: &str, expected: &str) -> io::Result<String> {
        let line = format!("cmd={command}\n");
        let mut unsent = line.as_bytes();
        while !unsent.is_empty() {
            match self.socket.get_ref().send_with_flags(unsent, libc::MSG_NOSIGNAL) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                sent => unsent = &unsent[sent?..],
            }
        }
        let left = self.deadline.saturating_duration_since(Instant::now());
        // To the kernel, a limit of zero is none.
        self.socket.get_ref().set_read_timeout(Some(left.max(Duration::from_millis(1))))?;
        let mut reply = String::new();
        if self.socket.by_ref().take(2 * MAX_LINE as u64).read_line(&mut reply)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let succeeded = field(&reply, "rc").unwrap_or("0") == "0";
        match field(&reply, "cmd")? == expected && succeeded && reply.ends_with('\n') {
            true => Ok(reply),
            false => Err(odd(&reply)),
        }
    }
}

fn field<'a>(reply: &'a str, name: &str) -> io::Result<&'a str> {
    let mut words = reply.split_whitespace();
    words.find_map(|word| word.strip_prefix(name)?.strip_prefix('=')).ok_or_else(|| odd(reply))
}

/// Leaves out any value, since offers hold the job's secret.
fn odd(reply: &str) -> io::Error {
    let shown = reply.split("value=").next().unwrap_or_default().trim();
    io::Error::other(format!("the launcher answered {shown:?}"))
}

#[cfg(test)]
mod tests;
