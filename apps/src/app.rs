//! The subcommands of `meshcost app`.

use crate::{backend, bff, control, generator, install, iperf3, meter, process, reference};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Exit when standard input closes, as it does when the parent dies
    #[arg(long)]
    exit_with_stdin: bool,
    #[command(subcommand)]
    app: App,
}

#[derive(Debug, clap::Subcommand)]
enum App {
    /// Answer with a version
    Backend(backend::Options),
    /// Call the backend and enrich its reply
    Bff(bff::Options),
    /// Send load on command
    Generator(control::Options),
    /// Run iperf3 as a server, or as a client on command
    Iperf3(iperf3::Options),
    /// Copy this program to where another image's container can run it
    Install(install::Options),
    /// Read CPU and memory on command
    Meter(meter::Options),
    /// Be the reference mesh's proxy
    Sidecar(reference::sidecar::Options),
    /// Add that proxy to pods at admission
    Injector(reference::injector::Options),
    /// Send a pod's traffic through that proxy
    Redirect(reference::redirect::Options),
}

/// Runs an app until it fails or is told to stop.
pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    process::run(arguments.exit_with_stdin, async {
        match arguments.app {
            App::Backend(options) => backend::run(options).await,
            App::Bff(options) => bff::run(options).await,
            App::Generator(options) => generator::run(options).await,
            App::Iperf3(options) => iperf3::run(options).await,
            App::Install(options) => install::run(&options),
            App::Meter(options) => meter::run(options).await,
            App::Sidecar(options) => reference::sidecar::run(options).await,
            App::Injector(options) => reference::injector::run(options).await,
            App::Redirect(options) => reference::redirect::run(&options),
        }
    })
}
