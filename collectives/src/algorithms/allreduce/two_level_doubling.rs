//! Recursive doubling among the parts, in which several leaders of each part share the messages of
//! a round, since a card takes messages faster than one core can post them. Each leader folds the
//! sums of some of the round's k parts, and the leaders then fold their partial sums in the part.
//!
//! Only for commutative operators. Cost: that of the stage, and ⌈log_k h⌉ rounds among h parts, each
//! with k − 1 messages from a part and an exchange within it. It is for short vectors.
//! Bienz, Olson and Gropp, "Node-aware improvements to allreduce", 2019.

use std::ops::Range;

use super::flat::{exchange, fold_in_order, send_round};
use crate::algorithms::allgather;
use crate::algorithms::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm {
    needs: &[Need::Levels, Need::Commutative],
    scratch: Scratch::Tiles(4),
    knob: Knob::radix(8),
    tile: 256 * KIB,
    stages: &[("up", Collective::ALLREDUCE)],
    ..Algorithm::new("two_level_doubling", run)
};

/// More leaders would only have more to exchange with each other.
const PARTS_A_LEADER: usize = 2;
/// While a part has ranks to spare, each piece of so many bytes gets leaders of its own. One piece
/// then uses the card while another is under way.
const PIECE: usize = 1536;
/// The most bytes that a leader hands to its part in one round. More go in shares, in two rounds.
const MOST_AT_ONCE: usize = 3 * KIB;

fn run(team: &mut Team, recipe: &Recipe, task: &Task) {
    let parts = team.parts();
    let (radix, smallest) = (recipe.knob().min(parts.count()), parts.smallest());
    let nucleus = Nucleus::among(parts.mine, parts.count(), radix);
    // The last round may have few parts, and each leader needs one.
    let fewest = nucleus.rounds(0, radix).iter().map(Vec::len).min().unwrap_or(1);
    let count = radix.div_ceil(PARTS_A_LEADER).min(fewest).min(smallest);
    let pieces = task.input.len.div_ceil(PIECE).clamp(1, smallest / count);
    let [inputs, outputs] = [task.input, task.output].map(|vector| team.split(vector, pieces));

    for (piece, (input, output)) in inputs.into_iter().zip(outputs).enumerate() {
        let leaders = piece * count..(piece + 1) * count;
        let [sum, partial] = [(); 2].map(|()| team.scratch(input.len));
        team.stage_within(recipe.stage("up"), Task::allreduce(input, sum));
        if leaders.contains(&parts.position(team.rank())) {
            lead(team, &nucleus, radix, &leaders, sum, partial);
        }
        team.among(parts.local(), |team| hand_down(team, recipe, leaders, partial, output));
    }
}

/// Turns the `sum` of this part into one of the `partial` sums that together cover all parts.
fn lead(
    team: &mut Team,
    nucleus: &Nucleus,
    radix: usize,
    leaders: &Range<usize>,
    sum: Region,
    partial: Region,
) {
    let parts = team.parts();
    let partner = nucleus.partner.map(|part| parts.member(part, parts.position(team.rank())));
    let Some(position) = nucleus.position else {
        let partner = partner.expect("a part outside the nucleus has a partner");
        team.send(partner, sum);
        return team.receive(partner, partial);
    };
    if let Some(partner) = partner {
        team.receive_reduce(partner, Right(sum), sum);
    }
    for (round, peers) in nucleus.rounds(position, radix).iter().enumerate() {
        if round > 0 {
            exchange(team, &parts.local()[leaders.clone()], partial, sum);
        }
        trade(team, peers, leaders, sum, partial);
    }
    if let Some(partner) = partner {
        team.send(partner, partial);
    }
}

/// This leader's share of a round among the parts `peers`. Leaders take turns to send, by the
/// distance, and to receive, by the source, so that a card and a core get one message at a time.
fn trade(team: &mut Team, peers: &[usize], leaders: &Range<usize>, sum: Region, partial: Region) {
    let (parts, count) = (team.parts(), peers.len());
    let turn = parts.position(team.rank()) - leaders.start;
    let digit = peers.partition_point(|&part| part < parts.mine);
    let leader = |digit, turn| parts.member(peers[digit], leaders.start + turn % leaders.len());
    for distance in (1 + turn..count).step_by(leaders.len()) {
        team.send(leader((digit + distance) % count, digit), sum);
    }
    let sender = |source| match (digit + count - source) % count {
        0 => team.rank(),
        distance => leader(source, distance - 1),
    };
    let senders = Vec::from_iter((turn..count).step_by(leaders.len()).map(sender));
    fold_in_order(team, &senders, sum, partial);
}

/// Gives all ranks of the team the fold of the `partial` sums of its `leaders`.
fn hand_down(
    team: &mut Team,
    recipe: &Recipe,
    leaders: Range<Rank>,
    partial: Region,
    into: Region,
) {
    let (rank, all) = (team.rank(), Vec::from_iter(0..team.size()));
    let (leads, leaders) = (leaders.contains(&rank), &all[leaders]);
    if team.size() * partial.len <= MOST_AT_ONCE {
        if leads {
            send_round(team, &all, rank, partial);
        }
        return fold_in_order(team, leaders, partial, into);
    }
    let [partials, shares] = [partial, into].map(|vector| team.split(vector, team.size()));
    if leads {
        (1..team.size()).for_each(|far| team.send(team.ahead(far), partials[team.ahead(far)]));
    }
    fold_in_order(team, leaders, partials[rank], shares[rank]);
    allgather::direct::run(team, recipe, &Task::allgather(shares[rank], &shares));
}
