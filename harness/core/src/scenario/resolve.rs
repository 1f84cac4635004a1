//! Checks a typed scenario, once, and fills in its defaults.

use serde_saphyr::Location;

use super::file::{ScenarioFile, TextOr, Variant};
use super::{Arm, BASELINE, ClusterSettings, KnownCost, Scenario, test, workload};
use crate::budget::Budget;
use crate::input::{InputError, parse_yaml, suggestion};
use crate::profile::Profile;
use crate::quantity::{Bytes, Count};
use crate::record::REQUEST_TIMEOUT;

pub const MAX_ROUNDS: u16 = 1000;
const MAX_TRIALS: usize = 10_000;
const MAX_NAME_CHARS: usize = 63;

/// What a scenario depends on besides its text.
pub struct Context<'a> {
    /// The name that errors give for the text.
    pub file: &'a str,
    pub default_name: &'a str,
    pub local: bool,
    pub rounds: Option<usize>,
    /// These replace the scenario's meshes, unless empty.
    pub meshes: Vec<Profile>,
    /// Reads a profile file that the scenario names; `None` if there is no such file.
    pub read_profile: &'a dyn Fn(&str) -> Result<Option<Profile>, InputError>,
}

/// A cause and its remedy, yet to be given a place.
pub(super) type Fault = (String, String);

pub(super) fn fault<T>(cause: impl Into<String>, remedy: impl Into<String>) -> Result<T, Fault> {
    Err((cause.into(), remedy.into()))
}

impl Context<'_> {
    pub(super) fn at<T>(
        &self,
        location: Location,
        result: Result<T, Fault>,
    ) -> Result<T, InputError> {
        result.map_err(|(cause, remedy)| InputError::at(self.file, location, cause).remedy(remedy))
    }
}

pub fn parse(text: &str, context: &Context) -> Result<Scenario, InputError> {
    resolve(parse_yaml(context.file, text)?, context)
}

/// As [`parse`], with the baseline as the only arm, and so with no budget.
pub fn parse_alone(text: &str, context: &Context) -> Result<Scenario, InputError> {
    let file = parse_yaml(context.file, text)?;
    resolve(ScenarioFile { meshes: Some(Vec::new()), budget: [].into(), ..file }, context)
}

fn resolve(file: ScenarioFile, context: &Context) -> Result<Scenario, InputError> {
    let name = match &file.name {
        Some(name) => context.at(name.referenced, checked_name(&name.value))?,
        None => context.default_name.to_owned(),
    };
    let typed_rounds = match &file.rounds {
        Some(n) => context.at(n.referenced, at_most(n.value, MAX_ROUNDS.into(), "rounds"))?,
        None => 6,
    };
    let prometheus = file.prometheus.as_ref();
    let prometheus = prometheus.map(|p| context.at(p.referenced, p.value.resolve(context.local)));
    let mut scenario = Scenario {
        name,
        rounds: context.rounds.unwrap_or(typed_rounds),
        arms: arms(&file, context)?,
        workload: workload::resolve(file.workload.as_ref(), context)?,
        tests: Vec::new(),
        client: file.client,
        placement: file.placement,
        cluster: ClusterSettings::default(),
        budget: Vec::new(),
        prometheus: prometheus.transpose()?,
    };
    let backend = file.workload.as_ref().and_then(|workload| workload.value.backend.as_ref());
    let payload = backend.map(|backend| backend.payload).unwrap_or_default();
    for entry in &file.tests.value {
        let test = test::resolve(entry, &scenario, payload, context)?;
        scenario.tests.push(test);
    }
    if scenario.tests.is_empty() {
        let empty = fault("`tests` is empty", "add one, such as `- http: {rate: 100}`");
        return context.at(file.tests.referenced, empty);
    }
    if let Some(cluster) = file.cluster.filter(|_| !context.local) {
        context.at(cluster.referenced, cluster.value.check(&scenario.arms))?;
        scenario.cluster = cluster.value;
    }
    for (key, limit) in &file.budget {
        let budget = Budget::new(key, &limit.value)
            .and_then(|budget| budget.check(&scenario, None).map(|()| budget))
            .map_err(|error| (error.cause, error.remedy.unwrap_or_default()));
        scenario.budget.push(context.at(limit.referenced, budget)?);
    }
    let trials = scenario.rounds * scenario.arms.len() * scenario.tests.len();
    if trials > MAX_TRIALS {
        let cause = format!("{trials} trials are more than the limit of {MAX_TRIALS}");
        return Err(
            InputError::new(context.file, cause).remedy("use fewer rounds, meshes or tests")
        );
    }
    Ok(scenario)
}

