//! What meshcost runs in pods, or as local processes: the workload, the load generator, the usage
//! meter and the reference mesh. Each is a subcommand of `meshcost app`.

pub mod demo;
pub mod protocol;

// A harness on any system speaks the protocol, but the apps themselves need Linux.
cfg_select! {
    target_os = "linux" => {
        mod app;
        mod backend;
        mod bff;
        mod control;
        mod generator;
        mod grpc;
        mod http;
        mod http2;
        mod install;
        mod iperf3;
        pub mod meter;
        mod process;
        pub mod reference;
        mod timer;

        pub use app::{Arguments, run};
    }
    _ => {}
}
