//! Counts and times requests, slice by slice, and knows when the load is over.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use meshcost_core::histogram::Histogram;
use meshcost_core::record::{LoadSlice, RequestSlice, SLICE, time_of};
use meshcost_core::scenario::{HttpLoad, Shape};
use rustix::time::ClockId;

use super::schedule::Schedule;
use crate::protocol::LoadProgress;
use crate::timer::{cpu_time, micros};

const MOST_CAUSES: usize = 20;

pub struct Recorder {
    /// Only a `rate` test has one; in the others a request is due when it is sent.
    schedule: Option<Schedule>,
    /// What a `requests` test has yet to send, counting from the end of the warm-up.
    quota: Option<(u64, Instant)>,
    slice_start: Instant,
    cpu_at_slice_start: Option<Duration>,
    current: LoadSlice,
    latency: Histogram,
    service_time: Histogram,
    send_lag: Histogram,
    /// Empty unless the load is a mix.
    by_request: Vec<(RequestSlice, Histogram)>,
    closed: VecDeque<LoadSlice>,
    forgotten: usize,
    sent: u64,
    ended: u64,
    due_before_slice: u64,
    stopped_at: Option<Instant>,
    drained: bool,
    errors: BTreeMap<String, u64>,
    pub connections_opened: u64,
}

impl Recorder {
    pub fn new(load: &HttpLoad, start: Instant, schedule: Option<Schedule>, kinds: usize) -> Self {
        let quota = match load.shape {
            Shape::Requests { requests, .. } => {
                Some((requests, start + time_of(load.warmup_slices())))
            }
            _ => None,
        };
        Self {
            schedule,
            by_request: vec![Default::default(); if kinds > 1 { kinds } else { 0 }],
            quota,
            slice_start: start,
            cpu_at_slice_start: None,
            current: LoadSlice::default(),
            latency: Histogram::default(),
            service_time: Histogram::default(),
            send_lag: Histogram::default(),
            closed: VecDeque::new(),
            forgotten: 0,
            sent: 0,
            ended: 0,
            due_before_slice: 0,
            stopped_at: None,
            drained: false,
            errors: BTreeMap::new(),
            connections_opened: 0,
        }
    }

    /// The requests that fell due before `time`.
    pub fn due_by(&self, time: Instant) -> u64 {
        let until = self.stopped_at.map_or(time, |stopped| stopped.min(time));
        self.schedule.map_or(self.sent, |schedule| schedule.due_before(until))
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped_at.is_some()
    }

    pub fn is_drained(&self) -> bool {
        self.drained
    }

    /// No more requests fall due. Those that are due are still sent and awaited.
    pub fn stop(&mut self, now: Instant) {
        self.advance(now);
        self.stopped_at.get_or_insert(now);
        self.close_if_drained(now);
    }

    /// Counts a closed-loop user's next request, unless the load is over.
    pub fn try_send(&mut self, now: Instant) -> bool {
        if self.is_stopped() {
            return false;
        }
        self.send(now);
        if let Some((left, _)) =
            self.quota.as_mut().filter(|(_, counted_from)| now >= *counted_from)
        {
            *left -= 1;
            if *left == 0 {
                self.stop(now);
            }
        }
        true
    }

    pub fn send(&mut self, now: Instant) {
        self.advance(now);
        self.cpu_at_slice_start.get_or_insert_with(|| cpu_time(ClockId::ProcessCPUTime));
        self.current.sent += 1;
        self.sent += 1;
    }

    pub fn lag(&mut self, due: Instant, now: Instant) {
        self.advance(now);
        self.send_lag.record(now - due);
    }

    pub fn succeed(&mut self, kind: usize, due: Instant, sent: Instant, now: Instant) {
        self.advance(now);
        let latency = now - due;
        self.latency.record(latency);
        let nanos = u64::try_from(latency.as_nanos()).expect("requests time out");
        self.current.latency_sum_ns += nanos;
        if let Some((own, histogram)) = self.by_request.get_mut(kind) {
            histogram.record(latency);
            own.ok += 1;
            own.latency_sum_ns += nanos;
        }
        if self.schedule.is_some() {
            self.service_time.record(now - sent);
        }
        self.current.ok += 1;
        self.end(now);
    }

    pub fn fail(&mut self, kind: usize, cause: &str, now: Instant) {
        self.advance(now);
        let room = self.errors.len() < MOST_CAUSES || self.errors.contains_key(cause);
        *self.errors.entry(if room { cause } else { "other" }.into()).or_default() += 1;
        self.current.failed += 1;
        if let Some((own, _)) = self.by_request.get_mut(kind) {
            own.failed += 1;
        }
        self.end(now);
    }

