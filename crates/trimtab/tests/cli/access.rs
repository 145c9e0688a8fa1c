//! Tokens and TLS, with real processes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};

use crate::live::{Process, until};
use crate::support::{Folder, Run};

const SHARED: &str = "
tenants: [{name: shop}, {name: rival}]
workloads: [{name: rival-db, tenant: rival, resources: {cpu: 6}}]";
const TLS: &str = "--tls-cert cert.pem --tls-key key.pem";

fn parameters(name: &str, is_authority: bool) -> CertificateParams {
    let mut parameters = CertificateParams::new([name.to_owned()]).unwrap();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
    parameters.is_ca = if is_authority { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::NoCa };
    parameters
}

/// Has a token for each role in `ROLE.token`, and a certificate for 127.0.0.1 from `ca.pem`.
pub fn equipped() -> Folder {
    let folder = Folder::with_cluster(SHARED);
    for role in ["admin", "agent --host a*", "tenant --tenant shop"] {
        let name = role.split(' ').next().unwrap();
        let run = folder.run(&format!("token --tokens tokens.yaml --name {name} --role {role}")).exits(0);
        folder.write(&format!("{name}.token"), &run.stdout);
    }
    let (authority, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    folder.write("ca.pem", &parameters("ca", true).self_signed(&authority).unwrap().pem());
    let issuer = Issuer::new(parameters("ca", true), authority);
    folder.write("cert.pem", &parameters("127.0.0.1", false).signed_by(&key, &issuer).unwrap().pem());
    folder.write("key.pem", &key.serialize_pem());
    folder
}

/// It logs all that it can, to `FILE`.
fn logging(folder: &Folder, file: &str, command: &mut Command) -> Process {
    let log = fs::File::create(folder.path(file)).unwrap();
    Process::new(command.env("TRIMTAB_LOG", "trace").stderr(log).spawn().unwrap())
}

fn serve(folder: &Folder) -> (Process, String) {
    let arguments = format!("serve --listen 127.0.0.1:0 --tokens tokens.yaml {TLS} --log-format json");
    let manager = logging(folder, "manager.log", &mut folder.command(&arguments));
    let line = || folder.read("manager.log").lines().find(|line| line.contains("listening"))?.parse().ok();
    until(|| line().is_some());
    let line: serde_json::Value = line().unwrap();
    (manager, line["address"].as_str().unwrap().into())
}

#[test]
fn an_agent_an_admin_a_tenant_and_curl_work_over_tls_and_no_secret_is_left_anywhere() {
    let folder = equipped();
    let (_manager, address) = serve(&folder);
    let flags = |role: &str| format!("--server https://{address} --ca-file ca.pem --token-file {role}.token");
    let run = |role: &str, arguments: &str| folder.run(&format!("{arguments} {}", flags(role)));
    folder.write("hook", "#!/bin/sh\nenv >> hook.env\n");
    fs::set_permissions(folder.path("hook"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut agent =
        folder.command(&format!("agent --name a1 --state a1 --capacity cpu=8 --hook hook --server {address}"));
    let _agent =
        logging(&folder, "agent.log", agent.env("TRIMTAB_TOKEN_FILE", "agent.token").env("TRIMTAB_CA_FILE", "ca.pem"));
    until(|| folder.read("manager.log").contains(r#""kind":"joined""#));
    run("agent", "agent --name b1 --state b1 --hook true").refuses_for(&["may not run", "b1"]);
    run("admin", "apply cluster.yaml --wait").exits(0);

    folder.write("cart.yaml", "workloads: [{name: cart, tenant: shop, leader: true, resources: {cpu: 2}}]");
    run("tenant", "apply cart.yaml --wait").exits(0).says("1 replica of 1 partition");
    run("tenant", "route cart").exits(0).says("a1");
    run("tenant", "drain a1").refuses_for(&["role tenant", "needs admin"]);
    folder.write("more.yaml", "workloads: [{name: cart, partitions: 2}]");
    for (arguments, status, text) in [
        ("apply more.yaml --allow-repartition --wait", 1, "cart/1"),
        ("explain --for cart", 1, "capacity"),
        ("usage --by tenant", 0, "shop"),
        ("snapshot", 0, "cart"),
        ("events", 0, "tenant"),
    ] {
        let said = run("tenant", arguments).says(text).exits(status).stdout;
        assert!(!said.contains("rival"), "{said}");
    }

    for (version, number) in [("--http1.1", "1.1"), ("--http2", "2")] {
        let header = format!("Authorization: Bearer {}", folder.read("admin.token").trim());
        let mut curl = Command::new("curl");
        curl.args(["-fsS", "--noproxy", "*", version, "-w", "%{http_version}", "--cacert", "ca.pem", "-H", &header]);
        let answer = curl.arg(format!("https://{address}/v1/progress")).current_dir(folder.path(".")).output().unwrap();
        assert!(answer.stdout.ends_with(format!("}}{number}").as_bytes()), "{answer:?}");
    }

    let files = ["manager.log", "agent.log", "hook.env", "tokens.yaml"].map(|file| folder.read(file));
    let left = files.concat() + &run("admin", "snapshot").stdout + &run("admin", "events").stdout;
    for file in ["admin.token", "agent.token", "tenant.token", "key.pem"] {
        assert!(!left.contains(folder.read(file).lines().find(|line| !line.starts_with('-')).unwrap()), "{file}");
    }
    assert!(files[2].contains("TRIMTAB_WORKLOAD=cart") && !files[2].contains("TRIMTAB_TOKEN"));
}

#[test]
fn a_client_says_why_it_cannot_get_in() {
    let folder = equipped();
    let (_manager, address) = serve(&folder);
    folder.write("other.pem", &parameters("other", true).self_signed(&KeyPair::generate().unwrap()).unwrap().pem());
    folder.write("wrong.token", "wrong\n");
    let cases = [
        (address.clone(), "speaks only TLS"),
        (format!("{address} --ca-file ca.pem"), "needs a token"),
        (format!("{address} --ca-file ca.pem --token-file wrong.token"), "unknown"),
        (format!("https://{address} --ca-file other.pem"), "not from a trusted authority"),
        (format!("{} --ca-file ca.pem", address.replace("127.0.0.1", "localhost")), "not valid for name"),
        (format!("http://{address} --ca-file ca.pem"), "http://"),
        (format!("{address} --ca-file key.pem"), "no certificate"),
    ];
    let started = cases.map(|(server, cause)| (folder.spawn(&format!("status --server {server}")), cause));
    started.into_iter().for_each(|(child, cause)| Run::finish(child, "").refuses_for(&[cause]));
}

#[test]
fn a_certificate_that_signs_itself_is_trusted_for_its_own_name_and_time() {
    for (name, year, status) in [("127.0.0.1", 4000, 0), ("other.example", 4000, 2), ("127.0.0.1", 2001, 2)] {
        let (folder, key, mut own) = (equipped(), KeyPair::generate().unwrap(), parameters(name, true));
        own.not_after = rcgen::date_time_ymd(year, 1, 1);
        folder.write("cert.pem", &own.self_signed(&key).unwrap().pem());
        folder.write("key.pem", &key.serialize_pem());
        let (_manager, address) = serve(&folder);
        folder.run(&format!("status --server {address} --ca-file cert.pem --token-file admin.token")).exits(status);
    }
}

#[test]
fn serve_refuses_half_a_guard_and_files_that_it_cannot_use() {
    let folder = equipped();
    folder.write("other.key", &KeyPair::generate().unwrap().serialize_pem());
    folder.write("broken.yaml", "tokens:\n  - {name: a, role: root}\n");
    folder.run("serve --listen 0.0.0.0:0 --tokens tokens.yaml").refuses_for(&["tokens and TLS", "--insecure"]);
    folder.run(&format!("serve --listen 0.0.0.0:0 {TLS}")).refuses_for(&["tokens and TLS"]);
    for (flags, cause) in [
        ("--tokens missing.yaml", "missing.yaml"),
        ("--tokens broken.yaml", "broken.yaml:2"),
        ("--tokens admin.token", "holds a token itself"),
        ("--tls-cert cert.pem", "--tls-key"),
        ("--tls-cert key.pem --tls-key key.pem", "no certificate"),
        ("--tls-cert cert.pem --tls-key other.key", "not the key of cert.pem"),
    ] {
        folder.run(&format!("serve --listen 127.0.0.1:0 {flags}")).refuses_for(&[cause]);
    }
}

#[test]
fn tokens_that_are_made_at_once_all_reach_a_private_file() {
    let folder = Folder::with_cluster("");
    let make = |rest: &str| folder.spawn(&format!("token --tokens tokens.yaml {rest}"));
    let started = Vec::from_iter((0..8).map(|n| make(&format!("--name t{n} --role reader"))));
    started.into_iter().for_each(|child| drop(Run::finish(child, "").exits(0).says("trimtab_")));
    let file = folder.read("tokens.yaml");
    assert_eq!(file.matches("sha256").count(), 8);
    assert_eq!(fs::metadata(folder.path("tokens.yaml")).unwrap().permissions().mode() & 0o777, 0o600);
    for (rest, cause) in [
        ("--name t0 --role admin", "already"),
        ("--name a@b --role admin", "letters"),
        ("--name new --role agent", "--host"),
        ("--name new --role admin --tenant shop", "only for"),
    ] {
        Run::finish(make(rest), "").refuses_for(&[cause]);
    }
    assert_eq!(folder.read("tokens.yaml"), file);
}
