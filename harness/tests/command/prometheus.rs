//! A real Prometheus, which scrapes a page in Hubble's format.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::time::Instant;

use crate::support::{Desk, is_flagged, lasting, number};

/// Each second, 100 flows into the run's namespace and 7 drops, and many more elsewhere.
fn hubble() -> SocketAddr {
    let (listener, began) = (TcpListener::bind("127.0.0.1:0").unwrap(), Instant::now());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let series = [
                (
                    r#"flows_processed_total{verdict="FORWARDED",destination_namespace="local""#,
                    100.0,
                ),
                (
                    r#"flows_processed_total{verdict="FORWARDED",destination_namespace="other""#,
                    9000.0,
                ),
                (
                    r#"flows_processed_total{verdict="DROPPED",destination_namespace="local""#,
                    9000.0,
                ),
                (r#"drop_total{reason="POLICY_DENIED",destination_namespace="local""#, 7.0),
            ];
            let time = began.elapsed().as_secs_f64();
            let page = series
                .map(|(name, rate)| format!("hubble_{name},protocol=\"TCP\"}} {}\n", time * rate));
            let _ = write!(
                stream,
                "HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\n{}",
                page.concat()
            );
        }
    });
    address
}

#[test]
#[ignore = "needs Prometheus"]
fn queries_are_compared_and_each_kind_of_bad_reply_is_told_apart() {
    let desk = Desk::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let scenario = format!(
        "
prometheus:
  url: http://{address}
  include: [hubble]
  queries:
    nothing: absent_metric
    undefined: 0 / 0
    several: hubble_flows_processed_total
    broken: sum(
{}",
        lasting(2)
    );
    desk.measure(&scenario, "--local").finish().exits(4).says("cannot query Prometheus");

    let job = format!("{{job_name: hubble, static_configs: [targets: ['{}']]}}", hubble());
    desk.write(
        "prometheus.yml",
        format!("global: {{scrape_interval: 200ms}}\nscrape_configs: [{job}]"),
    );
    let mut server = desk.spawn(
        "prometheus",
        &[
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address={address}"),
        ],
    );
    server.until("a scrape", |_| {
        let query =
            ["query", "instant", &format!("http://{address}"), "count_over_time(up[1m]) > 3"];
        desk.spawn("promtool", &query).finish().has("hubble").then_some(())
    });
    let run = desk.measure(&scenario, "--local --rounds 2 --format csv").finish().exits(0);
    let run = run.says("Prometheus rejects the query broken");
    let (forwarded, dropped) = (
        run.row("t", "query_hubble_forwarded/TCP"),
        run.row("t", "query_hubble_dropped/TCP/POLICY_DENIED"),
    );
    // Stolen time can make a window up to three times as long.
    assert!(
        (150.0..700.0).contains(&number(&forwarded, "value")) && !forwarded["delta_low"].is_empty(),
        "{forwarded:?}"
    );
    assert!((number(&dropped, "baseline") / number(&forwarded, "baseline") - 0.07).abs() < 0.001);
    for (query, flag) in
        [("nothing", "empty"), ("undefined", "nan"), ("several", "many"), ("broken", "error")]
    {
        let row = run.row("t", &format!("query_{query}"));
        assert!(row["value"].is_empty() && is_flagged(&row, &format!("query_{flag}")), "{row:?}");
    }
}
