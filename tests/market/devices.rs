//! Water heaters, cars, PV and batteries: in the market, on a feeder, and in a blackout.

use gridwitness::market_bid::{Action, Controller, Input};
use gridwitness::power_sim::devices::Kind;
use gridwitness::verifier::Verdict;
use gridwitness::{MarketBid, Participants, RunOptions, Simulation};
use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{Failure, HostId, SimTime};

use crate::{Recorded, highest, lowest, run, scenario};

const BASELINE: &str = "controller.enabled=false";
/// A day of a few homes with every device.
const SMALL: [&str; 3] = ["homes.suburb.count=24", "duration=1d", "warmup=0s"];

fn small(overrides: &[&str]) -> Recorded {
    Recorded::new("all-electric", &[&SMALL, overrides].concat())
}

fn sum(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().sum()
}

/// The values of a column of `homes.csv`, where a home has any.
fn of_homes(run: &Recorded, column: &str) -> Vec<f64> {
    run.rows("homes.csv").iter().filter_map(|row| row[column].parse().ok()).collect()
}

#[test]
fn the_market_of_all_devices_is_obeyed_and_cuts_the_peak() {
    let (market, baseline) = (Recorded::new("all-electric", &[]), run("all-electric", &[BASELINE]));
    let [prices, cleared, consumed] = ["price", "quantity_kw", "consumed_kw"]
        .map(|column| market.column("clearings.csv", column).split_off(288));
    let gap =
        sum(cleared.iter().zip(&consumed).map(|(a, b)| (a - b).abs())) / sum(consumed.clone());
    let correlation = crate::dispatch::pearson([prices, consumed]);
    let energy = market.summary.energy;
    let peak = energy.peak_kw / baseline.energy.peak_kw;
    println!("gap {gap:.4}, correlation {correlation:.2}, peak {peak:.2}");
    assert!(gap < 0.05 && correlation > 0.5 && peak < 0.85);
    assert_eq!((market.summary.verdict, energy.short_departures), (Verdict::Held, 0));
    assert!(energy.cold_draws <= baseline.energy.cold_draws + 2, "{energy}");
}

#[test]
fn end_uses_add_up_for_each_home_and_in_all() {
    let run = small(&["record.homes=true", "homes.suburb.base_load=700 W"]);
    for file in ["homes.csv", "load.csv"] {
        let base = if file == "load.csv" { 24.0 * 0.7 } else { 0.7 };
        for row in run.rows(file) {
            let kw = |name: &str| row[&format!("{name}_kw")].parse::<f64>().unwrap();
            let uses = base + sum(["hvac", "water_heater", "ev", "battery"].map(kw)) - kw("pv");
            assert!((uses - kw("total")).abs() < 1e-5, "{row:?}");
        }
    }
    let energy = run.summary.energy;
    let totals = [energy.water_heater_kwh, energy.ev_kwh, energy.pv_kwh, energy.battery_kwh];
    for (kind, kwh) in Kind::ALL.into_iter().zip(totals) {
        let column = format!("{}_kw", kind.name());
        assert!(
            kwh.abs() > 1.0 && (sum(of_homes(&run, &column)) / 12.0 - kwh).abs() < 1e-3,
            "{column}"
        );
    }
    assert!((sum(run.column("bills.csv", "energy_kwh")) - energy.total_kwh).abs() < 1e-6);
    assert!(lowest(of_homes(&run, "battery_charge")) > 0.2 - 1e-6);
}

#[test]
fn a_battery_with_no_losses_stores_what_it_draws() {
    let battery =
        "homes.suburb.battery={round_trip_efficiency=1,inverter_efficiency=1,initial_charge=0.5}";
    let run = small(&["record.homes=true", battery]);
    let charges = of_homes(&run, "battery_charge");
    let stored = sum(charges[charges.len() - 24..].iter().map(|charge| 13.5 * (charge - 0.5)));
    assert!((stored - run.summary.energy.battery_kwh).abs() < 1e-3 && stored.abs() > 1.0);
}

#[test]
fn a_home_keeps_its_draws_whatever_other_devices_and_homes_there_are() {
    let first = |overrides: &[&str]| {
        let run = small(
            &[&["record.homes=true", BASELINE, "homes.suburb.ev.share=1"], overrides].concat(),
        );
        let rows = run.rows("homes.csv").into_iter().filter(|row| row["home"] == "suburb-0");
        Vec::from_iter(rows.map(|row| row["ev_kw"].clone()))
    };
    let usual = first(&[]);
    assert!(usual.contains(&"7.2".to_owned()));
    assert_eq!(usual, first(&["homes.suburb.count=3", "homes.suburb.pv.share=1"]));
}

#[test]
fn with_no_replies_devices_follow_their_own_rules() {
    let lost = small(&["faults.all={kind='drop',message='BidRsp'}"]).summary.energy;
    assert_eq!(lost, small(&[BASELINE]).summary.energy);
}

