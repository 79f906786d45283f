//! Water heaters, PV, batteries, cars and voltage-dependent loads, against GridLAB-D and pvlib.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use gridwitness_power_sim::engine::{Engine, Movable};
use gridwitness_power_sim::grid::Grid;
use gridwitness_power_sim::quantities::{self, Reader};
use gridwitness_power_sim::{Homes, Outdoors, Population, Weather, WeatherSettings};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::{Temperature, TimeOfDay};
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, Inputs, SimTime, Source};
use jiff::civil::{DateTime, datetime};
use serde_json::{Value, from_value, json};

use crate::houses::group_of;

const START: DateTime = datetime(2021, 1, 1, 0, 0, 0, 0);
const YEAR: Duration = Duration::from_secs(365 * 86_400);

#[test]
#[ignore = "needs the reference data"]
fn devices() {
    type Compare = fn(&Case);
    let kinds: [(&str, Compare); 5] = [
        ("water_heater", water_heater),
        ("pv", pv),
        ("battery", battery),
        ("ev", ev),
        ("zip", zip),
    ];
    for (kind, compare) in kinds {
        let cases = crate::files(&format!("devices/{kind}"), "json").into_iter().map(Case::read);
        let cases = Vec::from_iter(cases.filter(|case| case.json.get("summary").is_some()));
        assert!(!cases.is_empty(), "no case of {kind}");
        cases.iter().for_each(compare);
    }
}

struct Case {
    path: PathBuf,
    json: Value,
}

impl Case {
    fn read(path: PathBuf) -> Self {
        Self { json: serde_json::from_str(Source::read(&path).unwrap().text()).unwrap(), path }
    }

    fn number(&self, pointer: &str) -> f64 {
        self.json.pointer(pointer).and_then(Value::as_f64).expect(pointer)
    }

    fn quantity(&self, pointer: &str, unit: &str) -> String {
        format!("{} {unit}", self.number(pointer))
    }

