//! Guesses what the fields of a log are for, from their names and from how their values are spread.
//!
//! The event is a field with up to 100 values that read as names, best of all one called `action`,
//! `event` or the like. In a sentence, words with digits are data. The key is the one or two fields
//! by which each event is best predicted from the one before it.
//!
//! If there is a direction, the component is a field called `component`, `service`, `role` or the
//! like, or else one, such as `file`, that differs between each message's send and its receive.

use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{Column, Table};
use super::words_of;
use crate::automaton::Direction;
use crate::trace::row::FILE;

const SENDS: &str = "send sent sends sending tx out outbound outgoing publish published";
const RECEIVES: &str = "receive received receives receiving recv rcv rx in inbound incoming got";
const LEVELS: &str = "trace debug info notice warn warning error fatal critical";
/// The last words of fields' names, the likeliest first.
const EVENTS: &str = "interaction action event msg message type method op operation command kind";
const COMPONENTS: &str = "component role service actor participant side app process";
const KEYS: &str = "instance session id key device meter charger home station client round";
/// A field with more values than this names something other than events.
const MAX_EVENTS: usize = 100;

fn rank(list: &str, word: &str) -> Option<usize> {
    list.split(' ').position(|own| own.eq_ignore_ascii_case(word.trim()))
}

fn rank_of_name(list: &str, field: &str) -> Option<usize> {
    let mut words = words_of(field);
    words.pop_if(|last| last == "name");
    rank(list, words.last()?)
}

pub(super) fn direction_of(value: &str) -> Option<Direction> {
    let send = rank(SENDS, value).map(|_| Direction::Send);
    send.or(rank(RECEIVES, value).map(|_| Direction::Receive))
}

/// In a sentence, each word that has a digit is data, and becomes `*`.
pub(super) fn template(value: &str) -> String {
    let is_data = |word: &str| value.contains(' ') && word.contains(|c: char| c.is_ascii_digit());
    let mut words = Vec::from_iter(value.split(' ').map(|it| if is_data(it) { "*" } else { it }));
    words.dedup_by(|a, b| (*a, *b) == ("*", "*"));
    words.join(" ")
}

/// The fields that have no role yet, over the records that are still of interest.
pub(super) struct Candidates<'a> {
    pub(super) table: &'a Table,
    /// In order of time.
    pub(super) records: Vec<usize>,
    pub(super) taken: Vec<&'a str>,
}

/// How a reply, which does not say what it answers, is tied to its request.
pub(super) struct Replies<'a> {
    pub(super) id: &'a str,
    /// The field that names the peer, if each counts its own ids.
    pub(super) scope: Option<&'a str>,
    /// A field whose value shows that a record is a reply.
    pub(super) marker: &'a str,
    /// The request of each.
    pub(super) requests: FxHashMap<usize, usize>,
}

impl<'a> Candidates<'a> {
    fn free(&self) -> impl Iterator<Item = (&'a str, &'a Column)> {
        let columns = self.table.columns.iter().map(|(name, column)| (&**name, column));
        columns.filter(|(name, _)| !self.taken.contains(name))
    }

