//! Output files that are written whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces a file with what `write` gives, or leaves it as it was if anything fails.
///
/// A symbolic link stays one, and a file keeps its permissions. What can't be replaced, such as a pipe or
/// `/dev/stdout`, is written directly.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let is_replaceable = existing.as_ref().is_none_or(fs::Metadata::is_file);
    let Some(target) = follow_links(path).filter(|_| is_replaceable) else {
        return fill(&OpenOptions::new().append(true).open(path)?, write);
    };
    if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let folder = target.parent().unwrap_or(Path::new(""));
    let draft = crate::drafts::file_in(folder)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    fill(draft.as_file(), write)?;
    draft.as_file().sync_data()?;
    draft.persist(target)?;
    Ok(())
}

fn fill(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.flush()
}

/// Where links lead, whether or not a file is there yet. `None` if they lead to a descriptor that is already open:
/// replacing the file behind a redirected `/dev/stdout` would cut it off from the shell.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return None;
        }
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    Some(path)
}
