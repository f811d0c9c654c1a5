//! The root scatters the blocks of whole parts to the leaders, and each scatters within its part.
//!
//! Only where all ranks know all counts. Cost: that of the two stages.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::KnownCounts, Need::Levels],
    scratch: Scratch::PerRank(2),
    stages: &[("within", Collective::SCATTER), ("across", Collective::SCATTER)],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders(Some(task.root)));
    let (given, is_root) = (parts.in_order(task.sends), team.rank() == task.root);
    let blocks = if is_root { team.pack(&given) } else { team.scratch_like(&given) };
    let (by_part, local) = (parts.merge(&blocks), &blocks[parts.span()]);
    let across = Task::scatter(leaders.root, &by_part, by_part[parts.mine]);
    team.stage_among(&leaders.ranks, recipe.stage("across"), across);
    let stays = is_root && task.output == task.sends[task.root];
    let output = if stays { local[leaders.local] } else { task.output };
    team.stage_within(recipe.stage("within"), Task::scatter(leaders.local, local, output));
}
