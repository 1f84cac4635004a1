//! Usage from a source that only gives averages over long windows, such as `metrics.k8s.io`.

use std::time::{Duration, Instant, SystemTime};

use meshcost_core::record::{Container, ContainerUsage, Role, SLICE};

use super::link::Clock;
use crate::target::Average;

/// The load is kept up for at most this long to get a window for every container.
pub const LONGEST_WAIT: Duration = Duration::from_mins(4);

/// The windows of each container that lie wholly within the measured load.
pub struct Averages(Vec<Collected>);

struct Collected {
    /// When the warm-up ends, by the clock of the container's node.
    from: Option<SystemTime>,
    needed: bool,
    last_end: Option<SystemTime>,
    windows: Vec<Average>,
}

impl Averages {
    pub fn new(containers: &[Container], clocks: &[(&str, Clock)], warm: Instant) -> Self {
        let collected = |container: &Container| {
            let clock = clocks.iter().find(|(node, _)| *node == container.node);
            Collected {
                // The source gives its times in whole seconds.
                from: clock.map(|(_, clock)| clock.time_of_day_at(warm) + Duration::from_secs(1)),
                needed: matches!(container.role, Role::App | Role::Proxy | Role::Generator),
                last_end: None,
                windows: Vec::new(),
            }
        };
        Self(containers.iter().map(collected).collect())
    }

    /// Takes the source's latest readings, which must be fetched while the load runs.
    pub fn add(&mut self, latest: Vec<Option<Average>>) {
        for (collected, average) in self.0.iter_mut().zip(latest) {
            let Some(average) = average.filter(|new| Some(new.end) > collected.last_end) else {
                continue;
            };
            // A pod's window is that of its stalest container. Another's may begin earlier, but
            // not before the previous window's end.
            let previous_end = collected.last_end.replace(average.end);
            let start = previous_end.min(average.end.checked_sub(average.window));
            if collected.from.is_some() && start >= collected.from {
                collected.windows.push(average);
            }
        }
    }

    pub fn are_complete(&self) -> bool {
        self.0.iter().all(|collected| !collected.needed || !collected.windows.is_empty())
    }

    /// What each container used in an average slice.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "small and positive"
    )]
    pub fn per_slice(&self) -> Vec<Option<ContainerUsage>> {
        let usage = |Collected { windows, .. }: &Collected| {
            let seconds: f64 = windows.iter().map(|w| w.window.as_secs_f64()).sum();
            let mean = |of: fn(&Average) -> f64| {
                windows.iter().map(|w| of(w) * w.window.as_secs_f64()).sum::<f64>() / seconds
            };
            (seconds > 0.0).then(|| ContainerUsage {
                elapsed_us: SLICE.as_micros() as u64,
                cpu_us: (mean(|w| w.cpu_mcpu) * SLICE.as_millis() as f64).round() as u64,
                memory_bytes: mean(|w| w.memory_bytes as f64) as u64,
                ..ContainerUsage::default()
            })
        };
        self.0.iter().map(usage).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_window_once_and_none_that_began_before_the_load_was_warm() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let window = |start, seconds, cpu_mcpu| {
            let window = Duration::from_secs(seconds);
            vec![Some(Average { end: at(start) + window, window, cpu_mcpu, memory_bytes: 7 })]
        };
        let mut averages = Averages(vec![Collected {
            from: Some(at(100)),
            needed: true,
            last_end: None,
            windows: Vec::new(),
        }]);
        averages.add(window(95, 15, 5.0));
        assert!(!averages.are_complete());
        assert_eq!(averages.per_slice(), [None]);
        for latest in
            [window(110, 10, 100.0), window(110, 10, 100.0), vec![None], window(120, 30, 200.0)]
        {
            averages.add(latest);
        }
        assert!(averages.are_complete());
        assert_eq!(
            averages.per_slice()[0].map(|used| (used.cpu_us, used.memory_bytes)),
            Some((87_500, 7))
        );
    }
}
