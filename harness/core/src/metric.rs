//! The metrics of the summary table. Their names and units are a contract.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Mutex;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use strum::{ParseError, VariantArray, VariantNames};

/// Keeps the names of users' queries apart from those of any later release.
const QUERY_PREFIX: &str = "query_";

macro_rules! metrics {
    ($($variant:ident: $name:literal, $label:literal, $unit:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Metric {
            $($variant,)*
            /// A Prometheus query's answer, by its whole name. See [`Metric::query`].
            Query(&'static str),
        }

        impl VariantArray for Metric {
            const VARIANTS: &'static [Self] = &[$(Self::$variant),*];
        }

        impl VariantNames for Metric {
            const VARIANTS: &'static [&'static str] = &[$($name),*];
        }

        impl Metric {
            fn name_label_and_unit(self) -> [&'static str; 3] {
                match self {
                    $(Self::$variant => [$name, $label, $unit],)*
                    Self::Query(name) => [name, &name[QUERY_PREFIX.len()..], ""],
                }
            }
        }
    };
}

metrics! {
    LatencyMean: "latency_mean", "Latency, mean", "ms";
    LatencyP50: "latency_p50", "Latency, p50", "ms";
    LatencyP90: "latency_p90", "Latency, p90", "ms";
    LatencyP95: "latency_p95", "Latency, p95", "ms";
    LatencyP99: "latency_p99", "Latency, p99", "ms";
    LatencyP999: "latency_p999", "Latency, p99.9", "ms";
    Throughput: "throughput", "Throughput", "rps";
    RequestRate: "request_rate", "Requests, failed too", "rps";
    Capacity: "capacity", "Capacity", "rps";
    Errors: "errors", "Errors", "%";
    Bandwidth: "bandwidth", "Bandwidth", "Mbit/s";
    Loss: "loss", "Packet loss", "%";
    Jitter: "jitter", "Jitter", "ms";
    Retransmits: "retransmits", "Retransmits", "count";
    CpuApp: "cpu_app", "CPU, apps", "mCPU";
    CpuMesh: "cpu_mesh", "CPU, proxies", "mCPU";
    CpuTotal: "cpu_total", "CPU, total", "mCPU";
    CpuControl: "cpu_control", "CPU, control plane", "mCPU";
    CpuNode: "cpu_node", "CPU, whole nodes", "mCPU";
    CpuRequested: "cpu_requested", "CPU, requested", "mCPU";
    CpuPerRequest: "cpu_per_request", "CPU per request", "us";
    CpuMeshPerGbit: "cpu_mesh_per_gbit", "Proxy CPU per Gbit/s", "mCPU";
    CpuMeshIdle: "cpu_mesh_idle", "CPU, idle proxies", "mCPU";
    MemoryApp: "memory_app", "Memory, apps", "MiB";
    MemoryMesh: "memory_mesh", "Memory, proxies", "MiB";
    MemoryTotal: "memory_total", "Memory, total", "MiB";
    MemoryControl: "memory_control", "Memory, control plane", "MiB";
    MemoryRequested: "memory_requested", "Memory, requested", "MiB";
    MemoryMeshIdle: "memory_mesh_idle", "Memory, idle proxies", "MiB";
    PodStartup: "pod_startup", "Pod start-up", "ms";
}

impl Metric {
    pub const QUANTILES: [(Self, f64); 5] = [
        (Self::LatencyP50, 0.5),
        (Self::LatencyP90, 0.9),
        (Self::LatencyP95, 0.95),
        (Self::LatencyP99, 0.99),
        (Self::LatencyP999, 0.999),
    ];

    /// The verdict rests on these alone, so that it does not go fishing among twenty.
    pub const HEADLINE: [Self; 4] =
        [Self::LatencyP50, Self::LatencyP99, Self::CpuTotal, Self::MemoryTotal];

    /// The metric of one series of a query: `NAME`, or `NAME/LABEL/LABEL`. Each name is kept
    /// until the program ends, which lets a metric stay `Copy`.
    pub fn query(series: &str) -> Self {
        static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().expect("nothing panics under this lock");
        let name = format!("{QUERY_PREFIX}{series}");
        let kept = names.get(name.as_str()).copied().unwrap_or_else(|| name.leak());
        names.insert(kept);
        Self::Query(kept)
    }

    /// The query's name in the scenario, if this is one of its series.
    pub fn query_name(self) -> Option<&'static str> {
        self.label().split('/').next().filter(|_| matches!(self, Self::Query(_)))
    }

    pub fn label(self) -> &'static str {
        self.name_label_and_unit()[1]
    }

    pub fn unit(self) -> &'static str {
        self.name_label_and_unit()[2]
    }

    /// A fall is the cost; for every other metric, a rise is.
    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Throughput | Self::RequestRate | Self::Capacity | Self::Bandwidth)
    }

    /// Every `http` test has a row for it.
    pub fn is_measured(self) -> bool {
        use Metric::{Bandwidth, Capacity, CpuMeshPerGbit, Jitter, Loss, RequestRate, Retransmits};
        let of_streams = matches!(self, Bandwidth | Loss | Jitter | Retransmits | CpuMeshPerGbit);
        !of_streams && !matches!(self, RequestRate | Capacity | Self::Query(_))
    }

    /// It is what the proxies use, so a baseline has none.
    pub fn is_of_proxies(self) -> bool {
        use Metric::{CpuMesh, CpuMeshIdle, CpuMeshPerGbit, MemoryMesh, MemoryMeshIdle};
        matches!(self, CpuMesh | CpuMeshPerGbit | CpuMeshIdle | MemoryMesh | MemoryMeshIdle)
    }

    /// What the proxies use is all of it, or a part.
    pub fn counts_proxies(self) -> bool {
        self.is_of_proxies() || matches!(self, Self::CpuTotal | Self::MemoryTotal)
    }

    /// It is `other`, or one of the series of that query.
    pub fn falls_under(self, other: Self) -> bool {
        self == other || (other.query_name().is_some() && self.query_name() == Some(other.label()))
    }

    /// Given as a level and not as a difference, since the control plane runs during both arms.
    pub fn is_level(self) -> bool {
        matches!(self, Self::CpuControl | Self::MemoryControl)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name_label_and_unit()[0])
    }
}

impl FromStr for Metric {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        let mut all = <Self as VariantArray>::VARIANTS.iter().copied();
        let known = all.find(|metric| metric.name_label_and_unit()[0] == name);
        known
            .or_else(|| name.strip_prefix(QUERY_PREFIX).map(Self::query))
            .ok_or(ParseError::VariantNotFound)
    }
}

impl TryFrom<&str> for Metric {
    type Error = ParseError;

    fn try_from(name: &str) -> Result<Self, ParseError> {
        name.parse()
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse()
            .map_err(|_| de::Error::unknown_variant(&name, <Self as VariantNames>::VARIANTS))
    }
}

impl JsonSchema for Metric {
    fn schema_name() -> Cow<'static, str> {
        "Metric".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let (names, queries) = (<Self as VariantNames>::VARIANTS, format!("^{QUERY_PREFIX}"));
        json_schema!({"type": "string", "anyOf": [{"enum": names}, {"pattern": queries}]})
    }
}
