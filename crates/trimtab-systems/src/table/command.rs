//! This system's part of the command line.

use std::path::PathBuf;

use itertools::Itertools;
use trimtab_core::CheckedPlan;
use trimtab_format::Error;

use super::{DecimalMark, File, ImportOptions};
use crate::common::{Exported, Exporter, HostFlags, Imported, Importer, Inputs};

const EXAMPLES: &str = "\
A HEADER that starts with `hosts.` or `replicas.` applies to that table alone.

Examples:
  trimtab import table hosts.csv vms.csv -o cluster.yaml
  trimtab import table RVTools_export.xlsx --cpu-ratio 4 --shared-storage -o cluster.yaml
  trimtab import table fleet.xlsx --column Rechner=host --resource GPUs=gpu --unit memory=GiB";

/// Spreadsheets of hosts and replicas: CSV, TSV or xlsx, from RVTools too
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Import {
    /// A table of hosts and one of replicas, as two files or two sheets, in any order
    #[arg(value_name = "FILE", required_unless_present_any = ["host_tables", "replica_tables"])]
    files: Vec<PathBuf>,
    /// This lists the hosts [default: headers and names tell]
    #[arg(long = "hosts", value_name = "FILE|SHEET")]
    host_tables: Vec<String>,
    /// This lists the replicas [default: headers and names tell]
    #[arg(long = "replicas", value_name = "FILE|SHEET")]
    replica_tables: Vec<String>,
    /// Say what a column is: name, host, workload, namespace, partition, replicas, cpu, memory, disk, state,
    /// maintenance, cost, taints, label, pinned, tenant, group, tolerate, require, power_state or ignore
    #[arg(long = "column", value_name = "HEADER=ROLE")]
    columns: Vec<String>,
    /// Read a column as a resource, under its own name or another
    #[arg(long = "resource", value_name = "HEADER[=NAME]")]
    resources: Vec<String>,
    /// The unit of a column's bare numbers, or of a resource's, as in memory=GiB
    #[arg(long = "unit", value_name = "HEADER=UNIT")]
    units: Vec<String>,
    /// The mark before a fraction, which settles 1,024 and 1.024 [default: the other numbers tell]
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The encoding of text with no byte-order mark, such as windows-1252 or shift_jis [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    #[command(flatten)]
    hosts: HostFlags,
    /// How many vCPUs a core may carry [default: 1]
    #[arg(long, value_name = "RATIO")]
    cpu_ratio: Option<f64>,
    /// The replicas are on shared storage, so they restart elsewhere when their host is down
    #[arg(long)]
    shared_storage: bool,
    /// Take a host that the table of hosts lacks to be offline, and not a mistake
    #[arg(long)]
    add_missing_hosts: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mark {
    Point,
    Comma,
}

impl Importer for Import {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error> {
        // What --hosts and --replicas name is a sheet, unless it is a file.
        let named = self.host_tables.iter().chain(&self.replica_tables).map(PathBuf::from);
        let named = named.filter(|path| self.files.is_empty() || path.is_file());
        let mut files = Vec::new();
        for path in self.files.iter().cloned().chain(named).unique() {
            inputs.add(&path)?;
            files.push(File::read(&path)?);
        }
        super::import(&files, &self.options())
    }
}

impl Import {
    fn options(&self) -> ImportOptions {
        ImportOptions {
            host_tables: self.host_tables.clone(),
            replica_tables: self.replica_tables.clone(),
            columns: self.columns.clone(),
            resources: self.resources.clone(),
            units: self.units.clone(),
            decimal: self.decimal.map(|mark| match mark {
                Mark::Point => DecimalMark::Point,
                Mark::Comma => DecimalMark::Comma,
            }),
            encoding: self.encoding.clone(),
            hosts: self.hosts.options(),
            cpu_ratio: self.cpu_ratio,
            shared_storage: self.shared_storage,
            add_missing_hosts: self.add_missing_hosts,
        }
    }
}

/// plan.csv, with one row for each step, for a spreadsheet
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trimtab export table cluster.yaml plan.json -o steps")]
pub(super) struct Export {
    /// Put `;` between cells, as Excel expects where the comma is the decimal mark
    #[arg(long)]
    semicolons: bool,
}

impl Exporter for Export {
    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error> {
        super::export(checked, &super::ExportOptions { semicolons: self.semicolons })
    }
}