pub(super) fn checked_name(name: &str) -> Result<String, Fault> {
    if name.trim().is_empty()
        || name.chars().count() > MAX_NAME_CHARS
        || name.contains(char::is_control)
    {
        return fault(
            format!("{name:?} cannot be a name"),
            format!("use 1 to {MAX_NAME_CHARS} characters on one line"),
        );
    }
    Ok(name.to_owned())
}

pub(super) fn at_most(Count(count): Count, limit: u64, what: &str) -> Result<usize, Fault> {
    match usize::try_from(count) {
        Ok(fitting) if count <= limit => Ok(fitting),
        _ => {
            fault(format!("{count} {what} are more than the limit"), format!("use at most {limit}"))
        }
    }
}

fn arms(file: &ScenarioFile, context: &Context) -> Result<Vec<Arm>, InputError> {
    let mut arms = vec![Arm::plain(BASELINE)];
    let mut add = |profile: Profile, variant: &Variant| {
        let arm = checked_arm(profile, variant, &arms, context.local)?;
        arms.push(arm);
        Ok(())
    };
    match &file.meshes {
        _ if !context.meshes.is_empty() => {
            for profile in &context.meshes {
                add(profile.clone(), &Variant::default()).map_err(|(cause, remedy): Fault| {
                    InputError::new("--mesh", cause).remedy(remedy)
                })?;
            }
        }
        Some(meshes) => {
            for entry in meshes {
                let variant = &match &entry.value {
                    TextOr::Text(name) => {
                        Variant { profile: Some(name.clone()), ..Variant::default() }
                    }
                    TextOr::Other(variant) => variant.clone(),
                };
                let profile = profile_of(variant, entry.referenced, context)?;
                context.at(entry.referenced, add(profile, variant))?;
            }
        }
        None => {
            let name = if context.local { "reference" } else { "linkerd" };
            let profile = Profile::built_in(name).expect("the default meshes are built in");
            context.at(Location::UNKNOWN, add(profile, &Variant::default()))?;
        }
    }
    Ok(arms)
}

fn profile_of(
    variant: &Variant,
    place: Location,
    context: &Context,
) -> Result<Profile, InputError> {
    let Some(name) = variant.profile.as_ref().or(variant.name.as_ref()) else {
        return context.at(place, fault("this mesh names no profile", "add `profile: linkerd`"));
    };
    match Profile::built_in(name) {
        Some(profile) => Ok(profile),
        None => (context.read_profile)(name)?.ok_or_else(|| {
            InputError::at(context.file, place, format!("`{name}` is neither a profile nor a file"))
                .remedy(suggestion(name, &Profile::built_in_names()))
        }),
    }
}

fn checked_arm(
    profile: Profile,
    variant: &Variant,
    earlier: &[Arm],
    local: bool,
) -> Result<Arm, Fault> {
    let name = checked_name(variant.name.as_ref().unwrap_or(&profile.name))?;
    if earlier.iter().any(|arm| arm.name == name) {
        return fault(format!("two arms are named `{name}`"), "give this one a `name` of its own");
    }
    if local && profile.is_mesh() && !profile.bundled {
        return fault(
            format!("`{}` needs a cluster", profile.name),
            "drop --local, or use `--mesh reference`",
        );
    }
    if local && !variant.annotations.is_empty() {
        return fault("--local has no pods to annotate", "use a cluster, or remove `annotations`");
    }
    if local && variant.context.is_some() {
        return fault("--local uses no cluster", "drop --local, or remove `context`");
    }
    if variant.add != KnownCost::default() && !profile.bundled {
        return fault("only the reference sidecar can `add` costs", "use `profile: reference`");
    }
    if variant.add.cpu.millicores > 1000.0
        || variant.add.memory > Bytes(4 << 30)
        || variant.add.delay.0 >= REQUEST_TIMEOUT
    {
        return fault("`add` is beyond its limits", "add at most 1000m and 4Gi, and less than 10s");
    }
    Ok(Arm {
        name,
        profile: Some(profile),
        annotations: variant.annotations.clone(),
        add: variant.add,
        context: variant.context.clone(),
    })
}
