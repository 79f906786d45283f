//! Populations of homes, run on the engine.

mod cooling;
mod devices;
mod heating;
mod physics;
mod schedules;
mod tables;
mod weather;

use std::path::Path;

use gridwitness_power_sim::engine::{Engine, Module, Movable, Pass, Tick, Wiring};
use gridwitness_power_sim::{HomeGroup, Homes, Mode, Outdoors, Population, Weather};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::quantity::Temperature;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, Inputs, Invalid, SimTime, Source};
use indexmap::IndexMap;
use jiff::civil::{DateTime, datetime};

const DAY: u64 = 86_400;
const NOON: DateTime = datetime(2026, 7, 21, 12, 0, 0, 0);
const HOME: HostId = HostId(0);

fn at(secs: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(secs)
}

/// A day in which the path of a file is its text, so that a test can show both together.
fn inputs() -> Inputs {
    let open = |path: &Path| Ok(Source::new("file.csv", path.to_str().unwrap()));
    Inputs::new(NOON, Duration::from_secs(DAY)).with_open(open)
}

fn load(tables: &str) -> Result<(Population, Hosts), Invalid> {
    let groups: IndexMap<String, HomeGroup> = toml::from_str(tables).unwrap();
    let (population, mut hosts) = (Population::load(&groups, &inputs())?, Hosts::default());
    population.add_hosts(&mut hosts);
    hosts.add("auction");
    Ok((population, hosts))
}

fn draw_under(tables: &str, weather: &Weather) -> Result<Homes, Invalid> {
    let (population, hosts) = load(tables)?;
    Homes::draw(&population, &hosts, weather, NOON, Key::new(1))
}

fn draw(tables: &str) -> Result<Homes, Invalid> {
    draw_under(tables, &Weather::design_day())
}

/// Sunless weather that is at each temperature from its second on.
fn spells(spells: &[(u64, f64)]) -> Weather {
    let outdoors = |celsius| Outdoors::new(Temperature(celsius), 0.5, 0.0);
    Weather::series(spells.iter().map(|&(secs, celsius)| (at(secs), outdoors(celsius))).collect())
        .unwrap()
}

/// Steers every home to each setpoint in turn, at its time in milliseconds.
struct Steering(&'static [(u64, Mode, f64)]);

impl Module<Homes> for Steering {
    fn name(&self) -> &'static str {
        "Steering"
    }

    fn wire(&mut self, _: &mut Homes, wiring: &mut Wiring<'_>) {
        let commit = wiring.on(Pass::Commit);
        wiring.at_start(commit);
    }

    fn commit(&mut self, due: &[HostId], homes: &mut Homes, tick: &mut Tick<'_>) {
        for &(millis, mode, celsius) in self.0 {
            let time = SimTime::ZERO + Duration::from_millis(millis);
            if time == tick.now() {
                due.iter().for_each(|&home| homes.steer(home, mode, Temperature(celsius), tick));
            } else if time > tick.now() {
                return tick.wake_all_at(time);
            }
        }
    }
}

struct Run(Engine<Homes, Movable<Homes>>, Probe);

impl Run {
    fn new(homes: Homes, steering: Steering) -> Self {
        let (mut modules, mut probe) = (homes.modules(), Probe::default());
        modules.push(Box::new(steering));
        Self(Engine::new(homes.hosts(), homes, modules, &mut probe), probe)
    }

    /// The homes after the tick of `second`.
    fn through(&mut self, second: u64) -> &mut Homes {
        self.0.run_until(at(second) + Duration::from_nanos(1), &mut self.1).unwrap();
        self.0.shared_mut()
    }
}

/// Runs for `secs`, and shows the homes to `look` after each whole second's tick.
fn run(homes: Homes, steering: Steering, secs: u64, mut look: impl FnMut(&Homes, u64)) -> Homes {
    let mut run = Run::new(homes, steering);
    (0..secs).for_each(|second| look(run.through(second), second));
    run.0.shared().clone()
}

/// The message and line of a fault inside a file.
fn in_file(invalid: Invalid) -> (String, usize) {
    let error = invalid.in_file.expect("the fault has a place in a file");
    let text = format!("{}; {}", error.message(), error.remedy().expect("a remedy"));
    (text, error.place().unwrap().1)
}