    pub fn progress(&mut self, from: usize, now: Instant) -> LoadProgress {
        self.advance(now);
        let received = from.saturating_sub(self.forgotten).min(self.closed.len());
        self.closed.drain(..received);
        self.forgotten += received;
        LoadProgress {
            slices: self.closed.iter().cloned().collect(),
            errors: self.errors.clone(),
            connections_opened: self.connections_opened,
            drained: self.drained,
            ..LoadProgress::default()
        }
    }

    fn end(&mut self, now: Instant) {
        self.ended += 1;
        self.close_if_drained(now);
    }

    fn close_if_drained(&mut self, now: Instant) {
        if !self.drained
            && self.stopped_at.is_some_and(|stopped| self.ended >= self.due_by(stopped))
        {
            self.close_slice(now.max(self.slice_start));
            self.drained = true;
        }
    }

    /// Slices follow the clock and not a timer, so they keep their length through any pause.
    fn advance(&mut self, now: Instant) {
        while !self.drained && now >= self.slice_start + SLICE {
            self.close_slice(self.slice_start + SLICE);
        }
    }

    fn close_slice(&mut self, end: Instant) {
        let due = self.due_by(end);
        let cpu = cpu_time(ClockId::ProcessCPUTime);
        let next = LoadSlice { carried: due.saturating_sub(self.ended), ..LoadSlice::default() };
        let take = |(own, latency): &mut (RequestSlice, Histogram)| RequestSlice {
            latency: latency.take(),
            ..std::mem::take(own)
        };
        self.closed.push_back(LoadSlice {
            by_request: self.by_request.iter_mut().map(take).collect(),
            elapsed_us: micros(end - self.slice_start),
            due: due.saturating_sub(self.due_before_slice),
            latency: self.latency.take(),
            service_time: self.service_time.take(),
            send_lag: self.send_lag.take(),
            own_cpu_us: self
                .cpu_at_slice_start
                .replace(cpu)
                .map_or(0, |before| micros(cpu.saturating_sub(before))),
            ..std::mem::replace(&mut self.current, next)
        });
        (self.slice_start, self.due_before_slice) = (end, due);
    }
}

#[cfg(test)]
mod tests {
    use meshcost_core::quantity::{Bytes, Span};

    use super::*;

    fn recorder(shape: Shape) -> (Recorder, impl Fn(u64) -> Instant) {
        let start = Instant::now();
        let load = HttpLoad { shape, payload: Bytes(0), warmup: Span::default() };
        let schedule = load.rate().map(|rate| Schedule { start, rate });
        (Recorder::new(&load, start, schedule, 1), move |millis| start + Duration::from_millis(millis))
    }

    #[test]
    fn a_stall_leaves_a_backlog_and_counts_from_when_requests_were_due() {
        let duration = Span::from_millis(1000);
        let (mut recorder, at) =
            recorder(Shape::Rate { rate: 10.0, connections: 1, max_connections: 1, duration });
        recorder.stop(at(1000));
        for request in 0..10 {
            recorder.send(at(1200));
            recorder.succeed(0, at(request * 100), at(1200), at(1200));
        }
        let progress = recorder.progress(0, at(9000));
        let counts: Vec<_> =
            progress.slices.iter().map(|s| (s.due, s.carried, s.ok, s.elapsed_us)).collect();
        assert_eq!(counts, [(5, 0, 0, 500_000), (5, 5, 0, 500_000), (0, 10, 10, 200_000)]);
        assert_eq!(progress.slices[2].latency_sum_ns, 7_500_000_000);
        assert!(progress.drained);
    }

    #[test]
    fn a_quota_is_sent_exactly_and_a_repeated_poll_loses_nothing() {
        let (mut recorder, at) = recorder(Shape::Requests { connections: 1, requests: 3 });
        let mut millis = 0;
        while recorder.try_send(at(millis)) {
            millis += 300;
            recorder.fail(0, "HTTP 502", at(millis));
        }
        assert_eq!(recorder.progress(0, at(1000)).errors["HTTP 502"], 3);
        for _ in 0..2 {
            let failed: Vec<_> =
                recorder.progress(1, at(1000)).slices.iter().map(|s| s.failed).collect();
            assert_eq!(failed, [2]);
        }
    }
}
