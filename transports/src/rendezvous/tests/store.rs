//! What only a rendezvous through a store has to cope with.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::{fs, io};

use rcoll_core::store::Store;

use super::*;

type Contents = BTreeMap<String, Vec<u8>>;

/// A store that cannot remove, and keeps each state that it has been in.
#[derive(Default)]
pub struct Memory {
    pub contents: Mutex<Contents>,
    pub history: Mutex<Vec<Contents>>,
    refusals: AtomicUsize,
}

impl Store for Memory {
    fn set(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let mut contents = self.contents.lock().unwrap();
        contents.insert(key.into(), value.into());
        self.history.lock().unwrap().push(contents.clone());
        Ok(())
    }

    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        match self.refusals.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1))
        {
            Ok(_) => Err(io::ErrorKind::ConnectionRefused.into()),
            Err(_) => Ok(self.contents.lock().unwrap().get(key).cloned()),
        }
    }
}

pub fn attend_in(
    store: &Arc<Memory>,
    rank: Rank,
    size: usize,
    time: Duration,
) -> Result<(), String> {
    attend(&mut RollCall::new(member(rank, size), Box::new(Arc::clone(store))).unwrap(), rank, time)
}

pub fn holding(contents: Contents) -> Arc<Memory> {
    Arc::new(Memory { contents: Mutex::new(contents), ..Memory::default() })
}

#[test]
fn an_earlier_run_may_have_been_killed_at_any_point() {
    let earlier = Arc::<Memory>::default();
    together(&[0, 1, 2], |rank| {
        let mut call = RollCall::new(member(rank, 3), Box::new(Arc::clone(&earlier))).unwrap();
        for last in [false, true] {
            call.exchange(b"stale", last, Instant::now() + LONG).unwrap();
        }
    });
    assert!(earlier.contents.lock().unwrap().values().all(Vec::is_empty), "offers were left");
    for (index, leftovers) in earlier.history.lock().unwrap().iter().enumerate() {
        let (store, size) = (holding(leftovers.clone()), 2 + index % 3);
        together(&Vec::from_iter(0..size), |rank| {
            thread::sleep(Duration::from_millis(if rank == index % 2 { 5 } else { 0 }));
            attend_in(&store, rank, size, LONG).unwrap();
        });
        let alone = attend_in(&holding(leftovers.clone()), 1, 3, Duration::from_millis(5));
        assert_fails(&alone, " 0");
        assert_fails(&alone, "never came");
    }
}

#[test]
fn another_version_is_named() {
    let store = holding([("rcoll-rank-1".into(), b"rcol\x63".to_vec())].into());
    assert_fails(
        &attend_in(&store, 0, 2, Duration::from_millis(20)),
        "rank 1 with wire version 99",
    );
}

#[test]
fn a_store_that_is_still_starting_is_waited_for() {
    let store = Arc::new(Memory { refusals: 20.into(), ..Memory::default() });
    together(&[0, 1], |rank| attend_in(&store, rank, 2, LONG).unwrap());
    store.refusals.store(usize::MAX, Ordering::Relaxed);
    assert_fails(&attend_in(&store, 1, 2, Duration::from_millis(20)), "connection refused");
}

#[test]
fn a_folder_is_private_and_left_empty() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("made");
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let folder = Folder::open(&path).unwrap();
    folder.set("key", b"value").unwrap();
    assert_eq!((mode(&path), mode(&path.join("key"))), (0o700, 0o600));
    symlink("key", path.join("link")).unwrap();
    assert!(folder.get("link").is_err());
    ["key", "link", "absent"].into_iter().for_each(|key| folder.remove(key).unwrap());

    together(&[0, 1, 2], |rank| {
        attend(&mut in_folder(member(rank, 3), &path), rank, LONG).unwrap()
    });
    assert_eq!(fs::read_dir(&path).unwrap().count(), 0);
    drop(folder);
    assert!(!path.exists());
}
