use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use trimtab_format::tokens::{self, Role};
use trimtab_format::{Source, write_atomically};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output;

/// Make a token: print it once, and add its hash to a manager's tokens file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file that `serve --tokens` reads. It is made if need be
    #[arg(long, value_name = "FILE")]
    tokens: PathBuf,
    /// What events call the token's holder
    #[arg(long)]
    name: String,
    /// What its holder may do
    #[arg(long, value_enum)]
    role: Kind,
    /// For an agent: the hosts that it may run, with commas. A `*` at the end stands for any ending
    #[arg(long, alias = "hosts", value_name = "NAME", value_delimiter = ',', required_if_eq("role", "agent"))]
    host: Vec<String>,
    /// For a tenant: its name
    #[arg(long, value_name = "NAME", required_if_eq("role", "tenant"))]
    tenant: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Anything
    Admin,
    /// See everything, and change nothing
    Reader,
    /// Run the hosts in --host, and read routes
    Agent,
    /// See and change the workloads of --tenant
    Tenant,
}

const EXAMPLES: &str = "\
Examples:
  trimtab token --tokens tokens.yaml --name ops --role admin > ops.token
  trimtab token --tokens tokens.yaml --name rack-a --role agent --host 'a*' > rack-a.token
  trimtab token --tokens tokens.yaml --name shop-ci --role tenant --tenant shop > shop.token

A running manager takes it at once. To revoke a token, delete its line.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let (secret, token) = trimtab_server::new_token(&self.name, self.role()?).map_err(usage)?;
        let path = &self.tokens;
        let unwritable = |error| usage(format!("can't add to {}: {error}", path.display()));
        let _turn = take_turn(path);
        let old = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(unwritable)?,
        };
        let text = tokens::add(&Source::new(path.display().to_string(), old)?, token)?;
        replace(path, &text).map_err(unwritable)?;
        output::print_with(|out| writeln!(out, "{secret}"))?;
        Ok(Answer::Yes)
    }

    fn role(&self) -> Result<Role, Failure> {
        match (self.role, &self.host[..], &self.tenant) {
            (Kind::Admin, [], None) => Ok(Role::Admin),
            (Kind::Reader, [], None) => Ok(Role::Reader),
            (Kind::Agent, hosts, None) => Ok(Role::Agent(hosts.iter().map(|host| host.trim().into()).collect())),
            (Kind::Tenant, [], Some(tenant)) => Ok(Role::Tenant(tenant.as_str().into())),
            _ => Err(usage("--host is only for --role agent, and --tenant only for --role tenant")),
        }
    }
}

fn usage(cause: impl ToString) -> Failure {
    Failure::Usage(cause.to_string())
}

/// So that two at once don't lose a token. The file is replaced, so the lock is on its folder, where a system allows.
fn take_turn(path: &Path) -> Option<File> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok()?;
    File::open(path.parent()?).ok().filter(|folder| folder.lock().is_ok())
}

/// A new file is private. An old one keeps its permissions and its owner, who may be the manager and not this user.
#[cfg(unix)]
fn replace(path: &Path, text: &str) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown};
    let old = File::options().append(true).create(true).mode(0o600).open(path)?.metadata()?;
    write_atomically(path, |out| out.write_all(text.as_bytes()))?;
    let _ = chown(path, Some(old.uid()), Some(old.gid()));
    Ok(())
}

#[cfg(not(unix))]
fn replace(path: &Path, text: &str) -> io::Result<()> {
    write_atomically(path, |out| out.write_all(text.as_bytes()))
}
