//! The list of algorithms, and what each says about itself.

use rcoll_core::signature::Collective;

use super::layers::group::Group;
use super::layers::task::Task;
use super::layers::team::Team;
use super::recipe::Recipe;

pub(super) const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;

/// The names of the algorithms that can run `collective`, as `RCOLL_ALGO` and tuning files spell
/// them. Some need more of a call or a group, such as a commutative operator or several hosts.
pub fn names(collective: Collective) -> impl Iterator<Item = &'static str> {
    let suits = move |algorithm: &&Algorithm| algorithm.obstacle_in_form(collective).is_none();
    algorithms(collective).iter().filter(suits).map(|algorithm| algorithm.name)
}

/// The parameters that an algorithm takes, besides `tile` and `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    /// The name of its numeric parameter, such as `radix`.
    pub number: Option<&'static str>,
    /// The parameters that name the algorithm of a stage, each with the stage's collective.
    pub stages: &'static [(&'static str, Collective)],
}

/// The parameters of one of [`names`].
pub fn parameters(collective: Collective, name: &str) -> Option<Parameters> {
    let algorithm = algorithms(collective).iter().find(|algorithm| algorithm.name == name)?;
    Some(Parameters { number: algorithm.knob.map(|knob| knob.name), stages: algorithm.stages })
}

/// The algorithms of a collective's family.
pub(super) fn algorithms(collective: Collective) -> &'static [Algorithm] {
    match family(collective) {
        Collective::BARRIER => super::barrier::ALL,
        Collective::BROADCAST => super::broadcast::ALL,
        Collective::REDUCE => super::reduce::ALL,
        Collective::ALLREDUCE => super::allreduce::ALL,
        Collective::REDUCE_SCATTER => super::reduce_scatter::ALL,
        Collective::SCAN => super::scan::ALL,
        Collective::GATHER => super::gather::ALL,
        Collective::SCATTER => super::scatter::ALL,
        Collective::ALLGATHER => super::allgather::ALL,
        Collective::ALLTOALL => super::alltoall::ALL,
        Collective::NEIGHBOR_ALLGATHER | Collective::NEIGHBOR_ALLTOALL => super::neighbor::ALL,
        _ => &[],
    }
}

/// The plain collective whose algorithms and table rules a variant shares.
pub(crate) fn family(collective: Collective) -> Collective {
    use Collective as C;
    match collective {
        C::EXCLUSIVE_SCAN => C::SCAN,
        C::REDUCE_SCATTERV => C::REDUCE_SCATTER,
        C::GATHERV => C::GATHER,
        C::SCATTERV => C::SCATTER,
        C::ALLGATHERV => C::ALLGATHER,
        C::ALLTOALLV | C::ALLTOALL_IN_PLACE | C::ALLTOALLV_IN_PLACE => C::ALLTOALL,
        C::NEIGHBOR_ALLGATHERV => C::NEIGHBOR_ALLGATHER,
        C::NEIGHBOR_ALLTOALLV => C::NEIGHBOR_ALLTOALL,
        plain => plain,
    }
}

/// The collective with this name.
pub(crate) fn parse_collective(name: &str) -> Result<Collective, String> {
    let all = || Collective::ALL.iter().copied().filter(|&one| !algorithms(one).is_empty());
    all().find(|one| one.name() == name).ok_or_else(|| {
        let names = Vec::from_iter(all().map(Collective::name)).join(", ");
        format!("`{name}` is no collective; they are {names}")
    })
}

/// All that a choice of algorithm may depend on. It is the same on every rank.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub collective: Collective,
    /// In the vector or in an average block; 0 where only the ends of a message know its length.
    pub bytes: usize,
    /// True also where there is no operator.
    pub commutative: bool,
    /// Whether the elements have yet to be widened, as `bf16` is for a sum.
    pub widens: bool,
    pub group: &'a Group,
}

