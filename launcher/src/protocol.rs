//! What the head and an agent say to each other.
//!
//! The agent opens with [`GREETING`]. After that, each message is its length and its postcard
//! encoding. The job travels here and on no command line, so no shell interprets it and no `ps`
//! shows its secret.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::cli::BindTo;

/// Ends whatever a login script has printed, and is followed by [`VERSION`] and a newline.
pub const GREETING: &str = "\x01rlaunch agent ";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How often each end shows that it is there.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// The bytes of each stream that an agent may have on the way. Once they are, it stops reading
/// from its ranks. So a stalled reader holds up the ranks that write, and never the link.
pub const WINDOW: usize = 1 << 20;

const MAX_MESSAGE: usize = 64 << 20;

/// From the head to an agent.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// The first message. The answer is [`Report::Ready`].
    Prepare(Box<Job>),
    /// Every host is ready: start the ranks.
    Start { rendezvous: SocketAddr },
    /// Start a rank again, for the `count`-th time.
    Restart { rank: usize, count: u32 },
    /// For the stdin of rank 0. No bytes mean its end.
    Input(ByteBuf),
    /// This much of a stream has been written out.
    Written(Stream, usize),
    /// Pass on a signal.
    Signal(i32),
    /// Pass on a signal, and kill the ranks that outlast the grace period.
    Stop(i32),
    /// All ranks have ended: clear up, send the last output and exit.
    Finish,
    /// Nobody reads this stream any more.
    Discard(Stream),
    /// The head is there.
    Beat,
}

/// From an agent to the head.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// The host can run its ranks.
    Ready(Readiness),
    /// The agent cannot go on, for this reason.
    Failed(String),
    /// Something that the user should know.
    Notice(String),
    /// Whole lines, unless a line is very long or a stream has ended.
    Output { rank: usize, stream: Stream, bytes: ByteBuf },
    /// Rank 0 has room for an [`Order::Input`].
    InputWanted,
    /// `rank` got an error because of `culprit`.
    Blame { rank: usize, culprit: usize },
    /// A rank has ended.
    Ended { rank: usize, end: End },
    /// The agent is there.
    Beat,
}

/// One host's part of a job.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub host: String,
    pub size: usize,
    pub ranks: Vec<usize>,
    pub apps: Vec<App>,
    pub token: String,
    /// The head's working directory.
    pub folder: Option<PathBuf>,
    /// Where the rendezvous may be found, best first. Empty on the head's host.
    pub addresses: Vec<SocketAddr>,
    pub bind_to: BindTo,
    pub report_bindings: bool,
    pub output_dir: Option<PathBuf>,
    /// Whether somebody is watching each stream, and so should see prompts and progress bars.
    pub watched: [bool; 2],
    /// The soft limit on open files for the ranks, if not the agent's.
    pub file_limit: Option<u64>,
    pub keep_going: bool,
    pub grace: Duration,
    pub timeout: Option<Duration>,
    /// After how much silence the head is lost. On the head's host, it never is.
    pub patience: Option<Duration>,
}

/// One of the job's programs.
#[derive(Clone, Serialize, Deserialize)]
pub struct App {
    pub ranks: Range<usize>,
    /// Empty for the probe of `--doctor`, which is the agent's own program.
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub folder: Option<PathBuf>,
}

/// What an agent has found on its host.
#[derive(Clone, Serialize, Deserialize)]
pub struct Readiness {
    /// The one of [`Job::addresses`] that works from there.
    pub rendezvous: Option<SocketAddr>,
    /// An RDMA device with an active port.
    pub rdma: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Out,
    Err,
}

/// How a rank ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(u8),
    Killed(i32),
    NeverRan { status: u8, why: String },
}

/// Sends messages from a thread of its own, so that a stuck link holds up nobody.
pub struct Outbox<T>(mpsc::Sender<Option<T>>);

impl<T: Serialize + Send + 'static> Outbox<T> {
    /// The thread ends when the link breaks or the outbox is closed.
    pub fn open(mut link: impl Write + Send + 'static) -> io::Result<(Outbox<T>, JoinHandle<()>)> {
        let (sender, messages) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            while let Ok(Some(message)) = messages.recv() {
                let mut frame =
                    postcard::to_extend(&message, vec![0; 4]).expect("it is plain data");
                let length = frame.len() as u32 - 4;
                frame[..4].copy_from_slice(&length.to_le_bytes());
                if link.write_all(&frame).is_err() {
                    return;
                }
            }
        })?;
        Ok((Outbox(sender), thread))
    }

    /// A broken link is noticed by whoever reads from it.
    pub fn send(&self, message: T) {
        let _ = self.0.send(Some(message));
    }

    /// Closes the link after what has been sent.
    pub fn close(&self) {
        let _ = self.0.send(None);
    }
}

impl<T> Clone for Outbox<T> {
    fn clone(&self) -> Self {
        Outbox(self.0.clone())
    }
}

/// Puts messages together from the pieces in which they arrive.
#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    taken: usize,
}

impl Inbox {
    /// Reads once. The end of the link is an error.
    pub fn fill(&mut self, link: &mut impl io::BufRead) -> io::Result<()> {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        let length = match link.fill_buf() {
            Ok([]) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(piece) => self.bytes.write(piece)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            Err(error) => return Err(error),
        };
        link.consume(length);
        Ok(())
    }

    /// The next message, if all of it is here.
    pub fn take<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let garbled = || io::Error::new(io::ErrorKind::InvalidData, "the link garbles its bytes");
        let Some((length, rest)) = self.bytes[self.taken..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*length) as usize;
        if length > MAX_MESSAGE {
            return Err(garbled());
        }
        let Some(message) = rest.get(..length) else { return Ok(None) };
        self.taken += 4 + length;
        postcard::from_bytes(message).map(Some).map_err(|_| garbled())
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self, link: &mut impl io::BufRead) -> io::Result<T> {
        loop {
            match self.take()? {
                Some(message) => return Ok(message),
                None => self.fill(link)?,
            }
        }
    }
}

/// Measures the other end's silence in heartbeats, so that a process which was itself suspended
/// does not take the gap for a loss.
#[derive(Default)]
pub struct Silence(Duration);

impl Silence {
    pub fn end(&mut self) {
        self.0 = Duration::ZERO;
    }

    /// Counts one heartbeat, and tells whether `patience` has run out.
    pub fn outlasts(&mut self, patience: Duration) -> bool {
        self.0 += HEARTBEAT;
        self.0 > patience.max(2 * HEARTBEAT)
    }
}
