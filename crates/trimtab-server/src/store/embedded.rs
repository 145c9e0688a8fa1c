//! The store of a single manager: one redb file in a directory.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Once;
use std::{panic, thread};

use redb::backends::InMemoryBackend;
use redb::{Builder, Database, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition};

use super::{Entries, Store, StoreError, Write};

const TABLE: TableDefinition<&str, &[u8]> = TableDefinition::new("trimtab");
pub(super) const FILE: &str = "state.redb";
/// A manager reads once, and keeps everything in memory itself.
const CACHE_BYTES: usize = 8 << 20;

pub struct Embedded {
    directory: PathBuf,
    /// Opened by the first commit after a load, since redb writes to any file that it opens.
    database: Option<Database>,
    /// A file of its own, so that the directory stays ours while the database is closed.
    lock: Option<File>,
}

impl Embedded {
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), database: None, lock: None }
    }

    fn read(&mut self) -> Result<Entries, redb::Error> {
        self.database = None;
        if self.lock.is_none() {
            fs::create_dir_all(&self.directory)?;
            let lock = File::create(self.directory.join("lock"))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => redb::Error::DatabaseAlreadyOpen,
                TryLockError::Error(error) => error.into(),
            })?;
            self.lock = Some(lock);
        }
        match fs::read(self.directory.join(FILE)) {
            Ok(image) => without_panic(|| read_image(image)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }

    fn write(&mut self, writes: &[Write]) -> Result<(), redb::Error> {
        let database = self.database.take().map_or_else(|| self.open(), Ok)?;
        commit(&database, writes)?;
        self.database = Some(database);
        Ok(())
    }

    fn open(&self) -> Result<Database, redb::Error> {
        let path = self.directory.join(FILE);
        if !path.try_exists()? {
            // Made aside, so that a crash can't leave a half-made file that looks damaged.
            let draft = path.with_extension("new");
            File::create(&draft)?;
            commit(&builder().create(&draft)?, &[])?;
            fs::rename(draft, &path)?;
            #[cfg(unix)]
            File::open(&self.directory)?.sync_all()?;
        }
        Ok(builder().open(path)?)
    }

    fn explain(&self, error: redb::Error) -> StoreError {
        use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let name = self.name();
        match error {
            redb::Error::DatabaseAlreadyOpen => StoreError::InUse(name),
            redb::Error::Corrupted(cause) => StoreError::Damaged(name, cause),
            redb::Error::Io(error) => match error.kind() {
                StorageFull | QuotaExceeded | FileTooLarge => StoreError::Full(name),
                ErrorKind::AlreadyExists => StoreError::Io(name, "it is not a directory".into()),
                _ => StoreError::Io(name, error.to_string()),
            },
            error => StoreError::Unreadable(name, error.to_string()),
        }
    }
}

impl Store for Embedded {
    fn name(&self) -> String {
        format!("the store in {}", self.directory.display())
    }

    fn load(&mut self) -> Result<Entries, StoreError> {
        self.read().map_err(|error| self.explain(error))
    }

    fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError> {
        self.write(writes).map_err(|error| self.explain(error))
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

fn commit(database: &Database, writes: &[Write]) -> Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
    // With one phase, redb takes damage to the last commit for a torn write, and silently goes back to the one before.
    transaction.set_two_phase_commit(true);
    let mut table = transaction.open_table(TABLE)?;
    for (key, value) in writes {
        match value {
            Some(value) => table.insert(key.as_str(), value.as_slice())?,
            None => table.remove(key.as_str())?,
        };
    }
    drop(table);
    Ok(transaction.commit()?)
}

/// Verifies every checksum of a file's copy in memory, and reads it.
fn read_image(image: Vec<u8>) -> Result<Entries, redb::Error> {
    if image.is_empty() {
        return Err(redb::Error::Corrupted(format!("{FILE} is empty")));
    }
    let copy = InMemoryBackend::new();
    copy.set_len(image.len() as u64)?;
    copy.write(0, &image)?;
    drop(image);
    let read = || -> Result<Entries, redb::Error> {
        let mut database = builder().create_with_backend(copy)?;
        database.check_integrity()?;
        let table = database.begin_read()?.open_table(TABLE)?;
        table.iter()?.map(|entry| Ok(entry.map(|(key, value)| (key.value().into(), value.value().into()))?)).collect()
    };
    // No disk is involved, so it is the contents that are at fault.
    read().map_err(|error| if matches!(error, redb::Error::Io(_)) { malformed() } else { error })
}

fn malformed() -> redb::Error {
    redb::Error::Corrupted(format!("{FILE} is cut short or malformed"))
}

/// redb asserts that a file is sound, so on some damage it panics. That becomes an error, with nothing printed.
fn without_panic(read: impl FnOnce() -> Result<Entries, redb::Error> + Send) -> Result<Entries, redb::Error> {
    const THREAD: &str = "trimtab-load";
    static QUIET_PANICS: Once = Once::new();
    QUIET_PANICS.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD) {
                report(panic);
            }
        }));
    });
    let ended = thread::scope(|scope| {
        io::Result::Ok(thread::Builder::new().name(THREAD.into()).spawn_scoped(scope, read)?.join())
    });
    ended?.unwrap_or_else(|_| Err(malformed()))
}
