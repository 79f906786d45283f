//! The seam for what runs on the simulators.

use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::ops::Range;

use gridwitness_middleware::{Directory, Federate, Message, Port};
use gridwitness_power_sim::engine::{Engine, Module, Tick};
use gridwitness_power_sim::quantities::Quantity;
use gridwitness_power_sim::{Districts, Homes, Population};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::observe::Probe;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Inputs, Invalid, Partition, SimTime, Workers};
use gridwitness_verifier::specification::Specification;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Summary;
use crate::scenario::{Expect, Role, Scenario};

pub use super::adapters::Simulator;
pub use super::catalogue::Reading;
pub use super::results::{Layout, Results};

/// A protocol between homes and servers.
///
/// The framework supplies the homes, the weather, the network, its faults and the checks. The
/// application supplies the modules that talk, and its own settings and results.
pub trait Application: Sized + 'static {
    /// Its keys of the scenario file. A table `homes` adds keys to each group of homes.
    type Settings: Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync;
    /// What its hosts send each other.
    type Message: Message;
    /// Its own fields of the run's summary, and its lines of the printed one.
    type Summary: Serialize + Display + Send;

    /// The hosts that it needs beside the homes. Each is attached to the core of the network.
    const SERVERS: &'static [&'static str];
    /// What a run is checked against unless its scenario says otherwise.
    const CHECK: DefaultCheck;
    /// The built-in scenario of a sweep file that names none.
    const SCENARIO: Option<&'static str> = None;
    /// The fields of its summary that pages show and comparisons test.
    const METRICS: &'static [Metric] = &[];

    /// Roughly the memory that it adds to each home, so that a run that cannot fit is refused.
    const BYTES_PER_HOME: u64 = 0;
    /// Those of its [totals for each home](Results::home_values) that a comparison draws.
    const HOME_METRICS: &'static [Metric] = &[];
    /// Its plots on the page of a run.
    const PANELS: &'static [Panel] = &[];
    /// Its part of the catalogue, beside that of the homes.
    const QUANTITIES: &'static [Quantity<Self>] = &[];
    /// The parts that other programs can play in it, beside the stepper's.
    const ROLES: &'static [Role] = &[];
    /// The table and key of each setting that needs a feeder. A hunt leaves them out along with it.
    const FEEDER_SETTINGS: &'static [[&'static str; 2]] = &[];

    /// Checks the settings, and gives the length of a round. That is also the default deadline
    /// of checks, and the default interval of recorders.
    fn period(settings: &Self::Settings) -> Result<Duration, Invalid>;

    /// The names of its types of message, and of its servers, if those depend on its settings.
    fn names(_settings: &Self::Settings) -> Names {
        Names { messages: Self::Message::KINDS, servers: Self::SERVERS }
    }

    /// False if its settings turn its protocol off. Its own check is then made only if a scenario
    /// names it, and no home is [expected](Expect) to take part.
    fn has_protocol(_settings: &Self::Settings) -> bool {
        true
    }

    /// Which delays it must survive. That is what a hunt tries by default.
    fn tolerance(settings: &Self::Settings) -> Tolerance {
        Tolerance::new(Self::names(settings).messages, Duration::ZERO)
    }

    /// The text of a mapping for a check that names none, if it makes one for each. `instance` is what
    /// the check says of the parts of its key. By default such a check gets that of [`Self::CHECK`].
    fn mapping(
        _settings: &Self::Settings,
        _specification: &Specification,
        _instance: Option<&[String]>,
    ) -> Option<Result<String, Invalid>> {
        None
    }

    /// Builds its federates around `homes`, from settings that [`Application::period`] accepted.
    fn wire(settings: &Self::Settings, homes: Homes, setup: Setup<'_>) -> Result<Self, Invalid>;

    /// Refuses to run what is valid but lacks something, such as a participant.
    fn check_can_run(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// Its federates that are in no district, always in the same order.
    fn federates(&mut self) -> Vec<&mut dyn Federate<Self::Message>>;

    /// The same, and then the federates of its [districts](Setup::wire_districts). By default it
    /// has none, and all of it runs instant by instant on the calling thread.
    fn split(&mut self) -> Split<'_, Self::Message> {
        (self.federates(), Vec::new())
    }

    /// The homes of each district, or with no district all of them.
    fn districts(&self) -> Districts<'_> {
        Districts::new(vec![self.homes()])
    }

    /// The homes that it was given, as they are now; or, once cut, those of the first district.
    fn homes(&self) -> &Homes;

    /// The same, to change.
    fn homes_mut(&mut self) -> &mut Homes;

    /// Lets a stepper `change` the homes before the instant `now` is run, as [`Simulator`]'s
    /// `intervene` does, and says whether it did. By default they can only be read.
    fn intervene(
        &mut self,
        _now: SimTime,
        _probe: &mut Probe,
        _change: impl FnOnce(&mut Homes, &mut Tick<'_>),
    ) -> bool {
        false
    }

    /// The tables that it writes through [`Results`].
    fn tables(&self) -> Vec<Layout> {
        Vec::new()
    }

    /// Does the bookkeeping of the round that ends at `now`, before anything at `now` happens.
    /// It is also called after [`Self::finish`], for rounds that only the checks still follow.
    fn end_round(&mut self, _now: SimTime, _results: &mut Results<'_>) -> io::Result<()> {
        Ok(())
    }

    /// Starts its totals afresh, after the last round of the warm-up.
    fn end_warmup(&mut self) {}

    /// Closes its books after the last round.
    fn finish(&mut self, results: &mut Results<'_>) -> io::Result<Self::Summary>;

    /// Its words in the first line of a printed summary, and its own lines there.
    fn describe(_scenario: &Scenario<Self::Settings>, run: &Summary<Self::Summary>) -> [String; 2] {
        [counted(run.rounds, "round"), run.application.to_string()]
    }
}

/// The federates of the hub, and of each district.
pub type Split<'a, M> = (Vec<&'a mut dyn Federate<M>>, Vec<&'a mut dyn District<M>>);

/// The federate of some homes, which can run on any thread. A [`Simulator`] is one if its modules
/// are [`Movable`](gridwitness_power_sim::engine::Movable).
pub trait District<M>: Federate<M> + Send {
    /// Its homes.
    fn homes_mut(&mut self) -> &mut Homes;
}

/// What faults, hunts and results call the parts of an application.
#[derive(Clone, Copy, Debug)]
pub struct Names {
    /// By default, [`Message::KINDS`].
    pub messages: &'static [&'static str],
    /// By default, [`Application::SERVERS`].
    pub servers: &'static [&'static str],
}

