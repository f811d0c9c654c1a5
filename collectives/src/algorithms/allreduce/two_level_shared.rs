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

/// Each pass adds to the schedule, and a few are enough to keep all ranks busy.
const MOST_PASSES: usize = 8;
/// A prime, so that parts in a row start to deal at different ranks, and mostly far apart.
const STRIDE: usize = 23;

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let smallest = team.parts().smallest();
    let lanes = if recipe.knob() == 0 { smallest } else { recipe.knob() };
    let (width, passes) = (lanes.min(smallest), (lanes / smallest).clamp(1, MOST_PASSES));
    let [inputs, outputs] = [task.input, task.output].map(|vector| team.split(vector, passes));
    for pass in 0..passes {
        share_out(team, recipe, width, pass, [inputs[pass], outputs[pass]]);
    }
}

/// Allreduces one piece of the tile, in `width` lanes.
fn share_out(team: &mut Team, recipe: &Recipe, width: usize, pass: usize, piece: [Region; 2]) {
    let parts = team.parts();
    // Each part and each pass deals the shares from another rank on. Parts then send to different
    // cards at any one time, and the work of a lane's leader falls to another rank in each pass.
    let first = |part: usize| (part + pass) * STRIDE % width;
    let [inputs, outputs] = piece.map(|vector| {
        let mut shares = team.split(vector, width);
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
