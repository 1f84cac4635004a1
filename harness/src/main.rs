//! The `meshcost` command.

mod cli;
mod commands;
mod driver;
mod failure;
mod files;
mod folder;
mod image;
mod output;
mod target;

use std::process::ExitCode;

use clap::Parser;
use meshcost_apps::protocol::AGENT_COMMAND;

use crate::failure::{Exit, Failure};

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    // In an iperf3 pod, a static build is its own loader, and gets a loader's arguments.
    if words.get(..AGENT_COMMAND.len()).is_some_and(|first| first == AGENT_COMMAND) {
        words.drain(1..AGENT_COMMAND.len());
    }
    let command = cli::Arguments::parse_from(words).command;
    let result = std::panic::catch_unwind(|| commands::execute(command))
        .unwrap_or_else(|_| Err(Failure::internal("meshcost itself failed; please report this")));
    let exit: Exit = result.unwrap_or_else(|failure| {
        output::failure(&failure);
        failure.exit
    });
    exit.into()
}
