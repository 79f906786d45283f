//! Which stages are to run for which hosts: now, and later.

use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, PerHost, SimTime};

use super::clocks::{Clocks, keep};
use super::stage::{Stage, Stages};

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// A host's next change. It is stale if the timer has been set again since.
    Timer(Stage, HostId),
    Event(Stage, HostId),
    Everyone(Stage),
}

/// Whom one stage has been woken for.
#[derive(Clone, Debug, Default)]
struct Woken {
    /// A host may be listed more than once.
    hosts: Vec<HostId>,
    everyone: bool,
    /// Unless it is zero, the stage runs only at its multiples.
    step: Duration,
}

#[derive(Debug)]
pub(super) struct WakeQueue {
    pub(super) now: SimTime,
    later: EventQueue<Entry>,
    pub(super) timers: Timers,
    /// While hosts may run ahead of each other.
    pub(super) clocks: Option<Clocks>,
    /// The stages that have anyone due.
    woken: Stages,
    by_stage: Box<[Woken]>,
}

impl WakeQueue {
    pub(super) fn new(hosts: HostRange, stages: usize) -> Self {
        Self {
            now: SimTime::ZERO,
            later: EventQueue::new(),
            timers: Timers::new(hosts, stages),
            clocks: None,
            woken: Stages::new(stages),
            by_stage: vec![Woken::default(); stages].into(),
        }
    }

    /// Holds `stage` back until each multiple of `step`.
    pub(super) fn run_in_steps(&mut self, stage: Stage, step: Duration) {
        self.by_stage[stage.index()].step = step;
    }

    /// The first stage with an index of at least `from` that is to run at this instant.
    #[inline]
    pub(super) fn first_woken(&self, from: usize) -> Option<Stage> {
        self.woken.first_from(from)
    }

    #[inline]
    pub(super) fn next_time(&self) -> SimTime {
        self.next_common_time().min(self.timers.next_scan)
    }

    /// The next instant that has more than the timers of single hosts.
    #[inline]
    pub(super) fn next_common_time(&self) -> SimTime {
        if self.woken.is_empty() { self.later.next_time() } else { self.now }
    }

    /// Moves the clock, and wakes whoever is due then.
    #[inline]
    pub(super) fn advance(&mut self, now: SimTime) {
        debug_assert!(self.now <= now && now <= self.later.next_time());
        self.now = now;
        if now >= self.later.next_time().min(self.timers.next_scan) {
            self.wake_those_due();
        }
    }

    #[inline(never)]
    fn wake_those_due(&mut self) {
        let now = self.now;
        if now >= self.timers.next_scan {
            let queue = |stage, host, at| self.later.push(at, Entry::Timer(stage, host));
            self.timers.scan(now + NEAR, queue);
        }
        while let Some(entry) = self.later.pop_due(now) {
            match entry {
                Entry::Timer(stage, host) if !self.timers.expire(stage, host, now) => {}
                Entry::Timer(stage, host) | Entry::Event(stage, host) => self.wake(stage, host),
                Entry::Everyone(stage) => self.schedule_all(stage, now),
            }
        }
    }

    #[inline(always)]
    pub(super) fn wake(&mut self, stage: Stage, host: HostId) {
        let hosts = &mut self.by_stage[stage.index()].hosts;
        match hosts.last() {
            Some(&last) if last == host => return,
            Some(_) => {}
            None => self.woken.set(stage, true),
        }
        hosts.push(host);
    }

    #[inline]
    pub(super) fn set_timer(&mut self, stage: Stage, host: HostId, at: SimTime) {
        if at <= self.now {
            self.timers.set(stage, host, SimTime::NEVER);
            self.wake(stage, host);
        } else if self.timers.set(stage, host, at) {
            match &mut self.clocks {
                Some(clocks) => clocks.timers.push((at, stage, host)),
                None => self.later.push(at, Entry::Timer(stage, host)),
            }
        }
    }

    #[inline]
    pub(super) fn schedule(&mut self, stage: Stage, host: HostId, at: SimTime) {
        if at <= self.now {
            self.wake(stage, host);
        } else {
            self.later.push(at, Entry::Event(stage, host));
        }
    }

    pub(super) fn schedule_all(&mut self, stage: Stage, at: SimTime) {
        if at <= self.now {
            self.by_stage[stage.index()].everyone = true;
            self.woken.set(stage, true);
        } else if at != SimTime::NEVER {
            self.later.push(at, Entry::Everyone(stage));
        }
    }

    /// Takes the hosts that are due for `stage`. Those that must wait for its next step get a timer.
    #[inline]
    pub(super) fn take<'a>(&mut self, stage: Stage, due: &'a mut DueHosts) -> &'a [HostId] {
        self.woken.set(stage, false);
        let Woken { hosts, everyone, step } = &mut self.by_stage[stage.index()];
        if std::mem::take(everyone) {
            hosts.clear();
            due.hosts.clear();
            due.hosts.extend(due.all.iter());
        } else {
            due.take(hosts);
        }
        if let step = *step
            && step > Duration::ZERO
        {
            keep(&mut due.hosts, |host| {
                let now = self.turn_to(host);
                let next = now.round_up(step);
                if next > now {
                    self.set_timer(stage, host, next);
                }
                next == now
            });
        }
        &due.hosts
    }

    /// Makes the present that of `host`.
    #[inline]
    pub(super) fn turn_to(&mut self, host: HostId) -> SimTime {
        if let Some(now) = self.clocks.as_ref().and_then(|clocks| clocks.of(host)) {
            self.now = now;
        }
        self.now
    }
}

