//! The metrics of the summary table. Their names and units are a contract.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    LatencyMean,
    LatencyP50,
    LatencyP90,
    LatencyP95,
    LatencyP99,
    LatencyP999,
    Throughput,
    RequestRate,
    Errors,
    Bandwidth,
    Loss,
    Jitter,
    Retransmits,
    CpuApp,
    CpuMesh,
    CpuTotal,
    CpuControl,
    CpuNode,
    CpuRequested,
    CpuPerRequest,
    CpuMeshIdle,
    MemoryApp,
    MemoryMesh,
    MemoryTotal,
    MemoryControl,
    MemoryRequested,
    MemoryMeshIdle,
    PodStartup,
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

    fn label_and_unit(self) -> (&'static str, &'static str) {
        match self {
            Self::LatencyMean => ("Latency, mean", "ms"),
            Self::LatencyP50 => ("Latency, p50", "ms"),
            Self::LatencyP90 => ("Latency, p90", "ms"),
            Self::LatencyP95 => ("Latency, p95", "ms"),
            Self::LatencyP99 => ("Latency, p99", "ms"),
            Self::LatencyP999 => ("Latency, p99.9", "ms"),
            Self::Throughput => ("Throughput", "rps"),
            Self::RequestRate => ("Requests, failed too", "rps"),
            Self::Errors => ("Errors", "%"),
            Self::Bandwidth => ("Bandwidth", "Mbit/s"),
            Self::Loss => ("Packet loss", "%"),
            Self::Jitter => ("Jitter", "ms"),
            Self::Retransmits => ("Retransmits", "count"),
            Self::CpuApp => ("CPU, apps", "mCPU"),
            Self::CpuMesh => ("CPU, proxies", "mCPU"),
            Self::CpuTotal => ("CPU, total", "mCPU"),
            Self::CpuControl => ("CPU, control plane", "mCPU"),
            Self::CpuNode => ("CPU, whole nodes", "mCPU"),
            Self::CpuRequested => ("CPU, requested", "mCPU"),
            Self::CpuPerRequest => ("CPU per request", "us"),
            Self::CpuMeshIdle => ("CPU, idle proxies", "mCPU"),
            Self::MemoryApp => ("Memory, apps", "MiB"),
            Self::MemoryMesh => ("Memory, proxies", "MiB"),
            Self::MemoryTotal => ("Memory, total", "MiB"),
            Self::MemoryControl => ("Memory, control plane", "MiB"),
            Self::MemoryRequested => ("Memory, requested", "MiB"),
            Self::MemoryMeshIdle => ("Memory, idle proxies", "MiB"),
            Self::PodStartup => ("Pod start-up", "ms"),
        }
    }

    pub fn label(self) -> &'static str {
        self.label_and_unit().0
    }

    pub fn unit(self) -> &'static str {
        self.label_and_unit().1
    }

    /// A fall is the cost; for every other metric, a rise is.
    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Throughput | Self::RequestRate | Self::Bandwidth)
    }

    /// meshcost's own HTTP tests have a row for it. The others come only from imported files.
    pub fn is_measured(self) -> bool {
        use Metric::{Bandwidth, Jitter, Loss, RequestRate, Retransmits};
        !matches!(self, RequestRate | Bandwidth | Loss | Jitter | Retransmits)
    }

    /// Given as a level and not as a difference, since the control plane runs during both arms.
    pub fn is_level(self) -> bool {
        matches!(self, Self::CpuControl | Self::MemoryControl)
    }
}
