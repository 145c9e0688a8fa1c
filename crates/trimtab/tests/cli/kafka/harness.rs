//! Apache Kafka itself, which `tools/kafka/setup.sh` installs. `tools/kafka/Cluster.java` lists the orders that it takes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Folder, Run};

pub const LATEST: &str = "kafka";
pub const THREE: &str = "kafka-3.9.2";

/// The replicas of each partition, as in `orders/0` and `1,2`.
pub type Lists = BTreeMap<String, String>;

pub struct Kafka {
    process: Child,
    pub tools: PathBuf,
    pub address: String,
    pub folder: Folder,
}

impl Kafka {
    pub fn start() -> Self {
        Self::start_in(Folder::with_cluster(""), LATEST, false)
    }

    /// A secure one takes its certificates from the folder.
    pub fn start_in(folder: Folder, version: &str, is_secure: bool) -> Self {
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../target/tools/{version}/bin"));
        let (mut command, log) =
            (Command::new(tools.join("cluster")), std::fs::File::create(folder.path("cluster.log")));
        command.arg(folder.path("data")).args(is_secure.then(|| folder.path("")));
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.unwrap()).spawn();
        let process = process.expect("Kafka must be installed: run tools/install.sh test");
        let mut kafka = Self { process, tools, address: String::new(), folder };
        kafka.address = kafka.order("start 1 a");
        kafka
    }

    pub fn order(&mut self, line: &str) -> String {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
        let answer = BufReader::new(self.process.stdout.as_mut().unwrap()).lines().next();
        answer.unwrap_or_else(|| panic!("`{line}` failed:\n{}", self.folder.read("cluster.log"))).unwrap()
    }

    pub fn orders(&mut self, lines: &[&str]) {
        lines.iter().for_each(|line| _ = self.order(line));
    }

    /// One that is being reassigned ends in `*`, and one that its first replica doesn't lead in `!`.
    pub fn lists(&mut self) -> Lists {
        let lists = self.order("lists");
        lists.split(' ').filter_map(|it| it.split_once('=')).map(|(title, list)| (title.into(), list.into())).collect()
    }

    /// Each broker learns of a change a moment after the others.
    pub fn comes_to<T: PartialEq + std::fmt::Debug>(&mut self, expected: T, mut look: impl FnMut(&mut Self) -> T) {
        let start = Instant::now();
        while look(self) != expected && start.elapsed() < Duration::from_secs(30) {
            std::thread::sleep(Duration::from_millis(100));
        }
        assert_eq!(look(self), expected);
    }

    pub fn ends_with(&mut self, lists: &Lists, limits: &str) {
        self.comes_to((lists.clone(), limits.into()), |kafka| (kafka.lists(), kafka.order("limits")));
    }

    /// A command of trimtab's, for this cluster.
    pub fn at(&self, arguments: &str) -> String {
        format!("{} --bootstrap-server {}", arguments.trim(), self.address)
    }

    pub fn trimtab(&self, arguments: &str) -> Run {
        self.folder.run(&self.at(arguments))
    }

    /// Imports and plans, and gives the lists that the plan ends with.
    pub fn plan_live(&self, import_flags: &str, plan_flags: &str) -> Lists {
        self.trimtab(&format!("import kafka -o cluster.yaml --capacity disk=1Gi {import_flags}")).exits(0);
        lists_of(
            &self
                .folder
                .run(format!("plan cluster.yaml -o plan.json --format json {plan_flags}").trim())
                .exits(0)
                .json(),
        )
    }
}

impl Drop for Kafka {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub fn lists_of(plan: &Value) -> Lists {
    let host = |replica: &Value| replica.as_str().or(replica["host"].as_str()).unwrap().to_owned();
    let mut lists = Lists::new();
    for (topic, partitions) in plan["assignment"].as_object().unwrap() {
        for (number, list) in partitions.as_object().unwrap() {
            lists.insert(format!("{topic}/{number}"), list.as_array().unwrap().iter().map(host).join(","));
        }
    }
    lists
}

pub fn holds(lists: &Lists, broker: &str) -> bool {
    lists.values().any(|list| list.split(',').contains(broker))
}
