//! Tables that could be read in more than one way.

use trimtab_core::{Cluster, HostState};
use trimtab_systems::table::File;

use super::{HOSTS, VMS, clean, files, import, import_with, refusal, refusal_with, resources, with};
use crate::assert_says;

fn workloads(cluster: &Cluster) -> Vec<&str> {
    cluster.workloads.iter().map(|workload| workload.name.as_str()).collect()
}

#[test]
fn vms_that_go_by_their_host_names_are_no_hosts() {
    let vms = "Hostname,Hypervisor,CPU,Memory (GiB)\nweb,a1,4,16";
    let files = [File::new("hosts.csv", HOSTS), File::new("vms.csv", vms)];
    let (imported, notes) = import_with(&files, &with(|_| {}));
    assert_eq!(workloads(&imported), ["web"]);
    assert_says(&notes, &["--column replicas.Hypervisor=host"]);
    let (imported, _) = import_with(&files, &with(|it| it.columns = vec!["replicas.Hypervisor=host".into()]));
    assert_eq!(imported.assignment.get("web", "0")[0].host, "a1");
    assert_says(&refusal_with(&files[1..], &with(|_| {})), &["could list hosts or replicas"]);
    assert_says(&import(&[HOSTS, vms]).1, &["--replicas names one: 1.csv, 2.csv", "there are no workloads"]);
}

#[test]
fn a_table_made_by_hand_is_not_taken_for_rvtools() {
    let vms = "VM,Power state,CPUs,Memory,Host,Datacenter,Template\nw,on,4,16,a1,d,no";
    assert_eq!(import(&[vms]).0.workloads[0].resources, resources(&[("cpu", "4"), ("memory", "16")]));
    for hosts in ["Host,# CPU,# Cores,RAM (GB)\na,2,32,64", "Host,# CPU,# Cores,RAM (GB),Config status\na,2,32,64,"] {
        assert_eq!(import(&[hosts]).0.hosts[0].capacity, resources(&[("cpu", "32"), ("memory", "64GB")]));
    }
}

#[test]
fn a_host_that_is_out_of_service_is_not_active() {
    for (header, cell, state) in [
        ("STATUS", "Ready", HostState::Active),
        ("STATUS", "NotReady", HostState::Offline),
        ("STATUS", "\"Ready,SchedulingDisabled\"", HostState::Cordoned),
        ("Maintenance", "yes", HostState::Draining),
        ("Maintenance", "Sundays", HostState::Active),
        ("State,Power State", "connected,PoweredOff", HostState::Offline),
        ("State", "standby", HostState::Offline),
        ("State", "ready", HostState::Ready),
    ] {
        assert_eq!(import(&[format!("Host,{header}\na,{cell}")]).0.hosts[0].state, state, "{cell}");
    }
    let (_, notes) = import(&["Host,State,Status,Maint\na,up,NotReady,yes\nb,up,fine,no"]);
    assert_says(&notes, &["--column hosts.Status=state", "--column hosts.Maint=maintenance"]);
}

#[test]
fn the_plainest_header_for_the_host_wins() {
    for header in ["ESXi Host,Note", "ComputerName,Note", "Host,Hostname", "ESXi Host,Hostname"] {
        let (imported, _) = import(&[HOSTS, &format!("VM,{header}\nweb,a1,web.example")]);
        assert_eq!(imported.assignment.get("web", "0")[0].host, "a1", "{header}");
    }
    assert_says(&refusal(&["VM,Server,Hostname\nweb,a,b"]), &["would both be the host"]);
}

#[test]
fn none_is_no_name() {
    for none in ["none", "None", "<none>"] {
        let tables = |it| [format!("Host,Taints\na,{it}"), format!("VM,Host,Group,Tolerate\nw,{it},{it},{it}")];
        assert_eq!(import(&tables(none)).0, import(&tables("")).0);
    }
    assert_eq!(import(&["Host\nnone", "VM,Host\nw,none"]).0.assignment.get("w", "0").len(), 1);
}

#[test]
fn a_workload_that_is_named_like_a_total_or_a_remark_is_kept() {
    let vms = "VM,Host,CPU\nweb,1,4\nTotal Commander,,4\nSAP SUM,2,8\nFile Server,,\nShop total,,16\nMade by hand,,";
    let (imported, notes) = import(&["Host,CPU\n1,32\n2,32", vms]);
    assert_eq!(workloads(&imported), ["SAP SUM", "Total Commander", "web"]);
    assert_says(&notes, &["read as data: row 3", "totals in 2.csv: row 6", "remarks in 2.csv: row 7"]);
    assert_says(&notes, &["neither a host nor a size, in 2.csv: row 5"]);
}

#[test]
fn subtotals_are_left_out_and_a_sum_by_another_name_is_told_of() {
    let (imported, notes) = import(&["Host,CPU\na,16\nb,16\nRack 1 Total,32\nc,32\nRack 2 Total,32\nAll hosts,64"]);
    assert_eq!(imported.hosts.len(), 4);
    assert_says(&notes, &["delete it if it is a total: row 7 (`All hosts`)"]);
}

#[test]
fn a_namespace_tells_pods_apart() {
    let files = files(&[HOSTS, "Namespace,Pod,Node\nshop,web,a1\nlab,web,b1"]);
    for columns in [vec![], vec!["Namespace=tenant".into()]] {
        assert_eq!(workloads(&import_with(&files, &with(|it| it.columns = columns)).0), ["lab/web", "shop/web"]);
    }
}

#[test]
fn a_further_table_is_left_out_unless_it_has_sizes() {
    let (imported, notes) = import(&[HOSTS, VMS, "Name,Phone\nAda,12"]);
    assert_eq!(imported, clean());
    assert_says(&notes, &["reads one): 3.csv"]);
    assert_says(&refusal(&[HOSTS, VMS, "Name,CPU\nx,1"]), &["3.csv could list"]);
}

#[test]
fn a_hint_names_only_flags_that_help() {
    let (_, notes) = import(&["Host,CPU (MHz),GPUs\na,2400,2", "VM,GPU\nw,1"]);
    assert_says(&notes, &["--resource 'GPUs=gpu' --resource 'GPU=gpu'"]);
    assert!(!notes.contains("=cpu"), "{notes}");
}