/// Fewer than one host in this many are sorted; more are marked off in a bitmap.
const SPARSE: usize = 512;

/// Hosts in ascending order, each once, so that a handler sweeps its arrays front to back.
#[derive(Debug)]
pub(super) struct DueHosts {
    pub(super) all: HostRange,
    hosts: Vec<HostId>,
    /// A bit for each of `all`, clear between calls.
    marks: Vec<u64>,
}

impl DueHosts {
    pub(super) fn new(all: HostRange) -> Self {
        Self { all, hosts: Vec::new(), marks: vec![0; all.len().div_ceil(64)] }
    }

    /// Empties `woken`, which may be in any order and name a host often.
    #[inline]
    fn take(&mut self, woken: &mut Vec<HostId>) {
        self.hosts.clear();
        if woken.is_sorted_by(|earlier, later| earlier < later) {
            self.hosts.append(woken);
        } else if woken.len() * SPARSE < self.all.len() {
            self.hosts.append(woken);
            self.hosts.sort_unstable();
            self.hosts.dedup();
        } else {
            self.mark_off(woken);
        }
    }

    fn mark_off(&mut self, woken: &mut Vec<HostId>) {
        let first = self.all.first().0;
        for offset in woken.drain(..).map(|host| host.0 - first) {
            self.marks[offset as usize / 64] |= 1 << (offset % 64);
        }
        for (marks, base) in self.marks.iter_mut().zip((first..).step_by(64)) {
            while *marks != 0 {
                self.hosts.push(HostId(base + marks.trailing_zeros()));
                *marks &= *marks - 1;
            }
        }
    }
}

/// How far ahead timers are queued. It changes no result.
const NEAR: Duration = Duration::from_secs(45);

/// Each host's next change, for each stage.
///
/// Most timers are set again before they expire, so only those of the near future are queued. The
/// others cost one store, and a scan of the array finds them when their time nears.
#[derive(Debug)]
pub(super) struct Timers {
    hosts: HostRange,
    /// Only stages that set any pay for the array.
    by_stage: Box<[Option<PerHost<SimTime>>]>,
    /// Those before this are queued.
    horizon: SimTime,
    /// None of the others is before this, so [`Self::scan`] is next needed then.
    next_scan: SimTime,
}

impl Timers {
    fn new(hosts: HostRange, stages: usize) -> Self {
        let by_stage = vec![None; stages].into();
        Self { hosts, by_stage, horizon: SimTime::ZERO, next_scan: SimTime::NEVER }
    }

    /// Clears a timer that was queued for `at`, and says whether it was still set for then.
    #[inline]
    pub(super) fn expire(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let Some(times) = &mut self.by_stage[stage.index()] else { return false };
        let timer = &mut times[host];
        let is_current = *timer == at;
        *timer = if is_current { SimTime::NEVER } else { *timer };
        is_current
    }

    #[inline]
    pub(super) fn is_set(&self, stage: Stage, host: HostId, at: SimTime) -> bool {
        self.by_stage[stage.index()].as_ref().is_some_and(|times| times[host] == at)
    }

    /// Sets a timer, and says whether it must be queued.
    #[inline]
    fn set(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let times = self.by_stage[stage.index()].get_or_insert_with(|| {
            std::hint::cold_path();
            PerHost::filled(self.hosts, SimTime::NEVER)
        });
        let before = std::mem::replace(&mut times[host], at);
        let is_near = at < self.horizon;
        self.next_scan = self.next_scan.min(if is_near { SimTime::NEVER } else { at });
        is_near && at != before
    }

    /// Moves the horizon, and hands over the timers before it.
    #[inline(never)]
    pub(super) fn scan(&mut self, horizon: SimTime, mut queue: impl FnMut(Stage, HostId, SimTime)) {
        self.horizon = horizon;
        if self.next_scan >= horizon {
            return;
        }
        let mut next_scan = SimTime::NEVER;
        for (index, times) in self.by_stage.iter().enumerate() {
            let Some(times) = times else { continue };
            for (host, &at) in times.iter() {
                if at < horizon {
                    queue(Stage::new(index), host, at);
                } else {
                    next_scan = next_scan.min(at);
                }
            }
        }
        self.next_scan = next_scan;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use gridwitness_sim_core::random::Key;

    use super::*;

    #[test]
    fn few_or_many_come_out_in_order_and_once() {
        let mut due_hosts = DueHosts::new(HostRange::new(HostId(7), 5000));
        for (count, spread) in [(0, 1), (2, 1), (6, 4), (6, 5000), (400, 5000), (9000, 5000)] {
            let draw = |number| HostId(7 + Key::new(count).with(number).below(spread) as u32);
            let mut woken = Vec::from_iter((0..count).map(draw));
            let expected = Vec::from_iter(BTreeSet::from_iter(woken.clone()));
            due_hosts.take(&mut woken);
            assert_eq!(due_hosts.hosts, expected);
            assert!(woken.is_empty());
        }
    }
}
