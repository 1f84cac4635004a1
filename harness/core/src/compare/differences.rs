//! What differs between two runs besides their figures.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::comparison::{Comparison, PointSummary};
use crate::quantity::MIB;
use crate::record::{Node, Run};
use crate::report::number::{plain, rounded};
use crate::scenario::{Point, Traffic};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Difference {
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// The applications or their client differ, so the overheads need not be alike.
    pub changes_the_work: bool,
}

/// Settings by name. Taking them from the recorded form means that none can be overlooked.
#[derive(Default)]
struct Facts(BTreeMap<String, String>);

impl Facts {
    fn add(&mut self, name: &str, value: impl Serialize) {
        match serde_json::to_value(value).expect("every key is a string") {
            Value::Null => {}
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.add(format!("{name} {key}").trim_start(), value);
                }
            }
            value => {
                let text = match (value.as_str(), value.as_f64()) {
                    (Some(text), _) => text.to_owned(),
                    (_, Some(number)) => plain(number),
                    _ => value.to_string(),
                };
                self.0.insert(name.to_owned(), text);
            }
        }
    }

    fn against(&self, new: &Self, changes_the_work: bool) -> Vec<Difference> {
        let names: BTreeSet<&String> = self.0.keys().chain(new.0.keys()).collect();
        let difference = |what: &String| Difference {
            what: what.clone(),
            old: self.0.get(what).cloned(),
            new: new.0.get(what).cloned(),
            changes_the_work,
        };
        names.into_iter().map(difference).filter(|d| d.old != d.new).collect()
    }
}

impl Difference {
    /// `old → new`.
    pub fn change(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref().unwrap_or("none"));
        format!("{old} → {new}")
    }
}

fn work(run: &Run) -> Facts {
    let mut facts = Facts::default();
    facts.add("", &run.header.scenario.workload);
    facts.add("client", run.header.scenario.client);
    facts
}

/// `arms` pairs each arm's name in this run with its name in the report.
fn setting(run: &Run, comparison: &Comparison, arms: &[(&str, &str)]) -> Facts {
    let (header, mut facts) = (&run.header, Facts::default());
    let environment = &header.environment;
    let of_nodes = |fact: fn(&Node) -> Option<String>| {
        let kinds: BTreeSet<String> = environment.nodes.iter().filter_map(fact).collect();
        (!kinds.is_empty()).then(|| Vec::from_iter(kinds).join(", "))
    };
    facts.add("context", &environment.context);
    facts.add("Kubernetes", &environment.kubernetes_version);
    facts.add("nodes", environment.nodes.len());
    facts.add("machines", environment.machines().len());
    facts.add("node names", of_nodes(|node| Some(node.name.clone())));
    facts.add("node cores", of_nodes(|node| Some(plain(node.cpu_mcpu / 1000.0))));
    facts.add("node GiB", of_nodes(|node| Some(rounded(node.memory_bytes as f64 / MIB / 1024.0))));
    facts.add("kernel", of_nodes(|node| Some(node.kernel.clone())));
    facts.add("container runtime", of_nodes(|node| node.runtime.clone()));
    facts.add("placement", environment.placement);
    facts.add("Services", environment.services);
    facts.add("usage source", &environment.usage_source);
    facts.add("meshcost", &header.meshcost_version);
    facts.add("debug build", header.debug_build);
    facts.add("scenario", &header.scenario.name);
    facts.add("rounds", comparison.rounds);
    facts.add("label", &header.labels);
    facts.add("", &header.scenario.cluster);
    facts.add("query", header.scenario.prometheus.as_ref().map(|own| &own.queries));
    facts.add("app image digest", &comparison.arms[0].app_image_digest);
    for test in &header.scenario.tests {
        facts.add(&format!("{} idle", test.name), test.idle);
    }
    for (own, shown) in arms {
        facts.add(&format!("{shown} arm"), own);
        if let Some(arm) = comparison.arms.iter().find(|arm| arm.name == *own) {
            facts.add(&format!("{shown} profile"), &arm.profile);
            facts.add(&format!("{shown} proxy"), &arm.proxy);
        }
        if let Some(arm) = header.scenario.arms.iter().find(|arm| arm.name == *own) {
            facts.add(&format!("{shown} annotation"), &arm.annotations);
            facts.add(&format!("{shown} added"), arm.add);
            facts.add(&format!("{shown} context"), &arm.context);
            let cluster = environment.elsewhere(own);
            facts.add(&format!("{shown} Kubernetes"), cluster.map(|c| &c.kubernetes_version));
        }
    }
    facts
}

fn load(run: &Run, wanted: &PointSummary) -> Facts {
    let mut facts = Facts::default();
    let is_wanted = |p: &&Point| p.series == wanted.test && p.http.rate() == wanted.rate;
    for test in &run.header.scenario.tests {
        if let Some(point) = test.points.iter().find(is_wanted) {
            facts.add("", &point.http);
            facts.add("", Traffic { verify: None, ..test.traffic.clone() });
        }
    }
    // `shape rate connections` reads better as `connections`.
    let last_word = |name: String| name.rsplit(' ').next().unwrap_or_default().to_owned();
    Facts(facts.0.into_iter().map(|(name, value)| (last_word(name), value)).collect())
}

fn load_changes(old: &Run, new: &Run, point: &PointSummary) -> Vec<Difference> {
    let (old, new) = (load(old, point), load(new, point));
    if old.0.is_empty() { Vec::new() } else { old.against(&new, false) }
}

/// How the load of a point differs. Measuring for longer does not make it another load.
pub(super) fn in_load(old: &Run, new: &Run, point: &PointSummary) -> Option<String> {
    let changes: Vec<String> = (load_changes(old, new, point).iter())
        .filter(|difference| {
            !["duration", "warmup", "cooldown"].contains(&difference.what.as_str())
        })
        .map(|difference| format!("{} {}", difference.what, difference.change()))
        .collect();
    (!changes.is_empty()).then(|| changes.join(", "))
}

pub(super) fn all(runs: [(&Run, &Comparison); 2], arm_pairs: &[[&str; 2]]) -> Vec<Difference> {
    let [before, after] = [0, 1].map(|side| {
        let arms: Vec<_> = arm_pairs.iter().map(|pair| (pair[side], pair[1])).collect();
        setting(runs[side].0, runs[side].1, &arms)
    });
    let [(old, _), (new, comparison)] = runs;
    let mut differences = work(old).against(&work(new), true);
    differences.extend(before.against(&after, false));
    for point in &comparison.points {
        for change in load_changes(old, new, point) {
            let change = Difference { what: format!("{} {}", point.test, change.what), ..change };
            if !differences.contains(&change) {
                differences.push(change);
            }
        }
    }
    differences
}
