//! Each run of up to k ranks reduces to one of them, those allreduce, and each tells its run.
//!
//! This is for the lanes of `two_level_shared`. Each lane picks another rank of a run, so together
//! they reduce-scatter the vector among k hosts without cutting their shares any smaller. A card
//! then carries about one message for each lane, where halving takes one for each lane and round.
//!
//! Cost: 2(α + (k − 1)nβ), and that of the stage among ⌈p/k⌉ ranks.

use super::flat::send_round;
use crate::algorithms::prelude::*;
use crate::algorithms::reduce::knomial;

pub const ALGORITHM: Algorithm = Algorithm {
    scratch: Scratch::Tiles(3),
    knob: Knob::radix(8),
    tile: 256 * KIB,
    stages: &[("across", Collective::ALLREDUCE)],
    ..Algorithm::new("grouped", run)
};

fn run(team: &mut Team, recipe: &Recipe, &Task { root: lane, input, output, .. }: &Task) {
    let (size, radix) = (team.size(), recipe.knob().min(team.size()));
    let runs = Vec::from_iter(even_runs(size, size.div_ceil(radix)));
    let leaders = Vec::from_iter(runs.iter().map(|run| run.start + lane % run.len()));
    let mine = runs.partition_point(|run| run.end <= team.rank());
    let (members, leader) = (Vec::from_iter(runs[mine].clone()), leaders[mine]);

    let mut sum = input;
    if members.len() > 1 {
        sum = team.scratch(input.len);
        let up = Task::reduce(leader - members[0], input, sum);
        team.among(&members, |team| knomial::ascend(team, &up, team.size()));
    }
    let across = Task { root: lane / radix, ..Task::allreduce(sum, output) };
    team.stage_among(&leaders, recipe.stage("across"), across);
    if team.rank() == leader {
        send_round(team, &members, leader - members[0], output);
    } else {
        team.receive(leader, output);
    }
}
