use trimtab_core::HostState;
use trimtab_systems::table::File;

use super::{files, import, import_with, refusal, resources, with};
use crate::{assert_says, cluster};

pub const V_HOST: &str = "Host,Datacenter,Cluster,in Maintenance Mode,# CPU,# Cores,# Memory,# vCPUs,Model
e1,dc,prod,False,2,4,65536,6,X
e2,dc,prod,True,2,4,65536,0,X
e3,dc,,False,1,4,1024,0,X
";
pub const V_INFO: &str = "VM,Powerstate,Template,CPUs,Memory,Disks,FT State,Cluster rule(s),Cluster,Host
app,poweredOn,False,6,2048,2,notConfigured,,prod,e1
gold,poweredOff,True,2,512,1,notConfigured,,prod,e1
old,suspended,False,2,512,1,notConfigured,,prod,e2
ruled,poweredOn,False,1,512,1,notConfigured,Anti Affinity,,e3
vague,poweredOn,False,,,,,,prod,e2
";

#[test]
fn vms_stay_in_their_cluster_and_use_resources_only_when_on() {
    let expected = "
policy: {balance_within: cluster, max_utilization: {cpu: 4}}
x-host: &host {capacity: {cpu: 4, memory: 64Gi}, largest_replica: {cpu: 4}}
hosts:
  - {<<: *host, name: e1, labels: {datacenter: dc, cluster: prod}}
  - {<<: *host, name: e2, labels: {datacenter: dc, cluster: prod}, state: draining}
  - {<<: *host, name: e3, capacity: {cpu: 4, memory: 1Gi}, labels: {datacenter: dc, cluster: e3}}
workloads:
  - {name: app, resources: {cpu: 6, memory: 2Gi}, require: {cluster: prod}}
  - {name: gold, require: {cluster: prod}, pinned: true}
  - {name: old, require: {cluster: prod}}
  - {name: ruled, resources: {cpu: 1, memory: 512Mi}, require: {cluster: e3}, pinned: true}
  - {name: vague, require: {cluster: prod}, pinned: true}
assignment: {app: {'0': [e1]}, gold: {'0': [e1]}, old: {'0': [e2]}, ruled: {'0': [e3]}, vague: {'0': [e2]}}";
    let (mut imported, notes) = import_with(&files(&[V_INFO, V_HOST]), &with(|it| it.cpu_ratio = Some(4.0)));
    assert!(imported.policy.unchecked.remove("storage").is_some());
    for vm in &mut imported.workloads {
        assert_eq!(std::mem::take(&mut vm.labels), [("name".into(), vec![vm.name.clone()])].into());
    }
    assert_eq!(imported, cluster(&[expected]));
    assert_says(&notes, &["at most 4 vCPUs", "pinned: templates: gold", "only names: ruled", "unknown cpu: vague"]);
}

#[test]
fn more_vcpus_than_cores_ask_for_a_ratio() {
    assert_says(&import(&[V_HOST, V_INFO]).1, &["e1 carries 1.5 times its cpu", "--cpu-ratio"]);
}

#[test]
fn a_mark_in_whole_mebibytes_is_for_thousands() {
    let marked = [V_HOST.replace("65536", "\"65,536\""), V_INFO.replace("2048", "2.048")];
    assert_eq!(import(&marked).0, import(&[V_HOST, V_INFO]).0);
}

#[test]
fn long_headers_mean_the_same() {
    let hosts = "vHostName,vHostDatacenter,vHostCluster,vHostinMaintenanceMode,vHostNumCpu,vHostNumCpuCores,\
                 vHostMemorySize,vHostvCPUs,vHostModel";
    let vms = "vInfoVMName,vInfoPowerstate,vInfoTemplate,vInfoCPUs,vInfoMemory,vInfoNumVirtualDisks,vInfoFTState,\
               vInfoClusterRules,vInfoCluster,vInfoHost";
    let headed = |header, text: &str| format!("{header}\n{}", text.split_once('\n').unwrap().1);
    assert_eq!(import(&[headed(hosts, V_HOST), headed(vms, V_INFO)]).0, import(&[V_HOST, V_INFO]).0);
}

#[test]
fn the_files_of_other_tabs_are_passed_over() {
    let tabs = [("vCPU", V_INFO), ("vHost", V_HOST), ("vInfo", V_INFO)];
    let files = tabs.map(|(tab, text)| File::new(format!("out/RVTools_tab{tab}.csv"), text));
    assert_eq!(import_with(&files, &with(|_| {})).0, import(&[V_HOST, V_INFO]).0);
}

#[test]
fn a_host_that_vhost_lacks_is_refused_or_offline() {
    let vms = V_INFO.replace("prod,e1", "prod,e9");
    assert_says(&refusal(&[V_HOST, &vms]), &["2.csv, row 2, column J (Host)", "`e9`"]);
    let options = with(|it| (it.add_missing_hosts, it.shared_storage) = (true, true));
    let (imported, _) = import_with(&files(&[V_HOST, &vms]), &options);
    assert_eq!(imported.hosts[3].state, HostState::Offline);
    assert_eq!(imported.hosts[3].capacity, resources(&[("cpu", "6"), ("memory", "2Gi")]));
    assert!(imported.workloads.iter().all(|workload| workload.shared_storage));
}

#[test]
fn vms_and_clusters_that_share_a_name_are_kept_apart() {
    let (imported, _) = import(&[V_HOST.replace("e2,dc", "e2,far"), V_INFO.replace("old,", "app,")]);
    let homes = imported.workloads[..2].iter().map(|it| format!("{} {}", it.name, it.require["cluster"][0]));
    assert_eq!(homes.collect::<Vec<_>>(), ["app dc/prod", "app (row 4) far/prod"]);
}
