use std::fs;

use tempfile::TempDir;

use super::embedded::FILE;
use super::{Embedded, Entries, Store, StoreError, Write};

/// Somewhere that stores of one kind can be opened on the same data.
trait Site: Sized {
    fn empty() -> Self;
    fn store(&self) -> impl Store;

    fn commit(&self, writes: &[Write]) {
        let mut store = self.store();
        store.load().unwrap();
        store.commit(writes).unwrap();
    }

    fn entries(&self) -> Entries {
        let mut entries = self.store().load().unwrap();
        entries.sort();
        entries
    }
}

impl Site for TempDir {
    fn empty() -> Self {
        Self::new().unwrap()
    }

    fn store(&self) -> impl Store {
        Embedded::new(self.path())
    }
}

fn entry(key: &str, value: &str) -> (String, Vec<u8>) {
    (key.into(), value.into())
}

fn put(key: &str, value: &str) -> Write {
    (key.into(), Some(value.into()))
}

/// What every store must do.
macro_rules! suite {
    ($name:ident, $site:ty) => {
        mod $name {
            use super::*;

            #[test]
            fn starts_empty() {
                assert_eq!(<$site>::empty().entries(), []);
            }

            #[test]
            fn gives_the_next_manager_what_was_committed() {
                let site = <$site>::empty();
                site.commit(&[put("a", "1"), put("b", "2"), put("é/\n", "")]);
                site.commit(&[put("a", "3"), ("b".into(), None), ("never".into(), None)]);
                assert_eq!(site.entries(), [entry("a", "3"), entry("é/\n", "")]);
            }

            #[test]
            fn keeps_the_last_write_of_a_key_in_a_batch() {
                let site = <$site>::empty();
                site.commit(&[put("a", "1"), put("a", "2"), put("b", "1"), ("b".into(), None)]);
                assert_eq!(site.entries(), [entry("a", "2")]);
            }

            #[test]
            fn takes_a_large_value_and_many_keys_in_one_batch() {
                let site = <$site>::empty();
                let mut entries: Entries = (0..2000).map(|n| entry(&format!("{n:04}"), "small")).collect();
                entries.push(entry("large", &"x".repeat(4 << 20)));
                site.commit(&Vec::from_iter(entries.iter().map(|(key, value)| (key.clone(), Some(value.clone())))));
                assert!(site.entries() == entries);
            }

            #[test]
            fn can_be_loaded_again_and_carry_on() {
                let site = <$site>::empty();
                let mut store = site.store();
                store.load().unwrap();
                store.commit(&[put("a", "1")]).unwrap();
                assert_eq!(store.load().unwrap(), [entry("a", "1")]);
                store.commit(&[put("a", "2")]).unwrap();
                assert_eq!(store.load().unwrap(), [entry("a", "2")]);
            }

            #[test]
            fn has_one_manager_in_charge_at_a_time() {
                let site = <$site>::empty();
                let (mut first, mut second) = (site.store(), site.store());
                first.load().unwrap();
                assert!(matches!(second.load(), Err(StoreError::InUse(_) | StoreError::Standby { .. })));
                first.commit(&[put("a", "1")]).unwrap();
                drop(first);
                assert_eq!(second.load().unwrap(), [entry("a", "1")]);
            }
        }
    };
}

suite!(embedded, TempDir);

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
