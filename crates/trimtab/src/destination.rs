//! The file that `-o` names.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use trimtab_format::{Source, is_plan, write_atomically};

use crate::failure::Failure;
use crate::input::STANDARD_STREAM;

/// Finds out now, and not after a long search, whether the file can be written without losing a precious input.
pub fn vet<'a>(
    destination: &Path,
    inputs: impl IntoIterator<Item = (&'a PathBuf, &'a Source)>,
    is_precious: impl Fn(&Source) -> bool,
) -> Result<(), Failure> {
    // Opening a pipe to learn what it is could wait for ever.
    let identify = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let target = identify(destination);
    for (file, source) in inputs {
        let input = if file == Path::new(STANDARD_STREAM) { Handle::stdin().ok() } else { identify(file) };
        if target.is_some() && input == target && is_precious(source) {
            let (kind, path) = (if is_plan(source) { "plan" } else { "cluster" }, destination.display());
            return Err(Failure::Usage(format!("-o would overwrite the {kind} file {path}; name another file")));
        }
    }
    try_writing(destination).map_err(|error| cannot_write(destination, &error))
}

/// Writes the file whole, or not at all.
pub fn write(destination: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    write_atomically(destination, fill).map_err(|error| cannot_write(destination, &error))
}

fn try_writing(destination: &Path) -> io::Result<()> {
    match destination.metadata() {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(()),
        _ => {
            let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
            // The error's own text would name the scratch file.
            tempfile::tempfile_in(folder.unwrap_or(Path::new("."))).map(drop).map_err(|error| error.kind().into())
        }
    }
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Usage(format!("can't write {}: {error}", path.display()))
}
