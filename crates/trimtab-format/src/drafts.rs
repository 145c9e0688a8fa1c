//! The temporary files and folders in which output is put together.
//!
//! A draft is locked for as long as its writer lives. So one that can be locked was left by a command that was killed,
//! and the next command that writes to its folder removes it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile, TempDir};

const PREFIX: &str = ".trimtab-draft-";

/// A temporary folder, which is removed when it is dropped, or else when the next draft is made beside it.
#[derive(Debug)]
pub struct DraftFolder {
    folder: TempDir,
    _lock: Option<File>,
}

impl DraftFolder {
    /// Makes one inside a folder.
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        remove_abandoned(parent);
        loop {
            let folder = Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            // Not every system can open a folder. There, no other command can lock it either.
            let lock = File::open(folder.path()).ok();
            if claim(lock.as_ref(), folder.path()) {
                return Ok(Self { folder, _lock: lock });
            }
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A temporary file is private by default; this one gets the permissions of any new file.
pub(crate) fn file_in(parent: &Path) -> io::Result<NamedTempFile> {
    remove_abandoned(parent);
    loop {
        let draft = Builder::new().prefix(PREFIX).make_in(parent, |path| File::create_new(path))?;
        if claim(Some(draft.as_file()), draft.path()) {
            return Ok(draft);
        }
    }
}

/// Locks a new draft, and says whether it is still there: until then, another command could take it for abandoned.
fn claim(draft: Option<&File>, path: &Path) -> bool {
    // On a file system without locks, nothing is ever taken for abandoned.
    let _ = draft.map(File::lock);
    path.exists()
}

/// What can't be removed belongs to another user, and is no reason to fail.
fn remove_abandoned(parent: &Path) {
    let entries = fs::read_dir(Path::new(".").join(parent)).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if (kind.is_file() || kind.is_dir())
            && let Ok(draft) = File::open(&path)
            && draft.try_lock().is_ok()
        {
            let _ = if kind.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
    }
}
