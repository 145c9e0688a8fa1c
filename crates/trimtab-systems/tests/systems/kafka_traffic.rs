//! A table of traffic, and the plans that balance it.

use itertools::Itertools;
use serde_json::json;
use trimtab_core::{Options, Planner, Quantity};
use trimtab_format::Error;
use trimtab_systems::Imported;
use trimtab_systems::kafka::{self, ImportOptions};
use trimtab_systems::table::File;

use crate::{assert_says, sources};

const HEADER: &str = "topic,partition,bytes_in,bytes_out\n";

fn import(texts: &[&str], traffic: &str) -> Result<Imported, Error> {
    let mut options = ImportOptions::default();
    options.hosts.capacity.set("disk", 10_u64.pow(12));
    (options.traffic, options.no_racks) = (Some(File::new("traffic.csv", traffic)), true);
    kafka::import(&sources(texts), &options)
}

fn described(topic: &str, lists: &[Vec<usize>]) -> String {
    let line = |(number, list): (usize, &Vec<usize>)| {
        let (leader, list) = (list[0], list.iter().join(","));
        format!("Topic: {topic} Partition: {number} Leader: {leader} Replicas: {list} Isr: {list}\n")
    };
    lists.iter().enumerate().map(line).join("")
}

fn orders() -> String {
    described("orders", &[vec![1, 2, 3], vec![1, 2, 3], vec![1, 2, 3]]) + &described("idle", &[vec![2]])
}

#[test]
fn each_replica_takes_the_bytes_in_and_the_leader_sends_them_to_each_follower_too() {
    let Imported { cluster, notes, .. } =
        import(&[&orders()], &format!("{HEADER}orders,0,100,30\norders,1,300,50\ngone,0,1,1\n")).unwrap();
    let loads = cluster.workloads[1]
        .overrides
        .values()
        .map(|own| (own.resources.get("bytes_in"), own.leader_resources.get("bytes_out")));
    let expected =
        [(100, 230), (300, 650), (200, 440)].map(|(one, other)| (Some(Quantity::from(one)), Some(other.into())));
    assert_eq!(loads.collect_vec(), expected);
    assert_says(
        &notes.iter().join("\n"),
        &["mean of their topic: orders/2", "have none: idle", "doesn't have: gone/0"],
    );
    assert!(cluster.hosts.iter().all(|host| host.capacity.get("bytes_out").is_none()), "a capacity is invented");
}

#[test]
fn leader_changes_alone_even_out_the_bytes_out_where_they_can() {
    let traffic = format!("{HEADER}orders,0,100,900\norders,1,100,900\norders,2,100,900\n");
    let cluster = import(&[&described("orders", &vec![vec![1, 2, 3]; 3])], &traffic).unwrap().cluster;
    let summary = Planner::new(cluster).unwrap().plan(&Options::default()).unwrap().summary;
    assert_eq!((summary.moves, summary.leads, summary.imbalance_after["bytes_out"]), (0, 2, 0.0));
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let clean = import(&[&orders()], &format!("{HEADER}orders,0,1500.5,2000000\n")).unwrap().cluster;
    for text in [
        "\u{FEFF}Topic;Partition;Bytes In;Bytes Out\r\norders;0;1.500,5;2.000.000\r\n\r\n",
        "sep=|\nbytes_out|note|bytes_in|partition|topic\n2e6|busy|1500.5|0.0|orders",
        "topic\tpartition\tbytes_in\tbytes_out\n orders \t0\t1,500.5\t2 MB/s\n",
        "\"topic\", \"partition\", \"bytes_in\", \"bytes_out\"\n\"orders\", \"0\", \"1500.5\", \"2000000\"\n",
    ] {
        assert_eq!(import(&[&orders()], text).unwrap().cluster, clean, "{text}");
    }
}

#[test]
fn a_mistake_in_a_table_names_its_row() {
    for (text, words) in [
        ("topic,partition,bytes_in\norders,0,1".to_owned(), "row 1: there is no column `bytes_out`"),
        (format!("{HEADER}orders,0,NaN,1"), "row 2: bytes_in: expected a number of bytes, but found `NaN`"),
        (format!("{HEADER}orders,0,1,-5"), "row 2: bytes_out: expected a number"),
        (format!("{HEADER}orders,0,1,8 Mb/s"), "row 2: bytes_out: expected a number"),
        (format!("{HEADER}orders,0,,1"), "row 2: bytes_in is empty"),
        (format!("{HEADER}orders,0,1,024,7"), "row 2: this row has more cells"),
        (format!("{HEADER}orders,0,\"1,024\",7"), "may group thousands"),
        (format!("{HEADER}orders,all,1,1"), "row 2: expected a partition's number"),
        (format!("{HEADER}orders,0,1,1\norders,0,2,2"), "row 3: orders/0 is in row 2 too"),
        (format!("{HEADER}other,0,1,1"), "no partition of this cluster"),
        (String::new(), "traffic.csv is empty"),
    ] {
        assert_says(&import(&[&orders()], &text).unwrap_err().to_string(), &[words]);
    }
}

#[test]
fn new_brokers_are_filled_evenly_for_little_more_than_their_share_of_bytes() {
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut topics, mut traffic, mut total) = (String::new(), HEADER.to_owned(), 0);
    let mut dirs = vec![vec![Vec::new(); 3]; 8];
    for topic in 0..60 {
        let (size, rate) = (1e8 * 100_f64.powf(rng.f64()), 1e3 * 100_f64.powf(rng.f64()));
        let lists = (0..12).map(|number| (0..3).map(|at| (topic + number + 2 * at) % 6).collect_vec()).collect_vec();
        for (number, list) in lists.iter().enumerate() {
            let factor = 0.5 + rng.f64();
            traffic += &format!("t{topic},{number},{},{}\n", rate * factor, rate * factor * (topic % 4) as f64);
            for &broker in list {
                dirs[broker][rng.usize(0..3)]
                    .push(json!({"partition": format!("t{topic}-{number}"), "size": (size * factor) as u64}));
                total += (size * factor) as u64;
            }
        }
        topics += &described(&format!("t{topic}"), &lists);
    }
    let broker = |(id, dirs): (usize, &Vec<_>)| {
        let dirs = dirs
            .iter()
            .enumerate()
            .map(|(at, logs)| json!({"logDir": format!("/d{at}"), "error": null, "partitions": logs}));
        json!({"broker": id, "logDirs": dirs.collect_vec()})
    };
    let log_dirs = json!({"version": 1, "brokers": dirs.iter().enumerate().map(broker).collect_vec()}).to_string();
    let cluster = import(&[&topics, &log_dirs], &traffic).unwrap().cluster;
    let summary = Planner::new(cluster).unwrap().plan(&Options::default()).unwrap().summary;
    assert!(["disk", "bytes_in", "bytes_out"].iter().all(|&resource| summary.imbalance_after[resource] <= 0.05));
    assert!(summary.unmet_wishes.is_empty() && summary.device_imbalance_after["disk"] <= 0.05);
    assert!(summary.move_cost.to_f64() <= 1.15 * total as f64 * 2.0 / 8.0, "{} of {total}", summary.move_cost);
}
