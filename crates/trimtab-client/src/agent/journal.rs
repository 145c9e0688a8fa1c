//! The state directory. `lock` is locked for as long as an agent runs, and `agent.jsonl` holds lines of JSON: a header,
//! and then a list of changed records for each commit. A commit counts once its line has ended.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trimtab_control::wire::{Record, Session};

use super::random;
use crate::{Error, Key};

const FORMAT: u64 = 1;
const FILE: &str = "agent.jsonl";
/// The file is written anew once it has this many more stale entries than live ones.
const SLACK: usize = 1_000;

pub(super) type Records = BTreeMap<Key, Record>;
/// `None` deletes.
pub(super) type Changes = BTreeMap<Key, Option<Record>>;

#[derive(Debug, Serialize, Deserialize)]
struct Header {
    format: u64,
    host: String,
    identity: u64,
    run: u64,
}

#[derive(Debug)]
pub(super) struct Journal {
    directory: PathBuf,
    header: Header,
    records: Records,
    file: File,
    entries: usize,
    _lock: File,
}

impl Journal {
    /// Counts one more run. What it refuses, it leaves as it is.
    pub fn open(directory: &Path, host: &str) -> Result<Self, Error> {
        let disk = |cause| Error::Disk { path: directory.into(), cause };
        let lock = lock(directory).map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(directory.into()),
            TryLockError::Error(cause) => disk(cause),
        })?;
        let path = directory.join(FILE);
        let (mut header, records) = match fs::read(&path) {
            Ok(bytes) => read(&path, &bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                (Header { format: FORMAT, host: host.into(), identity: random(), run: 0 }, Records::new())
            }
            Err(error) => return Err(disk(error)),
        };
        if header.host != host {
            return Err(Error::OtherHost { path: directory.into(), host: header.host });
        }
        header.run = header.run.saturating_add(1);
        let file = rewrite(directory, &header, &records).map_err(disk)?;
        Ok(Self { directory: directory.into(), header, entries: records.len(), records, file, _lock: lock })
    }

    pub fn session(&self) -> Session {
        Session::new(self.header.identity, self.header.run, random())
    }

    pub fn records(&self) -> &Records {
        &self.records
    }

    /// Stores all of the changes or none, and returns once they would outlast a loss of power.
    pub fn commit(&mut self, changes: Changes) -> Result<(), Error> {
        self.append(changes).map_err(|cause| Error::Disk { path: self.directory.clone(), cause })
    }

    fn append(&mut self, changes: Changes) -> io::Result<()> {
        self.file.write_all(&line(&Vec::from_iter(&changes))?)?;
        self.file.sync_data()?;
        self.entries += changes.len();
        apply(&mut self.records, changes);
        if self.entries > 2 * self.records.len() + SLACK {
            (self.file, self.entries) = (rewrite(&self.directory, &self.header, &self.records)?, self.records.len());
        }
        Ok(())
    }
}

/// Waits half a second for it, since an agent that has just been killed takes a moment to let go.
fn lock(directory: &Path) -> Result<File, TryLockError> {
    fs::create_dir_all(directory).map_err(TryLockError::Error)?;
    let file = File::options().create(true).append(true).open(directory.join("lock")).map_err(TryLockError::Error)?;
    for _ in 0..50 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            locked => return locked.map(|()| file),
        }
    }
    Err(TryLockError::WouldBlock)
}

fn read(path: &Path, bytes: &[u8]) -> Result<(Header, Records), Error> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }

    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..);
    let first = lines.next().unwrap_or((b"", 1));
    let Version { format } = parse(path, first)?;
    if format > FORMAT {
        return Err(Error::Newer { path: path.into(), format });
    }
    let mut records = Records::new();
    for line @ (text, number) in lines {
        match parse::<Vec<_>>(path, line) {
            // The second line came whole, with the file. A later one may be a commit that a crash cut short.
            Err(_) if number > 2 && !text.ends_with(b"\n") => {}
            changes => apply(&mut records, changes?),
        }
    }
    Ok((parse(path, first)?, records))
}

fn parse<T: DeserializeOwned>(path: &Path, (text, line): (&[u8], usize)) -> Result<T, Error> {
    serde_json::from_slice(text).map_err(|error| {
        let cause = error.to_string().split(" at line ").next().unwrap_or_default().into();
        Error::Damaged { path: path.into(), line, cause }
    })
}

fn apply(records: &mut Records, changes: impl IntoIterator<Item = (Key, Option<Record>)>) {
    for (key, record) in changes {
        match record {
            Some(record) => records.insert(key, record),
            None => records.remove(&key),
        };
    }
}

/// Replaces the file in one step, and gives it open at its end.
fn rewrite(directory: &Path, header: &Header, records: &Records) -> io::Result<File> {
    let draft = directory.join(FILE).with_extension("new");
    let mut file = File::create(&draft)?;
    file.write_all(&[line(header)?, line(&Vec::from_iter(records))?].concat())?;
    file.sync_all()?;
    fs::rename(draft, directory.join(FILE))?;
    if cfg!(unix) {
        File::open(directory)?.sync_all()?;
    }
    Ok(file)
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}
