//! Runs the command in a scratch folder, and reads what it printed.

pub mod cluster;
pub mod processes;
pub mod relay;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use meshcost_core::record::Trial;
use nix::sys::signal::Signal;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_meshcost");

/// One short test; put other keys before it.
pub const BRIEF: &str = "tests: [{name: t, idle: 0s, http: {rate: 200, warmup: 0s, duration: 1s}}]";

/// The same for tests of budgets. A closed loop has no rate that a slow machine could miss.
pub const CLOSED_LOOP: &str =
    "tests: [{name: t, idle: 0s, http: {users: 4, spawn_rate: 200, think: 10ms, duration: 1s}}]";

/// [`BRIEF`], for longer.
pub fn lasting(seconds: u32) -> String {
    BRIEF.replace("duration: 1s", &format!("duration: {seconds}s"))
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Waits for something to become so. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_mins(6), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20) + began.elapsed() / 100);
    }
}

/// Where an app says that it listens.
pub fn address(app: &mut Running, name: &str) -> String {
    let lead = format!("listening: {name} ");
    app.until("its address", |app| {
        app.printed("stdout").lines().find_map(|line| Some(line.strip_prefix(&lead)?.to_owned()))
    })
}

pub struct Desk {
    folder: TempDir,
    pub environment: BTreeMap<&'static str, String>,
    /// Tests that send load would spoil each other.
    _turn: MutexGuard<'static, ()>,
}

pub struct Running {
    child: Child,
    streams: TempDir,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub type Row = BTreeMap<String, String>;

impl Desk {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let folder = TempDir::new().unwrap();
        // No test may find the user's own cluster or registry logins.
        let nowhere = folder.path().join("absent").display().to_string();
        let environment =
            ["KUBECONFIG", "DOCKER_CONFIG"].map(|name| (name, nowhere.clone())).into();
        Self { folder, environment, _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name).display().to_string()
    }

    pub fn script(&self, name: &str, body: &str) -> String {
        let path = self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn spawn(&self, program: &str, arguments: &[&str]) -> Running {
        let streams = TempDir::new().unwrap();
        // The tests themselves may run under `nohup`.
        let child = Command::new("env")
            .args(["--default-signal", program])
            .args(arguments)
            .current_dir(self.folder.path())
            .env_remove("KUBERNETES_SERVICE_HOST")
            .envs(&self.environment)
            .stdin(Stdio::null())
            .stdout(File::create(streams.path().join("stdout")).unwrap())
            .stderr(File::create(streams.path().join("stderr")).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        Running { child, streams }
    }

    /// The arguments are split at spaces.
    pub fn start(&self, arguments: &str) -> Running {
        self.spawn(PROGRAM, &arguments.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.start(arguments).finish()
    }

    /// Starts `run` on a scenario, with its results in `out`.
    pub fn measure(&self, scenario: &str, arguments: &str) -> Running {
        self.write("scenario.yaml", scenario);
        let _ = fs::remove_dir_all(self.path("out"));
        self.start(&format!("run scenario.yaml --out out {arguments}"))
    }

    /// The first summary row of a result folder for this arm and metric.
    pub fn row(&self, folder_and_flags: &str, arm: &str, metric: &str) -> Row {
        let rows = self.run(&format!("report {folder_and_flags} --format csv")).exits(0).rows();
        rows.into_iter().find(|row| row["arm"] == arm && row["metric"] == metric).unwrap()
    }

    /// The last attempt at a test of the first round in `out`. `test` counts from 1.
    pub fn trial(&self, test: usize, arm: usize) -> Trial {
        let name = |attempt| format!("out/trials/round1-test{test}-attempt{attempt}-arm{arm}.json");
        let text = self.read(&name(if self.path(&name(2)).exists() { 2 } else { 1 }));
        serde_json::from_value(
            serde_json::from_str::<serde_json::Value>(&text).unwrap()["content"].take(),
        )
        .unwrap()
    }

    /// Everything in a folder, as one text.
    pub fn contents(&self, folder: &str) -> String {
        self.spawn("grep", &["-r", "", folder]).finish().exits(0).stdout
    }
}

#[track_caller]
pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

pub fn is_flagged(row: &Row, flag: &str) -> bool {
    row["flags"].split(';').any(|found| found == flag)
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn printed(&self, stream: &str) -> String {
        fs::read_to_string(self.streams.path().join(stream)).unwrap()
    }

    pub fn is_over(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for something that must happen before the command ends.
    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(what, || {
            let (is_over, found) = (self.is_over(), probe(self));
            assert!(
                found.is_some() || !is_over,
                "it ended before {what}:\n{}",
                self.printed("stderr")
            );
            found
        })
    }

    #[track_caller]
    pub fn until_it_says(&mut self, words: &str) {
        self.until(words, |running| running.printed("stderr").contains(words).then_some(()));
    }

    pub fn signal(&self, signal: Signal) {
        processes::signal(self.id(), signal);
    }

    pub fn finish(mut self) -> Outcome {
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        Outcome {
            code: status.code(),
            stdout: self.printed("stdout"),
            stderr: self.printed("stderr"),
        }
    }
}

impl Drop for Running {
    /// After a failed assertion, the command still gets to clean up.
    fn drop(&mut self) {
        if !self.is_over() {
            self.signal(Signal::SIGCONT);
            self.signal(Signal::SIGTERM);
            let _ = self.child.wait();
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stderr, self.stdout);
        self
    }

    /// Whether either stream has these words, however its lines were wrapped.
    pub fn has(&self, words: &str) -> bool {
        let all = format!("{} {}", self.stderr, self.stdout).replace("\n# ", " ");
        all.split_whitespace().collect::<Vec<_>>().join(" ").contains(words)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.has(words), "`{words}` is not in:\n{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.has(words), "`{words}` is in:\n{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub fn prints_no_result(self) -> Self {
        assert_eq!(self.stdout, "");
        self
    }

    /// The row of CSV output for a test and a metric.
    #[track_caller]
    pub fn row(&self, test: &str, metric: &str) -> Row {
        let found =
            self.rows().into_iter().find(|row| row["test"] == test && row["metric"] == metric);
        found.unwrap_or_else(|| panic!("no {metric} of {test} in:\n{}", self.stdout))
    }

    pub fn rows(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}
