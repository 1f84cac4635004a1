//! The `meshcost` command, as its users run it. No test depends on how fast the machine is.
//!
//! `cluster`, `testbed`, `linkerd`, `ambient` and `metrics_server` need a cluster, and `grpcurl`,
//! `iperf3` and `prometheus` need those programs. `./test` provides what it can.
#![cfg(target_os = "linux")]

mod ambient;
mod apps;
mod cluster;
mod diagnosis;
mod folders;
mod grpcurl;
mod input;
mod iperf3;
mod linkerd;
mod local;
mod manifests;
mod metrics_server;
mod prometheus;
mod support;
mod testbed;
mod traffic;
