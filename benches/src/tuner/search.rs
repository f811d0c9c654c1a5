//! The search: every algorithm, and for those that come close, one parameter at a time.

use std::collections::BTreeMap;

use rcoll::Collective;
use rcoll::algorithms::{Parameters, names, parameters};
use rcoll::select::Tuning;
use rcoll::transport::LinkKind;

use super::{Cell, Machine};
use crate::Result;

/// A change must bring the time below this share, so that noise does not make rules.
const WORTHWHILE: f64 = 0.96;
/// The parameters of an algorithm are tried if it takes at most this many times the best time.
const CLOSE: f64 = 1.6;
/// An algorithm that takes this many times the best time, and is falling behind, is given up.
const HOPELESS: f64 = 2.5;
/// Below this size it says little about longer data that an algorithm is falling behind.
const LONG: usize = 64 << 10;
const FINALISTS: usize = 3;

/// The search for one collective. Each size starts from what the size before it found.
pub struct Search {
    candidates: Vec<Candidate>,
    winner: Option<String>,
}

/// The result for one size.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What was timed.
    pub cell: Cell,
    /// The algorithm to use.
    pub recipe: String,
    /// The time of the fastest algorithm, which is that one or hardly faster.
    pub seconds: f64,
    /// The time of what the job's own tables choose.
    pub before: f64,
}

#[derive(Clone)]
struct Candidate {
    name: &'static str,
    settings: BTreeMap<&'static str, String>,
    seconds: f64,
    /// Its time over the best, at the last size.
    behind: f64,
}

impl Candidate {
    fn recipe(&self) -> String {
        let settings =
            Vec::from_iter(self.settings.iter().map(|(key, value)| format!("{key}={value}")));
        match settings.is_empty() {
            true => self.name.into(),
            false => format!("{}({})", self.name, settings.join(", ")),
        }
    }
}

impl Search {
    /// Starts with every algorithm that applies to the machine.
    pub fn new(machine: &dyn Machine, collective: Collective) -> Result<Search> {
        let (cell, mut candidates) = (Cell { collective, bytes: 8 }, Vec::new());
        for name in names(collective) {
            if cell.choice(machine.shape(), &cell.forcing(&Tuning::default(), name)?).is_forced() {
                let settings = BTreeMap::new();
                candidates.push(Candidate { name, settings, seconds: 0.0, behind: f64::INFINITY });
            }
        }
        Ok(Search { candidates, winner: None })
    }

    /// Finds the best algorithm for `cell`, which is longer than the cells before it.
    pub fn next(
        &mut self,
        machine: &mut dyn Machine,
        cell: Cell,
        tuning: &Tuning,
    ) -> Result<Finding> {
        for candidate in &mut self.candidates {
            candidate.seconds = machine.time(cell, &cell.forcing(tuning, &candidate.recipe())?)?;
        }
        self.candidates.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let mut best = self.candidates[0].seconds;
        for candidate in &mut self.candidates {
            // Stages that suited short data can be far off for long data.
            let leeway =
                if candidate.name.starts_with("two_level") { CLOSE * CLOSE } else { CLOSE };
            if candidate.seconds <= leeway * best && best.is_finite() {
                refine(candidate, machine, cell, tuning)?;
                best = best.min(candidate.seconds);
            }
        }
        self.candidates.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        self.candidates.retain_mut(|candidate| {
            let before = std::mem::replace(&mut candidate.behind, candidate.seconds / best);
            !(cell.bytes >= LONG
                && candidate.behind > HOPELESS.max(before)
                && candidate.behind.is_finite())
        });

        // The least of many noisy times is too low, so the best few are timed afresh, in turns.
        let current = cell.choice(machine.shape(), tuning).recipe().to_string();
        let mut recipes = Vec::from_iter(self.winner.take());
        let close =
            self.candidates.iter().take(FINALISTS).filter(|one| one.seconds <= CLOSE * best);
        for recipe in [current.clone()].into_iter().chain(close.map(Candidate::recipe)) {
            if !recipes.contains(&recipe) {
                recipes.push(recipe);
            }
        }
        let mut times = vec![Vec::new(); recipes.len()];
        for _ in 0..machine.repeats() {
            for (recipe, times) in recipes.iter().zip(&mut times) {
                times.push(machine.time(cell, &cell.forcing(tuning, recipe)?)?);
            }
        }
        let medians = Vec::from_iter(recipes.into_iter().zip(times.into_iter().map(median)));
        let seconds = medians.iter().map(|one| one.1).fold(f64::INFINITY, f64::min);
        let before = medians.iter().find(|one| one.0 == current).map_or(seconds, |one| one.1);
        let good = medians.into_iter().find(|one| WORTHWHILE * one.1 <= seconds);
        let recipe = self.winner.insert(good.map_or(current, |one| one.0)).clone();
        Ok(Finding { cell, recipe, seconds, before })
    }
}

