//! The host of the [`Controller`]: it gathers the inputs of an instant, and carries out the actions.

use gridwitness_power_sim::Mode;
use gridwitness_power_sim::engine::{Module, Pass, Tick, Wiring};
use gridwitness_sim_core::observe::{Field, FieldValue, Record};
use gridwitness_sim_core::{HostId, HostRange, PerHost, SimTime, recycle};

use super::{Neighbourhood, SetpointChange};
use crate::{Action, Controller, Input};

pub(super) struct Bidder {
    controller: Option<Box<dyn Controller>>,
    next_round: SimTime,
    turned_on: PerHost<bool>,
    /// What each home bid for in the present round.
    modes: PerHost<Mode>,
    timers: PerHost<SimTime>,
    /// Whether any was set in the present round.
    has_timers: bool,
    actions: Vec<(HostId, Action)>,
}

impl Bidder {
    pub(super) fn new(homes: HostRange, controller: Option<Box<dyn Controller>>) -> Self {
        Self {
            controller,
            next_round: SimTime::ZERO,
            turned_on: PerHost::filled(homes, false),
            modes: PerHost::filled(homes, Mode::Cooling),
            timers: PerHost::filled(homes, SimTime::NEVER),
            has_timers: false,
            actions: Vec::new(),
        }
    }

    fn start_round(&mut self, shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        let (now, homes) = (tick.now(), &shared.homes);
        let round = shared.rounds.at(now);
        shared.inputs.extend(homes.hosts().iter().map(|home| {
            let turned_on = std::mem::take(&mut self.turned_on[home]);
            let (air, mode) = (homes.air(home, now), homes.mode(home, now));
            let (base, demand) = (homes.base_setpoint(home, mode), homes.demand(home, mode));
            self.modes[home] = mode;
            (home, Input::RoundStart { round, air, mode, base, demand, turned_on })
        }));
        self.next_round = shared.rounds.next_start(now);
        tick.wake_all_at(self.next_round);
        if std::mem::take(&mut self.has_timers) {
            self.timers.iter_mut().for_each(|(_, timer)| *timer = SimTime::NEVER);
        }
    }

    fn ring_timers(&mut self, due: &[HostId], now: SimTime, shared: &mut Neighbourhood) {
        for &home in due {
            if self.timers[home] <= now {
                self.timers[home] = SimTime::NEVER;
                shared.inputs.push((home, Input::Timer));
            }
        }
    }
}

impl Module<Neighbourhood> for Bidder {
    fn name(&self) -> &'static str {
        "Bidder"
    }

    fn wire(&mut self, shared: &mut Neighbourhood, wiring: &mut Wiring<'_>) {
        shared.turned_on.watch(wiring.on(Pass::Presync));
        let sync = wiring.on(Pass::Sync);
        shared.has_reply.watch(sync);
        if self.controller.is_some() {
            wiring.at_start(sync);
        }
        let commit = wiring.on(Pass::Commit);
        shared.sent.receive_in(commit, wiring);
        shared.setpoint_changes.send_from(wiring);
    }

    fn presync(&mut self, due: &[HostId], shared: &mut Neighbourhood, _: &mut Tick<'_>) {
        for &home in due {
            self.turned_on[home] = std::mem::take(shared.turned_on.quietly(home));
        }
    }

    fn sync(&mut self, due: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        let now = tick.now();
        if now == self.next_round {
            self.start_round(shared, tick);
        } else if self.has_timers {
            self.ring_timers(due, now, shared);
        }
        if let Some(controller) = &mut self.controller
            && !shared.inputs.is_empty()
            && let Err(cause) = controller.react(now, &shared.inputs, &mut self.actions)
        {
            return tick.fail(cause);
        }
        recycle(&mut shared.inputs);

        for &(home, ref action) in &self.actions {
            if !(shared.homes.hosts().contains(home) && is_possible(action)) {
                return tick.fail(impossible(home, action));
            }
            match *action {
                Action::Bid { round, order } => shared.outbox.push(home, round, order, tick),
                Action::SetSetpoint { round, setpoint } => {
                    let heating = self.modes[home] == Mode::Heating;
                    let change = SetpointChange { round, celsius: setpoint.0, heating };
                    shared.setpoint_changes.schedule(home, now, change, tick);
                }
                Action::SetTimer(at) => {
                    (self.timers[home], self.has_timers) = (at, true);
                    tick.wake_at(home, at);
                }
            }
        }
        recycle(&mut self.actions);
    }

    fn commit(&mut self, _: &[HostId], shared: &mut Neighbourhood, tick: &mut Tick<'_>) {
        while let Some((_, sent)) = shared.sent.dispatch(tick) {
            shared.retries += u64::from(sent.attempt > 0);
        }
    }

    fn fields(&self) -> &'static [Field] {
        const { &[Field::of::<bool>("turned_on"), Field::of::<u32>("round")] }
    }

    fn record(&self, home: HostId, shared: &Neighbourhood, now: SimTime, record: &mut Record<'_>) {
        record.put([shared.turned_on[home].word(), shared.rounds.at(now).word()]);
    }
}

/// A controller may be anybody's code, and one NaN would spread to every result.
#[inline]
fn is_possible(action: &Action) -> bool {
    match *action {
        Action::Bid { order, .. } => {
            order.price.is_finite() && (0.0..f64::INFINITY).contains(&order.quantity)
        }
        Action::SetSetpoint { setpoint, .. } => setpoint.0.is_finite(),
        Action::SetTimer(_) => true,
    }
}

#[cold]
fn impossible(HostId(home): HostId, action: &Action) -> String {
    format!("the controller asked for {action:?} in home number {home}")
}
