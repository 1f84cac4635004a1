//! What the meter can be asked about: a container, or a local process.

use std::fs;
use std::path::Path;
use std::time::Duration;

use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;

use super::cgroup::{self, Cgroup};
use crate::protocol::Subject;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub cpu: Duration,
    pub memory_bytes: u64,
    pub periods: u64,
    pub throttled_periods: u64,
}

pub enum Source {
    Cgroup(Cgroup),
    Process(Pid),
    Family(Pid),
}

/// A source for each subject that can be found.
pub fn open(subjects: &[Subject], cgroups: &Path) -> Vec<Option<Source>> {
    let tree = std::cell::LazyCell::new(|| cgroup::Tree::scan(cgroups));
    let open = |subject: &Subject| match subject {
        Subject::Container(id) => tree.find(id).map(Source::Cgroup),
        Subject::Process(pid) => Some(Source::Process(Pid::from_raw((*pid).try_into().ok()?))),
        Subject::Family(pid) => Some(Source::Family(Pid::from_raw((*pid).try_into().ok()?))),
    };
    subjects.iter().map(open).collect()
}

/// The number after `key` in a file of `key value` lines.
pub fn field(text: &str, key: &str) -> Option<u64> {
    let mut words = text
        .lines()
        .map(str::split_whitespace)
        .find_map(|mut w| (w.next()? == key).then_some(w))?;
    words.next()?.parse().ok()
}

impl Source {
    /// None once the container or process is gone.
    pub fn read(&self) -> Option<Counters> {
        match self {
            Self::Cgroup(cgroup) => cgroup.read(),
            Self::Family(pid) => {
                let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
                children.split_whitespace().try_fold(Self::Process(*pid).read()?, |sum, child| {
                    let child = Self::Process(Pid::from_raw(child.parse().ok()?)).read()?;
                    let memory_bytes = sum.memory_bytes + child.memory_bytes;
                    Some(Counters { cpu: sum.cpu + child.cpu, memory_bytes, ..sum })
                })
            }
            Self::Process(pid) => {
                let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
                Some(Counters {
                    cpu: clock_gettime(clock_getcpuclockid(*pid).ok()?).ok()?.into(),
                    // The pages of the one binary are shared, and a working set would not hold them.
                    memory_bytes: field(&status, "RssAnon:")? * 1024,
                    ..Counters::default()
                })
            }
        }
    }
}
