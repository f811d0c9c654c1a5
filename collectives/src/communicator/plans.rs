//! Communicators of one shape share a planner, so that one which is made again and again, as by a
//! split in a loop, finds its schedules in the cache.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::problem::Shape;
use crate::select::{Planner, Tuning};

/// Each takes memory for every rank of its group, also after its communicators have gone.
const KEPT: usize = 16;

/// A planner, and what its schedules are cached under.
pub(super) struct Plans {
    pub id: u64,
    pub planner: Planner,
}

/// The plans that were made last, from the newest to the oldest.
#[derive(Default)]
pub(super) struct RecentPlans(Mutex<VecDeque<Arc<Plans>>>);

impl RecentPlans {
    pub fn get(&self, shape: Shape, tuning: Arc<Tuning>) -> Arc<Plans> {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let fits =
            |planner: &Planner| Arc::ptr_eq(planner.tuning(), &tuning) && *planner.shape() == shape;
        if let Some(plans) = recent.iter().find(|plans| fits(&plans.planner)) {
            return plans.clone();
        }
        let id = recent.front().map_or(0, |newest| newest.id + 1);
        let plans = Arc::new(Plans { id, planner: Planner::new(shape, tuning) });
        recent.push_front(plans.clone());
        recent.truncate(KEPT);
        plans
    }
}

#[cfg(test)]
mod tests {
    use rcoll_core::place::Place;
    use rcoll_core::transport::LinkKind;

    use super::*;
    use crate::problem::Neighbors;

    fn shape(size: usize) -> Shape {
        Shape {
            rank: 0,
            places: vec![Place::default(); size],
            local_link: LinkKind::Memory,
            offloaded_barrier: false,
            neighbors: None,
        }
    }

    #[test]
    fn only_the_same_shape_and_tuning_share_an_id() {
        let (recent, tuning) = (RecentPlans::default(), Arc::new(Tuning::default()));
        let id = |shape| recent.get(shape, tuning.clone()).id;
        assert_eq!([2, 3, 2].map(shape).map(id), [0, 1, 0]);
        assert_eq!(id(Shape { rank: 1, ..shape(2) }), 2);
        assert_eq!(id(Shape { neighbors: Some(Neighbors::default()), ..shape(2) }), 3);
        assert_eq!(recent.get(shape(2), Arc::default()).id, 4);
    }

    #[test]
    fn old_plans_are_dropped_and_their_ids_never_return() {
        let (recent, tuning) = (RecentPlans::default(), Arc::new(Tuning::default()));
        let first = Arc::downgrade(&recent.get(shape(1), tuning.clone()));
        (2..2 + KEPT).for_each(|size| drop(recent.get(shape(size), tuning.clone())));
        assert!(first.upgrade().is_none());
        assert_eq!(recent.get(shape(1), tuning).id, 1 + KEPT as u64);
    }
}
