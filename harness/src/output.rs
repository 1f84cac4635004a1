//! Results go to standard output; progress and diagnostics go to standard error.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use crate::failure::{Failure, Result};

const WIDTH: usize = 100;

pub fn result(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::internal(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// A closed terminal must not keep a run from cleaning up, so this cannot fail.
pub fn progress(text: &str) {
    // A cluster's or a file's text must not steer the terminal.
    let plain = text.replace(|c: char| c.is_control() && c != '\n', " ");
    let _ = writeln!(io::stderr(), "{plain}");
}

pub fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(lead)
        .subsequent_indent(&indent);
    textwrap::fill(text, options)
}

pub fn warning(text: &str) {
    progress(&format!("warning: {text}"));
}

/// Each part stays on one line, so that logs can be searched for it.
pub fn failure(failure: &Failure) {
    progress(&format!("error: {}", failure.message));
    if let Some(remedy) = &failure.remedy {
        progress(&format!("  fix: {remedy}"));
    }
    if let Some(manifest) = &failure.manifest {
        progress(&format!("\n{manifest}"));
    }
}

/// `45 s`, `2 min 10 s`, `3 h 5 min`.
pub fn time(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
