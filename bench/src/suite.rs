//! The rows of the table, and the clusters behind each.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use trimtab_core::Cluster;
use trimtab_format::{Syntax, write_atomically, write_cluster};

use crate::datasets;
use crate::generate::Scenario;

/// One row of the table.
pub struct Case {
    pub name: String,
    /// Given to `trimtab plan`.
    pub flags: &'static [&'static str],
    origin: Origin,
}

enum Origin {
    Generated { scenario: Scenario, hosts: usize, replicas: usize, seed: u64 },
    Gpu(PathBuf),
    Tianchi(PathBuf),
    VectorPacking(PathBuf),
}

/// The cases whose names contain any of `only`, or all of them. Public data sets need their folder.
pub fn cases(only: &[String], seed: u64, data: Option<&Path>) -> Result<Vec<Case>> {
    use Scenario::{Cold, Drain, Grow, Kafka, Rules, Services, Skew, Tenants, Tight};
    let scales: [(&str, usize, usize, &[Scenario]); 3] = [
        ("30k", 1_000, 30_000, &[Cold, Tight, Skew, Grow, Drain, Kafka, Tenants, Services, Rules]),
        ("100k", 1_000, 100_000, &[Cold, Grow]),
        ("1m", 10_000, 1_000_000, &[Cold, Skew, Grow, Drain]),
    ];
    let mut cases = Vec::new();
    for (scale, hosts, replicas, scenarios) in scales {
        cases.extend(scenarios.iter().map(|&scenario| {
            let name = format!("{scenario:?}-{scale}").to_lowercase();
            Case::new(&name, &[], Origin::Generated { scenario, hosts, replicas, seed })
        }));
    }
    if let Some(data) = data {
        cases.extend([
            Case::new("gpu", &[], Origin::Gpu(data.into())),
            Case::new("tianchi", &[], Origin::Tianchi(data.into())),
            Case::new("tianchi-repair", &["--repair-only"], Origin::Tianchi(data.into())),
            Case::new("vector-packing", &[], Origin::VectorPacking(data.into())),
        ]);
    }
    let more = if data.is_none() { "; --data adds the public data sets" } else { "" };
    chosen(cases, only, |case| &case.name).map_err(|error| anyhow!("{error}{more}"))
}

/// The cases whose names contain any of `only`, or all of them.
pub fn chosen<T>(mut cases: Vec<T>, only: &[String], name: fn(&T) -> &str) -> Result<Vec<T>> {
    if let Some(unknown) = only.iter().find(|&part| !cases.iter().any(|case| name(case).contains(part))) {
        bail!("no case matches {unknown:?}. The cases are {}", cases.iter().map(name).format(", "));
    }
    cases.retain(|case| only.is_empty() || only.iter().any(|part| name(case).contains(part)));
    Ok(cases)
}

impl Case {
    fn new(name: &str, flags: &'static [&'static str], origin: Origin) -> Self {
        Self { name: name.into(), flags, origin }
    }

    pub fn clusters(&self) -> Result<Vec<Cluster>> {
        Ok(match &self.origin {
            &Origin::Generated { scenario, hosts, replicas, seed } => vec![scenario.generate(hosts, replicas, seed)?],
            Origin::Gpu(data) => vec![datasets::gpu(data)?],
            Origin::Tianchi(data) => vec![datasets::tianchi(data)?],
            Origin::VectorPacking(data) => {
                let files = datasets::vector_packing_files(data)?;
                files.iter().map(|file| datasets::vector_packing(file)).try_collect()?
            }
        })
    }
}

/// Writes a cluster file in JSON.
pub fn save(cluster: &Cluster, path: &Path) -> Result<()> {
    write_atomically(path, |file| write_cluster(cluster, Syntax::Json, file))
        .with_context(|| format!("can't write {}", path.display()))
}
