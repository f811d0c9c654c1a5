//! Blocks are numbered by how far they have to go. In round i, all whose number has bit i set move
//! 2ⁱ ranks ahead, in one message.
//!
//! Only for equal blocks. Cost: ⌈log₂ p⌉(α + pnβ/2). Bruck, Ho, Kipnis, Upfal and Weathersby,
//! "Efficient algorithms for all-to-all communications in multiport message-passing systems", 1997.

use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::KnownCounts],
    scratch: Scratch::PerRank(2),
    ..Algorithm::new("bruck", run)
};

fn run(team: &mut Team, _: &Recipe, task: &Task) {
    let (size, block) = (team.size(), task.sends[0].len);
    let all = team.scratch(size * block);
    let [outbox, inbox] = [(); 2].map(|()| team.scratch(size / 2 * block));
    let by_distance = cut(all, vec![block; size]);
    let sends = Vec::from_iter((0..size).map(|distance| task.sends[team.ahead(distance)]));
    team.copy_blocks(&sends, &by_distance);

    for bit in (0..=(size - 1).ilog2()).map(|round| 1 << round) {
        // Whole runs are copied, so that all rounds together take O(p) steps.
        let run = |first: usize| all.slice(first * block..size.min(first + bit) * block);
        let runs = Vec::from_iter((bit..size).step_by(2 * bit).map(run));
        let [out, back] = [outbox, inbox].map(|message| cut(message, runs.iter().map(|r| r.len)));
        team.copy_blocks(&runs, &out);
        team.send(team.ahead(bit), join(&out));
        team.receive(team.behind(bit), join(&back));
        team.copy_blocks(&back, &runs);
    }

    let receives = Vec::from_iter((0..size).map(|distance| task.receives[team.behind(distance)]));
    team.copy_blocks(&by_distance, &receives);
}
