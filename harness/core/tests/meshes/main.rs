//! Every built-in profile's proof, on its proxy's metrics page.
//!
//! The pages of Linkerd and ztunnel are recorded, and cut down to two counters. In both, `client`
//! sent `backend` 200 requests, 5.75 MiB by TCP and 1 MB by UDP, and an unmeshed pod sent it 30
//! requests. The other pages are written in each proxy's documented format.

use std::collections::BTreeSet;

use meshcost_core::profile::{Profile, ProofRule};
use meshcost_core::proof::{Counters, Scope};
use meshcost_core::record::HopProof;

macro_rules! page {
    ($name:literal) => {
        include_str!(concat!("pages/", $name, ".txt"))
    };
}

/// What iperf3 sent in the recordings.
const STREAM: u64 = 6_029_312;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Requests,
    Bytes,
}
use Rule::{Bytes, Requests};

/// A rule, its page, the port in use, what meshed clients sent, and what the page holds in all and
/// under mTLS.
type Case = (&'static str, Rule, &'static str, u16, u64, [u64; 2]);

const CASES: &[Case] = &[
    ("linkerd", Requests, page!("linkerd-server"), 8080, 200, [230, 200]),
    ("linkerd", Bytes, page!("linkerd-server"), 5201, STREAM, [6_030_288, 6_030_288]),
    ("istio-ambient", Bytes, page!("ztunnel-server"), 5201, STREAM, [6_054_780, 6_051_048]),
    ("istio-waypoint", Requests, page!("istio-waypoint"), 8080, 200, [200, 200]),
    ("istio-waypoint", Bytes, page!("ztunnel-server"), 5201, STREAM, [6_054_780, 6_051_048]),
    ("istio", Requests, page!("istio"), 8080, 200, [230, 200]),
    ("istio", Bytes, page!("istio"), 5201, 6_000_000, [6_500_000, 6_000_000]),
    ("consul", Bytes, page!("consul"), 5201, 6_000_000, [6_000_000, 6_000_000]),
    ("kuma", Bytes, page!("kuma"), 5201, 6_000_000, [6_000_000, 6_000_000]),
    ("cilium", Requests, page!("cilium"), 8080, 200, [200, 200]),
    ("reference", Requests, page!("reference"), 8080, 200, [230, 200]),
    ("reference", Bytes, page!("reference"), 5201, 6_000_000, [6_500_000, 6_000_000]),
];

fn profile(mesh: &str) -> Profile {
    Profile::built_in(mesh).unwrap()
}

fn rule_of(mesh: &str, rule: Rule) -> Option<ProofRule> {
    if rule == Requests { profile(mesh).proof } else { profile(mesh).tcp_proof }
}

fn scope(workload: &str, ports: &[u16]) -> Scope {
    Scope {
        namespace: "shop".into(),
        workload: workload.into(),
        pods: vec![format!("{workload}-0"), format!("{workload}-1")],
        ports: ports.into(),
    }
}

fn counted(mesh: &str, rule: Rule, page: &str, scope: &Scope) -> [u64; 2] {
    let mut counters = Counters::default();
    counters.add_within(page, &rule_of(mesh, rule).unwrap(), scope).unwrap();
    [counters.all, counters.mtls]
}

fn failure(mesh: &str, sent: u64, [all, mtls]: [u64; 2]) -> Option<String> {
    let needs_mtls = !profile(mesh).plaintext;
    HopProof::new("backend", needs_mtls, sent, Counters::default(), Counters { all, mtls })
        .failure()
}

#[test]
fn every_rule_of_every_profile_has_a_case() {
    let names = Profile::built_in_names().into_iter();
    let rules: BTreeSet<_> = names
        .flat_map(|mesh| [(mesh, Requests), (mesh, Bytes)])
        .filter(|&(mesh, rule)| rule_of(mesh, rule).is_some())
        .collect();
    assert_eq!(rules, CASES.iter().map(|case| (case.0, case.1)).collect());
}

#[test]
fn what_was_sent_is_proven_and_a_twentieth_more_is_not() {
    for &(mesh, rule, page, port, sent, expected) in CASES {
        let counters = counted(mesh, rule, page, &scope("backend", &[port]));
        assert_eq!(counters, expected, "{mesh} {rule:?}");
        assert_eq!(failure(mesh, sent, counters), None, "{mesh} {rule:?}");
        assert!(failure(mesh, sent + sent / 20, counters).is_some(), "{mesh} {rule:?}");
    }
}

