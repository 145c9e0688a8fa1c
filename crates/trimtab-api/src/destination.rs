//! Writes files whole or not at all, and never over an input.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use trimtab_format::{Diagnostic, DraftFolder, Error, STANDARD_STREAM, Source, is_plan, write_atomically};
use trimtab_systems::ExportedFile;

/// Finds out now, and not after a long search, whether the file can be written without losing an input that must be kept.
pub fn check_writable<'a>(
    destination: &Path,
    inputs: impl IntoIterator<Item = (&'a PathBuf, &'a Source)>,
    must_be_kept: impl Fn(&Source) -> bool,
) -> Result<(), Error> {
    for (file, source) in inputs {
        if is_same_file(destination, file) && must_be_kept(source) {
            let (kind, path) = (if is_plan(source) { "plan" } else { "cluster" }, destination.display());
            return Err(
                Diagnostic::new(format!("that would overwrite the {kind} file {path}; name another file")).into()
            );
        }
    }
    try_writing(destination).map_err(|error| cannot_write(destination, &error))
}

/// The same, where every input must be kept.
pub fn check_writable_beside(destination: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    refuse_input(destination, inputs)?;
    try_writing(destination).map_err(|error| cannot_write(destination, &error))
}

fn refuse_input(destination: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if inputs.iter().any(|input| is_same_file(destination, input)) {
        let message = format!("that would overwrite the input {}; name another file", destination.display());
        return Err(Diagnostic::new(message).into());
    }
    Ok(())
}

fn is_same_file(destination: &Path, input: &Path) -> bool {
    // Opening a pipe to learn what it is could wait for ever.
    let identify = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if input == Path::new(STANDARD_STREAM) { Handle::stdin().ok() } else { identify(input) };
    input.is_some() && input == identify(destination)
}

/// Puts files in a folder, and gives their paths. None takes its place until all are written.
pub(crate) fn write_all(folder: &Path, files: &[ExportedFile], inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let failed = |error: io::Error| cannot_write(folder, &error);
    let paths = Vec::from_iter(files.iter().map(|file| folder.join(&file.name)));
    fs::create_dir_all(folder).map_err(failed)?;
    for path in &paths {
        refuse_input(path, inputs)?;
        if path.is_dir() {
            return Err(cannot_write(path, &io::ErrorKind::IsADirectory.into()));
        }
    }
    let drafts = DraftFolder::new_in(folder).map_err(failed)?;
    for ExportedFile { name, text, .. } in files {
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if text.starts_with("#!") { 0o777 } else { 0o666 });
        let draft = options.write(true).create_new(true).open(drafts.path().join(name));
        draft.and_then(|mut draft| draft.write_all(text.as_bytes())).map_err(failed)?;
    }
    for (file, path) in files.iter().zip(&paths) {
        fs::rename(drafts.path().join(&file.name), path).map_err(|error| cannot_write(path, &error))?;
    }
    Ok(paths)
}

/// Writes the file whole, or not at all.
pub fn write(destination: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    // It may be a pipe, such as /dev/stdout, whose reader has what it wanted.
    match write_atomically(destination, fill) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(destination, &error)),
        _ => Ok(()),
    }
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

/// The error for a file or a folder that the system refused.
pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Diagnostic::new(format!("can't write {}: {error}", path.display())).into()
}
