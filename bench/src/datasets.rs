//! Public data sets as clusters. `docs/benchmarks.md` says where to get them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use trimtab_core::{Cluster, Device, Goal, Host, Name, Partitions, Quantity, Resources, Scope, Spread, Workload};
use zip::ZipArchive;

/// Alibaba's GPU cluster of 2023, with nothing placed. Each card is a device, so a part of one lies on one card.
pub fn gpu(data: &Path) -> Result<Cluster> {
    #[derive(Deserialize)]
    struct Node {
        sn: String,
        cpu_milli: u64,
        memory_mib: u64,
        gpu: u64,
        model: Option<String>,
    }

    #[derive(Deserialize)]
    struct Pod {
        name: String,
        cpu_milli: u64,
        memory_mib: u64,
        num_gpu: u64,
        gpu_milli: u64,
        gpu_spec: Option<String>,
    }

    fn size(cpu_milli: u64, memory_mib: u64, gpu_milli: u64) -> Result<Resources> {
        let amounts = [("cpu", cpu_milli, "m"), ("memory", memory_mib, "Mi"), ("gpu", gpu_milli, "m")];
        amounts.iter().map(|&(name, amount, unit)| Ok((name, format!("{amount}{unit}").parse::<Quantity>()?))).collect()
    }

    let folder = data.join("alibaba-gpu-2023");
    let mut cluster = Cluster::default();
    cluster.policy.goal = Goal::Pack;
    for node in read_table::<Node>(&folder.join("openb_node_list_all_node.csv"))? {
        let mut host = Host::new(node.sn).with_label("model", node.model.as_deref().unwrap_or("none"));
        host.capacity = size(node.cpu_milli, node.memory_mib, 0)?;
        host.capacity.remove("gpu");
        host.devices = (0..node.gpu).map(|card| Device::new(format!("gpu{card}")).with_capacity("gpu", 1)).collect();
        cluster.hosts.push(host);
    }
    for pod in read_table::<Pod>(&folder.join("openb_pod_list_default.csv"))? {
        let mut workload = Workload::new(pod.name);
        (workload.stateless, workload.devices) = (true, u32::try_from(pod.num_gpu.max(1))?);
        workload.resources = size(pod.cpu_milli, pod.memory_mib, pod.num_gpu.saturating_mul(pod.gpu_milli))?;
        if let Some(models) = pod.gpu_spec {
            workload.require.insert("model".into(), models.split('|').map(Name::from).collect());
        }
        cluster.workloads.push(workload);
    }
    Ok(cluster)
}

pub fn read_table<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let rows = csv::Reader::from_path(path).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| cannot_read(path))
}

/// Alibaba's 6,000 machines of 2018, as they ran. Each app asks for its daily peak. Its own limit per host is kept;
/// limits between two apps are not.
pub fn tianchi(data: &Path) -> Result<Cluster> {
    let path = data.join("alibaba-tianchi-2018/preliminary_dataB_20180726.zip");
    let read = || tianchi_cluster(&mut ZipArchive::new(File::open(&path)?)?);
    read().with_context(|| cannot_read(&path))
}

fn tianchi_cluster(archive: &mut ZipArchive<File>) -> Result<Cluster> {
    /// A name, then a figure or a day's figures for each resource.
    type Sized = (String, [String; 6]);

    let mut cluster = Cluster::default();
    cluster.policy.balance = Some(vec!["cpu".into()]);
    cluster.policy.tolerance = 0.1;
    for (name, columns) in zipped_table::<Sized>(archive, "machine_resources")? {
        let mut host = Host::new(name);
        host.capacity = daily_peaks(&columns)?;
        cluster.hosts.push(host);
    }
    let mut instances = BTreeMap::<String, Vec<Name>>::new();
    for (instance, app, machine) in zipped_table::<(String, String, Option<String>)>(archive, "instance_deploy")? {
        if let Some(machine) = machine {
            cluster.assignment.set(app.as_str(), instance.as_str(), [machine]);
        }
        instances.entry(app).or_default().push(instance.into());
    }
    let neighbours_allowed: HashMap<String, u32> = zipped_table::<(String, String, u32)>(archive, "app_interference")?
        .into_iter()
        .filter_map(|(app, other, allowed)| (app == other).then_some((app, allowed)))
        .collect();
    for (app, columns) in zipped_table::<Sized>(archive, "app_resources")? {
        let Some(partitions) = instances.remove(&app) else { continue };
        let mut workload = Workload::new(app.as_str());
        workload.partitions = Partitions::Named(partitions);
        workload.resources = daily_peaks(&columns)?;
        if let Some(allowed) = neighbours_allowed.get(&app) {
            let mut limit = Spread::by("host");
            (limit.of, limit.max) = (Scope::Workload, Some(allowed.saturating_add(1)));
            workload = workload.with_spread(limit);
        }
        cluster.workloads.push(workload);
    }
    Ok(cluster)
}

