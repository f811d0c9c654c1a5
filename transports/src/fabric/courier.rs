//! Carries frames and notes over a port: in order, in batches, and only within the job.

use std::collections::VecDeque;
use std::{io, mem};

use rcoll_core::frame::Header;
use rcoll_core::{Rank, log};

use super::buffers::{Buffer, Pool, Refusal};
use super::link::{Connecting, Health, Link};
use super::packet::{Envelope, Inbox, Note, OVERHEAD, Packet, Passwords};
use super::port::{Port, Seat, Way};

/// The most packets on their way to one peer.
const WINDOW: usize = 4;

/// The most receives that are kept posted. Where that is a whole window for each peer, one that
/// stops in mid-packet cannot occupy the receives that the others need.
const MAX_RECEIVES: usize = 32;

/// Past this many outgoing packets each peer gets only one, so a slow peer starves no other.
const MAX_OUTGOING: usize = 32;

/// Past this many unread packets, new ones are copied out of the fabric's buffers.
const MAX_UNREAD: usize = 32;

/// So many packets that leave while none arrives make a stream.
const STREAM: u32 = 16;

pub(super) struct Courier {
    /// First, so that the port is dropped before the buffers that `links` holds.
    pool: Pool,
    seat: Seat,
    max_payload: usize,
    links: Vec<Link>,
    /// The peers that have packets on their way.
    sending: Vec<Rank>,
    /// The peers that may have frames or an error to show.
    ready: Vec<Rank>,
    /// The peers whose links are [`Health::Failing`].
    failing: Vec<Rank>,
    notes: VecDeque<(Rank, Note)>,
    /// How many more receives the port should have.
    receives_due: usize,
    outgoing: usize,
    unread: usize,
    /// Packets started since one arrived, and whether any was since `is_streaming` last looked.
    unanswered: u32,
    fresh: bool,
}

impl Courier {
    pub fn new(
        port: Box<dyn Port>,
        seat: Seat,
        passwords: &[Passwords],
        max_payload: usize,
    ) -> io::Result<Courier> {
        let mut courier = Courier {
            pool: Pool::new(port, OVERHEAD + max_payload),
            seat,
            max_payload,
            links: passwords.iter().copied().map(Link::new).collect(),
            sending: Vec::new(),
            ready: Vec::new(),
            failing: Vec::new(),
            notes: VecDeque::new(),
            receives_due: MAX_RECEIVES.min(WINDOW * seat.size),
            outgoing: 0,
            unread: 0,
            unanswered: 0,
            fresh: false,
        };
        courier.post_receives()?;
        Ok(courier)
    }

    pub fn port(&mut self) -> &mut dyn Port {
        &mut *self.pool.port
    }

    /// Takes a copy of a frame, unless too much is on its way.
    #[inline]
    pub fn send(&mut self, peer: Rank, header: &Header, payload: &[u8]) -> io::Result<bool> {
        let link = &self.links[peer];
        match &link.health {
            Health::Good if link.flow.has_room() => {}
            Health::Good => return Ok(false),
            Health::Broken(why) => return Err(io::Error::other(why.clone())),
            _ => return Ok(true),
        }
        let len = size_of::<Header>() + payload.len();
        if !(link.appendable && link.queued.back().is_some_and(|last| last.room() >= len)) {
            let on_the_way = link.outgoing();
            if on_the_way >= WINDOW || (on_the_way > 0 && self.outgoing >= MAX_OUTGOING) {
                return Ok(false);
            }
            self.start_packet(peer, false)?;
        }
        self.links[peer].flow.on_sent(len);
        let packet = self.links[peer].queued.back_mut().expect("there is a packet with room");
        packet.append(bytemuck::bytes_of(header));
        packet.append(payload);
        // The peer can work on a large frame while the next is copied.
        if packet.room() < len {
            self.post_queued(peer);
        }
        Ok(true)
    }

    /// Sends a note, after the frames so far.
    pub fn tell(&mut self, peer: Rank, note: &Note) {
        if !matches!(self.links[peer].health, Health::Good | Health::Sealed) {
            return;
        }
        let body = postcard::to_stdvec(note).expect("notes can be serialised");
        if body.len() > self.max_payload {
            return self.fail(peer, "the fabric's address is longer than its messages");
        }
        match self.start_packet(peer, true) {
            Ok(packet) => packet.append(&body),
            Err(error) => self.fail(peer, error),
        }
        self.post_queued(peer);
    }

