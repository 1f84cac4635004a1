//! Tests that disrupt or reconfigure a cluster, and so run only on the project's own.

mod faults;
mod interruptions;
mod network;
mod registry;
mod rights;
mod workloads;
