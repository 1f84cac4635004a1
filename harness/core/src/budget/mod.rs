//! Budgets: the most that a mesh may make a metric worse, written `[TEST:]METRIC=LIMIT`.

mod gate;
mod health;
mod judgement;
mod limit;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use strum::VariantNames;

pub use self::gate::{Finding, Gate, Outcome};
pub(crate) use self::health::shortfall;
pub use self::limit::Limit;
use crate::comparison::PointSummary;
use crate::input::{InputError, suggestion};
use crate::metric::Metric;
use crate::scenario::{Arm, BASELINE, Scenario, Test};

#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    /// A test, or one series of its sweep. Without it, every test.
    test: Option<String>,
    metric: Metric,
    limit: Limit,
    typed_limit: String,
}

impl Budget {
    /// Reads the two sides of `[TEST:]METRIC=LIMIT`.
    pub fn new(key: &str, limit: &str) -> Result<Self, InputError> {
        let fault = |cause, remedy| InputError::new(place(key, limit), cause).remedy(remedy);
        // A test's name may hold a colon, and a metric's never does.
        let (test, name) = key.rsplit_once(':').map_or((None, key), |(t, m)| (Some(t), m));
        let name = name.trim();
        let metric: Metric = name.parse().map_err(|_| {
            fault(format!("there is no metric `{name}`"), suggestion(name, Metric::VARIANTS))
        })?;
        let typed_limit = limit.trim().to_owned();
        let limit = Limit::parse(&typed_limit, metric).ok_or_else(|| {
            let remedy = format!("write it like {}", Limit::example(metric));
            fault(format!("`{typed_limit}` is not a limit for {metric}"), remedy)
        })?;
        Ok(Self { test: test.map(String::from), metric, limit, typed_limit })
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    pub fn limit(&self) -> Limit {
        self.limit
    }

    /// The scenario's budgets with those of the command line, which replace any for the same
    /// test and metric.
    pub fn merged(scenario: &[Self], given: &[Self]) -> Vec<Self> {
        let replaced = |old: &Self| given.iter().any(|new| new.key() == old.key());
        scenario.iter().filter(|old| !replaced(old)).chain(given).cloned().collect()
    }

    /// Refuses, before anything is measured, a budget that a run of `scenario` could never answer.
    pub fn check(&self, scenario: &Scenario, against: Option<&str>) -> Result<(), InputError> {
        let mut names = Vec::new();
        for test in &scenario.tests {
            names.push(test.name.as_str());
            names.extend(test.points.iter().map(|point| point.series.as_str()));
        }
        self.check_test(names)?;
        let against = against.unwrap_or(BASELINE);
        let is_judged = |arm: &Arm| !arm.is_second_baseline() && arm.name != against;
        if !scenario.arms.iter().skip(1).any(is_judged) {
            return Err(self.without_mesh());
        }
        let has_proxies =
            scenario.arms.iter().any(|arm| arm.name == against && arm.mesh().is_some());
        let needs_idle = matches!(self.metric, Metric::CpuMeshIdle | Metric::MemoryMeshIdle);
        if self.limit.is_relative()
            && (self.metric.is_level() || (self.metric.is_of_proxies() && !has_proxies))
        {
            return Err(self.of_zero());
        }
        let has_metric = |test: &Test| match self.metric.query_name() {
            Some(name) => scenario.prometheus.iter().any(|own| own.queries.contains_key(name)),
            None => test.metrics().contains(&self.metric),
        };
        let is_covered = |test: &&Test| {
            has_metric(test) && test.points.iter().any(|p| self.covers_names(&test.name, &p.series))
        };
        let covered: Vec<&Test> = scenario.tests.iter().filter(is_covered).collect();
        if covered.is_empty() {
            return Err(self.unmeasured());
        }
        match covered.into_iter().find(|test| needs_idle && test.idle.0.is_zero()) {
            Some(test) => Err(self.fault(
                format!("the test `{}` has no idle window", test.name),
                "set its `idle`, or name another test",
            )),
            None => Ok(()),
        }
    }

    fn key(&self) -> String {
        match &self.test {
            Some(test) => format!("{test}:{}", self.metric),
            None => self.metric.to_string(),
        }
    }

    fn covers(&self, point: &PointSummary) -> bool {
        self.covers_names(&point.name, &point.test)
    }

    fn covers_names(&self, name: &str, series: &str) -> bool {
        self.test.as_ref().is_none_or(|test| test == name || test == series)
    }

    fn check_test(&self, mut names: Vec<&str>) -> Result<(), InputError> {
        names.sort_unstable();
        names.dedup();
        let parts = ["/request=", "/workload=", "/shared=", "/link=", "/per-hop"];
        match self.test.as_deref().filter(|test| !names.contains(test)) {
            Some(test) if parts.iter().any(|part| test.contains(part)) => Err(self.fault(
                "a budget holds for a whole test, and not for a part of one",
                format!("name one of: {}", names.join(", ")),
            )),
            Some(test) => {
                Err(self.fault(format!("there is no test `{test}`"), suggestion(test, &names)))
            }
            None => Ok(()),
        }
    }

    fn fault(&self, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError::new(place(&self.key(), &self.typed_limit), cause).remedy(remedy)
    }

    fn without_mesh(&self) -> InputError {
        self.fault("there is no mesh arm to hold to it", "add a mesh, or remove the budget")
    }

    fn unmeasured(&self) -> InputError {
        let cause = match &self.test {
            Some(test) => format!("the test `{test}` does not measure {}", self.metric),
            None => format!("no test measures {}", self.metric),
        };
        self.fault(cause, "choose another metric")
    }

    fn of_zero(&self) -> InputError {
        self.fault(
            format!("the baseline has no {} to take a percentage of", self.metric),
            format!("give an amount, like {}", Limit::amount_example(self.metric)),
        )
    }
}

fn place(key: &str, limit: &str) -> String {
    format!("budget `{key}={limit}`")
}

impl FromStr for Budget {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let (key, limit) = text.rsplit_once('=').ok_or_else(|| {
            InputError::new(format!("budget `{text}`"), "it has no limit")
                .remedy("write [TEST:]METRIC=LIMIT, like latency_p99=5ms")
        })?;
        Self::new(key, limit)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key(), self.typed_limit)
    }
}

impl Serialize for Budget {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Budget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
