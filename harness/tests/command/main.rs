//! The `meshcost` command, as its users run it. No test depends on how fast the machine is.
//!
//! `cluster`, `testbed`, `linkerd` and `metrics_server` need a cluster, which `./test` provides.
#![cfg(target_os = "linux")]

mod apps;
mod cluster;
mod diagnosis;
mod folders;
mod input;
mod linkerd;
mod local;
mod metrics_server;
mod support;
mod testbed;
