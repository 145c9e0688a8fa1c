//! From files and what-ifs to a valid cluster.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use trimtab_core::{Cluster, Planner, WhatIf};
use trimtab_format::what_if::{self, flags, shell_words};
use trimtab_format::{Diagnostic, Error, Source, is_plan, read_cluster, read_plan};

/// The cluster that a request is about.
#[derive(Clone, Debug)]
pub enum Input {
    /// Cluster files, merged in order. A plan file among them supplies its assignment.
    Files(Vec<Source>),
    /// A cluster that a program has built.
    Cluster(Box<Cluster>),
    /// A cluster that has been validated, for many requests. It is cheap to clone.
    Planner(Arc<Planner>),
}

impl From<Cluster> for Input {
    fn from(cluster: Cluster) -> Self {
        Self::Cluster(cluster.into())
    }
}

impl Input {
    /// Reads files. The path `-` is standard input.
    pub fn read(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, Error> {
        Source::read_all(paths).map(Self::Files)
    }

    /// Its files, if it has any.
    pub fn sources(&self) -> &[Source] {
        if let Self::Files(sources) = self { sources } else { &[] }
    }

    /// The validated cluster, as the what-ifs leave it. [`Request`](crate::Request) says what `allow_delete` allows.
    pub fn planner(&self, what_ifs: &[WhatIf], allow_delete: bool) -> Result<Planner, Error> {
        if let (Self::Planner(planner), []) = (self, what_ifs) {
            return Ok((**planner).clone());
        }
        let build = |what_ifs| {
            let mut cluster = self.cluster(what_ifs)?;
            cluster.allow_delete |= allow_delete;
            Ok::<_, Error>(Planner::new(cluster))
        };
        match build(what_ifs)? {
            Ok(planner) => Ok(planner),
            // No line of a file is to blame for what the what-ifs did.
            Err(invalid) if !what_ifs.is_empty() && build(&[])?.is_ok() => {
                let mistakes = invalid.mistakes.iter().format("; ");
                Err(Diagnostic::new(format!("with {}: {mistakes}", shell_words(flags(what_ifs)))).into())
            }
            Err(invalid) => {
                Err(self.missing_added_host(what_ifs).unwrap_or_else(|| Error::locate(&invalid, self.sources())))
            }
        }
    }

    /// The cluster as the what-ifs leave it, whether or not it is valid.
    pub fn cluster(&self, what_ifs: &[WhatIf]) -> Result<Cluster, Error> {
        let mut cluster = match self {
            Self::Files(sources) => read_cluster(sources)?,
            Self::Cluster(cluster) => (**cluster).clone(),
            Self::Planner(planner) => planner.cluster().clone(),
        };
        what_if::apply(&mut cluster, what_ifs).map(|()| cluster)
    }

    /// The error to report if a plan among the files has put replicas on a host that only its what-ifs had added.
    fn missing_added_host(&self, what_ifs: &[WhatIf]) -> Option<Error> {
        let cluster = self.cluster(what_ifs).ok()?;
        let known: HashSet<_> = cluster.hosts.iter().map(|host| &host.name).collect();
        self.sources().iter().filter(|source| is_plan(source)).find_map(|source| {
            let plan = read_plan(source).ok()?;
            let added = flags(plan.what_if.iter().filter(|it| matches!(it, WhatIf::AddHosts { .. })));
            let mut hosts = plan.assignment.iter().flat_map(|(.., replicas)| replicas).map(|replica| &replica.host);
            let host = hosts.find(|host| !added.is_empty() && host.starts_with("new-") && !known.contains(host))?;
            let message = format!("{} puts replicas on {host}, which only a what-if had added", source.name());
            let help = format!("repeat `{}`, or list the real hosts and plan again", shell_words(added));
            Some(Diagnostic::new(message).help(&help).into())
        })
    }
}
