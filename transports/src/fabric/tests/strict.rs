//! A simulated fabric that takes every liberty the manuals allow, and checks every rule they set.
//!
//! It refuses work at random, reorders messages and completions, has short tags and messages, and
//! moves a message only when its receiver polls, straight out of the sender's memory.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rcoll_core::Rank;

use crate::backend::Backend;
use crate::fabric::barrier::Rounds;
use crate::fabric::port::*;
use crate::fabric::transport::Opened;

pub const MAX_MESSAGE: usize = 10_000;
const TAG_MASK: u64 = (1 << 48) - 1;

#[derive(Clone)]
pub struct Strict(Arc<Mutex<World>>);

struct World {
    random: SmallRng,
    /// `None` once closed.
    ports: Vec<Option<PortState>>,
    /// With the numbers of the sending and the receiving port.
    sends: Vec<(usize, usize, Transfer)>,
    /// By port, slot and round.
    counters: HashMap<(usize, usize, u32), u64>,
    regions_made: u64,
}

// SAFETY: the pointers are lent to the ports, which any thread may drive.
unsafe impl Send for World {}

#[derive(Default)]
struct PortState {
    regions: HashMap<Region, (*mut [u8], Option<Way>)>,
    receives: Vec<Transfer>,
    completions: Vec<Completion>,
}

impl Strict {
    pub fn new(seed: u64) -> Strict {
        Strict(Arc::new(Mutex::new(World {
            random: SmallRng::seed_from_u64(seed),
            ports: Vec::new(),
            sends: Vec::new(),
            counters: HashMap::new(),
            regions_made: 0,
        })))
    }

    pub fn backend(&self) -> Box<dyn Backend> {
        Box::new(Opened { port: self.port(), provider: "strict".into() })
    }

    pub fn port(&self) -> Box<dyn Port> {
        let mut world = self.world();
        world.ports.push(Some(PortState::default()));
        let (number, barriers) = (world.ports.len() - 1, Default::default());
        Box::new(StrictPort { fabric: self.clone(), number, peers: HashMap::new(), barriers })
    }

    /// Whether any of `bytes` is registered.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        let world = self.world();
        let mut regions = world.ports.iter().flatten().flat_map(|port| port.regions.values());
        regions.any(|(region, _)| bytes.as_ptr_range().contains(&region.cast_const().cast()))
    }

    pub fn regions_made(&self) -> u64 {
        self.world().regions_made
    }

    pub fn ports_closed(&self) -> usize {
        self.world().ports.iter().filter(|port| port.is_none()).count()
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl World {
    fn port(&mut self, number: usize) -> &mut PortState {
        self.ports[number].as_mut().expect("the port is open")
    }

    fn deliver_some(&mut self, to: usize) {
        let mut index = 0;
        while let Some(&(from, target, send)) = self.sends.get(index) {
            let receive = self.port(to).receives.iter().position(|receive| receive.tag == send.tag);
            let Some(receive) = receive.filter(|_| target == to && self.random.random_bool(0.6))
            else {
                index += 1;
                continue;
            };
            let (receive, len) = (self.port(to).receives.remove(receive), send.bytes.len());
            assert!(len <= receive.bytes.len(), "a message is longer than its receive");
            // SAFETY: both transfers are under way.
            unsafe { receive.bytes.cast::<u8>().copy_from_nonoverlapping(send.bytes.cast(), len) };
            self.sends.remove(index);
            self.port(from).completions.push(Completion { token: send.token, outcome: Ok(0) });
            self.port(to).completions.push(Completion { token: receive.token, outcome: Ok(len) });
        }
    }
}

struct StrictPort {
    fabric: Strict,
    number: usize,
    peers: HashMap<Rank, usize>,
    barriers: [(u64, Rounds); BARRIER_SLOTS],
}

impl Port for StrictPort {
    fn address(&self) -> Vec<u8> {
        self.number.to_ne_bytes().into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            max_message: MAX_MESSAGE,
            tag_mask: TAG_MASK,
            barrier: true,
            on_sockets: false,
            closes_safely: true,
            fears_segments: false,
        }
    }

    fn open_for_bulk(&self) -> io::Result<Box<dyn Port>> {
        Ok(self.fabric.port())
    }

    fn introduce(&mut self, peer: Rank, address: &[u8]) -> io::Result<()> {
        self.peers.insert(peer, bytemuck::pod_read_unaligned(address));
        Ok(())
    }

    unsafe fn register(&mut self, bytes: *mut [u8], way: Option<Way>) -> io::Result<Region> {
        let mut world = self.fabric.world();
        world.regions_made += 1;
        let region = Region(world.regions_made);
        world.port(self.number).regions.insert(region, (bytes, way));
        Ok(region)
    }

    fn deregister(&mut self, region: Region) {
        let mut world = self.fabric.world();
        assert!(world.sends.iter().all(|(.., send)| send.region != region), "it is in use");
        let port = world.port(self.number);
        assert!(port.receives.iter().all(|receive| receive.region != region), "it is in use");
        port.regions.remove(&region).expect("it is registered");
    }

    unsafe fn post(&mut self, transfer: Transfer) -> io::Result<Posted> {
        let mut world = self.fabric.world();
        let (region, way) = world.port(self.number).regions[&transfer.region];
        let offset = transfer.bytes.addr().checked_sub(region.addr());
        assert!(offset.is_some_and(|offset| offset + transfer.bytes.len() <= region.len()));
        assert!(way.is_none_or(|way| way == transfer.way));
        assert!(transfer.bytes.len() <= MAX_MESSAGE && transfer.tag <= TAG_MASK);
        if world.random.random_bool(0.2) {
            return Ok(Posted::Later);
        }
        match transfer.way {
            Way::To(peer) => world.sends.push((self.number, self.peers[&peer], transfer)),
            Way::In => world.port(self.number).receives.push(transfer),
        }
        Ok(Posted::Started)
    }

    fn cancel(&mut self, token: u64) {
        let mut world = self.fabric.world();
        let port = world.port(self.number);
        for _ in port.receives.extract_if(.., |receive| receive.token == token) {
            port.completions
                .push(Completion { token, outcome: Err(io::Error::other("cancelled")) });
        }
    }

    fn progress(&mut self, completions: &mut Vec<Completion>) -> io::Result<()> {
        let mut world = self.fabric.world();
        world.deliver_some(self.number);
        completions.extend(world.port(self.number).completions.drain(..).rev());
        Ok(())
    }

    fn arm(&mut self) -> Wake {
        Wake::Never
    }

    fn pass_barrier(&mut self, seat: Seat, slot: usize) -> io::Result<bool> {
        let (passed, rounds) = &mut self.barriers[slot];
        let signal = |peer, round| {
            *self.fabric.world().counters.entry((self.peers[&peer], slot, round)).or_default() += 1;
            Ok(())
        };
        let count = |round| self.fabric.world().counters.get(&(self.number, slot, round)).copied();
        let over = rounds.advance(seat, signal, |round| count(round) > Some(*passed))?;
        *passed += u64::from(over);
        Ok(over)
    }
}

impl Drop for StrictPort {
    fn drop(&mut self) {
        let mut world = self.fabric.world();
        world.ports[self.number] = None;
        world.sends.retain(|&(from, ..)| from != self.number);
    }
}
