//! A simulated cluster: the real engine of every rank, on one thread, in virtual time.
//!
//! A [`Simulation`] that carries only lengths [times](Simulation::time) schedules at thousands of
//! ranks. One that carries data also has a control plane and runs the engines' watchdogs, so that
//! tests can [kill](Simulation::kill_after) a rank at any point and see what becomes of each call.
//! The same inputs always give the same run.

mod model;
mod network;
mod node;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rcoll_core::control::{Control, Event};
use rcoll_core::engine::{
    CallId, Context, ContextId, Deadline, Engine, Launch, Membership, Memory,
};
use rcoll_core::kernel::Kernel;
use rcoll_core::place::Place;
use rcoll_core::schedule::{Buffer, Schedule};
use rcoll_core::signature::Signature;
use rcoll_core::{Error, Loss, Rank, Result};

pub use self::model::{Model, Path};
use self::model::{Time, duration, time};
use self::network::{Happening, Network};
use self::node::{Deed, Meter, Node};

/// What frames hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carry {
    /// Only their lengths. There is no control plane either.
    Lengths,
    /// Their payloads.
    Data,
}

/// One rank's part in a collective with data.
pub struct Call {
    /// What all ranks must agree on.
    pub signature: Signature,
    /// This rank's steps.
    pub schedule: Arc<Schedule>,
    /// The input buffer.
    pub input: Vec<u8>,
    /// The output buffer.
    pub output: Vec<u8>,
    /// The operator.
    pub kernel: Arc<dyn Kernel + Send>,
    /// Bytes in an element while it is being reduced, or 1.
    pub grain: usize,
    /// The deadline, in virtual time.
    pub timeout: Option<Duration>,
}

/// A call that has ended.
#[derive(Debug)]
pub struct Outcome {
    /// Whose call it was.
    pub rank: Rank,
    /// When it ended.
    pub at: Duration,
    /// Its output buffer, or why it failed.
    pub result: Result<Vec<u8>>,
}

/// All ranks of a job.
pub struct Simulation {
    ranks: Vec<Process>,
    network: Network,
    /// What virtual time 0 is to the engines.
    origin: Instant,
    outcomes: Vec<Outcome>,
    /// What all ranks' buffers point to when only lengths are carried. It is never touched.
    phantom: Vec<u8>,
}

struct Process {
    node: Node,
    engine: Engine,
    world: Context,
    calls: Vec<(CallId, Call)>,
    has_turn: bool,
    next_tick: Option<Time>,
    frames_sent: usize,
    /// How many frames it gets to send in all.
    lifespan: Option<usize>,
    gone: Option<Loss>,
}