#[test]
fn what_is_cleared_is_consumed_under_a_broadcast_and_with_bids_lost() {
    let lossy = "faults.a={kind='drop',message='Bid',probability=0.1}";
    for (setting, allowed) in [("market.reply=broadcast", 0.01), (lossy, 0.1)] {
        let mismatch = crate::dispatch::mismatch(&small(&[setting]));
        assert!(mismatch < allowed, "{setting}: {mismatch}");
    }
}

#[test]
fn a_property_can_speak_of_the_homes_that_have_a_device() {
    let verdict = |least| {
        let formula = format!("for each home: always {{has_ev == 0 or ev_charge > {least}}}");
        small(&[&format!("checks.cars.property='{formula}'")]).summary.verdict
    };
    assert_eq!([0.3, 0.99].map(verdict), [Verdict::Held, Verdict::Violated]);
}

#[test]
fn pv_is_curtailed_to_an_export_limit_and_at_a_negative_price() {
    let sunny = |more: &[&str]| {
        small(&[&["homes.suburb.pv={capacity='15 kW'}", "record.bids=true"], more].concat())
    };
    let (free, limited) = (sunny(&[]), sunny(&["market.export_limit=20 kW"]));
    let export = |run: &Recorded| -lowest(run.column("load.csv", "total_kw"));
    assert!(
        export(&free) > 100.0 && (15.0..27.0).contains(&export(&limited)),
        "{}",
        export(&limited)
    );
    assert_eq!(lowest(limited.column("clearings.csv", "price")), 0.0);
    // Each book balances.
    let signed = limited.rows("bids.csv").into_iter().map(|row| {
        row["cleared_kw"].parse::<f64>().unwrap() * if row["kind"] == "offer" { -1.0 } else { 1.0 }
    });
    assert!(sum(signed).abs() < 1e-3);
    let paid_to_use = sunny(&["market.wholesale_price.daily={'00:00'=-0.3}"]).summary.energy;
    assert!(paid_to_use.pv_kwh < 0.01 * free.summary.energy.pv_kwh, "{paid_to_use}");
}

#[test]
fn a_tariff_prices_what_is_drawn_and_what_is_exported() {
    let tariff = "homes.suburb.tariff={time_of_use.daily={'00:00'=0.1,'16:00'=0.3},export=0.02}";
    let run = small(&["record.homes=true", tariff]);
    let owed = sum(run.rows("homes.csv").iter().map(|row| {
        let [time, kw] = ["time_s", "total_kw"].map(|column| row[column].parse::<f64>().unwrap());
        let price = if time <= 16.0 * 3600.0 { 0.1 } else { 0.3 };
        kw / 12.0 * if kw < 0.0 { 0.02 } else { price }
    }));
    assert!((sum(run.column("bills.csv", "bill")) - owed).abs() < 1e-4);
    let flat = small(&["homes.suburb.tariff.flat=0.25"]);
    assert!(
        (sum(flat.column("bills.csv", "bill")) - 0.25 * flat.summary.energy.total_kwh).abs() < 1e-6
    );
}

/// Forbids cars to charge and heaters to heat, from the first round on.
struct Miser;

impl Controller for Miser {
    fn react(
        &mut self,
        _: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        for (home, _) in inputs {
            let stop = |device| (*home, Action::Command { device, power: Some(Power(0.0)) });
            actions.extend([Kind::Ev, Kind::WaterHeater].map(stop));
        }
        Ok(())
    }
}

#[test]
fn a_command_is_obeyed_and_what_it_costs_is_counted() {
    let scenario = scenario("all-electric", &["homes.suburb.count=24", "duration=2d"]);
    let simulation =
        Simulation::wired_by(&scenario, &RunOptions::default(), |settings, homes, setup| {
            let mut participants = Participants::built_in(settings, &homes, &setup)?;
            participants.controller = Some(Box::new(Miser));
            MarketBid::new(settings, homes, participants, setup)
        });
    let energy = simulation.unwrap().run(None, |_| {}).unwrap().energy;
    assert_eq!((energy.ev_kwh, energy.water_heater_kwh), (0.0, 0.0));
    assert!(energy.short_departures > 3 && energy.cold_draws > 50, "{energy}");
}

#[test]
fn the_market_relieves_the_transformer_that_cars_overload() {
    let [market, baseline] = [&[][..], &[BASELINE]].map(|it| run("ev-charging", it));
    let peak = |run: &crate::Summary| run.feeder.as_ref().unwrap().substation.unwrap().peak_loading;
    assert!(peak(&baseline) > 1.2 && peak(&market) <= 1.0, "{} {}", peak(&baseline), peak(&market));
    assert_eq!((market.verdict, market.energy.short_departures), (Verdict::Held, 0));
    assert!((market.energy.ev_kwh / baseline.energy.ev_kwh - 1.0).abs() < 0.01);
}

