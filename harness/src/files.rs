//! Reading within a limit, and writing all or nothing.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use meshcost_core::quantity::Bytes;
use sha2::{Digest, Sha256};

use crate::failure::{Failure, Result};

/// The largest imported or result file.
pub const MAX_DATA_BYTES: u64 = 256 << 20;

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let read = || {
        let file = File::open(path)?;
        let mut text = String::new();
        // A pipe has no length, so the read is bounded too.
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_string(&mut text)? as u64 > limit
        {
            return Err(io::Error::from(ErrorKind::FileTooLarge));
        }
        Ok(text)
    };
    read().map_err(|error| {
        let (cause, remedy) = match error.kind() {
            ErrorKind::FileTooLarge => (
                format!("it is larger than the limit of {}B", Bytes(limit)),
                "check that this is the right file",
            ),
            ErrorKind::InvalidData => ("it is not UTF-8 text".into(), "save it as UTF-8"),
            _ => (error.to_string(), "check the path"),
        };
        Failure::input(format!("{}: {cause}", path.display())).remedy(remedy)
    })
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file in one step, so that a full disk or a kill leaves the old one whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // A device, a pipe or a link is written through, not replaced.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return std::fs::write(path, bytes);
        }
        let mut file =
            tempfile::Builder::new().make_in(folder_of(path), |name| File::create_new(name))?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| cannot_write(path, &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::internal(format!("cannot write {}: {error}", path.display()))
        .remedy("free some space, or choose another place")
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
