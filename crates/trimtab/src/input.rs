//! From a command's file arguments and what-if flags to a request.

use std::env;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::time::Instant;

use trimtab_api::{Input, Options, Question, Request, Response};
use trimtab_format::Source;
use trimtab_format::what_if::from_flags;

use crate::failure::Failure;
use crate::progress::Bar;
use crate::remote::Remote;
use crate::server_flags::{Credentials, ServerFlags};
use crate::what_if;

// The cluster that a command is about.
#[derive(clap::Args)]
pub struct InputFlags {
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

/// A response is never dropped: the process is about to end, and freeing a million replicas one by one takes time.
pub type Answered<Q> = ManuallyDrop<Response<<Q as Question>::Answer>>;

impl InputFlags {
    pub fn ask<Q: Question>(&self, question: Q) -> Result<Answered<Q>, Failure> {
        let (start, request, input) = (Instant::now(), self.request(question)?, self.read()?);
        let bar = Bar::new(start, "");
        Ok(ManuallyDrop::new(input.ask_with(&request, Options::default().on_progress(bar.reporter()))?))
    }

    pub fn request<Q>(&self, question: Q) -> Result<Request<Q>, Failure> {
        let mut request = Request::new(question);
        (request.what_if, request.allow_delete) = (from_flags(&self.what_if.0)?, self.allow_delete);
        Ok(request)
    }

    /// The manager's snapshot, if one is named, and then the files.
    pub fn read(&self) -> Result<Input, Failure> {
        let mut sources = Source::read_all(&self.files)?;
        if let Some(mut remote) = self.remote()? {
            sources.insert(0, remote.cluster_file(true)?);
        } else if sources.is_empty() {
            return Err(Failure::Usage("name a cluster <FILE>, or a manager with --server".into()));
        }
        Ok(Input::Files(sources))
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
}
