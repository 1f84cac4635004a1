//! Why the figures can be trusted, and how far: calibration, proof, caveats and environment.

use super::page::{Fact, Line, Part, Table};
use super::view::PointView;
use crate::calibration::Recovered;
use crate::comparison::{ArmSummary, Comparison};
use crate::quantity::MIB;
use crate::record::{HopProof, Node, ProofUnit, Run};
use crate::report::number::{counted, decimals, fixed, plain, rounded, signed};
use crate::report::phrases;
use crate::scenario::{Arm, Client, KnownCost};

pub fn calibration(view: &PointView) -> Part {
    let mut part = Part::new("Calibration", "");
    let calibration = &view.comparison.calibration;
    let here = |test: &String, rate| *test == view.point.test && rate == view.point.rate;
    let recovered = calibration.recovered.iter().filter(|cost| here(&cost.test, cost.rate));
    part.tables.extend(Table::new(
        "Costs that were added on purpose, beside what was measured",
        &["Known", "Measured", "95% interval", "Error"],
        recovered.map(known_cost),
    ));
    let resolution = calibration.resolution.iter().filter(|r| here(&r.test, r.rate));
    part.tables.extend(Table::new(
        "Resolution, from the noise between two baselines",
        &["Smallest overhead detected four times in five"],
        resolution.map(|r| Line::new(r.metric.label(), r.metric.unit(), [rounded(r.smallest)])),
    ));
    part
}

fn known_cost(cost: &Recovered) -> Line {
    let number = |value| fixed(value, (decimals(cost.known) + 1).min(3));
    let interval = cost.interval.map(|i| format!("{} to {}", number(i.low), number(i.high)));
    let error = signed(cost.error_pct, 1) + "%";
    let cells = [number(cost.known), number(cost.measured), interval.unwrap_or_default(), error];
    let aside = format!("{}, {} over {}", cost.metric.unit(), cost.arm, cost.against);
    Line::new(cost.metric.label(), &aside, cells)
}

pub fn proof(comparison: &Comparison) -> Option<Part> {
    let lead = "Injection can fail silently. A trial counts only if the proxies' own counters rose \
                by at least 99% of the successful requests, or of their bytes, under mTLS wherever both ends are meshed.";
    let line = |arm: &ArmSummary, hop: &HopProof| {
        let count = |requests: u64| plain(requests as f64);
        let mtls = if hop.needs_mtls { count(hop.seen_mtls) } else { "not required".into() };
        let outcome = hop.failure().unwrap_or_else(|| "✓ proven".into());
        let (unit, expected) = match hop.unit {
            ProofUnit::Traffic => ("traffic", "any".into()),
            unit => (unit.noun(), count(hop.expected)),
        };
        let cells = [expected, count(hop.seen), mtls, outcome];
        Line::new(&arm.name, &format!("{unit} at {}", hop.workload), cells)
    };
    let lines = comparison.arms.iter().flat_map(|arm| arm.proof.iter().map(|hop| line(arm, hop)));
    let head = ["Expected", "Counted by proxies", "Under mTLS", "In the path"];
    Some(Part { tables: vec![Table::new("", &head, lines)?], ..Part::new("Proof", lead) })
}

pub fn caveats(comparison: &Comparison) -> Vec<Fact> {
    // Each paragraph opens with its flag, which is one word.
    let fact = |paragraph: String| {
        let (name, text) = paragraph.split_once([' ', ':']).unwrap_or(("", &paragraph));
        Fact { name: name.into(), text: text.trim_start().into() }
    };
    phrases::caveats(comparison).into_iter().map(fact).collect()
}

