//! The auction's limit on a published feeder, in measured weather.

use gridwitness::simulation::SubstationSummary;
use gridwitness::{MarketBid, RunOptions, Scenario, Simulation};
use tempfile::TempDir;

const FEEDER: &str = "feeders/opendss/123Bus";

/// Two July days after a day of warm-up, with 1,200 homes dealt round the single-phase loads of the
/// IEEE 123-node feeder. Those loads keep 30% of their power, and the regulator at its head, which
/// stands for the substation, is rated `kva`.
fn days(kva: f64, seed: u64, setting: &str) -> SubstationSummary {
    let (feeder, folder) = (crate::folder(FEEDER), TempDir::new().unwrap());
    let loads = std::fs::read_to_string(feeder.join("IEEE123Loads.DSS")).unwrap();
    let buses = loads.split_whitespace().filter_map(|word| word.strip_prefix("Bus1="));
    let places = Vec::from_iter(buses.filter(|bus| bus.matches('.').count() == 1));
    let script = format!(
        "Redirect \"{}\"\nEdit transformer.reg1a kvas=[{kva} {kva}]\n",
        feeder.join("IEEE123Master.dss").display()
    );
    let scenario = format!(
        r#"seed = {seed}
start = 2026-07-15T00:00:00
duration = "3d"
warmup = "1d"
weather.file = {:?}
homes.town.count = 1200
feeder = {{ file = "rated.dss", homes.town = {places:?}, load_scale.daily."00:00" = 0.3 }}
"#,
        crate::folder("weather/USA_AZ_Tucson.Intl.AP.722740_TMY3.epw"),
    );
    let path = folder.path().join("town.toml");
    std::fs::write(folder.path().join("rated.dss"), script).unwrap();
    std::fs::write(&path, scenario).unwrap();
    let options = RunOptions::default().with_verify(false);
    let simulation = Scenario::load(path.to_str().unwrap(), &[setting.to_owned()])
        .and_then(|scenario| Simulation::<MarketBid>::new(&scenario, &options));
    let summary = simulation.unwrap_or_else(|error| panic!("{error}")).run(None, |_| {}).unwrap();
    summary.feeder.unwrap().substation.unwrap()
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn substation() {
    const BASELINE: &str = "controller.enabled=false";
    for seed in [1, 2] {
        let limit = 0.85 * 5000.0 * days(5000.0, seed, BASELINE).peak_loading;
        let baseline = days(limit, seed, BASELINE);
        let market = days(limit, seed, "market.limit_to_substation=true");
        println!(
            "substation of {limit:.0} kVA, seed {seed}: {baseline:?}; with the market {market:?}"
        );
        assert!(
            baseline.overload_kwh > 1000.0 && market.overload_kwh <= 0.1 * baseline.overload_kwh
        );
    }
}
