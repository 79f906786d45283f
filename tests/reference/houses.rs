//! Single houses against GridLAB-D's records of them.

use std::path::Path;

use gridwitness_power_sim::engine::{Engine, Module, Pass, Tick, Wiring};
use gridwitness_power_sim::{Home, HomeGroup, Homes, Operation, Outdoors, Weather};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::{Area, BTU_PER_HOUR, KILOWATT_HOUR, Quantity, Temperature};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, SimTime, Source};
use jiff::civil::DateTime;
use serde::Deserialize;
use serde_json::{Value, json};

const HOME: HostId = HostId(0);
const R_VALUE: &str = "ft2 degF h/Btu";

/// GridLAB-D's name for a parameter, ours, and the unit of its number.
const PARAMETERS: [(&str, &str, &str); 33] = [
    ("floor_area", "floor_area", "ft2"),
    ("number_of_stories", "stories", ""),
    ("ceiling_height", "ceiling_height", "ft"),
    ("aspect_ratio", "aspect_ratio", ""),
    ("window_wall_ratio", "window_wall_ratio", ""),
    ("window_shading", "window_shgc", ""),
    ("Rroof", "r_roof", R_VALUE),
    ("Rwall", "r_wall", R_VALUE),
    ("Rfloor", "r_floor", R_VALUE),
    ("Rwindows", "r_windows", R_VALUE),
    ("Rdoors", "r_doors", R_VALUE),
    ("airchange_per_hour", "air_changes_per_hour", ""),
    ("total_thermal_mass_per_floor_area", "thermal_mass", "Btu/(ft2 degF)"),
    ("mass_solar_gain_fraction", "mass_solar_fraction", ""),
    ("mass_internal_gain_fraction", "mass_internal_fraction", ""),
    ("UA", "ua", "Btu/(h degF)"),
    ("mass_heat_coeff", "mass_conductance", "Btu/(h degF)"),
    ("air_heat_capacity", "air_heat_capacity", "Btu/degF"),
    ("mass_heat_capacity", "mass_heat_capacity", "Btu/degF"),
    ("cooling_design_temperature", "design_temperature", "degF"),
    ("design_cooling_capacity", "cooling_capacity", "Btu/h"),
    ("over_sizing_factor", "oversizing", ""),
    ("cooling_COP", "cooling_cop", ""),
    ("cooling_setpoint", "setpoint", "degF"),
    ("heating_design_temperature", "heating_design_temperature", "degF"),
    ("design_heating_capacity", "heating_capacity", "Btu/h"),
    ("auxiliary_heat_capacity", "auxiliary_capacity", "Btu/h"),
    ("heating_COP", "heating_cop", ""),
    ("heating_setpoint", "heating_setpoint", "degF"),
    ("thermostat_deadband", "deadband", "degF"),
    ("thermostat_cycle_time", "min_cycle_time", "s"),
    ("air_temperature", "air_temperature", "degF"),
    ("mass_temperature", "mass_temperature", "degF"),
];

/// The keys of a group for one of GridLAB-D's houses.
pub(crate) fn group_of(house: &Value) -> Value {
    let mut group = json!({
        "floor_area": "2500 ft2",
        "performance_curves": house["cooling_cop_curve"] != "FLAT",
        "latent_load": house["use_latent_heat"] != "FALSE",
    });
    for (theirs, ours, unit) in PARAMETERS {
        if let Some(number) = house[theirs].as_f64() {
            group[ours] =
                if unit.is_empty() { json!(number) } else { json!(format!("{number} {unit}")) };
        }
    }
    match house["heating_system_type"].as_str() {
        Some("HEAT_PUMP") => group["heating"] = json!("heat_pump"),
        Some("RESISTANCE") => group["heating"] = json!("resistance"),
        _ => {}
    }
    if house["auxiliary_system_type"] != "ELECTRIC" {
        group["auxiliary_capacity"] = json!("0 W");
    }
    if house["fan_type"] == "NONE" {
        group["fan_power"] = json!("0 W");
    }
    if house["cooling_system_type"] == "NONE" {
        group["cooling_capacity"] = json!("0 W");
    }
    group
}

#[test]
#[ignore = "needs the reference data"]
fn houses() {
    let mut compared = 0;
    for path in crate::files("gridlabd/house", "json") {
        let case = Case::read(&path);
        let home = case.home();
        case.compare_parameters(&home);
        case.compare_weather(&home);
        case.compare_replay(home);
        case.compare_run(home);
        compared += 1;
    }
    assert!(compared > 0, "there is no case");
}

#[derive(Deserialize)]
struct Row {
    t_s: u64,
    #[serde(rename = "air_F")]
    air_f: f64,
    #[serde(rename = "mass_F")]
    mass_f: f64,
    #[serde(rename = "outdoor_F")]
    outdoor_f: f64,
    outdoor_rh_pct: f64,
    solar_gain_btuh: f64,
    hvac_kw: f64,
    mode: String,
}

