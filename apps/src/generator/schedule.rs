//! When each request of an open loop falls due.
//!
//! Perfectly even sends can fall into step with the kernel's tick, which then sees the node as
//! always busy or always idle. So the sends slide later by up to one interval for half a second,
//! and back again in the next half.

use std::time::{Duration, Instant};

/// The slowest tick that Linux has.
const LONGEST_SLIDE_SECONDS: f64 = 0.01;

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub start: Instant,
    pub rate: f64,
}

impl Schedule {
    fn slide(self) -> f64 {
        self.rate.recip().min(LONGEST_SLIDE_SECONDS)
    }

    pub fn due(self, request: u64) -> Instant {
        let even = request as f64 / self.rate;
        let triangle = 2.0 * even.fract().min(1.0 - even.fract());
        self.start + Duration::from_secs_f64(even + self.slide() * triangle)
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a count")]
    pub fn due_before(self, time: Instant) -> u64 {
        let (seconds, slope) = ((time - self.start).as_secs_f64(), 2.0 * self.slide());
        let part = seconds.fract();
        let even = (part / (1.0 + slope)).max((part - slope) / (1.0 - slope));
        ((seconds.trunc() + even) * self.rate).ceil() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_rate_and_counts_each_request_from_when_it_is_due() {
        for rate in [1.0, 7.5, 250.0, 1000.0, 50_000.0] {
            let schedule = Schedule { start: Instant::now(), rate };
            let two_seconds = schedule.due_before(schedule.start + Duration::from_secs(2));
            assert!((two_seconds as f64 - 2.0 * rate).abs() < 0.5);
            for request in 1..two_seconds {
                let (due, moment) = (schedule.due(request), Duration::from_nanos(5));
                assert_eq!(schedule.due_before(due.checked_sub(moment).unwrap()), request);
                assert_eq!(schedule.due_before(due + moment), request + 1);
            }
        }
    }

    #[test]
    fn meets_a_tick_at_every_phase() {
        let schedule = Schedule { start: Instant::now(), rate: 1000.0 };
        let mut tenths = [0; 10];
        for request in 0..1000 {
            tenths[(schedule.due(request) - schedule.start).subsec_micros() as usize % 1000 / 100] += 1;
        }
        assert!(tenths.iter().all(|count| (98..=102).contains(count)), "{tenths:?}");
    }
}
