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

use crate::failure::{Exit, Failure};

fn main() -> ExitCode {
    let command = cli::Arguments::parse().command;
    let result = std::panic::catch_unwind(|| commands::execute(command))
        .unwrap_or_else(|_| Err(Failure::internal("meshcost itself failed; please report this")));
    let exit: Exit = result.unwrap_or_else(|failure| {
        output::failure(&failure);
        failure.exit
    });
    exit.into()
}
