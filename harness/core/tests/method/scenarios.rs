//! Scenarios as people type them.

use std::fmt::Write;

use meshcost_core::scenario::{BUILT_IN, TEMPLATE};
use meshcost_core::simulation::scenario;
use serde_json::{Value, json};

const CLEAN: &str = "\
rounds: 4
tests:
  - name: a
    http: {rate: 1000, warmup: 10s, duration: 90s}
  - name: b
    http: {rate: 1000, warmup: 10s, duration: 90s}
";

/// It has a map of every kind.
const FULL: &str = "
name: full
rounds: 2
meshes: [{name: m, profile: reference, annotations: {a: b}, add: {delay: 1ms, cpu: 1m, memory: 1Mi}}]
workload: {backend: {version: 2.0, delay: 1ms, payload: 0, replicas: 2}, bff: {replicas: 2}}
client: meshed
placement: cross-zone
cluster:
  namespace_labels: {a: b}
  tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}]
  requests: {cpu: 1, memory: 1Gi}
  limits: {cpu: 1.5, memory: 1Gi}
prometheus: {url: 'http://p', token: {env: T}, include: [hubble], queries: {a: up, b: {query: up, by: [c]}}}
tests: [{name: t, idle: 0, http: {rate: [1, '2'], payload: [1Ki, 5]}},
  {via: node-port, iperf3: {streams: 2, protocol: udp, bitrate: 1G}},
  {via: ingress, ingress: {class: c}, clients: 2, capacity: {p99: 5ms, errors: 1%}},
  {http: {users: 1, protocol: h2c}, requests: [{weight: 2, body: {base64: AA==}}], verify: {path: /}}]
budget: {latency_p99: 5ms, capacity: 10%, query_b: '3'}
";

fn refusal(text: &str) -> String {
    let error = scenario(text).expect_err(text);
    format!("{error}; {}", error.remedy.as_ref().expect("every refusal has a remedy"))
}

#[test]
fn every_way_of_typing_it_gives_the_same_scenario() {
    let load = json!({"rate": 1000, "warmup": "10s", "duration": "90s"});
    let variants = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        format!("---\n{CLEAN}...\n"),
        CLEAN.replace("1000", "\"1000\"").replace('4', "'4'"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("10s", "10 s").replace("90s", "1m30s"),
        "rounds: 4\ntests: [{name: a, http: &load {rate: 1000, warmup: 10s, duration: 90s}}, {name: b, http: *load}]".into(),
        "rounds: 4\ntests: [&first {name: a, http: {rate: 1000, warmup: 10s, duration: 90s}}, {<<: *first, name: b}]".into(),
        format!("{:#}", json!({"rounds": 4, "tests": [{"name": "a", "http": load}, {"name": "b", "http": load}]})).replace("  ", "\t"),
    ];
    for variant in variants {
        assert_eq!(scenario(&variant), Ok(scenario(CLEAN).unwrap()), "{variant}");
    }
}

#[test]
fn what_is_ambiguous_duplicated_or_unknown_is_refused_with_its_place() {
    for (from, to, words) in [
        ("90s", "10", ":4:47: the duration `10` lacks a unit"),
        ("90s", "2M", "minutes or months"),
        ("rounds: 4", "rounds: 4\nrounds: 5", ":2:1: duplicate"),
        ("name: b", "name: a", "two tests are named `a`"),
        ("rate: 1000", "rate: [5, 5]", "holds a value twice"),
        ("rate: 1000", "rate: 5, users: 5", "exactly one of"),
        ("rate: 1000", "rate: 5, think: 1s", "no meaning beside `rate`"),
        ("warmup", "warm_up", "did you mean `warmup`?"),
        ("rounds: 4", "placement: cross_node", "did you mean `cross-node`?"),
        ("rounds: 4", "meshes: [linkerd, linkerd]", "two arms are named"),
        (
            "rounds: 4",
            "cluster: {namespaces: {baseline: a, linkred: b, meter: c}}",
            "did you mean `linkerd`?",
        ),
        (
            "rounds: 4",
            "cluster: {namespaces: {baseline: a, linkerd: a, meter: c}}",
            "`a` is named twice",
        ),
        ("rounds: 4", "cluster: {requests: {cpu: 2}, limits: {cpu: 1}}", "above its limit"),
    ] {
        let message = refusal(&CLEAN.replacen(from, to, 1));
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut bomb = String::from("tests:\n- &t0 {http: {rate: 1}}\n");
    for level in 1..30 {
        let _ = writeln!(bomb, "- &t{level} {{<<: [{}]}}", format!("*t{},", level - 1).repeat(9));
    }
    let eleven =
        (0..11).map(|n| format!("{{name: t{n}, http: {{rate: 1}}}}")).collect::<Vec<_>>().join(",");
    for (text, words) in [
        (format!("tests: [{}{{}}{}]", "{<<: ".repeat(65), "}".repeat(65)), "64 levels"),
        (bomb, "aliases"),
        (CLEAN.replace("rounds: 4", "rounds: 1001"), "at most 1000"),
        (format!("rounds: 500\ntests: [{eleven}]"), "limit of 10000"),
        (CLEAN.replace("1000", "1000, connections: 20001"), "at most 20000"),
        (CLEAN.replace("1000", "1000, payload: 65Mi"), "at most 64Mi"),
    ] {
        let message = refusal(&text);
        assert!(message.contains(words), "{message}");
    }
}

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../../schemas/scenario.schema.json")).unwrap()
}