fn zipped_table<Row: DeserializeOwned>(archive: &mut ZipArchive<File>, table: &str) -> Result<Vec<Row>> {
    let name = format!("scheduling_preliminary_b_{table}_20180726.csv");
    let file = archive.by_name(&name).with_context(|| name.clone())?;
    csv::ReaderBuilder::new().has_headers(false).from_reader(file).into_deserialize().try_collect().context(name)
}

fn daily_peaks(columns: &[String]) -> Result<Resources> {
    let mut peaks = Resources::default();
    for (resource, column) in ["cpu", "memory", "disk", "p", "m", "pm"].into_iter().zip(columns) {
        let peak = column.split('|').map(str::parse).fold_ok(0.0, f64::max)?;
        let peak: Quantity = format!("{peak:.3}").parse()?;
        if peak > Quantity::ZERO {
            peaks.set(resource, peak);
        }
    }
    Ok(peaks)
}

/// The files of the vector packing instances, in order of name.
pub fn vector_packing_files(data: &Path) -> Result<Vec<PathBuf>> {
    let folder = data.join("vector-packing");
    let entries = fs::read_dir(&folder).and_then(|entries| entries.map_ok(|entry| entry.path()).try_collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| cannot_read(&folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "vbp"));
    ensure!(!files.is_empty(), "{} holds no .vbp file", folder.display());
    files.sort();
    Ok(files)
}

/// A vector packing instance, with one host on offer for each item.
pub fn vector_packing(file: &Path) -> Result<Cluster> {
    let read = || vector_packing_cluster(&fs::read_to_string(file)?);
    read().with_context(|| cannot_read(file))
}

/// The lines are: the dimensions, a bin's size, the kinds of item, then each kind's size and count.
fn vector_packing_cluster(text: &str) -> Result<Cluster> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let rows: Vec<Vec<u64>> = lines.map(|line| line.split_whitespace().map(str::parse).collect()).try_collect()?;
    let [_, bin, _, items @ ..] = &rows[..] else { anyhow::bail!("it ends before its items") };
    let size = |amounts: &[u64]| (0..).map(|index| format!("r{index}")).zip(amounts.iter().copied()).collect();
    let mut cluster = Cluster::default();
    cluster.policy.goal = Goal::Pack;
    for (index, item) in items.iter().enumerate() {
        ensure!(item.len() == bin.len() + 1, "item {} needs {} sizes and a count", index + 1, bin.len());
        let count = item[bin.len()];
        let mut workload = Workload::new(format!("w{index}")).with_partitions(count);
        workload.resources = size(&item[..bin.len()]);
        cluster.workloads.push(workload);
        for _ in 0..count {
            let mut host = Host::new(format!("h{}", cluster.hosts.len()));
            host.capacity = size(bin);
            cluster.hosts.push(host);
        }
    }
    Ok(cluster)
}

fn cannot_read(path: &Path) -> String {
    format!("can't read {}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packing_instance_offers_a_host_for_each_item() {
        let cluster = vector_packing_cluster("2\n10 20\n2\n3 4 2\n5 6 1\n").unwrap();
        assert_eq!((cluster.hosts.len(), cluster.workloads.len()), (3, 2));
        assert_eq!(cluster.hosts[2].capacity.get("r1"), Some(20.into()));
        assert_eq!(cluster.workloads[1].resources.get("r0"), Some(5.into()));
    }

    #[test]
    fn an_app_asks_for_its_peak_and_lists_no_zero() {
        let peaks = daily_peaks(&["0.5|2.25|1".into(), "0".into(), "40".into()]).unwrap();
        assert_eq!(peaks, [("cpu", "2.25".parse::<Quantity>().unwrap()), ("disk", 40.into())].into_iter().collect());
    }
}