impl Row {
    fn at(&self) -> SimTime {
        SimTime::ZERO + Duration::from_secs(self.t_s)
    }

    fn operation(&self) -> Operation {
        match self.mode.as_str() {
            "OFF" => Operation::Off,
            "COOL" => Operation::Cooling,
            "HEAT" => Operation::Heating,
            "AUX" => Operation::Auxiliary,
            other => panic!("unknown mode {other}"),
        }
    }
}

struct Case {
    name: String,
    json: Value,
    rows: Vec<Row>,
    weather_file: Option<Weather>,
}

impl Case {
    fn read(path: &Path) -> Self {
        let json: Value = serde_json::from_str(Source::read(path).unwrap().text()).unwrap();
        let rows = csv::Reader::from_path(path.with_extension("csv")).unwrap().into_deserialize();
        let weather_file = json["weather"]["tmyfile"].as_str().map(|file| {
            Weather::parse(&Source::read(&path.parent().unwrap().join(file)).unwrap()).unwrap()
        });
        let name = path.file_stem().unwrap().display().to_string();
        Self { name, json, rows: rows.map(Result::unwrap).collect(), weather_file }
    }

    fn number(&self, pointer: &str) -> f64 {
        self.json.pointer(pointer).and_then(Value::as_f64).expect(pointer)
    }

    /// The house, from the inputs that GridLAB-D was given.
    fn home(&self) -> Home {
        let house = &self.json["house"];
        let mut group = group_of(house);
        group["base_load"] = json!(format!("{} kW", self.number("/plug_load/kw")));
        group["heat_gain_fraction"] = json!(self.number("/plug_load/heatgain_fraction"));
        group["poll_interval"] = json!(format!("{} s", self.number("/tick_s")));
        let group: HomeGroup = serde_json::from_value(group).unwrap();
        let weather = self.weather_file.clone().unwrap_or_else(|| self.recorded_weather());
        group.draw(&self.name, &weather, DateTime::default(), Key::new(1)).unwrap()
    }

    fn recorded_weather(&self) -> Weather {
        let aperture: Area = self.derived("solar_heatgain_factor", "ft2");
        let mut changes = Vec::from_iter(self.rows.iter().map(|row| {
            let outdoors = Outdoors::new(
                Temperature::from_fahrenheit(row.outdoor_f),
                row.outdoor_rh_pct / 100.0,
                row.solar_gain_btuh * BTU_PER_HOUR / aperture.0,
            );
            (row.at(), outdoors)
        }));
        changes.dedup_by_key(|(_, outdoors)| *outdoors);
        Weather::series(changes).unwrap()
    }

    fn derived<Q: serde::de::DeserializeOwned>(&self, name: &str, unit: &str) -> Q {
        serde_json::from_value(json!(format!("{} {unit}", self.json["derived"][name]))).unwrap()
    }

    fn compare_parameter<Q: Quantity + serde::de::DeserializeOwned>(
        &self,
        ours: Q,
        name: &str,
        unit: &str,
    ) {
        let theirs: Q = self.derived(name, unit);
        let close = (ours.si() - theirs.si()).abs() <= 1e-6 * theirs.si();
        assert!(close, "{}: {name} is {ours}, not {theirs}", self.name);
    }

    fn compare_parameters(&self, home: &Home) {
        self.compare_parameter(home.thermal.ua, "UA", "Btu/(h degF)");
        self.compare_parameter(home.thermal.mass_conductance, "Hm", "Btu/(h degF)");
        self.compare_parameter(home.thermal.air_heat_capacity, "Ca", "Btu/degF");
        self.compare_parameter(home.thermal.mass_heat_capacity, "Cm", "Btu/degF");
        self.compare_parameter(home.solar_aperture, "solar_heatgain_factor", "ft2");
        let hvac = home.devices.hvac;
        self.compare_parameter(hvac.cooling.capacity, "design_cooling_capacity", "Btu/h");
        if let Some(heating) = hvac.heating {
            self.compare_parameter(heating.capacity, "design_heating_capacity", "Btu/h");
            self.compare_parameter(heating.auxiliary_capacity, "auxiliary_heat_capacity", "Btu/h");
        }
        // GridLAB-D sizes a fan even for a house that has none.
        if self.json["house"]["fan_type"] != "NONE" {
            self.compare_parameter(hvac.fan_power, "fan_design_power", "W");
        }
    }