    #[inline(always)]
    fn start_packet(&mut self, peer: Rank, is_note: bool) -> io::Result<&mut Buffer> {
        let mut packet = self.pool.take()?;
        let link = &mut self.links[peer];
        packet.append(bytemuck::bytes_of(&Envelope {
            proof: link.passwords.proof,
            sequence: link.sent,
            from: self.seat.rank as u32,
            is_note: is_note.into(),
        }));
        if link.outgoing() == 0 {
            self.sending.push(peer);
        }
        link.sent += 1;
        link.appendable = !is_note;
        link.queued.push_back(packet);
        self.outgoing += 1;
        (self.unanswered, self.fresh) = (self.unanswered.saturating_add(1), true);
        Ok(link.queued.back_mut().expect("it was just added"))
    }

    fn post_queued(&mut self, peer: Rank) {
        while let link = &mut self.links[peer]
            && let Some(packet) = link.queued.pop_front()
        {
            match self.pool.post(Way::To(peer), link.passwords.tag, packet) {
                Ok(true) => (link.posted, link.connecting) = (link.posted + 1, None),
                Ok(false) => {
                    link.connecting = None;
                    self.gone(peer)
                }
                Err(Refusal::Later(packet)) => {
                    link.queued.push_front(packet);
                    if link.connecting.as_mut().is_some_and(Connecting::is_hopeless) {
                        self.fail(peer, "the fabric cannot connect to it: is RCOLL_IFACE right?");
                    }
                    return;
                }
                Err(Refusal::Failed(error)) => {
                    self.outgoing -= 1;
                    return self.fail(peer, error);
                }
            }
        }
    }

    /// Hands the port as many packets as it takes.
    pub fn push(&mut self) {
        // Backwards, since a peer may leave the list.
        for index in (0..self.sending.len()).rev() {
            self.post_queued(self.sending[index]);
        }
    }

    /// Whether a stream has gone on since the last call, and has room to go further.
    pub fn is_streaming(&mut self) -> bool {
        mem::take(&mut self.fresh) && self.unanswered > STREAM && self.outgoing < WINDOW
    }

    /// Whether some packet needs more `progress` in order to arrive.
    pub fn is_sending(&mut self) -> bool {
        !self.sending.is_empty() || !self.pool.port.settled()
    }

    #[inline]
    fn post_receives(&mut self) -> io::Result<()> {
        while self.receives_due > 0 {
            let buffer = self.pool.take()?;
            match self.pool.post(Way::In, self.links[self.seat.rank].passwords.tag, buffer) {
                Ok(_) => self.receives_due -= 1,
                Err(Refusal::Later(buffer)) => {
                    self.pool.recycle(buffer);
                    break;
                }
                Err(Refusal::Failed(error)) => return Err(error),
            }
        }
        Ok(())
    }

    /// Moves packets in both directions. True if anything came of it.
    #[inline]
    pub fn progress(&mut self) -> io::Result<bool> {
        self.push();
        self.post_receives()?;
        if !self.pool.progress()? {
            return Ok(self.report_failures());
        }
        while let Some((way, outcome)) = self.pool.next_ended() {
            self.receives_due += usize::from(way == Way::In);
            match (way, outcome) {
                (Way::To(peer), outcome) => self.sent(peer, outcome),
                (Way::In, Ok(buffer)) => self.arrived(buffer),
                // Its sender died on the way, which the control plane will report.
                (Way::In, Err(error)) => log::debug!(%error, "a packet did not arrive whole"),
            }
        }

        Ok(true)
    }

    fn sent(&mut self, peer: Rank, outcome: io::Result<Buffer>) {
        self.links[peer].posted -= 1;
        self.gone(peer);
        match outcome {
            Ok(buffer) => self.pool.recycle(buffer),
            Err(error) => self.fail(peer, error),
        }
    }

    /// One packet to `peer` is no longer on its way.
    #[inline]
    fn gone(&mut self, peer: Rank) {
        self.outgoing -= 1;
        if self.links[peer].outgoing() == 0 {
            self.sending.retain(|&other| other != peer);
        }
    }

    #[inline]
    fn arrived(&mut self, buffer: Buffer) {
        self.unanswered = 0;
        let proof = self.links[self.seat.rank].passwords.proof;
        let envelope = Envelope::of(buffer.bytes()).filter(|envelope| {
            envelope.proof == proof && (envelope.from as usize) < self.seat.size
        });
        let Some(envelope) = envelope else {
            log::warn!("dropped a message from outside the job");
            return self.pool.recycle(buffer);
        };
        let peer = envelope.from as Rank;
        if !self.links[peer].inbox.expects(&envelope) {
            self.pool.recycle(buffer);
            return self.fail(peer, "the fabric lost or repeated a packet");
        }
        let packet = if self.unread < MAX_UNREAD {
            self.unread += 1;
            Packet::InPlace(buffer)
        } else {
            let copy = buffer.bytes().to_vec();
            self.pool.recycle(buffer);
            Packet::Copied(copy)
        };
        let mut notes = Vec::new();
        self.links[peer].has_received = true;
        self.links[peer].inbox.insert(envelope, packet, |note| notes.push(note));
        self.mark_ready(peer);
        for packet in notes {
            match postcard::from_bytes(packet.body()) {
                Ok(note) => self.notes.push_back((peer, note)),
                Err(_) => self.fail(peer, "a packet is not rcoll's protocol"),
            }
            self.discard(packet);
        }
    }

