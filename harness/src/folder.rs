//! The result folder: `run.json`, and one file in `trials/` for each trial.

use std::fs;
use std::path::{Path, PathBuf};

use k8s_openapi::jiff::Timestamp;
use meshcost_core::record::{FORMAT, Header, Run, Trial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::failure::{Failure, Result};
use crate::files::{self, MAX_DATA_BYTES};

const HEADER: &str = "run.json";
const TRIALS: &str = "trials";

/// Every file has this form, so that a changed or misplaced one is noticed.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: u32,
    run: String,
    sha256: String,
    #[serde(borrow)]
    content: &'a RawValue,
}

pub struct Folder {
    path: PathBuf,
    pub run: Run,
}

impl Folder {
    /// Refuses a place that holds anything, so that no earlier result is lost.
    pub fn check_free(path: &Path) -> Result<()> {
        let cause = match fs::read_dir(path).map(|mut entries| entries.next().is_some()) {
            Ok(true) => "it is not empty".to_owned(),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => error.to_string(),
            _ => return Ok(()),
        };
        Err(Failure::input(format!("--out {}: {cause}", path.display()))
            .remedy("name a new or empty folder; to finish an interrupted run, use --resume"))
    }

    /// Whether a path is, or with `out` would be, one of a result folder's own files.
    pub fn owns(path: &Path, out: Option<&Path>) -> bool {
        let is_result = |folder: &Path| Some(folder) == out || folder.join(HEADER).exists();
        let folder = files::folder_of(path);
        (path.ends_with(HEADER) && is_result(folder))
            || (folder.ends_with(TRIALS) && is_result(files::folder_of(folder)))
    }

    /// `out`, or else a new place for the run with this ID.
    pub fn place(out: Option<&Path>, id: &str) -> PathBuf {
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S");
        out.map_or_else(|| format!("results/run-{time}-{id}").into(), Path::to_owned)
    }

    pub fn create(path: &Path, header: Header) -> Result<Self> {
        let trials = path.join(TRIALS);
        // Of two runs that start at once, only one can make the inner folder.
        fs::create_dir_all(path)
            .and_then(|()| fs::create_dir(&trials))
            .map_err(|error| files::cannot_write(&trials, &error))?;
        let folder = Self { path: path.to_owned(), run: Run { header, trials: Vec::new() } };
        folder.save_header().inspect_err(|_| folder.discard())?;
        Ok(folder)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let header_path = path.join(HEADER);
        if !header_path.exists() {
            return Err(Failure::input(format!("{}: it has no {HEADER}", path.display()))
                .remedy("name a folder that `meshcost run` or `meshcost import` wrote"));
        }
        let (id, header): (_, Header) = read(&header_path, "restore it from a copy")?;
        // Git and some archives drop an empty folder.
        let entries = fs::read_dir(path.join(TRIALS)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|e| e.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| {
            !name.starts_with('.') && Path::new(name).extension() == Some("json".as_ref())
        });
        names.sort();
        let read_trial = |name: &String| {
            let file = path.join(TRIALS).join(name);
            let remedy = "restore it, or remove it to report the other rounds";
            let (own_id, trial): (_, Trial) = read(&file, remedy)?;
            let fault = if own_id != id {
                Some("it belongs to another run")
            } else if *name != file_name(&trial) {
                Some("it is a copy, or was renamed")
            } else {
                trial.contradiction(&header.scenario)
            };
            fault.map_or(Ok(trial), |fault| {
                Err(Failure::input(format!("{}: {fault}", file.display())).remedy(remedy))
            })
        };
        let trials = names.iter().map(read_trial).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), run: Run { header, trials } })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn save_header(&self) -> Result<()> {
        let header = serde_json::to_string_pretty(&self.run.header);
        self.write(&self.path.join(HEADER), header.expect("a header is plain data"))
    }

    pub fn add(&mut self, trial: Trial) -> Result<()> {
        let content = serde_json::to_string(&trial).expect("a trial is plain data");
        let trials = self.path.join(TRIALS);
        fs::create_dir_all(&trials).map_err(|error| files::cannot_write(&trials, &error))?;
        self.write(&trials.join(file_name(&trial)), content)?;
        self.run.trials.push(trial);
        Ok(())
    }

    /// Removes a folder that holds no trial, so that the same command can be given again.
    pub fn discard(&self) {
        if fs::remove_dir(self.path.join(TRIALS)).is_ok() {
            let _ = fs::remove_file(self.path.join(HEADER));
            let _ = fs::remove_dir(&self.path);
        }
    }

    fn write(&self, path: &Path, content: String) -> Result<()> {
        let content = RawValue::from_string(content).expect("the content is JSON");
        let (run, sha256) = (self.run.header.id.clone(), checksum(&content));
        let envelope = Envelope { format: FORMAT, run, sha256, content: &content };
        let text = serde_json::to_string(&envelope).expect("an envelope is plain data") + "\n";
        if text.len() as u64 > MAX_DATA_BYTES {
            return Err(files::cannot_write(path, &std::io::ErrorKind::FileTooLarge.into())
                .remedy("use a shorter test and more rounds"));
        }
        files::write(path, text.as_bytes())
    }
}

/// A run's ID, short enough to be part of every name on the cluster.
pub fn new_id() -> String {
    hex::encode(rand::random::<[u8; 4]>())
}

/// The time for a header.
pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

fn file_name(trial: &Trial) -> String {
    let [round, test, attempt] = [trial.round, trial.test, trial.attempt].map(|index| index + 1);
    format!("round{round}-test{test}-attempt{attempt}-arm{}.json", trial.arm)
}

/// Git may change line endings, which is no edit.
fn checksum(content: &RawValue) -> String {
    files::sha256(content.get().replace('\r', ""))
}

/// The file's run and content.
fn read<T: DeserializeOwned>(path: &Path, remedy: &str) -> Result<(String, T)> {
    let fault = |cause: String| Failure::input(format!("{}: {cause}", path.display()));
    let damaged = |error| fault(format!("it is damaged: {error}")).remedy(remedy);
    let text = files::read_text(path, MAX_DATA_BYTES)?;
    let envelope: Envelope = serde_json::from_str(&text).map_err(damaged)?;
    if envelope.format > FORMAT {
        let cause =
            format!("it has result format {}, and this meshcost reads {FORMAT}", envelope.format);
        return Err(fault(cause).remedy("use a newer meshcost"));
    }
    if envelope.sha256 != checksum(envelope.content) {
        return Err(fault("it was changed after it was written".into()).remedy(remedy));
    }
    Ok((envelope.run, serde_json::from_str(envelope.content.get()).map_err(damaged)?))
}
