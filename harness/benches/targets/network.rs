//! meshcost beside iperf3 and ab, run by hand in pods on the same path. Each part starts a test
//! cluster of its own, which needs root.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{PROGRAM, figure, number, output, rows, show};

const TOOLS: &str = "localhost/tools:1";

struct Testbed(TempDir);

impl Testbed {
    fn up(nodes: usize) -> Result<Self> {
        let testbed = Self(TempDir::new()?);
        testbed.script("cluster", &format!("up cluster {nodes}"))?;
        testbed.script(
            "pack",
            &format!("{TOOLS} tools.tar -- /bin/busybox /usr/bin/ab /usr/bin/iperf3"),
        )?;
        output(
            Command::new(PROGRAM)
                .args(["image", "--iperf3", "--archive", "own.tar"])
                .current_dir(&testbed.0),
        )?;
        testbed.script("cluster", "load cluster tools.tar own.tar")?;
        Ok(testbed)
    }

    fn script(&self, name: &str, words: &str) -> Result<String> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testbed").join(name);
        output(Command::new(script).args(words.split_whitespace()).current_dir(&self.0))
    }

    /// Runs a command on the cluster's network.
    fn inside(&self, words: &str) -> Result<String> {
        self.script("cluster", &format!("exec cluster {words}"))
    }

    /// Starts a pod, and gives its address.
    fn pod(&self, name: &str, node: &str, image: &str, command: &str) -> Result<String> {
        let spec =
            format!(r#"{{"spec":{{"nodeName":"{node}","terminationGracePeriodSeconds":0}}}}"#);
        self.inside("kubectl wait --for=create serviceaccount/default")?;
        self.inside(&format!(
            "kubectl run {name} --image={image} --overrides={spec} --command -- {command}"
        ))?;
        self.inside(&format!("kubectl wait --for=condition=Ready pod/{name}"))?;
        self.inside(&format!("kubectl get pod {name} -o jsonpath={{.status.podIP}}"))
    }

    fn run(&self, scenario: &str) -> Result<Value> {
        std::fs::write(self.0.path().join("scenario.yaml"), scenario)?;
        Ok(serde_json::from_str(
            &self.inside(&format!("{PROGRAM} run scenario.yaml --no-mesh --format=json"))?,
        )?)
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        let _ = self.script("cluster", "down cluster");
    }
}

pub fn link() -> Result<()> {
    let testbed = Testbed::up(3)?;
    // Only what the first node's pods send to the second node is limited.
    testbed.inside("tc qdisc add dev node2 root handle 1: htb")?;
    testbed.inside(
        "tc class add dev node2 parent 1: classid 1:1 htb rate 200mbit burst 128k cburst 128k",
    )?;
    testbed.inside(
        "tc filter add dev node2 parent 1: protocol ip u32 match ip src 10.244.1.0/24 flowid 1:1",
    )?;
    let server = testbed.pod("server", "node2", TOOLS, "iperf3 --server")?;
    testbed.pod("client", "node1", TOOLS, "sleep 3600")?;
    for pairs in [1, 4] {
        let by_hand = format!(
            "kubectl exec client -- iperf3 --client {server} --parallel {pairs} --omit 2 --time 10 --json"
        );
        let by_hand: Value = serde_json::from_str(&testbed.inside(&by_hand)?)?;
        let theirs = number(&by_hand["end"]["sum_received"]["bits_per_second"])? / 1e6;
        let keys = format!("pairs: {pairs}, client_node: node1, server_node: node2");
        let ours = figure(
            &testbed.run(&format!("{{rounds: 2, tests: [{{name: t, iperf3: {{{keys}}}}}]}}"))?,
            "t",
            "bandwidth",
        )?;
        let what = format!("{pairs} x 1 stream, to iperf3 by hand ({theirs:.1})");
        show(
            &what,
            &format!("{ours:.1}, {:.3}", ours / theirs),
            "within 5%",
            (ours / theirs - 1.0).abs() <= 0.05,
        );
    }
    let report = testbed.run(include_str!("../../core/scenarios/node-matrix.yaml"))?;
    let links = rows(&report, "bandwidth").filter(|row| row["test"] != "links");
    let mut links: Vec<_> = links
        .map(|row| Ok((number(&row["value"])?, row["test"].to_string())))
        .collect::<Result<_>>()?;
    ensure!(links.len() == 6, "three nodes have six links");
    links.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((slowest, name), (next, _)) = (&links[0], &links[1]);
    let is_singled_out = name.contains("node1>node2") && *next > slowest * 2.0;
    show(
        &format!("slowest, {name}; next"),
        &format!("{slowest:.0}; {next:.0}"),
        "the limited one",
        is_singled_out,
    );
    Ok(())
}

pub fn ab() -> Result<()> {
    let testbed = Testbed::up(2)?;
    let image = concat!("localhost/meshcost:", env!("CARGO_PKG_VERSION"));
    let backend =
        testbed.pod("backend", "node2", image, "/meshcost app backend --listen=0.0.0.0:8080")?;
    testbed.pod("client", "node1", TOOLS, "sleep 3600")?;
    testbed.inside("kubectl expose pod backend --type=NodePort --port=8080")?;
    let port =
        testbed.inside("kubectl get service backend -o jsonpath={.spec.ports[0].nodePort}")?;
    let ways =
        [("pod-ip", format!("{backend}:8080")), ("node-port", format!("10.200.0.12:{port}"))];
    let mut rates = [const { Vec::new() }; 2];
    for _ in 0..3 {
        let report = testbed
            .run(&include_str!("../../core/scenarios/ab.yaml").replace("rounds: 3", "rounds: 1"))?;
        for ((way, address), rates) in ways.iter().zip(&mut rates) {
            ensure!(figure(&report, way, "errors")? == 0.0, "requests failed via {way}");
            let text = testbed.inside(&format!(
                "kubectl exec client -- ab -q -k -c 1000 -n 1000000 http://{address}/version"
            ))?;
            ensure!(text.contains("Keep-Alive requests:    1000000"), "{text}");
            let theirs = text
                .split("Requests per second:")
                .nth(1)
                .and_then(|rest| rest.split_whitespace().next());
            rates.push((
                figure(&report, way, "throughput")?,
                theirs.context("ab gave no rate")?.parse::<f64>()?,
            ));
        }
    }
    for ((way, _), rates) in ways.iter().zip(rates) {
        let (ours, theirs): (Vec<f64>, Vec<f64>) = rates.into_iter().unzip();
        crate::peers::show_ratio(
            &format!("requests a second via {way}, to ab"),
            &ours,
            &theirs,
            Some(0.9),
        );
    }
    Ok(())
}
