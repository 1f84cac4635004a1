//! Known amounts of CPU and memory, spent on purpose.

use std::hint::black_box;
use std::time::{Duration, Instant};

use meshcost_core::scenario::KnownCost;
use rustix::time::ClockId;

use crate::timer::cpu_time;

/// Divides a slice, so that every slice gets the same number of bursts.
const PERIOD: Duration = Duration::from_millis(10);

pub fn take_on(cost: KnownCost) -> anyhow::Result<()> {
    // Not zeros, which the kernel would hand out without backing them.
    black_box(vec![1_u8; cost.memory.0.try_into()?].leak());
    if cost.cpu.millicores > 0.0 {
        std::thread::spawn(move || burn(cost.cpu.millicores / 1000.0));
    }
    Ok(())
}

/// Steers by the thread's own CPU clock, so the total is right however it is scheduled.
fn burn(share: f64) {
    // On Linux this lowers only the calling thread, which keeps it out of the requests' way.
    let _ = rustix::process::nice(19);
    let start = Instant::now();
    for period in 1.. {
        let end = PERIOD * period;
        while cpu_time(ClockId::ThreadCPUTime) < end.mul_f64(share) {}
        std::thread::sleep(end.saturating_sub(start.elapsed()));
    }
}
