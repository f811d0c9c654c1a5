//! Each part reduces all blocks to its leader, the leaders reduce-scatter the blocks of whole
//! parts, and each scatters within its part.
//!
//! Cost: that of the three stages. A leader handles all pn bytes, so this is for short blocks.

use crate::algorithms::allreduce::two_level::reduce_to_leader;
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::PerRank(4),
    stages: &[
        ("up", Collective::REDUCE),
        ("across", Collective::REDUCE_SCATTER),
        ("down", Collective::SCATTER),
    ],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders_in(team.turn));
    let inputs = team.pack(&parts.in_order(task.sends));
    let sums = team.scratch_like(&inputs);
    let by_part = parts.merge(&sums);
    reduce_to_leader(team, recipe, Task::reduce(leaders.local, join(&inputs), join(&sums)));
    team.stage_among(
        &leaders.ranks,
        recipe.stage("across"),
        Task::reduce_scatter(&by_part, by_part[parts.mine]),
    );
    team.stage_within(
        recipe.stage("down"),
        Task::scatter(leaders.local, &sums[parts.span()], task.output),
    );
}
