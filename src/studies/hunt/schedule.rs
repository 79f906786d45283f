//! The faults of each run. They follow from the seed and the run's number, and from nothing that
//! another run showed, so neither the threads nor the budget can change them.

use std::ops::Range;

use gridwitness_net_sim::{FaultKind, FaultSettings};
use gridwitness_sim_core::Duration;
use gridwitness_sim_core::random::Key;

use super::case::{Case, Faults};
use super::envelope::Envelope;
use super::home_index::HomeIndex;
use super::words;

pub(super) struct Scheduler<'a> {
    envelope: &'a Envelope,
    /// The scenario's own faults, which every run keeps.
    own: &'a Faults,
    /// The homes of the search that the envelope allows.
    homes: Vec<String>,
    servers: &'a [&'a str],
    seed: Key,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(
        envelope: &'a Envelope,
        (home_index, case): (&HomeIndex, &'a Case),
        servers: &'a [&'a str],
        seed: u64,
    ) -> Self {
        let homes: Vec<_> = match &envelope.homes {
            None => case.homes.clone(),
            Some(names) => (names.iter().filter_map(|name| home_index.hosts.select(name)))
                .flat_map(|range| case.homes_among(range).to_vec())
                .collect(),
        };
        Self {
            envelope,
            own: &case.faults,
            homes: homes.into_iter().map(|home| home_index.hosts.name(home).to_string()).collect(),
            // A server's outage would hit homes outside a stated set.
            servers: if envelope.homes.is_none() { servers } else { &[] },
            seed: Key::new(seed).named("hunt"),
        }
    }

    /// The faults that run `number` adds. There are none if no delay was left for them.
    pub(super) fn faults(&self, number: u64) -> Faults {
        let faults = self.blanket(number).map_or_else(|| self.random(number), |fault| vec![fault]);
        let mut named = Faults::new();
        for fault in faults {
            let kind = fault.kind.map_or("fault", words::kind);
            let mut names = (1..).map(|nth| format!("{kind}-{nth}"));
            let free = names.find(|name| !named.contains_key(name) && !self.own.contains_key(name));
            named.extend(free.map(|name| (name, fault)));
        }
        named
    }

    /// The first runs each put one kind of fault, at its largest, on every message of one type.
    /// Then come the delays that carry a message into the next round's wait, which is too narrow
    /// a mark for chance to hit.
    fn blanket(&self, number: u64) -> Option<FaultSettings> {
        let Envelope { kinds, messages, from, until, homes, period, waiting, .. } = self.envelope;
        let window = *from..*until;
        let most = self.envelope.spare(&window, self.own.values(), &[]);
        let largest = kinds.iter().filter(|&&kind| kind != FaultKind::Outage).map(|&k| (k, most));
        let (period, half) = (period.as_nanos(), waiting.as_nanos() / 2);
        let stale = [period.saturating_sub(half), period.saturating_add(half)];
        let stale = stale.into_iter().map(|by| (FaultKind::Delay, Duration::from_nanos(by)));
        let sizes = largest.chain(stale.filter(|(kind, by)| kinds.contains(kind) && *by < most));
        let mut faults = sizes.flat_map(|size| messages.iter().map(move |name| (size, name)));
        let ((kind, by), message) = faults.nth(number.try_into().ok()?)?;
        let mut fault = on_messages(kind, message, window, by)?;
        fault.homes = homes.clone();
        Some(fault)
    }

    /// A run's faults gather about one home and one round, since those far apart seldom interact.
    fn random(&self, number: u64) -> Vec<FaultSettings> {
        let Envelope { kinds, messages, from, until, period, max_faults, .. } = self.envelope;
        let mut draws = Draws(self.seed.with(number));
        let first = from.as_nanos() / period.as_nanos();
        let round = first + draws.below(until.as_nanos().div_ceil(period.as_nanos()) - first);
        let home = draws.pick(&self.homes);
        let mut faults = Vec::new();
        for _ in 0..=draws.below((*max_faults).into()) {
            let kind = *draws.pick(kinds);
            let window = self.window(kind, round + u64::from(draws.below(4) == 0), &mut draws);
            if window.is_empty() {
                continue;
            }
            if kind == FaultKind::Outage {
                faults.push(self.outage(home, window, &mut draws));
                continue;
            }
            let by =
                self.amount(self.envelope.spare(&window, self.own.values(), &faults), &mut draws);
            let homes = match draws.below(3) {
                0 => Some(vec![home.clone()]),
                _ => self.envelope.homes.clone(),
            };
            let probability = (draws.below(4) == 0).then_some(0.5);
            if let Some(mut fault) = on_messages(kind, draws.pick::<String>(messages), window, by) {
                (fault.homes, fault.probability) = (homes, probability);
                faults.push(fault);
            }
        }
        faults
    }

    /// Whole rounds from `round` on, the whole envelope, or a spell that can tell a first message
    /// from its retry.
    fn window(&self, kind: FaultKind, round: u64, draws: &mut Draws) -> Range<Duration> {
        let &Envelope { from, until, period, .. } = self.envelope;
        let start = period * round;
        let window = match draws.below(if kind == FaultKind::Outage { 3 } else { 8 }) {
            0 => start..start + self.amount(period, draws),
            1 => {
                let start = start + self.amount(period, draws);
                start..start + self.amount(period, draws)
            }
            2..=4 => start..start + period,
            5 | 6 => start..start + period * (2 + draws.below(11)),
            _ => from..until,
        };
        window.start.max(from)..window.end.min(until)
    }

    /// Up to `most`: all of it, or spread evenly over its length or over its orders of magnitude.
    fn amount(&self, most: Duration, draws: &mut Draws) -> Duration {
        let step = self.envelope.step();
        let steps = (most.as_nanos() / step.as_nanos()).max(1);
        let bound = match draws.below(5) {
            0 => return most,
            1 | 2 => steps >> draws.below(u64::from(steps.ilog2()) + 1),
            _ => steps,
        };
        most.min(step * (1 + draws.below(bound)))
    }

    fn outage(&self, home: &str, window: Range<Duration>, draws: &mut Draws) -> FaultSettings {
        let on_server = !self.servers.is_empty() && draws.below(2) == 0;
        let mut fault = FaultSettings::default();
        fault.kind = Some(FaultKind::Outage);
        fault.node = Some(if on_server { draws.pick(self.servers) } else { home }.to_owned());
        fault.from = window.start;
        fault.until = Some(window.end);
        fault
    }
}

/// `None` for a delay of nothing.
fn on_messages(
    kind: FaultKind,
    message: &str,
    window: Range<Duration>,
    by: Duration,
) -> Option<FaultSettings> {
    let is_void = matches!(kind, FaultKind::Delay | FaultKind::Reorder) && by == Duration::ZERO;
    let mut fault = FaultSettings::default();
    fault.kind = Some(kind);
    fault.message = Some(message.to_owned());
    fault.from = window.start;
    fault.until = Some(window.end);
    fault.by = (kind != FaultKind::Drop).then_some(by);
    (!is_void).then_some(fault)
}

struct Draws(Key);

impl Draws {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.with(0);
        self.0.below(bound)
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u64) as usize]
    }
}
