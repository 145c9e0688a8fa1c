use std::fs;

use tempfile::TempDir;

use super::*;
use crate::store::Embedded;
use crate::store::embedded::FILE;

impl Site for TempDir {
    fn empty() -> Self {
        Self::new().unwrap()
    }

    fn store(&self) -> impl Store {
        Embedded::new(self.path())
    }
}

suite!(TempDir);

#[test]
fn a_damaged_file_is_refused_untouched_or_else_read_rightly() {
    let site = TempDir::empty();
    let mut store = site.store();
    store.load().unwrap();
    for round in 0..3 {
        store
            .commit(&Vec::from_iter((0..100).map(|n| put(&format!("key {n}"), &format!("value {n} {round}")))))
            .unwrap();
    }
    let path = site.path().join(FILE);
    // As `kill -9` would leave it, and as a clean stop does.
    let killed = fs::read(&path).unwrap();
    drop(store);
    let (stopped, entries) = (fs::read(&path).unwrap(), site.entries());

    let mut refused = 0;
    for whole in [killed, stopped] {
        let used = (0..whole.len()).step_by(4096).filter(|&page| whole[page..][..64] != [0; 64]).take(16);
        let flipped = used.flat_map(|page| [page + 2, page + 30, page + 75, page + 203]).map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x55;
            bytes
        });
        for damaged in flipped.chain([0, 5, 400, whole.len() / 2].map(|length| whole[..length].to_vec())) {
            fs::write(&path, &damaged).unwrap();
            match site.store().load() {
                Ok(loaded) => assert!(loaded == entries),
                Err(StoreError::Damaged(..)) => refused += 1,
                Err(error) => panic!("{error}"),
            }
            assert!(fs::read(&path).unwrap() == damaged);
        }
    }
    assert!(refused > 10, "{refused}");
}

#[test]
fn a_file_in_place_of_the_directory_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let message = Embedded::new(file.path()).load().unwrap_err().to_string();
    assert_eq!(message, format!("can't use the store in {}: it is not a directory", file.path().display()));
}
