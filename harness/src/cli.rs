//! The command line.

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use meshcost_core::input::suggestion;
use meshcost_core::report::{EstimateFormat, Format};
use meshcost_core::scenario::MAX_ROUNDS;
use strum::VariantNames;

pub const DEFAULT_IMAGE: &str = concat!("localhost/meshcost:", env!("CARGO_PKG_VERSION"));

const OVERVIEW: &str = "\
Examples:
  meshcost run --local                     Try it with local processes and no cluster
  meshcost doctor                          Check that the current cluster allows a run
  meshcost run --out first                 Baseline against Linkerd on that cluster
  meshcost report first --format html > first.html
  meshcost check first --budget latency_p99=5ms

Exit codes:
  0 done   1 over budget   2 bad input   3 inconclusive   4 no valid measurement
  5 meshcost failed, or could not write   130, 143 interrupted";

/// Measures what a service mesh costs on your own cluster, and how sure that number is
#[derive(Debug, Parser)]
#[command(name = "meshcost", version, after_help = OVERVIEW, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Measure, and print the comparison
    #[command(after_help = "Examples:
  meshcost run --local --rounds 2
  meshcost run sweep --context staging --image registry.example.com/meshcost:1
  meshcost run checkout.yaml --out nightly --emit html=nightly.html --budget cpu_total=300m
  meshcost run --resume nightly")]
    Run(Box<Run>),
    /// Print a recorded run again
    #[command(
        after_help = "Example:\n  meshcost report DIR --format markdown --emit csv=summary.csv"
    )]
    Report {
        /// A result folder
        dir: PathBuf,
        #[command(flatten)]
        view: View,
    },
    /// Hold a recorded run against a budget
    #[command(
        after_help = "Example:\n  meshcost check DIR --budget latency_p99=5ms steady:cpu_total=150%"
    )]
    Check {
        /// A result folder
        dir: PathBuf,
        #[command(flatten)]
        budgets: Budgets,
        #[command(flatten)]
        view: View,
    },
    /// Say whether the overhead changed between two runs
    #[command(after_help = "Example:\n  meshcost compare before after --budget cpu_total=20%")]
    Compare {
        /// The earlier result folder
        old: PathBuf,
        /// The later result folder
        new: PathBuf,
        #[command(flatten)]
        budgets: Budgets,
        #[command(flatten)]
        view: View,
    },
    /// Work out what the mesh would cost a fleet
    #[command(after_help = "Example:\n  meshcost estimate DIR --pods 200 --rps 5000 --calls 3")]
    Estimate(Estimate),
    /// Make a result folder from other tools' output
    #[command(after_help = "Example:
  meshcost import --arm plain=a1.json,a2.json --arm meshed=b1.json,b2.json --out DIR")]
    Import(Import),
    /// Say whether a scenario can run on this cluster, and what to change if not
    #[command(after_help = "Example:\n  meshcost doctor checkout.yaml --context staging")]
    Doctor(Subject),
    /// Build the workload's image, with no Docker
    #[command(after_help = "Examples:
  meshcost image --archive meshcost.tar && kind load image-archive meshcost.tar
  meshcost image --push registry.example.com/meshcost:1 --binary linux/arm64=arm/meshcost")]
    Image(Image),
    /// Write a commented scenario
    Init {
        /// The file to write, or - for standard output
        #[arg(default_value = "meshcost.yaml")]
        file: PathBuf,
    },
    /// Remove what a killed or kept run left on the cluster
    Clean(Clean),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(meshcost completions bash)")]
    Completions { shell: clap_complete::Shell },
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    App(meshcost_apps::Arguments),
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The kubeconfig file [default: as for kubectl]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

/// What is to be measured, and where.
#[derive(Debug, Args)]
pub struct Subject {
    /// A file, or quick, to-mesh-or-not, sweep, calibrate, ci, grpc, capacity, ab, bandwidth,
    /// parallel-bandwidth or node-matrix [default: quick]
    pub scenario: Option<String>,
    /// A mesh to measure, in place of the scenario's: linkerd, istio, istio-ambient,
    /// istio-waypoint, consul, kuma, cilium, reference, none or a file
    #[arg(long = "mesh", value_name = "NAME|FILE")]
    pub meshes: Vec<String>,
    /// Measure the baseline alone
    #[arg(long, conflicts_with = "meshes")]
    pub no_mesh: bool,
    /// The workload's image [default: the one that `image --archive` writes]
    #[arg(long, env = "MESHCOST_IMAGE", value_name = "REF")]
    pub image: Option<String>,
    /// An image that has iperf3, for tests that name none [default: the workload's]
    #[arg(long, value_name = "REF")]
    pub iperf3_image: Option<String>,
    /// Let an arm run in the context that the scenario gives it
    #[arg(long = "allow-context", value_name = "NAME")]
    pub allowed_contexts: Vec<String>,
    #[command(flatten)]
    pub cluster: Cluster,
}

#[derive(Debug, Args)]
pub struct Run {
    /// Use local processes and the reference sidecar, not a cluster
    #[arg(long, conflicts_with_all = ["context", "kubeconfig", "keep", "iperf3_image", "allowed_contexts"])]
    pub local: bool,
    /// How many times to measure every arm
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=i64::from(MAX_ROUNDS)))]
    pub rounds: Option<u16>,
    /// A note to keep with the result
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = pair)]
    pub labels: Vec<(String, String)>,
    /// The result folder [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Finish an interrupted run
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    pub resume: Option<PathBuf>,
    /// Print the plan and the manifests, and touch nothing
    #[arg(long = "dry-run")]
    pub dry: bool,
    /// Leave the last trial's pods on the cluster, for `clean` to remove
    #[arg(long)]
    pub keep: bool,
    #[command(flatten)]
    pub subject: Subject,
    #[command(flatten)]
    pub budgets: Budgets,
    #[command(flatten)]
    pub view: View,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Report")]
