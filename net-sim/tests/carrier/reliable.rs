//! The reliable transport.

use gridwitness_net_sim::Repairs;

use super::*;

const RELIABLE: &str = "transport = 'reliable'";

/// Retransmissions, acknowledgements, suppressed duplicates, and messages given up.
fn repairs(town: &Town) -> [u64; 4] {
    let Repairs { retransmissions, acknowledgements, duplicates_suppressed, given_up, .. } =
        town.network.repairs().unwrap();
    [retransmissions, acknowledgements, duplicates_suppressed, given_up]
}

#[test]
fn without_loss_it_adds_only_acknowledgements() {
    let mut town = Town::new(RELIABLE, 40, 0);
    assert_eq!(town.bids([0]), Town::new("", 40, 0).bids([0]));
    assert_eq!(repairs(&town), [0, 40, 0, 0]);
}

#[test]
fn an_outage_becomes_a_delay_that_backs_off() {
    for (until, took, again) in [("500ms", 1, 1), ("2s", 3, 2), ("8s", 15, 4), ("31s", 31, 5)] {
        let outage = format!("kind = 'outage'; link = 'north'; until = '{until}'");
        let mut town = Town::direct("", RELIABLE, 1).fault(&outage);
        assert_eq!(millis(&town.bids([0])), [took * 1_000]);
        assert_eq!(repairs(&town), [again, 1, 0, 0]);
    }
}

#[test]
fn a_message_is_dropped_when_its_retries_run_out() {
    let mut town = Town::direct("loss = 1", RELIABLE, 1);
    town.send(0, HostId(0), town.auction);
    town.run(SimTime::from_nanos(63 * SECOND - 1));
    assert_eq!(town.network.counts().in_flight, 1);
    town.run(SimTime::from_nanos(63 * SECOND));
    assert_eq!((town.network.counts().dropped_by.loss, repairs(&town)), (1, [5, 0, 0, 1]));
}

#[test]
fn a_late_message_arrives_once_even_if_it_was_given_up() {
    let mut town = Town::direct("", RELIABLE, 1).fault("kind = 'delay'; by = '5min'");
    assert_eq!(millis(&town.bids([0])), [300_000]);
    assert_eq!((town.network.counts().dropped, repairs(&town)), (0, [5, 6, 5, 1]));

    let mut town = Town::direct("", RELIABLE, 1).fault("kind = 'duplicate'");
    assert_eq!((town.bids([0]).len(), repairs(&town)), (1, [0, 2, 1, 0]));
}

#[test]
fn loss_turns_into_delay_for_bids_and_broadcasts() {
    let settings = format!("{RELIABLE}\nretransmit = {{ backoff = 1, retries = 40 }}");
    for broadcast in [false, true] {
        let mut town = Town::direct("loss = 0.3", &settings, 5_000);
        let trips = if broadcast { town.broadcast(0) } else { town.bids([0]) };
        // Attempts are geometric: until one arrives, and until one is acknowledged.
        assert_near(mean(trips.iter().map(|trip| trip.took)), 1e9 * 0.3 / 0.7, 0.06);
        assert_eq!((trips.len(), town.by_name(trips).len()), (5_000, 5_000));
        let [again, acknowledgements, suppressed, given_up] = repairs(&town);
        assert_near(again as f64, 5_000.0 * (1.0 / 0.49 - 1.0), 0.06);
        assert_eq!((acknowledgements, given_up), (5_000 + suppressed, 0));
    }
}

#[test]
fn pausing_changes_nothing_and_always_finds_the_account_balanced() {
    let settings = format!(
        "{RELIABLE}\nretransmit.retries = 2\naccess = {{ preset = 'power-line', queue = 9, \
         loss = 0.3, background.load = 0.2, burst = {{ good = '5s', bad = '1s' }} }}"
    );
    let run = |pause: u64| {
        let mut town = Town::new(&settings, 30, 30)
            .fault("kind = 'duplicate'; probability = 0.2; by = '3s'")
            .fault("kind = 'reorder'; probability = 0.2; by = '20s'")
            .fault("kind = 'drop'; probability = 0.1")
            .fault("kind = 'outage'; node = 'router-1'; from = '2s'; until = '9s'");
        town.homes.iter().for_each(|home| town.send(0, home, town.auction));
        let packet = town.packet(0, town.auction, HostId(0));
        town.network.hub().multicast(SimTime::ZERO, packet, town.homes);
        let horizons = (1..=60 * SECOND / pause).map(|step| SimTime::from_nanos(step * pause));
        (Vec::from_iter(horizons.flat_map(|horizon| town.run(horizon))), town.network.counts())
    };
    let (trips, counts) = run(60 * SECOND);
    assert!(counts.delivered > 20 && counts.dropped > 20 && counts.in_flight == 0, "{counts:?}");
    assert_eq!(run(10 * MILLISECOND), (trips, counts));
}
