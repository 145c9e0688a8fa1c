//! The dashboard, in Chromium, on a real manager with real agents.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::browser::{Browser, MARKUP};
use crate::live::{Live, Process, until};
use crate::support::Folder;

const HEADLINE: &str = "#main h1";

fn open(address: &str) -> Browser {
    let mut browser = Browser::start();
    browser.set_width(1200);
    browser.open(&format!("http://{address}/"));
    browser.shows("body:is(.live, .locked)", "");
    browser
}

fn with_orders(hosts: usize) -> Live {
    let live = Live::with_hosts(hosts);
    live.run("apply cluster.yaml --wait").exits(0);
    live
}

/// As `curl` would.
fn get(address: &str, path: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn an_admin_pauses_drains_resumes_and_uncordons_by_clicking() {
    let live = with_orders(3);
    let mut browser = open(&live.address);
    browser.shows(HEADLINE, "All is well: 8 replicas of 4 partitions, with 3 hosts");

    browser.click("#host-a2 button");
    browser.shows("dialog", "Drain a2?");
    browser.click("dialog button[autofocus]");
    browser.click("#pause");
    browser.shows(HEADLINE, "Paused");

    browser.click("#host-a1 button");
    browser.click("dialog button[value=yes]");
    browser.shows("#steps", "waits for `resume`");
    browser.shows("#steps", "a1 → ");
    browser.shows("#hosts hgroup", "2 active and 1 draining");

    browser.click("#pause");
    browser.shows("#host-a1:has(i.closed)", "draining");
    browser.shows(HEADLINE, "All is well");
    assert!(!live.run("route orders").exits(0).stdout.contains("a1"));

    browser.click("#host-a1 button");
    browser.shows("#events", "uncordoned a1 by dashboard@127.0.0.1");
    browser.shows("#hosts hgroup", "3 active");

    let (activity, own) = (browser.activity(), format!("\"http://{}/", live.address));
    assert_eq!(activity.complaints, [""; 0]);
    assert!(activity.requests.iter().all(|url| url.starts_with(&own)), "{activity:?}");
}

#[test]
fn updates_come_without_a_reload_and_keep_focus_scroll_details_and_filter() {
    let live = with_orders(2);
    (0..9).for_each(|_| drop(live.run("cordon a1").exits(0)));
    let mut browser = open(&live.address);
    browser.type_into("#filter", "A1");
    browser.shows("#filtered", "A1");
    assert_eq!(browser.text("#host-a2"), "");
    browser.click("#events summary");
    let state =
        "[performance.timeOrigin, document.activeElement.tagName, document.querySelector('#events details').open,
                  document.querySelector('#filter').value, scrollY > 0]";
    let before = browser.evaluate(state);
    assert_eq!(before, json!([before[0], "SUMMARY", true, "A1", true]));

    live.run("uncordon a1").exits(0);
    browser.shows("#events", "uncordoned a1");
    assert_eq!(browser.evaluate(state), before);
    browser.click("#filtered button");
    browser.shows("#host-a2", "a2");
}

#[test]
fn an_empty_cluster_says_what_to_do_and_awkward_names_stay_text() {
    let live = Live::with_hosts(0);
    let mut browser = open(&live.address);
    browser.shows(".verdict:has(.busy)", "trimtab agent --name");

    let names = [format!("{MARKUP}&selector=a"), "שרת-1".into(), "x".repeat(200)];
    let _agents = [0, 1, 2].map(|index| {
        let mut agent = live.folder.command(&format!("agent --server {} --state s{index} --hook true", live.address));
        Process::new(agent.args(["--name", &names[index]]).spawn().unwrap())
    });
    browser.shows("#hosts hgroup", "3 active");
    let cluster = json!({
        "hosts": [{"name": names[0], "labels": {"zone": MARKUP}, "capacity": {MARKUP: 4}}],
        "tenants": [{"name": MARKUP}],
        "workloads": [{"name": "web", "tenant": MARKUP, "replicas": 4}],
    });
    live.folder.write("awkward.json", &cluster.to_string());
    live.run("apply awkward.json --wait").exits(1);
    browser.shows("#stuck", "web/0 lacks 1 replica");
    browser.shows("#hosts", "שרת-1");

    browser.click("#hosts button");
    browser.shows("dialog", MARKUP);
    browser.click("dialog button[value=yes]");
    browser.shows("#hosts tbody:first-of-type", "draining");
    browser.shows("#stuck-violation", "");
    for section in ["#stuck", "#hosts", "#workloads", "#tenants", "#events", "#outcome"] {
        assert!(browser.shows_markup_as_text(section), "{section}");
    }
    assert!(browser.fits_a_phone());
    assert_eq!(browser.activity().complaints, [""; 0]);
}

