//! Reading the YAML that people type, with errors that give the place, the cause and a remedy.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, MessageFormatter, UserMessageFormatter};

/// The largest scenario or profile that is read.
pub const MAX_BYTES: u64 = 1 << 20;

/// A fault in a file or an argument.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct InputError {
    /// `file:line:column`, or as much of it as is known.
    pub place: String,
    pub cause: String,
    pub remedy: Option<String>,
}

impl InputError {
    pub fn new(place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { place: place.into(), cause: cause.into(), remedy: None }
    }

    pub(crate) fn at(file: &str, location: Location, cause: impl Into<String>) -> Self {
        match location.line() {
            0 => Self::new(file, cause),
            line => Self::new(format!("{file}:{line}:{}", location.column()), cause),
        }
    }

    #[must_use]
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.cause)
    }
}

/// Names the choice nearest to a mistyped word, or lists them all.
pub fn suggestion(word: &str, choices: &[&str]) -> String {
    let typed = word.to_lowercase();
    let likeness = |choice: &str| strsim::jaro_winkler(&typed, choice);
    match choices.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        _ => format!("use one of: {}", choices.join(", ")),
    }
}

/// The limits count what aliases expand to.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: 64,
            max_nodes: 50_000,
            max_total_scalar_bytes: 4 << 20,
            max_recorded_anchor_bytes: 8 << 20,
        },
    }
}

pub(crate) fn parse_yaml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, InputError> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| explain(file, &error))
}

/// Reads every document of a file but the empty ones. Errors never quote it, since it may hold a
/// Secret.
pub fn parse_documents<T: DeserializeOwned>(file: &str, text: &str) -> Result<Vec<T>, InputError> {
    let mut options = options();
    // Kubernetes reads YAML 1.1, in which `defaultMode: 0644` is octal.
    options.legacy_octal_numbers = true;
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let place = error.location().unwrap_or(Location::UNKNOWN);
        InputError::at(file, place, "this is not a Kubernetes object in YAML")
            .remedy("check it with `kubectl apply --dry-run=client -f`")
    })
}

fn explain(file: &str, error: &Error) -> InputError {
    let at = |cause| InputError::at(file, error.location().unwrap_or(Location::UNKNOWN), cause);
    match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => {
            let remedy = match field.as_str() {
                "via" | "from" | "clients" => {
                    "it belongs to a test, beside `http` or `iperf3`".into()
                }
                "keepalive" | "protocol" => "it belongs inside `http` or `capacity`".into(),
                _ => suggestion(field, expected),
            };
            at(format!("unknown key `{field}`")).remedy(remedy)
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            at(format!("unknown value `{variant}`")).remedy(suggestion(variant, expected))
        }
        Error::SerdeMissingField { field, .. } => {
            at(format!("the key `{field}` is missing")).remedy(EXAMPLE)
        }
        Error::Budget { .. } => {
            at("it is over 64 levels deep, or its values and aliases come to too much".into())
                .remedy("keep it to 50,000 values and 4 MiB, with every alias written out")
        }
        other => {
            let message = UserMessageFormatter.format_message(other);
            // Our own value parsers write "cause; remedy".
            let (cause, remedy) = message.split_once("; ").unwrap_or((&message, EXAMPLE));
            at(cause.to_owned()).remedy(remedy)
        }
    }
}

const EXAMPLE: &str = "`meshcost init` writes a scenario with every key explained";
