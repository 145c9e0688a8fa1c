use tonic::Status;
use trimtab_client::{Error, Key, Router, State, partition_of};
use trimtab_proto::v1;

use crate::manager::{Manager, soon};

pub fn routes(revision: u64, full: bool, partitions: impl IntoIterator<Item = usize>, leader: &str) -> v1::Routes {
    let route = |partition: usize| v1::Route {
        workload: "kv".into(),
        partition: partition.to_string(),
        leader: Some(leader.into()),
        ..v1::Route::default()
    };
    v1::Routes { revision, full, routes: partitions.into_iter().map(route).collect(), standbys: None }
}

async fn publish(manager: &Manager, router: &Router, routes: v1::Routes) {
    let (seen, revision) = (router.revision(), routes.revision);
    manager.set(|script| script.routes.push(routes));
    assert_eq!(soon(router.wait_for_change(seen)).await.unwrap(), revision);
}

/// The figures are from the reference implementation of XXH3.
#[test]
fn the_hash_is_the_documented_one() {
    for (key, of_12, of_1000) in [("", 10, 138), ("a", 7, 719), ("user:42", 6, 826), ("naïve", 4, 928)] {
        assert_eq!((partition_of(key, 12), partition_of(key, 1_000)), (Some(of_12), Some(of_1000)), "{key}");
    }
    assert_eq!(partition_of("a", 0), None);
}

#[tokio::test]
async fn a_key_is_located_among_the_partitions_in_order_as_they_change() {
    let manager = Manager::start().await;
    let router = Router::new(&manager.settings(), &["kv"]);
    let locates_among = |count| {
        let keys = (0..100).map(|key| key.to_string());
        keys.into_iter().all(|key| {
            router.locate("kv", &key).unwrap().key.partition() == partition_of(&key, count).unwrap().to_string()
        })
    };
    publish(&manager, &router, routes(1, true, 0..3, "a1")).await;
    assert!(locates_among(3));
    publish(&manager, &router, routes(2, false, 2..12, "b2")).await;
    assert!(locates_among(12));
    let leaders = Vec::from_iter(router.routes("kv").into_iter().flat_map(|route| route.leader));
    assert_eq!(leaders[..3], ["a1", "a1", "b2"]);
    publish(&manager, &router, routes(3, true, [], "")).await;
    assert_eq!(router.locate("kv", "a"), None);
}

#[tokio::test]
async fn routes_outlast_the_manager_and_catch_up_when_it_is_back() {
    let manager = Manager::start().await;
    let router = Router::new(&manager.settings(), &[]);
    publish(&manager, &router, routes(1, true, 0..2, "a1")).await;
    let ready = router.connection().state();
    manager.set(|script| script.error = Some(Status::unavailable("restarting")));
    assert!(!matches!(soon(router.connection().wait_for_change(&ready)).await, State::Ready(_)));
    assert_eq!(router.routes("kv").len(), 2);

    manager.set(|script| script.error = None);
    publish(&manager, &router, routes(2, false, [1], "b2")).await;
    assert_eq!(router.route(&Key::new("kv", "1")).unwrap().leader.unwrap(), "b2");

    router.connection().close();
    assert!(matches!(soon(router.wait_for_change(Some(2))).await, Err(Error::Closed)));
    assert_eq!(router.routes("kv").len(), 2);
}

#[tokio::test]
async fn routes_beyond_the_usual_limit_of_a_message_get_through() {
    let manager = Manager::start().await;
    let router = Router::new(&manager.settings(), &[]);
    publish(&manager, &router, routes(1, true, 0..5_000, &"h".repeat(1_000))).await;
    assert_eq!(router.routes("kv").len(), 5_000);
}