    fn values(&self, column: &'a Column) -> impl Iterator<Item = &'a str> {
        self.records.iter().filter_map(|&record| column.get(record))
    }

    /// The one that most often says `send` or `receive`: one of them in every record, or both in a
    /// third of the records.
    pub(super) fn direction(&self) -> Option<&'a str> {
        let counts = self.free().filter_map(|(name, column)| {
            let says = Vec::from_iter(column.values.iter().map(|it| direction_of(it)));
            let said = self.records.iter().filter_map(|&record| says[column.code(record)?]);
            let (count, sends) =
                (said.clone().count(), said.filter(|&it| it == Direction::Send).count());
            let share = if (1..count).contains(&sends) { 3 } else { 1 };
            (share * count >= self.records.len()).then_some((count, name))
        });
        counts.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// One that every record has, with a few values: by its name, or else the file's, if some message
    /// is sent in one file and received in another.
    pub(super) fn component(&self, direction: &Column, event: &Column) -> Option<&'a str> {
        let most = (self.records.len() / 2).clamp(2, 12);
        let is_full = |column| self.values(column).count() == self.records.len();
        let few = self.free().filter(|(_, column)| column.values.len() <= most && is_full(column));
        let joins_ends = |column: &Column| {
            let mut senders = FxHashMap::default();
            let ends = self.records.iter().filter_map(|&it| {
                Some((direction_of(direction.get(it)?)?, event.code(it)?, column.code(it)?))
            });
            let mut sends = ends.clone().filter(|end| end.0 == Direction::Send);
            let mut receives = ends.filter(|end| end.0 == Direction::Receive).peekable();
            sends.all(|(_, event, own)| *senders.entry(event).or_insert(own) == own)
                && receives.peek().is_some()
                && receives.all(|(_, event, own)| senders.get(&event).is_some_and(|&it| it != own))
        };
        let ranked = few.filter_map(|(name, column)| {
            let by_use = || joins_ends(column).then_some(usize::MAX - usize::from(name == FILE));
            Some((rank_of_name(COMPONENTS, name).or_else(by_use)?, name))
        });
        ranked.min_by_key(|it| it.0).map(|it| it.1)
    }

    /// One with a few values that read as names. Those with digits are more often devices.
    pub(super) fn event(&self) -> Option<&'a str> {
        let scored = self.free().filter(|it| it.0 != FILE).filter_map(|(name, column)| {
            let distinct = FxHashSet::from_iter(self.values(column));
            let kinds = FxHashSet::from_iter(distinct.into_iter().map(template));
            let is_name = |it: &String| {
                let start = it.trim_start_matches(['*', ' ', '/']);
                start.starts_with(char::is_alphabetic) && it.len() <= 120
            };
            let is_fit = (1..=MAX_EVENTS).contains(&kinds.len())
                && 4 * self.values(column).count() >= self.records.len()
                && 2 * kinds.iter().filter(|it| is_name(it)).count() > kinds.len()
                && !kinds.iter().all(|kind| rank(LEVELS, kind).is_some());
            let numbered = kinds.iter().filter(|it| it.contains(|c: char| c.is_ascii_digit()));
            let score = (
                kinds.len() == 1,
                rank_of_name(EVENTS, name).is_none(),
                2 * numbered.count() > kinds.len() || rank_of_name(KEYS, name).is_some(),
                MAX_EVENTS.saturating_sub(kinds.len()),
            );
            is_fit.then_some((score, name))
        });
        scored.min_by_key(|it| it.0).map(|it| it.1)
    }

    /// The request of each record with no `event`, if all share their `id`, within its `scope`, with
    /// exactly one earlier record that has one.
    fn requests(
        &self,
        event: &Column,
        id: &Column,
        scope: Option<&Column>,
    ) -> Option<FxHashMap<usize, usize>> {
        let (mut open, mut requests) = (FxHashMap::default(), FxHashMap::default());
        for &record in &self.records {
            let code = id.code(record).zip(scope.map_or(Some(0), |it| it.code(record)));
            match (code, event.code(record)) {
                (Some(code), Some(_)) if open.insert(code, Some(record)).is_some() => return None,
                (Some(code), None) => _ = requests.insert(record, open.get_mut(&code)?.take()?),
                (None, Some(_)) => return None,
                _ => {}
            }
        }
        (!requests.is_empty()).then_some(requests)
    }

    /// Looks for an id that ties replies to requests, or else for a counter that does so for each peer.
    pub(super) fn replies(&self, event: &Column) -> Option<Replies<'a>> {
        let unique =
            self.free().filter_map(|(id, it)| Some((id, None, self.requests(event, it, None)?)));
        let counters =
            self.free().filter(|it| it.1.values.iter().all(|value| value.parse::<u64>().is_ok()));
        let scoped = counters.flat_map(|(id, column)| {
            self.free().filter_map(move |(scope, peers)| {
                Some((id, Some(scope), self.requests(event, column, Some(peers))?))
            })
        });
        let (id, scope, requests) = unique.max_by_key(|it| it.2.len()).or_else(|| {
            scoped.max_by_key(|it| (it.2.len(), rank_of_name("id seq", it.0).is_some()))
        })?;
        let is_marker = |column: &Column| {
            let marks = FxHashSet::from_iter(requests.keys().map(|&reply| column.code(reply)));
            let mut others = self.records.iter().filter(|it| !requests.contains_key(it));
            marks.len() <= 3
                && !marks.contains(&None)
                && others.all(|&it| !marks.contains(&column.code(it)))
        };
        let mut columns = self.table.columns.iter();
        let (marker, _) = columns.find(|(name, column)| *name != id && is_marker(column))?;
        Some(Replies { id, scope, marker, requests })
    }

    /// The one or two fields by which the `events`, each with the record that has its key, are best
    /// told from the one before: that is, with the least conditional entropy.
    pub(super) fn key(&self, events: &[(usize, usize)]) -> Vec<&'a str> {
        let is_fit = |(_, column): &(&str, &Column)| {
            let is_measured = |it: &String| it.contains('.') && it.parse::<f64>().is_ok();
            events.iter().all(|&(record, _)| column.code(record).is_some())
                && !column
                    .values
                    .iter()
                    .any(|it| is_measured(it) || it == "*" || it.starts_with(['[', '{']))
        };
        let fit = Vec::from_iter(self.free().filter(is_fit));
        let mut key: Vec<(&str, &Column)> = Vec::new();
        let mut least = entropy(events, &[]).unwrap_or(f64::INFINITY);
        while key.len() < 2 {
            let tried =
                fit.iter().filter(|it| key.iter().all(|own| own.0 != it.0)).filter_map(|&it| {
                    let columns = Vec::from_iter(key.iter().chain([&it]).map(|it| it.1));
                    let (bits, is_named) =
                        (entropy(events, &columns)?, rank_of_name(KEYS, it.0).is_some());
                    // A field that is named like a key only has to do no harm.
                    let is_better =
                        bits < 0.8 * least || is_named && key.is_empty() && bits <= least + 8.0;
                    is_better.then_some((bits - if is_named { 8.0 } else { 0.0 }, bits, it))
                });
            let Some((_, bits, best)) = tried.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            key.push(best);
            least = bits;
        }
        key.into_iter().map(|(name, _)| name).collect()
    }
}

