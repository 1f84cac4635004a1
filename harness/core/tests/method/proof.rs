//! The proof, on the metrics page of a real Linkerd proxy in front of the backend.

use meshcost_core::profile::Profile;
use meshcost_core::proof::Counters;
use meshcost_core::record::HopProof;

const PAGE: &str = include_str!("fixtures/linkerd-metrics.txt");

fn counted(page: &str, port: u16) -> Counters {
    let mut counters = Counters::default();
    counters.add_page(page, &Profile::built_in("linkerd").unwrap().proof.unwrap(), port).unwrap();
    counters
}

fn failure(page: &str, expected: u64) -> Option<String> {
    HopProof::new("backend", true, expected, Counters::default(), counted(page, 8080)).failure()
}

#[test]
fn counts_the_apps_requests_and_not_probes_or_scrapes() {
    assert_eq!(counted(PAGE, 8080), Counters { all: 402, mtls: 402 });
    assert!(counted(PAGE, 8081).all > 0);
    assert_eq!(counted(PAGE, 8081).mtls, 0);
}

#[test]
fn needs_99_in_100_requests_and_an_identity_on_both_ends() {
    assert_eq!(failure(PAGE, 406), None);
    assert_eq!(failure(PAGE, 407).unwrap(), "the proxy of backend saw 402 of 407 requests");
    assert_eq!(failure(PAGE, 0).unwrap(), "no request succeeded");
    for (from, to) in [("tls=\"true\"", "tls=\"no_identity\""), ("client_id=", "other_id=")] {
        let plaintext = failure(&PAGE.replace(from, to), 402);
        assert_eq!(plaintext.unwrap(), "0 of 402 requests reached backend under mTLS");
    }
}
