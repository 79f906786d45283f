//! Homes that share a channel.

use super::*;

const CELL: &str = "rate = '1 Mb/s'; overhead = '9ms'; homes_per_cell = 3";

#[test]
fn a_cell_carries_one_frame_at_a_time() {
    assert_eq!(millis(&Town::direct(CELL, "", 5).bids([0])), [10, 10, 20, 20, 30]);
    let apart = CELL.replace("cell = 3", "cell = 0");
    assert_eq!(millis(&Town::direct(&apart, "", 5).bids([0])), [10; 5]);
}

#[test]
fn both_directions_share_the_channel() {
    let mut town = Town::direct(CELL, "", 2);
    town.send(0, HostId(0), town.auction);
    town.send(MILLISECOND, town.auction, HostId(1));
    assert_eq!(millis(&town.finish()), [10, 19]);
}

#[test]
fn a_cell_has_one_queue() {
    let mut town = Town::direct(&format!("{CELL}; queue = 1"), "", 3);
    assert_eq!(millis(&town.bids([0, SECOND])), [10, 20, 10, 20]);
    assert_eq!(town.network.counts().dropped_by.queue_full, 2);
    assert_eq!(town.links()[4].usage.queue_full, 2);
}

#[test]
fn a_broadcast_is_transmitted_once_and_lost_by_each_home_alone() {
    let mut town = Town::direct("rate = '1 Mb/s'; homes_per_cell = 1000; loss = 0.2", "", 1_000);
    let trips = town.broadcast(0);
    assert!(trips.iter().all(|trip| trip.took == MILLISECOND));
    assert_near(trips.len() as f64, 800.0, 0.05);
    assert_eq!(town.links().iter().map(|link| link.load).sum::<f64>(), 0.001);
}

#[test]
fn the_contention_window_gives_each_home_its_share_of_first_turns() {
    let mut town = Town::direct(&format!("{CELL}; contention_window = '5ms'"), "", 3);
    let mut firsts = [0.0; 3];
    for round in town.bids((0..3_000).map(|round| round * SECOND)).chunks(3) {
        assert!(round[0].took < 15 * MILLISECOND);
        assert_eq!(round[2].took - round[0].took, 20 * MILLISECOND);
        firsts[round[0].home.index()] += 1.0;
    }
    firsts.into_iter().for_each(|count| assert_near(count, 1_000.0, 0.1));
}

#[test]
fn a_cell_in_the_tree_has_a_router_of_its_own() {
    let settings = "attach.north = { preset = 'rf-mesh', homes_per_cell = 3 }\n\
                    attach.north-1 = { preset = 'fibre' }";
    let links = Town::new(settings, 5, 1).links().into_iter().step_by(2);
    let seats = links.filter(|link| link.link == link.from).map(|link| (link.to, link.cell));
    let seats =
        Vec::from_iter(seats.map(|(to, cell)| format!("{to} {}", cell.unwrap_or_default())));
    let (first, second, shared) = ("router-0 north-cell-0", "router-2 north-cell-1", "router-1 ");
    assert_eq!(seats, [first, shared, first, first, second, shared]);
}
