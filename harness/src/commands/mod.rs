//! One module for each job that the command line offers.

mod doctor;
mod import;
mod interrupt;
mod report;
mod run;
mod scenario;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::CommandFactory;
use meshcost_core::scenario::TEMPLATE;

use crate::cli::{Arguments, Command};
use crate::failure::{Exit, Failure, Result};
use crate::target::kubernetes;
use crate::{files, image, output};

pub fn execute(command: Command) -> Result<Exit> {
    let done = |result: Result<()>| result.map(|()| Exit::Done);
    match command {
        Command::Run(arguments) => block_on(run::run(&arguments)),
        Command::Report { dir, view } => report::report(&dir, &view),
        Command::Check { dir, budgets, view } => report::check(&dir, &budgets, &view),
        Command::Compare { old, new, budgets, view } => {
            report::compare(&old, &new, &budgets, &view)
        }
        Command::Estimate(arguments) => done(report::estimate(&arguments)),
        Command::Import(arguments) => import::import(&arguments),
        Command::Doctor(subject) => block_on(doctor::doctor(&subject)),
        Command::Image(arguments) => done(block_on(image::build(&arguments))),
        Command::Init { file } => done(init(&file)),
        Command::Clean(arguments) => done(block_on(kubernetes::clean(&arguments))),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "meshcost", &mut script);
            done(output::result(&String::from_utf8_lossy(&script)))
        }
        #[cfg(target_os = "linux")]
        Command::App(arguments) => {
            done(meshcost_apps::run(arguments).map_err(|e| Failure::internal(format!("{e:#}"))))
        }
    }
}

fn block_on<T>(job: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::internal(format!("cannot start: {error}")))?;
    let result = runtime.block_on(Box::pin(job));
    // A stalled name lookup or credential helper must not hold up the exit.
    runtime.shutdown_background();
    result
}

fn init(path: &Path) -> Result<()> {
    if path == Path::new("-") {
        return output::result(TEMPLATE);
    }
    match File::create_new(path).and_then(|mut file| file.write_all(TEMPLATE.as_bytes())) {
        Ok(()) => {
            output::progress(&format!(
                "Wrote {0}. Edit it, then: meshcost run {0}",
                path.display()
            ));
            Ok(())
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Failure::input(format!("{} exists already", path.display()))
                .remedy("name another file: meshcost init FILE"))
        }
        Err(error) => Err(files::cannot_write(path, &error)),
    }
}
