//! The suite that every store passes, and then each one's own tests.

use super::{Entries, Store, StoreError, Write};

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

fn entry(key: &str, value: &str) -> (String, Vec<u8>) {
    (key.into(), value.into())
}

fn put(key: &str, value: &str) -> Write {
    (key.into(), Some(value.into()))
}

/// What every store must do.
macro_rules! suite {
    ($site:ty) => {
        mod suite {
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

mod embedded;
#[cfg(feature = "etcd")]
mod etcd;