#[test]
fn the_schema_for_editors_accepts_every_shipped_scenario_and_no_unknown_key() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:scenario", schema()).unwrap();
    let index = compiler.compile("urn:scenario", &mut schemas).unwrap();
    let check = |text: &str| {
        let typed: Value = serde_saphyr::from_str(text).unwrap();
        schemas.validate(&typed, index).map_err(|error| format!("{error:#}"))
    };
    for text in BUILT_IN.iter().map(|(_, text)| *text).chain([TEMPLATE, CLEAN, FULL]) {
        scenario(text).unwrap();
        check(text).unwrap();
    }
    assert!(check(&CLEAN.replace("warmup", "warm_up")).is_err());
    assert!(check(&CLEAN.replace("90s", "90")).is_err());
}

#[test]
fn what_the_template_shows_in_comments_works_too() {
    let from = TEMPLATE.find("\ntests:").unwrap();
    let is_example = |rest: &&str| !rest.starts_with(char::is_uppercase);
    let uncommented = |line: &str| match line.trim_start().strip_prefix("# ").filter(is_example) {
        Some(_) => line.replacen("# ", "", 1) + "\n",
        None => format!("{line}\n"),
    };
    let tests = &TEMPLATE[from..TEMPLATE.find("# For a cluster").unwrap()];
    let text: String = tests.lines().map(uncommented).collect();
    let read = scenario(&text).unwrap();
    assert_eq!((read.tests.len(), read.budget.len(), read.prometheus.is_some()), (6, 2, true));
}

#[test]
fn the_schema_has_exactly_the_keys_that_are_read() {
    let schema = schema();
    for (before, definition) in [
        ("name: full", ""),
        ("profile: reference", "/$defs/variant"),
        ("delay: 1ms, cpu", "/$defs/variant/properties/add"),
        ("backend: {", "/properties/workload"),
        ("version:", "/properties/workload/properties/backend"),
        ("namespace_labels", "/properties/cluster"),
        ("key: a", "/properties/cluster/properties/tolerations/items"),
        ("idle:", "/properties/tests/items"),
        ("rate:", "/$defs/http"),
        ("streams:", "/$defs/iperf3"),
        ("p99: 5ms, errors", "/$defs/capacity"),
        ("class:", "/properties/tests/items/properties/ingress"),
        ("weight:", "/$defs/request"),
        ("base64:", "/$defs/binary"),
        ("url:", "/properties/prometheus"),
        ("env:", "/$defs/credential"),
        ("query: up", "/$defs/query"),
    ] {
        let line_start = FULL.lines().find(|line| line.trim_start().starts_with(before));
        let separator = line_start.map_or(", ".into(), |line| {
            format!("\n{}", &line[..line.len() - line.trim_start().len()])
        });
        let message = refusal(&FULL.replacen(before, &format!("zzz: 1{separator}{before}"), 1));
        let mut read: Vec<&str> =
            message.split("use one of: ").nth(1).expect(&message).split(", ").collect();
        let mut listed: Vec<&String> =
            schema.pointer(definition).unwrap()["properties"].as_object().unwrap().keys().collect();
        read.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, read);
    }
}

#[test]
fn manifests_are_read_as_kubernetes_reads_them() {
    let helm = "---\n# Source: a.yaml\n---\n# Source: b.yaml\nmode: 0644\ntext: '0644'\nzero: 0\n\
                ---\n# Source: c.yaml\n\n";
    let read: Vec<serde_json::Value> = meshcost_core::input::parse_documents("f", helm).unwrap();
    assert_eq!(read, [serde_json::json!({"mode": 420, "text": "0644", "zero": 0})]);
}
