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
    /// How many interactions have ids.
    interactions: usize,
    newer: Sends,
    older: Sends,
}

impl Links {
    pub(super) fn new(lifetime: Duration, interactions: usize) -> Self {
        Self {
            lifetime,
            since: SimTime::ZERO,
            interactions,
            newer: Sends::default(),
            older: Sends::default(),
        }
    }

    pub(super) fn add(&mut self, at: SimTime, interaction: usize, id: &Part<'_>, key: &[Part<'_>]) {
        if at - self.since > self.lifetime || self.newer.len() >= GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
            self.since = at;
        }
        self.newer.insert((interaction, id.owned()), key.iter().map(Part::owned).collect());
    }

    /// Keeps the id of a message that no entry is for, so that its reply is no surprise.
    pub(super) fn add_unmapped(&mut self, at: SimTime, id: &Part<'_>) {
        self.add(at, self.interactions, id, &[]);
    }

    /// Whether `id` is that of any send: of one that an entry is for, or else of an `unmapped` one.
    pub(super) fn knows(&self, id: &Part<'_>, unmapped: bool) -> bool {
        (0..self.interactions + usize::from(unmapped)).any(|it| self.find(it, id).is_some())
    }

    pub(super) fn find(&self, interaction: usize, id: &Part<'_>) -> Option<&[Part<'static>]> {
        let id = (interaction, id.owned());
        self.newer.get(&id).or_else(|| self.older.get(&id)).map(|key| &**key)
    }
}
