//! Who is to be ticked: now, and later.

use gridwitness_sim_core::{Duration, EventQueue, HostId, HostRange, SimTime};

use super::appointments::Appointments;
use super::roll::Roll;
use super::stage::{Stage, Stages};

#[derive(Clone, Copy, Debug)]
enum Entry {
    /// A host's next change. It lapses if another was booked since.
    Appointment(Stage, HostId),
    Event(Stage, HostId),
    Everyone(Stage),
}

/// The stages that run only at the multiples of a step.
#[derive(Debug)]
struct Beat {
    stages: Stages,
    step: Duration,
    /// The first multiple that is not before the present.
    next: SimTime,
}

#[derive(Debug)]
pub(super) struct Agenda {
    hosts: HostRange,
    now: SimTime,
    later: EventQueue<Entry>,
    appointments: Appointments,
    beat: Beat,
    /// The stages that may run at this instant.
    allowed: Stages,
    /// The stages that have anyone due.
    woken: Stages,
    woken_for_everyone: Stages,
    /// By stage, who is due. A host is listed as often as it was woken.
    due: [Vec<HostId>; Stage::COUNT],
}

impl Agenda {
    pub(super) fn new(hosts: HostRange) -> Self {
        Self {
            hosts,
            now: SimTime::ZERO,
            later: EventQueue::new(),
            appointments: Appointments::new(hosts),
            beat: Beat { stages: Stages::NONE, step: Duration::ZERO, next: SimTime::NEVER },
            allowed: Stages::ALL,
            woken: Stages::NONE,
            woken_for_everyone: Stages::NONE,
            due: std::array::from_fn(|_| Vec::new()),
        }
    }

    pub(super) fn hosts(&self) -> HostRange {
        self.hosts
    }

    #[inline]
    pub(super) fn now(&self) -> SimTime {
        self.now
    }

    /// Holds `stage` back until each multiple of `step`, or of a step that divides it.
    pub(super) fn run_in_steps(&mut self, stage: Stage, step: Duration) {
        self.beat.stages |= stage.into();
        (self.beat.step, self.beat.next) = (self.beat.step.common_step(step), SimTime::ZERO);
    }

    /// The first stage `among` those given that is to run at this instant.
    #[inline]
    pub(super) fn first_woken(&self, among: Stages) -> Option<Stage> {
        self.woken.among(self.allowed).among(among).iter().next()
    }

    #[inline]
    pub(super) fn next_time(&self) -> SimTime {
        let woken = match self.first_woken(Stages::ALL) {
            Some(_) => self.now,
            None if self.woken == Stages::NONE => SimTime::NEVER,
            None => self.beat.next,
        };
        woken.min(self.later.next_time()).min(self.appointments.review())
    }

    /// Moves the clock, and wakes whoever is due then.
    #[inline]
    pub(super) fn advance(&mut self, now: SimTime) {
        debug_assert!(self.now <= now && now <= self.later.next_time());
        self.now = now;
        if now > self.beat.next {
            self.beat.next = now.round_up(self.beat.step);
        }
        let waiting = if now == self.beat.next { Stages::NONE } else { self.beat.stages };
        self.allowed = Stages::ALL.without(waiting);
        if now >= self.later.next_time().min(self.appointments.review()) {
            self.wake_those_due();
        }
    }

    #[inline(never)]
    fn wake_those_due(&mut self) {
        let now = self.now;
        if now >= self.appointments.review() {
            self.appointments.bring_forward(now, |stage, host, at| {
                self.later.push(at, Entry::Appointment(stage, host));
            });
        }
        while let Some(entry) = self.later.pop_due(now) {
            match entry {
                Entry::Appointment(stage, host) if !self.appointments.keep(stage, host, now) => {}
                Entry::Appointment(stage, host) | Entry::Event(stage, host) => {
                    self.wake(stage.into(), host);
                }
                Entry::Everyone(stage) => self.book_everyone(stage, now),
            }
        }
    }

    #[inline]
    pub(super) fn wake(&mut self, stages: Stages, host: HostId) {
        self.woken |= stages;
        for stage in stages.iter() {
            self.due[stage.index()].push(host);
        }
    }

    #[inline]
    pub(super) fn book_appointment(&mut self, stage: Stage, host: HostId, at: SimTime) {
        if at <= self.now {
            self.appointments.book(stage, host, SimTime::NEVER);
            self.wake(stage.into(), host);
        } else if self.appointments.book(stage, host, at) {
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

    /// Takes the hosts that are due for `stage`, by way of `only` if there is just one.
    #[inline]
    pub(super) fn take<'a>(
        &mut self,
        stage: Stage,
        only: &'a mut HostId,
        roll: &'a mut Roll,
    ) -> &'a [HostId] {
        self.woken = self.woken.without(stage.into());
        let due = &mut self.due[stage.index()];
        if self.woken_for_everyone.contains(stage) {
            self.woken_for_everyone = self.woken_for_everyone.without(stage.into());
            due.clear();
            roll.everyone()
        } else if let [host] = due[..] {
            *only = host;
            due.clear();
            std::slice::from_ref(only)
        } else {
            roll.take(due)
        }
    }
}
