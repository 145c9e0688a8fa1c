use std::{fs, io};

use trimtab_format::write_atomically;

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
