use std::{fs, io};

use trimtab_format::{DraftFolder, write_atomically};

#[cfg(unix)]
#[test]
fn a_write_removes_the_drafts_of_killed_commands_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let in_use = DraftFolder::new_in(folder.path()).unwrap();
    fs::create_dir(path(".trimtab-draft-export")).unwrap();
    for name in [".trimtab-draft-export/run.sh", ".trimtab-draft-plan", ".trimtab-config"] {
        fs::write(path(name), "").unwrap();
    }
    let write_another = |_: &mut dyn io::Write| write_atomically(&path("other.json"), |out| out.write_all(b"other"));
    write_atomically(&path("plan.json"), write_another).unwrap();
    let mut left = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()));
    left.sort();
    assert_eq!(left, [path(".trimtab-config"), in_use.path().into(), path("other.json"), path("plan.json")]);
}

#[test]
fn a_failed_write_leaves_the_folder_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan.json");
    write_atomically(&path, |out| out.write_all(b"old")).unwrap();
    let result = write_atomically(&path, |out| out.write_all(&[0; 100_000]).and(Err(io::Error::other("disk full"))));
    assert_eq!(result.unwrap_err().to_string(), "disk full");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (link, file) = (folder.path().join("latest"), folder.path().join("plan.json"));
    symlink("plan.json", &link).unwrap();
    write_atomically(&link, |out| out.write_all(b"first")).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    write_atomically(&link, |out| out.write_all(b"second")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), "second");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn an_open_descriptor_is_written_in_place() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(b"before ").unwrap();
    write_atomically(format!("/dev/fd/{}", log.as_raw_fd()).as_ref(), |out| out.write_all(b"plan")).unwrap();
    assert_eq!(fs::read_to_string(log.path()).unwrap(), "before plan");
}
