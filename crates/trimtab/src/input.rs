//! From a command's file arguments to a planner.

use std::collections::HashSet;
use std::env;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use trimtab_core::Planner;
use trimtab_format::{Error, Source, is_plan, pretend, read_cluster, read_plan};

use crate::failure::Failure;
use crate::remote::Remote;
use crate::server_flags::{Credentials, ServerFlags};
use crate::what_if::{self, shell_words};

/// Stands for standard input, or output.
pub const STANDARD_STREAM: &str = "-";

// The cluster that a command is about.
#[derive(clap::Args)]
pub struct Input {
    /// Cluster files in YAML or JSON, merged in order. A plan file supplies its assignment; `-` is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Start from this manager's cluster, with use as measured, which any files amend [without FILE: $TRIMTAB_SERVER]
    #[arg(long, value_name = "ADDR")]
    server: Option<String>,
    #[command(flatten)]
    credentials: Credentials,
    /// Accept partitions that their workload no longer has, so that a plan deletes their data
    #[arg(long)]
    pub allow_delete: bool,
    #[command(flatten)]
    pub what_if: what_if::Flags,
}

impl Input {
    pub fn load(&self) -> Result<ManuallyDrop<Planner>, Failure> {
        self.build(&self.read()?)
    }

    /// The manager's snapshot, if one is named, and then the files.
    pub fn read(&self) -> Result<Vec<Source>, Failure> {
        let mut sources = read_files(&self.files)?;
        if let Some(mut remote) = self.remote()? {
            sources.insert(0, remote.measured_cluster()?);
        } else if sources.is_empty() {
            return Err(Failure::Usage("name a cluster <FILE>, or a manager with --server".into()));
        }
        Ok(sources)
    }

    pub fn remote(&self) -> Result<Option<Remote>, Failure> {
        let flags = |server| ServerFlags { server: Some(server), credentials: self.credentials.clone() };
        self.server().map(|server| Remote::new(&flags(server))).transpose()
    }

    /// The variable never changes what a command that is given files reads.
    pub fn server(&self) -> Option<String> {
        let inherited = || env::var("TRIMTAB_SERVER").ok().filter(|list| self.files.is_empty() && !list.is_empty());
        self.server.clone().or_else(inherited)
    }

    /// Each file, with its source among those that were read.
    pub fn with_files<'a>(&'a self, sources: &'a [Source]) -> impl Iterator<Item = (&'a PathBuf, &'a Source)> {
        self.files.iter().zip(&sources[sources.len() - self.files.len()..])
    }

    /// The arguments that name the same cluster to another command.
    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let credentials = self.credentials.arguments().filter(|_| self.server().is_some());
        let flags = self.server.clone().map(|server| ["--server".into(), server]).into_iter().chain(credentials);
        self.files.iter().map(|file| file.display().to_string()).chain(flags.flatten())
    }

    /// Merges the sources, applies the what-if flags, and validates the result.
    pub fn build(&self, sources: &[Source]) -> Result<ManuallyDrop<Planner>, Failure> {
        planner(sources, self.allow_delete, &self.what_if.0)
    }
}

pub fn read_files(files: &[PathBuf]) -> Result<Vec<Source>, Failure> {
    refuse_stdin_twice(files)?;
    Ok(files.iter().map(|file| Source::read(file)).try_collect()?)
}

/// The planner is never dropped: the process is about to end, and freeing a million replicas one by one takes time.
pub fn planner(sources: &[Source], allow_delete: bool, what_if: &[String]) -> Result<ManuallyDrop<Planner>, Failure> {
    let build = |what_if| {
        let mut cluster = read_cluster(sources)?;
        cluster.allow_delete |= allow_delete;
        pretend(&mut cluster, what_if).map(|()| Planner::new(cluster))
    };
    match build(what_if)? {
        Ok(planner) => Ok(ManuallyDrop::new(planner)),
        // No line of a file is to blame for what the flags did.
        Err(invalid) if !what_if.is_empty() && build(&[])?.is_ok() => {
            Err(Failure::Usage(format!("with {}: {}", shell_words(what_if), invalid.mistakes.iter().format("; "))))
        }
        Err(invalid) => Err(pretend_hosts(sources, what_if).unwrap_or_else(|| Error::locate(&invalid, sources).into())),
    }
}

/// The failure to report if a plan among the sources has put replicas on hosts that it only pretended to have.
fn pretend_hosts(sources: &[Source], what_if: &[String]) -> Option<Failure> {
    let mut cluster = read_cluster(sources).ok()?;
    pretend(&mut cluster, what_if).ok()?;
    let known: HashSet<_> = cluster.hosts.iter().map(|host| &host.name).collect();
    sources.iter().filter(|source| is_plan(source)).find_map(|source| {
        let plan = read_plan(source).ok()?;
        let added = plan.what_if.chunks(2).filter(|pair| pair[0] == "--add-hosts").flatten().collect_vec();
        let mut hosts = plan.assignment.iter().flat_map(|(.., replicas)| replicas).map(|replica| &replica.host);
        let host = hosts.find(|host| !added.is_empty() && host.starts_with("new-") && !known.contains(host))?;
        let (file, flags) = (source.name(), shell_words(added));
        Some(Failure::Usage(format!(
            "{file} puts replicas on the pretend host {host}; repeat `{flags}`, or list the real hosts and plan again"
        )))
    })
}

/// A second read of standard input would find it empty.
pub fn refuse_stdin_twice(files: impl IntoIterator<Item: AsRef<Path>>) -> Result<(), Failure> {
    match files.into_iter().filter(|file| file.as_ref() == Path::new(STANDARD_STREAM)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::Usage("standard input (`-`) can be read only once".into())),
    }
}
