use std::thread::sleep;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tonic::transport::Endpoint;

use super::*;
use crate::store::etcd::client::Client;
use crate::store::etcd::messages::{KeyValue, Op, Put, Range, Txn};
use crate::store::{Etcd, EtcdSettings};

/// An etcd of one member, and a client that goes behind the stores' backs.
struct Shared {
    etcd: trimtab_etcd::Etcd,
    client: Client,
    runtime: Runtime,
}

impl Shared {
    fn with(members: usize, flags: &[&str]) -> Self {
        // Even a lone member waits out an election when it starts.
        let flags = [flags, &["--heartbeat-interval=50", "--election-timeout=300"]].concat();
        let (etcd, runtime) = (trimtab_etcd::Etcd::start_with(members, &flags), Runtime::new().unwrap());
        let endpoint = Endpoint::from_shared(etcd.urls().remove(0)).unwrap();
        Self { client: runtime.block_on(async { Client::new(&endpoint) }), etcd, runtime }
    }

    fn manager(&self, address: &str) -> Etcd {
        Etcd::new(&EtcdSettings::new(self.etcd.urls()), address).unwrap()
    }

    fn leader(&self, address: &str) -> Etcd {
        let mut store = self.manager(address);
        store.load().unwrap();
        store
    }

    fn list(&self, prefix: &str) -> Vec<KeyValue> {
        self.runtime.block_on(self.client.clone().get(Range::with_prefix(prefix))).unwrap()
    }

    fn put(&self, key: &str, value: &[u8]) {
        self.runtime.block_on(self.client.clone().put(Put::new(key, value))).unwrap();
    }

    fn delete(&self, prefix: &str) {
        let txn = Txn::new(Vec::new(), vec![Op::Delete(Range::with_prefix(prefix))], Vec::new());
        self.runtime.block_on(self.client.clone().transact(txn)).unwrap();
    }

    fn compact(&self) {
        self.etcd.post("/v3/kv/compaction", serde_json::json!({"revision": self.etcd.revision(), "physical": true}));
    }
}

impl Site for Shared {
    fn empty() -> Self {
        Self::with(1, &[])
    }

    fn store(&self) -> impl Store {
        self.manager("a:1")
    }
}

suite!(Shared);

