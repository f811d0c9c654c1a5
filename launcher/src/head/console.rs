//! The head's stdin, stdout and stderr. Each has a thread, since each can stall for ever.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::Event;
use crate::protocol::{Order, Outbox, Stream};
use crate::sys;

/// Who wrote some text: a rank to one of its streams, or rlaunch.
type Author = Option<(usize, Stream)>;

struct Text {
    author: Author,
    bytes: Vec<u8>,
    /// The agent that may send more once this is written.
    agent: Option<Outbox<Order>>,
}

/// A write of one piece that takes this long means that the reader has stalled.
const STALL: Duration = Duration::from_secs(1);

pub struct Console {
    /// For stdout and stderr, which may be the same.
    sinks: [mpsc::Sender<Text>; 2],
    states: [Arc<Mutex<State>>; 2],
}

/// What the thread that writes a stream is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Writing(Instant),
    Ended,
}

impl Console {
    pub fn open(tags: bool, events: &mpsc::Sender<Event>) -> io::Result<Console> {
        let start = |file: File| {
            let (sender, texts) = mpsc::channel();
            let (events, state) = (events.clone(), Arc::new(Mutex::new(State::Waiting)));
            let lines = Lines { tags, tidy: tags || file.is_terminal(), unfinished: None };
            let mut sink = Sink { file, lines, state: state.clone(), events };
            thread::Builder::new().spawn(move || {
                let outcome = sink.drain(texts);
                sink.end(outcome);
            })?;
            io::Result::Ok((sender, state))
        };
        let file = |fd: BorrowedFd<'_>| fd.try_clone_to_owned().map(File::from);
        let identity = |file: &File| file.metadata().map(|data| (data.dev(), data.ino()));
        let (out, err) = (file(io::stdout().as_fd())?, file(io::stderr().as_fd())?);
        // Two threads that wrote to one pipe or terminal would cut into each other's lines.
        let shared = identity(&out)? == identity(&err)?;
        let out = start(out)?;
        let err = if shared { out.clone() } else { start(err)? };
        Ok(Console { sinks: [out.0, err.0], states: [out.1, err.1] })
    }

    pub fn pass_on(&self, rank: usize, stream: Stream, bytes: Vec<u8>, agent: Outbox<Order>) {
        let text = Text { author: Some((rank, stream)), bytes, agent: Some(agent) };
        let _ = self.sinks[stream as usize].send(text);
    }

    /// Prints a message of rlaunch's own.
    pub fn say(&self, message: &str) {
        let bytes = format!("rlaunch: {message}\n").into_bytes();
        let _ = self.sinks[Stream::Err as usize].send(Text { author: None, bytes, agent: None });
    }

    /// Whether `stream` takes no more: it is closed or broken.
    pub fn has_ended(&self, stream: Stream) -> bool {
        self.state(stream) == State::Ended
    }

    pub fn has_stalled(&self, stream: Stream) -> bool {
        matches!(self.state(stream), State::Writing(since) if since.elapsed() > STALL)
    }

    fn state(&self, stream: Stream) -> State {
        *self.states[stream as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets the threads end once they have written everything.
    pub fn close(&mut self) {
        self.sinks = [mpsc::channel().0, mpsc::channel().0];
    }
}

struct Sink {
    file: File,
    lines: Lines,
    state: Arc<Mutex<State>>,
    events: mpsc::Sender<Event>,
}

impl Sink {
    fn enter(&self, state: State) {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner) = state;
    }

    /// In one step, so that a head which sees the end has the outcome waiting for it.
    fn end(self, outcome: io::Result<()>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = self.events.send(Event::Written(outcome));
        *state = State::Ended;
    }

    fn drain(&mut self, texts: mpsc::Receiver<Text>) -> io::Result<()> {
        for Text { author, bytes, agent } in texts {
            let length = bytes.len();
            let bytes = self.lines.dress(author, bytes);
            self.write(&bytes)?;
            if let Some((agent, (_, stream))) = agent.zip(author) {
                agent.send(Order::Written(stream, length));
            }
        }
        match self.lines {
            Lines { tags: true, unfinished: Some(_), .. } => self.write(b"\n"),
            _ => Ok(()),
        }
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            self.enter(State::Writing(Instant::now()));
            // In pieces, so that a slow reader can be told from a stalled one.
            match self.file.write(&bytes[..bytes.len().min(1 << 16)]) {
                Ok(length) => bytes = &bytes[length..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let _ = poll(&mut [PollFd::new(&self.file, PollFlags::OUT)], None);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.enter(State::Waiting);
        Ok(())
    }
}

/// Keeps the lines of different authors apart.
struct Lines {
    tags: bool,
    /// Whether the output is for reading. If not, no byte is added to what the ranks write.
    tidy: bool,
    /// Whose line has not ended yet.
    unfinished: Option<Author>,
}

impl Lines {
    fn dress(&mut self, author: Author, bytes: Vec<u8>) -> Vec<u8> {
        let before =
            std::mem::replace(&mut self.unfinished, (!bytes.ends_with(b"\n")).then_some(author));
        let continues = before == Some(author);
        let interrupts = before.is_some() && !continues && (self.tidy || author.is_none());
        let tag = author.filter(|_| self.tags).map(|(rank, _)| format!("[{rank}] "));
        if tag.is_none() && !interrupts {
            return bytes;
        }
        let mut dressed = Vec::with_capacity(bytes.len() * 2);
        dressed.extend(interrupts.then_some(b'\n'));
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            if let Some(tag) = tag.as_ref().filter(|_| index > 0 || !continues) {
                dressed.extend_from_slice(tag.as_bytes());
            }
            dressed.extend_from_slice(line);
        }
        dressed
    }
}

/// Passes a piece of stdin to `agent` each time that it is asked to through the result.
pub fn forward_input(agent: Outbox<Order>) -> io::Result<mpsc::Sender<()>> {
    let (sender, requests) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        sys::fail_background_reads();
        for () in requests {
            let mut bytes = Vec::with_capacity(1 << 16);
            loop {
                match rustix::io::read(io::stdin(), spare_capacity(&mut bytes)) {
                    Err(Errno::INTR) => {}
                    Err(Errno::AGAIN) => {
                        let _ = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], None);
                    }
                    // Until the job is in the foreground again.
                    Err(Errno::IO) if io::stdin().is_terminal() => {
                        thread::sleep(Duration::from_millis(200))
                    }
                    _ => break,
                }
            }
            agent.send(Order::Input(bytes.into()));
        }
    })?;
    Ok(sender)
}
