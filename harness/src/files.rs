//! Reading within a limit, and writing all or nothing.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use meshcost_core::quantity::Bytes;
use sha2::{Digest, Sha256};

use crate::failure::{Failure, Result};

/// The largest imported or result file.
pub const MAX_DATA_BYTES: u64 = 256 << 20;

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        // A pipe has no length, so the read is bounded too.
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
        {
            return Err(io::Error::from(ErrorKind::FileTooLarge));
        }
        Ok(bytes)
    };
    read().map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => {
            let cause = format!("it is larger than the limit of {}B", Bytes(limit));
            unreadable(path, &cause).remedy("check that this is the right file")
        }
        _ => unreadable(path, &error).remedy("check the path"),
    })
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    String::from_utf8(read(path, limit)?)
        .map_err(|_| unreadable(path, &"it is not UTF-8 text").remedy("save it as UTF-8"))
}

pub fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Failure {
    Failure::input(format!("{}: {cause}", path.display()))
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