#[test]
fn a_refused_command_and_a_lost_manager_are_told() {
    let mut live = Live::with_hosts(2);
    let mut browser = open(&live.address);
    browser.click("#host-a1 button");
    browser.shows("dialog", "Drain a1?");
    live.run("remove a1").exits(0);
    browser.click("dialog button[value=yes]");
    browser.shows("#outcome.bad", "there is no host a1");

    live.manager.kill();
    browser.shows("#stale", "what is below is stale, since ");
    browser.shows("#host-a2", "a2");
    live.start_manager_again();
    until(|| browser.evaluate("document.querySelector('#stale').hidden") == true);
}

#[test]
fn without_a_script_the_page_still_says_how_things_stand() {
    let page = get(&with_orders(2).address, "/?filter=host%3Da2");
    for expected in ["content-security-policy: default-src 'none'", "All is well", "<bdi>a2</bdi>"] {
        assert!(page.contains(expected), "no {expected:?} in:\n{page}");
    }
    assert!(!page.contains("<bdi>a1</bdi>") && !page.contains("data-post="), "{page}");
}

#[test]
fn each_token_signs_in_to_what_its_role_may_see_and_do() {
    let folder = Folder::with_cluster(
        "tenants: [{name: shop}, {name: bank}]\nworkloads: [{name: carts, tenant: shop}, {name: ledger, tenant: bank}]",
    );
    let holders =
        ["ops --role admin", "wall --role reader", "ci --role tenant --tenant shop", "a --role agent --host a1"];
    let [admin, reader, tenant, agent] =
        holders.map(|holder| folder.run(&format!("token --tokens tokens.yaml --name {holder}")).exits(0).stdout);
    folder.write("token", &admin);
    let manager = Process::new(folder.spawn("serve --listen 127.0.0.1:0 --tokens tokens.yaml --log-format json"));
    let listening: Value = manager.says("listening").parse().unwrap();
    let address = listening["address"].as_str().unwrap();
    let flags = format!("--server {address} --token-file token");
    let _agent = Process::new(folder.spawn(&format!("agent --name a1 --state a1 --hook true {flags}")));
    manager.says("joined");
    folder.run(&format!("apply cluster.yaml --wait {flags}")).exits(0);
    assert!(!get(address, "/").contains("ledger"));

    let mut browser = open(address);
    let sign_in = |browser: &mut Browser, token: &str| {
        browser.type_into("#token", token.trim());
        browser.click("#sign-in button");
    };
    for (token, cause) in [("wrong", "unknown"), (&agent, "has the role agent")] {
        sign_in(&mut browser, token);
        browser.shows("#sign-in p", cause);
    }
    for (token, identity, sees_all) in [(&reader, "wall reader", true), (&tenant, "ci tenant", false)] {
        sign_in(&mut browser, token);
        browser.shows("#identity", identity);
        browser.shows("#workloads", "carts");
        assert_eq!(["ledger", "bank"].map(|name| browser.text("body").contains(name)), [sees_all; 2]);
        assert_eq!(browser.text("[data-post]"), "");
        browser.click("#sign-out");
        assert_eq!(browser.evaluate("[sessionStorage.length, main.textContent]"), json!([0, ""]));
    }
    sign_in(&mut browser, &admin);
    browser.click("#pause");
    browser.shows("#events", "still fail over by ops");
    assert!(!browser.activity().requests.iter().any(|url| url.contains(admin.trim())));

    browser.open(&format!("http://{address}/"));
    browser.shows("#identity", "ops admin");
}
