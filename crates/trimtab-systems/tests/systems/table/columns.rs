use trimtab_core::HostState;
use trimtab_systems::table::File;

use super::{HOSTS, VMS, clean, files, import, import_with, refusal, refusal_with, resources, with};
use crate::{assert_says, cluster};

#[test]
fn two_tables_make_a_cluster_and_each_column_is_accounted_for() {
    let expected = "
hosts:
  - {name: a1, capacity: {cpu: 32, memory: 256Gi}, labels: {zone: Zürich}}
  - {name: b1, capacity: {cpu: 16, memory: 1Ti}, labels: {zone: Genève}, state: draining}
workloads:
  - {name: db-1, resources: {cpu: 8, memory: 64Gi}, pinned: true}
  - {name: new, resources: {cpu: 2, memory: 4Gi}}
  - {name: web-1, resources: {cpu: 1.5, memory: 16Gi}}
assignment: {db-1: {'0': [b1]}, web-1: {'0': [a1]}}";
    let (imported, notes) = import(&[HOSTS, VMS]);
    assert_eq!(imported, cluster(&[expected]));
    assert_says(&notes, &["1.csv lists hosts", "`Zone` is the label zone", "`Memory (GiB)` is memory, in GiB"]);
}

#[test]
fn the_order_of_files_and_rows_makes_no_difference() {
    let reversed = |text: &str| {
        let mut lines: Vec<_> = text.lines().collect();
        lines[1..].reverse();
        lines.join("\n")
    };
    assert_eq!(import(&[reversed(VMS), reversed(HOSTS)]).0, clean());
}

#[test]
fn headers_are_known_by_their_usual_spellings() {
    for (hosts, vms) in [
        ("NODE, zone ,cores,memory_gib,STATE", "name,node,vcpu,mem [Gi],pinned"),
        ("Server,Zone,CPUs,RAM in GiB,State", "Work load,Server,v_CPU,ram-gib,Pinned?"),
        ("# Host,Zone,# Cores,Total memory (Gi B),State", "Pod,Node,CPU requests,Memory （GiB）,Pinned"),
        ("Name,Zone,NumCpu,MemoryTotalGiB,ConnectionState", "Name,VMHost,NumCpu,MemoryGiB,Pinned"),
    ] {
        let headed = |header, text: &str| format!("{header}\n{}", text.split_once('\n').unwrap().1);
        assert_eq!(import(&[headed(hosts, HOSTS), headed(vms, VMS)]).0, clean(), "{hosts}");
    }
}

#[test]
fn rows_that_share_a_partition_are_its_replicas() {
    let hosts = "Host,Disk,Cost,Taints\na,9,$2.5,\"ssd, old\"\nb,9,1,\n";
    let shards = "Workload,Shard,Host,Disk,Tenant,Group,Tolerate,Pinned\n\
                  log,x,a,1,shop,g,old;ssd,\nlog,x,b,2,,,,\nlog,y,a,3,shop,,,yes\n";
    let expected = "
hosts: [{name: a, capacity: {disk: 9}, cost: 2.5, taints: [old, ssd]}, {name: b, capacity: {disk: 9}}]
tenants: [{name: shop}]
groups: [{name: g}]
workloads:
  - {name: log, tenant: shop, groups: [g], tolerate: [old, ssd], partitions: [x, y], replicas: 2, resources: {disk: 2},
     overrides: {y: {resources: {disk: 3}, replicas: 1, pinned: true}}}
assignment: {log: {x: [a, b], y: [a]}}";
    let (imported, notes) = import(&[hosts, shards]);
    assert_eq!(imported, cluster(&[expected]));
    assert_says(&notes, &["as large as the largest: log", "never share a host: g", "disk has no unit"]);
    assert_eq!(import(&[hosts, "Workload,Replicas\nlog,2"]).0.workloads[0].replicas, 2);
}

#[test]
fn only_the_name_is_required() {
    let files = [File::new("nodes.csv", "name\na\nb\n"), File::new("other.csv", "name\nweb server\n")];
    let expected = cluster(&["{hosts: [{name: a}, {name: b}], workloads: [{name: web server}]}"]);
    assert_eq!(import_with(&files, &with(|_| {})).0, expected);
}

#[test]
fn a_flag_settles_which_table_is_which() {
    let files = files(&["Name,CPU\na,4", "Name,CPU\nweb,1"]);
    assert_says(&refusal_with(&files, &with(|_| {})), &["1.csv could list hosts or replicas", "--hosts '1.csv'"]);
    assert_eq!(import_with(&files, &with(|it| it.host_tables = vec!["2.csv".into()])).0.hosts[0].name, "web");
    assert_says(&refusal_with(&files, &with(|it| it.host_tables = vec!["3.csv".into()])), &["--hosts 3.csv"]);
}