    /// Our reading of the weather file, sun included, against what the house was recorded to feel.
    fn compare_weather(&self, home: &Home) {
        let Some(weather) = &self.weather_file else { return };
        // GridLAB-D applies each row an hour later than we do, and its clock may be on summer time.
        let local: DateTime = self.json["start_local"].as_str().unwrap().parse().unwrap();
        let zone = format!("{},M3.2.0,M11.1.0", self.json["timezone"].as_str().unwrap());
        let zone = jiff::tz::TimeZone::posix(&zone).unwrap();
        let summer = zone.to_offset_info(zone.to_timestamp(local).unwrap()).dst().is_dst();
        let start = local - jiff::SignedDuration::from_hours(1 + i64::from(summer));

        let brightest = self.rows.iter().map(|row| row.solar_gain_btuh).fold(0.0, f64::max);
        let mut worst = 0f64;
        for row in &self.rows {
            let (outdoors, _) = weather.at(start, row.at());
            let place = format!("{} at {}", self.name, row.at());
            // GridLAB-D's conversion to Fahrenheit reads 0.002 high.
            assert!((outdoors.temperature.fahrenheit() - row.outdoor_f).abs() < 0.003, "{place}");
            assert!((100.0 * outdoors.humidity - row.outdoor_rh_pct).abs() < 1e-6, "{place}");
            let gain = outdoors.irradiance * home.solar_aperture.0 / BTU_PER_HOUR;
            worst = worst.max((gain - row.solar_gain_btuh).abs() / brightest);
        }
        println!("{}: solar gain within {:.4}% of its peak", self.name, 100.0 * worst);
        assert!(worst < 1e-3, "{}: solar gain", self.name);
    }

    fn homes(&self, home: Home) -> Homes {
        Homes::new(HOME, [home], &self.recorded_weather(), DateTime::default())
    }

    fn compare_replay(&self, home: Home) {
        let replay = Replay(self.rows.iter().map(|row| (row.at(), row.operation())).collect());
        let homes = self.homes(home);
        let mut modules = homes.modules();
        modules.retain(|module| module.name() != "Thermostat");
        modules.push(Box::new(replay));
        let mut probe = Probe::default();
        let mut engine = Engine::new(HOME.into(), homes, modules, &mut probe);
        let mut worst = 0f64;
        for row in &self.rows {
            engine.run_until(row.at() + Duration::from_nanos(1), &mut probe).unwrap();
            let homes = engine.shared();
            worst = worst.max((homes.air(HOME, row.at()).fahrenheit() - row.air_f).abs());
            worst = worst.max((homes.mass(HOME, row.at()).fahrenheit() - row.mass_f).abs());
            let kw = homes.hvac_power(HOME).0 / 1e3;
            assert!(
                (kw - row.hvac_kw).abs() <= 1e-3 * row.hvac_kw,
                "{}: {kw} kW at {}",
                self.name,
                row.at()
            );
        }
        println!("{}: replayed air and mass within {worst:.5} F", self.name);
        assert!(worst < 0.01, "{}: replayed temperatures", self.name);
    }

    fn compare_run(&self, home: Home) {
        let (homes, mut probe) = (self.homes(home), Probe::default());
        let modules = homes.modules();
        let mut engine = Engine::new(HOME.into(), homes, modules, &mut probe);
        let end = SimTime::ZERO + Duration::from_secs_f64(self.number("/duration_s"));
        // GridLAB-D's count leaves out a start at time zero.
        engine.tick(SimTime::ZERO, &mut probe).unwrap();
        let at_start = engine.shared().switches();
        engine.run_until(end, &mut probe).unwrap();
        let (switches, kwh) = (
            engine.shared().switches() - at_start,
            engine.shared().hvac_energy(HOME, end) / KILOWATT_HOUR,
        );
        let (their_switches, their_kwh) =
            (self.number("/summary/switches"), self.number("/summary/hvac_kwh"));
        println!(
            "{}: {switches} switches against {their_switches}, {kwh:.4} kWh against {their_kwh:.4}",
            self.name
        );
        assert_eq!(switches as f64, their_switches, "{}: switches", self.name);
        assert!((kwh - their_kwh).abs() <= 1e-3 * their_kwh, "{}: energy", self.name);
    }
}

/// Stands in for the thermostat, and switches when GridLAB-D did.
struct Replay(Vec<(SimTime, Operation)>);

impl Module<Homes> for Replay {
    fn name(&self) -> &'static str {
        "Replay"
    }

    fn wire(&mut self, _: &mut Homes, wiring: &mut Wiring<'_>) {
        let sync = wiring.on(Pass::Sync);
        wiring.at_start(sync);
    }

    fn sync(&mut self, _: &[HostId], homes: &mut Homes, tick: &mut Tick<'_>) {
        let next = self.0.partition_point(|&(at, _)| at <= tick.now());
        homes.operate(HOME, self.0[next - 1].1, tick);
        tick.wake_at(HOME, self.0.get(next).map_or(SimTime::NEVER, |&(at, _)| at));
    }
}
