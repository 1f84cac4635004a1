//! Finds figures in what ab and wrk print.

use super::repeat::{Fault, UNEDITED};

/// What follows `label` on each line that starts with it.
pub(super) fn after<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.trim_start().strip_prefix(label)?.trim()))
}

/// The number that follows `label` on the first line that starts with it, if there is such a line.
pub(super) fn optional(text: &str, label: &str) -> Result<Option<f64>, Fault> {
    let parse = |rest: &str| {
        let word = rest.split_whitespace().next().unwrap_or_default();
        let cause = || format!("`{word}` after `{label}` is not a number");
        number(word).ok_or_else(|| Fault::new(cause(), UNEDITED))
    };
    after(text, label).next().map(parse).transpose()
}

pub(super) fn required(text: &str, label: &str) -> Result<f64, Fault> {
    optional(text, label)?.ok_or_else(|| missing(label))
}

pub(super) fn missing(label: &str) -> Fault {
    Fault::new(format!("the line `{label}` is missing, so the output is cut short"), UNEDITED)
}

pub(super) fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// The count that follows `name` in a list like `connect 0, read 31` or `Length: 4)`.
pub(super) fn listed(list: &str, name: &str) -> f64 {
    let mut words = list.split([' ', ',', ':', '(', ')']).filter(|word| !word.is_empty());
    words.find(|word| *word == name).and_then(|_| number(words.next()?)).unwrap_or(0.0)
}