pub struct View {
    /// What to print
    #[arg(long, default_value_t, value_parser = one_of::<Format>())]
    pub format: Format,
    /// Also write a report to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = emission::<Format>)]
    pub emit: Vec<(Format, PathBuf)>,
    /// The arm that the others are compared with [default: the baseline]
    #[arg(long, value_name = "ARM")]
    pub against: Option<String>,
    /// Use slices with stolen time too
    #[arg(long)]
    pub all_slices: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Budget")]
pub struct Budgets {
    /// The most that the mesh may make a metric worse, such as `latency_p99=5ms`
    #[arg(long = "budget", value_name = "[TEST:]METRIC=LIMIT", num_args = 1..)]
    pub limits: Vec<String>,
    /// Exit 0, not 3, when the run is too noisy to judge
    #[arg(long)]
    pub allow_inconclusive: bool,
}

#[derive(Debug, Args)]
pub struct Estimate {
    /// A result folder, best of `meshcost run sweep`
    pub dir: PathBuf,
    /// Meshed pods
    #[arg(long, value_name = "N")]
    pub pods: u64,
    /// Requests a second that come in from outside
    #[arg(long, value_name = "N")]
    pub rps: f64,
    /// Calls from pod to pod for each of those [default: 1]
    #[arg(long, value_name = "N")]
    pub calls: Option<f64>,
    /// Nodes [default: one for every 30 pods]
    #[arg(long, value_name = "N")]
    pub nodes: Option<u64>,
    /// The cores of a node [default: 4]
    #[arg(long, value_name = "N")]
    pub node_cores: Option<f64>,
    /// The memory of a node [default: 16]
    #[arg(long, value_name = "N")]
    pub node_gib: Option<f64>,
    /// The price of a core for a month [default: 25]
    #[arg(long, value_name = "PRICE")]
    pub core_price: Option<f64>,
    /// The price of a GiB for a month [default: 3.5]
    #[arg(long, value_name = "PRICE")]
    pub gib_price: Option<f64>,
    /// The test that gives the curve [default: the one with the most rates]
    #[arg(long, value_name = "NAME")]
    pub test: Option<String>,
    /// What to print
    #[arg(long, default_value_t, value_parser = one_of::<EstimateFormat>())]
    pub format: EstimateFormat,
    /// Also write the estimate to a file
    #[arg(long, value_name = "FORMAT=FILE", value_parser = emission::<EstimateFormat>)]
    pub emit: Vec<(EstimateFormat, PathBuf)>,
    /// Use slices with stolen time too
    #[arg(long)]
    pub all_slices: bool,
}

#[derive(Debug, Args)]
pub struct Import {
    /// An arm and its repeats; the first is the baseline
    #[arg(long = "arm", value_name = "NAME=FILE[,FILE...]", value_parser = pair, required = true)]
    pub arms: Vec<(String, String)>,
    /// The result folder [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A note to keep with the result
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = pair)]
    pub labels: Vec<(String, String)>,
    #[command(flatten)]
    pub view: View,
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct Image {
    /// Write an archive for `kind load image-archive`, `docker load` or `ctr images import`
    #[arg(long, value_name = "FILE", group = "destination")]
    pub archive: Option<PathBuf>,
    /// Push to a registry, with Docker's stored credentials
    #[arg(long, value_name = "REF", group = "destination")]
    pub push: Option<String>,
    /// The image's name in the archive
    #[arg(long, value_name = "REF", default_value = DEFAULT_IMAGE, conflicts_with = "push")]
    pub tag: String,
    /// A Linux build of meshcost for a platform such as linux/arm64 [default: this program]
    #[arg(long = "binary", value_name = "PLATFORM=PATH", value_parser = pair)]
    pub binaries: Vec<(String, String)>,
    /// Add an iperf3 of this machine, for bandwidth tests
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = "/usr/bin/iperf3")]
    pub iperf3: Option<PathBuf>,
    /// Push without TLS
    #[arg(long, conflicts_with = "archive")]
    pub plain_http: bool,
}

#[derive(Debug, Args)]
pub struct Clean {
    /// Look only in this namespace, made beforehand; repeat it for each
    #[arg(long = "namespace", value_name = "NAME")]
    pub namespaces: Vec<String>,
    #[command(flatten)]
    pub cluster: Cluster,
}

fn pair(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("it needs a name, then `=`, then a value".into()),
    }
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

fn emission<T: VariantNames + FromStr>(text: &str) -> Result<(T, PathBuf), String> {
    let (name, file) = pair(text)?;
    let unknown = |_| format!("there is no format `{name}`; {}", suggestion(&name, T::VARIANTS));
    Ok((name.parse().map_err(unknown)?, file.into()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    /// clap checks this only in a debug build, which then panics; the tests are optimised.
    fn assert_distinct_names(command: &clap::Command) {
        let groups = command.get_groups().map(clap::ArgGroup::get_id);
        let mut seen = BTreeSet::new();
        for name in groups.chain(command.get_arguments().map(clap::Arg::get_id)) {
            assert!(seen.insert(name), "{name} is in `{command}` twice");
        }
        command.get_subcommands().for_each(assert_distinct_names);
    }

    #[test]
    fn the_command_line_is_well_formed() {
        assert_distinct_names(&Arguments::command());
        Arguments::command().debug_assert();
    }
}