/// A number in a run's summary.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// Its dotted name in `summary.json`, or the name of a total for each home.
    pub key: &'static str,
    /// What a page calls it.
    pub title: &'static str,
    /// Its unit, if it has one.
    pub unit: &'static str,
}

/// A plot of an application's table over its column `time_s`. A row holds until the next.
#[derive(Clone, Copy, Debug)]
pub struct Panel {
    /// Its heading.
    pub title: &'static str,
    /// The unit of its lines.
    pub unit: &'static str,
    /// The table's file.
    pub table: &'static str,
    /// The column and the label of each line.
    pub lines: &'static [(&'static str, &'static str)],
    /// A column that bounds the lines, and is drawn if they come near it.
    pub limit: Option<&'static str>,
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
    /// The threads of the run, for whatever the application does district by district.
    pub workers: &'a Workers,
    pub(super) partition: Partition,
    /// Those that districts pass, if there are any.
    pub(super) district_sites: &'a mut Option<Range<usize>>,
    pub(super) readings: &'a RefCell<Vec<Reading>>,
}

impl Setup<'_> {
    /// Cuts `homes` into districts, and has `wire` make a federate of each, with the same sites.
    /// [`Application::split`] must give them all, in this order.
    ///
    /// The cut depends only on the scenario. Homes on a feeder, or in a run that other programs take
    /// part in, are one district.
    pub fn wire_districts<D>(
        &mut self,
        homes: Homes,
        mut wire: impl FnMut(Homes, &mut Probe) -> D,
    ) -> Vec<D> {
        let (before, mut cut) = (self.probe.fork(), self.partition.districts());
        let districts = match cut.next().filter(|_| cut.len() > 0) {
            None => vec![wire(homes, self.probe)],
            Some(first) => {
                let first = wire(homes.part(first), self.probe);
                let others = cut.map(|hosts| wire(homes.part(hosts), &mut before.fork()));
                [first].into_iter().chain(others).collect()
            }
        };
        *self.district_sites = Some(before.sites().len()..self.probe.sites().len());
        districts
    }

    /// Has the quantity `name` of the catalogue read as each round begins. A name that the catalogue
    /// lacks is refused before time zero.
    pub fn reading(&self, name: &str) -> Reading {
        let reading = Reading::new(name, self.partition.homes());
        self.readings.borrow_mut().push(reading.clone());
        reading
    }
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
    /// For an application that has none.
    pub const NONE: Self = Self::new("", ("", ""), ("", ""));

    /// Its name, unless it is [`Self::NONE`].
    pub(crate) fn named(self) -> Option<&'static str> {
        Some(self.name).filter(|name| !name.is_empty())
    }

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

/// What a module works on: its port, and the `state` of its hosts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Station<M, T> {
    /// Where it sends and polls.
    pub port: Port<M>,
    /// The [`Homes`], or whatever a server keeps for the application to read.
    pub state: T,
}

impl<M: Message> Simulator<Station<M, Homes>> {
    /// Runs `module` in every one of `homes`, after the modules of the house.
    #[track_caller]
    pub fn homes(
        homes: Homes,
        module: impl Module<Station<M, Homes>> + 'static,
        probe: &mut Probe,
    ) -> Self {
        let (hosts, modules) = (homes.hosts(), homes.modules().into_iter());
        let mut modules = Vec::from_iter(modules.map(|module| module as Box<dyn Module<_>>));
        let station = Station { port: Port::new(module.name(), probe), state: homes };
        modules.push(Box::new(module));
        Self::new("homes", Engine::new(hosts, station, modules, probe))
    }
}

impl<M: Message, T> Simulator<Station<M, T>> {
    /// Runs `module` alone at `host`.
    #[track_caller]
    pub fn server(
        host: HostId,
        state: T,
        module: impl Module<Station<M, T>> + 'static,
        probe: &mut Probe,
    ) -> Self {
        let (name, station) =
            (module.name(), Station { port: Port::new(module.name(), probe), state });
        Self::new(name, Engine::new(host.into(), station, vec![Box::new(module) as _], probe))
    }
}

impl<M, T> AsMut<Port<M>> for Station<M, T> {
    fn as_mut(&mut self) -> &mut Port<M> {
        &mut self.port
    }
}

impl<M> AsRef<Homes> for Station<M, Homes> {
    fn as_ref(&self) -> &Homes {
        &self.state
    }
}

impl<M> AsMut<Homes> for Station<M, Homes> {
    fn as_mut(&mut self) -> &mut Homes {
        &mut self.state
    }
}
