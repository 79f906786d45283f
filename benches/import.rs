//! Importing GridLAB-D models of many houses, each with a scheduled load, a controller and a
//! recorder: from the file on disk to the folder on disk. An element is one house.

use std::fmt::Write;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use gridwitness::import::Import;
use gridwitness::sim_core::random::Key;

const SIZES: [u64; 2] = [1_000, 10_000];

const PREAMBLE: &str = "\
clock { timezone PST+8PDT; starttime '2021-07-21 00:00:00'; stoptime '2021-07-22 00:00:00'; }
module residential { implicit_enduses NONE; }
schedule plugs { * 23-6 * * * 0.5; * 7-17 * * * 1; * 18-22 * * * 1.6; }
object climate { temperature 95; humidity 0.4; solar_diffuse 12; }
object auction { name m; period 300; price_cap 1; warmup 0; init_price 0.09; init_stdev 0.03; }
object stub_bidder { market m; role SELLER; bid_period 300; price 0.06; quantity 30000; }
";

fn model(houses: u64) -> String {
    let mut text = PREAMBLE.to_owned();
    for house in 0..houses {
        let draw = |what, low: f64, high: f64| {
            low + (high - low) * Key::new(1).named(what).with(house).unit()
        };
        let (area, setpoint) = (draw("area", 1200.0, 3000.0), draw("setpoint", 72.0, 78.0));
        let (wall, cop) = (draw("wall", 11.0, 22.0), draw("cop", 2.8, 4.0));
        let (plugs, ramp) = (draw("plugs", 0.6, 1.4), draw("ramp", 1.5, 3.0));
        _ = writeln!(
            text,
            "object house {{
  name h{house};
  floor_area {area:.0} sf;
  Rwall {wall:.1};
  cooling_COP {cop:.2};
  cooling_setpoint {setpoint:.1};
  air_temperature {setpoint:.1};
  thermostat_mode COOL;
  thermostat_deadband 2;
  cooling_system_type ELECTRIC;
  heating_system_type GAS;
  object ZIPload {{ base_power plugs*{plugs:.3}; heatgain_fraction 0.9; power_fraction 1; }};
  object controller {{
    market m; control_mode RAMP; period 300; target air_temperature;
    setpoint cooling_setpoint; demand cooling_demand; load hvac_load; total total_load;
    average_target current_price_mean_24h; standard_deviation_target current_price_stdev_24h;
    range_low -2; range_high 4; ramp_low {ramp:.2}; ramp_high {ramp:.2};
  }};
  object recorder {{ file h{house}.csv; interval 60; property \"air_temperature,hvac_load\"; }};
}}"
        );
    }
    text
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("import");
    group.sampling_mode(SamplingMode::Flat);
    for houses in SIZES {
        let folder = tempfile::tempdir().unwrap();
        let (path, out) = (folder.path().join("town.glm"), folder.path().join("town"));
        std::fs::write(&path, model(houses)).unwrap();
        group.throughput(Throughput::Elements(houses));
        group.bench_function(BenchmarkId::new("houses", houses), |bencher| {
            bencher.iter(|| {
                let import = Import::read(&path).unwrap();
                assert_eq!((import.homes as u64, import.unallowed(&[]).count()), (houses, 0));
                import.write(&out).unwrap();
            });
        });
    }
    group.finish();
    criterion.final_summary();
}
