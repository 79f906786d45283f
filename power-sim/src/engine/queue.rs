//! Which stages are to run for which hosts: now, and later.

use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, PerHost, SimTime};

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
    /// A host is listed as often as it was woken.
    hosts: Vec<HostId>,
    everyone: bool,
}

#[derive(Debug)]
pub(super) struct WakeQueue {
    pub(super) now: SimTime,
    later: EventQueue<Entry>,
    timers: Timers,
    /// The stages that run only at the multiples of `step`.
    stepped: Stages,
    step: Duration,
    /// The first multiple that is not before the present.
    next_step: SimTime,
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
            stepped: Stages::new(stages),
            step: Duration::ZERO,
            next_step: SimTime::NEVER,
            woken: Stages::new(stages),
            by_stage: vec![Woken::default(); stages].into(),
        }
    }

    /// Holds `stage` back until each multiple of `step`, or of a step that divides it.
    pub(super) fn run_in_steps(&mut self, stage: Stage, step: Duration) {
        self.stepped.set(stage, true);
        (self.step, self.next_step) = (self.step.common_step(step), SimTime::ZERO);
    }

    /// The first stage with an index of at least `from` that is to run at this instant.
    #[inline]
    pub(super) fn first_woken(&self, from: usize) -> Option<Stage> {
        self.woken.first_from(from, (self.now != self.next_step).then_some(&self.stepped))
    }

    #[inline]
    pub(super) fn next_time(&self) -> SimTime {
        let woken = match self.woken.is_empty() {
            true => SimTime::NEVER,
            false => self.first_woken(0).map_or(self.next_step, |_| self.now),
        };
        woken.min(self.later.next_time()).min(self.timers.next_scan)
    }

    /// Moves the clock, and wakes whoever is due then.
    #[inline]
    pub(super) fn advance(&mut self, now: SimTime) {
        debug_assert!(self.now <= now && now <= self.later.next_time());
        self.now = now;
        if now > self.next_step {
            self.next_step = now.round_up(self.step);
        }
        if now >= self.later.next_time().min(self.timers.next_scan) {
            self.wake_those_due();
        }
    }

    #[inline(never)]
    fn wake_those_due(&mut self) {
        let now = self.now;
        if now >= self.timers.next_scan {
            self.timers.scan(now, |stage, host, at| self.later.push(at, Entry::Timer(stage, host)));
        }
        while let Some(entry) = self.later.pop_due(now) {
            match entry {
                Entry::Timer(stage, host) if !self.timers.expire(stage, host, now) => {}
                Entry::Timer(stage, host) | Entry::Event(stage, host) => self.wake(stage, host),
                Entry::Everyone(stage) => self.schedule_all(stage, now),
            }
        }
    }

    #[inline]
    pub(super) fn wake(&mut self, stage: Stage, host: HostId) {
        self.woken.set(stage, true);
        self.by_stage[stage.index()].hosts.push(host);
    }

    #[inline]
    pub(super) fn set_timer(&mut self, stage: Stage, host: HostId, at: SimTime) {
        if at <= self.now {
            self.timers.set(stage, host, SimTime::NEVER);
            self.wake(stage, host);
        } else if self.timers.set(stage, host, at) {
            self.later.push(at, Entry::Timer(stage, host));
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

    /// Takes the hosts that are due for `stage`, by way of `only` if there is just one.
    #[inline]
    pub(super) fn take<'a>(
        &mut self,
        stage: Stage,
        only: &'a mut HostId,
        due: &'a mut DueHosts,
    ) -> &'a [HostId] {
        self.woken.set(stage, false);
        let Woken { hosts, everyone } = &mut self.by_stage[stage.index()];
        if std::mem::take(everyone) {
            hosts.clear();
            due.everyone()
        } else if let [host] = hosts[..] {
            *only = host;
            hosts.clear();
            std::slice::from_ref(only)
        } else {
            due.take(hosts)
        }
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

    fn everyone(&mut self) -> &[HostId] {
        self.hosts.clear();
        self.hosts.extend(self.all.iter());
        &self.hosts
    }

    /// Empties `woken`, which may be in any order and name a host often.
    fn take(&mut self, woken: &mut Vec<HostId>) -> &[HostId] {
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
        &self.hosts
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
struct Timers {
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
    fn expire(&mut self, stage: Stage, host: HostId, at: SimTime) -> bool {
        let Some(times) = &mut self.by_stage[stage.index()] else { return false };
        let timer = &mut times[host];
        let is_current = *timer == at;
        *timer = if is_current { SimTime::NEVER } else { *timer };
        is_current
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

    /// Once all queued timers before `now` have expired: moves the horizon on from `now`, and
    /// hands over the timers that it passes.
    #[inline(never)]
    fn scan(&mut self, now: SimTime, mut queue: impl FnMut(Stage, HostId, SimTime)) {
        let (horizon, mut next_scan) = (now + NEAR, SimTime::NEVER);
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
        (self.horizon, self.next_scan) = (horizon, next_scan);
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
            assert_eq!(due_hosts.take(&mut woken), expected);
            assert!(woken.is_empty());
        }
    }
}
