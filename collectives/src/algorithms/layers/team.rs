//! What an algorithm writes its steps with.

use rcoll_core::Rank;
use rcoll_core::schedule::{Builder, Operand, Region};
use rcoll_core::signature::Collective;

use super::group::{Group, Parts};
use super::task::Task;
use crate::algorithms::{Call, Recipe, family};

/// Picks the algorithm for a stage that no recipe names.
pub(crate) trait Choose {
    /// A recipe that can run `call`.
    fn choose(&self, call: &Call) -> &Recipe;

    /// Hears that `recipe` runs a stage.
    fn note(&self, _call: &Call, _recipe: &Recipe) {}
}

/// A [`Builder`] that knows its group, and can hand stages to other algorithms.
pub(crate) struct Team<'a> {
    pub plan: &'a mut Builder,
    pub group: &'a Group,
    pub tables: &'a dyn Choose,
    /// Bytes that must stay together. At least 1.
    pub element: usize,
    /// The bytes that an element must still be widened to. Only for an algorithm that widens late.
    pub wide: Option<usize>,
    pub commutative: bool,
    /// The most bytes in a tile.
    pub tile: usize,
    /// Whose turn it is to lead. 0 unless the call's own algorithm rotates.
    pub turn: usize,
}

impl<'a> Team<'a> {
    pub fn rank(&self) -> Rank {
        self.group.rank
    }

    pub fn size(&self) -> usize {
        self.group.size()
    }

    /// The rank that is `distance` further round the ring.
    pub fn ahead(&self, distance: usize) -> Rank {
        (self.rank() + distance) % self.size()
    }

    /// The rank that is `distance`, at most a full turn, back round the ring.
    pub fn behind(&self, distance: usize) -> Rank {
        self.ahead(self.size() - distance)
    }

    pub fn parts(&self) -> &'a Parts {
        self.group.parts.as_ref().expect("an algorithm with levels says that it needs them")
    }

    /// Runs `task` by `recipe`.
    pub fn run(&mut self, recipe: &Recipe, task: &Task) {
        use Collective as C;
        match family(task.collective) {
            C::NEIGHBOR_ALLGATHER | C::NEIGHBOR_ALLTOALL => {}
            _ if self.size() > 1 => {}
            _ if task.collective == C::EXCLUSIVE_SCAN => return,
            _ => {
                let from = task.sends.first().unwrap_or(&task.input);
                return self.deliver(*from, *task.receives.first().unwrap_or(&task.output));
            }
        }
        (recipe.algorithm.run)(self, recipe, task);
    }

    /// Runs a stage by the `named` recipe, or else by the tables' choice.
    pub fn stage(&mut self, named: Option<&Recipe>, task: Task) {
        let Team { group, tables, commutative, .. } = *self;
        let call = Call {
            collective: task.collective,
            bytes: task.bytes(),
            commutative,
            widens: false,
            group,
        };
        let inner = named.filter(|inner| inner.obstacle(&call).is_none());
        let inner = inner.unwrap_or_else(|| tables.choose(&call));
        tables.note(&call, inner);
        self.run(inner, &task);
    }

    /// Runs a stage among `members`, if this rank is one of them.
    pub fn stage_among(&mut self, members: &[Rank], named: Option<&Recipe>, task: Task) {
        self.among(members, |team| team.stage(named, task));
    }

    /// Runs a stage within this rank's part.
    pub fn stage_within(&mut self, named: Option<&Recipe>, task: Task) {
        self.stage_among(self.parts().local(), named, task);
    }

    /// Runs `body` on the team of `members`, if this rank is one of them.
    pub fn among(&mut self, members: &[Rank], body: impl FnOnce(&mut Team)) {
        let Team { tables, element, commutative, tile, .. } = *self;
        if let Some(group) = &self.group.subgroup(members) {
            self.plan.among(members, |plan| {
                body(&mut Team {
                    plan,
                    group,
                    tables,
                    element,
                    wide: None,
                    commutative,
                    tile,
                    turn: 0,
                });
            });
        }
    }

    /// Combines `sum` with a message from `peer`, whose operands lie on its side of this rank's.
    pub fn fold(&mut self, peer: Rank, sum: Region, into: Region) {
        let with = if peer < self.rank() { Operand::Right(sum) } else { Operand::Left(sum) };
        self.receive_reduce(peer, with, into);
    }

    /// Moves a block from this rank to itself. If the two lengths differ it goes as a message, so
    /// that the engine reports that like any other disagreement.
    pub fn deliver(&mut self, from: Region, into: Region) {
        if from.len == into.len {
            self.copy(from, into);
        } else {
            self.send(self.rank(), from);
            self.receive(self.rank(), into);
        }
    }

    /// Where to put each of `steps` running results, when none may replace the one before it, which
    /// is still being sent. The last is `output`, unless the first would then be `input`.
    pub fn alternate(
        &mut self,
        input: Region,
        output: Region,
        steps: usize,
    ) -> impl FnMut() -> Region + use<> {
        let mut places = [output, self.scratch(output.len)];
        if steps % 2 == 1 && input != output {
            places.reverse();
        }
        move || {
            places.reverse();
            places[0]
        }
    }
}

/// The builder's steps. `Deref` would not allow `team.send(team.ahead(1), …)`.
macro_rules! forward {
    ($($step:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {
        impl Team<'_> {
            $(pub fn $step(&mut self, $($argument: $kind),*) $(-> $result)? {
                self.plan.$step($($argument),*)
            })*
        }
    };
}

forward! {
    scratch(len: usize) -> Region;
    send(to: Rank, from: Region);
    receive(from: Rank, into: Region);
    receive_reduce(from: Rank, with: Operand, into: Region);
    reduce(left: Region, right: Region, into: Region);
    copy(from: Region, into: Region);
    fence();
}
