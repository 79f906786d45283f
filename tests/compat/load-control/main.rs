//! Direct load control: each round a utility tells every home whether to shed its cooling load, and
//! repeats that to the homes that have not acknowledged it.
//!
//!     cargo run --example load-control -- [KEY=VALUE]...

use std::{fmt, io};

use gridwitness::prelude::*;
use gridwitness::sim_core::{Failure, Source};
use serde::{Deserialize, Serialize};

const ROUND: Duration = Duration::from_secs(900);
const RETRY_AFTER: Duration = Duration::from_secs(20);
const ATTEMPTS: u16 = 3;

/// The keys that this application adds to a scenario.
#[derive(Clone, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Settings {
    /// How far a home that sheds raises its setpoint.
    setback: TemperatureDifference,
}

/// A command, or its acknowledgement.
#[derive(Clone, Copy, Fields)]
struct Signal {
    ack: bool,
    round: u32,
    attempt: u16,
    shed: bool,
}

impl Message for Signal {
    const KINDS: &[&str] = &["Command", "Ack"];

    fn kind(&self) -> u8 {
        self.ack.into()
    }

    fn serial(&self) -> (u32, u16) {
        (self.round, self.attempt)
    }
}

/// The utility. Its state is the homes that owe it an acknowledgement, and a count of repeats.
struct Dispatcher(HostRange);
type Utility = Station<Signal, (PerHost<bool>, Repeats)>;

impl Module<Utility> for Dispatcher {
    fn name(&self) -> &'static str {
        "Dispatcher"
    }

    fn wire(&mut self, _: &mut Utility, wiring: &mut Wiring<'_>) {
        let (listen, command) = (wiring.on(Pass::Presync), wiring.on(Pass::Sync));
        wiring.on_input(listen);
        wiring.at_start(command);
    }

    fn presync(&mut self, _: &[HostId], utility: &mut Utility, tick: &mut Tick<'_>) {
        while let Some(&Envelope { from, .. }) = utility.port.poll(tick) {
            utility.state.0[from] = false;
        }
    }

    fn sync(&mut self, due: &[HostId], utility: &mut Utility, tick: &mut Tick<'_>) {
        let (round, into_round) = tick.now().in_steps_of(ROUND);
        let attempt = (into_round.as_nanos() / RETRY_AFTER.as_nanos()) as u16;
        let (owes, Repeats { repeats }) = &mut utility.state;
        for home in self.0.iter() {
            owes[home] |= attempt == 0;
            if owes[home] {
                // Two groups take turns, so that half of the load is off at any time.
                let shed = (home.0 + round as u32).is_multiple_of(2);
                let command = Signal { ack: false, round: round as u32, attempt, shed };
                utility.port.send(due[0], home, command, tick);
                *repeats += u64::from(attempt > 0);
            }
        }
        let retry = tick.now() + RETRY_AFTER;
        tick.wake_at(due[0], if attempt + 1 < ATTEMPTS { retry } else { retry.round_up(ROUND) });
    }
}

/// The load-control switch of every home.
struct Switch {
    setback: TemperatureDifference,
    sites: SiteId,
}
type Home = Station<Signal, Homes>;

#[observe(probe = tick)]
impl Switch {
    #[observe(host, round: u32 = command.round)]
    fn obey(&self, host: HostId, command: Signal, homes: &mut Homes, tick: &mut Tick<'_>) {
        let setback = if command.shed { self.setback.0 } else { 0.0 };
        let base = homes.base_setpoint(host, Mode::Cooling);
        homes.steer(host, Mode::Cooling, Temperature(base.0 + setback), tick);
    }
}

impl Module<Home> for Switch {
    fn name(&self) -> &'static str {
        "Switch"
    }

    fn wire(&mut self, _: &mut Home, wiring: &mut Wiring<'_>) {
        let sync = wiring.on(Pass::Sync);
        wiring.on_input(sync);
        self.sites = Self::expose_sites(wiring.probe());
    }

    fn sync(&mut self, _: &[HostId], home: &mut Home, tick: &mut Tick<'_>) {
        while let Some(&Envelope { from, to, message }) = home.port.poll(tick) {
            self.obey(to, message, &mut home.state, tick);
            home.port.send(to, from, Signal { ack: true, ..message }, tick);
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
struct Repeats {
    repeats: u64,
}

impl fmt::Display for Repeats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} commands repeated", self.repeats)
    }
}

struct LoadControl(Simulator<Home>, Simulator<Utility>);

impl Application for LoadControl {
    type Settings = Settings;
    type Message = Signal;
    type Summary = Repeats;

    const SERVERS: &[&str] = &["utility"];
    const CHECK: DefaultCheck = DefaultCheck::new(
        "command",
        ("load-control.puml", include_str!("load-control.puml")),
        ("load-control.map.toml", include_str!("load-control.map.toml")),
    );

    fn period(_: &Settings) -> Result<Duration, Invalid> {
        Ok(ROUND)
    }

    fn wire(settings: &Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid> {
        let (host, served) = (setup.directory.endpoint("utility")?, homes.hosts());
        let state = (PerHost::filled(served, false), Repeats::default());
        let utility = Simulator::server(host, state, Dispatcher(served), setup.probe);
        let switch = Switch { setback: settings.setback, sites: SiteId::UNEXPOSED };
        Ok(Self(Simulator::homes(homes, switch, setup.probe), utility))
    }

    fn federates(&mut self) -> Vec<&mut dyn Federate<Signal>> {
        vec![&mut self.0, &mut self.1]
    }

    fn homes_mut(&mut self) -> &mut Homes {
        &mut self.0.shared_mut().state
    }

    fn homes(&self) -> &Homes {
        &self.0.shared().state
    }

    fn finish(&mut self, _: &mut Results<'_>) -> io::Result<Repeats> {
        Ok(self.1.shared().state.1)
    }
}

fn source() -> Source {
    Source::new("load-control.toml", include_str!("load-control.toml"))
}

fn run(overrides: &[String]) -> Result<gridwitness::Summary<Repeats>, Failure> {
    let scenario = Scenario::parse(source(), ".", overrides)?;
    Ok(Simulation::<LoadControl>::new(&scenario, &RunOptions::default())?.run(None, |_| {})?)
}

fn main() {
    match run(&Vec::from_iter(std::env::args().skip(1))) {
        Ok(summary) => println!("{}\n{}", summary.checks[0], summary.application),
        Err(error) => eprintln!("{error}"),
    }
}

#[cfg(test)]
mod tests;
