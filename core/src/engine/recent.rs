//! A map that forgets its oldest entries, so that memory stays flat.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(super) struct Recent<K, V, const LIMIT: usize> {
    entries: FxHashMap<K, V>,
    order: VecDeque<K>,
}

impl<K, V, const LIMIT: usize> Default for Recent<K, V, LIMIT> {
    fn default() -> Self {
        Recent { entries: FxHashMap::default(), order: VecDeque::new() }
    }
}

impl<K: Copy + Eq + Hash, V, const LIMIT: usize> Recent<K, V, LIMIT> {
    pub fn get(&self, key: K) -> Option<&V> {
        self.entries.get(&key)
    }

    /// Returns the key that had to make room, if one had to.
    pub fn insert(&mut self, key: K, value: V) -> Option<K> {
        if self.entries.insert(key, value).is_none() {
            self.order.push_back(key);
        }
        let oldest = (self.order.len() > LIMIT).then(|| self.order.pop_front())??;
        self.entries.remove(&oldest);
        Some(oldest)
    }
}