    fn rows(&self, extension: &str) -> Vec<HashMap<String, String>> {
        let mut reader = csv::Reader::from_path(self.path.with_extension(extension)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// The seconds at which a `column` of its switches changes.
    fn switches(&self, column: &str) -> Vec<f64> {
        let rows = self.rows("switches.csv");
        let changes = rows.windows(2).filter(|pair| pair[0][column] != pair[1][column]);
        changes.map(|pair| cell(&pair[1], "t_s")).collect()
    }

    #[track_caller]
    fn check(&self, what: &str, error: f64, allowed: std::ops::RangeInclusive<f64>) {
        let name = self.path.file_stem().unwrap().display();
        println!("{name}: {what} {error:.2e}");
        assert!(allowed.contains(&error), "{name}: {what} is off by {error}");
    }

    /// Compares the times of switches. GridLAB-D's first step is passed over.
    fn check_switches(&self, mut ours: Vec<f64>, column: &str) {
        let mut theirs = self.switches(column);
        [&mut ours, &mut theirs].into_iter().for_each(|it| it.retain(|&second| second > 1.0));
        assert_eq!(ours.len(), theirs.len(), "{ours:?} {theirs:?}");
        self.check("switches, s", worst(ours.iter().zip(theirs).map(|(a, b)| a - b)), 0.0..=2.0);
    }
}

fn cell(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().map(f64::abs).reduce(f64::max).expect("something was compared")
}

/// A daily series that has the value `key`, times `scale`, during each of `spells`.
fn daily(spells: &Value, key: &str, scale: f64, unit: &str) -> Value {
    let mut steps = BTreeMap::from([("00:00".to_owned(), 0.0)]);
    for spell in spells.as_array().unwrap() {
        let TimeOfDay(start) = spell["start"].as_str().unwrap().parse().unwrap();
        let end = (start + 60.0 * spell["minutes"].as_f64().unwrap()) % 86_400.0;
        steps.insert(TimeOfDay(start).to_string(), scale * spell[key].as_f64().unwrap());
        steps.entry(TimeOfDay(end).to_string()).or_insert(0.0);
    }
    json!({ "daily": BTreeMap::from_iter(steps.iter().map(|(at, it)| (at, format!("{it} {unit}")))) })
}

fn steady(fahrenheit: f64, humidity: f64) -> Weather {
    let outdoors = Outdoors::new(Temperature::from_fahrenheit(fahrenheit), humidity, 0.0);
    Weather::series(vec![(SimTime::ZERO, outdoors)]).unwrap()
}

/// One home for each group.
struct Run {
    engine: Engine<Homes, Movable<Homes>>,
    probe: Probe,
    now: SimTime,
}

impl Run {
    /// A `feeder` is an OpenDSS script with a bus `homes`.
    fn new(mut groups: Value, weather: &Weather, feeder: Option<String>) -> Self {
        groups.as_object_mut().unwrap().values_mut().for_each(|group| group["count"] = json!(1));
        let (inputs, mut hosts) = (Inputs::new(START, YEAR), Hosts::default());
        let population = Population::load(&from_value(groups).unwrap(), &inputs).unwrap();
        population.add_hosts(&mut hosts);
        let mut homes = Homes::draw(&population, &hosts, weather, START, Key::new(1)).unwrap();
        if let Some(script) = feeder {
            let places = BTreeMap::from_iter(population.groups().map(|name| (name, ["homes.A"])));
            // The path of the feeder's file is its text.
            let file = format!("{script} ! .dss");
            let settings = from_value(json!({ "file": file, "homes": places })).unwrap();
            let inputs = inputs.with_open(|path| Ok(Source::new("a.dss", path.to_str().unwrap())));
            homes.connect(Grid::new(&settings, &hosts, hosts.all(), &inputs).unwrap().unwrap());
        }
        let (modules, mut probe) = (homes.modules(), Probe::default());
        let engine = Engine::new(homes.hosts(), homes, modules, &mut probe);
        Self { engine, probe, now: SimTime::ZERO }
    }

    /// Runs through the tick of `second`.
    fn through(&mut self, second: f64) -> &Self {
        self.now = SimTime::ZERO + Duration::from_secs_f64(second);
        self.engine.run_until(self.now + Duration::from_nanos(1), &mut self.probe).unwrap();
        self
    }

    fn reader(name: &str, home: u32) -> impl Fn(&Self) -> f64 {
        let quantity = quantities::all().find(|it| it.name == name).expect(name);
        let Reader::Home(read) = quantity.reader else { panic!("{name} is not a home's") };
        move |run| read(run.engine.shared(), HostId(home), run.now).unwrap()
    }

    fn read(&self, name: &str) -> f64 {
        Self::reader(name, 0)(self)
    }

    /// Runs a whole `case`, shows itself to `look` at each of its rows, and gives the seconds at
    /// which `power` has changed.
    fn follow(
        &mut self,
        case: &Case,
        power: &str,
        mut look: impl FnMut(&Self, &HashMap<String, String>),
    ) -> Vec<f64> {
        let mut rows = case.rows("csv").into_iter().peekable();
        let (power, mut before, mut switches) = (Self::reader(power, 0), 0.0, Vec::new());
        for second in (0..case.number("/duration_s") as u32).map(f64::from) {
            let watts = power(self.through(second));
            switches.extend((std::mem::replace(&mut before, watts) != watts).then_some(second));
            rows.next_if(|row| cell(row, "t_s") == second).iter().for_each(|row| look(self, row));
        }
        self.through(case.number("/duration_s"));
        switches
    }
}

fn water_heater(case: &Case) {
    let tank = |key: &str, unit| case.quantity(&format!("/tank/{key}"), unit);
    let mut group = case.json.get("house").map_or(json!({}), house);
    group["base_load"] = json!("0 W");
    group["water_heater"] = json!({
        "volume": tank("volume_gal", "gal"), "ua": tank("ua_btu_per_h_F", "Btu/(h degF)"),
        "element": tank("element_kw", "kW"), "setpoint": tank("setpoint_F", "degF"),
        "deadband": tank("deadband_F", "degF"), "inlet": tank("inlet_F", "degF"),
        "temperature": tank("initial_F", "degF"),
        "location": case.json["tank"]["location"].as_str().unwrap().to_lowercase(),
        "ambient": case.json["ambient_F"].as_f64().map(|it| format!("{it} degF")),
        "draws": daily(&case.json["draws"], "gpm", 1.0, "gpm"),
    });
    let weather = steady(case.json["outdoor_F"].as_f64().unwrap_or(74.0), 0.5);
    let mut run = Run::new(json!({ "a": group }), &weather, None);
    let stored = run.through(0.0).read("tank_heat_kwh");
    let switches = run.follow(case, "water_heater_w", |_, _| {});
    assert_eq!(switches.iter().filter(|&&it| it > 0.0).count(), case.switches("kw").len());
    let used = run.read("water_heater_kwh");
    case.check("energy", used / case.number("/summary/kwh") - 1.0, 0.0..=0.05);
    let gone = run.read("hot_water_kwh") + run.read("tank_loss_kwh");
    case.check("balance, kWh", used - gone - (run.read("tank_heat_kwh") - stored), -0.02..=0.02);
}

fn pv(case: &Case) {
    let is_twin = case.json.get("pvwatts_twin").is_some();
    let system = &case.json[if is_twin { "pvwatts_twin" } else { "system" }];
    let mountings =
        [(-2.98, "roof"), (-3.47, "rack"), (-3.56, "polymer_rack"), (-2.81, "insulated")];
    let pv = json!({
        "tilt": system["tilt_deg"], "azimuth": system["azimuth_deg"], "losses": system["losses"],
        "capacity": format!("{} kW", system["dc_kw"]), "inverter": format!("{} kW", system["ac_kw"]),
        "inverter_efficiency": system["inverter_efficiency"], "albedo": system["albedo"],
        "temperature_coefficient": system["gamma_per_C"],
        "mounting": mountings.iter().find(|it| system["a"] == it.0).expect("a known mounting").1,
    });
    let file = crate::folder("weather").join(case.json["weather"].as_str().unwrap());
    let weather: WeatherSettings = from_value(json!({ "file": file, "step": "1h" })).unwrap();
    let weather = weather.load(&Inputs::new(START, YEAR)).unwrap();
    let mut run = Run::new(json!({ "a": { "pv": pv, "thermostat_mode": "off" } }), &weather, None);
    let power = Run::reader("pv_w", 0);
    let kw =
        Vec::from_iter((0..8760).map(|hour| power(run.through(3600.0 * f64::from(hour))) / 1e3));
    let hour =
        |text: &str| text.parse::<DateTime>().unwrap().duration_since(START).as_hours() as usize;

    for (week, first) in case.json["weeks"].as_object().unwrap() {
        let ours: f64 = kw[hour(first.as_str().unwrap())..][..168].iter().sum();
        let key = if is_twin {
            format!("/summary/{week}/pvwatts_kwh")
        } else {
            format!("/summary/{week}_kwh")
        };
        case.check(week, ours / case.number(&key) - 1.0, -5e-4..=5e-4);
    }
    if !is_twin {
        case.check(
            "year",
            run.read("pv_kwh") / case.number("/summary/year_kwh") - 1.0,
            -5e-4..=5e-4,
        );
        let errors =
            case.rows("csv").into_iter().map(|it| kw[hour(&it["hour_start"])] - cell(&it, "ac_kw"));
        case.check("hours", worst(errors) / case.number("/system/ac_kw"), 0.0..=1e-3);
    }
}

fn battery(case: &Case) {
    let (cells, inverter) = (&case.json["battery"], &case.json["inverter"]);
    let battery = json!({
        "capacity": case.quantity("/battery/capacity_kwh", "kWh"),
        "power": case.quantity("/inverter/rating_kva", "kW"),
        "round_trip_efficiency": cells["round_trip_efficiency"],
        "inverter_efficiency": inverter["efficiency"],
        "initial_charge": cells["initial_soc"], "reserve": cells["reserve_soc"],
        "schedule": daily(&case.json["schedule"], "kw", -1.0, "kW"),
    });
    let mut run = Run::new(json!({ "a": { "battery": battery } }), &steady(74.0, 0.5), None);
    let mut errors = Vec::new();
    let switches = run.follow(case, "battery_w", |run, row| {
        errors.push(run.read("battery_charge") - cell(row, "soc"));
    });
    case.check("charge", worst(errors), 0.0..=2e-4);
    case.check_switches(switches, "ac_kw");
}

fn ev(case: &Case) {
    let (car, quantity) =
        (&case.json["car"], |key, unit| case.quantity(&format!("/car/{key}"), unit));
    let ev = json!({
        "capacity": quantity("battery_kwh", "kWh"), "range": quantity("range_miles", "mi"),
        "distance": quantity("round_trip_miles", "mi"), "charger": quantity("charger_kw", "kW"),
        "efficiency": car["efficiency"], "initial_charge": car["initial_soc"],
        "departure": car["leave_home"], "arrival": car["arrive_home"],
        "charges_at_work": car["charges_at_work"], "time_spread": "0s", "distance_spread": 0,
    });
    let mut run = Run::new(json!({ "a": { "ev": ev } }), &steady(74.0, 0.5), None);
    let mut errors = Vec::new();
    // We follow a car's charge only where the grid sees it.
    let switches = run.follow(case, "ev_w", |run, row| {
        assert_eq!(run.read("ev_at_home") == 1.0, row["place"] == "HOME", "{row:?}");
        errors.extend((row["place"] == "HOME").then(|| run.read("ev_charge") - cell(row, "soc")));
    });
    case.check("charge", worst(errors), 0.0..=2e-4);
    case.check("energy, kWh", run.read("ev_kwh") - case.number("/summary/kwh"), -0.02..=0.02);
    case.check_switches(switches, "kw");
}

/// The keys of a house with a fan of its own, at GridLAB-D's 3,412 Btu to the kilowatt-hour.
fn house(house: &Value) -> Value {
    let mut group = group_of(house);
    for (key, value) in group.as_object_mut().unwrap() {
        if let Some(btu) = value.as_str().and_then(|it| it.strip_suffix(" Btu/h")) {
            assert!(key.ends_with("capacity"));
            *value = json!(format!("{} kW", btu.parse::<f64>().unwrap() / 3412.0));
        }
    }
    group["fan_power"] = json!(format!("{} W", house["fan_design_power"]));
    group["thermostat_mode"] = json!(house["thermostat_mode"].as_str().unwrap().to_lowercase());
    group["auxiliary_deadband"] =
        json!(house["aux_heat_deadband"].as_f64().map(|it| format!("{it} degF")));
    group["hvac_impedance_fraction"] = json!(house["impedance_fraction"].as_f64().unwrap_or(0.2));
    group["hvac_current_fraction"] = json!(house["current_fraction"].as_f64().unwrap_or(0.0));
    group["hvac_pf"] = json!(house["hvac_power_factor"].as_f64().unwrap_or(0.97));
    if group.get("heating").is_none() {
        group.as_object_mut().unwrap().remove("heating_setpoint");
    }
    group
}

/// The keys of a house whose base load is the sum of its ZIP loads.
fn loaded_house(home: &Value) -> Value {
    let (mut group, loads) = (house(&home["house"]), home["loads"].as_array().unwrap());
    let sum = |share: &dyn Fn(&Value) -> f64| -> f64 {
        loads.iter().map(|load| load["kw"].as_f64().unwrap() * share(load)).sum()
    };
    let whole = sum(&|_| 1.0);
    group["base_load"] = json!(format!("{whole} kW"));
    group["heat_gain_fraction"] =
        json!(sum(&|load| load["heat_fraction"].as_f64().unwrap()) / whole);
    for (part, name) in [("z", "impedance"), ("i", "current"), ("p", "power")] {
        let given = |load: &Value| [0, 1].map(|at| load[part][at].as_f64().unwrap());
        let watts = sum(&|load| given(load)[0]);
        let vars =
            sum(&|load| given(load)[0] * (1.0 - given(load)[1].powi(2)).sqrt() / given(load)[1]);
        if watts != 0.0 {
            group[format!("{name}_pf")] = json!((watts / watts.hypot(vars)).copysign(vars * watts));
        }
        if part != "p" {
            group[format!("{name}_fraction")] = json!(watts / whole);
        }
    }
    group
}

fn source(per_unit: f64, [r, x]: [f64; 2]) -> Option<String> {
    let impedance = format!("r1={r} x1={x} r0={r} x0={x}");
    Some(format!("new circuit.c bus1=homes.1 phases=1 basekv=.24 pu={per_unit} {impedance}"))
}

fn zip(case: &Case) {
    const STIFF: [f64; 2] = [1e-7; 2];
    let weather = steady(case.number("/outdoor_F"), case.number("/outdoor_rh"));
    let homes = case.json["homes"].as_object().unwrap();
    let groups = BTreeMap::from_iter(homes.iter().map(|(name, home)| (name, loaded_house(home))));

    let mut rows = case.rows("csv");
    rows.sort_by_key(|row| ["home", "mode", "voltage_pu"].map(|column| row[column].clone()));
    rows.dedup_by_key(|row| ["home", "mode", "voltage_pu"].map(|column| row[column].clone()));
    let errors = rows.iter().flat_map(|row| {
        // The air starts where the thermostat chooses the row's mode.
        let (house, mut group) = (&homes[&row["home"]]["house"], groups[&row["home"]].clone());
        let is_heated = group.get("heating").is_some();
        let setpoint =
            house[if is_heated { "heating_setpoint" } else { "cooling_setpoint" }].as_f64();
        let half = house["thermostat_deadband"].as_f64().unwrap() / 2.0;
        let offsets = [("OFF", 0.0), ("COOL", 10.0), ("HEAT", -half - 0.1), ("AUX", -20.0)];
        let offset = offsets.iter().find(|it| it.0 == row["mode"]).unwrap().1;
        group["air_temperature"] = json!(format!("{} degF", setpoint.unwrap() + offset));
        let mut run =
            Run::new(json!({ "a": group }), &weather, source(cell(row, "voltage_pu"), STIFF));
        let metered = run.through(0.0).read("load_w") / 1e3;
        let solved = run.engine.shared().grid().unwrap().feeder().source_power() / 1e3;
        [metered - cell(row, "kw"), solved.re - cell(row, "kw"), solved.im - cell(row, "kvar")]
    });
    case.check("rows, kW and kvar", worst(errors), 0.0..=1e-5);

    let (ohms, mark) = case.json.get("transformer").map_or((STIFF, 5e-4), |it| {
        let base = 240.0 * 240.0 / (1e3 * it["kva"].as_f64().unwrap());
        (["r_pu", "x_pu"].map(|key| base * it[key].as_f64().unwrap()), 3e-3)
    });
    let mut errors = Vec::new();
    for (per_unit, meters) in case.json["summary"].as_object().unwrap() {
        let mut run = Run::new(json!(groups), &weather, source(per_unit.parse().unwrap(), ohms));
        run.through(case.number("/duration_s"));
        for (name, home) in groups.keys().zip(0..) {
            errors.push(
                Run::reader("energy_kwh", home)(&run) / meters[name]["kwh"].as_f64().unwrap() - 1.0,
            );
        }
    }
    case.check("energy", worst(errors), 0.0..=mark);
}
