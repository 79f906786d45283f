use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::*;
use crate::Duration;
use crate::random::Key;

const SECOND: u64 = 1_000_000_000;

/// The queue beside a plain heap with a counter. Every step compares them.
#[derive(Default)]
struct Pair {
    queue: EventQueue<u64>,
    heap: BinaryHeap<Reverse<(SimTime, u64)>>,
    pushed: u64,
    now: SimTime,
}

impl Pair {
    fn push(&mut self, at: SimTime) {
        self.pushed += 1;
        self.queue.push(at, self.pushed);
        self.heap.push(Reverse((at, self.pushed)));
        self.compare();
    }

    fn pop(&mut self) {
        let expected = self.heap.pop().map(|Reverse(event)| event);
        assert_eq!(self.queue.pop(), expected);
        self.now = expected.map_or(self.now, |(at, _)| at);
        self.compare();
    }

    fn compare(&self) {
        assert_eq!(self.queue.len(), self.heap.len());
        assert_eq!(
            self.queue.next_time(),
            self.heap.peek().map_or(SimTime::NEVER, |next| next.0.0)
        );
    }

    fn drain(&mut self) {
        let mut listed: Vec<_> = self.queue.iter().copied().collect();
        let mut waiting: Vec<_> = self.heap.iter().map(|event| event.0.1).collect();
        listed.sort_unstable();
        waiting.sort_unstable();
        assert_eq!(listed, waiting);
        for _ in 0..=waiting.len() {
            self.pop();
        }
    }
}

#[test]
fn random_bursts_come_out_as_from_a_heap() {
    let spacings: [fn(SimTime, Key) -> SimTime; 6] = [
        |now, _| now,
        |now, key| now + Duration::from_nanos(key.below(4)),
        |now, key| now + Duration::from_nanos(key.below(300)),
        |now, key| now + Duration::from_nanos(key.below(50_000_000)),
        |now, key| (now + Duration::from_secs(key.below(9))).round_up(Duration::from_secs(1)),
        |now, key| now + Duration::from_nanos(key.bits() >> (12 + key.with(0).below(52))),
    ];
    for seed in 0..150 {
        let mut pair = Pair::default();
        for burst in (0..60).map(|burst| Key::new(seed).with(burst)) {
            let spacing = spacings[burst.named("spacing").below(6) as usize];
            let size = |purpose| burst.named(purpose).below(2 << burst.with(0).below(8));
            for event in 0..size("pushes") {
                pair.push(spacing(pair.now, burst.with(event)));
            }
            for _ in 0..size("pops") {
                pair.pop();
            }
        }
        pair.drain();
    }
}

#[test]
fn bursts_too_large_to_sort_at_once_come_out_as_from_a_heap() {
    let spreads: [fn(Key) -> u64; 4] = [
        |key| key.below(50_000_000),
        |key| key.below(2) * SECOND,
        |key| key.below(45) * SECOND + key.with(0).below(100),
        |key| key.bits() >> (20 + key.with(0).below(44)),
    ];
    for spread in spreads {
        let mut pair = Pair::default();
        pair.push(SimTime::NEVER);
        for event in 0..5 * sort::LIMIT {
            pair.push(pair.now + Duration::from_nanos(spread(Key::new(event as u64))));
            if event > 3 * sort::LIMIT {
                pair.pop();
            }
        }
        pair.drain();
    }
}

#[test]
fn sorting_by_key_keeps_the_order_of_equal_ones() {
    for (count, spread) in
        [(0, 1), (5, 1), (900, 50), (900, u64::MAX), (40_000, 9), (40_000, 1 << 40)]
    {
        let draw = |nth| Key::new(nth).below(spread) >> (Key::new(nth).with(1).below(2) * 20);
        let mut items = Vec::from_iter((0..count).map(|nth| (draw(nth), nth)));
        let mut expected = items.clone();
        expected.sort();
        sort_keyed(&mut items);
        assert!(items == expected, "{count} below {spread}");
    }
}

#[test]
fn a_flood_may_come_before_events_that_are_already_sorted() {
    let mut pair = Pair::default();
    for nanos in [SimTime::NEVER.as_nanos(), 500 * SECOND, 500 * SECOND + 9_000] {
        pair.push(SimTime::from_nanos(nanos));
    }
    pair.pop();
    for event in 0..20_000 {
        pair.push(pair.now + Duration::from_nanos(Key::new(event).below(10) * 1_000));
    }
    pair.drain();
}

#[test]
fn events_at_never_wait_but_can_be_taken() {
    let mut pair = Pair::default();
    for nanos in [u64::MAX, 1, u64::MAX, u64::MAX - 1, 0] {
        pair.push(SimTime::from_nanos(nanos));
    }
    pair.drain();
    assert_eq!(pair.queue.pop_due(SimTime::NEVER), None);
}

#[test]
fn only_due_events_are_taken() {
    let mut queue = EventQueue::new();
    queue.push(SimTime::from_nanos(5), 'a');
    assert_eq!(queue.pop_due(SimTime::from_nanos(4)), None);
    assert_eq!(queue.pop_due(SimTime::from_nanos(5)), Some('a'));
    assert!(queue.is_empty());
}

#[test]
fn memory_does_not_grow_from_burst_to_burst() {
    let mut queue = EventQueue::new();
    for round in 0..100 {
        for event in 0..5_000 {
            let jitter = Key::new(round).with(event).below(50_000_000);
            queue.push(SimTime::from_nanos(round * 300 * SECOND + jitter), ());
        }
        while queue.pop().is_some() {}
    }
    assert!(queue.wheel.capacity() < 7_500, "{}", queue.wheel.capacity());
}
