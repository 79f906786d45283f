//! Series and tables of homes, as the market uses them.

use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, RunOptions, Simulation};
use tempfile::TempDir;

use crate::{Recorded, run, scenario, violations};

const PRICE_TAKER: &str = r#"market.supply=[{ price = 0, quantity = "10 MW" }]"#;

/// Files to name in `--set`.
struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The override that makes `key` name a file that holds `text`.
    fn set(&self, key: &str, text: &str) -> String {
        let path = self.0.path().join(format!("{key}.csv"));
        std::fs::write(&path, text).unwrap();
        format!("{key}={}", path.display())
    }
}

fn refusal(overrides: &[&str]) -> String {
    let built = Simulation::<MarketBid>::new(&scenario("scale", overrides), &RunOptions::default());
    built.err().expect("it is refused").to_string()
}

#[test]
fn series_give_the_price_and_other_load_and_are_aligned_by_instant() {
    let files = Files::new();
    let prices = "time,price ($/MWh)\n2026-07-21T08:00Z,40\n2026-07-21T10:30+02:00,250\n";
    let prices = files.set("market.wholesale_price.file", prices);
    let load = files.set("market.other_load.file", "time_s,load (kW)\n0,100\n1800,700\n");
    let hour = ["duration=1h", "weather.utc_offset=-8", PRICE_TAKER, &prices, &load];
    let hour = Recorded::new("market-bid", &hour);
    assert_eq!(hour.column("clearings.csv", "price"), [[0.04; 6], [0.25; 6]].concat());
    let beside_the_homes =
        hour.summary.application.market.consumed_kwh - hour.summary.energy.total_kwh;
    assert!((beside_the_homes - 400.0).abs() < 1e-6, "{beside_the_homes}");
    assert!(hour.column("clearings.csv", "quantity_kw")[6..].iter().all(|&kw| kw >= 730.0));
}

#[test]
fn at_an_extreme_price_the_setpoint_stays_in_range() {
    let day = Recorded::new(
        "market-bid",
        &[
            PRICE_TAKER,
            "market.price_cap=1e6",
            r#"market.wholesale_price.daily={ "00:00" = -9e5, "12:00" = 9e5 }"#,
            r#"homes.suburb={ setpoint = "24 degC", range_low = "-1 K", range_high = "2 K" }"#,
            "record.homes=true",
        ],
    );
    let mut setpoints = day.column("homes.csv", "setpoint_degc");
    setpoints.sort_by(f64::total_cmp);
    assert_eq!((setpoints.first(), setpoints.last()), (Some(&23.0), Some(&26.0)));
}

#[test]
fn heating_bids_and_yields_to_a_high_price() {
    let files = Files::new();
    let weather = files.set("weather.file", "time_s,temperature (degC)\n0,2\n86400,2\n");
    let day = Recorded::new(
        "market-bid",
        &[
            &weather,
            PRICE_TAKER,
            r#"market.wholesale_price.daily={ "00:00" = 0.09, "18:00" = 0.9, "20:00" = 0.09 }"#,
            r#"homes.suburb={ heating = "heat_pump", heating_setpoint = "20 degC", air_temperature = "20 degC", range_high = "2 K" }"#,
            "record.homes=true",
        ],
    );
    assert_eq!(day.summary.verdict, Verdict::Held);
    let setpoints = day.column("homes.csv", "setpoint_degc");
    assert_eq!((setpoints[200 * 30], setpoints[220 * 30]), (20.0, 18.0));
    assert!(day.column("clearings.csv", "demand_kw")[200] > 60.0, "the heat pumps do not bid");
    let load = day.column("load.csv", "hvac_kw");
    let hour_from = |round: usize| load[round..round + 12].iter().sum::<f64>();
    assert!(hour_from(216) < 0.5 * hour_from(204));
}

#[test]
fn a_table_gives_homes_their_own_controllers() {
    let files = Files::new();
    let table = "name,setpoint (degC),range_low (K),on_timeout,response_timeout (s)\n\
        Ash,24,0,,\nBirch,24,-2,rebid,5\nCedar,24,-2,rebid,\n";
    let table = files.set("homes.suburb.table", table);
    let hour = ["duration=1h", "homes.suburb={}", &table, "record.homes=true"];
    let hour = Recorded::new("market-bid", &hour);
    assert_eq!(violations(&hour.summary), ["12 × send adjustThermostat ← send Bid"]);
    assert!(hour.rows("violations.csv").iter().all(|row| row["instance"].starts_with("Birch/")));
    let setpoints = hour.column("homes.csv", "setpoint_degc");
    assert!(setpoints[0] == 24.0 && setpoints[2] < 24.0, "{setpoints:?}");
}

