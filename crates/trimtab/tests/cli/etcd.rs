//! The flags for etcd. What several managers do under faults is in the end-to-end tests.

use crate::support::Folder;

#[cfg(not(feature = "etcd"))]
#[test]
fn a_binary_without_etcd_says_how_to_get_it() {
    Folder::with_cluster("").run("serve --etcd http://127.0.0.1:1").refuses_for(&["--no-default-features"]);
}

#[cfg(feature = "etcd")]
#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let folder = Folder::with_cluster("");
    for (flags, cause) in [
        ("--lease 9s", "10s or more"),
        ("--data state", "cannot be used with"),
        ("--listen 0.0.0.0:0 --insecure", "--advertise"),
        ("--listen 127.0.0.1:0 --etcd-ca cluster.yaml", "cluster.yaml is not a PEM file"),
        ("--etcd-cert cert.pem", "--etcd-key"),
    ] {
        folder.run(&format!("serve --etcd https://127.0.0.1:1 {flags}")).refuses_for(&[cause]);
    }
}

#[cfg(feature = "etcd")]
#[test]
fn a_manager_waits_for_etcd_and_reaches_it_by_tls_with_a_certificate() {
    use std::process::{Command, Stdio};

    use crate::live::Process;

    let folder = crate::access::equipped();
    let [clients, peers] = [(); 2].map(|()| format!("127.0.0.1:{}", trimtab_etcd::free_port()));
    let serve =
        |flags| Process::new(folder.spawn(&format!("serve --listen 127.0.0.1:0 --etcd https://{clients}{flags}")));
    let trusted = serve(" --etcd-ca ca.pem --etcd-cert cert.pem --etcd-key key.pem");
    trusted.says("Connection refused");

    let flags = format!(
        "--listen-client-urls https://{clients} --advertise-client-urls https://{clients} --listen-peer-urls \
         http://{peers} --cert-file cert.pem --key-file key.pem --trusted-ca-file ca.pem --client-cert-auth"
    );
    let mut etcd = Command::new("etcd");
    etcd.args(flags.split(' ')).current_dir(folder.path("")).stdout(Stdio::piped()).stderr(Stdio::piped());
    let _etcd = Process::new(etcd.spawn().unwrap());
    trusted.says("INFO leading");
    serve("").says("UnknownIssuer");
    serve(" --etcd-ca ca.pem").says("doesn't serve");
}
