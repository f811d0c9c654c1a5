//! A choice of algorithm, in words.

use std::cell::RefCell;
use std::fmt;

use rcoll_core::transport::LinkKind;

use super::Tuning;
use super::tuning::Source;
use crate::algorithms::{Call, Choose, Recipe, Tiling};
use crate::problem::Problem;

/// Which algorithm a call gets, and why. Its `Display` tells it all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    algorithm: &'static str,
    recipe: String,
    forced: bool,
    call: String,
    reasons: Vec<String>,
}

impl Choice {
    pub(super) fn new(tuning: &Tuning, problem: &Problem, call: &Call) -> Choice {
        let pick = tuning.pick(call);
        let mut reasons = vec![pick.source.to_string()];
        reasons.extend(pick.refused.map(|(forced, why)| format!("not {forced}, as {why}")));
        let witness = Witness { tuning, lines: RefCell::new(reasons) };
        Tiling::new(problem, call.group, pick.recipe, tuning.laps()).schedule(&witness);
        Choice {
            algorithm: pick.recipe.name(),
            recipe: pick.recipe.to_string(),
            forced: matches!(pick.source, Source::Forced),
            call: describe(call),
            reasons: witness.lines.into_inner(),
        }
    }

    /// The algorithm's name, as [`crate::algorithms::names`] lists it.
    pub fn algorithm(&self) -> &'static str {
        self.algorithm
    }

    /// The algorithm with its parameters, as `RCOLL_ALGO` and tuning files spell it.
    pub fn recipe(&self) -> &str {
        &self.recipe
    }

    /// Whether `RCOLL_ALGO` made the choice. If what it names cannot apply, the tables do.
    pub fn is_forced(&self) -> bool {
        self.forced
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.call, self.recipe)?;
        self.reasons.iter().try_for_each(|reason| write!(f, "\n  {reason}"))
    }
}

fn describe(&Call { collective, bytes, commutative, group, .. }: &Call) -> String {
    let size = if bytes > 0 { format!(" of {bytes} bytes") } else { String::new() };
    let order = if commutative { "" } else { ", not commutative," };
    let place = match (group.hosts, group.link) {
        (1, LinkKind::Memory) => "in shared memory".into(),
        (1, LinkKind::Network) => "on one host's network".into(),
        (hosts, _) => format!("on {hosts} hosts, at most {} on each", group.ranks_per_host),
    };
    let crowded = if group.crowded { ", sharing cores" } else { "" };
    format!("{collective}{size}{order} among {} ranks {place}{crowded}", group.size())
}

/// Writes down the stages that this rank takes part in.
struct Witness<'a> {
    tuning: &'a Tuning,
    lines: RefCell<Vec<String>>,
}

impl Choose for Witness<'_> {
    fn choose(&self, call: &Call) -> &Recipe {
        self.tuning.choose(call)
    }

    fn note(&self, call: &Call, recipe: &Recipe) {
        let line =
            format!("stage: {} among {} ranks: {recipe}", call.collective, call.group.size());
        let mut lines = self.lines.borrow_mut();
        if call.group.size() > 1 && !lines.contains(&line) {
            lines.push(line);
        }
    }
}
