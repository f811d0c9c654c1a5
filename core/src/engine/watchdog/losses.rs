//! Which ranks are gone, and which calls cannot end without them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Waiter;
use crate::agreement::Standing;
use crate::engine::Engine;
use crate::engine::notice::{Notice, Series};
use crate::{Error, Loss, Rank};

/// How long a call that does not need a dead member may still wait. A rank that exits without
/// closing the group counts as dead, and the calls that it finished should still finish elsewhere.
const GRACE: Duration = Duration::from_millis(40);
/// How long the control plane gets to explain a broken link, and a fabric to finish a barrier that
/// a member has left.
const VERDICT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::engine) struct Losses {
    lost: BTreeMap<Rank, Lost>,
    /// Ranks whose link broke, why and when. They are lost unless the control plane knows better.
    suspects: BTreeMap<Rank, (String, Instant)>,
    /// How many losses the control plane has reported.
    reports: u64,
}

struct Lost {
    loss: Loss,
    /// When a tick first saw it.
    since: Option<Instant>,
    /// Its place among the control plane's reports. `None` if only the data link is broken.
    report: Option<u64>,
}

impl Losses {
    pub fn contains(&self, rank: Rank) -> bool {
        self.lost.contains_key(&rank)
    }

    /// Whether data can no longer be exchanged with `rank`.
    pub fn is_cut_off(&self, rank: Rank) -> bool {
        self.contains(rank) || self.suspects.contains_key(&rank)
    }

    /// How each of `members` counts in an agreement among them.
    pub fn standings(&self, members: &[Rank]) -> Vec<Standing> {
        let reported =
            |rank: &Rank| self.lost.get(rank).and_then(|lost| Some((&lost.loss, lost.report?)));
        let silences = members.iter().filter_map(reported);
        let first_silence = silences.filter(|(loss, _)| matches!(loss, Loss::Silent(_)));
        let first_silence = first_silence.map(|(_, report)| report).min().unwrap_or(u64::MAX);
        let standing = |rank| match reported(rank) {
            None => Standing::Present,
            Some((Loss::Died, _)) => Standing::Exited,
            // After a partition, a rank that is found to have left may have gone on without us.
            Some((Loss::Left, report)) if report < first_silence => Standing::Exited,
            Some(_) => Standing::Silent,
        };
        members.iter().map(standing).collect()
    }
}

impl Engine {
    /// The ranks that are known to be gone, and how each went.
    pub fn lost(&self) -> impl Iterator<Item = (Rank, &Loss)> {
        self.watchdog.losses.lost.iter().map(|(&rank, lost)| (rank, &lost.loss))
    }

    pub(in crate::engine) fn hear_of_loss(&mut self, rank: Rank, loss: Loss) {
        if rank == self.rank {
            return self.shut_down(Error::PeerLost { rank, loss });
        }
        let losses = &mut self.watchdog.losses;
        // A death is the last word. So is a silence: who knows what the rank did meanwhile?
        if !matches!(losses.lost.get(&rank), Some(Lost { loss: Loss::Died | Loss::Silent(_), .. }))
        {
            losses.reports += 1;
            let report = Some(losses.reports);
            self.lose(rank, Lost { loss, since: None, report });
            self.lose_in_agreements(rank);
        }
    }

    fn lose(&mut self, rank: Rank, lost: Lost) {
        crate::log::debug!(rank = self.rank, "rank {rank} {}", lost.loss);
        self.watchdog.losses.suspects.remove(&rank);
        self.watchdog.losses.lost.insert(rank, lost);
        self.leave_express();
        self.wire.lose(rank);
    }

    /// A link mostly breaks because its peer has died or left, which the control plane can tell.
    pub(super) fn judge_links(&mut self, now: Instant) {
        for (rank, why) in std::mem::take(&mut self.wire.broken) {
            if !self.watchdog.losses.is_cut_off(rank) {
                self.watchdog.losses.suspects.insert(rank, (why, now));
                self.tell(rank, &Notice::Ping);
            }
        }
        let suspects = self.watchdog.losses.suspects.iter();
        let overdue = suspects.filter(|(_, (_, since))| now >= *since + VERDICT);
        for (rank, why) in overdue.map(|(&rank, (why, _))| (rank, why.clone())).collect::<Vec<_>>()
        {
            self.lose(rank, Lost { loss: Loss::Unreachable(why), since: None, report: None });
        }
        for lost in self.watchdog.losses.lost.values_mut() {
            lost.since.get_or_insert(now);
        }
        self.wire.judge_bulk(now, VERDICT);
        self.settle();
    }

    /// Fails a call that a lost rank keeps from ending.
    pub(super) fn check_losses(&mut self, waiter: &Waiter, now: Instant) {
        // Agreements are there to outlive losses.
        if self.watchdog.losses.lost.is_empty()
            || waiter.name.is_some_and(|name| name.series == Series::Agreements)
        {
            return;
        }
        let Some(waiting_since) = self.stall(waiter.id).map(|stall| stall.since) else { return };
        let context = self.calls[waiter.id.index()].context;
        let members = &self.contexts[context].membership.members;
        let lost = &self.watchdog.losses.lost;
        let gone: Vec<_> = members.iter().filter_map(|rank| lost.get_key_value(rank)).collect();

        let needed = gone.iter().find(|(rank, lost)| match (&waiter.waits_for[..], waiter.name) {
            // A receive from anyone needs somebody.
            ([], None) => gone.len() + 1 == members.len(),
            // A fabric's barrier needs every member, and only one that has passed it may leave.
            ([], Some(_)) => lost.since.is_some_and(|since| now >= since + VERDICT),
            (ranks, _) => ranks.binary_search(rank).is_ok(),
        });
        // Ranks may leave because of a death, which is then the cause to name.
        let dead = gone.iter().find(|(_, lost)| lost.loss != Loss::Left);
        let Some(&(&rank, lost)) = dead.or(needed) else { return };

        let end_of_grace = lost.since.unwrap_or(now).max(waiting_since) + GRACE;
        if needed.is_none() && now < end_of_grace {
            return self.watchdog.tick_by(end_of_grace);
        }
        let (left, error) = (dead.is_none(), Error::PeerLost { rank, loss: lost.loss.clone() });
        // Nobody else depends on a receive from a rank that left in good order.
        if !(left && self.fail_unmatched(waiter.id, error.clone())) {
            self.fail(context, error);
        }
    }
}
