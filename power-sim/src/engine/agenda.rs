//! Who is to be ticked: now, and later.

use std::ops::BitOrAssign;

use gridwitness_sim_core::{EventQueue, HostId, HostRange, PerHost, SimTime};

/// The four passes of a tick, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Take in what has changed outside.
    Presync,
    /// Decide.
    Sync,
    /// React to the neighbours' decisions.
    Postsync,
    /// Make the outcome known.
    Commit,
}

impl Pass {
    /// The name of the pass's handler.
    pub fn name(self) -> &'static str {
        ["presync", "sync", "postsync", "commit"][self as usize]
    }
}

/// One module in one pass. Stages run in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage(u8);

impl Stage {
    pub(super) const RANKS: usize = 16;
    pub(super) const COUNT: usize = 4 * Self::RANKS;

    pub(super) fn new(pass: Pass, rank: usize) -> Self {
        Self((pass as usize * Self::RANKS + rank) as u8)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    #[inline]
    pub(super) fn rank(self) -> usize {
        self.index() % Self::RANKS
    }

    #[inline]
    pub(super) fn pass(self) -> Pass {
        [Pass::Presync, Pass::Sync, Pass::Postsync, Pass::Commit][self.index() / Self::RANKS]
    }
}

/// A set of stages, a bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stages(u64);

impl Stages {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self(u64::MAX);

    #[inline]
    pub(super) fn after(stage: Stage) -> Self {
        Self(u64::MAX << 1 << stage.index())
    }

    #[inline]
    pub(super) fn iter(mut self) -> impl Iterator<Item = Stage> {
        std::iter::from_fn(move || {
            let first = (self.0 != 0).then(|| Stage(self.0.trailing_zeros() as u8));
            self.0 &= self.0.wrapping_sub(1);
            first
        })
    }

    #[inline]
    fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }
}

impl From<Stage> for Stages {
    #[inline]
    fn from(stage: Stage) -> Self {
        Self(1 << stage.index())
    }
}

impl BitOrAssign for Stages {
    #[inline]
    fn bitor_assign(&mut self, others: Self) {
        self.0 |= others.0;
    }
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// A host's next change. It lapses if another was booked since.
    Appointment(Stage, HostId),
    Event(Stage, HostId),
    Everyone(Stage),
}

#[derive(Debug)]
pub(super) struct Agenda {
    now: SimTime,
    later: EventQueue<Entry>,
    /// By stage, each host's appointment. Only stages that book any pay for the array.
    appointments: [Option<PerHost<SimTime>>; Stage::COUNT],
    /// The stages that have anyone due now.
    woken: Stages,
    woken_for_everyone: Stages,
    due: [Vec<HostId>; Stage::COUNT],
    /// The lists in `due` that each host is on, so that it is on none twice.
    listed: PerHost<Stages>,
}

impl Agenda {
    pub(super) fn new(hosts: HostRange) -> Self {
        Self {
            now: SimTime::ZERO,
            later: EventQueue::new(),
            appointments: std::array::from_fn(|_| None),
            woken: Stages::NONE,
            woken_for_everyone: Stages::NONE,
            due: std::array::from_fn(|_| Vec::new()),
            listed: PerHost::filled(hosts, Stages::NONE),
        }
    }

    pub(super) fn hosts(&self) -> HostRange {
        self.listed.hosts()
    }

    #[inline]
    pub(super) fn now(&self) -> SimTime {
        self.now
    }

    #[inline]
    pub(super) fn is_at_rest(&self) -> bool {
        self.woken == Stages::NONE
    }

    #[inline]
    pub(super) fn next_time(&self) -> SimTime {
        if self.is_at_rest() { self.later.next_time() } else { self.now }
    }

    /// Moves the clock, and wakes whoever is due then.
    #[inline]
    pub(super) fn advance(&mut self, now: SimTime) {
        debug_assert!(self.now <= now && now <= self.later.next_time());
        self.now = now;
        while let Some(entry) = self.later.pop_due(now) {
            match entry {
                Entry::Appointment(stage, host) => {
                    if *self.appointment(stage, host) == now {
                        self.wake(stage.into(), host);
                    }
                }
                Entry::Event(stage, host) => self.wake(stage.into(), host),
                Entry::Everyone(stage) => self.book_everyone(stage, now),
            }
        }
    }

    #[inline]
    pub(super) fn wake(&mut self, stages: Stages, host: HostId) {
        let listed = &mut self.listed[host];
        for stage in stages.without(*listed).iter() {
            self.due[stage.index()].push(host);
        }
        *listed |= stages;
        self.woken |= stages;
    }

    #[inline]
    fn appointment(&mut self, stage: Stage, host: HostId) -> &mut SimTime {
        let unbooked = || PerHost::filled(self.listed.hosts(), SimTime::NEVER);
        &mut self.appointments[stage.index()].get_or_insert_with(unbooked)[host]
    }

    #[inline]
    pub(super) fn book_appointment(&mut self, stage: Stage, host: HostId, at: SimTime) {
        let booked_before = std::mem::replace(self.appointment(stage, host), at);
        if at <= self.now {
            self.wake(stage.into(), host);
        } else if at != booked_before && at != SimTime::NEVER {
            self.later.push(at, Entry::Appointment(stage, host));
        }
    }

    #[inline]
    pub(super) fn book_event(&mut self, stage: Stage, host: HostId, at: SimTime) {
        if at <= self.now {
            self.wake(stage.into(), host);
        } else {
            self.later.push(at, Entry::Event(stage, host));
        }
    }

    pub(super) fn book_everyone(&mut self, stage: Stage, at: SimTime) {
        if at <= self.now {
            self.woken_for_everyone |= stage.into();
            self.woken |= stage.into();
        } else if at != SimTime::NEVER {
            self.later.push(at, Entry::Everyone(stage));
        }
    }

    /// Finds the first woken stage `among` those given, and moves its hosts into `due`.
    #[inline]
    pub(super) fn take_first(&mut self, among: Stages, due: &mut Vec<HostId>) -> Option<Stage> {
        let stage = Stages(self.woken.0 & among.0).iter().next()?;
        let this = Stages::from(stage);
        self.woken = self.woken.without(this);
        due.clear();
        std::mem::swap(due, &mut self.due[stage.index()]);
        for &host in due.iter() {
            self.listed[host] = self.listed[host].without(this);
        }
        if self.woken_for_everyone.0 & this.0 != 0 {
            self.woken_for_everyone = self.woken_for_everyone.without(this);
            due.clear();
            due.extend(self.hosts().iter());
        }
        Some(stage)
    }
}
