//! Runs all ranks' programs on symbols, with no buffering: a send ends only with its receive.
//!
//! Messages are matched by number, and a step that is ready stays ready. So if programs have no
//! races, one run stands for every order of events, and for every amount of buffering.

use rcoll_core::Rank;
use rcoll_core::schedule::{Action, Buffer, Operand, Region};
use rustc_hash::FxHashMap;

use crate::program::Program;
use crate::symbols::{Memory, Node, Run, Terms};

/// A rank, a lap and a step.
type At = (Rank, usize, usize);

/// A set of ranks, as bits.
type Heard = Vec<u64>;

pub struct Machine<'a> {
    programs: &'a [Program],
    pub terms: Terms,
    pub ranks: Vec<State>,
    /// The bytes in an element, and in a widened one.
    widths: (usize, usize),
    ready: Vec<At>,
    /// Sends and receives that wait for their other end, by sender, receiver and number.
    waiting: FxHashMap<(Rank, Rank, u32), At>,
    in_offloaded_barrier: Vec<At>,
    /// Only for a barrier: whose entry each step, and each rank at its end, has come after.
    heard: Option<(FxHashMap<At, Heard>, Vec<Heard>)>,
}

#[derive(Default)]
pub struct State {
    pub input: Memory,
    pub output: Memory,
    /// The laps that have opened.
    laps: Vec<Lap>,
}

struct Lap {
    waits: Vec<u32>,
    unfinished: usize,
    scratch: Memory,
}

