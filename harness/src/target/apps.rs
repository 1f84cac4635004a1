//! How each built-in app is started, in a pod or as a process.

use meshcost_core::scenario::{Test, Workload};

pub const SERVER: &str = "server";
pub const CLIENT: &str = "client";
pub const GENERATOR: &str = "generator";

/// The subcommand and arguments of one app of the chain, which calls `next` unless it is last.
pub fn of_chain(
    workload: &Workload,
    test: &Test,
    app: &str,
    listen: &str,
    next: Option<String>,
) -> Vec<String> {
    let listen = format!("--listen={listen}");
    let Some(next) = next else {
        let version = format!("--app-version={}", workload.backend_version);
        let usual =
            ["backend".into(), listen, version, format!("--delay={}", workload.backend_delay)];
        let ceiling = workload.backend_ceiling.map(|ceiling| format!("--ceiling={ceiling}"));
        return usual.into_iter().chain(ceiling).collect();
    };
    let flags = [(app != "bff", "--relay"), (!test.traffic.keepalive, "--no-keepalive")];
    let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.into());
    ["bff".into(), listen, format!("--backend={next}")].into_iter().chain(flags).collect()
}
