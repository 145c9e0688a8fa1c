use serde_json::json;

use crate::browser::{Browser, MARKUP, Visit};
use crate::support::{Folder, LOPSIDED};

/// A partial plan that has every section, with markup for the name of one thing of each kind.
fn report_full_of_markup() -> Folder {
    let hosts = (0..30).map(|index| {
        let name = if index == 0 { MARKUP.into() } else { format!("h{index}") };
        let (zone, state) = if index == 0 { (MARKUP, "draining") } else { ("east", "active") };
        json!({"name": name, "capacity": {MARKUP: 10}, "labels": {MARKUP: zone}, "state": state})
    });
    let cluster = json!({
        "hosts": Vec::from_iter(hosts),
        "tenants": [{"name": MARKUP}],
        "workloads": [
            {"name": "huge", "tenant": MARKUP, "resources": {MARKUP: 11}},
            {"name": "stuck", "pinned": true, "resources": {MARKUP: 1}},
            {"name": "web", "partitions": 40, "resources": {MARKUP: 2}},
        ],
        "assignment": {"stuck": {"0": [MARKUP]}, "web": {"0": [MARKUP]}},
    });
    let folder = Folder::with_cluster(&cluster.to_string());
    folder.run("report cluster.yaml -o report.html").exits(1).says("Partial plan");
    folder
}

#[test]
fn in_a_browser_the_page_is_silent_loads_nothing_and_shows_names_as_text() {
    let (folder, mut browser) = (report_full_of_markup(), Browser::start());
    assert_eq!(browser.visit(&folder.path("report.html")), Visit::default());
    for section in ["#unplaced", "#broken", "#utilisation", "#zones", "#tenants", "#hosts", "#waves"] {
        assert!(browser.shows_markup_as_text(section), "{section}");
    }
    assert!(browser.fits_a_phone());

    let backgrounds = [("screen", "light"), ("screen", "dark"), ("print", "dark")].map(|(media, scheme)| {
        browser.set_media(media, scheme);
        browser.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor")
    });
    assert_eq!(backgrounds, ["rgb(255, 255, 255)", "rgb(23, 27, 34)", "rgb(255, 255, 255)"]);
}

#[test]
fn a_bad_page_trips_each_check_and_the_security_policy_would_contain_it() {
    let (folder, mut browser) = (report_full_of_markup(), Browser::start());
    folder.write("bad.html", &format!("<body style='width: 900px'>{MARKUP}"));
    let visit = browser.visit(&folder.path("bad.html"));
    assert!(visit.requests.iter().any(|url| url.contains("stray.png")), "{visit:?}");
    assert!(visit.complaints.iter().any(|complaint| complaint.contains(r#""type":"error""#)), "{visit:?}");
    assert!(!browser.shows_markup_as_text("body") && !browser.fits_a_phone());

    let script = "<script>document.title = 'ran'</script></main>";
    folder.write("tampered.html", &folder.read("report.html").replace("</main>", script));
    let visit = browser.visit(&folder.path("tampered.html"));
    assert!(visit.complaints.iter().any(|complaint| complaint.contains("Content Security Policy")), "{visit:?}");
    assert_ne!(browser.evaluate("document.title"), "ran");
}

#[test]
fn the_same_input_gives_the_same_bytes_in_a_file_or_a_pipe() {
    let folder = report_full_of_markup();
    assert_eq!(folder.run("report cluster.yaml -o - --threads 1").exits(1).stdout, folder.read("report.html"));
}

#[test]
fn a_plan_file_is_drawn_with_its_what_if_flags() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml --drain a -o plan.json").exits(0);
    let answer = folder.run("report cluster.yaml --plan plan.json -o r.html --format json").exits(0).json();
    assert_eq!(answer, json!({"report": "r.html", "status": "ok", "safe": true, "stale": false, "fault": null}));
    let page = folder.read("r.html");
    assert!(page.contains("2 moves in 1 wave") && page.contains("--drain a"));
}

#[test]
fn an_unsafe_plan_is_not_drawn() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.write("r.html", "yesterday's");
    folder.run("report cluster.yaml --plan plan.json --fail b -o r.html").exits(1).says("Not safe");
    let piped = folder.run("report cluster.yaml --plan plan.json --fail b -o -").exits(1);
    assert!(piped.stdout.is_empty() && piped.stderr.contains("Not safe"));
    assert_eq!(folder.read("r.html"), "yesterday's");
}

#[test]
fn bad_usage_writes_nothing() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("report cluster.yaml -o cluster.yaml").refuses_for(&["overwrite the cluster file"]);
    folder.run("report cluster.yaml --plan plan.json -o plan.json").refuses_for(&["overwrite the plan file"]);
    folder.run("report cluster.yaml --plan plan.json --repair-only -o r.html").refuses_for(&["--repair-only"]);
    folder.run("report cluster.yaml -o nowhere/r.html").refuses_for(&["can't write nowhere/r.html"]);
    folder.run("report cluster.yaml -o - --format json").refuses_for(&["standard output"]);
    assert_eq!(folder.file_count(), 2);
}
