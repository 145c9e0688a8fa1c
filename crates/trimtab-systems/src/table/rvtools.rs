//! What is particular to RVTools: its tabs `vHost` and `vInfo`, their headers, and vSphere's clusters.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Host, HostState, Name};

use super::numbers::Unit;
use super::sheet::{Row, Sheet};
use super::tables::Table;
use super::vocabulary::{self, Kind, Role, identifier, key};
use super::{ImportOptions, note};
use crate::common::{Imported, Notes};

const CLUSTER: &str = "cluster";
const VCENTER: &str = "vcenter";

/// The kind of a sheet called `vHost` or `vInfo`, or of a file such as `RVTools_tabvInfo.csv`.
pub(super) fn tab_kind(title: &str) -> Option<Kind> {
    let title = title.rsplit(['/', '\\']).next().unwrap_or(title).to_lowercase();
    title.split(|it: char| !it.is_alphabetic()).find_map(|word| match word.strip_prefix("tab").unwrap_or(word) {
        "vhost" => Some(Kind::Hosts),
        "vinfo" => Some(Kind::Replicas),
        _ => None,
    })
}

/// RVTools writes a CSV file for each tab, and many of them list the VMs again.
pub(super) fn is_other_tab(file: &str) -> bool {
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    name.to_lowercase().starts_with("rvtools_tab") && tab_kind(name).is_none()
}

/// Which tab it is, by its name, or by headers that no table made by hand would have together.
pub(super) fn kind(sheet: &Sheet, header: &Row) -> Option<Kind> {
    let keys = header.cells.iter().map(|cell| key(&cell.text)).collect_vec();
    let has = |any: &[&str]| keys.iter().any(|key| any.contains(&key.as_str()));
    let is_vinfo = has(&["vm"]) && has(&["powerstate"]) && has(&["cpus"]) && has(&["memory"]);
    let has_own_header = has(&["configstatus", "srmplaceholder", "ftstate", "htavailable", "visdkserver"]);
    let has_own_spelling = has(&["template"]) && header.cells.iter().any(|cell| cell.text == "Powerstate");
    if has(&["vinfovmname"]) || (is_vinfo && (has_own_header || has_own_spelling)) {
        Some(Kind::Replicas)
    } else if has(&["vhostname"]) || (has(&["host"]) && has(&["#cores"]) && (has_own_header || has(&["#memory"]))) {
        Some(Kind::Hosts)
    } else {
        tab_kind(sheet.title())
    }
}

/// Some versions put the tab's name before each header.
fn short_key(header: &str) -> String {
    let key = key(header);
    ["vhost", "vinfo"].iter().find_map(|tab| key.strip_prefix(tab)).unwrap_or(&key).to_owned()
}

pub(super) fn role_of_long_header(header: &str) -> Option<Role> {
    role(tab_kind(header.get(..5)?)?, header)
}

pub(super) fn role(kind: Kind, header: &str) -> Option<Role> {
    let resource = |name: &str| Role::Resource(name.into());
    Some(match (kind, short_key(header).as_str()) {
        (_, "host") | (Kind::Hosts, "name") => Role::Host,
        // `# CPU` counts sockets, and `# vCPUs` what the VMs have.
        (Kind::Hosts, "#cores" | "numcpucores" | "cores") | (Kind::Replicas, "cpus") => resource("cpu"),
        (Kind::Hosts, "#memory" | "memorysize") | (_, "memory") => resource("memory"),
        (Kind::Hosts, "inmaintenancemode") => Role::Mode(HostState::Draining),
        (Kind::Hosts, "inquarantinemode") => Role::Mode(HostState::Cordoned),
        (Kind::Hosts, "cluster" | "datacenter" | "visdkserver" | "vsanfaultdomainname" | "zone" | "rack") => {
            Role::Label
        }
        (Kind::Hosts, "htactive") => Role::Hyperthreading,
        (Kind::Hosts, "configstatus") | (Kind::Replicas, "connectionstate") => Role::Connection,
        (Kind::Replicas, "vm" | "vmname") => Role::Workload,
        (Kind::Replicas, "folder" | "resourcepool" | "tags") => Role::Label,
        (Kind::Replicas, "cluster") => Role::Require,
        (Kind::Replicas, "template") => Role::Tie("templates"),
        (Kind::Replicas, "srmplaceholder") => Role::Tie("placeholders of Site Recovery Manager"),
        (Kind::Replicas, "ftstate" | "faulttolerancestate") => Role::Tie("VMs under Fault Tolerance"),
        (Kind::Replicas, "clusterrules" | "clusterrulenames" | "clusterrule" | "clusterrulename") => {
            Role::Tie("VMs under DRS rules, which vInfo only names")
        }
        // The user may have added these.
        (_, key) => Role::of_header(key).filter(|role| !matches!(role, Role::Resource(_) | Role::Name | Role::Host))?,
    })
}

