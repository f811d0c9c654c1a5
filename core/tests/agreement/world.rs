//! A small group running the agreement protocol, and all that can happen to it next.

use std::collections::VecDeque;

use rcoll_core::Rank;
use rcoll_core::agreement::{Decision, Member, Message, Outcome, Standing, Vote};

/// What may still go wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Faults {
    /// Exits, at any moment: also before a rank has started, or just after it has decided.
    pub exits: usize,
    /// Partitions. Each splits the group in two, across any earlier one.
    pub partitions: usize,
    /// Links between two ranks that break while both still reach the others.
    pub broken_links: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Deliver {
        from: Rank,
        to: Rank,
    },
    /// `by` hears of the loss of `rank`, and of nothing that it had yet to receive from it.
    Notice {
        by: Rank,
        rank: Rank,
    },
    Exit(Rank),
    /// Splits the ranks in this mask from the others.
    Partition(usize),
    Break(Rank, Rank),
}

/// One direction between two ranks.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Link {
    messages: VecDeque<Message>,
    /// What the receiver will come to hear of the sender.
    loss: Option<Standing>,
    noticed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct World {
    /// `None` after its exit.
    members: Vec<Option<Member>>,
    /// By sender, then receiver.
    links: Vec<Vec<Link>>,
    faults: Faults,
    /// What any rank has decided, even one that has exited since.
    decided: Option<Decision>,
    is_split: bool,
}

impl World {
    /// Rank `r` votes with every bit but bit `r`, so the result shows whose votes were counted.
    pub fn new(size: usize, faults: Faults) -> World {
        let member =
            |rank| Member::new(rank, vec![Standing::Present; size], Vote::Bits(!(1 << rank)));
        let mut world = World {
            members: (0..size).map(member).map(Some).collect(),
            links: vec![vec![Link::default(); size]; size],
            faults,
            decided: None,
            is_split: false,
        };
        (0..size).for_each(|rank| world.follow_up(rank).expect("nothing has happened yet"));
        world
    }

    fn pairs(&self) -> impl Iterator<Item = (Rank, Rank)> + use<> {
        let size = self.members.len();
        (0..size * size).map(move |pair| (pair / size, pair % size)).filter(|(a, b)| a != b)
    }

    /// What is bound to happen sooner or later.
    pub fn progress(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for (from, to) in self.pairs() {
            let link = &self.links[from][to];
            events.extend((!link.messages.is_empty()).then_some(Event::Deliver { from, to }));
            let is_news = link.loss.is_some() && !link.noticed && self.is_undecided(to);
            events.extend(is_news.then_some(Event::Notice { by: to, rank: from }));
        }
        events
    }

    /// What may go wrong now.
    pub fn faults(&self) -> Vec<Event> {
        let (size, mut events) = (self.members.len(), Vec::new());
        if self.faults.exits > 0 {
            events.extend((0..size).filter(|&rank| self.members[rank].is_some()).map(Event::Exit));
        }
        if self.faults.partitions > 0 {
            events.extend((1..1 << (size - 1)).map(Event::Partition));
        }
        if self.faults.broken_links > 0 {
            events.extend(self.pairs().filter(|(a, b)| a < b).map(|(a, b)| Event::Break(a, b)));
        }
        events
    }

    /// Fails if the event leads to a wrong decision.
    pub fn apply(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Deliver { from, to } => {
                let message = self.links[from][to].messages.pop_front().expect("there is one");
                self.members[to].as_mut().expect("it lives").hear(from, message);
                return self.follow_up(to);
            }
            Event::Notice { by, rank } => {
                let link = &mut self.links[rank][by];
                (link.noticed, link.messages) = (true, VecDeque::new());
                self.members[by]
                    .as_mut()
                    .expect("it lives")
                    .lose(rank, link.loss.expect("it is lost"));
                return self.follow_up(by);
            }
            Event::Exit(rank) => {
                (self.members[rank], self.faults.exits) = (None, self.faults.exits - 1);
                for other in (0..self.members.len()).filter(|&other| other != rank) {
                    self.links[rank][other].loss.get_or_insert(Standing::Exited);
                    self.links[other][rank].messages.clear();
                }
            }
            Event::Partition(side) => {
                self.faults.partitions -= 1;
                let across = |&(a, b): &(Rank, Rank)| (side >> a) & 1 != (side >> b) & 1;
                self.pairs().filter(across).for_each(|(a, b)| self.cut(a, b));
            }
            Event::Break(a, b) => {
                self.faults.broken_links -= 1;
                self.cut(a, b);
                self.cut(b, a);
            }
        }
        Ok(())
    }

    /// Messages that are under way may still arrive. Word of an exit that is under way does not.
    fn cut(&mut self, from: Rank, to: Rank) {
        self.is_split = true;
        if !self.links[from][to].noticed {
            self.links[from][to].loss = Some(Standing::Silent);
        }
    }

    fn is_undecided(&self, rank: Rank) -> bool {
        self.members[rank].as_ref().is_some_and(|member| member.outcome().is_none())
    }

    fn follow_up(&mut self, rank: Rank) -> Result<(), String> {
        while let Some((to, message)) = self.members[rank].as_mut().and_then(Member::next_message) {
            if self.links[rank][to].loss.is_none() && self.members[to].is_some() {
                self.links[rank][to].messages.push_back(message);
            }
        }
        match self.members[rank].as_ref().and_then(Member::outcome).cloned() {
            Some(Outcome::Decided(decision)) => self.check(decision),
            Some(Outcome::Resigned) if !self.is_split => {
                Err(format!("rank {rank} resigned over mere exits"))
            }
            _ => Ok(()),
        }
    }

    fn check(&mut self, decision: Decision) -> Result<(), String> {
        let Decision::Bits { bits, lost } = &decision else { return Err(format!("{decision:?}")) };
        let counted = (0..self.members.len()).filter(|rank| !lost.contains(rank));
        if *bits != counted.fold(!0, |bits, rank| bits & !(1 << rank)) {
            return Err(format!("the bits of {decision:?} are not those of the survivors"));
        }
        if !self.is_split && lost.iter().any(|&rank| self.members[rank].is_some()) {
            return Err(format!("{decision:?} gives up a living rank"));
        }
        match self.decided.get_or_insert_with(|| decision.clone()) {
            first if *first == decision => Ok(()),
            first => Err(format!("both {first:?} and {decision:?} were decided")),
        }
    }

    /// For when nothing more is bound to happen.
    pub fn check_end(&self, broken_links: bool) -> Result<(), String> {
        let size = self.members.len();
        if let Some(rank) = (0..size).find(|&rank| self.is_undecided(rank)) {
            return Err(format!("rank {rank} waits for ever"));
        }
        for (rank, member) in self.members.iter().enumerate().filter(|_| !broken_links) {
            let heard = || (0..size).map(|other| self.links[other][rank].loss);
            let (near, silent) = (
                heard().filter(Option::is_none),
                heard().filter(|loss| *loss == Some(Standing::Silent)),
            );
            let all_alive = self.members.iter().all(Option::is_some);
            if member.as_ref().and_then(Member::outcome) == Some(&Outcome::Resigned)
                && all_alive
                && near.count() > silent.count()
            {
                return Err(format!("rank {rank} resigned, though its side has a majority"));
            }
        }
        Ok(())
    }
}
