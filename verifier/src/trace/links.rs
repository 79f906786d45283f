//! The keys of recent sends, by their ids, for the events that carry only the id.

use gridwitness_sim_core::{Duration, SimTime};
use rustc_hash::FxHashMap;

use super::part::Part;

/// The most ids in a generation.
const GENERATION: usize = 500_000;

/// By interaction and id.
type Sends = FxHashMap<(usize, Part<'static>), Box<[Part<'static>]>>;

/// Two generations: when the newer is `lifetime` old or full, the older is forgotten.
#[derive(Debug)]
pub(super) struct Links {
    lifetime: Duration,
    since: SimTime,
    newer: Sends,
    older: Sends,
}

impl Links {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self { lifetime, since: SimTime::ZERO, newer: Sends::default(), older: Sends::default() }
    }

    pub(super) fn add(&mut self, at: SimTime, interaction: usize, id: &Part<'_>, key: &[Part<'_>]) {
        if at - self.since > self.lifetime || self.newer.len() >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            self.since = at;
        }
        self.newer.insert((interaction, id.owned()), key.iter().map(Part::owned).collect());
    }

    pub(super) fn find(&self, interaction: usize, id: &Part<'_>) -> Option<&[Part<'static>]> {
        let id = (interaction, id.owned());
        self.newer.get(&id).or_else(|| self.older.get(&id)).map(|key| &**key)
    }
}
