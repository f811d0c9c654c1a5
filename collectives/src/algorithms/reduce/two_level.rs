//! A reduction within each part, then one among the leaders. Tiles overlap the two.
//!
//! Cost: that of the two stages. One vector leaves each part.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::Tiles(3),
    tile: 256 * KIB,
    window: 4,
    stages: &[("within", Collective::REDUCE), ("across", Collective::REDUCE)],
    ..Algorithm::new("two_level", run)
};

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let leaders = team.parts().leaders(Some(task.root));
    let sum = if team.rank() == task.root { task.output } else { team.scratch(task.input.len) };
    team.stage_within(recipe.stage("within"), Task::reduce(leaders.local, task.input, sum));
    team.stage_among(&leaders.ranks, recipe.stage("across"), Task::reduce(leaders.root, sum, sum));
}