impl<'a> Machine<'a> {
    pub fn new(programs: &'a [Program], widths: (usize, usize), barrier: bool) -> Machine<'a> {
        let only = |rank: Rank| {
            let mut heard = vec![0; programs.len().div_ceil(64)];
            heard[rank / 64] = 1 << (rank % 64);
            heard
        };
        Machine {
            programs,
            terms: Terms::default(),
            ranks: programs.iter().map(|_| State::default()).collect(),
            widths,
            ready: Vec::new(),
            waiting: FxHashMap::default(),
            in_offloaded_barrier: Vec::new(),
            heard: barrier.then(|| (FxHashMap::default(), (0..programs.len()).map(only).collect())),
        }
    }

    pub fn run(&mut self) -> Result<(), String> {
        (0..self.ranks.len()).for_each(|rank| self.open_laps(rank));
        while let Some(at) = self.ready.pop() {
            self.start(at).map_err(|why| format!("rank {}, {}: {why}", at.0, self.action(at)))?;
        }
        if let Some(&at) = self.waiting.values().chain(&self.in_offloaded_barrier).min() {
            return Err(format!("a deadlock: rank {} is stuck at {}", at.0, self.action(at)));
        }
        let everybody = |heard: &Heard| {
            heard.iter().map(|bits| bits.count_ones() as usize).sum::<usize>() == self.ranks.len()
        };
        match self.heard.as_ref().and_then(|(_, ends)| ends.iter().position(|end| !everybody(end)))
        {
            Some(rank) => Err(format!("rank {rank} may leave the barrier early")),
            None => Ok(()),
        }
    }

    fn action(&self, (rank, lap, step): At) -> Action {
        self.programs[rank].laps[lap][step].action
    }

    fn open_laps(&mut self, rank: Rank) {
        let (Program { window, laps }, open) = (&self.programs[rank], &mut self.ranks[rank].laps);
        while let Some(steps) = laps.get(open.len())
            && open.len().checked_sub(*window).is_none_or(|older| open[older].unfinished == 0)
        {
            let mut waits = vec![0; steps.len()];
            steps
                .iter()
                .flat_map(|step| &step.followers)
                .for_each(|&next| waits[next as usize] += 1);
            let first = (0..steps.len()).filter(|&step| waits[step] == 0);
            self.ready.extend(first.map(|step| (rank, open.len(), step)));
            open.push(Lap { waits, unfinished: steps.len(), scratch: Memory::default() });
        }
    }

    fn start(&mut self, at: At) -> Result<(), String> {
        let (into, runs) = match self.action(at) {
            Action::Send { to, .. } => return self.meet((at.0, to.peer as Rank, to.first), at),
            Action::Receive { from, .. } => {
                return self.meet((from.peer as Rank, at.0, from.first), at);
            }
            Action::Reduce { left, right, into } => {
                let operands = (self.read(at, left)?, self.read(at, right)?);
                (into, self.reduce(operands.0, operands.1)?)
            }
            Action::Copy { from, into } => (into, self.read(at, from)?),
            Action::Widen { from, into } => (into, self.operand(at, from, true)?),
            Action::Finish { from, into, terms } => {
                let sums = self.read(at, from)?;
                (into, self.finish(sums, Some(terms)))
            }
            Action::Fuse { left, right, into, fusion } => {
                let left = self.operand(at, left, fusion.widens[0])?;
                let right = self.operand(at, right, fusion.widens[1])?;
                let sums = self.reduce(left, right)?;
                (into, self.finish(sums, fusion.terms))
            }
            Action::Fence => (Region::EMPTY, Vec::new()),
            Action::OffloadedBarrier => {
                self.in_offloaded_barrier.push(at);
                if self.in_offloaded_barrier.len() == self.ranks.len() {
                    self.heard = None;
                    std::mem::take(&mut self.in_offloaded_barrier)
                        .iter()
                        .for_each(|&at| self.end(at));
                }
                return Ok(());
            }
        };
        self.write(at, into, &runs)?;
        self.end(at);
        Ok(())
    }

    fn meet(&mut self, message: (Rank, Rank, u32), at: At) -> Result<(), String> {
        let Some(other) = self.waiting.remove(&message) else {
            self.waiting.insert(message, at);
            return Ok(());
        };
        let sends = matches!(self.action(at), Action::Send { .. });
        let (sender, receiver) = if sends { (at, other) } else { (other, at) };
        let (Action::Send { from, .. }, Action::Receive { into, with, .. }) =
            (self.action(sender), self.action(receiver))
        else {
            return Err("two messages have one number".into());
        };
        if from.len != into.len {
            return Err(format!("a message of {} bytes meets a receive of {}", from.len, into.len));
        }
        let message = self.read(sender, from)?;
        let runs = match with {
            None => message,
            Some(operand) => match (operand, self.read(receiver, operand.region())?) {
                (Operand::Left(_), own) => self.reduce(own, message)?,
                (Operand::Right(_), own) => self.reduce(message, own)?,
            },
        };
        self.write(receiver, into, &runs)?;
        // With buffering, news travels only from sender to receiver.
        if let Some((steps, ends)) = &mut self.heard {
            let mut news = steps.get(&sender).cloned().unwrap_or_else(|| vec![0; ends[0].len()]);
            news[sender.0 / 64] |= 1 << (sender.0 % 64);
            tell(&mut ends[receiver.0], &news);
            tell(steps.entry(receiver).or_default(), &news);
        }
        self.end(sender);
        self.end(receiver);
        Ok(())
    }

    fn end(&mut self, at @ (rank, lap, step): At) {
        let followers = self.programs[rank].laps[lap][step].followers.iter().map(|&s| s as usize);
        if let Some((steps, _)) = &mut self.heard
            && let Some(news) = steps.remove(&at)
        {
            followers
                .clone()
                .for_each(|next| tell(steps.entry((rank, lap, next)).or_default(), &news));
        }
        let open = &mut self.ranks[rank].laps[lap];
        for next in followers {
            open.waits[next] -= 1;
            if open.waits[next] == 0 {
                self.ready.push((rank, lap, next));
            }
        }
        open.unfinished -= 1;
        self.open_laps(rank);
    }

    fn reduce(&mut self, mut left: Vec<Run>, mut right: Vec<Run>) -> Result<Vec<Run>, String> {
        let mut sums = Vec::new();
        while let (Some(a), Some(b)) = (left.last_mut(), right.last_mut()) {
            let count = a.count.min(b.count);
            (a.count, b.count) = (a.count - count, b.count - count);
            let index = a.index + a.count;
            if (index, a.width) != (b.index + b.count, b.width) {
                return Err("wrong result: it combines different elements".into());
            }
            sums.push(Run {
                term: self.terms.term(Node::Reduced(a.term, b.term)),
                index,
                count,
                ..*a
            });
            left.pop_if(|run| run.count == 0);
            right.pop_if(|run| run.count == 0);
        }
        sums.reverse();
        Ok(sums)
    }

    fn operand(&mut self, at: At, from: Region, widens: bool) -> Result<Vec<Run>, String> {
        let runs = self.read(at, from)?;
        Ok(if widens { self.convert(runs, self.widths.1, Node::Wide) } else { runs })
    }

    fn finish(&mut self, sums: Vec<Run>, terms: Option<u32>) -> Vec<Run> {
        let Some(terms) = terms else { return sums };
        self.convert(sums, self.widths.0, |sum| Node::Finished(sum, terms))
    }

    fn convert(&mut self, runs: Vec<Run>, width: usize, node: impl Fn(u32) -> Node) -> Vec<Run> {
        runs.into_iter()
            .map(|run| Run { term: self.terms.term(node(run.term)), width, ..run })
            .collect()
    }

    fn memory(&mut self, (rank, lap, _): At, buffer: Buffer) -> &mut Memory {
        let state = &mut self.ranks[rank];
        match buffer {
            Buffer::Input => &mut state.input,
            Buffer::Output => &mut state.output,
            Buffer::Scratch => &mut state.laps[lap].scratch,
        }
    }

    fn read(&mut self, at: At, region: Region) -> Result<Vec<Run>, String> {
        self.memory(at, region.buffer).read(region.offset..region.end())
    }

    fn write(&mut self, at: At, region: Region, runs: &[Run]) -> Result<(), String> {
        if runs.iter().map(|run| run.len()).sum::<usize>() != region.len {
            return Err("the result does not fill its region".into());
        }
        self.memory(at, region.buffer).write(region.offset, runs)
    }
}

fn tell(heard: &mut Heard, news: &Heard) {
    heard.resize(news.len(), 0);
    heard.iter_mut().zip(news).for_each(|(heard, news)| *heard |= news);
}
