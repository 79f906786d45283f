//! Burst loss, latency distributions and presets.

use gridwitness_net_sim::{LinkSettings, NetworkSettings, Preset};

use super::*;

#[test]
fn bursts_have_the_share_and_the_length_of_their_markov_chain() {
    const PROBES: u64 = 200_000;
    let step = 100 * MILLISECOND;
    let mut town = Town::direct("burst = { good = '4s', bad = '1s' }", "", 1);
    let trips = town.bids((0..PROBES).map(|probe| probe * step));
    let lost = (PROBES - trips.len() as u64) as f64;
    assert_near(lost / PROBES as f64, 0.2, 0.05);
    let spells = trips.windows(2).filter(|pair| pair[1].sent - pair[0].sent > step).count();
    // The chance that a bad link is good a tenth of a second later.
    let recovery = 0.8 * (1.0 - f64::exp(-0.1 * (1.0 / 4.0 + 1.0)));
    assert_near(spells as f64 / lost, recovery, 0.05);
}

#[test]
fn each_link_has_its_own_bursts_from_the_first_instant() {
    let mut town = Town::direct("burst = { good = '1h', bad = '1h', loss = 0.5 }", "", 4_000);
    assert_near(town.broadcast(0).len() as f64, 3_000.0, 0.03);
}

#[test]
fn delays_follow_their_distributions() {
    for (link, mean_ms, p95_ms) in [
        ("extra_delay = '7ms'", 7.0, 7.0),
        ("extra_delay = { uniform = ['10ms', '30ms'] }", 20.0, 29.0),
        ("extra_delay = { normal = { mean = '50ms', deviation = '10ms' } }", 50.0, 66.45),
        ("tail = '10ms'", 10.0, 29.96),
    ] {
        let mut town = Town::direct(link, "", 20_000);
        town.bids([0]);
        let latency = town.network.latency(0);
        assert_near(latency.mean().as_secs_f64(), mean_ms / 1e3, 0.02);
        assert_near(latency.percentile(95).as_secs_f64(), p95_ms / 1e3, 0.03);
    }
}

#[test]
fn new_homes_change_nobody_elses_draws() {
    let south = |north| {
        let settings = format!(
            "backhaul = {{ {INSTANT} }}\ncore = {{ {INSTANT} }}\naccess = {{ preset = 'lte' }}\n\
             [attach.south]\npreset = 'power-line'\nbackground = {{ load = 0.3 }}\n\
             burst = {{ good = '3s', bad = '1s' }}\nextra_delay = {{ uniform = ['0s', '1s'] }}"
        );
        let mut town = Town::new(&settings, north, 60);
        let trips = town.bids([0]);
        let mut latencies = town.by_name(trips);
        latencies.retain(|home, _| home.starts_with("south"));
        latencies
    };
    assert_eq!(south(0), south(7));
    assert!((30..55).contains(&south(0).len()));
}

#[test]
fn a_preset_gives_way_to_each_key_and_reads_back() {
    let text = "access = { preset = 'nb-iot', loss = 0, burst = {}, extra_delay = '1s' }\n\
                backhaul = { preset = 'lte' }\nnodes = ['a']\ntransport = 'reliable'\n\
                links.b = { between = ['a', 'core'] }\nattach.north = { preset = 'fiber' }";
    let settings: NetworkSettings = toml::from_str(text).unwrap();
    let LinkSettings { burst, extra_delay, .. } = settings.access;
    let mut expected = Preset::NbIot.settings();
    (expected.loss, expected.burst, expected.extra_delay) = (0.0, burst, extra_delay);
    assert_eq!(settings.access, expected);
    assert_eq!(settings.backhaul.rate, Preset::Lte.settings().rate);
    assert_eq!(settings.backhaul.homes_per_cell, 0, "only homes are in cells");
    assert_eq!(toml::from_str(&toml::to_string(&settings).unwrap()), Ok(settings));
}

#[test]
fn the_presets_rank_by_speed_as_their_media_do() {
    let means = ["fibre", "lte", "wimax", "rf-mesh", "power-line", "nb-iot"].map(|preset| {
        let mut town = Town::new(&format!("access = {{ preset = '{preset}' }}"), 200, 0);
        mean(town.bids([0]).iter().map(|trip| trip.took))
    });
    assert!(means.is_sorted(), "{means:?}");
}

#[test]
fn extreme_settings_neither_overflow_nor_hang() {
    for link in [
        "burst = { good = '1ns', bad = '1ns' }",
        "burst = { good = '213503d', bad = '213503d' }",
        "background = { load = 1e-300 }",
        "background = { load = 0.95, bytes = 0 }",
        "rate = '1 b/s'; background = { bytes = 4294967295 }",
        "homes_per_cell = 4294967295; contention_window = '213503d'; overhead = '213503d'",
        "tail = '213503d'; extra_delay = '213503d'",
    ] {
        let mut town = Town::direct(link, "", 2);
        for at in [0, 86_400 * SECOND] {
            town.send(at, HostId(0), town.auction);
        }
        town.run(SimTime::NEVER);
        assert_eq!(town.network.counts().sent, 2, "{link}");
    }
}