/// One way to run a family of collectives.
#[derive(Debug)]
pub(crate) struct Algorithm {
    pub name: &'static str,
    /// States this rank's steps for one tile. The team has at least two ranks.
    pub run: fn(&mut Team, &Recipe, &Task),
    pub needs: &'static [Need],
    pub scratch: Scratch,
    /// Whether a lap covers a tile of each rank's share of the vector, and not just one tile.
    pub segmented: bool,
    /// Whether it widens elements where it folds them, so that they travel narrow.
    pub widens_late: bool,
    /// Whether its leaders change from call to call.
    pub rotates: bool,
    /// The default for the bytes in a tile.
    pub tile: usize,
    /// The default for the laps that are open at once.
    pub window: usize,
    pub knob: Option<Knob>,
    /// The stages that it leaves to other algorithms, by the parameter that names one.
    pub stages: &'static [(&'static str, Collective)],
}

/// A condition for an algorithm to apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// It reorders operands.
    Commutative,
    /// Ranks pass on blocks that are not their own, so they must know the lengths.
    KnownCounts,
    /// It swaps blocks within one buffer, in laps of its own.
    InPlace,
    /// The group falls into parts. Operands are combined part by part.
    Levels,
    /// Each part is a run of ranks.
    Consecutive,
    /// The transport has a barrier.
    Offload,
}

/// How much scratch memory one lap takes, at most.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scratch {
    /// So many tiles.
    Tiles(usize),
    /// So many tiles for each rank.
    PerRank(usize),
    /// So many tiles for each pair of a rank and a member of the largest part.
    PerPair(usize),
}

/// An algorithm's own parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Knob {
    pub name: &'static str,
    pub least: usize,
    pub default: usize,
}

impl Knob {
    pub const fn radix(default: usize) -> Option<Knob> {
        Some(Knob { name: "radix", least: 2, default })
    }
}

impl Algorithm {
    /// An algorithm that always applies, takes no scratch memory and needs no tiles.
    pub const fn new(name: &'static str, run: fn(&mut Team, &Recipe, &Task)) -> Algorithm {
        Algorithm {
            name,
            run,
            needs: &[],
            scratch: Scratch::Tiles(0),
            segmented: false,
            widens_late: false,
            rotates: false,
            tile: usize::MAX,
            window: 2,
            knob: None,
            stages: &[],
        }
    }

    /// A two-level algorithm whose leaders take turns.
    ///
    /// The k ranks of a CPU run in a cycle. A leader goes straight on to the next call, which the rank
    /// before it then enters last. If that one leads, a call takes k − 1 context switches and not k.
    pub const fn rotating(self) -> Algorithm {
        let stages = match self.stages {
            // The result must not depend on who leads, so `reduce_to_leader` does this one itself.
            [(_, Collective::REDUCE), others @ ..] => others,
            all => all,
        };
        Algorithm { name: "rotating", rotates: true, stages, ..self }
    }

    /// Why the algorithm cannot run `call`, if it cannot.
    pub fn obstacle(&self, call: &Call) -> Option<&'static str> {
        let parts = call.group.parts.as_ref();
        let scattered = parts.is_some_and(|parts| !parts.consecutive);
        let unmet = |need: &Need| match need {
            Need::Commutative if !call.commutative => Some("it needs a commutative operator"),
            Need::Levels if parts.is_none() => {
                Some("it needs ranks that share some hosts or CPUs and not others")
            }
            Need::Levels if scattered && !call.commutative => {
                Some("it needs a commutative operator, or consecutive ranks on each host")
            }
            Need::Consecutive if scattered => Some("it needs consecutive ranks on each host"),
            Need::Offload if !call.group.offloaded_barrier => {
                Some("it needs the whole job, on a transport with a barrier of its own")
            }
            _ => None,
        };
        self.obstacle_in_form(call.collective).or_else(|| self.needs.iter().find_map(unmet))
    }

    fn obstacle_in_form(&self, collective: Collective) -> Option<&'static str> {
        let swaps = self.needs.contains(&Need::InPlace);
        match collective {
            Collective::ALLTOALLV_IN_PLACE if !swaps => {
                Some("it would need a second copy of the buffer")
            }
            Collective::ALLTOALL | Collective::ALLTOALLV if swaps => Some("it only works in place"),
            _ if collective.has_pairwise_counts() && self.needs.contains(&Need::KnownCounts) => {
                Some("it needs counts that every rank knows")
            }
            _ => None,
        }
    }
}
