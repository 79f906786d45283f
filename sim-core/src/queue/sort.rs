//! A stable sort by time, for as many events as fit in a cache.
//!
//! Counting puts each event within a place or two of its own, with no branch to mispredict.
//! Insertion does the rest.

use crate::SimTime;

/// The most events that can be [`spread`].
pub(super) const LIMIT: usize = 8192;
/// The most places that an event is moved by insertion.
const REACH: usize = 16;

/// Copies `events`, which lie from `earliest` to `latest`, into `out` in roughly their order.
pub(super) fn spread<'a, T: Copy + 'a>(
    events: impl Iterator<Item = &'a [(SimTime, T)]> + Clone,
    (earliest, latest): (SimTime, SimTime),
    counts: &mut Vec<u16>,
    out: &mut [(SimTime, T)],
) {
    // One or two buckets for each event.
    let shift = (((latest - earliest).as_nanos() / out.len() as u64) | 1).ilog2();
    let bucket = |at: SimTime| ((at.as_nanos() - earliest.as_nanos()) >> shift) as usize;
    counts.clear();
    counts.resize(bucket(latest) + 1, 0);
    let counts = &mut counts[..];
    for part in events.clone() {
        for &(at, _) in part {
            counts[bucket(at)] += 1;
        }
    }
    let mut before = 0;
    for count in counts.iter_mut() {
        before += std::mem::replace(count, before);
    }
    for part in events {
        for event in part {
            let place = &mut counts[bucket(event.0)];
            out[usize::from(*place)] = *event;
            *place += 1;
        }
    }
}

/// Sorts events, fastest if they are few or nearly in order.
pub(super) fn finish<T: Copy>(events: &mut [(SimTime, T)]) {
    for next in 1..events.len() {
        if events[next - 1].0 <= events[next].0 {
            continue;
        }
        let (event, mut place) = (events[next], next);
        while place > 0 && events[place - 1].0 > event.0 {
            events[place] = events[place - 1];
            place -= 1;
        }
        events[place] = event;
        if next - place > REACH {
            return events.sort_by_key(|&(at, _)| at);
        }
    }
}
