//! Finds a container's cgroup by its ID, under cgroup v1 or v2 and either driver, and reads it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::subject::{Counters, field};

/// Every cgroup of a node.
pub struct Tree {
    root: PathBuf,
    unified: bool,
    /// Relative to a hierarchy's root. Under v1 a container has the same path in each.
    folders: Vec<PathBuf>,
}

pub enum Cgroup {
    V1 { cpu: PathBuf, cpuacct: PathBuf, memory: PathBuf },
    V2(PathBuf),
}

impl Tree {
    pub fn scan(root: &Path) -> Self {
        let unified = root.join("cgroup.controllers").exists();
        let hierarchy = if unified { root.to_owned() } else { root.join("memory") };
        let mut folders = vec![PathBuf::new()];
        let mut next = 0;
        while let Some(parent) = folders.get(next).cloned() {
            // Containers come and go during the scan.
            let entries = fs::read_dir(hierarchy.join(&parent)).into_iter().flatten().flatten();
            let children =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(children.map(|entry| parent.join(entry.file_name())));
            next += 1;
        }
        Self { root: root.to_owned(), unified, folders }
    }

    pub fn find(&self, id: &str) -> Option<Cgroup> {
        let is_container = |folder: &&PathBuf| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            // CRI-O's monitor has a cgroup of its own with the same ID.
            name.trim_end_matches(".scope").rsplit(['-', ':']).next() == Some(id)
                && !name.contains("conmon")
        };
        let folder = self.folders.iter().skip(1).find(is_container)?;
        let under = |controller| self.root.join(controller).join(folder);
        Some(if self.unified {
            Cgroup::V2(self.root.join(folder))
        } else {
            Cgroup::V1 { cpu: under("cpu"), cpuacct: under("cpuacct"), memory: under("memory") }
        })
    }
}

fn text(folder: &Path, file: &str) -> Option<String> {
    fs::read_to_string(folder.join(file)).ok()
}

fn number(folder: &Path, file: &str) -> Option<u64> {
    text(folder, file)?.trim().parse().ok()
}

impl Cgroup {
    /// Memory is the working set, as the kubelet has it: usage less inactive file pages.
    pub fn read(&self) -> Option<Counters> {
        let (stat, cpu, usage, inactive) = match self {
            Self::V1 { cpu, cpuacct, memory } => (
                text(cpu, "cpu.stat").unwrap_or_default(),
                Duration::from_nanos(number(cpuacct, "cpuacct.usage")?),
                number(memory, "memory.usage_in_bytes")?,
                field(&text(memory, "memory.stat")?, "total_inactive_file")?,
            ),
            Self::V2(folder) => {
                let stat = text(folder, "cpu.stat")?;
                let cpu = Duration::from_micros(field(&stat, "usage_usec")?);
                let inactive = field(&text(folder, "memory.stat")?, "inactive_file")?;
                (stat, cpu, number(folder, "memory.current")?, inactive)
            }
        };
        Some(Counters {
            cpu,
            memory_bytes: usage.saturating_sub(inactive),
            // These are absent without a CPU limit.
            periods: field(&stat, "nr_periods").unwrap_or(0),
            throttled_periods: field(&stat, "nr_throttled").unwrap_or(0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPECTED: Counters = Counters {
        cpu: Duration::from_millis(7),
        memory_bytes: 600,
        periods: 10,
        throttled_periods: 4,
    };

    fn tree(files: &[(String, &str)]) -> (tempfile::TempDir, Tree) {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let tree = Tree::scan(root.path());
        (root, tree)
    }

    #[test]
    fn reads_v1_with_the_cgroupfs_driver() {
        let pod = "kubepods/burstable/pod1/abc123";
        let (_root, tree) = tree(&[
            (format!("cpu/{pod}/cpu.stat"), "nr_periods 10\nnr_throttled 4\n"),
            (format!("cpuacct/{pod}/cpuacct.usage"), "7000000\n"),
            (format!("memory/{pod}/memory.usage_in_bytes"), "1000\n"),
            (format!("memory/{pod}/memory.stat"), "inactive_file 1\ntotal_inactive_file 400\n"),
        ]);
        assert_eq!(tree.find("abc123").unwrap().read(), Some(EXPECTED));
        assert!(tree.find("abc").is_none() && tree.find("").is_none());
    }

    /// From Debian 12 with Linux 6.1, systemd, containerd and the kubelet. The container held 64 MiB.
    #[test]
    fn reads_the_tree_of_a_real_v2_node() {
        let tree = Tree::scan(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cgroup-v2"));
        let found = tree.find("121cd1b8042629632d74fcfbaa6c53c88bd4ee115c7ade937cd5db5273bff0f7");
        let cpu = Duration::from_micros(11_803_054);
        let expected = Counters { cpu, memory_bytes: 69_095_424, periods: 517, throttled_periods: 7 };
        assert_eq!(found.unwrap().read(), Some(expected));
    }

    #[test]
    fn reads_v2_with_the_systemd_driver_and_passes_over_the_monitor() {
        for scope in ["cri-containerd-abc123.scope", "crio-abc123.scope"] {
            let pod = "kubepods.slice/kubepods-pod1.slice";
            let (_root, tree) = tree(&[
                ("cgroup.controllers".into(), "cpu memory\n"),
                ("kubepods.slice/crio-conmon-abc123.scope/cpu.stat".into(), "usage_usec 1\n"),
                (
                    format!("{pod}/{scope}/cpu.stat"),
                    "usage_usec 7000\nnr_periods 10\nnr_throttled 4\n",
                ),
                (format!("{pod}/{scope}/memory.current"), "1000\n"),
                (format!("{pod}/{scope}/memory.stat"), "active_file 9\ninactive_file 400\n"),
            ]);
            assert_eq!(tree.find("abc123").unwrap().read(), Some(EXPECTED));
        }
    }
}
