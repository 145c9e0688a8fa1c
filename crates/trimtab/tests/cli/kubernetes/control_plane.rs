//! A real control plane on loopback. `tools/install.sh test` installs it.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use trimtab_etcd::{Etcd, free_port};

use super::api::{Api, has_condition, name};
use super::kubelet::Kubelet;
use crate::support::{Folder, Run};

/// Each is a context of the file `kubeconfig`. Only `admin` has any right at first.
const USERS: [&str; 3] = ["admin", "reader", "runner"];

pub struct ControlPlane {
    pub folder: Folder,
    pub api: Api,
    pub kubelet: Option<Kubelet>,
    /// The API server, the scheduler, and perhaps the controller manager.
    processes: Vec<Child>,
    _etcd: Etcd,
}

impl ControlPlane {
    /// With controllers, and with a stand-in for the kubelets.
    pub fn start() -> Self {
        let mut plane = Self::with_api_server();
        plane.start_scheduler(json!([]));
        plane.spawn(
            "kube-controller-manager",
            "--kubeconfig kubeconfig --leader-elect=false --secure-port 0 --node-monitor-grace-period 24h \
             --kube-api-qps 500 --kube-api-burst 500 \
             --controllers deployment,replicaset,statefulset,disruption,nodelifecycle",
        );
        plane.kubelet = Some(Kubelet::start(plane.api.clone()));
        plane
    }