#[test]
fn volt_var_removes_the_overvoltage_and_volt_watt_curtails() {
    let solar = |overrides: &[&str]| run("solar-overvoltage", overrides);
    let (with, without) = (solar(&[]), solar(&["homes.town.pv.volt_var=false"]));
    assert_eq!((with.verdict, without.verdict), (Verdict::Held, Verdict::Violated));
    assert!(with.energy.pv_kwh > 0.99 * without.energy.pv_kwh);
    let [free, limited] = ["false", "true"].map(|it| {
        solar(&[&format!(
            "homes.town.pv={{capacity='14 kW',volt_var=false,volt_watt={it},inverter='14 kW'}}"
        )])
    });
    let top = |run: &crate::Summary| run.feeder.clone().unwrap().highest_voltage.unwrap().value;
    assert!(limited.energy.pv_kwh < free.energy.pv_kwh - 5.0 && top(&limited) < top(&free));
}

#[test]
fn a_time_of_use_tariff_rebounds_when_it_ends() {
    let timed = Recorded::new("time-of-use", &[]);
    let untimed = [
        "homes.suburb.ev.charge_from=08:30",
        "homes.suburb.setpoint_schedule.daily={'16:00'='75 degF'}",
    ];
    let untimed = Recorded::new("time-of-use", &untimed);
    let [timed, untimed] =
        [timed, untimed].map(|run| run.column("load.csv", "total_kw").split_off(288));
    let (dear, after) = (16 * 12..21 * 12, 21 * 12..22 * 12);
    assert!(sum(timed[dear.clone()].to_vec()) < 0.8 * sum(untimed[dear].to_vec()));
    assert!(highest(timed[after].to_vec()) > 1.3 * highest(untimed));
}

#[test]
fn a_lower_voltage_saves_energy_unless_loads_ignore_it() {
    let source =
        |overrides: &[&str]| run("voltage-reduction", overrides).feeder.unwrap().source_kwh;
    const HIGH: &str = "feeder.source_pu.daily={'00:00'=1.05}";
    let factor = (1.0 - source(&[]) / source(&[HIGH])) / (1.0 - 1.02 / 1.05);
    assert!((0.3..0.9).contains(&factor), "{factor}");
    let homes = |more| run("voltage-reduction", &["feeder.two_way=false", more]).energy;
    assert_eq!(homes("seed=1"), homes(HIGH));
}

#[test]
fn load_picks_up_after_a_blackout_and_batteries_carry_their_homes() {
    let cut = Recorded::new("cold-load-pickup", &["record.homes=true"]);
    let usual =
        Recorded::new("cold-load-pickup", &["faults.storm.from=20h", "faults.storm.until=21h"]);
    let [load, usual_load] = [&cut, &usual].map(|run| run.column("load.csv", "total_kw"));
    assert!(load[60..96].iter().all(|kw| kw.abs() < 1e-4), "nothing comes from the grid");
    assert!(cut.column("feeder.csv", "loads_kw")[60..96].iter().all(|kw| kw.abs() < 1e-3));
    assert!(load[96] > 1.8 * usual_load[96] && load[96] > 1.4 * highest(usual_load.clone()));
    let (missed, unserved) =
        (sum(usual_load[60..96].to_vec()) / 12.0, cut.summary.energy.unserved_kwh);
    assert!((0.8..1.2).contains(&(unserved / missed)), "{unserved} of {missed}");
    for row in cut.rows("homes.csv").iter().filter(|row| row["time_s"] == "18600") {
        let is_carried = row["battery_kw"].parse::<f64>().unwrap() < -0.9;
        assert_eq!(is_carried, !row["battery_charge"].is_empty(), "{row:?}");
    }
}

#[test]
fn homes_that_are_cut_off_neither_draw_nor_export_and_a_flat_battery_goes_dark() {
    let cut = |more| small(&["faults.cut={kind='blackout',from='9h',until='23h'}", more]);
    for more in ["homes.suburb.battery.share=1", "homes.suburb.battery.backup=false"] {
        let run = cut(more);
        let [total, pv] =
            ["total_kw", "pv_kw"].map(|it| run.column("load.csv", it)[108..276].to_vec());
        assert!(total.iter().all(|kw| kw.abs() < 1e-3) && run.summary.energy.unserved_kwh > 50.0);
        assert_eq!(highest(pv) > 10.0, more.ends_with('1'));
    }
}

#[test]
fn mistakes_in_a_device_are_named() {
    for (setting, part) in [
        ("homes.suburb.pv.capacty=5 kW", "capacity"),
        ("homes.suburb.battery.capacity=5 kW", "kWh"),
        ("homes.suburb.ev.share=40", "homes.suburb.ev.share"),
        ("homes.suburb.ev.arrival=5pm", "time of day"),
        ("homes.suburb.water_heater={inlet='49 degC',setpoint='40 degC'}", "water_heater.setpoint"),
        ("faults.a={kind='blackout',branch='breaker'}", "needs a feeder"),
        ("faults.a={kind='blackout',homes=['auction']}", "auction"),
        ("homes.suburb.tariff={flat=0.1,time_of_use.daily={'00:00'=1}}", "tariff.flat"),
    ] {
        let loaded = gridwitness::Scenario::load("all-electric", &[setting.to_owned()]);
        let built = loaded.and_then(|it| Simulation::<MarketBid>::new(&it, &RunOptions::default()));
        let error = built.err().expect(setting).to_string();
        assert!(error.contains(part), "{setting}: {error}");
    }
}
