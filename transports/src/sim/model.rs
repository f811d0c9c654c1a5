//! What things cost in virtual time.

use std::time::Duration;

/// Picoseconds since the simulation began.
pub(super) type Time = u64;

pub(super) fn time(duration: Duration) -> Time {
    (duration.as_nanos() as Time).saturating_mul(1000)
}

pub(super) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time / 1000)
}

/// A LogGP model of hosts that have one network card each, and a core for each rank.
///
/// A frame occupies its sender for `overhead`, then passes the sending port, the wire and the
/// receiving port, and occupies its receiver for `overhead`. Between hosts the ports are the cards,
/// which a host's ranks share. Within a host each rank has its own. Ports are full duplex and serve
/// frames in turn. Reducing a frame as it arrives costs nothing more.
///
/// A frame holds a port for the longer of the gap and its bytes, like a card with a message rate and
/// a line rate. Textbook LogGP adds the two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    /// Between hosts.
    pub network: Path,
    /// Within a host. Local copies and reductions run at this bandwidth too.
    pub memory: Path,
    /// The most payload in a frame.
    pub max_payload: usize,
    /// Each frame takes up to this much longer. Frames between two ranks keep their order.
    pub jitter: Duration,
    /// Decides those delays.
    pub seed: u64,
    /// How long the control plane takes to carry a message or to report a death.
    pub control_latency: Duration,
}

/// One kind of link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Path {
    /// LogGP's L.
    pub latency: Duration,
    /// LogGP's o.
    pub overhead: Duration,
    /// LogGP's g: the least time for which a frame occupies a port.
    pub gap: Duration,
    /// Bytes a second through a port: the inverse of LogGP's G.
    pub bandwidth: f64,
}

impl Model {
    /// A cluster with 100 Gbit/s cards, and no jitter.
    pub const REFERENCE: Model = Model {
        network: Path {
            latency: Duration::from_nanos(1500),
            overhead: Duration::from_nanos(200),
            gap: Duration::from_nanos(100),
            bandwidth: 12.5e9,
        },
        memory: Path {
            latency: Duration::from_nanos(300),
            overhead: Duration::ZERO,
            gap: Duration::ZERO,
            bandwidth: 10e9,
        },
        max_payload: 256 << 10,
        jitter: Duration::ZERO,
        seed: 0,
        control_latency: Duration::from_micros(50),
    };

    /// The delay of the `number`-th frame.
    pub(super) fn delay(&self, number: u64) -> Time {
        if self.jitter.is_zero() {
            return 0;
        }
        let mut random = [0; 8];
        let input = [self.seed, number].map(u64::to_le_bytes);
        blake3::Hasher::new().update(input.as_flattened()).finalize_xof().fill(&mut random);
        u64::from_le_bytes(random) % time(self.jitter)
    }
}

impl Path {
    /// How long `bytes` take at full bandwidth.
    pub(super) fn transfer(&self, bytes: usize) -> Time {
        (bytes as f64 * 1e12 / self.bandwidth) as Time
    }

    /// Passes a frame through a port that is `free` from some time. Returns when it starts.
    pub(super) fn occupy(&self, free: &mut Time, now: Time, bytes: usize) -> Time {
        let start = now.max(*free);
        *free = start + self.transfer(bytes).max(time(self.gap));
        start
    }
}
