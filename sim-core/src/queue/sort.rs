//! A stable sort by a whole number, such as a time.
//!
//! Counting puts each event within a place or two of its own, with no branch to mispredict.
//! Insertion does the rest.

/// The most events that can be [`spread`].
pub(super) const LIMIT: usize = 8192;
/// The most places that an event is moved by insertion.
const REACH: usize = 16;

/// Sorts `items` by their keys, fastest if those are spread evenly. Equal ones keep their order.
pub fn sort_keyed<K: Copy + Ord + Into<u64>, T: Copy>(items: &mut Vec<(K, T)>) {
    let mut sorted = items.clone();
    sort_into(items, &mut sorted, &mut Vec::new());
    *items = sorted;
}

/// Leaves `items` in no particular order. `out` must begin as a copy of them.
fn sort_into<K: Copy + Ord + Into<u64>, T: Copy>(
    items: &mut [(K, T)],
    out: &mut [(K, T)],
    counts: &mut Vec<u16>,
) {
    const SLICE_BITS: u32 = 8;
    let keys = items.iter().map(|&(key, _)| key.into());
    let (least, most) = keys.fold((u64::MAX, 0), |(least, most), it| (least.min(it), most.max(it)));
    if least >= most {
        return;
    }
    if items.len() <= LIMIT {
        spread([&*items].into_iter(), (least, most), counts, out);
        return finish(out);
    }
    // Too many for a cache are first dealt into slices.
    let shift = ((most - least).ilog2() + 1).saturating_sub(SLICE_BITS);
    let slice = |key: K| ((key.into() - least) >> shift) as usize;
    let mut ends = [0; 1 << SLICE_BITS];
    items.iter().for_each(|&(key, _)| ends[slice(key)] += 1);
    ends.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    for &item in &*items {
        out[ends[slice(item.0)]] = item;
        ends[slice(item.0)] += 1;
    }
    for (start, end) in [0].into_iter().chain(ends).zip(ends) {
        items[start..end].copy_from_slice(&out[start..end]);
        sort_into(&mut items[start..end], &mut out[start..end], counts);
    }
}

/// Copies `events`, whose keys lie from `least` to `most`, into `out` in roughly their order.
pub(super) fn spread<'a, K: Copy + Into<u64> + 'a, T: Copy + 'a>(
    events: impl Iterator<Item = &'a [(K, T)]> + Clone,
    (least, most): (u64, u64),
    counts: &mut Vec<u16>,
    out: &mut [(K, T)],
) {
    // One or two buckets for each event.
    let shift = (((most - least) / out.len() as u64) | 1).ilog2();
    let bucket = |key: K| ((key.into() - least) >> shift) as usize;
    counts.clear();
    counts.resize(((most - least) >> shift) as usize + 1, 0);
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
pub(super) fn finish<K: Copy + Ord, T: Copy>(events: &mut [(K, T)]) {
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