pub(super) fn label(header: &str) -> Name {
    match short_key(header).as_str() {
        "vsanfaultdomainname" => "fault_domain".into(),
        "visdkserver" => VCENTER.into(),
        "resourcepool" => "pool".into(),
        short if short != key(header) => short.into(),
        _ => identifier(header),
    }
}

/// RVTools means MiB where it says MB, and where it says nothing of memory.
pub(super) fn unit(resource: &str, stated: Option<Unit>) -> Option<Unit> {
    match stated {
        Some(Unit::MB) => Some(Unit::MIB),
        None if resource == "memory" => Some(Unit::MIB),
        _ => stated,
    }
}

/// Whether a cell of a [`Role::Tie`] binds its VM.
pub(super) fn is_tied(text: &str) -> bool {
    vocabulary::flag(text).unwrap_or_else(|| !matches!(key(text).as_str(), "notconfigured" | "none"))
}

/// The tabs that are read don't say which hosts reach a VM's disks.
pub(super) fn ask_for_storage(tables: &[Table], options: &ImportOptions, imported: &mut Imported) {
    if !options.shared_storage && tables.iter().any(|table| table.is_rvtools && table.kind == Kind::Replicas) {
        let message = "vHost and vInfo don't tell which hosts reach a VM's datastores. If all of its cluster do, import \
                       with --shared-storage";
        imported.lacks("storage", message);
    }
}

/// Keeps each VM in its cluster, and balances each cluster by itself.
pub(super) fn confine_to_clusters(tables: &[Table], Imported { cluster, notes }: &mut Imported) {
    let columns = tables.iter().filter(|table| table.is_rvtools).flat_map(|table| &table.columns);
    let columns = columns.filter(|column| column.label == CLUSTER).collect_vec();
    let is_one_vcenter = cluster.hosts.iter().map(|host| host.label(VCENTER)).all_equal();
    if (columns.is_empty() && is_one_vcenter) || columns.iter().any(|column| column.role == Role::Ignored) {
        return;
    }
    let mut homes = clusters_by_host(cluster, notes);
    for label in ["datacenter", VCENTER] {
        tell_namesakes_apart(&cluster.hosts, label, &mut homes, notes);
    }
    for host in &mut cluster.hosts {
        let home = homes.entry(host.name.clone()).or_insert_with(|| {
            notes.about(note::host_without_cluster(), &host.name);
            host.name.clone()
        });
        host.labels.insert(CLUSTER.into(), home.clone());
    }
    for workload in &mut cluster.workloads {
        if let Some(home) = cluster.assignment.get(&workload.name, "0").first().and_then(|it| homes.get(&it.host)) {
            workload.require.insert(CLUSTER.into(), vec![home.clone()]);
        }
    }
    cluster.policy.balance_within = (!cluster.hosts.is_empty()).then(|| CLUSTER.into());
    notes.add(note::balanced_by_cluster());
}

/// Clusters of one name under two values of a label are two clusters.
fn tell_namesakes_apart(hosts: &[Host], label: &str, homes: &mut FxHashMap<Name, Name>, notes: &mut Notes) {
    let places = hosts.iter().filter_map(|host| Some((homes.get(&host.name)?.clone(), host.label(label)?)));
    let places = places.unique().counts_by(|(home, _)| home);
    for host in hosts {
        if let (Some(home), Some(place)) = (homes.get_mut(&host.name), host.label(label))
            && places.get(home) > Some(&1)
        {
            notes.about(note::duplicate_cluster_name(label), &*home);
            *home = format!("{place}/{home}").into();
        }
    }
}

/// What `vHost` says, or else what a host's VMs say.
fn clusters_by_host(cluster: &Cluster, notes: &mut Notes) -> FxHashMap<Name, Name> {
    let stated = cluster.hosts.iter().filter_map(|host| Some((host.name.clone(), host.label(CLUSTER)?.clone())));
    let mut homes: FxHashMap<_, _> = stated.collect();
    for workload in &cluster.workloads {
        let own = workload.require.get(CLUSTER).and_then(|values| values.first());
        if let (Some(own), [replica, ..]) = (own, cluster.assignment.get(&workload.name, "0"))
            && *homes.entry(replica.host.clone()).or_insert_with(|| own.clone()) != *own
        {
            notes.about(note::vm_in_other_cluster(), &workload.name);
        }
    }
    homes
}