pub fn environment(run: &Run, comparison: &Comparison) -> Part {
    let (environment, scenario) = (&comparison.environment, &run.header.scenario);
    let mut part = Part::new("Environment", "");
    let mut fact = |name: &str, text: Option<String>| {
        let text = text.filter(|text| !text.is_empty());
        part.facts.extend(text.map(|text| Fact { name: name.into(), text }));
    };
    fact("Run", Some(comparison.id.clone()));
    fact("Started", Some(comparison.started.clone()));
    fact("meshcost", Some(comparison.meshcost_version.clone()));
    for (key, value) in &comparison.labels {
        fact("Label", Some(format!("{key}={value}")));
    }
    fact("Context", environment.context.clone());
    fact("Kubernetes", environment.kubernetes_version.clone());
    fact("Placement", environment.context.as_ref().map(|_| environment.placement.to_string()));
    fact("Services", environment.services.map(|count| plain(count as f64)));
    if !environment.nodes.is_empty() {
        let (planned, seed) = (comparison.rounds_planned, run.header.seed);
        let rounds = format!("{} of {planned}, in an order from seed {seed}", comparison.rounds);
        fact("Rounds", Some(rounds));
        let client = if scenario.client == Client::Meshed { "meshed" } else { "unmeshed" };
        let has_requests = scenario.tests.iter().any(|test| test.streams().is_none());
        fact(
            "Workload",
            has_requests.then(|| format!("{client} client → {}", scenario.workload.describe())),
        );
        let ways =
            scenario.tests.iter().map(|test| format!("{} via {}", test.name, test.traffic.via));
        fact("Way in", environment.context.as_ref().map(|_| ways.collect::<Vec<_>>().join("; ")));
        let mut pairs = run.trials.iter().flat_map(|trial| &trial.points).flat_map(|p| &p.pairs);
        fact("iperf3", pairs.next().map(|pair| pair.version.clone()));
    }
    let source = if environment.nodes.is_empty() { "Figures from" } else { "Usage from" };
    fact(source, Some(environment.usage_source.clone()));
    let has_slices = comparison.arms.iter().any(|arm| arm.quiet_share.is_some());
    fact("Stolen time", has_slices.then(|| phrases::quiet_shares(comparison)));
    fact("Generator", phrases::generator(comparison));
    fact("Image", environment.image.clone());
    fact("App image", comparison.arms.iter().find_map(|arm| arm.app_image_digest.clone()));
    for (arm, summary) in scenario.arms.iter().zip(&comparison.arms) {
        fact(&format!("Arm {}", arm.name), Some(deployment(arm, summary).join("; ")));
        fact(
            &format!("Cluster of {}", arm.name),
            environment.elsewhere(&arm.name).map(phrases::environment),
        );
    }
    let head = ["Machine", "Cores", "Memory (GiB)", "Kernel", "Runtime"];
    part.tables.extend(Table::new("Nodes", &head, environment.nodes.iter().map(node)));
    part
}

fn deployment(arm: &Arm, summary: &ArmSummary) -> Vec<String> {
    let mut details = Vec::new();
    if let Some(profile) = &arm.profile {
        details.push(if profile.bundled {
            "meshcost's own sidecar, not a real mesh".into()
        } else if summary.second_baseline {
            "a second baseline, so any difference is noise".into()
        } else {
            format!("profile {}", profile.name)
        });
    }
    details.extend(arm.context.as_ref().map(|context| format!("context {context}")));
    if let Some(proxy) = &summary.proxy {
        details.extend(proxy.shared.then(|| "a shared proxy".into()));
        details.extend(proxy.version.as_ref().map(|version| format!("proxy {version}")));
        details.extend(proxy.workers.map(|workers| counted(workers as usize, "worker")));
        details.extend(proxy.cpu_limit_mcpu.map(|cpu| format!("limit {} mCPU", plain(cpu))));
        let memory = |bytes| format!("limit {} MiB", plain(bytes as f64 / MIB));
        details.extend(proxy.memory_limit_bytes.map(memory));
        details.extend(proxy.image.iter().chain(&proxy.image_digest).cloned());
    }
    if arm.add != KnownCost::default() {
        let KnownCost { delay, cpu, memory } = arm.add;
        details.push(format!("added on purpose: delay {delay}, CPU {cpu}, memory {memory}"));
    }
    details.extend(arm.annotations.iter().map(|(key, value)| format!("{key}={value}")));
    details
}

fn node(node: &Node) -> Line {
    let cells = [
        (node.machine + 1).to_string(),
        plain(node.cpu_mcpu / 1000.0),
        rounded(node.memory_bytes as f64 / MIB / 1024.0),
        node.kernel.clone(),
        node.runtime.clone().unwrap_or_default(),
    ];
    Line::new(&node.name, "", cells)
}
