//! The lengths of names, labels and annotations.

use std::collections::BTreeMap;

use super::report::{Path, Report};
use crate::{Cluster, Invalid, Name, Partitions};

impl Cluster {
    /// Refuses text beyond [`Name::MAX_BYTES`] or [`Name::MAX_TEXT_BYTES`], in a cluster that no file's reader has seen.
    pub fn check_lengths(&self) -> Result<(), Invalid> {
        let mut report = Report::default();
        for (index, host) in self.hosts.iter().enumerate() {
            let labels = host.labels.iter().flat_map(|(label, value)| [label, value]);
            let resources = host.listed_resources().chain(host.devices.iter().map(|device| &device.name));
            let names = [&host.name].into_iter().chain(labels).chain(resources).chain(&host.taints);
            check(&mut report, Path::of("hosts").index(index), names, &host.annotations);
        }
        for (index, workload) in self.workloads.iter().enumerate() {
            let partitions = if let Partitions::Named(names) = &workload.partitions { &names[..] } else { &[] };
            let selectors =
                [&workload.require, &workload.avoid, &workload.prefer, &workload.labels].into_iter().flatten();
            let selectors = selectors.flat_map(|(label, values)| values.iter().chain([label]));
            let names = [&workload.name].into_iter().chain(&workload.tenant).chain(partitions).chain(selectors);
            let names = names.chain(&workload.groups).chain(&workload.tolerate);
            check(&mut report, Path::of("workloads").index(index), names, &workload.annotations);
        }
        report.finish()
    }
}

fn check<'a>(
    report: &mut Report,
    path: Path,
    names: impl Iterator<Item = &'a Name>,
    annotations: &'a BTreeMap<Name, String>,
) {
    let names = names.chain(annotations.keys()).map(|name| (name.as_str(), Name::MAX_BYTES));
    let texts = annotations.values().map(|text| (text.as_str(), Name::MAX_TEXT_BYTES));
    for (text, most) in names.chain(texts).filter(|&(text, most)| text.len() > most) {
        let message = format_args!("`{text:.40}…` is {} bytes long, past the limit of {most}", text.len());
        report.refuse(path, message, "shorten it");
    }
}