    fn discard(&mut self, packet: Packet) {
        if let Packet::InPlace(buffer) = packet {
            self.unread -= 1;
            self.pool.recycle(buffer);
        }
    }

    fn mark_ready(&mut self, peer: Rank) {
        if !mem::replace(&mut self.links[peer].is_ready, true) {
            self.ready.push(peer);
        }
    }

    /// Appends the peers for which `peek` has something to say.
    pub fn list_ready(&mut self, ready: &mut Vec<Rank>) {
        self.ready.retain(|&peer| {
            let link = &mut self.links[peer];
            link.is_ready = link.inbox.has_frames() || matches!(link.health, Health::Broken(_));
            link.is_ready
        });
        ready.extend(&self.ready);
    }

    pub fn next_note(&mut self) -> Option<(Rank, Note)> {
        self.notes.pop_front()
    }

    #[inline]
    pub fn peek(&self, peer: Rank) -> io::Result<Option<Header>> {
        let link = &self.links[peer];
        match (link.inbox.front(self.max_payload)?, &link.health) {
            (None, Health::Broken(why)) => Err(io::Error::other(why.clone())),
            (frame, _) => Ok(frame.map(|(header, _)| header)),
        }
    }

    #[inline]
    pub fn receive(&mut self, peer: Rank, read: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
        let inbox = &mut self.links[peer].inbox;
        let Some((header, payload)) = inbox.front(self.max_payload)? else { return Ok(false) };
        read(payload);
        if let Some(packet) = inbox.pop(header.len as usize) {
            self.discard(packet);
        }
        if let Some(bytes) =
            self.links[peer].flow.on_read(size_of::<Header>() + header.len as usize)
        {
            self.tell(peer, &Note::Read { bytes });
        }
        Ok(true)
    }

    /// `peer` has read this many more bytes of frames.
    pub fn on_read(&mut self, peer: Rank, bytes: u64) {
        self.links[peer].flow.on_report(bytes);
    }

    /// The peers that packets were exchanged with and still can be, and whether any went out.
    pub fn contacts(&self) -> impl Iterator<Item = (Rank, bool)> {
        let used = |link: &Link| link.sent > 0 || link.has_received;
        (self.links.iter().enumerate())
            .filter(move |(peer, link)| used(link) && self.is_open(*peer))
            .map(|(peer, link)| (peer, link.sent > 0))
    }

    /// Whether frames to `peer` are still wanted and can still arrive.
    pub fn is_open(&self, peer: Rank) -> bool {
        matches!(self.links[peer].health, Health::Good)
    }

    /// `peer` is leaving: drops further frames to it, and excuses failures.
    pub fn seal(&mut self, peer: Rank) {
        let health = &mut self.links[peer].health;
        match health {
            Health::Good => *health = Health::Sealed,
            Health::Failing(_) => *health = Health::Closed,
            _ => {}
        }
    }

    /// Gives up on all that is on its way to `peer`.
    pub fn close(&mut self, peer: Rank) {
        let link = &mut self.links[peer];
        link.health = Health::Closed;
        self.outgoing -= link.queued.len();
        link.queued.drain(..).for_each(|packet| self.pool.recycle(packet));
        self.sending.retain(|&other| other != peer);
    }

    /// Closes the link, and drops what has arrived on it.
    pub fn forget(&mut self, peer: Rank) {
        if self.links[peer].has_received && self.is_open(peer) {
            // A receive that a dead rank had begun to fill may never end.
            self.receives_due += 1;
        }
        self.close(peer);
        self.pool.port.forget(peer);
        for packet in mem::replace(&mut self.links[peer].inbox, Inbox::closed()).into_packets() {
            self.discard(packet);
        }
    }

    fn fail(&mut self, peer: Rank, why: impl ToString) {
        match self.links[peer].health {
            Health::Good => {
                self.close(peer);
                self.links[peer].health = Health::Failing(why.to_string());
                self.failing.push(peer);
            }
            Health::Sealed => self.close(peer),
            _ => {}
        }
    }

    /// Whether some link's failure is waiting for the port to run dry.
    pub fn is_failing(&self) -> bool {
        !self.failing.is_empty()
    }

    fn report_failures(&mut self) -> bool {
        let any = self.is_failing();
        while let Some(peer) = self.failing.pop() {
            if let Health::Failing(why) = &mut self.links[peer].health {
                self.links[peer].health = Health::Broken(mem::take(why));
                self.mark_ready(peer);
            }
        }
        any
    }
}
