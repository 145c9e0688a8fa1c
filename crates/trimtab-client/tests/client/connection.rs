use tonic::Status;
use trimtab_client::{Connection, Router, Settings, State};
use trimtab_proto::{redirect, v1};

use crate::manager::{Manager, soon};
use crate::router::routes;

async fn serving() -> Manager {
    let manager = Manager::start().await;
    manager.set(|script| script.routes.push(routes(1, true, [0], "a1")));
    manager
}

async fn until_ready(connection: &Connection, manager: &Manager) {
    let mut state = connection.state();
    while !matches!(&state, State::Ready(peer) if peer.address == manager.address) {
        state = soon(connection.wait_for_change(&state)).await;
    }
}

fn weight(connection: &Connection, manager: &Manager) -> Option<f64> {
    connection.picker().weights().into_iter().find(|(peer, _)| peer.address == manager.address).map(|(_, it)| it)
}

#[tokio::test]
async fn connecting_is_not_yet_success() {
    let manager = Manager::start().await;
    let router = Router::new(&manager.settings(), &[]);
    manager.until(|script| script.calls == 1).await;
    assert!(matches!(router.connection().state(), State::Connecting(_)));
    assert_eq!(weight(router.connection(), &manager), Some(0.0));
    manager.set(|script| script.routes.push(routes(1, true, [0], "a1")));
    until_ready(router.connection(), &manager).await;
    assert_eq!(weight(router.connection(), &manager), Some(5.0));
}

#[tokio::test]
async fn a_redirect_is_followed_and_is_no_failure() {
    let (standby, leader) = (serving().await, serving().await);
    standby.set(|script| script.error = Some(redirect(&leader.address)));
    let router = Router::new(&standby.settings(), &[]);
    until_ready(router.connection(), &leader).await;
    assert_eq!(weight(router.connection(), &standby), Some(0.0));
}

#[tokio::test]
async fn it_learns_of_standbys_as_they_come_and_go_and_turns_to_one_after_a_failure() {
    let (first, second) = (serving().await, serving().await);
    let retired = serving().await;
    let router = Router::new(&first.settings(), &[]);
    for (revision, standby) in [(2, &retired), (3, &second)] {
        let standbys =
            Some(v1::Standbys { peers: vec![v1::Peer { id: "m".into(), address: standby.address.clone() }] });
        first.set(|script| script.routes.push(v1::Routes { revision, standbys, ..v1::Routes::default() }));
        while router.revision() != Some(revision) {
            soon(router.wait_for_change(router.revision().filter(|&seen| seen != revision))).await.unwrap();
        }
        assert_eq!(weight(router.connection(), standby), Some(0.0));
    }
    assert_eq!(weight(router.connection(), &retired), None);
    assert_eq!(second.script.borrow().calls, 0, "it sticks to one that answers");
    first.set(|script| script.error = Some(Status::internal("broken")));
    until_ready(router.connection(), &second).await;
    assert!(weight(router.connection(), &first).unwrap() < 0.0);
}

#[tokio::test]
async fn a_standby_is_told_who_has_failed() {
    let (standby, leader) = (serving().await, serving().await);
    standby.set(|script| script.error = Some(redirect(&leader.address)));
    leader.set(|script| script.error = Some(Status::internal("broken")));
    let _router = Router::new(&standby.settings(), &[]);
    standby.until(|script| script.failed.as_ref() == Some(&leader.address)).await;
}

#[tokio::test]
async fn a_reset_calls_again_and_nothing_reopens_what_is_closed() {
    let manager = serving().await;
    let router = Router::new(&manager.settings(), &[]);
    let connection = router.connection().clone();
    until_ready(&connection, &manager).await;
    connection.reset();
    until_ready(&connection, &manager).await;
    assert_eq!((manager.script.borrow().calls, weight(&connection, &manager)), (2, Some(7.5)));
    drop(router);
    connection.reset();
    assert_eq!(soon(connection.wait_for_change(&State::Closed)).await, State::Closed);
}

#[test]
fn an_address_is_a_host_and_a_port() {
    let settings = Settings::new([" m1:7070", "http://10.0.0.1:80/", "[::1]:7070"]).unwrap();
    assert_eq!(settings.servers(), ["m1:7070", "10.0.0.1:80", "[::1]:7070"]);
    for wrong in ["", "m1", ":7070", "m1:70700", "m1:7070/v1", "ftp://m1:7070", "me@m1:7070"] {
        assert!(Settings::new([wrong]).is_err(), "{wrong}");
    }
}
