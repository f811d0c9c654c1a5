//! The ranks of each part share the vector: a reduce-scatter within the part, an allreduce of each
//! share among its holders in all parts (a *lane*), and an allgather within the part. By default
//! there are as many lanes as the smallest part has ranks. More are dealt in several passes, which
//! overlap the three stages as tiles do.
//!
//! Cost: that of the three stages, the middle one on n/lanes bytes.
//! Bayatpour, Chakraborty, Subramoni, Lu and Panda, "Scalable reduction collectives with data
//! partitioning-based multi-leader design", 2017.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels],
    scratch: Scratch::Tiles(2),
    knob: Some(Knob { name: "lanes", least: 1, default: 0 }),
    tile: MIB,
    window: 4,
    stages: &[
        ("up", Collective::REDUCE_SCATTER),
        ("across", Collective::ALLREDUCE),
        ("down", Collective::ALLGATHER),
    ],
    ..Algorithm::new("two_level_shared", run)
};

/// Each pass adds to the schedule, which must stay bounded.
const MOST_PASSES: usize = 16;
/// A prime, so that parts in a row start to deal at different ranks, and mostly far apart.
const STRIDE: usize = 23;

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let smallest = team.parts().smallest();
    let lanes = if recipe.knob() == 0 { smallest } else { recipe.knob() };
    let (width, passes) = (lanes.min(smallest), (lanes / smallest).clamp(1, MOST_PASSES));
    let [inputs, outputs] = [task.input, task.output].map(|all| team.split(all, passes * width));
    for (pass, shares) in inputs.chunks(width).zip(outputs.chunks(width)).enumerate() {
        deal(team, recipe, pass, shares.into());
    }
}

/// Allreduces the `shares` of one pass: those of the input, and those of the output.
fn deal(team: &mut Team, recipe: &Recipe, pass: usize, shares: [&[Region]; 2]) {
    let (parts, width) = (team.parts(), shares[0].len());
    // Each part and each pass deals the shares from another rank on. Parts then send to different
    // cards at any one time, and the work of a lane's leader falls to another rank in each pass.
    let first = |part: usize| (part + pass) * STRIDE % width;
    let [inputs, outputs] = shares.map(|shares| {
        let mut shares = shares.to_vec();
        shares.rotate_right(first(parts.mine));
        shares.resize(parts.local().len(), Region::EMPTY);
        shares
    });
    let position = parts.position(team.rank());
    let (own, sum) = (outputs[position], team.scratch(outputs[position].len));
    team.stage_within(recipe.stage("up"), Task::reduce_scatter(&inputs, sum));
    if position < width {
        let share = (position + width - first(parts.mine)) % width;
        let holder = |part| parts.member(part, (first(part) + share) % width);
        let task = Task { root: pass * width + share, ..Task::allreduce(sum, own) };
        let lane = Vec::from_iter((0..parts.count()).map(holder));
        team.stage_among(&lane, recipe.stage("across"), task);
    }
    team.stage_within(recipe.stage("down"), Task::allgather(own, &outputs));
}