impl Simulation {
    /// A job with a rank at each of `places`.
    pub fn new(model: Model, places: &[Place], carry: Carry) -> Simulation {
        let (places, size) = (Arc::<[Place]>::from(places), places.len());
        let members: Arc<[Rank]> = (0..size).collect();
        let process = |rank| {
            let node = Node { rank, places: places.clone(), model, carry, state: Arc::default() };
            let control =
                (carry == Carry::Data).then(|| Arc::new(node.clone()) as Arc<dyn Control>);
            let mut engine = Engine::new(rank, size, Box::new(node.clone()), control);
            let world = Membership {
                id: ContextId::WORLD,
                members: members.clone(),
                rank,
                reusable: false,
            };
            Process {
                world: engine.open(world).expect("a new engine has no context yet"),
                node,
                engine,
                calls: Vec::new(),
                has_turn: false,
                next_tick: None,
                frames_sent: 0,
                lifespan: None,
                gone: None,
            }
        };
        Simulation {
            ranks: (0..size).map(process).collect(),
            network: Network::new(model, places),
            origin: Instant::now(),
            outcomes: Vec::new(),
            phantom: Vec::new(),
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        duration(self.network.now)
    }

    /// The context of the whole job on `rank`.
    pub fn world(&self, rank: Rank) -> Context {
        self.ranks[rank].world
    }

    /// How many frames `rank` has sent.
    pub fn frames_sent(&self, rank: Rank) -> usize {
        self.ranks[rank].frames_sent
    }

    /// Whether `rank` has neither died nor left.
    pub fn is_alive(&self, rank: Rank) -> bool {
        self.ranks[rank].gone.is_none()
    }

    /// Lets `act` use the engine of `rank`, now or as soon as its core is free.
    pub fn with_engine<T>(&mut self, rank: Rank, act: impl FnOnce(&mut Engine) -> T) -> T {
        self.wake(rank);
        let result = act(&mut self.ranks[rank].engine);
        self.follow_up(rank);
        result
    }

    /// Starts a collective on one rank. Its [`Outcome`] comes from [`Simulation::run`].
    pub fn start(&mut self, rank: Rank, context: Context, mut call: Call) {
        let (input, output) = (&raw const call.input[..], &raw mut call.output[..]);
        self.launch(rank, context, call, (input, output));
    }

    /// Runs until every call of a living rank has ended, or for `limit`. Returns the calls that
    /// have ended since the last run, in that order.
    pub fn run(&mut self, limit: Duration) -> Vec<Outcome> {
        let until = self.network.now.saturating_add(time(limit));
        let mut unfinished = 0;
        loop {
            // Ranks mostly finish in order, so this does not look at all of them for every event.
            let busy = |rank: &Process| rank.gone.is_none() && !rank.calls.is_empty();
            unfinished += self.ranks[unfinished..].iter().take_while(|rank| !busy(rank)).count();
            if unfinished == self.ranks.len() || !self.step_until(until) {
                return std::mem::take(&mut self.outcomes);
            }
        }
    }

    /// Lets one thing happen on one rank. Returns `false` if nothing ever will.
    pub fn step(&mut self) -> bool {
        self.step_until(Time::MAX)
    }

    /// Lets `span` pass.
    pub fn wait(&mut self, span: Duration) {
        let until = self.network.now.saturating_add(time(span));
        while self.step_until(until) {}
        self.network.now = until;
    }

    /// How long a collective takes, from when all ranks start it until the last has finished.
    ///
    /// # Panics
    ///
    /// If the simulation carries data.
    pub fn time(
        &mut self,
        signature: Signature,
        schedule: impl FnMut(Rank) -> Schedule,
    ) -> Result<Duration> {
        assert!(self.ranks.iter().all(|rank| rank.node.carry == Carry::Lengths));
        let schedules = Vec::from_iter((0..self.ranks.len()).map(schedule).map(Arc::new));
        let extents =
            schedules.iter().flat_map(|s| [Buffer::Input, Buffer::Output].map(|b| s.extent(b)));
        let len = extents.max().unwrap_or(0);
        if self.phantom.len() < len {
            // An earlier call that stalled may still point into the old memory.
            assert!(self.ranks.iter().all(|rank| rank.calls.is_empty()));
            self.phantom = vec![0; len];
        }
        self.wait(Duration::from_secs(1));
        let (begin, phantom) = (self.now(), &raw mut self.phantom[..]);
        for (rank, schedule) in schedules.into_iter().enumerate() {
            let kernel = Arc::new(Meter(self.ranks[rank].node.clone()));
            let (input, output) = Default::default();
            let call = Call { signature, schedule, input, output, kernel, grain: 1, timeout: None };
            self.launch(rank, self.world(rank), call, (phantom, phantom));
        }
        let outcomes = self.run(Duration::MAX);
        let (ended, mut end) = (outcomes.len(), begin);
        for Outcome { at, result, .. } in outcomes {
            end = result.map(|_| end.max(at))?;
        }
        match self.ranks.len() - ended {
            0 => Ok(end - begin),
            stuck => Err(Error::Transport(format!("{stuck} simulated ranks wait for ever"))),
        }
    }

    /// Ends `rank` now. The others hear of it from the control plane.
    pub fn kill(&mut self, rank: Rank) {
        self.depart(rank, self.network.now, Loss::Died);
    }

    /// Ends `rank` just as it is about to send more than `frames` further frames.
    pub fn kill_after(&mut self, rank: Rank, frames: usize) {
        self.ranks[rank].lifespan = Some(self.ranks[rank].frames_sent + frames);
    }

    /// Makes the control plane tell `rank` something after `delay`.
    pub fn tell(&mut self, rank: Rank, delay: Duration, event: Event) {
        self.network.plan(self.network.now + time(delay), Happening::News(rank, event));
    }

    fn launch(
        &mut self,
        rank: Rank,
        context: Context,
        call: Call,
        buffers: (*const [u8], *mut [u8]),
    ) {
        self.wake(rank);
        let ((input, output), now) = (buffers, self.origin + self.now());
        let memory = Memory { input, output, kernel: &raw const *call.kernel, grain: call.grain };
        let deadline = call.timeout.map(|after| Deadline { at: now + after, after });
        let launch = Launch { context, signature: &call.signature, memory: &memory, deadline };
        let process = &mut self.ranks[rank];
        // SAFETY: `calls` keeps the buffers and the kernel until the call has ended. Ranks share
        // phantom buffers, but run one at a time and neither read nor write them.
        match unsafe { process.engine.start(&launch, &call.schedule) } {
            Ok(id) => process.calls.push((id, call)),
            Err(error) => self.outcomes.push(Outcome { rank, at: self.now(), result: Err(error) }),
        }
        self.follow_up(rank);
    }

    fn step_until(&mut self, until: Time) -> bool {
        match self.network.next(until) {
            None => return false,
            Some(Happening::Arrival(frame)) => {
                self.ranks[frame.from].node.state().in_flight -= 1;
                let (rank, process) = (frame.to, &self.ranks[frame.to]);
                if process.gone.is_none() && process.engine.lost().all(|lost| lost.0 != frame.from)
                {
                    process.node.state().inbox.entry(frame.from).or_default().push_back(frame);
                    self.wake(rank);
                }
            }
            Some(Happening::Turn(rank)) if self.is_alive(rank) => self.take_turn(rank),
            Some(Happening::Tick(rank)) if self.is_alive(rank) => {
                let now = self.network.now;
                if self.ranks[rank].next_tick.take_if(|due| *due == now).is_some() {
                    self.wake(rank);
                }
            }
            Some(Happening::News(rank, event)) if self.is_alive(rank) => {
                self.with_engine(rank, |engine| engine.hear(event));
            }
            Some(_) => {}
        }
        true
    }

    /// Brings a rank's clock up to the present, and makes sure that it gets a turn.
    fn wake(&mut self, rank: Rank) {
        let process = &mut self.ranks[rank];
        let mut state = process.node.state();
        state.clock = state.clock.max(self.network.now);
        if !std::mem::replace(&mut process.has_turn, true) {
            self.network.plan(state.clock, Happening::Turn(rank));
        }
    }

    fn take_turn(&mut self, rank: Rank) {
        let (now, process) = (self.network.now, &mut self.ranks[rank]);
        process.has_turn = false;
        if process.node.state().clock > now || process.engine.progress() || process.engine.sweep() {
            self.wake(rank);
        } else if process.node.carry == Carry::Data {
            let due = process.engine.tick(self.origin + duration(now));
            let due = time(due - self.origin).max(now + 1000);
            if process.engine.running() > 0 && process.next_tick.is_none_or(|next| due < next) {
                process.next_tick = Some(due);
                self.network.plan(due, Happening::Tick(rank));
            }
        }
        self.follow_up(rank);
    }

    /// Acts on what a rank has just done.
    fn follow_up(&mut self, rank: Rank) {
        let deeds = std::mem::take(&mut self.ranks[rank].node.state().deeds);
        for (at, deed) in deeds {
            let process = &mut self.ranks[rank];
            match deed {
                _ if process.gone.is_some() => {}
                Deed::Send(_) if process.lifespan == Some(process.frames_sent) => {
                    self.depart(rank, at, Loss::Died);
                }
                Deed::Send(frame) => {
                    process.frames_sent += 1;
                    self.network.send(at, frame);
                }
                Deed::Tell(Some(to), message) => match self.ranks[to].gone.clone() {
                    Some(loss) => self.inform(rank, at, Event::Lost { rank: to, loss }),
                    None => self.inform(to, at, Event::Message { from: rank, message }),
                },
                Deed::Tell(None, message) => {
                    self.inform_others(rank, at, Event::Message { from: rank, message });
                }
                Deed::Leave { clean } => {
                    self.depart(rank, at, if clean { Loss::Left } else { Loss::Died });
                }
            }
        }
        let Process { engine, calls, node, gone, .. } = &mut self.ranks[rank];
        while let Some(id) = engine.next_ended().filter(|_| gone.is_none()) {
            // Calls that were started through `with_engine` keep their results there.
            if let Some(index) = calls.iter().position(|call| call.0 == id)
                && let Some(result) = engine.take(id)
            {
                let result = result.and(Ok(calls.swap_remove(index).1.output));
                self.outcomes.push(Outcome { rank, at: duration(node.state().clock), result });
            }
        }
    }

    fn depart(&mut self, rank: Rank, at: Time, loss: Loss) {
        if self.is_alive(rank) {
            self.ranks[rank].gone = Some(loss.clone());
            self.inform_others(rank, at, Event::Lost { rank, loss });
        }
    }

    fn inform_others(&mut self, sender: Rank, at: Time, event: Event) {
        for rank in (0..self.ranks.len()).filter(|&rank| rank != sender) {
            self.inform(rank, at, event.clone());
        }
    }

    fn inform(&mut self, rank: Rank, at: Time, event: Event) {
        let latency = time(self.ranks[rank].node.model.control_latency);
        self.network.plan(at + latency, Happening::News(rank, event));
    }
}