#[test]
fn flags_say_what_other_columns_are() {
    let files = files(&["Rechner;Kerne;GPU;Pool\na;8;2;x\n", "VM;Rechner;Kerne;num_gpu;Pool\nweb;a;1;1;x\n"]);
    let mut options = with(|it| {
        it.columns = ["rechner=host", "Kerne=cpu", "replicas.Pool=require"].map(Into::into).into();
        it.resources = ["GPU", "num_gpu=gpu"].map(Into::into).into();
    });
    let expected = "
hosts: [{name: a, capacity: {cpu: 8, gpu: 2}, labels: {pool: x}}]
workloads: [{name: web, resources: {cpu: 1, gpu: 1}, require: {pool: x}}]
assignment: {web: {'0': [a]}}";
    assert_eq!(import_with(&files, &options).0, cluster(&[expected]));
    options.resources.push("GUP".into());
    assert_says(&refusal_with(&files, &options), &["--resource GUP: there is no such column"]);
}

#[test]
fn a_column_that_seems_to_matter_but_is_not_read_gets_a_warning() {
    let (_, notes) = import(&["Host,RAM used,Health,Cluster\na,5,down,x\n", "VM,Cluster\nweb,x\n"]);
    let flags = ["--column 'hosts.RAM used'=memory", "--column hosts.Health=state", "replicas.Cluster=require"];
    assert_says(&notes, &flags);
}

#[test]
fn an_unknown_first_column_may_hold_the_names() {
    let (imported, notes) = import(&["sn,cpu_milli,memory_mib\nn1,32000,1024\n", "pod,cpu_milli\np,500\n"]);
    assert_eq!(imported.hosts[0].capacity, resources(&[("cpu", "32"), ("memory", "1Gi")]));
    assert_says(&notes, &["a first column holds the names", "`sn` in 1.csv"]);
}

#[test]
fn a_capacity_that_no_table_has_is_ample_unless_it_is_given() {
    let (imported, notes) = import(&[VMS]);
    assert_eq!(imported.hosts[1].capacity, resources(&[("cpu", "11.5e6"), ("memory", "84000000Gi")]));
    assert_eq!(imported.policy.balance.unwrap(), ["replicas", "leaders"]);
    assert_eq!(import(&["Host,CPU\na1,32\nb1,32", VMS]).0.policy.balance.unwrap(), ["cpu", "leaders"]);
    assert_eq!(clean().policy.balance, None);
    assert_says(&notes, &["fit is unchecked. Import with --capacity memory=AMOUNT"]);
    assert_eq!(Vec::from_iter(imported.policy.unchecked.into_keys()), ["cpu", "memory"]);

    let options = with(|it| {
        (it.hosts.capacity, it.hosts.down) = (resources(&[("cpu", "9"), ("memory", "1Ti")]), vec!["b1".into()])
    });
    let (imported, _) = import_with(&files(&["Host,CPU\na1,32\nb1,\n", VMS]), &options);
    assert_eq!(imported.hosts[0].capacity, resources(&[("cpu", "32"), ("memory", "1Ti")]));
    assert_eq!((&imported.hosts[1].capacity, imported.hosts[1].state), (&options.hosts.capacity, HostState::Down));
}

#[test]
fn a_host_is_found_whatever_its_case_or_leading_zeros() {
    let (imported, notes) = import(&["Host\n007\nesx-a\n", "VM,Host\nx,7\ny,ESX-A\n"]);
    assert_eq!(imported.assignment.get("x", "0")[0].host, "007");
    assert_says(&notes, &["7 is 007, ESX-A is esx-a"]);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (table, words) in [
        ("VM,Host\nx,a1\ny,c9", ["2.csv, row 3, column B (Host)", "`c9`", "--add-missing-hosts"]),
        ("VM,Host\nx,a1.example.com", ["row 2", "is not in the table of hosts", "did you mean `a1`"]),
        ("VM,Host\nx,a1\nx,a1", ["row 3", "`x` is on `a1` in an earlier row", "Partition"]),
        ("VM,Host,CPU\nx,a1,1\n,a1,2", ["row 3", "column A", "the name is missing"]),
        ("VM,Tenant\nx,shop\nx,bank", ["row 3", "`bank`", "earlier row"]),
        ("VM,Pinned\nx,maybe", ["row 2", "expected yes or no", "`maybe`"]),
        ("VM,Replicas\nx,0", ["row 2", "from 1 up", "`0`"]),
        ("VM,CPU,Cores\nx,1,2", ["row 1", "B (CPU) and C (Cores)", "--column replicas.Cores=ignore"]),
        ("VM,CPU\n1.23457E+11,1", ["row 2", "a rounded number", "as text"]),
        ("VM,CPU\n1-Mar,1", ["row 2", "a date", "as text"]),
        ("VM,Host\nx,#N/A", ["column B", "`#N/A`", "formula's error"]),
        ("Host,State\nc1,asleep", ["column B", "`asleep`", "draining"]),
        ("Host\na1", ["2.csv, row 2", "also in 1.csv, row 2", "once"]),
    ] {
        assert_says(&refusal(&[HOSTS, table]), &words);
    }
}

#[test]
fn tags_and_chosen_columns_are_a_workloads_labels() {
    let vms = "VM,Host,CPU,Tags,Folder,Team,Notes\ndb-1,a1,1,\"oracle, pair01\",Prod,red,old\n";
    let (imported, _) = import_with(&files(&[HOSTS, vms]), &with(|it| it.columns = vec!["Team=label".into()]));
    let expected =
        crate::cluster(&["workloads: [{name: w, labels: {tags: [oracle, pair01], folder: Prod, team: red}}]"]);
    assert_eq!(imported.workloads[0].labels, expected.workloads[0].labels);
}
