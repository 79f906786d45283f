//! The seam for what runs on the simulators.

mod station;

use std::fmt::Display;
use std::io;
use std::rc::Rc;

use gridwitness_middleware::{Directory, Federate, Message};
use gridwitness_power_sim::{Homes, Population};
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostRange, Inputs, Invalid, SimTime};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::helics::Member;
use crate::scenario::Expect;
pub use crate::simulation::adapters::Simulator;
pub use crate::simulation::results::{Layout, Results};
pub use station::Station;

/// A protocol between homes and servers.
///
/// The framework supplies the homes, the weather, the network, its faults and the checks. The
/// application supplies the modules that talk, and its own settings and results.
pub trait Application: Sized {
    /// Its keys of the scenario file. A table `homes` adds keys to each group of homes.
    type Settings: Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    /// What its hosts send each other.
    type Message: Message;
    /// Its own fields of the run's summary, and its lines of the printed one.
    type Summary: Serialize + Display;

    /// The hosts that it needs beside the homes. Each is attached to the core of the network.
    const SERVERS: &'static [&'static str];
    /// What a run is checked against unless its scenario says otherwise.
    const CHECK: DefaultCheck;
    /// The dotted names and the units of those fields of its summary that a comparison tests.
    const METRICS: &'static [(&'static str, &'static str)] = &[];
    /// The table and key of each setting that needs a feeder. A hunt leaves them out along with it.
    const FEEDER_SETTINGS: &'static [[&'static str; 2]] = &[];

    /// Checks the settings, and gives the length of a round. That is also the default deadline
    /// of checks, and the default interval of recorders.
    fn period(settings: &Self::Settings) -> Result<Duration, Invalid>;

    /// Which delays it must survive. That is what a hunt tries by default.
    fn tolerance(_settings: &Self::Settings) -> Tolerance {
        Tolerance::new(Self::Message::KINDS, Duration::ZERO)
    }

    /// Builds its federates around `homes`, from settings that [`Application::period`] accepted.
    fn wire(settings: &Self::Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid>;

    /// Its federates, always in the same order.
    fn federates(&mut self) -> Vec<&mut dyn Federate<Self::Message>>;

    /// The homes that it was given, as they are now.
    fn homes(&self) -> &Homes;

    /// The same, to change.
    fn homes_mut(&mut self) -> &mut Homes;

    /// The homes that take part in its protocol, and so are [expected](Expect) to. By default, all.
    fn active_homes(&self) -> HostRange {
        self.homes().hosts()
    }

    /// The tables that it writes through [`Results`].
    fn tables(&self) -> Vec<Layout> {
        Vec::new()
    }

    /// Does the bookkeeping of the round that ends at `now`, before anything at `now` happens.
    fn end_round(&mut self, _now: SimTime, _results: &mut Results<'_>) -> io::Result<()> {
        Ok(())
    }

    /// Starts its totals afresh, after the last round of the warm-up.
    fn end_warmup(&mut self) {}

    /// Closes its books after the last round.
    fn finish(&mut self, results: &mut Results<'_>) -> io::Result<Self::Summary>;
}

/// What an application is wired with.
#[non_exhaustive]
pub struct Setup<'a> {
    /// The root of all random draws.
    pub seed: Key,
    /// The calendar, and the way to the files that its settings name.
    pub inputs: &'a Inputs,
    /// The groups of homes, with the tables that may hold its own parameters for each home.
    pub population: &'a Population,
    /// The endpoints and topics.
    pub directory: &'a mut Directory,
    /// Where its sites are exposed.
    pub probe: &'a mut Probe,
    /// The HELICS federation that the scenario names.
    pub(crate) federation: Option<Rc<Member>>,
}

/// The delays that a correct implementation of a protocol survives: those of `messages`, as long as
/// they leave the round done by half time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tolerance {
    /// The types of message that may be late, the likeliest to show a bug first.
    pub messages: &'static [&'static str],
    /// How long a round takes even on an instant network.
    pub waiting: Duration,
}

impl Tolerance {
    /// From the fields of the same names.
    pub const fn new(messages: &'static [&'static str], waiting: Duration) -> Self {
        Self { messages, waiting }
    }
}

/// A check that ships with an application.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DefaultCheck {
    /// Its name in the scenario's `[checks]` table.
    pub name: &'static str,
    /// The file name and text of its sequence diagram.
    pub diagram: (&'static str, &'static str),
    /// The file name and text of its mapping.
    pub mapping: (&'static str, &'static str),
    /// Which of its instances must exist.
    pub expect: Expect,
}

impl DefaultCheck {
    /// From the fields of the same names.
    pub const fn new(
        name: &'static str,
        diagram: (&'static str, &'static str),
        mapping: (&'static str, &'static str),
    ) -> Self {
        Self { name, diagram, mapping, expect: Expect::Nothing }
    }

    /// Sets [`expect`](Self::expect), which is otherwise nothing.
    #[must_use]
    pub const fn expecting(self, expect: Expect) -> Self {
        Self { expect, ..self }
    }
}
