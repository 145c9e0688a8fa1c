//! What the page says of clusters of each size and goal.

mod dashboard;

use trimtab_core::{Cluster, Goal, Host, HostState, Op, Options, Plan, Planner, Step, Unplaced, Violation, Workload};
use trimtab_report::Report;

/// Hosts of 10 CPUs, each with one replica of 2.
fn even(hosts: usize, name: impl Fn(usize) -> String) -> Cluster {
    let host = |index| Host::new(name(index)).with_capacity("cpu", 10).with_label("zone", format!("z{}", index % 4));
    let web = Workload::new("web").with_partitions(hosts as u64).with_resource("cpu", 2);
    let mut cluster = Cluster::new((0..hosts).map(host), [web]);
    (0..hosts).for_each(|index| cluster.assignment.set("web", index.to_string(), [name(index).as_str()]));
    cluster
}

fn plain(index: usize) -> String {
    format!("h{index}")
}

/// The words of a page, one space apart.
fn words(html: &str) -> String {
    let body = html.split_once("<body>").map_or(html, |(_, body)| body);
    let texts = body.split('<').filter_map(|tag| Some(tag.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn planned(cluster: Cluster) -> String {
    let mut planner = Planner::new(cluster).unwrap();
    let plan = planner.plan(&Options::default()).unwrap();
    words(&Report::new(&planner, &plan).to_html())
}

/// The page of a plan that changes nothing, and says whatever `amend` makes it say.
fn unplanned(cluster: Cluster, amend: impl FnOnce(&mut Plan)) -> String {
    let mut plan = Plan::default();
    plan.assignment = cluster.assignment.clone();
    amend(&mut plan);
    Report::new(&Planner::new(cluster).unwrap(), &plan).to_html()
}

#[track_caller]
fn assert_says(page: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(page.contains(phrase), "no {phrase:?} in:\n{page}"));
}

#[test]
fn a_few_hosts_each_show_their_load_before_and_after() {
    let mut cluster = even(2, plain);
    cluster.assignment.set("web", "1", ["h0"]);
    let expected = ["1 move in 1 wave", "Out of tolerance 2 → 0", "h0 40% → 20%", "h1 0% → 20%", "h0 → h1"];
    assert_says(&planned(cluster), &expected);
}

#[test]
fn other_goals_speak_of_hosts_in_use_and_of_no_band() {
    for (goal, in_use) in [(Goal::Pack, "Hosts in use 5 → 1 of 5"), (Goal::Fit, "Hosts in use 5 of 5")] {
        let mut cluster = even(5, plain);
        cluster.policy.goal = goal;
        let page = planned(cluster);
        assert_says(&page, &[in_use]);
        assert!(!page.contains("tolerance") && !page.contains("band"), "{page}");
    }
}

#[test]
fn one_host_in_trouble_among_thousands_is_counted_and_listed_first() {
    let mut cluster = even(3000, plain);
    cluster.hosts[2345].state = HostState::Draining;
    let page = words(&unplanned(cluster, |_| {}));
    assert_says(&page, &["1 not yet emptied", "Host cpu h2345 draining", "Not shown: 2,750 more hosts"]);
}

#[test]
fn pools_with_means_of_their_own_get_no_common_band() {
    let mut cluster = even(40, plain);
    cluster.policy.balance_within = Some("zone".into());
    for host in cluster.hosts.iter_mut().step_by(4) {
        host.capacity.set("cpu", 4_u64);
    }
    assert_says(&planned(cluster), &["Nothing to do", "20% to 50% bands differ by host", "All within tolerance"]);
}

#[test]
fn the_limit_is_the_policys_share_of_capacity() {
    let mut cluster = even(2, plain);
    cluster.policy.max_utilization.insert("cpu".into(), 0.3);
    cluster.assignment.set("web", "1", ["h0"]);
    assert_says(&words(&unplanned(cluster, |_| {})), &["h0 over a limit 40%", "h1 below the band 0%"]);
}

#[test]
fn ten_thousand_long_names_and_a_million_steps_stay_under_five_megabytes() {
    let name = |index| format!("{}{index}", "\"".repeat(200));
    let mut cluster = even(10_000, name);
    for (index, host) in cluster.hosts.iter_mut().enumerate() {
        host.capacity.extend((0..8).map(|resource| (name(resource), 10 + index as u64 % 90)));
        host.labels.extend((0..5).map(|label| (name(label).into(), name(index % 16).into())));
    }
    cluster.workloads[0].resources.extend((0..8).map(|resource| (name(resource), 9_u64)));
    let html = unplanned(cluster, |plan| {
        plan.waves = vec![vec![Step::new("web", "0", Op::Add("h".into()), "replicas"); 100]; 10_000];
        let wordy = Step::new(name(0), name(0), Op::Move { from: name(0).into(), to: name(1).into() }, name(0));
        plan.waves[..20].fill(vec![wordy; 100]);
        let cause = trimtab_core::Cause::Recorded { facts: Default::default(), message: name(0).repeat(10) };
        let (mut unplaced, violation) = (Unplaced::default(), Violation::new("capacity", cause));
        unplaced.count = 1;
        (plan.unplaced, plan.violations) = (vec![unplaced; 10_000], vec![violation; 10_000]);
    });
    assert!(html.len() < 5_000_000, "{} bytes", html.len());
    assert_says(
        &words(&html),
        &["2,000 moves and 998,000 adds in 10,000 waves", "9,988 more waves", "9,960 more places"],
    );
}

#[test]
fn a_cluster_with_nothing_to_measure_still_gets_a_page() {
    let page = planned(Cluster::new([Host::new("a")], []));
    assert_says(&page, &["Nothing to do", "Hosts in use 0 of 1"]);
}

#[test]
fn characters_that_would_reorder_the_page_are_spelt_out() {
    assert_says(&planned(even(1, |_| "a\u{202e}b".into())), &[r"a\u{202e}b"]);
}
