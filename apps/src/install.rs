//! Copies this program into a volume, so that it can run iperf3 in an image that has only that.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

#[derive(Debug, clap::Args)]
pub struct Options {
    folder: PathBuf,
}

/// The other image may have another C library, or none, so the loader and the libraries that
/// this process has mapped go too. A static build stands in for its own loader.
pub fn run(Options { folder }: &Options) -> anyhow::Result<()> {
    let copy = |source: &Path, name: &str| {
        fs::copy(source, folder.join(name)).with_context(|| format!("cannot copy {name}"))
    };
    let (program, maps) = (std::env::current_exe()?, fs::read_to_string("/proc/self/maps")?);
    let mapped: BTreeSet<&Path> =
        maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect();
    let mut loader = program.as_path();
    for file in mapped.into_iter().filter(|file| *file != program) {
        match file.file_name().unwrap_or_default().to_string_lossy() {
            name if name.starts_with("ld-") => loader = file,
            name => drop(copy(file, &name)?),
        }
    }
    copy(loader, "loader")?;
    copy(&program, "meshcost").map(|_| ())
}