    pub fn with_api_server() -> Self {
        let (folder, etcd, port) = (Folder::with_cluster(""), Etcd::start_with(1, &["--unsafe-no-fsync"]), free_port());
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        folder.write("server.crt", &identity.cert.pem());
        folder.write("server.key", &identity.signing_key.serialize_pem());
        let group = |user| if user == "admin" { "system:masters" } else { "people" };
        folder.write("tokens.csv", &USERS.map(|user| format!("HUSH-{user},{user},{user},{}\n", group(user))).concat());
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "admin",
            "clusters": [{"name": "test", "cluster": {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "server.crt"}}],
            "users": USERS.map(|user| json!({"name": user, "user": {"token": format!("HUSH-{user}")}})),
            "contexts": USERS.map(|user| json!({"name": user, "context": {"cluster": "test", "user": user}})),
        });
        folder.write("kubeconfig", &kubeconfig.to_string());
        let flags = format!(
            "--etcd-servers {} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port} \
             --endpoint-reconciler-type none --tls-cert-file server.crt --tls-private-key-file server.key \
             --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 192.0.2.0/24 \
             --service-account-issuer test --service-account-key-file server.crt \
             --service-account-signing-key-file server.key \
             --disable-admission-plugins TaintNodesByCondition,ServiceAccount,StorageObjectInUseProtection",
            etcd.urls()[0]
        );
        let api = Api::new(&folder.path("kubeconfig"));
        let mut plane = Self { folder, api, kubelet: None, processes: Vec::new(), _etcd: etcd };
        plane.spawn("kube-apiserver", &flags);
        let paths = ["/readyz", "/api/v1/namespaces/default"];
        plane.wait_until("the API server is ready", || {
            paths.iter().all(|it| plane.api.send("GET", it, &Value::Null).is_ok())
        });
        plane
    }

    pub fn start_scheduler(&mut self, extenders: Value) {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": 500, "burst": 500},
            "leaderElection": {"leaderElect": false},
            "extenders": extenders,
        });
        self.folder.write("scheduler.json", &config.to_string());
        self.spawn("kube-scheduler", "--config scheduler.json --secure-port 0");
    }

    pub fn scheduler(&self) -> &Child {
        &self.processes[1]
    }

    fn spawn(&mut self, program: &str, flags: &str) {
        let log = File::create(self.folder.path(&format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(flags.split_whitespace()).current_dir(self.folder.path("")).stdout(Stdio::null()).stderr(log);
        self.processes.push(command.spawn().unwrap_or_else(|error| panic!("can't run {program}: {error}")));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            if start.elapsed() > Duration::from_secs(90) {
                let (log, pods) =
                    (self.folder.read("kube-apiserver.log"), self.api.send("GET", "/api/v1/pods", &Value::Null));
                let pods = pods.map(|_| self.placement());
                panic!(
                    "it never happened that {what}. Pods: {pods:?}. The API server: {}",
                    log.lines().tail(3).join("\n")
                );
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn trimtab(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(&arguments.split_whitespace().join(" "));
        command.env("KUBECONFIG", self.folder.path("kubeconfig"));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::finish(self.trimtab(arguments).spawn().unwrap(), "")
    }

    /// Imports, and writes `plan.json`.
    pub fn plan(&self, flags: &str) -> Run {
        self.run("import kubernetes -o cluster.yaml").exits(0);
        self.run(&format!("plan cluster.yaml -o plan.json {flags}"))
    }

    /// Whether it has worked.
    pub fn kubectl(&self, arguments: &str) -> bool {
        let mut command = Command::new("kubectl");
        command.args(["--kubeconfig", "kubeconfig", "--cache-dir", "cache"]).args(arguments.split_whitespace());
        command.current_dir(self.folder.path("")).output().expect("kubectl is installed").status.success()
    }

    /// Binds the project's own roles as their comments say.
    pub fn grant_roles(&self) {
        assert!(self.kubectl(&format!("apply -f {}/../../deploy/kubernetes", env!("CARGO_MANIFEST_DIR"))));
        assert!(
            self.kubectl("create clusterrolebinding reader --clusterrole trimtab-reader --user reader --user runner")
        );
        assert!(self.kubectl("create clusterrolebinding runner --clusterrole trimtab-runner --user runner"));
        assert!(self.kubectl("create rolebinding runner --namespace default --role trimtab-runner --user runner"));
        self.wait_until("the roles hold", || self.kubectl("auth can-i create leases --as runner"));
    }

    /// Replaces all objects with these, and waits until the controllers and the scheduler have nothing left to do.
    pub fn reset(&self, objects: &[Value]) {
        for kind in ["Deployment", "ReplicaSet", "StatefulSet", "PodDisruptionBudget", "PersistentVolumeClaim"] {
            self.api.delete_all(kind, Some("default"));
        }
        self.wait_until("no pod is left", || {
            self.api.delete_all("Pod", Some("default"));
            self.api.list("Pod").is_empty()
        });
        ["Node", "CSINode", "PersistentVolume"].iter().for_each(|kind| self.api.delete_all(kind, None));
        let (budgets, rest): (Vec<_>, Vec<_>) = objects.iter().partition(|it| it["kind"] == "PodDisruptionBudget");
        let (controllers, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| !it["spec"]["template"].is_null());
        rest.into_iter().for_each(|object| self.api.create(object));
        // A controller that has yet to see its pods would make others.
        self.wait_until("the pods run", || self.api.list("Pod").iter().all(is_at_rest));
        // Of a pod's two budgets, only one would hear that it has been adopted.
        for objects in [controllers, budgets] {
            objects.into_iter().for_each(|object| self.api.create(object));
            self.settle();
        }
        self.kubelet.iter().for_each(Kubelet::forget);
    }

    /// Waits until every controller has its pods, each is ready or can't be scheduled, and the budgets know.
    pub fn settle(&self) {
        self.wait_until("the cluster is at rest", || {
            let pods = self.api.list("Pod");
            let of = |app: &Value| pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == *app).collect_vec();
            let app = |object: &Value| object["spec"]["selector"]["matchLabels"]["app"].clone();
            let is_whole = |controller: &Value| {
                let own = of(&app(controller));
                controller["spec"]["replicas"] == own.len()
                    && own.iter().all(|it| it["metadata"]["ownerReferences"].is_array())
            };
            let is_current = |budget: &Value| {
                let ready = of(&app(budget)).into_iter().filter(|pod| has_condition(pod, "Ready", "True")).count();
                budget["status"]["currentHealthy"] == ready
                    && budget["status"]["expectedPods"] == of(&app(budget)).len()
            };
            let mut controllers =
                ["Deployment", "ReplicaSet", "StatefulSet"].into_iter().flat_map(|it| self.api.list(it));
            pods.iter().all(is_at_rest)
                && controllers.all(|it| is_whole(&it))
                && self.api.list("PodDisruptionBudget").iter().all(is_current)
        });
    }

    /// Each pod as `app@node`, in order.
    pub fn placement(&self) -> Vec<String> {
        let place = |pod: &Value| {
            let (app, node) = (&pod["metadata"]["labels"]["app"], &pod["spec"]["nodeName"]);
            format!("{}@{}", app.as_str().unwrap(), node.as_str().unwrap_or("nowhere"))
        };
        self.api.list("Pod").iter().map(place).sorted().collect()
    }

    /// The same, as `plan.json` has it.
    pub fn planned_placement(&self) -> Vec<String> {
        let plan: Value = self.folder.read("plan.json").parse().unwrap();
        let places = plan["assignment"].as_object().unwrap().iter().flat_map(|(workload, pods)| {
            let app = workload.split(['/', '~']).nth(1).unwrap();
            pods.as_object().unwrap().values().map(move |hosts| format!("{app}@{}", hosts[0].as_str().unwrap()))
        });
        places.sorted().collect()
    }

    /// All that anyone could have changed of each node.
    pub fn nodes(&self) -> BTreeMap<String, Value> {
        let settings = |it: &Value| json!([it["spec"], it["metadata"]["labels"], it["metadata"]["annotations"]]);
        self.api.list("Node").iter().map(|node| (name(node).into(), settings(node))).collect()
    }

    pub fn closed_nodes(&self) -> usize {
        self.nodes().values().filter(|node| node.to_string().contains("trimtab")).count()
    }

    #[track_caller]
    pub fn assert_nothing_is_left_behind(&self) {
        assert_eq!(self.closed_nodes(), 0);
        assert!(!self.api.list("Lease").iter().any(|lease| name(lease).contains("trimtab")));
    }
}

fn is_at_rest(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_null()
        && (has_condition(pod, "Ready", "True") || has_condition(pod, "PodScheduled", "False"))
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.kubelet = None;
        for process in &mut self.processes {
            let _ = (process.kill(), process.wait());
        }
    }
}