pub(super) fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}

/// Tries other values for each parameter in turn, and keeps those that help.
fn refine(best: &mut Candidate, machine: &mut dyn Machine, cell: Cell, tuning: &Tuning) -> Result {
    let size = machine.shape().places.len();
    let Parameters { number, stages } =
        parameters(cell.collective, best.name).expect("it is listed");
    let mut options =
        Vec::from_iter(stages.iter().map(|&(key, stage)| (key, stage_recipes(stage, size))));
    options.extend(number.map(|key| (key, numbers(key, size).map(|n| n.to_string()).collect())));
    // Loopback TCP has segments of just under 64 KiB, so there a power of two takes one more.
    let loopback = machine.shape().local_link == LinkKind::Network;
    let tiles = if loopback { [63, 127, 255, 511, 1024] } else { [32, 64, 128, 256, 1024] };
    let tiles = tiles.into_iter();
    let tiles = tiles.filter(|kib| kib << 10 <= cell.bytes && kib << 17 >= cell.bytes);
    if tiles.clone().next().is_some() {
        options.push(("tile", tiles.map(|kib| format!("{kib}KiB")).collect()));
        options.push(("window", [1, 2, 4].map(|laps| laps.to_string()).into()));
    }
    for (key, values) in options {
        for value in [None].into_iter().chain(values.into_iter().map(Some)) {
            let mut other = best.clone();
            match value {
                Some(value) => other.settings.insert(key, value),
                None => other.settings.remove(key),
            };
            if other.settings == best.settings {
                continue;
            }
            other.seconds = machine.time(cell, &cell.forcing(tuning, &other.recipe())?)?;
            // Going back to a default only has to do no harm.
            let bar = if other.settings.contains_key(key) { WORTHWHILE } else { 1.0 };
            if other.seconds <= bar * best.seconds {
                *best = other;
            }
        }
    }
    Ok(())
}

fn numbers(key: &str, size: usize) -> impl Iterator<Item = usize> {
    let (all, limit): (&[usize], _) = match key {
        "radix" => (&[2, 3, 4, 5, 8, 16], size),
        "floor" => (&[1024, 8192], usize::MAX),
        _ => (&[1, 2, 4, 8, 128], size),
    };
    all.iter().copied().filter(move |&number| number < limit)
}

/// The algorithms that have no stages themselves.
fn stage_recipes(stage: Collective, size: usize) -> Vec<String> {
    let mut recipes = Vec::new();
    for name in names(stage) {
        match parameters(stage, name).expect("it is listed") {
            Parameters { stages: [_, ..], .. } => {}
            Parameters { number: Some(key @ ("radix" | "floor")), .. } => {
                recipes
                    .extend(numbers(key, size.div_ceil(2)).map(|n| format!("{name}({key}={n})")));
            }
            _ => recipes.push(name.into()),
        }
    }
    recipes
}
