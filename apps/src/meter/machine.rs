//! A machine's idle and stolen time, from `/proc/stat`, which any pod can read.

use std::time::Duration;

use anyhow::Context;

/// Summed over the CPUs, since the machine started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MachineCounters {
    pub cpus: u64,
    pub idle: Duration,
    pub steal: Duration,
}

impl MachineCounters {
    pub fn read() -> anyhow::Result<Self> {
        let stat = std::fs::read_to_string("/proc/stat").context("cannot read /proc/stat")?;
        Self::parse(&stat, rustix::param::clock_ticks_per_second())
            .context("/proc/stat has no CPU times")
    }

    pub fn parse(stat: &str, ticks_per_second: u64) -> Option<Self> {
        let mut lines = stat.lines().filter(|line| line.starts_with("cpu"));
        let fields = lines.next()?.split_whitespace().skip(1).map(|field| field.parse().ok());
        let fields: Vec<u64> = fields.collect::<Option<_>>()?;
        let [_user, _nice, _system, idle, iowait, _irq, _softirq, steal, ..] = fields[..] else {
            return None;
        };
        let time = |ticks: u64| Duration::from_micros(ticks * (1_000_000 / ticks_per_second));
        Some(Self { cpus: lines.count() as u64, idle: time(idle + iowait), steal: time(steal) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_steal_in_a_recorded_spell() {
        let read = |line| MachineCounters::parse(&format!("{line}\ncpu0 0\ncpu1 0\nintr 1"), 100).unwrap();
        let (before, after) = (read("cpu  218905 269133 33784 56210 1968 0 571 3698 0 0"), read("cpu  218938 269154 33796 56210 1968 0 571 3731 0 0"));
        assert_eq!((after.cpus, after.steal.checked_sub(before.steal)), (2, Some(Duration::from_millis(330))));
    }
}
