//! The cluster that `./test` names.

use serde_json::{Value, json};

use super::{Desk, Outcome, Running, eventually};

/// Lets a test run wherever Pod Security is enforced.
pub const PRIVILEGED: &str = "cluster:
  namespace_labels: {pod-security.kubernetes.io/enforce: privileged}
  meter_namespace_labels: {pod-security.kubernetes.io/enforce: privileged}
";

fn administrator() -> String {
    std::env::var("MESHCOST_TEST_KUBECONFIG").expect("./test names the cluster")
}

/// The folder of the project's own test cluster, the only one that tests may disrupt.
pub fn testbed() -> String {
    std::env::var("MESHCOST_TESTBED").expect("./test starts the test cluster")
}

/// The root of the test cluster's first process.
pub fn testbed_root() -> String {
    let outer = std::fs::read_to_string(format!("{}/pid", testbed())).unwrap();
    format!("/proc/{}/root", super::processes::children(outer.trim().parse().unwrap())[0])
}

/// Runs a kubectl command when dropped, so that a failed test puts things back too.
pub struct Undo<'a>(&'a Desk, String);

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        self.0.try_kubectl(&self.1);
    }
}

impl Desk {
    pub fn on_cluster() -> Self {
        let mut desk = Self::new();
        desk.environment.insert("KUBECONFIG", administrator());
        desk
    }

    pub fn on_testbed() -> Self {
        testbed();
        Self::on_cluster()
    }

    pub fn start_kubectl(&self, arguments: &str) -> Running {
        let kubeconfig = format!("--kubeconfig={}", administrator());
        self.spawn(
            "kubectl",
            &[kubeconfig.as_str()]
                .into_iter()
                .chain(arguments.split_whitespace())
                .collect::<Vec<_>>(),
        )
    }

    pub fn try_kubectl(&self, arguments: &str) -> Outcome {
        self.start_kubectl(arguments).finish()
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.try_kubectl(arguments).exits(0).stdout
    }

    pub fn afterwards(&self, arguments: &str) -> Undo<'_> {
        Undo(self, arguments.into())
    }

    pub fn apply(&self, name: &str, manifests: &str) -> Undo<'_> {
        // kubectl takes a file that starts with a brace for JSON.
        self.write(name, format!("# YAML\n{manifests}"));
        let undo = self.afterwards(&format!("delete --ignore-not-found -f {name}"));
        self.kubectl(&format!("apply -f {name}"));
        undo
    }

    /// The objects of any run.
    pub fn remains(&self) -> String {
        let kinds = "namespaces,mutatingwebhookconfigurations,leases,pods,services,serviceaccounts,secrets,configmaps";
        self.kubectl(&format!("get {kinds} -A -l meshcost/run -o name"))
    }

    #[track_caller]
    pub fn assert_nothing_remains(&self) {
        assert_eq!(self.remains(), "");
    }

    /// The namespace, name and node of a ready pod of this workload.
    pub fn ready_pod(&self, workload: &str) -> Option<[String; 3]> {
        let list: Value = serde_json::from_str(
            &self.kubectl(&format!("get pods -A -l meshcost/workload={workload} -o json")),
        )
        .unwrap();
        let is_ready = |pod: &&Value| {
            pod["status"]["containerStatuses"][0]["ready"] == true
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        let pod = list["items"].as_array()?.iter().find(is_ready)?;
        Some(
            [&pod["metadata"]["namespace"], &pod["metadata"]["name"], &pod["spec"]["nodeName"]]
                .map(|text| text.as_str().unwrap().to_owned()),
        )
    }

    /// The packets that a pod has received, as its node's kubelet cannot tell soon enough.
    pub fn packets(&self, [_, name, node]: &[String; 3]) -> u64 {
        let socket = format!("{}/{node}/containerd.sock", testbed());
        let ctr = |words: &[&str]| {
            self.spawn("ctr", &[&["-a", &socket, "-n", "k8s.io"], words].concat()).finish().stdout
        };
        let filter = format!(
            "labels.\"io.kubernetes.pod.name\"=={name},labels.\"io.cri-containerd.kind\"==sandbox"
        );
        let sandbox = ctr(&["containers", "list", "-q", &filter]);
        let tasks = ctr(&["tasks", "list"]);
        let task = tasks.lines().find(|line| line.starts_with(sandbox.trim())).unwrap();
        // The ID counts in the cluster's own process namespace.
        let devices =
            format!("{}/proc/{}/net/dev", testbed_root(), task.split_whitespace().nth(1).unwrap());
        let devices = std::fs::read_to_string(devices).unwrap();
        devices
            .lines()
            .find(|line| line.contains("eth0"))
            .unwrap()
            .split_whitespace()
            .nth(2)
            .unwrap()
            .parse()
            .unwrap()
    }

    /// Waits until the backend of a run on the test cluster is under load, and gives it.
    pub fn loaded_backend(&self, run: &mut Running) -> [String; 3] {
        let backend = run.until("a backend", |_| self.ready_pod("backend"));
        run.until("load", |_| (self.packets(&backend) > 100).then_some(()));
        backend
    }

    /// Writes a kubeconfig for another user, or another way in.
    pub fn kubeconfig(&self, name: &str, server: Option<&str>, user: &Value) {
        let view: Value =
            serde_json::from_str(&self.kubectl("config view --raw --minify -o json")).unwrap();
        let cluster = server
            .map_or(view["clusters"][0]["cluster"].clone(), |server| json!({"server": server}));
        let config = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        });
        self.write(name, config.to_string());
    }

    /// Makes a service account with no rights, and a kubeconfig `guest` for it. Gives its token.
    pub fn guest(&self) -> (String, Undo<'_>) {
        let undo = self.apply("guest.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: meshcost-guest, namespace: default}}");
        let token = eventually("a token", || {
            Some(self.try_kubectl("create token -n default meshcost-guest"))
                .filter(|made| made.code == Some(0))
        });
        self.kubeconfig("guest", None, &json!({"token": token.stdout.trim()}));
        (token.stdout.trim().into(), undo)
    }
}