/// The bits that it takes to tell each event from the one before it with the same `key`. None if the
/// key only sorts events by kind, which makes them easy to tell and says nothing.
fn entropy(events: &[(usize, usize)], key: &[&Column]) -> Option<f64> {
    let mut latest = FxHashMap::default();
    let (mut pairs, mut seen) = (FxHashMap::<_, f64>::default(), FxHashSet::default());
    for &(record, event) in events {
        let instance = [0, 1].map(|part| key.get(part).and_then(|column| column.code(record)));
        *pairs.entry((latest.insert(instance, event), Some(event))).or_default() += 1.0;
        seen.insert((instance, event));
    }
    latest.values().for_each(|&last| *pairs.entry((Some(last), None)).or_default() += 1.0);
    let mut reach = FxHashMap::<_, usize>::default();
    seen.iter().for_each(|(_, event)| *reach.entry(event).or_default() += 1);
    let is_shared = reach.values().any(|&instances| 2 * instances > latest.len());
    let is_varied = reach.len() == 1 || 2 * seen.len() >= 3 * latest.len();
    let mut totals = FxHashMap::<_, f64>::default();
    pairs.iter().for_each(|((before, _), count)| *totals.entry(before).or_default() += count);
    let bits = pairs.iter().map(|((before, _), count)| count * (totals[before] / count).log2());
    (is_shared && is_varied).then(|| bits.sum())
}
