//! Each leader gathers the blocks of its part, and the root gathers those of the leaders.
//!
//! Only where all ranks know all counts. Cost: that of the two stages.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::KnownCounts, Need::Levels],
    scratch: Scratch::PerRank(2),
    stages: &[("within", Collective::GATHER), ("across", Collective::GATHER)],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let (parts, leaders) = (team.parts(), team.parts().leaders(Some(task.root)));
    let (wanted, is_root) = (parts.in_order(task.receives), team.rank() == task.root);
    let blocks = if is_root { team.line_up(&wanted) } else { team.scratch_like(&wanted) };
    let by_part = parts.merge(&blocks);
    let within = Task::gather(leaders.local, task.input, &blocks[parts.span()]);
    team.stage_within(recipe.stage("within"), within);
    let across = Task::gather(leaders.root, by_part[parts.mine], &by_part);
    team.stage_among(&leaders.ranks, recipe.stage("across"), across);
    if is_root {
        team.copy_blocks(&blocks, &wanted);
    }
}
