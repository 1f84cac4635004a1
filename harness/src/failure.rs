//! Exit codes, and the failures that lead to them.

use std::process::ExitCode;

use meshcost_core::comparison;
use meshcost_core::input::InputError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    OverBudget = 1,
    BadInput = 2,
    Inconclusive = 3,
    NoMeasurement = 4,
    Internal = 5,
    Interrupted = 130,
    Terminated = 143,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    pub remedy: Option<String>,
    /// YAML that would put it right.
    pub manifest: Option<String>,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), remedy: None, manifest: None }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self::new(Exit::BadInput, message)
    }

    pub fn cannot_resume(cause: &str) -> Self {
        Self::input(format!("--resume: {cause}")).remedy("resume it as it was, or start a new run")
    }

    pub fn measurement(message: impl Into<String>) -> Self {
        Self::new(Exit::NoMeasurement, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Exit::Internal, message)
    }

    #[must_use]
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    #[must_use]
    pub fn manifest(self, manifest: String) -> Self {
        Self { manifest: Some(manifest), ..self }
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self { remedy: error.remedy.clone(), ..Self::input(error.to_string()) }
    }
}

impl From<comparison::Error> for Failure {
    fn from(error: comparison::Error) -> Self {
        match error {
            comparison::Error::Input(error) => error.into(),
            comparison::Error::NothingMeasured(_) => Self::measurement(error.to_string()),
        }
    }
}

/// Why a trial gave no result.
#[derive(Debug)]
pub enum Trouble {
    /// Another attempt may do better.
    Void(Failure),
    Fatal(Failure),
}

impl Trouble {
    pub fn void(reason: impl Into<String>) -> Self {
        Self::Void(Failure::measurement(reason))
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Fatal(failure)
    }
}

impl From<Trouble> for Failure {
    fn from(trouble: Trouble) -> Self {
        let (Trouble::Void(failure) | Trouble::Fatal(failure)) = trouble;
        failure
    }
}

/// An error with its causes, leaving out those that it already quotes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
