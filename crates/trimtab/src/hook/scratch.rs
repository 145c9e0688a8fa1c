//! The files of running hooks, in the state directory.
//!
//! `NAME.pid` names a running hook's process, for a successor to end. `NAME.out` takes its output. That is a file and
//! no pipe, so that a daemon which inherits it neither holds the verb up nor dies with the agent. It is locked, and the
//! lock lasts until its last writer has gone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Pid;
use tempfile::TempPath;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use super::{group, identity};

/// Output that takes more of the disk than this is cut down.
const MOST_OUTPUT: u64 = 1 << 20;
/// So many of its last bytes are reported.
pub(super) const TAIL: usize = 1_500;
const SWEEP_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Scratch {
    directory: PathBuf,
}

impl Scratch {
    /// Ends the hooks that an earlier agent left running, and starts to sweep. The caller holds the state's lock.
    pub async fn take_over(directory: &Path) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let scratch = Self { directory: directory.canonicalize()? };
        let notes = scratch.files("pid")?;
        let orphans = notes.iter().filter_map(|note| orphan(note));
        JoinSet::from_iter(orphans.map(end_orphan)).join_all().await;
        notes.iter().try_for_each(fs::remove_file)?;
        tokio::spawn(scratch.clone().keep_sweeping());
        Ok(scratch)
    }

    /// The files for one more hook, with its output open.
    pub(super) fn slot(&self) -> io::Result<(Slot, File)> {
        let mut note = tempfile::Builder::new().prefix("").suffix(".pid").tempfile_in(&self.directory)?;
        // This finds a full disk now, where the hook's own writing would fail in some odd way.
        note.write_all(b"\n")?;
        let output = File::options().append(true).create(true).open(note.path().with_extension("out"))?;
        output.lock()?;
        Ok((Slot(Some(Arc::new(note.into_temp_path()))), output))
    }

    async fn keep_sweeping(self) {
        loop {
            let scratch = self.clone();
            // What one sweep can't do, the next may.
            let _ = spawn_blocking(move || scratch.sweep()).await;
            sleep(SWEEP_PAUSE).await;
        }
    }

    /// Removes the output that has no more use, and cuts down the rest.
    fn sweep(&self) {
        for path in self.files("out").unwrap_or_default() {
            let Ok(file) = File::options().write(true).open(&path) else { continue };
            let is_unused = !path.with_extension("pid").exists() && file.try_lock().is_ok();
            let _ = if is_unused { fs::remove_file(path) } else { cut_down(&file) };
        }
    }

    fn files(&self, extension: &str) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(&self.directory)?.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect())
    }
}

/// The hook that a note names, with its birth, if it still runs.
fn orphan(note: &Path) -> Option<(Pid, String)> {
    let text = fs::read_to_string(note).unwrap_or_default();
    let Some((id, born)) = text.trim().split_once(' ') else {
        // Its agent died between starting it and noting it.
        let id = identity::leader_that_writes_to(&note.with_extension("out"))?;
        return Some((id, identity::birth(id)?));
    };
    let id = Pid::from_raw(id.parse().ok().filter(|&id| id > 1)?)?;
    identity::birth(id).filter(|birth| birth == born).map(|birth| (id, birth))
}

async fn end_orphan((id, born): (Pid, String)) {
    tracing::info!(process = id.as_raw_pid(), "ending a hook that an earlier agent left running");
    group::end(id).await;
    while identity::birth(id).is_some_and(|birth| birth == born) {
        sleep(Duration::from_millis(5)).await;
    }
}

fn cut_down(file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    if metadata.blocks() * 512 <= MOST_OUTPUT {
        return Ok(());
    }
    // A hole frees the disk, and loses none of the last lines to a race with the writer.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags as Flags, fallocate};
        let old = metadata.len().saturating_sub(MOST_OUTPUT / 16);
        if fallocate(file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, 0, old).is_ok() {
            return Ok(());
        }
    }
    file.set_len(0)
}

/// One hook's files. To drop it says that the hook has ended. None of its methods blocks.
pub(super) struct Slot(Option<Arc<TempPath>>);

impl Slot {
    /// Names the hook's process.
    pub fn note(&self, id: Pid) {
        let note = self.0.clone();
        spawn_blocking(move || fs::write(&*note?, format!("{} {}\n", id.as_raw_pid(), identity::birth(id)?)).ok());
    }

    pub async fn last_lines(self, patience: Duration) -> Option<String> {
        let note = self.0.clone()?;
        let reading = spawn_blocking(move || {
            let output = File::open(note.with_extension("out")).ok()?;
            let (mut bytes, start) = ([0; TAIL], output.metadata().ok()?.len().saturating_sub(TAIL as u64));
            let count = output.read_at(&mut bytes, start).ok()?;
            Some(String::from_utf8_lossy(&bytes[..count]).trim_end().to_owned())
        });
        timeout(patience, reading).await.ok()?.ok()?
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let note = self.0.take();
        spawn_blocking(move || drop(note));
    }
}