#[test]
fn plaintext_is_counted_but_proves_nothing() {
    let turn_off = [
        ("tls=\"true\"", "tls=\"false\""),
        ("mutual_tls", "unknown"),
        ("envoy_listener_ssl_handshake", "envoy_listener_downstream_cx_total"),
    ];
    for &(mesh, rule, page, port, sent, [all, _]) in CASES {
        let page = turn_off.iter().fold(page.to_owned(), |page, (on, off)| page.replace(on, off));
        let counters = counted(mesh, rule, &page, &scope("backend", &[port]));
        if profile(mesh).plaintext {
            assert_eq!(failure(mesh, sent, [counters[0], 0]), None, "{mesh}");
        } else {
            assert_eq!(counters, [all, 0], "{mesh} {rule:?}");
            assert!(failure(mesh, sent, counters).unwrap().contains("under mTLS"), "{mesh}");
        }
    }
}

#[test]
fn a_handshake_counter_at_zero_is_no_handshake() {
    for (mesh, page) in [("consul", page!("consul")), ("kuma", page!("kuma"))] {
        let page = page.replace("\"} 2\n", "\"} 0\n");
        assert_eq!(counted(mesh, Bytes, &page, &scope("backend", &[5201])), [6_000_000, 0]);
    }
}

#[test]
fn a_shared_proxy_counts_only_this_workload_in_this_namespace() {
    let shared = CASES.iter().filter(|case| rule_of(case.0, case.1).unwrap().proxy.is_some());
    for &(mesh, rule, page, port, ..) in shared {
        let neighbour = counted(mesh, rule, page, &scope("other", &[port]));
        assert_eq!(neighbour[1], if rule == Requests { 70 } else { 7140 }, "{mesh} {rule:?}");
        let other_arm = Scope { namespace: "baseline".into(), ..scope("backend", &[port]) };
        assert_eq!(counted(mesh, rule, page, &other_arm), [0, 0], "{mesh} {rule:?}");
    }
}

#[test]
fn a_port_that_skips_the_proxy_is_not_proven_by_other_ports() {
    for &(mesh, rule, page, ..) in CASES.iter().filter(|case| ["linkerd", "kuma"].contains(&case.0))
    {
        assert_eq!(
            counted(mesh, rule, page, &scope("backend", &[9000])),
            [0, 0],
            "{mesh} {rule:?}"
        );
    }
}

#[test]
fn an_opaque_port_of_linkerd_has_bytes_and_no_requests() {
    let opaque =
        |rule| counted("linkerd", rule, page!("linkerd-server"), &scope("backend", &[5202]));
    assert_eq!(opaque(Requests), [0, 0]);
    assert_eq!(failure("linkerd", 3 << 20, opaque(Bytes)), None);
}

#[test]
fn the_clients_proxy_does_not_prove_the_server() {
    let backend = scope("backend", &[8080, 5201]);
    for rule in [Requests, Bytes] {
        assert_eq!(counted("linkerd", rule, page!("linkerd-client"), &backend), [0, 0]);
    }
    assert_eq!(counted("istio-ambient", Bytes, page!("ztunnel-client"), &backend), [0, 0]);
}

#[test]
fn a_workload_that_serves_nothing_is_proven_by_its_outbound_mtls() {
    let sent = |mesh, page: &str| counted(mesh, Bytes, page, &scope("client", &[]))[1];
    let cases = [
        // Linkerd's counter is of the replies.
        ("linkerd", page!("linkerd-client"), 6884, "tls=\"true\""),
        ("istio-ambient", page!("ztunnel-client"), 6_058_188, "mutual_tls"),
        ("istio-waypoint", page!("ztunnel-client"), 6_058_188, "mutual_tls"),
        ("istio", page!("istio"), 9000, "spiffe://cluster.local/ns/shop/sa/default"),
    ];
    for (mesh, page, expected, mark) in cases {
        assert_eq!(sent(mesh, page), expected, "{mesh}");
        let plain = if mesh == "linkerd" { "tls=\"no_identity\"" } else { "unknown" };
        assert_eq!(sent(mesh, &page.replace(mark, plain)), 0, "{mesh}");
    }
    assert_eq!(sent("reference", page!("reference")), 9000);
    // Neither talk with the control plane nor what a server received will do.
    assert_eq!(sent("linkerd", page!("linkerd-server")), 0);
    assert_eq!(sent("istio-ambient", page!("ztunnel-server")), 0);
    assert_eq!(sent("consul", page!("consul")), 0);
    assert_eq!(sent("kuma", page!("kuma")), 0);
}

#[test]
fn only_the_meshes_with_recorded_pages_are_not_experimental() {
    let is_tried = |mesh: &&str| profile(mesh).is_mesh() && !profile(mesh).experimental;
    let tried: Vec<_> = Profile::built_in_names().into_iter().filter(is_tried).collect();
    assert_eq!(tried, ["linkerd", "istio-ambient", "reference"]);
}

#[test]
fn the_profile_in_the_manual_is_valid() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/meshes.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let example = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(Profile::parse("acme.yaml", example).unwrap().is_mesh());
}
