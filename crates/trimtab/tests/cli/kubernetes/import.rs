//! Reading a running cluster.

use std::process::Command;

use serde_json::json;

use super::control_plane::ControlPlane;
use super::objects::{amended, budget, csi_node, node, pod, using, volume};
use crate::support::Folder;

#[test]
fn an_import_reads_every_page_with_the_readers_role_and_names_what_it_may_not_read() {
    let plane = ControlPlane::with_api_server();
    let secret = json!({"containers": [{"name": "main", "image": "none", "env": [{"name": "KEY", "value": "HUSH"}]}]});
    let claim =
        amended(using(1), json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}));
    let pods = (0..520).map(|index| pod(&format!("web-{index}"), "web", Some("n1"), &secret));
    let rest = [node("n1", "a", 8), csi_node("n1", 3), budget("web", 1), pod("db", "db", Some("n1"), &claim)];
    rest.into_iter().chain(volume("data", "default", json!(null))).chain(pods).for_each(|it| plane.api.create(&it));

    let import = "import kubernetes --context reader -o cluster.yaml";
    plane
        .run(import)
        .refuses_for(&["`list` pods, nodes, namespaces, persistentvolumes, csinodes, poddisruptionbudgets"]);
    assert!(
        plane
            .kubectl("create clusterrole some --verb list --resource pods,nodes,namespaces,persistentvolumes,csinodes")
    );
    assert!(plane.kubectl("create clusterrolebinding some --clusterrole some --user reader"));
    plane.wait_until("the role holds", || plane.kubectl("auth can-i list csinodes --as reader"));
    plane.run(import).refuses_for(&["`list` poddisruptionbudgets in", "trimtab-reader"]);
    assert!(plane.kubectl("delete clusterrolebinding some"));

    plane.grant_roles();
    let run = plane.run(import).exits(0).says("521 placed replicas").says("the context `reader`");
    let live = plane.folder.read("cluster.yaml");
    assert!(live.contains("volumes/disk.example: 3") && !(run.stdout + &live).contains("HUSH"));
    let kinds = "nodes,pods,persistentvolumes,poddisruptionbudgets,csinodes";
    let mut kubectl = Command::new("kubectl");
    kubectl.args(["--kubeconfig", "kubeconfig", "--cache-dir", "cache", "get", kinds, "-A", "-o", "json"]);
    plane.folder.write(
        "dump.json",
        str::from_utf8(&kubectl.current_dir(plane.folder.path("")).output().unwrap().stdout).unwrap(),
    );
    assert_eq!(plane.run("import kubernetes dump.json").exits(0).stdout, live);

    plane.run("import kubernetes -o kubeconfig").refuses_for(&["overwrite"]);
    plane.run("import kubernetes --context raeder").refuses_for(&["no context `raeder`", "admin, reader, runner"]);
    plane.folder.write("stale", &plane.folder.read("kubeconfig").replace("HUSH-admin", "HUSH-stale"));
    plane.run("import kubernetes --kubeconfig stale").refuses_for(&["credentials are not accepted"]);
    plane.folder.write("server.crt", &rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap().cert.pem());
    plane.run("import kubernetes").refuses_for(&["certificate"]);
}

#[test]
fn no_error_shows_a_secret_of_the_kubeconfig_or_of_its_plug_in() {
    let folder = Folder::with_cluster("");
    let with_plug_in = |script: &str| {
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": "Never"});
        let server = format!("https://127.0.0.1:{}", trimtab_etcd::free_port());
        json!({
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
            "users": [{"name": "it", "user": {"exec": exec}}],
        })
        .to_string()
    };
    for (kubeconfig, cause) in [
        ("users:\n- user: {token: HUSH\n".into(), "not a valid kubeconfig"),
        ("users: HUSH\n".into(), "kubeconfig:1"),
        (with_plug_in("echo HUSH; echo log in first >&2; exit 1"), "log in first"),
        (with_plug_in("echo HUSH"), "printed no credential"),
    ] {
        folder.write("kubeconfig", &kubeconfig);
        let run = folder.run("import kubernetes --kubeconfig kubeconfig").exits(2).warns(cause);
        assert!(!run.stderr.contains("HUSH"), "{}", run.stderr);
    }
}