fn until_elected(store: &mut Etcd) -> Entries {
    let start = Instant::now();
    loop {
        match store.load() {
            Ok(entries) => return entries,
            Err(error) => assert!(start.elapsed() < Duration::from_secs(60), "{error}"),
        }
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_standby_knows_who_leads_and_who_stands() {
    let site = Shared::empty();
    let (_leader, mut standby) = (site.leader("b:1"), site.manager("a:1"));
    assert_eq!(standby.load(), Err(StoreError::Standby { leader: Some("b:1".into()) }));
    assert_eq!(standby.store_info().borrow().managers, ["a:1", "b:1"]);
    assert_eq!(site.manager("b:1").load(), Err(StoreError::Standby { leader: None }));
}

#[test]
fn a_deposed_manager_writes_nothing_though_its_lease_lives_on() {
    let site = Shared::empty();
    for size in [1, 3 << 20] {
        let mut deposed = site.leader("a:1");
        deposed.commit(&[put("a", "1")]).unwrap();
        let before = (site.list("trimtab/head")[0].mod_revision, site.list("trimtab/chunk/").len());
        site.delete("trimtab/election/");
        assert!(matches!(deposed.commit(&[put("a", &"2".repeat(size))]), Err(StoreError::Standby { .. })));
        assert!(deposed.confirmed_until().is_err());
        assert_eq!((site.list("trimtab/head")[0].mod_revision, site.list("trimtab/chunk/").len()), before);
    }
}

#[test]
fn a_manager_that_wins_again_must_load_again() {
    let site = Shared::empty();
    let mut store = site.leader("a:1");
    site.delete("trimtab/election/");
    while site.list("trimtab/election/").is_empty() {
        sleep(Duration::from_millis(20));
    }
    assert!(store.confirmed_until().is_err() && store.commit(&[put("a", "1")]).is_err());
    assert_eq!(until_elected(&mut store), []);
}

#[test]
fn the_chunks_of_a_commit_that_was_cut_short_are_ignored_and_cleared() {
    let site = Shared::empty();
    site.commit(&[put("a", "1")]);
    (1..4).for_each(|number| site.put(&format!("trimtab/chunk/{number:016x}"), b"half"));
    site.commit(&[put("b", "2")]);
    assert_eq!((site.entries(), site.list("trimtab/chunk/").len()), (vec![entry("a", "1"), entry("b", "2")], 2));
}

#[test]
fn old_chunks_go_and_a_standby_keeps_up_across_sweeps_and_compactions() {
    let site = Shared::empty();
    let (mut leader, mut keen, mut late) = (site.leader("a:1"), site.manager("b:1"), site.manager("c:1"));
    leader.commit(&[put("doomed", "1")]).unwrap();
    assert!(keen.load().is_err() && late.load().is_err());
    leader.commit(&[("doomed".into(), None)]).unwrap();
    let (value, mut sizes) = (|round: usize| round.to_string().repeat(5_000), Vec::new());
    for round in 100..500 {
        leader.commit(&[put(&(round % 20).to_string(), &value(round))]).unwrap();
        if round % 7 == 0 {
            assert!(keen.load().is_err());
        }
        if round % 50 == 49 {
            site.compact();
            sizes.push(site.list("trimtab/chunk/").iter().map(|chunk| chunk.value.len()).sum::<usize>());
        }
    }
    // 6 MB were written, and 0.3 MB of them are live.
    assert!(sizes.iter().all(|&size| size < 1_500_000), "{sizes:?}");
    let mut expected = Vec::from_iter((480..500).map(|round| entry(&(round % 20).to_string(), &value(round))));
    expected.sort();
    drop(leader);
    assert!(until_elected(&mut keen) == expected);
    drop(keen);
    assert!(until_elected(&mut late) == expected);
}

#[test]
fn an_etcd_that_has_lost_commits_is_refused() {
    let site = Shared::empty();
    let mut store = site.leader("a:1");
    store.commit(&[put("old", "1")]).unwrap();
    site.delete("trimtab/");
    assert!(matches!(store.load(), Err(StoreError::Rewound(_))));
}

#[test]
fn a_manager_that_resigns_goes_to_the_end_of_the_line() {
    let site = Shared::empty();
    let (mut first, mut second) = (site.leader("a:1"), site.manager("b:1"));
    assert!(second.load().is_err());
    first.resign();
    assert_eq!(first.load(), Err(StoreError::Standby { leader: Some("b:1".into()) }));
}

#[test]
fn a_newer_format_or_a_missing_key_is_refused_untouched() {
    let site = Shared::empty();
    site.commit(&[put("a", "1")]);
    let refusal = || {
        let (revision, error) = (site.etcd.revision(), site.store().load().unwrap_err());
        assert_eq!(site.etcd.revision(), revision);
        error.to_string()
    };
    site.delete("trimtab/chunk/");
    assert!(refusal().contains("is damaged (a chunk from 0 to 1 is missing)"));
    site.put("trimtab/head", br#"{"version": 99}"#);
    assert!(refusal().contains("format version 99"));
    site.delete("trimtab/head");
    site.put("trimtab/chunk/0000000000000000", b"");
    assert!(refusal().contains("is damaged (trimtab/head is missing)"));
}

#[test]
fn the_layout_of_version_1_still_opens() {
    let site = Shared::empty();
    site.put("trimtab/head", br#"{"version":1,"term":7,"oldest":9,"first":10,"next":12}"#);
    site.put("trimtab/chunk/0000000000000009", b"not trimmed yet");
    site.put("trimtab/chunk/000000000000000a", b"\x0a\x06\x0a\x01a\x12\x011\x0a\x06\x0a\x01b");
    site.put("trimtab/chunk/000000000000000b", b"\x12\x012\x0a\x03\x0a\x01a");
    assert_eq!(site.entries(), [entry("b", "2")]);
}

#[test]
fn a_full_etcd_is_named_and_keeps_what_it_had() {
    let site = Shared::with(1, &["--quota-backend-bytes=2000000"]);
    let mut store = site.leader("a:1");
    store.commit(&[put("a", "1")]).unwrap();
    let error = (0..50).find_map(|round| store.commit(&[put("large", &format!("{round:02}").repeat(400_000))]).err());
    assert!(matches!(error, Some(StoreError::OverQuota(_))), "{error:?}");
    assert_eq!(store.load().unwrap()[0], entry("a", "1"));
}

#[test]
fn no_commit_is_lost_when_etcd_loses_its_leader() {
    let mut site = Shared::with(3, &[]);
    let mut store = site.manager("a:1");
    until_elected(&mut store);
    for round in 0..20 {
        if round == 10 {
            site.etcd.kill(site.etcd.leader());
        }
        while store.commit(&[put(&format!("{round:02}"), "x")]).is_err() {
            until_elected(&mut store);
        }
    }
    drop(store);
    assert_eq!(until_elected(&mut site.manager("b:1")).len(), 20);
}

#[test]
fn an_etcd_that_is_away_or_wrongly_given_is_named() {
    let url = format!("http://127.0.0.1:{}", trimtab_etcd::free_port());
    let error = Etcd::new(&EtcdSettings::new([&url]), "a:1").unwrap().load().unwrap_err().to_string();
    assert!(error.starts_with(&format!("etcd at {url} doesn't serve: Connection refused")), "{error}");
    let error = Etcd::new(&EtcdSettings::new(["http://me:secret@127.0.0.1:1"]), "a:1").err().unwrap().to_string();
    assert!(error.contains("may not hold a user") && !error.contains("secret"), "{error}");
}
