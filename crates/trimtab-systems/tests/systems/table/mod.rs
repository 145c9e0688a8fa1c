//! Tables of hosts and replicas.

mod columns;
mod export;
mod guesses;
mod numbers;
mod rvtools;
mod text;
mod workbooks;

use itertools::Itertools;
use trimtab_core::{Cluster, Planner, Quantity, Resources};
use trimtab_systems::Imported;
use trimtab_systems::table::{self, File, ImportOptions};

const HOSTS: &str = "Host,Zone,CPU,Memory (GiB),State\na1,Zürich,32,256,active\nb1,Genève,16,1024,draining\n";
const VMS: &str = "VM,Host,CPU,Memory (GiB),Pinned\nweb-1,a1,1.5,16,no\ndb-1,b1,8,64,yes\nnew,,2,4,\n";

/// Named `1.csv`, `2.csv` and so on, which says nothing of what they list.
fn files(texts: &[impl AsRef<[u8]>]) -> Vec<File> {
    texts.iter().zip(1..).map(|(text, number)| File::new(format!("{number}.csv"), text.as_ref())).collect()
}

fn with(change: impl FnOnce(&mut ImportOptions)) -> ImportOptions {
    let mut options = ImportOptions::default();
    change(&mut options);
    options
}

/// The cluster, which a planner accepts, and the notes.
#[track_caller]
fn import_with(files: &[File], options: &ImportOptions) -> (Cluster, String) {
    let Imported { cluster, notes, .. } = table::import(files, options).unwrap_or_else(|error| panic!("{error}"));
    Planner::new(cluster.clone()).unwrap_or_else(|invalid| panic!("{invalid}"));
    (cluster, notes.iter().map(|note| format!("{}: {note}", note.kind)).join("\n"))
}

#[track_caller]
fn import(texts: &[impl AsRef<[u8]>]) -> (Cluster, String) {
    import_with(&files(texts), &ImportOptions::default())
}

#[track_caller]
fn refusal_with(files: &[File], options: &ImportOptions) -> String {
    table::import(files, options).expect_err("the tables are accepted").to_string()
}

#[track_caller]
fn refusal(texts: &[impl AsRef<[u8]>]) -> String {
    refusal_with(&files(texts), &ImportOptions::default())
}

fn clean() -> Cluster {
    import(&[HOSTS, VMS]).0
}

fn resources(amounts: &[(&str, &str)]) -> Resources {
    amounts.iter().map(|&(name, amount)| (name, amount.parse::<Quantity>().unwrap())).collect()
}
