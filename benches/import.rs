//! Importing GridLAB-D models of many houses, each with a scheduled load, a controller and a
//! recorder: from the file on disk to the folder on disk. An element is one house. In the case
//! `feeder`, each has a meter and a drop, and each five a transformer on a three-phase main.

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

const FEEDER: &str = "\
module powerflow { solver_method NR; }
object line_configuration { name main; z11 0.2+0.6j; z22 0.2+0.6j; z33 0.2+0.6j; }
object triplex_line_conductor { name wire; resistance 0.97; geometric_mean_radius 0.0111; }
object triplex_line_configuration {
  name drop; conductor_1 wire; conductor_2 wire; conductor_N wire; insulation_thickness 0.08; diameter 0.368;
}
object transformer_configuration {
  name poletop; connect_type SINGLE_PHASE_CENTER_TAPPED; power_rating 150 kVA;
  primary_voltage 19920; secondary_voltage 120; impedance 0.012+0.018j;
}
object node { name n0; phases ABCN; nominal_voltage 19920; bustype SWING; }
";

/// The meter of a house, and what leads to it.
fn service(house: u64) -> String {
    let (pole, mut text) = (house / 5 + 1, String::new());
    let phases = ["AS", "BS", "CS"][pole as usize % 3];
    if house.is_multiple_of(5) {
        let before = pole / 2;
        text = format!(
            "object node {{ name n{pole}; phases ABCN; nominal_voltage 19920; }}
object overhead_line {{ phases ABC; from n{before}; to n{pole}; length 200; configuration main; }}
object triplex_node {{ name p{pole}; phases {phases}; nominal_voltage 120; }}
object transformer {{ phases {phases}; from n{pole}; to p{pole}; configuration poletop; }}\n"
        );
    }
    text + &format!(
        "object triplex_meter {{ name m{house}; phases {phases}; nominal_voltage 120; }}
object triplex_line {{ phases {phases}; from p{pole}; to m{house}; length 80; configuration drop; }}\n"
    )
}

fn model(houses: u64, has_feeder: bool) -> String {
    let mut text = [PREAMBLE, if has_feeder { FEEDER } else { "" }].concat();
    for house in 0..houses {
        let mut supply = String::new();
        if has_feeder {
            text += &service(house);
            supply = format!(" parent m{house}; power_fraction 1; impedance_fraction 0;");
        }
        let draw = |what, low: f64, high: f64| {
            low + (high - low) * Key::new(1).named(what).with(house).unit()
        };
        let (area, setpoint) = (draw("area", 1200.0, 3000.0), draw("setpoint", 72.0, 78.0));
        let (wall, cop) = (draw("wall", 11.0, 22.0), draw("cop", 2.8, 4.0));
        let (plugs, ramp) = (draw("plugs", 0.6, 1.4), draw("ramp", 1.5, 3.0));
        _ = writeln!(
            text,
            "object house {{
  name h{house};{supply}
  floor_area {area:.0} sf;
  Rwall {wall:.1};
  cooling_COP {cop:.2};
  cooling_setpoint {setpoint:.1};
  air_temperature {setpoint:.1};
  thermostat_mode COOL;
  thermostat_deadband 2;
  cooling_system_type ELECTRIC;
  heating_system_type GAS;
  object ZIPload {{ base_power plugs*{plugs:.3}; heatgain_fraction 0.9; power_fraction 1; is_240 TRUE; }};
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
    let cases = [("houses", false), ("feeder", true)];
    for ((case, has_feeder), houses) in
        cases.into_iter().flat_map(|it| SIZES.map(|size| (it, size)))
    {
        let folder = tempfile::tempdir().unwrap();
        let (path, out) = (folder.path().join("town.glm"), folder.path().join("town"));
        std::fs::write(&path, model(houses, has_feeder)).unwrap();
        group.throughput(Throughput::Elements(houses));
        group.bench_function(BenchmarkId::new(case, houses), |bencher| {
            bencher.iter(|| {
                let import = Import::read(&path).unwrap();
                assert_eq!((import.homes as u64, import.unallowed(&[]).count()), (houses, 0));
                assert_eq!(import.feeder, has_feeder);
                import.write(&out).unwrap();
            });
        });
    }
    group.finish();
    criterion.final_summary();
}
