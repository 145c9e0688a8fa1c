//! The store's own command line. What it does under a manager is in the end-to-end tests.

use std::process::Command;

#[test]
fn an_address_that_is_no_managers_is_refused() {
    let mut get = Command::new(env!("CARGO_BIN_EXE_trimtab-kv"));
    let output = get.args(["get", "key", "--server", "no-port"]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("\"no-port\" is not a manager's address"), "{output:?}");
}
