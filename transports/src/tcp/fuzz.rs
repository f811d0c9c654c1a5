//! Both directions of a connection, on a stream that stalls, cuts and damages at seeded places.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read, Write};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll_core::frame::Header;

use super::MAX_PAYLOAD;
use super::inbound::Inbound;
use super::outbound::Outbound;
use super::pool::Pool;

struct Fickle {
    bytes: VecDeque<u8>,
    rng: SmallRng,
    closed: bool,
}

impl Fickle {
    fn new(seed: u64) -> Fickle {
        Fickle { bytes: VecDeque::new(), rng: SmallRng::seed_from_u64(seed), closed: false }
    }

    /// From 0 to `most`, at every scale.
    fn amount(&mut self, most: usize) -> usize {
        let scale = 1 << self.rng.random_range(0..=20);
        self.rng.random_range(0..=scale).min(most)
    }
}

impl Read for Fickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.amount(buffer.len().min(self.bytes.len())) {
            0 if self.closed && self.bytes.is_empty() => Ok(0),
            0 => Err(ErrorKind::WouldBlock.into()),
            count => self.bytes.read(&mut buffer[..count]),
        }
    }
}

impl Write for Fickle {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        let bytes = parts.iter().map(|part| &**part).collect::<Vec<_>>().concat();
        match self.amount(bytes.len()) {
            0 => Err(ErrorKind::WouldBlock.into()),
            count => self.bytes.write(&bytes[..count]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

type Frame = (Header, Vec<u8>);

fn send_some(stream: &mut Fickle, most: usize) -> Vec<Frame> {
    let (mut outbound, mut pool) = (Outbound::default(), Pool::default());
    let mut frames = Vec::new();
    for call in 0..20 {
        let mut payload = vec![0; stream.amount(most)];
        stream.rng.fill(&mut payload[..]);
        let header = Header { call, len: payload.len() as u32, ..Header::default() };
        while !outbound.send(stream, &mut pool, &header, &payload).unwrap() {}
        frames.push((header, payload));
    }
    while !outbound.flush(stream, &mut pool) {}
    stream.closed = true;
    frames
}

/// Every frame up to the first error, and that error.
fn receive_all(stream: &mut Fickle) -> (Vec<Frame>, ErrorKind) {
    let (mut inbound, mut pool) = (Inbound::new(stream.rng.random()), Pool::default());
    let (mut frames, mut payload) = (Vec::new(), Vec::new());
    let mut step = || {
        inbound.expect(false);
        let Some(header) = inbound.peek(stream, &mut pool)? else { return Ok(()) };
        assert!(header.len as usize <= MAX_PAYLOAD);
        payload.resize(header.len as usize, 0);
        let whole = if header.call % 2 == 0 {
            inbound.receive(stream, &mut pool, &mut |lent| payload.copy_from_slice(lent))?
        } else {
            inbound.receive_into(stream, &mut pool, &mut payload)?
        };
        frames.extend(whole.then(|| (header, std::mem::take(&mut payload))));
        io::Result::Ok(())
    };
    let error = std::iter::repeat_with(&mut step).find_map(Result::err).unwrap();
    assert_eq!(step().unwrap_err().kind(), error.kind(), "a broken link stays broken");
    (frames, error.kind())
}

#[test]
fn frames_survive_any_stalls() {
    for seed in 0..150 {
        let mut stream = Fickle::new(seed);
        let sent = send_some(&mut stream, MAX_PAYLOAD);
        assert!(receive_all(&mut stream) == (sent, ErrorKind::UnexpectedEof), "seed {seed}");
    }
}

#[test]
fn a_cut_stream_gives_its_whole_frames_and_no_part_of_another() {
    for seed in 0..500 {
        let mut stream = Fickle::new(seed);
        let mut sent = send_some(&mut stream, 200);
        let cut = stream.rng.random_range(0..stream.bytes.len());
        stream.bytes.truncate(cut);
        let mut end = 0;
        sent.retain(|(_, payload)| {
            end += size_of::<Header>() + payload.len();
            end <= cut
        });
        assert!(receive_all(&mut stream) == (sent, ErrorKind::UnexpectedEof), "seed {seed}");
    }
}

#[test]
fn a_damaged_stream_ends_in_an_error() {
    let mut refused = 0;
    for seed in 0..2000 {
        let mut stream = Fickle::new(seed);
        send_some(&mut stream, 30);
        for _ in 0..10 {
            let place = stream.rng.random_range(0..stream.bytes.len());
            stream.bytes[place] = stream.rng.random();
        }
        refused += usize::from(receive_all(&mut stream).1 == ErrorKind::InvalidData);
    }
    assert!(refused > 100, "only {refused} lengths were refused");
}
