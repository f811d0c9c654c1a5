//! A schedule with its laps written out, and the proof that it has no races.

use std::collections::BTreeMap;

use rcoll_core::schedule::{Action, Buffer, Operand, Region, Route, Schedule};
use rustc_hash::FxHashSet;

/// One rank's steps. Unlike a [`Schedule`] it is open to change, so that tests can break it.
#[derive(Clone)]
pub struct Program {
    pub window: usize,
    pub laps: Vec<Vec<Step>>,
}

#[derive(Clone)]
pub struct Step {
    /// With its regions moved and its message numbered for this lap.
    pub action: Action,
    /// The steps of its lap that wait for it.
    pub followers: Vec<u32>,
}

impl Program {
    pub fn new(schedule: &Schedule) -> Program {
        let mut laps = Vec::new();
        for section in schedule.sections() {
            laps.extend((0..section.laps).map(|lap| {
                Vec::from_iter(schedule.steps(section).iter().map(|step| Step {
                    action: in_lap(step.action, lap, section.stride),
                    followers: schedule.followers(step).to_vec(),
                }))
            }));
        }
        Program { window: schedule.window(), laps }
    }

    /// Shows that any two steps that touch one byte, and do not both just read it, have an order.
    pub fn check_races(&self) -> Result<(), String> {
        let mut output = Uses::default();
        for (lap, steps) in self.laps.iter().enumerate() {
            let mut scratch = Uses::default();
            for (index, Step { action, .. }) in steps.iter().enumerate() {
                let reads = action.reads().map(|region| (region, false));
                for (region, writes) in reads.chain(action.writes().map(|region| (region, true))) {
                    let uses = match region.buffer {
                        _ if region.len == 0 => continue,
                        Buffer::Input if writes => {
                            return Err(format!("{action} writes the input"));
                        }
                        Buffer::Input => continue,
                        Buffer::Output => &mut output,
                        Buffer::Scratch => &mut scratch,
                    };
                    let rivals = uses.record(region, (lap, index), writes);
                    if let Some(&(l, i)) = rivals.iter().find(|&&r| !self.precedes(r, (lap, index)))
                    {
                        return Err(format!(
                            "a race between {} and {action}",
                            self.laps[l][i].action
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    fn precedes(&self, (first_lap, first): At, (lap, second): At) -> bool {
        if first_lap != lap {
            return lap - first_lap >= self.window;
        }
        let (mut stack, mut seen) = (vec![first], FxHashSet::default());
        while let Some(step) = stack.pop() {
            let followers = &self.laps[lap][step].followers;
            if step == second || followers.binary_search(&(second as u32)).is_ok() {
                return true;
            }
            let between = followers.iter().map(|&next| next as usize).filter(|&next| next < second);
            stack.extend(between.filter(|&next| seen.insert(next)));
        }
        false
    }
}

/// A lap, and a step in it.
type At = (usize, usize);

/// From each offset to the next: the last write, and the reads since.
#[derive(Default)]
struct Uses(BTreeMap<usize, (Option<At>, Vec<At>)>);

impl Uses {
    /// Returns the earlier steps that this use conflicts with.
    fn record(&mut self, region: Region, at: At, writes: bool) -> Vec<At> {
        for edge in [region.offset, region.end()] {
            if !self.0.contains_key(&edge) {
                let before = self.0.range(..edge).next_back().map(|(_, uses)| uses.clone());
                self.0.insert(edge, before.unwrap_or_default());
            }
        }
        let mut rivals = Vec::new();
        for (_, (writer, readers)) in self.0.range_mut(region.offset..region.end()) {
            rivals.extend(*writer);
            if writes {
                rivals.append(readers);
                *writer = Some(at);
            } else {
                readers.push(at);
            }
        }
        rivals.dedup();
        rivals
    }
}

fn in_lap(action: Action, lap: usize, stride: usize) -> Action {
    let go = |region: Region| match region.buffer {
        Buffer::Scratch => region,
        _ => Region { offset: region.offset + lap * stride, ..region },
    };
    let number = |route: Route| Route { first: route.tag(lap), ..route };
    match action {
        Action::Send { to, from } => Action::Send { to: number(to), from: go(from) },
        Action::Receive { from, into, with } => {
            let with = with.map(|with| match with {
                Operand::Left(region) => Operand::Left(go(region)),
                Operand::Right(region) => Operand::Right(go(region)),
            });
            Action::Receive { from: number(from), into: go(into), with }
        }
        Action::Reduce { left, right, into } => {
            Action::Reduce { left: go(left), right: go(right), into: go(into) }
        }
        Action::Copy { from, into } => Action::Copy { from: go(from), into: go(into) },
        Action::Fuse { left, right, into, fusion } => {
            Action::Fuse { left: go(left), right: go(right), into: go(into), fusion }
        }
        Action::Widen { from, into } => Action::Widen { from: go(from), into: go(into) },
        Action::Finish { from, into, terms } => {
            Action::Finish { from: go(from), into: go(into), terms }
        }
        Action::OffloadedBarrier | Action::Fence => action,
    }
}