#[test]
fn what_the_market_cannot_use_is_refused() {
    let files = Files::new();
    let misspelt = files.set("homes.city.table", "name,rampp\nAsh,2\n");
    assert!(refusal(&["homes.city={}", &misspelt]).contains("did you mean `ramp`"));
    let dear = files.set("market.wholesale_price.file", "time_s,price\n0,0.1\n43200,40\n");
    assert!(refusal(&[&dear]).contains("wholesale_price.file.csv:3"));
    let limits = "-1 to 1 per kWh (1000 per MWh), or raise `market.price_cap`";
    assert!(refusal(&[&dear]).contains(limits));
    assert!(refusal(&[r#"market.wholesale_price.daily={ "00:00" = 5 }"#]).contains(limits));
    assert!(refusal(&["market.limit_to_substation=true"]).contains("needs a feeder"));
    assert!(refusal(&["warmup=7min"]).contains("a whole number of rounds"));
    assert!(refusal(&["warmup=24h"]).contains("shorter than the run"));
}

#[test]
fn a_wholesale_price_near_the_cap_lifts_no_offer_above_it() {
    let price = r#"market.wholesale_price.daily={ "00:00" = 0.95 }"#;
    let load = r#"market.other_load.daily={ "00:00" = "150 kW" }"#;
    let dear = Recorded::new("market-bid", &["duration=10min", price, load, "record.bids=true"]);
    assert!(dear.column("bids.csv", "price").iter().all(|&price| price <= 1.0));
    assert_eq!(dear.column("clearings.csv", "price"), [1.0; 2]);
}

#[test]
fn a_setting_that_does_nothing_gets_a_warning() {
    let files = Files::new();
    let table = "heating,heating_cop\nheat_pump,3\nresistance,3\n,3\nnone,\n";
    let table = files.set("homes.street.table", table);
    let weather = files.set("weather.file", "time_s,temp_c,ghi\n0,20,0\n3600,20,0\n");
    let site = ["weather.latitude=46", "weather.longitude=120", "weather.utc_offset=-8", &weather];
    let (pump, resistance) = ("homes.suburb.heating=heat_pump", "homes.suburb.heating=resistance");
    let (cop, window) = ("homes.suburb.heating_cop=3", "network.access.contention_window=1s");
    let capacity = "homes.suburb.heating_capacity=9kW";
    let cases: [(&[&str], &str); 16] = [
        (&[capacity], "`homes.suburb.heating_capacity` does nothing without `heating`"),
        (&[capacity, resistance], ""),
        (&[cop, resistance], "`homes.suburb.heating_cop` does nothing"),
        (&[cop, pump], ""),
        (&["homes.suburb.auxiliary_capacity=5kW"], "auxiliary_capacity` does nothing"),
        (&[&table], "`heating_cop` of `homes.street.table` does nothing in 2 of its rows"),
        (&["network.retransmit.retries=2"], "`network.retransmit` does nothing"),
        (&["network.retransmit.retries=2", "network.transport=reliable"], ""),
        (&[window], "`network.access.contention_window` does nothing"),
        (&[window, "network.attach.suburb.homes_per_cell=5"], ""),
        (&["network.attach.suburb.contention_window=1s"], "attach.suburb.contention_window`"),
        (&["network.access={ preset = 'lte', homes_per_cell = 0 }"], ""),
        (&["network.access.preset=lte"], "`network.access.preset` loses to the `rate`"),
        (&["network.access={ preset = 'lte', rate = '1 Mb/s' }"], ""),
        (&["network.attach.suburb.preset=lte"], ""),
        (&site, "8 hours off the clock"),
    ];
    for (overrides, warning) in cases {
        let warnings = run("market-bid", &[&["duration=5min"], overrides].concat()).warnings;
        assert_eq!(warnings.len(), usize::from(!warning.is_empty()), "{overrides:?}: {warnings:?}");
        assert!(warnings.iter().all(|given| given.contains(warning)), "{warnings:?}");
    }
}
