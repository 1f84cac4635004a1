//! Simulated runs of every shape that the page must handle.

use meshcost_core::budget::{Finding, Gate, Outcome};
use meshcost_core::comparison::{Comparison, Options};
use meshcost_core::metric::Metric;
use meshcost_core::record::{Environment, Run, Void};
use meshcost_core::report::html;
use meshcost_core::scenario::BUILT_IN;
use meshcost_core::simulation::{self, Model};

pub const SCRIPT: &str = "</svg></title><script>window.hacked=1</script>";
pub const QUOTES: &str = "a\" onload=\"window.hacked=1\" 'b' &amp; {{ c }}";
pub const CJK: &str = "服务网格的代价";

pub fn simulated(model: Model, text: &str) -> Run {
    model.run(simulation::scenario(text).unwrap())
}

pub fn built_in(name: &str, model: Model) -> Run {
    simulated(model, BUILT_IN.iter().find(|(known, _)| *known == name).unwrap().1)
}

/// A short run. `settings` are the scenario's lines before its tests.
pub fn small(settings: &str) -> Run {
    let tests = "tests: [{name: steady, http: {rate: 200, warmup: 500ms, duration: 1s}}]";
    simulated(Model::default(), &format!("{settings}\n{tests}"))
}

pub fn compared(run: &Run) -> Comparison {
    Comparison::new(run, &Options::default()).unwrap()
}

pub fn page(run: &Run) -> String {
    html::render(run, &compared(run), None)
}

pub fn budget(text: &str) -> Gate {
    let finding = |outcome| Finding {
        budget: "latency_p50=1ms".into(),
        test: "steady".into(),
        rate: None,
        arm: "linkerd".into(),
        metric: Metric::LatencyP50,
        unit: "ms",
        limit: 1.0,
        figure: None,
        interval: None,
        outcome,
        rounds_needed: None,
        text: text.into(),
    };
    let findings = [Outcome::Fail, Outcome::Inconclusive, Outcome::Pass].map(finding).into();
    Gate { outcome: Outcome::Fail, findings }
}

pub fn stolen(steal_chance: f64) -> Model {
    Model { steal_chance, ..Model::default() }
}

/// Users' text in every place that takes it, and many caveats.
pub fn hostile() -> String {
    let arms = [SCRIPT, QUOTES, &CJK.repeat(9), &"W".repeat(63)].map(|name| {
        serde_json::json!({"name": name, "profile": "reference", "annotations": {"note": SCRIPT}})
    });
    let text = serde_json::json!({
        "name": SCRIPT,
        "rounds": 4,
        "meshes": arms,
        "tests": [
            {"name": QUOTES, "http": {"rate": 200, "warmup": "500ms", "duration": "2s"}},
            {"name": SCRIPT, "http": {"rate": [50, 100], "warmup": "0s", "duration": "1s"}},
        ],
    });
    let mut run = simulated(stolen(0.6), &text.to_string());
    let header = &mut run.header;
    header.labels.insert(SCRIPT.into(), QUOTES.into());
    header.environment.nodes[0].name = SCRIPT.into();
    header.debug_build = true;
    header.voids.push(Void { round: 3, test: 0, attempt: 0, arm: 1, reason: SCRIPT.into() });
    html::render(&run, &compared(&run), Some(&budget(SCRIPT)))
}

/// As from another tool's output: a few metrics, and no slices, containers, nodes or proof.
pub fn summaries_only() -> String {
    let mut run = small("rounds: 3");
    let mut comparison = compared(&run);
    let kept = [Metric::LatencyMean, Metric::LatencyP50, Metric::LatencyP90, Metric::Throughput];
    comparison.comparisons.retain(|row| kept.contains(&row.metric));
    for row in &mut comparison.comparisons {
        row.per_round[2].baseline = None;
    }
    run.header.environment = Environment::default();
    for trial in &mut run.trials {
        (trial.containers, trial.idle) = Default::default();
        trial.points.fill_with(Default::default);
    }
    let bare = compared(&run);
    let comparison = Comparison { comparisons: comparison.comparisons, caveats: vec![], ..bare };
    html::render(&run, &comparison, None)
}

pub fn all() -> Vec<(&'static str, String)> {
    let quick = built_in("quick", stolen(0.08));
    let limit = "linkerd adds 1.19 to 1.26 ms to latency_p99; the limit is 5 ms";
    let three = small("meshes: [linkerd, reference]");
    let against = Options { against: Some("linkerd".into()), all_slices: true };
    let against = Comparison::new(&three, &against).unwrap();
    let slow = Model { baseline_p50_ms: 200.0, noise: 0.002, ..stolen(0.02) };
    let mut pages = vec![
        ("quick", page(&quick)),
        ("budget", html::render(&quick, &compared(&quick), Some(&budget(limit)))),
        ("calibrate", page(&built_in("calibrate", Model::default()))),
        ("sweep", page(&built_in("sweep", Model::default()))),
        ("to-mesh-or-not", page(&built_in("to-mesh-or-not", slow))),
        ("one-round", page(&small("rounds: 1\nmeshes: [reference]"))),
        ("many-rounds", page(&small("rounds: 1000"))),
        ("against", html::render(&three, &against, None)),
        ("hostile", hostile()),
        ("summaries-only", summaries_only()),
    ];
    pages.extend(crate::runs::all().iter().map(|(name, run)| (*name, page(run))));
    pages
}
