//! The image's one layer. The same binary gives the same bytes.

use std::collections::BTreeMap;
use std::path::Path;

use lddtree::DependencyAnalyzer;

use super::ARCHITECTURE;
use crate::failure::{Failure, Result};

pub const PROGRAM: &str = "/meshcost";
const IPERF3: &str = "/usr/bin/iperf3";
pub const LIBRARIES: &str = "/libraries";

/// ELF's numbers for the machines that Kubernetes is built for.
const MACHINES: [(u16, &str); 5] =
    [(62, "amd64"), (183, "arm64"), (21, "ppc64le"), (22, "s390x"), (243, "riscv64")];

pub struct Tar(tar::Builder<Vec<u8>>);

impl Default for Tar {
    fn default() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }
}

impl Tar {
    pub fn add(&mut self, path: &str, content: &[u8]) {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o755);
        self.0
            .append_data(&mut header, path.trim_start_matches('/'), content)
            .expect("the path is plain");
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner().expect("memory takes any write")
    }
}

fn architecture_of(program: &[u8]) -> Option<&'static str> {
    let [0x7f, b'E', b'L', b'F', _, order, .., first, second] = *program.first_chunk::<20>()?
    else {
        return None;
    };
    let machine = if order == 1 {
        u16::from_le_bytes([first, second])
    } else {
        u16::from_be_bytes([first, second])
    };
    MACHINES.iter().find(|(number, _)| *number == machine).map(|(_, name)| *name)
}

pub fn of(binary: &Path, iperf3: Option<&Path>, architecture: &str) -> Result<Vec<u8>> {
    let remedy = "name a static Linux build of meshcost for that platform, such as one for musl";
    let mut files = with_libraries(PROGRAM, binary, architecture, remedy)?;
    if let Some(iperf3) = iperf3 {
        let remedy =
            "install iperf3 or name its path; for another platform, use `run --iperf3-image`";
        for (path, content) in with_libraries(IPERF3, iperf3, architecture, remedy)? {
            files.entry(path).or_insert(content);
        }
    }
    let mut layer = Tar::default();
    for (path, content) in files {
        layer.add(&path, &content);
    }
    Ok(layer.finish())
}

/// A program and all that it loads, by their paths in the image.
fn with_libraries(
    place: &str,
    binary: &Path,
    architecture: &str,
    remedy: &str,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let fault = |cause: String| Failure::input(format!("{}: {cause}", binary.display()));
    let read = |path: &Path| {
        std::fs::read(path)
            .map_err(|error| Failure::input(format!("{}: {error}", path.display())).remedy(remedy))
    };
    let program = read(binary)?;
    match architecture_of(&program) {
        Some(found) if found == architecture => {}
        Some(found) => {
            return Err(
                fault(format!("its architecture is {found}, not {architecture}")).remedy(remedy)
            );
        }
        None => return Err(fault("it is not a Linux program".into()).remedy(remedy)),
    }
    let needs =
        DependencyAnalyzer::default().analyze(binary).map_err(|error| fault(error.to_string()))?;
    if needs.interpreter.is_some() && (architecture != ARCHITECTURE || !cfg!(target_os = "linux")) {
        return Err(
            fault("it needs shared libraries that this machine lacks".into()).remedy(remedy)
        );
    }
    let mut files = BTreeMap::from([(place.to_owned(), program)]);
    for (name, library) in needs.libraries {
        let source = library
            .realpath
            .ok_or_else(|| fault(format!("it needs {name}, which is not here")).remedy(remedy))?;
        files.insert(format!("{LIBRARIES}/{name}"), read(&source)?);
    }
    if let Some(loader) = needs.interpreter {
        files.insert(loader.clone(), read(Path::new(&loader))?);
    }
    Ok(files)
}
