//! `meshcost import`.

use std::path::Path;

use meshcost_core::comparison::Comparison;
use meshcost_core::import::{self, ImportedFile};

use super::report;
use crate::cli::Import;
use crate::failure::{Exit, Result};
use crate::files::{MAX_DATA_BYTES, read_text};
use crate::folder::{self, Folder};
use crate::output;

pub fn import(arguments: &Import) -> Result<Exit> {
    let id = folder::new_id();
    let out = Folder::place(arguments.out.as_deref(), &id);
    Folder::check_free(&out)?;
    report::check_destinations(&arguments.view.emit, Some(&out))?;
    let read = |name: &str| {
        Ok(ImportedFile { name: name.into(), text: read_text(Path::new(name), MAX_DATA_BYTES)? })
    };
    let arm = |(name, files): &(String, String)| {
        let files = files.split(',').filter(|file| !file.is_empty());
        Ok((name.clone(), files.map(read).collect::<Result<_>>()?))
    };
    let arms: Vec<_> = arguments.arms.iter().map(arm).collect::<Result<_>>()?;
    let run = import::run(&arms, &id, &folder::now(), arguments.labels.iter().cloned().collect())?;
    // A mistaken --against must be found before the folder is taken.
    Comparison::new(&run, &arguments.view.options())?;
    let mut folder = Folder::create(&out, run.header)?;
    run.trials.into_iter().try_for_each(|trial| folder.add(trial))?;
    output::progress(&format!("Results are in {}\n", out.display()));
    report::show(&folder.run, &[], &arguments.view).map(|_| Exit::Done)
}
