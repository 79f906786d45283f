//! Makes a new schedule by one change to a kept one, within the envelope.
//!
//! A change adds a fault on a message that the run had, takes one from another kept schedule, draws
//! one again, or removes one. If the delays then exceed `max_delay`, the longest is halved until
//! they fit.

use gridwitness_net_sim::{FaultKind, FaultSettings};
use gridwitness_sim_core::Duration;

use super::case::Faults;
use super::corpus::{Corpus, Parent};
use super::draws::Draws;
use super::envelope::{Envelope, delays};
use super::schedule::{Focus, Scheduler};

/// How often a change is drawn before a schedule is drawn afresh instead.
const ATTEMPTS: usize = 4;

impl Scheduler<'_> {
    /// `None` if the corpus is empty, or no change had room.
    pub(super) fn mutant(&self, corpus: &mut Corpus, draws: &mut Draws) -> Option<Faults> {
        let (parent, shown) = corpus.choose(draws)?;
        let chosen = &parent.faults[draws.index(parent.faults.len())];
        let shown = shown.filter(|_| draws.below(4) > 0);
        let round = shown.unwrap_or_else(|| self.round(self.envelope.window(chosen), draws));
        let mut named = chosen.homes.iter().flatten().chain(&chosen.node);
        let home = named.find(|name| self.homes.contains(name));
        let focus = Focus { round, home: home.unwrap_or_else(|| draws.pick(&self.homes)) };
        let parent = self.trimmed(&parent, round);
        (0..ATTEMPTS).find_map(|_| {
            let faults = self.within_delay(self.change(&parent, focus, corpus, draws)?);
            (!faults.is_empty() && faults != parent.faults).then_some(faults)
        })
    }

    /// Ends the faults with the round after `round`. Up to there the run is the same, and it can
    /// then stop early.
    fn trimmed(&self, parent: &Parent, round: u64) -> Parent {
        let (mut parent, end) = (parent.clone(), self.envelope.period * (round + 2));
        parent.faults.retain(|_, fault| {
            fault.until = fault.until.min(Some(end));
            fault.from < end
        });
        parent
    }

    /// The faults that stay keep their names, and with those their draws.
    fn change(
        &self,
        parent: &Parent,
        focus: Focus<'_>,
        corpus: &mut Corpus,
        draws: &mut Draws,
    ) -> Option<Faults> {
        let mut faults = parent.faults.clone();
        let (name, chosen) = parent.faults.get_index(draws.index(faults.len()))?;
        let change = draws.below(8);
        if change < 2 || faults.len() >= self.envelope.max_faults as usize {
            faults.shift_remove(name);
        }
        let fault = match change {
            0 => return Some(faults),
            // The same fault, in another size and place.
            1 => self.fault(chosen.kind?, chosen.message.as_slice(), focus, &faults, draws)?,
            // What had an effect in another schedule may have one here.
            2 | 3 => {
                let (other, _) = corpus.choose(draws)?;
                self.beside(chosen, other.faults[draws.index(other.faults.len())].clone())
            }
            _ => {
                let fault = self.further(parent, focus, &faults, draws)?;
                if draws.below(2) == 0 { self.beside(chosen, fault) } else { fault }
            }
        };
        faults.insert(self.name(&fault, &faults), fault);
        Some(faults)
    }

    /// A fault on a message that the `parent`'s run had. A delay takes what the `others` have left,
    /// or else is drawn as if they were not there, and they will have to make room.
    fn further(
        &self,
        parent: &Parent,
        focus: Focus<'_>,
        others: &Faults,
        draws: &mut Draws,
    ) -> Option<FaultSettings> {
        let mut messages = self.envelope.messages.clone();
        messages.retain(|name| parent.messages.contains(name));
        if messages.is_empty() {
            return None;
        }
        let others = if draws.below(2) == 0 { others } else { &Faults::new() };
        self.fault(*draws.pick(&self.envelope.kinds), &messages, focus, others, draws)
    }

    /// Puts a `fault` on messages in all the rounds that `other` touches, and on all homes.
    fn beside(&self, other: &FaultSettings, mut fault: FaultSettings) -> FaultSettings {
        let Envelope { from, until, period, homes, .. } = self.envelope;
        if fault.kind != Some(FaultKind::Outage) {
            let rounds = self.envelope.rounds(&self.envelope.window(other));
            fault.from = (*period * rounds.start).max(*from);
            fault.until = Some((*period * rounds.end).min(*until));
            fault.homes.clone_from(homes);
        }
        fault
    }

    /// Halves the longest delay until all of them together are within the envelope.
    fn within_delay(&self, mut faults: Faults) -> Faults {
        let step = self.envelope.step();
        while !self.has_room(&faults) {
            let lengths = faults.values_mut().filter(|it| delays(it)).flat_map(|it| &mut it.by);
            if let Some(longest) = lengths.max() {
                *longest = step * (longest.as_nanos() / step.as_nanos() / 2);
            }
            faults.retain(|_, fault| !delays(fault) || fault.by > Some(Duration::ZERO));
        }
        faults
    }

    fn has_room(&self, faults: &Faults) -> bool {
        faults.values().enumerate().filter(|(_, fault)| delays(fault)).all(|(index, fault)| {
            let (window, earlier) = (self.envelope.window(fault), faults.values().take(index));
            fault.by <= Some(self.envelope.spare(&window, self.own.values(), earlier))
        })
    }
}
