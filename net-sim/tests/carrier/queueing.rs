//! Poisson traffic against the M/D/1 queue, whose mean wait is `load / (2 (1 - load))` frames.
//!
//! `cargo test -p gridwitness-net-sim --test carrier m_d_1 -- --nocapture` prints the figures.

use super::*;

const LOADS: [f64; 4] = [0.3, 0.5, 0.7, 0.9];

fn compare(traffic: &str, load: f64, town: &Town) {
    let wait = (town.network.latency(0).mean().as_nanos() - MILLISECOND) as f64 / 1e6;
    let expected = load / (2.0 * (1.0 - load));
    let error = 100.0 * (wait / expected - 1.0);
    println!("{traffic}, load {load}: {wait:.4} ms against {expected:.4} ms, {error:+.2}%");
    assert_near(wait, expected, 0.02);
}

#[test]
fn poisson_messages_wait_as_in_m_d_1() {
    for load in LOADS {
        let mut town = Town::direct("rate = '1 Mb/s'", "", 1);
        // Neighbouring waits are ever more alike as the load grows, so it takes more of them.
        let messages = (50_000.0 / (1.0 - load).powi(2)) as u64 + 100_000;
        let (mut packet, mut at) = (town.packet(0, HostId(0), town.auction), 0);
        for message in 0..messages {
            at += (-(1.0 - Key::new(1).with(message).unit()).ln() * 1e6 / load) as u64;
            let now = SimTime::from_nanos(at);
            if message % 1000 == 0 {
                town.network.run_until(now, now, &Workers::default());
                town.network.hub().receive(now);
            }
            packet.payload = at;
            town.network.hub().send(now, packet);
        }
        town.finish();
        compare("messages", load, &town);
    }
}

/// The messages are so far apart that each finds only background frames ahead of it.
#[test]
fn background_traffic_makes_a_message_wait_as_in_m_d_1() {
    for load in LOADS {
        let link = format!("rate = '1 Mb/s'; background = {{ load = {load}, bytes = 95 }}");
        let mut town = Town::direct(&link, "", 1);
        let probes = (20_000.0 / load) as u64;
        town.bids((1..=probes).map(|probe| probe * 60 * SECOND));
        compare("background", load, &town);
    }
}

#[test]
fn a_backlog_that_is_drawn_is_like_one_that_was_followed() {
    for queue in ["", "; queue = 2"] {
        // Frames of a nanosecond keep the queue up to date, and add nothing to speak of.
        let link = format!(
            "rate = '1000 Gb/s'; background = {{ load = 0.8, bytes = 124_999_970 }}{queue}"
        );
        let [drawn, followed] = [10 * SECOND, 20 * MILLISECOND].map(|step| {
            let trips = Town::direct(&link, "", 1).bids((1..=40_000).map(|n| n * step));
            let count = |least| trips.iter().filter(|trip| trip.took >= least).count() as f64;
            [0, 1000, MILLISECOND, 3 * MILLISECOND / 2].map(count)
        });
        for (drawn, followed) in drawn.into_iter().zip(followed) {
            assert_near(drawn, followed, 0.04);
        }
    }
}

#[test]
fn background_frames_take_places_in_the_queue() {
    let mut town = Town::direct("rate = '1 Mb/s'; queue = 0; background.load = 0.5", "", 1);
    let trips = town.bids((1..=10_000).map(|probe| probe * SECOND));
    // Erlang's loss formula for one server: load / (1 + load) are refused.
    assert_near(trips.len() as f64, 10_000.0 / 1.5, 0.02);
}
